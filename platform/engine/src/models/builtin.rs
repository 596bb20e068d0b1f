//! The models that ship with the engine, and which of them a project needs.

use std::sync::{Arc, Mutex, PoisonError};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rayon::prelude::*;
use serde::Serialize;

use super::Models;
use super::format::File;
use super::release::Release;
use crate::SourceFile;
use crate::files::{Form, Language};

/// The folder, name and text of each file in `models/`.
static FILES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/models.rs"));

/// How many selections stay compiled in a process that scans many projects.
const KEPT: usize = 32;

/// The built-in files that a project needs, by their positions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Selection {
    positions: Vec<usize>,
    /// Of the releases that their rows name, those that it uses.
    releases: Vec<Release>,
}

impl Selection {
    /// The files of the project's languages that have no `mentions`, or of whose `mentions` one
    /// occurs in its own models, or in the text or path of a file in that language. None of a file's `without` may.
    pub(crate) fn of(files: &[&SourceFile]) -> Self {
        let mut languages: Vec<_> = (files.iter())
            .flat_map(|file| Form::of(&file.path))
            .map(Form::language)
            .collect();
        languages.sort();
        languages.dedup();
        let needed = languages.par_iter().flat_map_iter(|&it| needed(it, files));
        let positions: Vec<_> = needed.collect();
        let mut releases = Vec::from_iter(
            positions
                .iter()
                .flat_map(|&it| Release::named_in(FILES[it].2)),
        );
        releases.dedup();
        releases.retain(|it| it.is_used(files));
        Self {
            positions,
            releases,
        }
    }

    pub(super) fn files(&self) -> Vec<File> {
        let parse = |&index: &usize| {
            let (folder, name, text) = FILES[index];
            toml::from_str(text)
                .unwrap_or_else(|error| panic!("models/{folder}/{name}.toml: {error}"))
        };
        let files = self.positions.par_iter().map(parse);
        files
            .map(|file: File| file.for_releases(|it| self.releases.contains(it)))
            .collect()
    }
}

fn needed(language: Language, files: &[&SourceFile]) -> Vec<usize> {
    let mut own: Vec<_> = (0..FILES.len())
        .filter(|&index| FILES[index].0 == folder(language))
        .collect();
    let lists = own
        .iter()
        .flat_map(|&it| [(it, "mentions"), (it, "without")]);
    let (owners, words): (Vec<_>, Vec<_>) = lists
        .flat_map(|list| words_of(FILES[list.0].2, list.1).map(move |word| (list, word)))
        .unzip();
    let search = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::DFA))
        .build(words)
        .expect("the words are few and short");
    let is_read = |file: &&&SourceFile| {
        file.path.is_model() || (Form::of(&file.path).iter()).any(|it| it.language() == language)
    };
    let mentioned_in = |file: &&SourceFile| {
        let texts = [&*file.text, file.path.as_str()].into_iter();
        let found = texts.flat_map(|it| search.find_overlapping_iter(it));
        let mut found: Vec<_> = found.map(|it| owners[it.pattern()]).collect();
        found.sort_unstable();
        found.dedup();
        found
    };
    let read = files.par_iter().filter(is_read);
    let mentioned: Vec<_> = read.flat_map_iter(mentioned_in).collect();
    own.retain(|&index| {
        let wanted = (index, "mentions");
        (!owners.contains(&wanted) || mentioned.contains(&wanted))
            && !mentioned.contains(&(index, "without"))
    });
    own
}

/// Read without parsing the file, which is the cost to be saved.
fn words_of<'m>(model: &'m str, key: &str) -> impl Iterator<Item = &'m str> + use<'m> {
    let mut head = model.lines().take_while(|line| !line.ends_with('['));
    let quoted = head.find_map(|line| line.strip_prefix(key)?.strip_prefix(" = "));
    let words = quoted.unwrap_or_default().trim_matches(['"', '\'']);
    words.split_whitespace()
}

pub(crate) fn folder(language: Language) -> &'static str {
    match language {
        Language::Python => "python",
        Language::Java => "java",
        Language::Go => "go",
        Language::Php => "php",
        Language::Ruby => "ruby",
        Language::Template => "template",
        Language::JavaScript => "javascript",
    }
}

impl Models {
    pub(crate) fn builtin(selection: &Selection) -> Arc<Self> {
        static COMPILED: Mutex<Vec<(Selection, Arc<Models>)>> = Mutex::new(Vec::new());
        let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, models)) = compiled().iter().find(|(known, _)| known == selection) {
            return models.clone();
        }
        let models = Arc::new(Self::compile(selection.files()));
        let mut compiled = compiled();
        compiled.insert(0, (selection.clone(), models.clone()));
        compiled.truncate(KEPT);
        models
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_valid_and_is_chosen_by_what_it_says() {
        let all = Selection {
            positions: (0..FILES.len()).collect(),
            releases: Vec::new(),
        };
        for (file, (within, name, text)) in all.files().iter().zip(FILES) {
            assert_eq!(folder(file.language), *within, "{name}");
            assert!(
                words_of(text, "mentions").eq(file._mentions.split_whitespace())
                    && words_of(text, "without").eq(file._without.split_whitespace()),
                "{name}"
            );
        }
    }

    #[test]
    fn a_library_is_loaded_only_where_code_in_its_language_mentions_it() {
        let has_tornado = |python: &str, go: &str| {
            let file = |path: &str, text: &str| SourceFile {
                path: path.to_owned().try_into().expect("the path is relative"),
                text: text.into(),
            };
            let selection = Selection::of(&[&file("a.py", python), &file("a.go", go)]);
            selection
                .positions
                .iter()
                .any(|&it| FILES[it].1 == "tornado")
        };
        assert!(has_tornado("import tornado.web", "package a"));
        assert!(!has_tornado("import os", "package tornado"));
    }
}
