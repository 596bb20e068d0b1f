//! Which files name dependencies, told from their paths alone.

use std::collections::HashSet;

use goosy_protocol::RelPath;

use crate::Ecosystem;

/// A kind of file that lists packages. Of two that list one package, the earlier is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    NpmShrinkwrap,
    NpmLock,
    Pnpm,
    Yarn,
    Bun,
    Uv,
    Poetry,
    Pdm,
    Pylock,
    Pipenv,
    RequirementsLock,
    GoMod,
    GoSum,
    Cargo,
    Bundler,
    Composer,
    Gradle,
    Requirements,
    /// What a tool compiles into a requirements file.
    RequirementsIn,
    PackageJson,
    Pyproject,
    Pom,
    SetupCfg,
    SetupPy,
    Conda,
    Constraints,
    /// A Python script with PEP 723's metadata, which its path does not show.
    Script,
    GradleCatalog,
    GradleBuild,
    Pipfile,
    CargoToml,
    Gemfile,
    Gemspec,
    ComposerJson,
}

/// Files of ecosystems or in forms that are not read, each with a text without which it declares
/// no dependency. A name that starts with a dot is an ending.
const UNREAD: &[(&str, &str)] = &[
    (".csproj", "<PackageReference"),
    (".fsproj", "<PackageReference"),
    (".py.lock", "[[package]]"),
    (".vbproj", "<PackageReference"),
    ("Directory.Build.props", "<PackageReference"),
    ("Directory.Packages.props", "<PackageVersion"),
    ("packages.config", "<package "),
    ("packages.lock.json", "resolved"),
    ("paket.dependencies", "nuget "),
    ("paket.lock", "NUGET"),
    ("Cartfile.resolved", "git"),
    ("Gopkg.lock", "[[projects]]"),
    ("Package.swift", ".package("),
    ("Podfile", "pod "),
    ("Package.resolved", "state"),
    ("Podfile.lock", "PODS"),
    ("bower.json", "\"dependencies\""),
    ("build.sbt", "libraryDependencies"),
    ("cabal.project.freeze", "constraints"),
    ("conan.lock", "requires"),
    ("conanfile.txt", "[requires]"),
    ("conda-lock.yml", "package"),
    ("deno.json", "\"npm:"),
    ("deno.jsonc", "\"npm:"),
    ("deno.lock", "integrity"),
    ("deps.edn", ":mvn/version"),
    ("glide.lock", "version:"),
    ("ivy.xml", "<dependency"),
    ("mix.exs", "{:"),
    ("mix.lock", ":hex"),
    ("pixi.lock", "packages"),
    ("pixi.toml", "dependencies]"),
    ("project.clj", ":dependencies"),
    ("pubspec.lock", "dependency"),
    ("pubspec.yaml", "dependencies:"),
    ("rebar.lock", "{pkg"),
    ("renv.lock", "Packages"),
    ("stack.yaml.lock", "hackage:"),
    ("vcpkg.json", "\"dependencies\""),
    ("bun.lockb", ""),
];

/// The files of one workspace whose text an [`Inventory`](crate::Inventory) needs.
pub struct Selection<'a> {
    /// The folders that hold a requirements file.
    pip_folders: HashSet<&'a str>,
}

impl<'a> Selection<'a> {
    pub fn among(paths: impl IntoIterator<Item = &'a RelPath>) -> Self {
        let is_pip = |path: &&RelPath| Format::of(path).is_some_and(Format::is_pips);
        Self {
            pip_folders: paths.into_iter().filter(is_pip).map(folder).collect(),
        }
    }

    /// A requirements file can include a file of any name. Those that it is likely to are taken.
    pub fn wants(&self, path: &RelPath) -> bool {
        let is_near = || {
            self.pip_folders.contains(folder(path))
                || regex!(r"(^|/)(reqs?|deps)/|requirements|constraints").is_match(path.as_str())
        };
        let may_be_included =
            !self.pip_folders.is_empty() && matches!(path.extension(), Some("txt" | "in" | "pip"));
        is_dependency_file(path)
            || path.file_name() == "gradle.properties"
            || (may_be_included && is_near())
    }
}

/// Whether not reading this file is a gap in the check of dependencies.
pub fn is_dependency_file(path: &RelPath) -> bool {
    Format::of(path).is_some() || unread_marker(path).is_some()
}

/// For a file that is not read, the text that shows it to declare dependencies.
pub(crate) fn unread_marker(path: &RelPath) -> Option<&'static str> {
    let name = path.file_name();
    let fits = |known: &str| name == known || (known.starts_with('.') && name.ends_with(known));
    UNREAD.iter().find(|it| fits(it.0)).map(|it| it.1)
}

