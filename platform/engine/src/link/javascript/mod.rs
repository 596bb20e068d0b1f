//! Node's and TypeScript's module resolution, within the workspace.
//!
//! `package` reads `package.json`, `tsconfig` reads compiler options, and this file turns the paths
//! that they give into files. A build's output leads back to its source.

mod package;
mod path;
mod tsconfig;

use std::borrow::Cow;
use std::sync::LazyLock;

use jsonc_parser::ast::{Object, Value};
use regex::Regex;
use rustc_hash::FxHashMap;

use super::Target;
use crate::SourceFile;
use crate::files::Language;
use crate::models::Models;
use crate::syntax::compiled;
use package::{Package, Packages};
use path::{folder_of, join, within};
use tsconfig::Configs;

const EXTENSIONS: &[&str] = &["js", "ts", "tsx", "jsx", "mjs", "cjs", "mts", "cts", "es6"];
const DECLARATIONS: &[&str] = &[".d.ts", ".d.mts", ".d.cts"];
/// Where bundlers write by default, or by custom.
const BUILD_FOLDERS: &[&str] = &[
    "dist", "build", "lib", "out", "esm", "cjs", "es", "commonjs", "types",
];

pub(super) struct Resolver<'a> {
    files: FxHashMap<&'a str, u32>,
    packages: Packages<'a>,
    configs: Configs<'a>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        files: impl Iterator<Item = (&'a str, u32)>,
        context: &[&'a SourceFile],
    ) -> Self {
        let json = context.iter().filter(|it| {
            it.path.extension() == Some("json") && !super::is_api_description(&it.path)
        });
        let (manifests, configs): (Vec<_>, Vec<_>) = json
            .filter_map(|file| Some((file.path.as_str(), object_of(&file.text)?)))
            .partition(|(path, _)| path.rsplit('/').next() == Some("package.json"));
        let packages = Packages::new(manifests);
        // Declarations hold no code, and must not hide the file or library that has it.
        let has_code = |(path, _): &(&str, u32)| !DECLARATIONS.iter().any(|it| path.ends_with(it));
        Self {
            files: files.filter(has_code).collect(),
            configs: Configs::new(&configs, &packages),
            packages,
        }
    }

    pub(super) fn resolve(&self, importer: &str, specifier: &str, models: &Models) -> Target {
        // Prisma writes its client into a folder of the project's, which is seldom committed.
        let generated = || {
            let has = |name| specifier.split('/').any(|it| it == name);
            let client = models.find(Language::JavaScript, "@prisma/client");
            client
                .filter(|_| has("generated") && has("prisma"))
                .map(Target::Library)
        };
        if specifier.starts_with('.') {
            let file = self.module(&join(folder_of(importer), specifier));
            let target = file.map(Target::Exports).or_else(generated);
            return target.unwrap_or(Target::Unknown);
        }
        // `#name` may stand for a package as well as for a file.
        let own = self.packages.around(importer);
        let mapped = own.filter(|_| specifier.starts_with('#')).and_then(|own| {
            own.imports(specifier)
                .iter()
                .find_map(|target| match target.starts_with('.') {
                    true => self.built(own, target).map(Target::Exports),
                    false => self.bare(importer, target, models),
                })
        });
        mapped
            .or_else(|| self.bare(importer, specifier, models))
            .or_else(generated)
            .unwrap_or(Target::Unknown)
    }

    /// The folder of each package, and whether it is published.
    pub(super) fn packages(&self) -> impl Iterator<Item = (&'a str, bool)> {
        self.packages.all().map(|it| (it.folder, it.is_published()))
    }

    /// The files that the users of published packages import.
    pub(super) fn published_files(&self) -> Vec<u32> {
        let packages = self.packages.all().filter(|it| it.is_published());
        let targets =
            packages.flat_map(|package| package.targets().into_iter().map(move |it| (package, it)));
        targets
            .filter_map(|(package, target)| self.built(package, &target))
            .collect()
    }

    /// The aliases that SvelteKit and Nuxt write into settings of their own, which are not committed.
    fn customary(&self, importer: &str, specifier: &str) -> Option<u32> {
        let (alias, rest) = specifier.split_once('/').unwrap_or((specifier, ""));
        let folders: &[&str] = match alias {
            "$lib" => &["src/lib"],
            "~" | "@" | "~~" | "@@" => &[".", "app", "src"],
            _ => return None,
        };
        let root = self.packages.around(importer).map_or("", |it| it.folder);
        self.first(folders.iter().map(|it| join(root, &format!("{it}/{rest}"))))
    }

    /// What the project says of a name comes before a library of that name, and what it only may
    /// mean comes after.
    fn bare(&self, importer: &str, specifier: &str, models: &Models) -> Option<Target> {
        let (name, subpath) = package::split(specifier);
        let configs = || self.configs.around(importer);
        let aliased = configs().flat_map(|config| config.aliases(specifier));
        let linked = || self.exported(self.packages.linked(importer, name)?, subpath);
        let library = || models.find(Language::JavaScript, &plain(specifier));
        let likely = || {
            self.first(configs().flat_map(|config| config.lookups(specifier)))
                .or_else(|| self.exported(self.packages.named(importer, name)?, subpath))
                .or_else(|| self.customary(importer, specifier))
        };
        (self.first(aliased).or_else(linked).map(Target::Exports))
            .or_else(|| library().map(Target::Library))
            .or_else(|| likely().map(Target::Exports))
    }

    fn first(&self, mut paths: impl Iterator<Item = String>) -> Option<u32> {
        paths.find_map(|path| self.module(&path))
    }

    /// The file that others import as a package's name and `subpath`, which is empty or starts
    /// with a slash.
    fn exported(&self, package: &Package<'_>, subpath: &str) -> Option<u32> {
        let mut targets = package.exports(subpath);
        targets.extend([format!(".{subpath}"), format!("./src{subpath}")]);
        targets
            .iter()
            .find_map(|target| self.built(package, target))
    }

    /// A file, or a folder with an entry file.
    fn module(&self, path: &str) -> Option<u32> {
        let entry = || {
            let package = self.packages.at(path)?;
            package
                .entries()
                .find_map(|entry| self.built(package, entry))
        };
        self.file(path)
            .or_else(entry)
            .or_else(|| self.index(path))
            .or_else(|| {
                let package = self.packages.around(path)?;
                self.source_of(package, path)
            })
    }

    /// A path that a package names, which may not exist until the package is built.
    fn built(&self, package: &Package<'_>, target: &str) -> Option<u32> {
        let path = join(package.folder, target);
        self.compiled_from(&path)
            .or_else(|| self.file_or_index(&path))
            .or_else(|| self.source_of(package, &path))
    }

    /// The file that the compiler's options turn into `output`.
    fn compiled_from(&self, output: &str) -> Option<u32> {
        let configs = self.configs.around(output);
        let mut sources = configs.flat_map(|config| config.sources_of(output));
        sources.find_map(|source| self.file_or_index(&source))
    }

    /// The same, or else the file at the like place in `src`.
    fn source_of(&self, package: &Package<'_>, output: &str) -> Option<u32> {
        let rests = std::iter::successors(within(package.folder, output), |rest| {
            let (folder, rest) = rest.split_once('/').unwrap_or((rest, ""));
            BUILD_FOLDERS.contains(&folder).then_some(rest)
        });
        let mut sources = rests
            .skip(1)
            .map(|rest| join(package.folder, &format!("src/{rest}")));
        self.compiled_from(output)
            .or_else(|| sources.find_map(|source| self.file_or_index(&source)))
    }

    fn file_or_index(&self, path: &str) -> Option<u32> {
        self.file(path).or_else(|| self.index(path))
    }

    fn index(&self, folder: &str) -> Option<u32> {
        self.extended(&join(folder, "index"))
    }

    fn file(&self, path: &str) -> Option<u32> {
        // TypeScript imports `./a.ts` by the name that it will have once compiled.
        let stem = || {
            let declared = DECLARATIONS.iter().find_map(|end| path.strip_suffix(end));
            let split = path
                .rsplit_once('.')
                .filter(|(_, end)| EXTENSIONS.contains(end));
            declared.or(split.map(|(stem, _)| stem))
        };
        (self.files.get(path).copied())
            .or_else(|| self.extended(path))
            .or_else(|| self.extended(stem()?))
    }

    fn extended(&self, stem: &str) -> Option<u32> {
        let mut path = format!("{stem}.");
        EXTENSIONS.iter().find_map(|extension| {
            path.replace_range(stem.len() + 1.., extension);
            self.files.get(path.as_str()).copied()
        })
    }
}

/// Read as a syntax tree, since the order of keys matters and a key of the wrong type spoils no other.
fn object_of(text: &str) -> Option<Object<'_>> {
    let text = text.trim_start_matches('\u{feff}');
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    match parsed.ok()?.value? {
        Value::Object(object) => Some(object),
        _ => None,
    }
}

/// A string, or those of an array.
fn strings<'v>(value: &'v Value<'_>) -> impl Iterator<Item = &'v str> {
    let all = value
        .as_array()
        .map_or(std::slice::from_ref(value), |it| &it.elements);
    all.iter()
        .filter_map(|it| Some(&*it.as_string_lit()?.value))
}

/// A package's name without the registry and version that Deno writes into an import.
fn plain(specifier: &str) -> Cow<'_, str> {
    static PINNED: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"^(?:node:|npm:|jsr:|https://esm\.sh/)(@?[^@]+)(?:@[^/]*)?"));
    PINNED.replace(specifier, "$1")
}
