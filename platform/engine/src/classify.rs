//! What a file is to the engine, told from its path alone.

use goosy_protocol::RelPath;
use goosy_protocol::reading::Configuration;

use crate::files::Form;

/// What a file is to the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// Code in a supported language. Not analysing it is a gap.
    Source,
    /// Read to understand the code: templates, manifests, path aliases, properties, the workspace's own models.
    Context,
    /// Code in another language.
    Unsupported,
    Other,
}

/// Says what the file at `path` is to the engine.
pub fn classify(path: &RelPath) -> FileKind {
    const UNSUPPORTED: &[&str] = &[
        "asp", "aspx", "c", "cc", "cfm", "clj", "coffee", "cpp", "cs", "cshtml", "cxx", "dart",
        "erl", "ex", "exs", "fs", "groovy", "h", "hpp", "hs", "jl", "kt", "lua", "m", "ml", "mm",
        "pl", "pm", "pyx", "r", "razor", "rs", "scala", "sol", "swift", "vb", "zig",
    ];
    const MANIFESTS: &[&str] = &[
        "package.json",
        "go.mod",
        "pyproject.toml",
        "composer.json",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
    ];
    if Form::of(path).into_iter().any(Form::is_source) {
        FileKind::Source
    } else if path.is_model()
        || Configuration::of(path).is_some()
        || !Form::of(path).is_empty()
        || path.extension() == Some("properties")
        || MANIFESTS.contains(&path.file_name())
        || crate::link::is_api_description(path)
        || is_compiler_config(path)
        || crate::models::states_versions(path)
    {
        FileKind::Context
    } else if UNSUPPORTED.contains(&extension(path).as_str()) {
        FileKind::Unsupported
    } else {
        FileKind::Other
    }
}

/// `tsconfig.json`, and the files that one extends by custom: `tsconfig.base.json`, or `base.json`
/// in a package called `typescript-config`.
fn is_compiler_config(path: &RelPath) -> bool {
    const NAMES: &[&str] = &[
        "tsconfig",
        "jsconfig",
        "ts-config",
        "typescript-config",
        "config-typescript",
    ];
    let mut file_and_folder = path.as_str().rsplit('/').take(2);
    path.extension() == Some("json")
        && file_and_folder.any(|part| NAMES.iter().any(|name| part.contains(name)))
}

fn extension(path: &RelPath) -> String {
    path.extension().unwrap_or_default().to_ascii_lowercase()
}
