//! The functions that an OpenAPI document names as the handlers of its operations.

use goosy_protocol::RelPath;
use rustc_hash::FxHashMap;

use crate::SourceFile;

/// By a function's name, the modules that its operations' ids give. One may be empty.
#[derive(Default)]
pub(super) struct Operations<'a>(FxHashMap<&'a str, Vec<&'a str>>);

pub(crate) fn is_api_description(path: &RelPath) -> bool {
    let mut file_and_folder = path.as_str().rsplit('/').take(2);
    matches!(path.extension(), Some("yaml" | "yml" | "json"))
        && file_and_folder.any(|it| it.contains("openapi") || it.contains("swagger"))
}

impl<'a> Operations<'a> {
    pub(super) fn new(context: &[&'a SourceFile]) -> Self {
        let mut all = Self::default();
        let documents = context.iter().filter(|it| is_api_description(&it.path));
        for rest in documents.flat_map(|it| it.text.split("operationId").skip(1)) {
            let is_name = |c: char| c.is_alphanumeric() || "._".contains(c);
            let id = rest.trim_start_matches([':', ' ', '"', '\'']);
            let id = id.split(|c| !is_name(c)).next().unwrap_or_default();
            let mut parts = id.rsplit('.');
            let name = parts.next().unwrap_or_default();
            let modules = all.0.entry(name).or_default();
            modules.push(parts.next().unwrap_or_default());
        }
        all
    }

    /// Whether an operation's id names this function of the file at `path`.
    pub(super) fn has(&self, path: &str, function: &str) -> bool {
        let is_own =
            |module: &&str| module.is_empty() || path.split(['/', '.']).any(|it| it == *module);
        !function.is_empty() && (self.0.get(function)).is_some_and(|it| it.iter().any(is_own))
    }
}
