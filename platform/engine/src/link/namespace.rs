//! The namespaces of Java, Go, PHP and Ruby, to which many files contribute.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::SourceFile;
use crate::files::Language;
use crate::ir::Sym;
use crate::language::is_go_version;
use crate::models::{Models, Name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SpaceId(Sym);

#[derive(Default)]
pub(crate) struct Namespaces {
    /// Each is named by a digest of its language and path.
    pub(super) all: FxHashMap<SpaceId, Namespace>,
    roots: FxHashMap<Language, SpaceId>,
    /// The folder of each Go module, with its path.
    go_modules: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct Namespace {
    pub(crate) children: FxHashMap<Sym, SpaceId>,
    /// The files that define each name, in order.
    pub(crate) members: FxHashMap<Sym, Vec<u32>>,
    /// What libraries have under the same name.
    pub(crate) library: Option<Name>,
}

impl Namespaces {
    pub(super) fn new(context: &[&SourceFile]) -> Self {
        let module = |file: &&SourceFile| {
            let folder = file.path.as_str().strip_suffix("go.mod")?;
            let path = file
                .text
                .lines()
                .find_map(|line| line.trim().strip_prefix("module"))?
                .split_whitespace()
                .next()?;
            Some((folder.to_owned(), path.trim_matches('"').to_owned()))
        };
        Self {
            go_modules: context.iter().filter_map(module).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn get(&self, id: SpaceId) -> &Namespace {
        &self.all[&id]
    }

    /// Adds what a file exports to its namespace, and gives that namespace and the root.
    pub(super) fn add(
        &mut self,
        models: &Models,
        (source, module): (&SourceFile, &crate::ir::Module),
        file: u32,
    ) -> [SpaceId; 2] {
        let language = module.language;
        let root = SpaceId(Sym::ANY.and(language as u64));
        self.roots.insert(language, root);
        self.all.entry(root).or_default().library = models.root(language);
        // A Go package is a folder, so its name is one part however long.
        let folder = source
            .path
            .as_str()
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder);
        let parts: Vec<_> = match language {
            Language::Go => vec![Sym::of(&format!("/{folder}"))],
            _ => parts(&module.namespace).collect(),
        };
        let mut space = root;
        for part in parts {
            let library = self
                .get(space)
                .library
                .and_then(|library| models.member(library, part));
            let child = SpaceId(space.0.and(part.0));
            self.all
                .entry(space)
                .or_default()
                .children
                .insert(part, child);
            self.all.entry(child).or_default().library = library;
            space = child;
        }
        let members = &mut self.all.entry(space).or_default().members;
        for name in &module.exports {
            members.entry(*name).or_default().push(file);
        }
        [space, root]
    }

    pub(super) fn resolve(
        &self,
        language: Language,
        importer: &str,
        specifier: &str,
        models: &Models,
    ) -> Target {
        let child = |space: SpaceId, part: Sym| self.get(space).children.get(&part).copied();
        let root = self.roots[&language];
        let own = match language {
            Language::Go => self
                .go_folders(importer, specifier)
                .find_map(|folder| child(root, Sym::of(&format!("/{folder}")))),
            _ => parts(specifier).try_fold(root, child),
        };
        let unversioned: Vec<_> = specifier
            .split('/')
            .filter(|part| !is_go_version(part))
            .collect();
        let library = || {
            models
                .find(language, &unversioned.join("/"))
                .map(Target::Library)
        };
        own.map(Target::Space)
            .or_else(library)
            .unwrap_or(Target::Unknown)
    }

    /// The folders that an import path may name, by the importer's own module first.
    fn go_folders(&self, importer: &str, path: &str) -> impl Iterator<Item = String> {
        let mut modules: Vec<_> = self.go_modules.iter().collect();
        modules.sort_by_key(|(folder, _)| std::cmp::Reverse(shared_prefix(folder, importer)));
        let within = move |(folder, module): &(String, String)| {
            let rest = path
                .strip_prefix(module.as_str())
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(
                format!("{folder}{}", rest.trim_start_matches('/'))
                    .trim_end_matches('/')
                    .to_owned(),
            )
        };
        modules.into_iter().filter_map(within)
    }
}

fn parts(name: &str) -> impl Iterator<Item = Sym> {
    name.split('.')
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .map(Sym::of)
}

/// How many leading folders two paths have in common.
pub(super) fn shared_prefix(a: &str, b: &str) -> usize {
    a.split('/')
        .zip(b.split('/'))
        .take_while(|(a, b)| a == b)
        .count()
}
