//! Puts the files of a workspace together: numbers their functions and resolves their imports.

mod in_use;
mod javascript;
mod namespace;
mod operations;
mod published;
mod python;
mod resources;
mod stamps;

use std::sync::Arc;

use goosy_protocol::RelPath;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::SourceFile;
use crate::digest::{Digest, digest};
use crate::files::Language;
use crate::ir::{Function, Module, Span, Sym};
use crate::language::Traits;
use crate::models::{Models, Name};
pub(crate) use namespace::{Namespace, Namespaces, SpaceId};
pub(crate) use operations::is_api_description;
pub(crate) use python::{PackageId, Packages};
pub(crate) use stamps::Fact;

pub(crate) struct Program<'a> {
    pub(crate) models: &'a Models,
    pub(crate) files: Vec<File<'a>>,
    pub(crate) packages: Packages,
    pub(crate) namespaces: Namespaces,
    resources: resources::Resources<'a>,
    operations: operations::Operations<'a>,
    functions: FxHashMap<FuncId, Home<'a>>,
    /// The [`import_name`] of the first part of everything that is imported.
    pub(crate) imported: FxHashSet<Sym>,
}

#[derive(Clone, Copy)]
struct Home<'a> {
    file: u32,
    index: u32,
    function: &'a Function,
}

/// A file that was lowered.
pub(crate) struct Unit<'a> {
    pub(crate) source: &'a SourceFile,
    /// Whether it is a test or an example, unless the program imports it.
    pub(crate) is_test: bool,
    /// Of its text.
    pub(crate) hash: Digest,
    pub(crate) module: Arc<Module>,
}

pub(crate) struct File<'a> {
    pub(crate) path: &'a RelPath,
    pub(crate) text: &'a str,
    pub(crate) module: &'a Module,
    /// Whether it is a test or an example.
    pub(crate) is_test: bool,
    /// The published package that it is part of.
    pub(crate) package: Option<u32>,
    /// Whether that package's users import it, in a language whose packages say so.
    pub(crate) is_main: bool,
    /// Its position among the program's files.
    pub(crate) index: u32,
    hash: Digest,
    /// Of the module's functions.
    ids: Vec<FuncId>,
    /// Its first function.
    pub(crate) top_level: FuncId,
    /// What each of the module's imports names.
    pub(crate) imports: Vec<Target>,
    /// Whatever has all its names in scope: wildcard imports, its own namespace and the root.
    pub(crate) in_scope: Vec<Target>,
    /// The root of its language's models.
    pub(crate) libraries: Option<Name>,
    /// The models of names that need no import.
    pub(crate) builtins: Option<Name>,
    /// The models of members of values whose type is not known.
    pub(crate) untyped: Option<Name>,
    /// In a file of settings, the models of variables at the top level, by their names.
    pub(crate) settings: Option<Name>,
    /// The models of the project's own functions.
    pub(crate) project: Option<Name>,
    /// The models of parameters, by their names.
    pub(crate) parameters: Option<Name>,
}

/// A digest of a function's file and name, so that edits elsewhere leave it as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FuncId(#[serde(with = "postcard::fixint::le")] u32);

impl FuncId {
    /// No function has it.
    pub(crate) const NONE: Self = Self(0);
}

/// A range of one of the program's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Site {
    pub(crate) file: u32,
    pub(crate) span: Span,
}

