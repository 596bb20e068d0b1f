//! Puts the files of a workspace together: numbers their functions and resolves their imports.

mod in_use;
mod javascript;
mod layout;
mod namespace;
mod python;
mod resources;

use std::sync::Arc;

use goosy_protocol::RelPath;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::SourceFile;
use crate::files::{Language, is_test_or_example};
use crate::ir::{Function, Module, Span, Sym};
use crate::memory::Digest;
use crate::models::{Models, Name};
pub(crate) use layout::{Edits, Layout};
pub(crate) use namespace::{Namespace, Namespaces, SpaceId, is_go_version};
pub(crate) use python::{PackageId, Packages};

pub(crate) struct Program<'a> {
    pub(crate) models: &'a Models,
    pub(crate) files: Vec<File<'a>>,
    pub(crate) packages: Packages,
    pub(crate) namespaces: Namespaces,
    resources: resources::Resources<'a>,
    /// By id; nothing for the id of a function that an edit removed.
    functions: Vec<Option<Home<'a>>>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FuncId(pub(crate) u32);

/// A range of one of the program's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Site {
    pub(crate) file: u32,
    pub(crate) span: Span,
}

#[derive(Debug, Clone, Copy)]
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
        let mut count = 0;
        let mut imported = FxHashSet::default();
        let mut files = Vec::new();
        for (
            Unit {
                source,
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
            let top_level = FuncId(count);
            count += module.functions.len() as u32;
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
                is_test: is_test_or_example(&source.path),
                index,
                hash: *hash,
                ids: (top_level.0..count).map(FuncId).collect(),
                top_level,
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
        let mut program = Self {
            models,
            files,
            packages,
            namespaces,
            resources,
            functions: Vec::new(),
            imported,
        };
        program.index_functions(count as usize);
        program
    }

    fn index_functions(&mut self, count: usize) {
        self.functions = vec![None; count];
        for file in &self.files {
            for ((function, id), index) in file.module.functions.iter().zip(&file.ids).zip(0..) {
                self.functions[id.0 as usize] = Some(Home {
                    file: file.index,
                    index,
                    function,
                });
            }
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

    /// In the order of [`Self::rank`]. Nothing may depend on the order of ids, which an edit changes.
    pub(crate) fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.files.iter().flat_map(|file| file.ids.iter().copied())
    }

    /// Every id is below this.
    pub(crate) fn id_count(&self) -> usize {
        self.functions.len()
    }

    pub(crate) fn has(&self, id: FuncId) -> bool {
        self.functions[id.0 as usize].is_some()
    }

    fn find(&self, id: FuncId) -> Home<'a> {
        self.functions[id.0 as usize].expect("nothing refers to a function that was removed")
    }

    pub(crate) fn rank(&self, id: FuncId) -> (u32, u32) {
        (self.find(id).file, self.find(id).index)
    }

    pub(crate) fn home(&self, function: FuncId) -> u32 {
        self.find(function).file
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

impl File<'_> {
    pub(crate) fn function_id(&self, index: u32) -> FuncId {
        self.ids[index as usize]
    }
}

pub(crate) fn import_name(language: Language, package: &str) -> Sym {
    Sym::of(package).and(language as u64)
}
