//! The names by which ecosystems mark files as someone else's, as built, or as not text.

use goosy_protocol::{Exclusion, RelPath};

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
/// These are also words that a project may use for its own code, so their place decides.
const MAYBE_VENDORED: &[&str] = &["third-party", "third_party", "vendor", "vendored"];
const MAYBE_BUILT: &[&str] = &["_build", "build", "coverage", "dist", "out", "target"];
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

/// Why everything in `folder` is left out, if it is. `exists` tells whether a path is listed.
pub(super) fn of_folder(folder: &str, exists: impl Fn(String) -> bool) -> Option<Exclusion> {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    let above = &folder[..folder.len() - name.len()];
    if VENDORED.contains(&name) || exists(format!("{folder}/pyvenv.cfg")) {
        return Some(Exclusion::Vendored);
    }
    if BUILT.contains(&name) {
        return Some(Exclusion::Built);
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
    (is_placed && !exists(format!("{folder}/__init__.py"))).then_some(reason)
}

pub(super) fn is_built(path: &RelPath) -> bool {
    BUILT_ENDINGS.iter().any(|end| path.as_str().ends_with(end))
}

/// Whether this is a release of jQuery or jQuery UI, which sites copy in among their own scripts.
pub(super) fn is_copied_library(path: &RelPath) -> bool {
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

pub(super) fn is_binary(path: &RelPath) -> bool {
    let extension = path.extension().unwrap_or_default();
    BINARY_EXTENSIONS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(extension))
}

/// The lockfiles that may stand beside a file of this name.
pub(super) fn lockfiles_of(name: &str) -> &'static [&'static str] {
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
