//! Python's packages, as the folders of the workspace lay them out.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::files::Language;
use crate::ir::Sym;
use crate::models::Models;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct PackageId(pub(super) Sym);

impl PackageId {
    const WORKSPACE: Self = Self(Sym::of("<workspace>"));
}

/// Every folder and module, each named by a digest of its path.
pub(crate) struct Packages {
    pub(super) all: FxHashMap<PackageId, Package>,
    /// What can be imported by each name from some folder that is not itself a package.
    importable: FxHashMap<Sym, Vec<PackageId>>,
}

#[derive(Default)]
pub(super) struct Package {
    /// The module's file, or the folder's `__init__.py`.
    pub(super) file: Option<u32>,
    pub(super) children: FxHashMap<Sym, PackageId>,
}

impl Packages {
    pub(super) fn new<'p>(files: impl Iterator<Item = (&'p str, u32)>) -> Self {
        let mut all = FxHashMap::from_iter([(PackageId::WORKSPACE, Package::default())]);
        let mut links = Vec::new();
        for (path, file) in files {
            let stem = stem(path);
            let mut at = PackageId::WORKSPACE;
            for part in stem
                .split('/')
                .filter(|part| *part != "__init__")
                .map(Sym::of)
            {
                let child = PackageId(at.0.and(part.0));
                if all
                    .entry(at)
                    .or_default()
                    .children
                    .insert(part, child)
                    .is_none()
                {
                    links.push((at, part, child));
                }
                at = child;
            }
            all.entry(at).or_default().file = Some(file);
        }
        let mut importable = FxHashMap::<_, Vec<_>>::default();
        for (_, name, child) in links.into_iter().filter(|link| all[&link.0].file.is_none()) {
            importable.entry(name).or_default().push(child);
        }
        Self { all, importable }
    }

    pub(crate) fn file(&self, package: PackageId) -> Option<u32> {
        self.all[&package].file
    }

    pub(crate) fn child(&self, package: PackageId, name: Sym) -> Option<PackageId> {
        self.all[&package].children.get(&name).copied()
    }

    /// Which folders are on `sys.path` is decided at run time, so this tries the folders around
    /// the importer, nearest first, and then any other source root.
    pub(super) fn resolve(&self, importer: &str, specifier: &str, models: &Models) -> Target {
        let mut folders = vec![PackageId::WORKSPACE];
        for part in importer
            .rsplit_once('/')
            .into_iter()
            .flat_map(|(folder, _)| folder.split('/'))
        {
            folders.extend(
                folders
                    .last()
                    .and_then(|&folder| self.child(folder, Sym::of(part))),
            );
        }
        let name = specifier.trim_start_matches('.');
        let parts: Vec<_> = name
            .split('.')
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .collect();
        let descend = |from, parts: &[&str]| {
            parts
                .iter()
                .try_fold(from, |at, part| self.child(at, Sym::of(part)))
        };
        let dots = specifier.len() - name.len();
        if dots > 0 {
            let found = folders
                .iter()
                .rev()
                .nth(dots - 1)
                .and_then(|&folder| descend(folder, &parts));
            return found.map_or(Target::Unknown, Target::Package);
        }
        let Some((top, below)) = parts.split_first() else {
            return Target::Unknown;
        };
        let is_library = models.find(Language::Python, top).is_some();
        // A module hides a library only from a source root: `app/json.py` is not `json`.
        let near = (folders.iter().rev())
            .filter(|&&folder| !is_library || self.file(folder).is_none())
            .filter_map(|&folder| self.child(folder, Sym::of(top)))
            .filter(|&found| {
                !is_library || (self.file(found).is_some() && !self.is_module(found, importer))
            });
        let far = self
            .importable
            .get(&Sym::of(top))
            .filter(|_| !is_library)
            .into_iter()
            .flatten()
            .copied();
        // The workspace may itself be a package, imported by its folder's name.
        let own = (!is_library && !below.is_empty() && self.file(PackageId::WORKSPACE).is_some())
            .then_some(PackageId::WORKSPACE);
        match near
            .chain(far)
            .chain(own)
            .find_map(|found| descend(found, below))
        {
            Some(package) => Target::Package(package),
            None => models
                .find(Language::Python, name)
                .map_or(Target::Unknown, Target::Library),
        }
    }

    fn is_module(&self, package: PackageId, path: &str) -> bool {
        let stem = stem(path);
        stem.split('/').try_fold(PackageId::WORKSPACE, |at, part| {
            self.child(at, Sym::of(part))
        }) == Some(package)
    }
}

/// A script such as `app.wsgi` keeps its extension: it cannot be imported, and must not hide `app.py`.
fn stem(path: &str) -> &str {
    match path.rsplit_once('.') {
        Some((stem, extension)) if extension.starts_with(['p', 'P']) => stem,
        _ => path,
    }
}
