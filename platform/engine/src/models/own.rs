//! The rules that the workspace's own models define, and the rows of those that match nothing.

use std::collections::BTreeMap;

use goosy_protocol::{Gap, OwnRule, Rule, UnmatchedRow};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Models;
use super::format::File;
use super::pattern::Names;
use crate::class::Classes;
use crate::files::Language;
use crate::rules::RuleId;
use crate::{Flaw, SourceFile};

/// No more of a row's unmatched names are listed.
const MAX_LISTED_NAMES: usize = 5;

/// The workspace's valid models, as they are written.
pub(crate) struct Outlines<'f>(Vec<Outline<'f>>);

struct Outline<'f> {
    source: &'f SourceFile,
    language: Language,
    language_name: String,
    rows: Vec<Row>,
    rules: Vec<OwnRule>,
}

/// What every kind of row may have, with where it is written.
struct Row {
    kind: String,
    at: usize,
    names: Names,
    rule: Option<(usize, String)>,
}

impl<'f> Outlines<'f> {
    /// Takes out of `files`, and makes a gap of, each model that defines or names a rule wrongly.
    /// One that is not in the format at all is left for [`Models::with_user_files`] to refuse.
    pub(crate) fn of(files: &mut Vec<&'f SourceFile>, are_used: bool, gaps: &mut Vec<Gap>) -> Self {
        let mut outlines = Vec::new();
        files.retain(|&source| {
            let is_model = are_used && source.path.is_model();
            let Some((outline, places)) = is_model.then(|| Outline::read(source)).flatten() else {
                return true;
            };
            let Some((at, cause)) = outline.mistake(&places, &outlines) else {
                outlines.push(outline);
                return true;
            };
            gaps.push(Gap {
                path: source.path.to_string(),
                reason: format!("line {}: {cause}", line_of(source, at)),
            });
            false
        });
        Self(outlines)
    }

    pub(crate) fn rules(&self) -> Vec<Rule> {
        let all = self.0.iter();
        all.flat_map(|own| own.rules.iter().map(|it| it.describe(&own.language_name)))
            .collect()
    }

    /// Gives the flaws of these rules, which the solver knows by their hashes, their ids and words.
    pub(crate) fn word(&self, flaws: &mut [Flaw]) {
        let all = self.0.iter().flat_map(|it| &it.rules);
        let rules = BTreeMap::from_iter(all.map(|it| (String::from(RuleId::of(&it.id)), it)));
        for flaw in flaws {
            if let Some(rule) = rules.get(&flaw.rule_id) {
                flaw.rule_id.clone_from(&rule.id);
                flaw.message = format!("{} {}", rule.message.trim(), flaw.message);
            }
        }
    }

    /// The rows with names that no code has come to since [`Models::note_uses`].
    pub(crate) fn unmatched_rows(&self, models: &Models) -> Vec<UnmatchedRow> {
        let mut found = Vec::new();
        for own in &self.0 {
            for row in &own.rows {
                let all = row.names.0.iter();
                let unused = Vec::from_iter(all.filter(|it| !models.was_used(own.language, it)));
                found.extend((!unused.is_empty()).then(|| UnmatchedRow {
                    path: own.source.path.clone(),
                    line: line_of(own.source, row.at),
                    row: row.kind.clone(),
                    partly_matches: unused.len() < row.names.0.len(),
                    names: unused.into_iter().take(MAX_LISTED_NAMES).cloned().collect(),
                }));
            }
        }
        found
    }
}

impl<'f> Outline<'f> {
    /// Also gives where each rule starts.
    fn read(source: &'f SourceFile) -> Option<(Self, Vec<usize>)> {
        let table = DeTable::parse(&source.text).ok()?;
        let rows = rows(table.get_ref());
        let language_name = table
            .get_ref()
            .get("language")?
            .get_ref()
            .as_str()?
            .to_owned();
        let file = File::deserialize(toml::Deserializer::from(table)).ok()?;
        let places = file.rule.iter().map(|it| it.span().start).collect();
        let outline = Self {
            source,
            language: file.language,
            language_name,
            rows,
            rules: file.rule.into_iter().map(Spanned::into_inner).collect(),
        };
        Some((outline, places))
    }

