//! The workspace's own packages, and the paths that their `package.json` files give.

use jsonc_parser::ast::{Object, Value};
use rustc_hash::FxHashMap;

use super::path::{best_match, folder_of, folders_around, join};
use crate::link::namespace::shared_prefix;

/// The conditions that hold on a server, whichever way a module is loaded.
const CONDITIONS: &[&str] = &["source", "node", "import", "require", "module", "default"];

pub(super) struct Packages<'a> {
    by_folder: FxHashMap<&'a str, Package<'a>>,
    /// The folders, in order.
    by_name: FxHashMap<String, Vec<&'a str>>,
}

pub(super) struct Package<'a> {
    pub(super) folder: &'a str,
    manifest: Object<'a>,
}

impl<'a> Packages<'a> {
    pub(super) fn new(manifests: Vec<(&'a str, Object<'a>)>) -> Self {
        let (mut by_folder, mut by_name) = (FxHashMap::default(), FxHashMap::default());
        for (path, manifest) in manifests {
            let folder = folder_of(path);
            let package = Package { folder, manifest };
            if let Some(name) = package.text("name") {
                let namesakes: &mut Vec<_> = by_name.entry(name.to_owned()).or_default();
                namesakes.push(folder);
            }
            by_folder.insert(folder, package);
        }
        Self { by_folder, by_name }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Package<'a>> {
        self.by_folder.values()
    }

    pub(super) fn at(&self, folder: &str) -> Option<&Package<'a>> {
        self.by_folder.get(folder)
    }

    /// The package that holds a file.
    pub(super) fn around(&self, path: &str) -> Option<&Package<'a>> {
        folders_around(path).find_map(|folder| self.at(folder))
    }

    /// The package of this name that is nearest to `importer`.
    pub(super) fn named(&self, importer: &str, name: &str) -> Option<&Package<'a>> {
        let folders = self.by_name.get(name)?.iter().rev();
        self.at(folders.max_by_key(|folder| shared_prefix(folder, importer))?)
    }

    /// The package that a dependency of the importer's names by `workspace:`, `file:` or the like.
    pub(super) fn linked(&self, importer: &str, name: &str) -> Option<&Package<'a>> {
        let mut around = folders_around(importer).filter_map(|folder| self.at(folder));
        let (own, version) = around.find_map(|own| Some((own, own.dependency(name)?)))?;
        match version.split_once(':')? {
            ("workspace", path) if path.starts_with('.') => self.at(&join(own.folder, path)),
            ("workspace", range) => {
                let alias = range.rsplit_once('@').map(|(alias, _)| alias);
                self.named(importer, alias.unwrap_or(name))
            }
            ("file" | "link" | "portal", path) => self.at(&join(own.folder, path)),
            _ => None,
        }
    }
}

impl Package<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        Some(&self.manifest.get_string(key)?.value)
    }

    fn dependency(&self, name: &str) -> Option<&str> {
        let lists = ["dependencies", "devDependencies", "optionalDependencies"];
        let version = |list| self.manifest.get_object(list)?.get_string(name);
        Some(&lists.into_iter().find_map(version)?.value)
    }

    /// Whether it is a library on a registry. One that is started is an application.
    pub(super) fn is_published(&self) -> bool {
        let scripts = self.manifest.get_object("scripts");
        self.text("name").and(self.text("version")).is_some()
            && !self
                .manifest
                .get_boolean("private")
                .is_some_and(|it| it.value)
            && scripts.is_none_or(|it| it.get("start").is_none())
    }

    /// Every path that its users may import.
    pub(super) fn targets(&self) -> Vec<String> {
        let mut targets = Vec::from_iter(self.entries().map(str::to_owned));
        if let Some(exports) = self.manifest.get("exports") {
            add_targets(&exports.value, "index", &mut targets);
        }
        targets.extend(targets.is_empty().then(|| "./index".to_owned()));
        targets
    }

    /// What the package's folder may stand for, best first.
    pub(super) fn entries(&self) -> impl Iterator<Item = &str> {
        let keys = ["source", "main", "module", "browser", "types", "typings"];
        keys.into_iter().filter_map(|key| self.text(key))
    }

    /// What the package's name with `subpath` may stand for, best first.
    pub(super) fn exports(&self, subpath: &str) -> Vec<String> {
        let exports = self.manifest.get("exports").map(|it| &it.value);
        let is_map = |map: &&Object<'_>| {
            (map.properties.first()).is_some_and(|it| it.name.as_str().starts_with('.'))
        };
        let mut targets = Vec::new();
        match (exports.and_then(Value::as_object).filter(is_map), exports) {
            (Some(map), _) => targets = mapped(map, &format!(".{subpath}")),
            (None, Some(only)) if subpath.is_empty() => add_targets(only, "", &mut targets),
            _ => {}
        }
        targets.extend(
            self.entries()
                .filter(|_| subpath.is_empty())
                .map(str::to_owned),
        );
        targets
    }

    /// What `#name` may stand for within the package, best first.
    pub(super) fn imports(&self, specifier: &str) -> Vec<String> {
        let map = self.manifest.get_object("imports");
        map.map(|map| mapped(map, specifier)).unwrap_or_default()
    }
}

/// A specifier's package name, and the rest from its slash.
pub(super) fn split(specifier: &str) -> (&str, &str) {
    let slash = specifier
        .match_indices('/')
        .nth(specifier.starts_with('@').into());
    specifier.split_at(slash.map_or(specifier.len(), |(at, _)| at))
}

fn mapped(map: &Object<'_>, name: &str) -> Vec<String> {
    let entries = map
        .properties
        .iter()
        .map(|it| (it.name.as_str(), &it.value));
    let mut targets = Vec::new();
    if let Some((value, star)) = best_match(entries, name) {
        add_targets(value, star, &mut targets);
    }
    targets
}

/// Other conditions come last, not never: `types` or one of the project's own may be all that
/// leads to the source.
fn add_targets(value: &Value<'_>, star: &str, out: &mut Vec<String>) {
    match value {
        Value::StringLit(target) => out.push(target.value.replace('*', star)),
        Value::Array(all) => all
            .elements
            .iter()
            .for_each(|it| add_targets(it, star, out)),
        Value::Object(conditions) => {
            let mut all = Vec::from_iter(&conditions.properties);
            all.sort_by_key(|it| !CONDITIONS.contains(&it.name.as_str()));
            all.iter().for_each(|it| add_targets(&it.value, star, out));
        }
        _ => {}
    }
}
