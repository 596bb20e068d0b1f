//! Code that is named like an example or a test, and that a command starts as the program.
//!
//! A command names a file by a *stem*: a path from the workspace's root, with or without the
//! file's extension or the name of a folder's main file.

use std::collections::BTreeSet;

use super::conventions::{EXAMPLE_FOLDERS, TEST_FOLDERS, is_source};
use super::{Language, commands};
use crate::{FileEntry, RelPath};

/// Only a path with one of these in it can be taken for an example or a test.
const TELLING_WORDS: [&str; 3] = ["example", "test", "spec"];
const TEST_RUNNERS: [&str; 14] = [
    "--test",
    "ava",
    "cypress",
    "jasmine",
    "jest",
    "mocha",
    "phpunit",
    "playwright",
    "pytest",
    "rspec",
    "tap",
    "test",
    "unittest",
    "vitest",
];
const MAIN_FILES: [&str; 4] = ["index", "main", "__main__", "__init__"];

/// The stems that the commands in the file at `path` may name. An example's own commands, and
/// those that run tests, name none.
pub fn stems(path: &RelPath, text: &str) -> Vec<String> {
    let is_aside = |part| TEST_FOLDERS.contains(&part) || EXAMPLE_FOLDERS.contains(&part);
    if Language::of(path).is_some()
        || !TELLING_WORDS.iter().any(|word| text.contains(word))
        || path.as_str().split('/').any(is_aside)
    {
        return Vec::new();
    }
    let folder = path.as_str().strip_suffix(path.file_name());
    let runs_tests = |command: &Vec<String>| {
        let mut programs = command.iter().filter_map(|it| it.rsplit('/').next());
        programs.any(|it| TEST_RUNNERS.contains(&it))
    };
    let is_telling = |word: &String| {
        word.chars()
            .all(|c| c.is_alphanumeric() || "._-/:".contains(c))
            && TELLING_WORDS.iter().any(|it| word.contains(it))
    };
    let mut stems = BTreeSet::new();
    for command in commands::of(path, text).iter().filter(|it| !runs_tests(it)) {
        for word in commands::paths(command).into_iter().filter(is_telling) {
            let parts = word.split('/').filter(|it| !matches!(*it, "" | "." | ".."));
            let parts = Vec::from_iter(parts);
            // An image has the workspace below a folder of its own, and `app/py` was `app.py`.
            let starts = if word.starts_with('/') {
                parts.len()
            } else {
                1
            };
            let ends = [parts.len(), parts.len().saturating_sub(1)];
            let ends = &ends[..if command.contains(&word) { 1 } else { 2 }];
            for (start, end) in (0..starts).flat_map(|it| ends.iter().map(move |end| (it, *end))) {
                let stem = parts.get(start..end).unwrap_or_default().join("/");
                stems.insert(format!("{}{stem}", folder.unwrap_or_default()));
                stems.insert(stem);
            }
        }
    }
    stems.into_iter().filter(is_telling).collect()
}

/// The source files that `stems` name. What is in a folder of tests stays a test.
pub fn files(stems: &BTreeSet<String>, files: &[FileEntry]) -> BTreeSet<RelPath> {
    let is_named = |path: &&RelPath| {
        let whole = path.as_str();
        let stem = whole.rsplit_once('.').map_or(whole, |it| it.0);
        let folder = stem.rsplit_once('/');
        let folder = folder.filter(|(_, name)| MAIN_FILES.contains(name));
        (stems.contains(whole)
            || stems.contains(stem)
            || folder.is_some_and(|it| stems.contains(it.0)))
            && is_source(path)
            && !whole.split('/').any(|part| TEST_FOLDERS.contains(&part))
    };
    let paths = files.iter().map(|file| &file.path);
    paths.filter(is_named).cloned().collect()
}