    /// A byte of the file, and what is wrong there. `earlier` files may define its rules too.
    fn mistake(&self, places: &[usize], earlier: &[Self]) -> Option<(usize, String)> {
        let mut classes = BTreeMap::new();
        for (rule, &at) in self.rules.iter().zip(places) {
            match validate(rule, earlier).map(|class| classes.insert(&rule.id, class)) {
                Ok(None) => {}
                Ok(Some(_)) => return Some((at, "this file has another rule with this id".into())),
                Err(cause) => return Some((at, cause)),
            }
        }
        self.rows.iter().find_map(|row| {
            let (at, name) = row.rule.as_ref()?;
            let cause = match classes.get(name) {
                None if RuleId::of(name).is_own() => format!(
                    "there is no rule `{name}`; define it in this file, or choose one that `goosy-mcp rules` lists"
                ),
                Some(class) if class.is_empty() && row.kind == "sink" => {
                    format!("a sink names the rule `{name}`, so that needs a `class`")
                }
                _ => return None,
            };
            Some((*at, cause))
        })
    }
}

impl File {
    /// Writes its rules' classes and severities into their rows, which is where the solver looks.
    pub(super) fn with_own_rules(mut self) -> Self {
        let all = self.rule.iter().map(Spanned::get_ref);
        let rules = BTreeMap::from_iter(all.map(|it| (RuleId::of(&it.id), it)));
        for sink in &mut self.sink {
            if let Some(rule) = rules.get(&sink.rule) {
                sink.class = sink.class.or(class_of(rule).ok());
                sink.severity.get_or_insert(rule.severity);
            }
        }
        for check in &mut self.check {
            check.severity = check
                .severity
                .or(rules.get(&check.rule).map(|it| it.severity));
        }
        self
    }
}

fn class_of(rule: &OwnRule) -> Result<Classes, String> {
    rule.class.clone().unwrap_or_default().try_into()
}

/// Gives the rule's class.
fn validate(rule: &OwnRule, earlier: &[Outline<'_>]) -> Result<Classes, String> {
    if let Some(mistake) = rule.mistake() {
        return Err(mistake);
    }
    // The platform gives `other` to other scanners' results.
    if !RuleId::of(&rule.id).is_own() || rule.id == "other" {
        return Err(format!(
            "`{}` is a built-in rule; choose another id",
            rule.id
        ));
    }
    let differs = |own: &&Outline<'_>| own.rules.iter().any(|it| it.id == rule.id && it != rule);
    if let Some(other) = earlier.iter().find(differs) {
        return Err(format!(
            "{} defines `{}` otherwise",
            other.source.path, rule.id
        ));
    }
    class_of(rule)
}

/// In the order of the file.
fn rows(table: &DeTable<'_>) -> Vec<Row> {
    let row = |kind: &str, item: &Spanned<DeValue<'_>>| {
        let written = item.get_ref().get("match")?;
        let rule = item
            .get_ref()
            .get("rule")
            .and_then(|it| Some((it.span().start, it.get_ref().as_str()?.to_owned())));
        Some(Row {
            kind: kind.to_owned(),
            at: written.span().start,
            names: written.get_ref().as_str()?.to_owned().try_into().ok()?,
            rule,
        })
    };
    let mut rows = Vec::new();
    for (kind, value) in table {
        let items = value
            .get_ref()
            .as_array()
            .into_iter()
            .flat_map(|it| it.iter());
        rows.extend(items.filter_map(|item| row(kind.get_ref(), item)));
    }
    rows.sort_by_key(|it| it.at);
    rows
}

fn line_of(file: &SourceFile, offset: usize) -> u32 {
    let before = file.text.get(..offset).unwrap_or_default();
    before.matches('\n').count() as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_models_name_only_rules_that_exist() {
        let models = concat!(env!("CARGO_MANIFEST_DIR"), "/models");
        let entries = ignore::Walk::new(models).map(Result::unwrap);
        let mut named = 0;
        for entry in entries.filter(|it| it.path().is_file()) {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let all = rows(DeTable::parse(&text).unwrap().get_ref());
            for (_, rule) in all.into_iter().filter_map(|it| it.rule) {
                assert!(!RuleId::of(&rule).is_own(), "{entry:?} names {rule}");
                named += 1;
            }
        }
        assert!(named > 0);
    }
}
