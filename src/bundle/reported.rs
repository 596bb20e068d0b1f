//! The secrets that only an imported report knows of, and the keys that only the engine does.
//!
//! They are remembered by their lines' keyed hashes, never by their values, so that a later scan or
//! fix without that report masks them too.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use goosy_protocol::reading::conventions;
use goosy_protocol::{Finding, Imported, RelPath};
use serde::{Deserialize, Serialize};

use super::digest::DigestKey;
use super::{Bundle, Workspace, archive, identity};
use crate::scratch;

const VERSION: u32 = 1;
/// How many reports, one after another, can each mask more of one line.
const MAX_ROUNDS: usize = 8;

pub(super) struct Reported {
    file: PathBuf,
    /// Loaded only where there is something to hash.
    key: Option<DigestKey>,
    stored: Stored,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    files: Places,
    #[serde(default)]
    keys: Places,
}

/// For each file, by a trimmed line's hash, the bytes of it to mask.
type Places = BTreeMap<RelPath, BTreeMap<String, BTreeSet<(usize, usize)>>>;

impl Reported {
    pub(super) fn load(workspace: &Workspace, data_dir: &Path) -> Self {
        let name = identity::hash("root", workspace.root().as_os_str().as_encoded_bytes());
        let file = data_dir.join(format!("reported-secrets/{name}.json"));
        let bytes = std::fs::read(&file).unwrap_or_default();
        let stored = serde_json::from_slice(&bytes).ok();
        let stored = stored.filter(|it: &Stored| it.version == VERSION);
        Self {
            key: stored.as_ref().and_then(|_| DigestKey::load(data_dir)),
            stored: stored.unwrap_or_default(),
            file,
        }
    }

    /// Notes the values that `result` points at in `text`, which is its file as a scan masks it.
    pub(super) fn learn(&mut self, result: &Imported, text: &str, data_dir: &Path) {
        self.key = self.key.take().or_else(|| DigestKey::load(data_dir));
        for (line, value) in values(result, text) {
            let indent = line.len() - line.trim_start().len();
            let (hash, end) = (self.hash(line), value.end.min(line.trim_end().len()));
            let lines = self.stored.files.entry(result.path.clone()).or_default();
            let bytes = (value.start - indent, end - indent);
            lines.entry(hash).or_default().insert(bytes);
        }
    }

    /// Without a key the hashes could be tested against guesses, and are not kept.
    pub(super) fn save(&mut self) {
        self.stored.version = VERSION;
        if self.key.is_some()
            && let Err(error) = scratch::replace(&self.file, &self.stored)
        {
            tracing::warn!(%error, "imported secrets are masked in this scan alone");
        }
    }

    /// Notes the key at `range` of `text`, which is the file at `path` as a scan masks it.
    fn learn_key(&mut self, path: &RelPath, text: &str, range: Range<usize>, data_dir: &Path) {
        self.key = self.key.take().or_else(|| DigestKey::load(data_dir));
        let start = text[..range.start].rfind('\n').map_or(0, |end| end + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let (hash, start) = (
            self.hash(line),
            start + line.len() - line.trim_start().len(),
        );
        let lines = self.stored.keys.entry(path.clone()).or_default();
        let bytes = (range.start - start, range.end - start);
        lines.entry(hash).or_default().insert(bytes);
    }

    fn knows(&self, path: &RelPath) -> bool {
        self.stored.files.contains_key(path) || self.stored.keys.contains_key(path)
    }

    pub(super) fn mask(&self, path: &RelPath, mut text: String) -> String {
        for _ in (0..MAX_ROUNDS).filter(|_| self.knows(path)) {
            let values = self.ranges(&self.stored.files, path, &text);
            let masked = goosy_secrets::mask_values(&text, values);
            let keys = self.ranges(&self.stored.keys, path, &masked);
            let masked = goosy_secrets::mask_keys(&masked, keys);
            if masked == std::mem::replace(&mut text, masked.clone()) {
                break;
            }
        }
        text
    }

    fn ranges(&self, places: &Places, path: &RelPath, text: &str) -> Vec<Range<usize>> {
        let Some(known) = places.get(path) else {
            return Vec::new();
        };
        let (mut at, mut ranges) = (0, Vec::new());
        for line in text.split_inclusive('\n') {
            let start = at + line.len() - line.trim_start().len();
            let own = known.get(&self.hash(line)).into_iter().flatten();
            ranges.extend(own.map(|(from, to)| start + from..start + to));
            at += line.len();
        }
        ranges
    }

    fn hash(&self, line: &str) -> String {
        match &self.key {
            Some(key) => key.digest(line.trim()),
            None => blake3::hash(line.trim().as_bytes()).to_string(),
        }
    }
}

impl Bundle {
    /// Masks them on both sides of a diff, and makes the manifest agree.
    pub(super) fn mask_reported(&mut self, reported: &Reported) {
        let root = self.workspace.as_ref().and_then(|it| it.handle().ok());
        for (file, source) in self.texts_mut() {
            if reported.knows(&file.path)
                && let Some(text) = archive::text_of(file, source, root.as_ref())
            {
                let text = reported.mask(&file.path, text.into_owned());
                source.replace(file, text);
            }
        }
    }

