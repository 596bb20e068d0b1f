//! Runs the programs in `tests/cases`.
//!
//! A case is a text file in which `--- PATH` begins each file of a small project. A comment
//! `flaw: RULE…` marks a line that must be reported, `deep: RULE…` one that only `deep` mode
//! reports, and `safe: RULE` a line that resembles a flaw. Any other report fails the case. Where a
//! format has no comment at a line's end, a mark that ends in `below` is for the next line.

use std::collections::BTreeSet;
use std::path::Path;

use goosy_engine::{SourceFile, rules};
use goosy_protocol::Mode;

use crate::{analyze_as, file, places};

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) files: Vec<SourceFile>,
}

impl Case {
    /// The lines with this mark, each as `path:line rule`.
    fn marked(&self, mark: &str) -> BTreeSet<String> {
        let is_rule = |word: &&str| rules().iter().any(|rule| rule.id == *word);
        let mut marked = BTreeSet::new();
        for file in &self.files {
            for (line, number) in file.text.lines().zip(1..) {
                let Some((_, words)) = line.split_once(&format!(" {mark}: ")) else {
                    continue;
                };
                let number = number + u32::from(line.ends_with(" below"));
                let named: Vec<_> = words.split_whitespace().take_while(is_rule).collect();
                assert!(!named.is_empty(), "{}: `{line}` names no rule", self.name);
                marked.extend(
                    named
                        .iter()
                        .map(|rule| format!("{}:{number} {rule}", file.path)),
                );
            }
        }
        marked
    }
}

pub(crate) fn files_in(case: &Path) -> Vec<SourceFile> {
    let text = std::fs::read_to_string(case).expect("a case is text");
    let text = format!("\n{text}");
    let parts = text.split("\n--- ").skip(1);
    let files = parts.filter_map(|part| part.split_once('\n'));
    files.map(|(path, text)| file(path, text)).collect()
}

fn cases(language: &str) -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cases")
        .join(language);
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.expect("the folder is readable").path();
        Case {
            name: path.display().to_string(),
            files: files_in(&path),
        }
    };
    let mut cases: Vec<_> = folder
        .read_dir()
        .expect("the language has cases")
        .map(read)
        .collect();
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases
}

fn languages() -> BTreeSet<&'static str> {
    let named = rules().iter().flat_map(|rule| &rule.languages);
    named
        .map(String::as_str)
        .filter(|&language| language != "typescript")
        .collect()
}

pub(crate) fn all() -> impl Iterator<Item = Case> {
    languages().into_iter().flat_map(cases)
}

#[test]
fn exactly_the_marked_lines_are_reported() {
    let mut wrong = Vec::new();
    for case in all() {
        let (flaws, deep, safe) = (
            case.marked("flaw"),
            case.marked("deep"),
            case.marked("safe"),
        );
        let analysis = analyze_as(Mode::Fast, &case.files);
        let found = BTreeSet::from_iter(places(&analysis));
        let found_deep = BTreeSet::from_iter(places(&analyze_as(Mode::Deep, &case.files)));
        let missed = flaws.difference(&found).chain(deep.difference(&found_deep));
        wrong.extend(missed.map(|place| format!("{}: missed {place}", case.name)));
        let noise = found
            .difference(&flaws)
            .chain(found_deep.intersection(&safe));
        wrong.extend(noise.map(|place| format!("{}: noise {place}", case.name)));
        wrong.extend(
            analysis
                .gaps
                .iter()
                .map(|gap| format!("{}: {gap:?}", case.name)),
        );
        wrong.extend(
            analysis
                .warnings
                .iter()
                .map(|warning| format!("{}: {warning:?}", case.name)),
        );
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn every_rule_has_a_vulnerable_and_a_safe_case_in_each_of_its_languages() {
    let mut lacking = Vec::new();
    for language in languages() {
        let cases = cases(language);
        let has = |mark, id: &str| {
            cases
                .iter()
                .flat_map(|case| case.marked(mark))
                .any(|place| place.ends_with(&format!(" {id}")))
        };
        // A removed check takes two versions to show, which `routes` has.
        for rule in rules().iter().filter(|it| !it.id.ends_with("-removed")) {
            let (vulnerable, safe) = (
                has("flaw", &rule.id) || has("deep", &rule.id),
                has("safe", &rule.id),
            );
            let is_listed = rule.languages.iter().any(|listed| listed == language);
            if vulnerable != is_listed || (is_listed && !safe) {
                lacking.push(format!(
                    "{language} {}: listed {is_listed}, vulnerable {vulnerable}, safe {safe}",
                    rule.id
                ));
            }
        }
    }
    assert!(lacking.is_empty(), "\n{}", lacking.join("\n"));
}
