//! The names by which ecosystems mark files as someone else's, as built, or as not text.

use super::{Configuration, Language};
use crate::{Exclusion, RelPath};

const VENDORED: &[&str] = &[
    ".nox",
    ".tox",
    ".venv",
    ".yarn",
    "Pods",
    "__pypackages__",
    "_vendor",
    "bower_components",
    "jspm_packages",
    "node_modules",
    "site-packages",
];
const BUILT: &[&str] = &[
    ".angular",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".output",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".turbo",
    "__pycache__",
    "htmlcov",
];
pub const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "Tests",
    "__tests__",
    "__mocks__",
    "cypress",
    "testdata",
];
pub const EXAMPLE_FOLDERS: &[&str] = &["examples", "_examples"];
/// These are also words that a project may use for its own code, so their place decides.
const MAYBE_VENDORED: &[&str] = &["third-party", "third_party", "vendor", "vendored"];
const MAYBE_BUILT: &[&str] = &["_build", "build", "coverage", "dist", "out", "target"];
/// What Go and Composer leave in a `vendor` that they fill.
const INSTALLERS_FILES: &[&str] = &["autoload.php", "composer/installed.json", "modules.txt"];
/// Those of a virtual environment, beside its `pyvenv.cfg`.
const ENVIRONMENT_FOLDERS: &[&str] = &[
    "Include", "Lib", "Scripts", "bin", "include", "lib", "lib64", "share",
];
/// Text that holds no code.
const DATA_EXTENSIONS: &[&str] = &[
    "arb", "css", "csv", "json", "less", "md", "po", "pot", "rst", "scss", "snap", "strings",
    "svg", "tsv", "txt", "xlf", "xliff", "xml", "yaml", "yml",
];
/// What a build writes beside its scripts.
const ASSET_EXTENSIONS: &[&str] = &["css", "map", "svg"];
const ASSET_FOLDERS: &[&str] = &["assets", "public", "static", "wwwroot"];
const SCRIPT_FOLDERS: &[&str] = &["js", "lib", "libs", "scripts"];
const PACKAGE_FILES: &[&str] = &[
    "Cargo.toml",
    "Gemfile",
    "build.gradle",
    "composer.json",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.py",
];
const BUILT_ENDINGS: &[&str] = &[
    "-min.js",
    ".bundle.js",
    ".chunk.js",
    ".css.map",
    ".js.map",
    ".min.css",
    ".min.js",
    ".min.mjs",
    ".mjs.map",
    ".pnp.cjs",
    ".ts.map",
];
const BINARY_EXTENSIONS: &[&str] = &[
    "7z",
    "a",
    "avi",
    "avif",
    "bmp",
    "bz2",
    "class",
    "dll",
    "docx",
    "dylib",
    "eot",
    "exe",
    "flac",
    "gif",
    "gz",
    "h5",
    "ico",
    "jar",
    "jpeg",
    "jpg",
    "mo",
    "mov",
    "mp3",
    "mp4",
    "npy",
    "npz",
    "o",
    "ogg",
    "onnx",
    "otf",
    "parquet",
    "pdf",
    "png",
    "pptx",
    "psd",
    "pyc",
    "rlib",
    "safetensors",
    "so",
    "tar",
    "tgz",
    "tif",
    "tiff",
    "ttf",
    "wasm",
    "wav",
    "webm",
    "webp",
    "whl",
    "woff",
    "woff2",
    "xlsx",
    "xz",
    "zip",
    "zst",
];

/// What a name says of a file or of all in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Guess {
    pub reason: Exclusion,
    /// Whether only a tool gives that name, so that nothing can make it the project's own.
    pub is_sure: bool,
}

/// `exists` tells whether a path is listed.
pub fn of_folder(folder: &str, exists: impl Fn(String) -> bool) -> Option<Guess> {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    let above = &folder[..folder.len() - name.len()];
    let guess = |reason, is_sure| Some(Guess { reason, is_sure });
    let holds = |file: &&str| exists(format!("{folder}/{file}"));
    if VENDORED.contains(&name) {
        return guess(Exclusion::Vendored, true);
    }
    if BUILT.contains(&name) {
        return guess(Exclusion::Built, true);
    }
    if ENVIRONMENT_FOLDERS.contains(&name) && exists(format!("{above}pyvenv.cfg")) {
        return guess(Exclusion::Vendored, false);
    }
    let reason = if MAYBE_VENDORED.contains(&name) {
        Exclusion::Vendored
    } else if MAYBE_BUILT.contains(&name) {
        Exclusion::Built
    } else {
        return None;
    };
    let is_placed = above.is_empty()
        || above.split('/').any(|part| ASSET_FOLDERS.contains(&part))
        || PACKAGE_FILES
            .iter()
            .any(|file| exists(format!("{above}{file}")));
    // A shop's `vendor` application is a Python package.
    let is_sure = reason == Exclusion::Vendored && INSTALLERS_FILES.iter().any(holds);
    guess(reason, is_sure).filter(|_| is_placed && !holds(&"__init__.py"))
}

