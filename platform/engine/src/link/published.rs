//! Which files belong to a package that is published for other code to call.

use rustc_hash::FxHashMap;

use super::Unit;
use crate::SourceFile;
use crate::files::Language;

/// What a package keeps beside its code, or hides from its users.
const ASIDE: &[&str] = &[
    "bin",
    "scripts",
    "script",
    "tools",
    "tasks",
    "docs",
    "doc",
    "benchmarks",
    "cmd",
    "internal",
    "setup.py",
    "noxfile.py",
];

/// Whether each folder's package is published, for each language that has a manifest there.
pub(super) struct Manifests<'a>(FxHashMap<(Language, &'a str), (u32, bool)>);

impl<'a> Manifests<'a> {
    /// `packages` are the folders that have a `package.json`, and whether it is a published one.
    pub(super) fn new(
        modules: &'a [Unit<'a>],
        context: &[&'a SourceFile],
        packages: impl Iterator<Item = (&'a str, bool)>,
    ) -> Self {
        let scripts = modules.iter().map(|it| it.source);
        let scripts = scripts.filter(|it| {
            it.path.file_name() == "setup.py" || it.path.extension() == Some("gemspec")
        });
        let mut all =
            Vec::from_iter(packages.map(|(folder, it)| (Language::JavaScript, folder, it)));
        for file in context.iter().copied().chain(scripts) {
            let folder = folder_of(file.path.as_str());
            all.extend(read(file, modules).map(|(language, it)| (language, folder, it)));
        }
        all.sort_unstable();
        let numbered = all.into_iter().zip(0..);
        let entries = numbered.map(|((language, folder, it), at)| ((language, folder), (at, it)));
        Self(entries.collect())
    }

    /// A number for the published package that has this file among its code.
    pub(super) fn package_of(&self, language: Language, path: &str) -> Option<u32> {
        let around = |it: &&str| !it.is_empty();
        let mut folders = std::iter::successors(Some(folder_of(path)), |it| {
            Some(*it).filter(around).map(folder_of)
        });
        let (folder, &(number, is_published)) =
            folders.find_map(|folder| Some((folder, self.0.get(&(language, folder))?)))?;
        let is_aside = path[folder.len()..]
            .split('/')
            .any(|it| ASIDE.contains(&it));
        (is_published && !is_aside).then_some(number)
    }
}

/// The language of a manifest, and whether it describes a library.
fn read(file: &SourceFile, modules: &[Unit<'_>]) -> Option<(Language, bool)> {
    let has = |words: &[&str]| words.iter().any(|word| file.text.contains(word));
    Some(match file.path.file_name() {
        "setup.py" => (Language::Python, has(&["setup("])),
        "pyproject.toml" => (
            Language::Python,
            has(&["[build-system]"])
                && !has(&["Private ::", "package-mode = false", "package = false"]),
        ),
        "pom.xml" => (
            Language::Java,
            !has(&[
                "<packaging>war",
                "<packaging>pom",
                "spring-boot-maven-plugin",
                "<mainClass>",
            ]),
        ),
        "build.gradle" | "build.gradle.kts" => {
            (Language::Java, has(&["java-library", "maven-publish"]))
        }
        "composer.json" => (
            Language::Php,
            has(&["\"autoload\""]) && has(&["\"name\""]) && !has(&["\"project\""]),
        ),
        // A module whose root is a program is an application.
        "go.mod" => {
            let folder = folder_of(file.path.as_str());
            let mut root = modules.iter().filter(|it| {
                it.module.language == Language::Go && folder_of(it.source.path.as_str()) == folder
            });
            let is_library = |it: &Unit<'_>| !it.source.text.contains("package main");
            (Language::Go, root.any(is_library))
        }
        name if name.ends_with(".gemspec") => (Language::Ruby, true),
        _ => return None,
    })
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |it| it.0)
}
