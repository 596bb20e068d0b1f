//! Digests of what the solver can learn from a program's code, so that it can tell what an edit
//! has changed.

use super::{FuncId, Program, Target};
use crate::digest::digest;
use crate::ir::Sym;

/// Something about the code that a function's analysis may depend on.
#[derive(Debug, Clone, Copy, Hash)]
pub(crate) enum Fact {
    /// The text of the file with this top level, and what its imports name.
    File(FuncId),
    /// What a caller sees of a function. Of a top level, also what its file has in scope.
    Signature(FuncId),
    /// The files, packages and namespaces that have something of this name.
    Name(Sym),
}

impl Program<'_> {
    /// Gives each fact a digest. One that is given several has their sum.
    pub(crate) fn stamps(&self, mut stamp: impl FnMut(Fact, u64)) {
        let top_level = |file: u32| self.files[file as usize].top_level;
        let lasting = |target: &Target| match *target {
            Target::Exports(file) => digest(&top_level(file)),
            other => digest(&other),
        };
        for file in &self.files {
            let scope = digest(&Vec::from_iter(file.in_scope.iter().map(lasting)));
            let imports = Vec::from_iter(file.imports.iter().map(lasting));
            stamp(
                Fact::File(file.top_level),
                digest(&(
                    file.hash,
                    file.is_test,
                    file.package.is_some(),
                    file.is_main,
                    scope,
                    imports,
                    &file.ids,
                )),
            );
            stamp(Fact::Signature(file.top_level), scope);
            for name in &file.module.exports {
                stamp(
                    Fact::Name(*name),
                    digest(&(file.top_level, scope, file.module.globals[name])),
                );
            }
            for (function, &id) in file.module.functions.iter().zip(&file.ids) {
                let params = function.params.iter().fold(0, |all, param| {
                    let declared = param.annotations.first().map(|it| it.span.text(file.text));
                    digest(&(all, &param.name, param.kind, param.local, declared))
                });
                let around =
                    [function.owner, function.parent].map(|it| Some(file.function_id(it?)));
                let outline = (function.kind, &function.name, function.this, params, around);
                let role = (
                    function.is_abstract(file.text),
                    file.module.is_template,
                    file.is_test,
                    file.top_level,
                );
                stamp(Fact::Signature(id), digest(&(outline, role)));
            }
        }
        for (id, package) in &self.packages.all {
            stamp(Fact::Name(id.0), digest(&package.file.map(top_level)));
            package
                .children
                .keys()
                .for_each(|name| stamp(Fact::Name(*name), digest(id)));
        }
        for (id, space) in &self.namespaces.all {
            space
                .children
                .keys()
                .for_each(|name| stamp(Fact::Name(*name), digest(id)));
        }
        for (stem, files) in self.stems() {
            files
                .iter()
                .for_each(|&file| stamp(Fact::Name(stem), digest(&top_level(file))));
        }
        self.imported
            .iter()
            .for_each(|&name| stamp(Fact::Name(name), 1));
    }
}

impl Fact {
    /// Which file a package has.
    pub(crate) fn package(package: super::PackageId) -> Self {
        Self::Name(package.0)
    }
}