/// Of a file. Its text has the last word where the guess is not sure.
pub fn of_file(path: &RelPath) -> Option<Guess> {
    let reason = match BUILT_ENDINGS.iter().any(|end| path.as_str().ends_with(end)) {
        true => Exclusion::Built,
        false if is_named_as_jquery(path) => Exclusion::Vendored,
        false => return None,
    };
    let is_sure = !is_source(path) || path.as_str().ends_with(".pnp.cjs");
    Some(Guess { reason, is_sure })
}

/// Whether a script is a minifier's or bundler's output, or a release of jQuery. One with no `text`,
/// since it is too large, is taken to be.
pub fn is_generated(path: &RelPath, text: Option<&str>) -> bool {
    Language::of(path).is_some_and(Language::is_javascript) && text.is_none_or(is_tools_output)
}

fn is_tools_output(text: &str) -> bool {
    const MARKS: [&str; 6] = [
        "* jQuery JavaScript Library v",
        "/*! jQuery v",
        "/*! jQuery UI",
        "webpackBootstrap",
        "webpackChunk",
        "__webpack_",
    ];
    let long = text.lines().filter(|line| line.len() > 500);
    let head = &text[..text.floor_char_boundary(1024)];
    let tail = text.lines().next_back().unwrap_or_default();
    long.map(str::len).sum::<usize>() * 2 > text.len()
        || MARKS.iter().any(|mark| head.contains(mark))
        || tail.starts_with("//# sourceMappingURL=")
}

/// Whether `path` is the project's, in a `folder` that only may be a tool's. What builds write and
/// people commit is JavaScript and its pages; what is vendored is tracked too. What a web server
/// runs needs no import.
pub fn is_own(folder: &RelPath, path: &RelPath, is_tracked: bool) -> bool {
    let language = Language::of(path);
    let is_served = || (folder.as_str().split('/')).any(|it| ASSET_FOLDERS.contains(&it));
    match folder.file_name() {
        _ if matches!(language, Some(Language::Php | Language::Jsp)) && is_served() => true,
        name if MAYBE_BUILT.contains(&name) => match language {
            Some(Language::Php) => true,
            Some(it) if it.is_javascript() || it == Language::Markup => false,
            _ => is_tracked && !has_extension(path, ASSET_EXTENSIONS) && !is_binary(path),
        },
        name => is_tracked && ENVIRONMENT_FOLDERS.contains(&name) && is_source(path),
    }
}

/// Whether the platform may ask for `path`, as far as its name tells. It counts for itself too.
pub fn may_be_uploaded(path: &RelPath) -> bool {
    let name = path.file_name();
    let is_settings = [
        "package",
        "config",
        "composer",
        "pom.",
        "lock",
        "constraints",
        "environment",
        "conda",
    ];
    !has_extension(path, DATA_EXTENSIONS)
        || path.as_str().contains("requirements")
        || Configuration::of(path).is_some()
        || is_settings.iter().any(|part| name.contains(part))
}

/// Whether it is a program in a language that the engine reads.
pub fn is_source(path: &RelPath) -> bool {
    Language::of(path).is_some_and(|it| !it.is_page())
}

/// Whether it is that, or a template that embeds one of those languages.
pub(super) fn is_code(path: &RelPath) -> bool {
    Language::of(path).is_some_and(|it| it != Language::Markup)
}

fn has_extension(path: &RelPath, known: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    known.iter().any(|it| it.eq_ignore_ascii_case(extension))
}

pub fn is_package_file(path: &RelPath) -> bool {
    PACKAGE_FILES.contains(&path.file_name())
}

/// Sites copy releases of jQuery and jQuery UI in among their own scripts.
fn is_named_as_jquery(path: &RelPath) -> bool {
    let rest = path.file_name().strip_prefix("jquery");
    let Some(rest) = rest.and_then(|rest| rest.strip_suffix(".js")) else {
        return false;
    };
    let is_version = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = rest.split(['-', '.']);
    parts.all(|part| matches!(part, "ui" | "slim") || is_version(part))
        && (path.as_str().split('/'))
            .any(|it| ASSET_FOLDERS.contains(&it) || SCRIPT_FOLDERS.contains(&it))
}

pub fn is_binary(path: &RelPath) -> bool {
    has_extension(path, BINARY_EXTENSIONS)
}

/// The lockfiles that may stand beside a file of this name.
pub fn lockfiles_of(name: &str) -> &'static [&'static str] {
    match name {
        "package.json" => &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "yarn.lock",
            "pnpm-lock.yaml",
            "bun.lock",
        ],
        "pyproject.toml" => &["poetry.lock", "uv.lock", "pdm.lock", "pylock.toml"],
        "Pipfile" => &["Pipfile.lock"],
        "Cargo.toml" => &["Cargo.lock"],
        "Gemfile" => &["Gemfile.lock"],
        "composer.json" => &["composer.lock"],
        "go.mod" => &["go.sum"],
        _ => &[],
    }
}
