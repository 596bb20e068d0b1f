//! Takes out of the store the secrets that only another scanner has found.
//!
//! The platform's Semgrep finds them in files that are stored already. A client masks those of an
//! imported report, but its earlier scans sent them.

use std::collections::{BTreeMap, HashSet};

use goosy_protocol::mask::MASK;
use goosy_protocol::{Finding, Manifest, RelPath};

use super::results::RawResults;
use super::rewrite;
use crate::error::Result;
use crate::findings::trace;
use crate::store::tables::scan;
use crate::store::{Store, findings};

/// A shorter value is part of too many words to be masked in a message.
const SHORTEST_QUOTED: usize = 4;

/// What tells a file's secrets in any version of it, without their values. Lines are trimmed.
struct Lines {
    /// The lines that held one, masked.
    masked: Vec<String>,
    /// Every line of the masked file. One of these is no secret, however like one it looks.
    harmless: HashSet<String>,
}

/// Masks them in the stored files, and in the words of `results`. Says whether any file changed.
pub(crate) async fn mask(
    store: &Store,
    scan: &scan::Model,
    manifest: &Manifest,
    results: &mut RawResults<'_>,
) -> Result<bool> {
    let secrets = results.reported_secrets();
    if secrets.is_empty() {
        return Ok(false);
    }
    let mut files = BTreeMap::new();
    for (path, text) in trace::code(store, scan.team_id, manifest, &secrets).await? {
        let own = Vec::from_iter(secrets.iter().filter(|it| it.path == path));
        let values = own
            .iter()
            .flat_map(|it| goosy_secrets::reported_in(&path, &text, it.span()));
        let values = Vec::from_iter(values);
        let quotable = values.iter().map(|it| &text[it.clone()]);
        hide_in_words(
            results,
            &path,
            &Vec::from_iter(quotable.filter(|it| it.len() >= SHORTEST_QUOTED)),
        );
        let masked = goosy_secrets::mask_values(&text, values);
        files.insert(path, Lines::of(&text, &masked, &own));
    }
    // The last scan that had a secret saw to those before it.
    let mut after = i64::MAX;
    for secret in &secrets {
        let last =
            findings::as_of(&store.db, scan.project_id, secret.id.as_str(), i64::MAX).await?;
        after = after.min(last.map_or(0, |row| row.scan_id));
    }
    rewrite::files(store, scan, after, &files, |text, lines| lines.mask(text)).await
}

fn hide_in_words(results: &mut RawResults<'_>, path: &RelPath, values: &[&str]) {
    for words in results.words_about(path) {
        let quoted = values.iter().flat_map(|value| words.match_indices(value));
        let quoted = Vec::from_iter(quoted.map(|(at, it)| at..at + it.len()));
        if !quoted.is_empty() {
            *words = goosy_secrets::mask_values(words, quoted);
        }
    }
}

impl Lines {
    fn of(text: &str, masked: &str, secrets: &[&Finding]) -> Self {
        let is_named = |line| {
            secrets
                .iter()
                .any(|it| (it.line..=it.end_line).contains(&line))
        };
        let mut lines = Self {
            masked: Vec::new(),
            harmless: masked.lines().map(|it| it.trim().to_owned()).collect(),
        };
        for (number, (before, now)) in (1..).zip(text.lines().zip(masked.lines())) {
            if before != now {
                // The file may have the same line again, where no one has reported it.
                lines.harmless.remove(before.trim());
            }
            if before != now || is_named(number) {
                lines.masked.push(now.trim().to_owned());
            }
        }
        lines
    }

    /// `text` with each line masked that differs from a masked one only under its mask, if any does.
    fn mask(&self, text: &str) -> Option<String> {
        let mask = |line: &str| {
            let code = line.trim();
            let fits = |masked: &&String| {
                let mut pairs = code.chars().zip(masked.chars());
                pairs.all(|(own, it)| own == it || it == MASK)
                    && code.chars().count() == masked.chars().count()
            };
            match self.masked.iter().find(fits) {
                Some(masked) if !self.harmless.contains(code) => line.replacen(code, masked, 1),
                _ => line.to_owned(),
            }
        };
        Some(String::from_iter(text.split_inclusive('\n').map(mask))).filter(|it| it != text)
    }
}
