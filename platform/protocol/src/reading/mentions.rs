//! Where a project's files name code in a folder that looks vendored or built: in an import, a
//! page's `<script src>`, an alias, or a command that starts the program.
//!
//! The client has no parser, so these are told by the words of a line. A wrong guess here only has
//! more code read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Language, Script, commands};
use crate::RelPath;

/// The last is how PM2's settings name what it starts.
const IMPORT_WORDS: [&str; 8] = [
    "import",
    "from",
    "require",
    "include",
    "load",
    "sys.path",
    "LOAD_PATH",
    "script:",
];
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// A longer line is no import statement, and a longer tag no `<script src>`.
const LONGEST_LINE: usize = 400;

/// A folder's name in a path, with what stands on either side of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mention {
    before: String,
    name: String,
    after: After,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum After {
    /// The stem of a module, which may load any of its neighbours. Empty for the folder itself.
    Module(String),
    /// The path of a script that a page loads by itself.
    File(String),
}

/// Where the file at `path` names a folder that has one of `names`.
pub fn mentions(path: &RelPath, text: &str, names: &BTreeSet<String>) -> Vec<Mention> {
    if !names.iter().any(|name| text.contains(name.as_str())) {
        return Vec::new();
    }
    let alias = Script::of(path, text).map(|script| script.alias(path));
    let language = Language::of(alias.as_ref().unwrap_or(path));
    let mut modules = match language {
        Some(language) => imports(language, text, names),
        None if commands::builds(path, text) => Vec::new(),
        None => (commands::of(path, text).iter())
            .flat_map(|command| commands::paths(command))
            .collect(),
    };
    modules.extend(search_paths(path, text));
    let served = language.map(|_| script_sources(text)).unwrap_or_default();
    let is_javascript = language.is_some_and(Language::is_javascript);
    let mut found = BTreeSet::new();
    let mut note = |path: &str, is_module: bool, has_packages: bool| {
        let parts = Vec::from_iter(path.split('/'));
        for (at, name) in parts.iter().enumerate().filter(|it| names.contains(*it.1)) {
            let before = at.checked_sub(1).map_or("", |at| parts[at]);
            // In JavaScript, `lodash/dist` is another package's.
            let is_package = has_packages && before.starts_with(char::is_alphanumeric);
            found.insert(Mention {
                before: if is_package { before } else { "" }.to_owned(),
                name: (*name).to_owned(),
                after: match is_module {
                    true => After::Module(stem(parts.get(at + 1).unwrap_or(&"")).to_owned()),
                    false => After::File(parts[at + 1..].join("/")),
                },
            });
        }
    };
    for path in modules {
        note(&path, true, is_javascript);
    }
    for (path, is_module) in served {
        note(path, is_module, false);
    }
    found.into_iter().collect()
}

impl Mention {
    /// Whether this may lead to `file`, which is in `folder`.
    pub(super) fn names(&self, folder: &RelPath, file: &RelPath) -> bool {
        let inside = &file.as_str()[folder.as_str().len() + 1..];
        let first = inside.split('/').next().unwrap_or(inside);
        self.name == folder.file_name()
            && (self.before.is_empty() || folder.as_str().rsplit('/').nth(1) == Some(&self.before))
            && match &self.after {
                After::Module(name) => name.is_empty() || name == stem(first),
                After::File(path) => path == inside,
            }
    }

    /// Whether what it names may load the rest of its folder.
    pub(super) fn is_module(&self) -> bool {
        matches!(self.after, After::Module(_))
    }
}

/// The words of `<script>` tags that may be paths on this site, and whether each is a module's.
fn script_sources(text: &str) -> Vec<(&str, bool)> {
    let mut sources = Vec::new();
    // Pug writes a tag as `script(…)`.
    let parts = text.split('<').chain(text.lines().map(str::trim_start));
    let is_script = |it: &&str| {
        it.get(..6)
            .is_some_and(|it| it.eq_ignore_ascii_case("script"))
    };
    for part in parts.filter(is_script) {
        // An attribute may hold PHP's or ERB's tags, so the element's end is the surer limit.
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        let rest = &text[start..text.floor_char_boundary(start + LONGEST_LINE)];
        let tag = rest.split("</").next().unwrap_or(rest);
        let words = tag.split(|c: char| c.is_whitespace() || "\"'`=?#<>(){},".contains(c));
        let is_module = words.clone().any(|word| word == "module");
        let paths = words.filter(|word| word.contains('/') && !word.contains("//"));
        sources.extend(paths.map(|path| (path, is_module)));
    }
    sources
}

/// The folders that imports may lead to without naming them: the targets of a compiler's or a
/// bundler's aliases, and what is on `PYTHONPATH`.
fn search_paths(path: &RelPath, text: &str) -> Vec<String> {
    let name = path.file_name();
    let (key, end) = match name {
        "package.json" => ("\"imports\"", '}'),
        _ if name.starts_with("tsconfig") || name.starts_with("jsconfig") => ("\"paths\"", '}'),
        _ if name.contains(".config.") => ("alias", '}'),
        _ if matches!(path.extension(), Some("md" | "rst" | "txt")) => return Vec::new(),
        _ => ("PYTHONPATH", '\n'),
    };
    let sections = text
        .split(key)
        .skip(1)
        .filter_map(|it| it.split(end).next());
    let words =
        sections.flat_map(|it| it.split(|c: char| c.is_whitespace() || "\"'`=:,[]()".contains(c)));
    words
        .map(|it| it.trim_end_matches(['*', '/']).to_owned())
        .collect()
}

/// The paths in those imports that hold one of `names`.
fn imports(language: Language, text: &str, names: &BTreeSet<String>) -> Vec<String> {
    let is_import = |(line, before): &(&str, &str)| {
        // Go lists its imports one to a line, and a formatter may wrap any language's.
        let is_listed = (language == Language::Go && line.trim_end().ends_with('"'))
            || (before.trim_end().strip_suffix('('))
                .is_some_and(|call| IMPORT_WORDS.iter().any(|word| call.ends_with(word)));
        line.len() <= LONGEST_LINE
            && (!language.is_page() || line.contains("import ") || line.contains("include"))
            && names.iter().any(|name| line.contains(name.as_str()))
            && (is_listed || IMPORT_WORDS.iter().any(|word| line.contains(word)))
            && !line.trim_start().starts_with(['#', '/', '*'])
    };
    let paths = |line: &str| {
        let is_python =
            line.trim_start().starts_with("import ") || line.trim_start().starts_with("from ");
        match line.contains(QUOTES) || !is_python {
            true => Vec::from_iter(line.split(QUOTES).skip(1).step_by(2).map(str::to_owned)),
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

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}
