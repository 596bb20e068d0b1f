//! The secrets that only an imported report knows of.
//!
//! They are remembered by their lines' keyed hashes, never by their values, so that a later scan or
//! fix without that report masks them too.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use goosy_protocol::{Earlier, Imported, RelPath};
use serde::{Deserialize, Serialize};

use super::digest::DigestKey;
use super::{Bundle, Source, Workspace, archive, identity};
use crate::scratch;

const VERSION: u32 = 1;
/// Of a result that is longer, the start is masked.
const MAX_LINES: usize = 200;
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
    /// For each file, by a trimmed line's hash, the bytes of it to mask.
    files: BTreeMap<RelPath, BTreeMap<String, BTreeSet<(usize, usize)>>>,
}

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

    pub(super) fn mask(&self, path: &RelPath, mut text: String) -> String {
        let Some(known) = self.stored.files.get(path) else {
            return text;
        };
        for _ in 0..MAX_ROUNDS {
            let (mut at, mut values) = (0, Vec::new());
            for line in text.split_inclusive('\n') {
                let start = at + line.len() - line.trim_start().len();
                let own = known.get(&self.hash(line)).into_iter().flatten();
                values.extend(own.map(|(from, to)| start + from..start + to));
                at += line.len();
            }
            let masked = goosy_secrets::mask_values(&text, values);
            if masked == std::mem::replace(&mut text, masked.clone()) {
                break;
            }
        }
        text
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
        if reported.stored.files.is_empty() {
            return;
        }
        let root = self.workspace.as_ref().and_then(|it| it.handle().ok());
        let base = match self.manifest.baseline.as_mut().map(|it| &mut it.earlier) {
            Some(Earlier::Files { files, .. }) => files.as_mut_slice(),
            _ => &mut [],
        };
        let files = self.manifest.files.iter_mut().chain(base);
        for (file, source) in files.zip(&mut self.sources) {
            if reported.stored.files.contains_key(&file.path)
                && let Some(text) = archive::text_of(file, source, root.as_ref())
            {
                let text = reported.mask(&file.path, text.into_owned());
                file.blake3 = blake3::hash(text.as_bytes()).to_string();
                file.size = text.len() as u64;
                *source = Source::Masked(text);
            }
        }
    }
}

/// Each line that `result` names, with the bytes of it that may be a secret.
pub(super) fn values<'a>(result: &Imported, text: &'a str) -> Vec<(&'a str, Range<usize>)> {
    let numbered = (1..=result.end_line).zip(text.lines());
    let own = numbered.filter(|(number, _)| *number >= result.line);
    let of_line = |(number, line): (u32, &'a str)| {
        let column = |on: u32, column: u32| column.checked_sub(1).filter(|_| on == number);
        let start = column(result.line, result.column).unwrap_or(0);
        let end = column(result.end_line, result.end_column).unwrap_or(u32::MAX);
        let found =
            goosy_secrets::reported_values(&result.path, line, start as usize..end as usize);
        found.into_iter().map(move |value| (line, value))
    };
    own.take(MAX_LINES).flat_map(of_line).collect()
}
