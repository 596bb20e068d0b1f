//! Follows each rule's advice, with the programs in `tests/remedies`.
//!
//! A language's file has sections. `== frame` begins a small project, written as a case is, with a
//! line `...` in it. `== RULE: WORDS` begins a change that takes that line's place in the last
//! frame, and quotes the advice that it follows. A line of the change starts with `- ` if only the
//! flawed program has it, with `+ ` if only the remedied one does, and else with two spaces.
//! `--- PATH` begins one more file.

use std::path::Path;

use goosy_engine::{Analysis, rules_of_programs};
use goosy_protocol::Mode;

use crate::{analyze_as, file, places};

const LANGUAGES: [&str; 6] = ["go", "java", "javascript", "php", "python", "ruby"];

struct Remedy {
    rule: String,
    words: String,
    flawed: String,
    remedied: String,
}

/// The frame with the change in it, but for the lines that start with `left_out`.
fn program(frame: &str, change: &str, left_out: &str) -> String {
    let (head, tail) = frame.split_once("...").expect("a frame has a line `...`");
    let (head, indent) = head.rsplit_once('\n').expect("a frame names its file");
    let mut lines = vec![head.to_owned()];
    for line in change.lines().filter(|line| !line.starts_with(left_out)) {
        lines.push(match line.split_at_checked(2) {
            Some(("- " | "+ " | "  ", code)) => format!("{indent}{code}"),
            _ => line.to_owned(),
        });
    }
    lines.join("\n") + tail
}

fn remedies(language: &str) -> Vec<Remedy> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/remedies/{language}.txt"));
    let text = std::fs::read_to_string(path).expect("the language has remedies");
    let text = format!("\n{text}");
    let mut frame = "";
    let mut remedies = Vec::new();
    for section in text.split("\n== ").skip(1) {
        let (heading, body) = section.split_once('\n').expect("a section has a body");
        match heading.split_once(": ") {
            None => frame = body,
            Some((rule, words)) => remedies.push(Remedy {
                rule: rule.to_owned(),
                words: words.to_owned(),
                flawed: program(frame, body, "+ "),
                remedied: program(frame, body, "- "),
            }),
        }
    }
    remedies
}

/// Scans in `deep` mode, since some rules report in no other.
fn scan(program: &str) -> Analysis {
    let text = format!("\n{program}\n");
    let parts = text.split("\n--- ").filter_map(|it| it.split_once('\n'));
    let files: Vec<_> = parts.map(|(path, text)| file(path, text)).collect();
    analyze_as(Mode::Deep, &files)
}

#[test]
fn following_the_advice_clears_the_finding() {
    let mut wrong = Vec::new();
    for language in LANGUAGES {
        for remedy in remedies(language) {
            let name = format!("{language} {}: {}", remedy.rule, remedy.words);
            let (before, after) = (scan(&remedy.flawed), scan(&remedy.remedied));
            if !before.flaws.iter().any(|it| it.rule_id == remedy.rule) {
                wrong.push(format!("{name}: the flaw is not reported"));
            }
            let mut left = places(&after);
            left.extend(after.gaps.iter().map(|it| format!("{it:?}")));
            left.extend(after.warnings.iter().map(|it| format!("{it:?}")));
            if !left.is_empty() {
                wrong.push(format!("{name}: the remedy leaves {left:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn every_rule_has_a_remedy_in_each_of_its_languages_that_quotes_its_advice() {
    let mut wrong = Vec::new();
    for language in LANGUAGES {
        let remedies = remedies(language);
        for rule in rules_of_programs() {
            let own: Vec<_> = remedies.iter().filter(|it| it.rule == rule.id).collect();
            // A removed check takes two versions to show, and the remedy is the first of them.
            let is_needed =
                rule.languages.iter().any(|it| it == language) && !rule.id.ends_with("-removed");
            if is_needed && own.is_empty() {
                wrong.push(format!("{language} {}: no remedy", rule.id));
            }
            for Remedy { words, .. } in own {
                if !rule.remediation.contains(words.as_str()) {
                    wrong.push(format!("{language} {}: no advice `{words}`", rule.id));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
