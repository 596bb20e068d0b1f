//! The compiler options that bear on resolution, after `extends`.

use jsonc_parser::ast::Object;
use rustc_hash::{FxHashMap, FxHashSet};

use super::package::{self, Packages};
use super::path::{best_match, folder_of, folders_around, join, within};
use super::strings;

/// The configurations of each folder. `tsconfig.json` comes first; it often only refers to the
/// others, such as `tsconfig.app.json`.
pub(super) struct Configs<'a>(FxHashMap<&'a str, Vec<Config>>);

/// Every path here is from the workspace's root.
pub(super) struct Config {
    base_url: Option<String>,
    paths: Vec<(String, Vec<String>)>,
    /// Where compiled files go.
    outputs: Vec<String>,
    /// Where they may come from.
    roots: Vec<String>,
}

type Files<'f> = FxHashMap<&'f str, &'f Object<'f>>;

impl<'a> Configs<'a> {
    pub(super) fn new(configs: &[(&'a str, Object<'a>)], packages: &Packages<'_>) -> Self {
        let files: Files<'_> = configs.iter().map(|(path, json)| (*path, json)).collect();
        let mut paths = Vec::from_iter(configs.iter().map(|(path, _)| *path));
        paths.sort_by_key(|path| !path.ends_with("sconfig.json"));
        let mut by_folder = FxHashMap::<_, Vec<_>>::default();
        for path in paths {
            let config = Config::new(folder_of(path), &lineage(path, &files, packages));
            by_folder.entry(folder_of(path)).or_default().push(config);
        }
        Self(by_folder)
    }

    /// The nearest first.
    pub(super) fn around(&self, path: &str) -> impl Iterator<Item = &Config> {
        folders_around(path)
            .filter_map(|folder| self.0.get(folder))
            .flatten()
    }
}

impl Config {
    fn new(folder: &str, lineage: &[(&str, &Object<'_>)]) -> Self {
        // A path is from the file that gives it, unless it says otherwise.
        let place = |from: &str, path: &str| match path.strip_prefix("${configDir}") {
            Some(rest) => join(folder, rest),
            None => join(from, path),
        };
        let option = |key| {
            lineage.iter().find_map(|(path, json)| {
                let options = json.get_object("compilerOptions")?;
                Some((folder_of(path), &options.get(key)?.value))
            })
        };
        let path = |key| option(key).and_then(|(from, it)| Some(place(from, strings(it).next()?)));
        let base_url = path("baseUrl");
        let paths = option("paths").and_then(|(from, paths)| {
            let from = base_url.as_deref().unwrap_or(from);
            let entries = paths.as_object()?.properties.iter().map(|entry| {
                let targets = strings(&entry.value).map(|target| place(from, target));
                (entry.name.as_str().to_owned(), targets.collect())
            });
            Some(entries.collect())
        });
        Self {
            paths: paths.unwrap_or_default(),
            base_url,
            outputs: Vec::from_iter(["outDir", "declarationDir"].into_iter().filter_map(path)),
            roots: match path("rootDir") {
                Some(root) => vec![root],
                None => vec![join(folder, "src"), folder.to_owned()],
            },
        }
    }

    /// The paths that `paths` gives a specifier by name.
    pub(super) fn aliases(&self, specifier: &str) -> impl Iterator<Item = String> {
        self.mapped(specifier, |pattern| pattern != "*")
    }

    /// The paths that are tried for any specifier.
    pub(super) fn lookups(&self, specifier: &str) -> impl Iterator<Item = String> {
        let from_base = self.base_url.iter().map(|base| join(base, specifier));
        self.mapped(specifier, |pattern| pattern == "*")
            .chain(from_base)
    }

    fn mapped(&self, specifier: &str, is_wanted: fn(&str) -> bool) -> impl Iterator<Item = String> {
        let entries = self
            .paths
            .iter()
            .map(|(pattern, it)| (pattern.as_str(), it));
        let best = best_match(entries.filter(|(pattern, _)| is_wanted(pattern)), specifier);
        best.into_iter().flat_map(|(targets, star)| {
            targets
                .iter()
                .map(move |target| join("", &target.replace('*', star)))
        })
    }

    /// The paths that may be compiled to `output`, but for their extension.
    pub(super) fn sources_of(&self, output: &str) -> impl Iterator<Item = String> {
        let rests = self
            .outputs
            .iter()
            .filter_map(|folder| within(folder, output));
        rests.flat_map(|rest| self.roots.iter().map(move |root| join(root, rest)))
    }
}

/// A file and all that it extends, each before those that it overrides.
fn lineage<'f>(
    path: &str,
    files: &Files<'f>,
    packages: &Packages<'_>,
) -> Vec<(&'f str, &'f Object<'f>)> {
    let find = |path: &str| files.get_key_value(path).map(|(path, json)| (*path, *json));
    let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = Vec::from_iter(find(path));
    while let Some((path, json)) = pending.pop() {
        if !seen.insert(path) {
            continue;
        }
        all.push((path, json));
        for base in json
            .get("extends")
            .into_iter()
            .flat_map(|it| strings(&it.value))
        {
            pending.extend(places(path, base, packages).iter().find_map(|place| {
                find(place)
                    .or_else(|| find(&format!("{place}.json")))
                    .or_else(|| find(&join(place, "tsconfig.json")))
            }));
        }
    }
    all
}

/// Where the file may be that `extends` names.
fn places(from: &str, base: &str, packages: &Packages<'_>) -> Vec<String> {
    if base.starts_with('.') {
        return vec![join(folder_of(from), base)];
    }
    let (name, subpath) = package::split(base);
    let Some(package) = (packages.linked(from, name)).or_else(|| packages.named(from, name)) else {
        return Vec::new();
    };
    let targets = package
        .exports(subpath)
        .into_iter()
        .chain([subpath.to_owned()]);
    targets.map(|it| join(package.folder, &it)).collect()
}
