//! The form of `.goosy/decisions.toml`: reading it, and making its next text.

use std::collections::HashSet;

use cap_std::fs::Dir;
use goosy_protocol::{ApiError, DECISIONS_FILE, MAX_SAVED_DECISIONS, RelPath, SavedDecision};
use serde::Deserialize;
use toml::Spanned;
use toml_edit::{DocumentMut, Item, RawString, Table};

use super::listing::Listing;
use super::repo_config::Version;
use super::settings_file::SettingsFile;
use super::{Bundle, invalid};
use crate::untrusted;

const FILE: SettingsFile = SettingsFile {
    path: DECISIONS_FILE,
    max_bytes: 16 << 20,
};
const HEAD: &str = "\
# Decisions on goosy's findings, written by `goosy-mcp findings update --save`.
# Review a change here as you would code: a dismissed finding fails no build.
version = 1
";

/// The file as it was read.
#[derive(Default)]
pub(crate) struct DecisionsFile {
    text: Option<String>,
    pub(super) decisions: Vec<SavedDecision>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    version: Option<Version>,
    #[serde(default)]
    decision: Vec<Spanned<SavedDecision>>,
}

impl DecisionsFile {
    /// That of the workspace at `root`; empty where there is none.
    pub(crate) fn on_disk(root: &Dir) -> Result<Self, ApiError> {
        Self::parse(FILE.on_disk(root)?)
    }

    /// That among the files of a commit, or of the index.
    pub(super) fn listed(listing: &Listing, root: &Dir) -> Result<Self, ApiError> {
        Self::parse(FILE.listed(listing, root)?)
    }

    fn parse(text: Option<String>) -> Result<Self, ApiError> {
        let Content { version, decision } = FILE.parse(text.as_deref())?;
        let at = |span, why: &str| {
            let text = text.as_deref().unwrap_or_default();
            FILE.refusal(&untrusted::toml_mistake(text, span, why))
        };
        if text.is_some() && version.is_none() {
            return Err(at(None, "it must begin with `version = 1`"));
        }
        if let Some(excess) = decision.get(MAX_SAVED_DECISIONS) {
            let why = format!("it may have at most {MAX_SAVED_DECISIONS} decisions");
            return Err(at(Some(excess.span()), &why));
        }
        let check = |it: Spanned<SavedDecision>| match it.get_ref().mistake() {
            Some(why) => Err(at(Some(it.span()), &format!("in this decision, {why}"))),
            None => Ok(it.into_inner()),
        };
        let decisions = decision.into_iter().map(check).collect::<Result<_, _>>()?;
        Ok(Self { text, decisions })
    }

    pub(crate) fn keys(&self) -> HashSet<String> {
        self.decisions.iter().map(SavedDecision::key).collect()
    }

    /// Its text without the decisions whose keys are `removed`, and with `added`, all in order.
    /// The others stay as they were written, with their comments.
    pub(crate) fn revised(
        &self,
        removed: &HashSet<String>,
        added: &[SavedDecision],
    ) -> Result<String, ApiError> {
        let before = self.text.as_deref().unwrap_or(HEAD);
        let document = before.replace("\r\n", "\n").parse::<DocumentMut>();
        let mut document = document.map_err(|error| FILE.refusal(error.message()))?;
        let tables = document.remove("decision");
        let tables = tables.as_ref().and_then(Item::as_array_of_tables);
        let mut written = tables.into_iter().flat_map(|it| it.iter()).map(as_written);
        let replaced = HashSet::<_>::from_iter(added.iter().map(SavedDecision::key));

        let mut entries = Vec::new();
        for decision in &self.decisions {
            let (text, key) = (written.next(), decision.key());
            if !removed.contains(&key) && !replaced.contains(&key) {
                entries.push((decision, text.map_or_else(|| render(decision), Ok)?));
            }
        }
        for decision in added {
            entries.push((decision, render(decision)?));
        }
        entries.sort_by_cached_key(|&(it, _)| (&it.path, &it.rule_id, it.key()));
        let mut text = document.to_string().trim_end().to_owned() + "\n";
        for (_, entry) in &entries {
            text.extend(["\n", entry.trim(), "\n"]);
        }
        if before.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        if entries.len() > MAX_SAVED_DECISIONS || text.len() as u64 > FILE.max_bytes {
            return Err(invalid(format!(
                "{DECISIONS_FILE} may have at most {MAX_SAVED_DECISIONS} decisions and {} bytes. \
                 Exclude some files in .goosy.toml, or scan with --baseline",
                FILE.max_bytes
            )));
        }
        Ok(text)
    }
}

fn as_written(table: &Table) -> String {
    let comments = [table.decor().prefix(), table.decor().suffix()];
    let [above, beside] = comments.map(|it| it.and_then(RawString::as_str).unwrap_or_default());
    format!("{above}[[decision]]{beside}\n{table}")
}

/// Prose takes one line, so that it cannot pass for another entry in a review.
fn render(decision: &SavedDecision) -> Result<String, ApiError> {
    let mut decision = decision.clone();
    for text in [&mut decision.title, &mut decision.reason, &mut decision.by] {
        *text = untrusted::line(&Vec::from_iter(text.split_whitespace()).join(" "));
    }
    let unfit = |why: String| {
        invalid(format!(
            "a decision in {} cannot be saved: {why}",
            decision.path
        ))
    };
    if let Some(why) = decision.mistake() {
        return Err(unfit(why));
    }
    let body = toml::to_string(&decision).map_err(|error| unfit(error.to_string()))?;
    Ok(format!("[[decision]]\n{body}"))
}

impl Bundle {
    /// Masks the prose of the decisions, which anyone may have edited, before it is sent or shown.
    pub(super) fn mask_decisions(&mut self) {
        let mut lists = [
            &mut self.manifest.decisions,
            &mut self.configuration.decisions,
        ]
        .map(std::mem::take);
        let mut masked = std::collections::HashMap::new();
        for decision in lists.iter_mut().flatten() {
            for text in [&mut decision.title, &mut decision.reason, &mut decision.by] {
                let known = masked.entry(std::mem::take(text));
                text.clone_from(known.or_insert_with_key(|text| self.masked_prose(text)));
            }
        }
        [self.manifest.decisions, self.configuration.decisions] = lists;
    }

    /// `text` without what looks like a secret, or is one elsewhere in the workspace.
    pub(crate) fn masked_prose(&self, text: &str) -> String {
        let text = goosy_secrets::redact_prose(text);
        match RelPath::new("note.txt") {
            Ok(path) => self.without_echoes(&path, text),
            Err(_) => text,
        }
    }
}
