//! Code that looks vendored or built by its name, and is the project's all the same: it is in a
//! folder that the project's code imports or its package starts, or it is no tool's output.
//!
//! The client has no parser, so imports are told by the words of a line. A wrong guess here only
//! has more code read.

use std::collections::BTreeSet;

use goosy_protocol::RelPath;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conventions;
use super::inspect::Inspection;
use super::selection::{Doubt, Selected};

const IMPORT_WORDS: [&str; 7] = [
    "import",
    "from",
    "require",
    "include",
    "load",
    "sys.path",
    "LOAD_PATH",
];
/// Parts of the names of a package's scripts that write code.
const BUILD_STEPS: [&str; 6] = ["build", "bundle", "compile", "prepa", "prepublish", "tsc"];
/// A longer line is no import statement.
const LONGEST_LINE: usize = 400;

/// A folder's name in an import, with the parts of the path on either side of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Mention {
    before: String,
    name: String,
    after: String,
}

/// The names of the folders whose code an import could make the project's.
pub(super) fn doubted_names(files: &[Selected]) -> BTreeSet<String> {
    let doubted = files.iter().filter(|it| conventions::is_source(&it.path));
    let folders = doubted.filter_map(|file| open_folder(file).map(RelPath::file_name));
    folders.map(str::to_owned).collect()
}

/// Where the source file or `package.json` at `path` names one of `names`.
pub(super) fn mentions(path: &RelPath, text: &str, names: &BTreeSet<String>) -> Vec<Mention> {
    let paths = match path.file_name() {
        "package.json" => entry_points(text),
        _ => imports(path, text, names),
    };
    let is_script = conventions::is_script(path);
    let mut found = BTreeSet::new();
    for path in paths {
        let parts = Vec::from_iter(path.split('/'));
        for (at, name) in parts.iter().enumerate().filter(|it| names.contains(*it.1)) {
            let before = at.checked_sub(1).map_or("", |at| parts[at]);
            // In JavaScript, `lodash/dist` is another package's.
            let is_package = is_script && before.starts_with(char::is_alphanumeric);
            found.insert(Mention {
                before: if is_package { before } else { "" }.to_owned(),
                name: (*name).to_owned(),
                after: stem(parts.get(at + 1).unwrap_or(&"")).to_owned(),
            });
        }
    }
    found.into_iter().collect()
}

/// The words that may be paths of what a package runs, unless it has a step that could build them.
fn entry_points(package: &str) -> Vec<String> {
    let package: Value = serde_json::from_str(package).unwrap_or_default();
    let values = |key| package[key].as_object().into_iter().flatten();
    if values("scripts").any(|(name, _)| BUILD_STEPS.iter().any(|it| name.contains(it))) {
        return Vec::new();
    }
    let named = [
        &package["main"],
        &package["bin"],
        &package["scripts"]["start"],
    ];
    let named = named.into_iter().chain(values("bin").map(|it| it.1));
    let words = named
        .filter_map(Value::as_str)
        .flat_map(str::split_whitespace);
    words.map(str::to_owned).collect()
}

/// The paths in those imports that hold one of `names`.
fn imports(path: &RelPath, text: &str, names: &BTreeSet<String>) -> Vec<String> {
    let is_import = |(line, before): &(&str, &str)| {
        // Go lists its imports one to a line, and a formatter may wrap any language's.
        let is_listed = (path.extension() == Some("go") && line.trim_end().ends_with('"'))
            || (before.trim_end().strip_suffix('('))
                .is_some_and(|call| IMPORT_WORDS.iter().any(|word| call.ends_with(word)));
        line.len() <= LONGEST_LINE
            && names.iter().any(|name| line.contains(name.as_str()))
            && (is_listed || IMPORT_WORDS.iter().any(|word| line.contains(word)))
            && !line.trim_start().starts_with(['#', '/', '*'])
    };
    let paths = |line: &str| {
        let is_python =
            line.trim_start().starts_with("import ") || line.trim_start().starts_with("from ");
        match line.contains(['"', '\'']) || !is_python {
            true => Vec::from_iter(
                line.split(['"', '\''])
                    .skip(1)
                    .step_by(2)
                    .map(str::to_owned),
            ),
            false => Vec::from_iter(
                line.replace(" import ", ".")
                    .split([' ', ','])
                    .map(|it| it.replace('.', "/")),
            ),
        }
    };
    let lines = text.lines().zip(std::iter::once("").chain(text.lines()));
    lines.filter(is_import).flat_map(|it| paths(it.0)).collect()
}

/// Clears the doubt of each file that is the project's.
pub(super) fn adopt(files: &mut [Selected], inspections: &[&Inspection]) {
    let mut imported = BTreeSet::new();
    loop {
        for (file, inspection) in files.iter_mut().zip(inspections) {
            let is_own = match &file.doubt {
                Some(Doubt {
                    group,
                    is_sure: false,
                }) if group.0 == file.path => true,
                _ => open_folder(file).is_some_and(|folder| imported.contains(folder)),
            };
            let is_tools = conventions::of_file(&file.path).is_some_and(|it| it.is_sure);
            if is_own && !inspection.is_generated && !is_tools {
                file.doubt = None;
            }
        }
        let own = files
            .iter()
            .zip(inspections)
            .filter(|it| it.0.doubt.is_none());
        let mentions = BTreeSet::from_iter(own.flat_map(|it| &it.1.mentions));
        let count = imported.len();
        for file in files.iter().filter(|it| conventions::is_source(&it.path)) {
            let folder = open_folder(file);
            let names = |folder: &&RelPath| mentions.iter().any(|it| it.names(folder, &file.path));
            imported.extend(folder.filter(names).cloned());
        }
        if imported.len() == count {
            return;
        }
    }
}

impl Mention {
    /// Whether this may lead to `file`, which is in `folder`.
    fn names(&self, folder: &RelPath, file: &RelPath) -> bool {
        let inside = &file.as_str()[folder.as_str().len() + 1..];
        let first = inside.split('/').next().unwrap_or(inside);
        self.name == folder.file_name()
            && (self.before.is_empty() || folder.as_str().rsplit('/').nth(1) == Some(&self.before))
            && (self.after.is_empty() || self.after == stem(first))
    }
}

/// The folder that leaves `file` out, unless it is surely a tool's.
fn open_folder(file: &Selected) -> Option<&RelPath> {
    let doubt = file.doubt.as_ref().filter(|it| !it.is_sure)?;
    Some(&doubt.group.0).filter(|folder| **folder != file.path)
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}
