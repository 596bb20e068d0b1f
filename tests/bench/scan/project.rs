//! A copy of the project that is scanned: its source files, edits of them, and their bare parse.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tree_sitter::{Language, Parser};

/// Nothing for what a scan leaves out as someone else's or as built.
fn grammar(path: &Path) -> Option<Language> {
    const LEFT_OUT: &[&str] = &[
        "/vendor/",
        "/node_modules/",
        ".min.js",
        "-min.js",
        ".blade.php",
    ];
    let text = path.to_str()?;
    let is_own = !LEFT_OUT.iter().any(|part| text.contains(part));
    let grammar = match extension(path) {
        _ if !is_own => return None,
        "py" => tree_sitter_python::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "java" => tree_sitter_java_orchard::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        "php" | "phtml" => tree_sitter_php::LANGUAGE_PHP,
        "rb" | "rake" => tree_sitter_ruby::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

fn extension(path: &Path) -> &str {
    path.extension()
        .and_then(|it| it.to_str())
        .unwrap_or_default()
}

pub(crate) fn parse(sources: &[PathBuf]) {
    sources
        .par_iter()
        .for_each_init(Parser::new, |parser, path| {
            parser.set_language(&grammar(path).unwrap()).unwrap();
            parser.parse(fs::read(path).unwrap(), None).unwrap();
        });
}

/// Copies a project, making its source files differ from every other copy's, and gives those.
pub(crate) fn copy(from: &Path, to: &Path, number: usize) -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(from)
        .git_ignore(false)
        .build()
        .flatten();
    let copy = |entry: ignore::DirEntry| {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(entry.path(), &target).unwrap();
        grammar(&target)
            .map(|_| target)
            .inspect(|source| add_line(source, number))
    };
    let mut sources: Vec<_> = files
        .filter(|entry| entry.path().is_file())
        .filter_map(copy)
        .collect();
    sources.sort();
    sources
}

pub(crate) fn add_line(path: &Path, number: usize) {
    let text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    let line = match extension(path) {
        "java" => format!("class Edit{number} {{}}"),
        "go" => format!("var edit{number} = {number}"),
        "php" | "phtml" if text.rfind("<?") > text.rfind("?>") => {
            format!("$edit{number} = {number};")
        }
        "php" | "phtml" => format!("<?php $edit{number} = {number};"),
        _ => format!("edit{number} = {number}"),
    };
    let mut file = fs::OpenOptions::new().append(true).open(path).unwrap();
    writeln!(file, "\n{line}").unwrap();
}

/// Does `work` while there is a new file beside `neighbour`, with one function in the same language.
pub(crate) fn with_new_file<T>(neighbour: &Path, work: impl FnOnce() -> T) -> T {
    let text = match extension(neighbour) {
        "py" => "def added(value):\n    return value\n",
        "java" => "class Added {\n    String added(String value) { return value; }\n}\n",
        "go" => "package added\n\nfunc added(value string) string { return value }\n",
        "php" | "phtml" => "<?php\nfunction added($value) { return $value; }\n",
        "rb" | "rake" => "def added(value)\n  value\nend\n",
        _ => "export function added(value) { return value; }\n",
    };
    let path = neighbour.with_file_name(format!("newly_added.{}", extension(neighbour)));
    fs::write(&path, text).unwrap();
    let result = work();
    fs::remove_file(path).unwrap();
    result
}

/// Does `work` while every position in a file is moved.
pub(crate) fn with_line_on_top<T>(path: &Path, work: impl FnOnce() -> T) -> T {
    let text = fs::read(path).unwrap();
    fs::write(path, [b"\n", &text[..]].concat()).unwrap();
    let result = work();
    fs::write(path, text).unwrap();
    result
}
