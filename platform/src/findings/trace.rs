//! The code on a finding's trace, and a digest of it that says when an opinion is out of date.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

use goosy_protocol::{FileEntry, Finding, Manifest, RelPath, StepKind};
pub(crate) use goosy_triage::Code;

use crate::error::Result;
use crate::selection;
use crate::store::Store;
use crate::store::blobs::{self, lost};

const CONTEXT: &str = "goosy trace digest, version 1";
/// Steps that are further apart than this are taken to be in different functions.
const MAX_GAP_LINES: u32 = 60;

/// The files that `findings` pass through. It fails if one that the scan stored is gone.
pub(crate) async fn code<'a>(
    store: &Store,
    team_id: i64,
    manifest: &Manifest,
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Result<Code> {
    let files = files_of(manifest, findings);
    let code = blobs::load_files(store, team_id, files.clone()).await?;
    // A secret is also found in files that are never uploaded.
    if code.len() < files.len() {
        let stored = selection::wanted_hashes(manifest);
        let is_lost =
            |it: &&FileEntry| !code.contains_key(&it.path) && stored.contains(&*it.blake3);
        if files.iter().any(is_lost) {
            return Err(lost());
        }
    }
    Ok(code)
}

/// As [`code`], for showing a finding, which is better done without some code than not at all.
pub(crate) async fn code_at_hand(
    store: &Store,
    team_id: i64,
    manifest: &Manifest,
    finding: &Finding,
) -> Result<Code> {
    blobs::load_files(store, team_id, files_of(manifest, [finding])).await
}

fn files_of<'m, 'a>(
    manifest: &'m Manifest,
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<&'m FileEntry> {
    let mut paths = BTreeSet::new();
    for finding in findings {
        paths.insert(&finding.path);
        paths.extend(finding.trace.iter().map(|step| &step.path));
    }
    let files = manifest.files.iter();
    files.filter(|it| paths.contains(&it.path)).collect()
}

/// Stays the same when the code is moved, indented, commented or its file renamed.
pub(crate) struct Digest {
    code: String,
    /// Of a secret's value, as `KEY_ID:HASH`.
    secret: String,
}

impl Digest {
    pub(crate) fn of(finding: &Finding, code: &Code) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key(CONTEXT);
        for (path, lines) in stretches(finding) {
            for line in lines_of(code, path, lines) {
                hasher.update(normalised(line).as_bytes());
            }
            hasher.update(b"\0");
        }
        let version = finding.dependency.as_ref().map(|it| &it.version);
        for part in finding.fingerprint.sources.iter().chain(version) {
            hasher.update(part.as_bytes()).update(b"\0");
        }
        let secret = finding.fingerprint.digest.as_deref().unwrap_or_default();
        Self {
            code: hasher.finalize().to_hex()[..32].to_owned(),
            secret: secret.split_whitespace().collect(),
        }
    }

    /// Without the part that is of a secret's value.
    pub(crate) fn into_code(self) -> String {
        self.code
    }

    /// Whether `earlier`, as displayed, is of the same code. Hashes of a secret that were made
    /// with different keys say nothing about each other.
    pub(crate) fn matches(&self, earlier: &str) -> bool {
        let (code, secret) = earlier.split_once('/').unwrap_or((earlier, ""));
        let secrets = secret.split_once(':').zip(self.secret.split_once(':'));
        code == self.code && secrets.is_none_or(|(old, new)| old.0 != new.0 || old.1 == new.1)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.code, self.secret)
    }
}

pub(crate) fn lines_of<'a>(
    code: &'a Code,
    path: &RelPath,
    lines: RangeInclusive<u32>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let text = code.get(path).map_or("", String::as_str);
    let numbered = (1..=*lines.end()).zip(text.lines());
    numbered.filter_map(move |(number, line)| lines.contains(&number).then_some(line))
}

/// The sink, each step, and what lies between two steps of one function: the check that makes a
/// finding a false positive is there, and is no step. A secret in an earlier commit has no lines here.
pub(crate) fn stretches(finding: &Finding) -> Vec<(&RelPath, RangeInclusive<u32>)> {
    if finding.commit.is_some() {
        return Vec::new();
    }
    let mut stretches = vec![(&finding.path, finding.line..=finding.end_line)];
    for (index, step) in finding.trace.iter().enumerate() {
        let next = finding.trace.get(index + 1).filter(|next| {
            !matches!(step.kind, StepKind::Call | StepKind::Return)
                && next.path == step.path
                && (1..=MAX_GAP_LINES).contains(&next.line.saturating_sub(step.end_line))
        });
        let end = next.map_or(step.end_line, |next| next.line - 1);
        stretches.push((&step.path, step.line..=end));
    }
    stretches
}

/// Without white space, the kind of its quotes, or a comment that has the line to itself.
pub(crate) fn normalised(line: &str) -> String {
    let is_comment = ["#", "//"]
        .iter()
        .any(|it| line.trim_start().starts_with(it));
    let kept = line.chars().filter(|c| !is_comment && !c.is_whitespace());
    kept.map(|c| if c == '\'' { '"' } else { c }).collect()
}