    /// Has later scans mask the keys of `findings` that this one did not. Gives the files that held
    /// one, masked.
    pub(crate) fn learn_keys(
        &self,
        findings: &[Finding],
        data_dir: &Path,
    ) -> Vec<(RelPath, String)> {
        let is_key = |it: &&Finding| it.rule_id == goosy_secrets::KEY_RULE && it.source.is_none();
        let findings = Vec::from_iter(findings.iter().filter(is_key));
        let Some(workspace) = self.workspace.as_ref().filter(|_| !findings.is_empty()) else {
            return Vec::new();
        };
        let own = self.masked_texts(|path| findings.iter().any(|it| it.path == *path));
        let mut texts = BTreeMap::from_iter(own);
        let literals = |texts: &BTreeMap<&RelPath, Cow<'_, str>>| {
            let files = texts.iter().map(|(path, text)| (*path, &**text)).collect();
            let found = findings
                .iter()
                .map(|it| goosy_secrets::key_literals(it, &files));
            let owned = |all: Vec<(&RelPath, _)>| {
                Vec::from_iter(all.into_iter().map(|(path, range)| (path.clone(), range)))
            };
            Vec::from_iter(found.map(|all| all.map(owned)))
        };
        let mut found = literals(&texts);
        if found.contains(&None) {
            texts.extend(self.masked_texts(conventions::is_source));
            found = literals(&texts);
        }
        let (mut reported, mut paths) = (Reported::load(workspace, data_dir), BTreeSet::new());
        for (path, range) in found.into_iter().flatten().flatten() {
            reported.learn_key(&path, &texts[&path], range, data_dir);
            paths.insert(path);
        }
        if !paths.is_empty() {
            reported.save();
        }
        let masked = |path| {
            let text = reported.mask(&path, texts[&path].to_string());
            (path, text)
        };
        paths.into_iter().map(masked).collect()
    }
}

/// Each line that `result` names, with the bytes of it that may be a secret.
pub(super) fn values<'a>(result: &Imported, text: &'a str) -> Vec<(&'a str, Range<usize>)> {
    let span = (result.line, result.column)..(result.end_line, result.end_column);
    let found = goosy_secrets::reported_in(&result.path, text, span).into_iter();
    let within_line = |value: Range<usize>| {
        let start = text[..value.start].rfind('\n').map_or(0, |end| end + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        (line, value.start - start..value.end - start)
    };
    found.map(within_line).collect()
}

/// `text`, which is the file at `path`, without the secrets that other scanners' `findings` have
/// there. They are not remembered, since a Semgrep on the platform would no longer see them, and
/// they would pass for fixed.
pub(crate) fn without_reported(path: &RelPath, text: &str, findings: &[Finding]) -> String {
    let own = findings
        .iter()
        .filter(|it| it.may_be_unmasked() && it.path == *path);
    let values =
        Vec::from_iter(own.flat_map(|it| goosy_secrets::reported_in(path, text, it.span())));
    match values.is_empty() {
        true => text.to_owned(),
        false => goosy_secrets::mask_values(text, values),
    }
}
