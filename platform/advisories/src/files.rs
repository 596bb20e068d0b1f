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
    PackageJson,
    Pyproject,
    Pom,
    SetupCfg,
    SetupPy,
    Conda,
    GradleCatalog,
    GradleBuild,
    Pipfile,
    CargoToml,
    Gemfile,
    ComposerJson,
}

/// Files of ecosystems or in forms that are not read, each with a text without which it declares
/// no dependency. A name that starts with a dot is an ending.
const UNREAD: [(&str, &str); 24] = [
    (".csproj", "<PackageReference"),
    (".fsproj", "<PackageReference"),
    (".vbproj", "<PackageReference"),
    ("Directory.Packages.props", "<PackageVersion"),
    ("packages.config", "<package "),
    ("packages.lock.json", "resolved"),
    ("paket.lock", "NUGET"),
    ("Package.resolved", "state"),
    ("Podfile.lock", "PODS"),
    ("bower.json", "\"dependencies\""),
    ("build.sbt", "libraryDependencies"),
    ("cabal.project.freeze", "constraints"),
    ("conan.lock", "requires"),
    ("conda-lock.yml", "package"),
    ("deno.json", "\"npm:"),
    ("deno.jsonc", "\"npm:"),
    ("deno.lock", "integrity"),
    ("ivy.xml", "<dependency"),
    ("mix.lock", ":hex"),
    ("pixi.lock", "packages"),
    ("pixi.toml", "dependencies]"),
    ("pubspec.lock", "dependency"),
    ("renv.lock", "Packages"),
    ("bun.lockb", ""),
];

/// The files of one workspace whose text an [`Inventory`](crate::Inventory) needs.
pub struct Selection<'a> {
    /// The folders that hold a requirements file.
    pip_folders: HashSet<&'a str>,
}

impl<'a> Selection<'a> {
    pub fn among(paths: impl IntoIterator<Item = &'a RelPath>) -> Self {
        let is_pip = |path: &&RelPath| {
            matches!(
                Format::of(path),
                Some(Format::Requirements | Format::RequirementsLock)
            )
        };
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
            "Gemfile.lock" | "gems.locked" => Self::Bundler,
            "composer.lock" => Self::Composer,
            "gradle.lockfile" | "buildscript-gradle.lockfile" => Self::Gradle,
            "pom.xml" => Self::Pom,
            "bun.lock" => Self::Bun,
            "pdm.lock" => Self::Pdm,
            "setup.cfg" => Self::SetupCfg,
            "setup.py" => Self::SetupPy,
            "environment.yml" | "environment.yaml" | "conda.yml" | "conda.yaml" => Self::Conda,
            "build.gradle" | "build.gradle.kts" | "dependencies.gradle" => Self::GradleBuild,
            "Pipfile" => Self::Pipfile,
            "Cargo.toml" => Self::CargoToml,
            "Gemfile" | "gems.rb" => Self::Gemfile,
            "composer.json" => Self::ComposerJson,
            name if name.ends_with(".versions.toml") => Self::GradleCatalog,
            name if name.starts_with("pylock.") && name.ends_with(".toml") => Self::Pylock,
            name => {
                let in_folder = folder(path).split('/').any(|it| it == "requirements");
                let is_named =
                    regex!(r"(?i)^requirements|^reqs\.|[-_.]requirements\.").is_match(name);
                match path.extension()? {
                    "txt" if is_named || in_folder => Self::Requirements,
                    "pip" if is_named => Self::Requirements,
                    "lock" if is_named => Self::RequirementsLock,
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
            GoMod | GoSum => Ecosystem::Go,
            Cargo | CargoToml => Ecosystem::CratesIo,
            Bundler | Gemfile => Ecosystem::RubyGems,
            Composer | ComposerJson => Ecosystem::Packagist,
            Gradle | GradleCatalog | GradleBuild | Pom => Ecosystem::Maven,
        }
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