impl Format {
    pub(crate) fn of(path: &RelPath) -> Option<Self> {
        Some(match path.file_name() {
            "npm-shrinkwrap.json" => Self::NpmShrinkwrap,
            "package-lock.json" => Self::NpmLock,
            "pnpm-lock.yaml" => Self::Pnpm,
            "yarn.lock" => Self::Yarn,
            "package.json" => Self::PackageJson,
            "uv.lock" => Self::Uv,
            "poetry.lock" => Self::Poetry,
            "Pipfile.lock" => Self::Pipenv,
            "pyproject.toml" => Self::Pyproject,
            "go.mod" => Self::GoMod,
            "go.sum" => Self::GoSum,
            "Cargo.lock" => Self::Cargo,
            "gems.locked" => Self::Bundler,
            "composer.lock" => Self::Composer,
            "gradle.lockfile" | "buildscript-gradle.lockfile" => Self::Gradle,
            "pom.xml" => Self::Pom,
            "bun.lock" => Self::Bun,
            "pdm.lock" => Self::Pdm,
            "setup.cfg" => Self::SetupCfg,
            "setup.py" => Self::SetupPy,
            "Pipfile" => Self::Pipfile,
            "Cargo.toml" => Self::CargoToml,
            "Gemfile" | "gems.rb" => Self::Gemfile,
            "composer.json" => Self::ComposerJson,
            name if name.ends_with(".versions.toml") => Self::GradleCatalog,
            name if name.contains("pylock") && name.ends_with(".toml") => Self::Pylock,
            name if name.ends_with(".gemspec") => Self::Gemspec,
            name if name.starts_with("Gemfile") && name.ends_with(".lock") => Self::Bundler,
            name if name.ends_with(".gemfile.lock") => Self::Bundler,
            name if name.ends_with(".gradle") || name.ends_with(".gradle.kts") => Self::GradleBuild,
            name => {
                let in_folder = folder(path).split('/').any(|it| it == "requirements");
                let is_named =
                    || regex!(r"(?i)^requirements|^reqs\.|[-_.]requirements\.").is_match(name);
                let has_word = |words: &[&str]| {
                    let mut own = name.split(['-', '_', '.']);
                    own.any(|it| words.iter().any(|word| word.eq_ignore_ascii_case(it)))
                };
                match path.extension()?.to_ascii_lowercase().as_str() {
                    "txt" if is_named() || in_folder => Self::Requirements,
                    "txt" if has_word(&["constraints"]) => Self::Constraints,
                    "in" if is_named() || in_folder => Self::RequirementsIn,
                    "in" if has_word(&["constraints"]) => Self::Constraints,
                    "yml" | "yaml"
                        if has_word(&["environment", "conda"]) && !has_word(&["lock"]) =>
                    {
                        Self::Conda
                    }
                    "xml" if name.starts_with("pom-") => Self::Pom,
                    "pip" if is_named() => Self::Requirements,
                    "lock" if is_named() => Self::RequirementsLock,
                    _ => return None,
                }
            }
        })
    }

    pub(crate) fn ecosystem(self) -> Ecosystem {
        use Format::*;
        match self {
            NpmShrinkwrap | NpmLock | Pnpm | Yarn | Bun | PackageJson => Ecosystem::Npm,
            Uv | Poetry | Pdm | Pylock | Pipenv | RequirementsLock => Ecosystem::PyPi,
            Requirements | Pyproject | SetupCfg | SetupPy | Conda | Pipfile => Ecosystem::PyPi,
            RequirementsIn | Constraints | Script => Ecosystem::PyPi,
            GoMod | GoSum => Ecosystem::Go,
            Cargo | CargoToml => Ecosystem::CratesIo,
            Bundler | Gemfile | Gemspec => Ecosystem::RubyGems,
            Composer | ComposerJson => Ecosystem::Packagist,
            Gradle | GradleCatalog | GradleBuild | Pom => Ecosystem::Maven,
        }
    }

    /// Whether it is in the format of pip's requirements files.
    pub(crate) fn is_pips(self) -> bool {
        use Format::*;
        matches!(
            self,
            Requirements | RequirementsLock | RequirementsIn | Constraints
        )
    }

    /// Whether a lockfile of its ecosystem, beside it or above, has all that it has.
    pub(crate) fn yields_to_lockfile(self) -> bool {
        self >= Self::GradleCatalog || self == Self::SetupPy
    }

    /// Whether a tool writes it, as the whole of what is installed.
    pub(crate) fn is_lockfile(self) -> bool {
        self < Self::Requirements
    }
}

/// Empty at the top of the workspace.
pub(crate) fn folder(path: &RelPath) -> &str {
    path.as_str()
        .rsplit_once('/')
        .map_or("", |(folder, _)| folder)
}

/// What `relative` names from `folder`, unless that is outside the workspace.
pub(crate) fn resolve(folder: &str, relative: &str) -> Option<RelPath> {
    if relative.starts_with('/') || relative.contains(':') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    RelPath::new(parts.join("/")).ok()
}