#[derive(Debug, Clone, Copy, Hash)]
pub(crate) enum Target {
    /// A file that gives what its top level returns.
    Exports(u32),
    Package(PackageId),
    Space(SpaceId),
    Library(Name),
    Unknown,
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        models: &'a Models,
        modules: &'a [Unit<'a>],
        context: &[&'a SourceFile],
    ) -> Self {
        let paths = |language| {
            let of_language = modules
                .iter()
                .zip(0..)
                .filter(move |(unit, _)| unit.module.language == language);
            of_language.map(|(unit, index)| (unit.source.path.as_str(), index))
        };
        let packages = Packages::new(paths(Language::Python));
        let scripts = javascript::Resolver::new(paths(Language::JavaScript), context);
        let (mut namespaces, mut resources) =
            (Namespaces::new(context), resources::Resources::new(context));
        let mut spaces = Vec::new();
        for (Unit { source, module, .. }, index) in modules.iter().zip(0..) {
            resources.add(source, module, index);
            spaces.push(
                module
                    .language
                    .has_namespaces()
                    .then(|| namespaces.add(models, (source, module), index)),
            );
        }
        let manifests = published::Manifests::new(modules, context, scripts.packages());
        let mains = scripts.published_files();
        let mut functions = FxHashMap::default();
        let mut imported = FxHashSet::default();
        let mut files = Vec::new();
        for (
            Unit {
                source,
                is_test,
                hash,
                module,
            },
            index,
        ) in modules.iter().zip(0..)
        {
            let language = module.language;
            let resolve = |specifier: &str| match language {
                Language::Python => packages.resolve(source.path.as_str(), specifier, models),
                Language::JavaScript => scripts.resolve(source.path.as_str(), specifier, models),
                _ => namespaces.resolve(language, source.path.as_str(), specifier, models),
            };
            for specifier in &module.imports {
                let package = specifier.split(['.', '/']).next().unwrap_or_default();
                imported.insert(import_name(language, package));
            }
            let ids = name_functions(source, module, index, &mut functions);
            let imports: Vec<_> = module
                .imports
                .iter()
                .map(|specifier| resolve(specifier))
                .collect();
            let wildcards = module
                .wildcard_imports
                .iter()
                .rev()
                .map(|&import| imports[import as usize]);
            let mut in_scope: Vec<_> = spaces[index as usize]
                .into_iter()
                .flatten()
                .map(Target::Space)
                .collect();
            in_scope.splice(in_scope.len().min(1)..in_scope.len().min(1), wildcards);
            files.push(File {
                path: &source.path,
                text: &source.text,
                is_test: *is_test,
                index,
                package: manifests.package_of(language, source.path.as_str()),
                is_main: mains.contains(&index),
                hash: *hash,
                top_level: ids[0],
                ids,
                imports,
                in_scope,
                libraries: models.root(language),
                builtins: models.find(language, "builtins"),
                untyped: models.find(language, "?"),
                settings: models.find(language, "setting").filter(|_| {
                    ["setting", "config"]
                        .iter()
                        .any(|word| source.path.as_str().contains(word))
                }),
                project: models.find(language, "project"),
                parameters: models.find(language, "parameter"),
                module,
            });
        }
        in_use::mark(&mut files, &packages, &namespaces, models);
        Self {
            models,
            files,
            packages,
            namespaces,
            resources,
            operations: operations::Operations::new(context),
            functions,
            imported,
        }
    }

    /// What the workspace's models call one of its functions: `project.name`, or
    /// `project.Class.name`.
    pub(crate) fn model_of(&self, id: FuncId) -> Option<Name> {
        let project = self.file_of(id).project?;
        let member = |of, id| {
            self.function(id)
                .name
                .split('.')
                .try_fold(of, |of, part| self.models.member(of, Sym::of(part)))
        };
        self.owner(id)
            .and_then(|class| member(member(project, class)?, id))
            .or_else(|| member(project, id))
    }

    /// Whether an OpenAPI document names this function of the file at `path`.
    pub(crate) fn is_operation(&self, path: &str, function: &str) -> bool {
        self.operations.has(path, function)
    }

    /// In the order of their files, and of their places there.
    pub(crate) fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.files.iter().flat_map(|file| file.ids.iter().copied())
    }

    fn find(&self, id: FuncId) -> Home<'a> {
        self.functions[&id]
    }

    pub(crate) fn home(&self, function: FuncId) -> u32 {
        self.find(function).file
    }

    /// A function's position in its module.
    pub(crate) fn index_of(&self, function: FuncId) -> u32 {
        self.find(function).index
    }

    pub(crate) fn file_of(&self, function: FuncId) -> &File<'a> {
        &self.files[self.home(function) as usize]
    }

    pub(crate) fn function(&self, id: FuncId) -> &'a Function {
        self.find(id).function
    }

    pub(crate) fn parent(&self, id: FuncId) -> Option<FuncId> {
        self.function(id)
            .parent
            .map(|index| self.file_of(id).function_id(index))
    }

    pub(crate) fn owner(&self, id: FuncId) -> Option<FuncId> {
        self.function(id)
            .owner
            .map(|index| self.file_of(id).function_id(index))
    }

    pub(crate) fn text(&self, site: Site) -> &'a str {
        site.span.text(self.files[site.file as usize].text)
    }

    /// The text of a site without its comments.
    pub(crate) fn code(&self, site: Site) -> String {
        let file = &self.files[site.file as usize];
        let first = file
            .module
            .comments
            .partition_point(|comment| comment.start < site.span.start);
        let (mut code, mut start) = (String::new(), site.span.start);
        for comment in file.module.comments[first..]
            .iter()
            .take_while(|comment| site.span.contains(**comment))
        {
            code.push_str(
                Span {
                    start,
                    end: comment.start,
                }
                .text(file.text),
            );
            start = comment.end;
        }
        code + Span { start, ..site.span }.text(file.text)
    }

    pub(crate) fn site_of(&self, id: FuncId) -> Site {
        Site {
            file: self.home(id),
            span: self.function(id).span,
        }
    }

    /// The innermost function around a site.
    pub(crate) fn function_at(&self, site: Site) -> FuncId {
        let file = &self.files[site.file as usize];
        let around = file
            .module
            .functions
            .iter()
            .zip(0..)
            .filter(|(function, _)| function.span.contains(site.span));
        file.function_id(
            around
                .min_by_key(|(function, _)| function.span.end - function.span.start)
                .map_or(0, |(_, index)| index),
        )
    }
}

/// Names each function by its file, by those around it and by how many namesakes come before it.
fn name_functions<'a>(
    source: &SourceFile,
    module: &'a Module,
    file: u32,
    all: &mut FxHashMap<FuncId, Home<'a>>,
) -> Vec<FuncId> {
    let start = digest(&(source.path.as_str(), module.language));
    let (mut ids, mut counts) = (Vec::<FuncId>::new(), FxHashMap::<_, u32>::default());
    for function in &module.functions {
        let outer = (function.owner.or(function.parent)).and_then(|it| ids.get(it as usize));
        let name = digest(&(start, outer, &function.name));
        let count = counts.entry(name).or_default();
        let id = loop {
            *count += 1;
            let id = FuncId(digest(&(name, *count)) as u32);
            if id != FuncId::NONE && !all.contains_key(&id) {
                break id;
            }
        };
        let index = ids.len() as u32;
        all.insert(
            id,
            Home {
                file,
                index,
                function,
            },
        );
        ids.push(id);
    }
    ids
}

impl File<'_> {
    pub(crate) fn traits(&self) -> &'static Traits {
        self.module.language.traits()
    }

    pub(crate) fn function_id(&self, index: u32) -> FuncId {
        self.ids[index as usize]
    }
}

pub(crate) fn import_name(language: Language, package: &str) -> Sym {
    Sym::of(package).and(language as u64)
}
