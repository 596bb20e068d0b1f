//! Decisions that a workspace keeps in its own files. Nothing in one depends on the project's name.

use serde::{Deserialize, Serialize};

use crate::{FindingId, Kind, RelPath, Status};

/// Where a workspace keeps them.
pub const DECISIONS_FILE: &str = ".goosy/decisions.toml";
pub const MAX_SAVED_DECISIONS: usize = 20_000;
/// The most characters in the reason for any change of status.
pub const MAX_REASON_CHARS: usize = 2000;
const MAX_FIELD_BYTES: usize = 4096;

/// A finding's status, and the hashes of what its author saw.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SavedDecision {
    pub path: RelPath,
    /// Where the finding was then. It is for the reader, and matches nothing.
    pub line: u32,
    pub rule_id: String,
    pub title: String,
    pub status: Status,
    pub reason: String,
    pub by: String,
    /// RFC 3339, in UTC and whole seconds.
    pub at: String,
    pub kind: Kind,
    /// This and the next seven fields are those of the finding's fingerprint.
    pub shape: String,
    pub scope: String,
    #[serde(default, skip_serializing_if = "crate::baseline::is_zero")]
    pub ordinal: u32,
    #[serde(default, skip_serializing_if = "crate::baseline::is_zero")]
    pub twins: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Of a false positive: a hash of the code on its trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    /// Of a false positive: each definition that this code names, as `HASH NAME PATH`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// What must stay as it is, since the decision could otherwise pass to a like finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pinned: Vec<Pin>,
}

named_enum! {
    /// What alone told a finding from another when a decision on it was saved.
    Pin { Path = "path", Sink = "sink", }
}

impl Status {
    /// Whether a workspace's file may give it. It cannot vouch for a proof or a fix.
    pub const fn can_be_saved(self) -> bool {
        self.is_dismissed() || matches!(self, Self::Triaged)
    }
}

impl SavedDecision {
    /// Tells it from the other decisions of its file.
    pub fn key(&self) -> String {
        let (shape, ordinal, sources) = (&self.shape, self.ordinal, self.sources.join(","));
        format!("{shape}:{ordinal}:{sources}:{}", self.path)
    }

    /// The hash, name and path of each of `checks` that has that form.
    pub fn parsed_checks(&self) -> impl Iterator<Item = (&str, &str, RelPath)> {
        self.checks.iter().filter_map(|check| {
            let (hash, rest) = check.split_once(' ')?;
            let (name, path) = rest.split_once(' ')?;
            Some((hash, name, RelPath::new(path).ok()?))
        })
    }

    /// What makes it unusable, if anything does.
    pub fn mistake(&self) -> Option<String> {
        let texts = [
            &self.rule_id,
            &self.title,
            &self.by,
            &self.shape,
            &self.scope,
        ];
        let optional = [&self.digest, &self.tool, &self.trace]
            .into_iter()
            .flatten();
        let mut texts = (texts.into_iter().chain(optional))
            .chain(&self.sources)
            .chain(&self.checks);
        let is_time = self.at.len() == 20
            && (self.at.bytes().zip(*b"0000-00-00T00:00:00Z"))
                .all(|(byte, form)| byte == form || (form == b'0' && byte.is_ascii_digit()));
        Some(if !self.status.can_be_saved() {
            "`status` must be triaged, false_positive or suppressed".into()
        } else if self.reason.trim().is_empty()
            || self.reason.len() > MAX_REASON_CHARS * char::MAX.len_utf8()
            || self.reason.contains('\0')
        {
            format!("`reason` must have 1 to {MAX_REASON_CHARS} characters, and no NUL")
        } else if !is_time {
            "`at` must be a time in quotes, such as \"2027-01-31T09:00:00Z\"".into()
        } else if self.status == Status::FalsePositive && self.trace.is_none() {
            "a false_positive needs the `trace` that `findings update --save` writes".into()
        } else if self.parsed_checks().count() < self.checks.len() {
            "each of `checks` must be a hash, a name and a path".into()
        } else if !self.sources.is_sorted() {
            "`sources` must be sorted".into()
        } else if texts.any(|it| it.len() > MAX_FIELD_BYTES || it.contains('\0')) {
            format!("a value must have at most {MAX_FIELD_BYTES} bytes, and no NUL")
        } else {
            return None;
        })
    }
}

/// The saved decision that is about a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SavedMatch {
    /// Tells it from the other decisions of its file.
    pub key: String,
    pub status: Status,
    pub reason: String,
    pub by: String,
    pub at: String,
    /// False once the finding is no longer what its author saw.
    pub covers: bool,
}

/// Asks how a decision on some findings of a scan is to be saved. It changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SaveRequest {
    /// That of the workspace which is to keep them. The scan must be of it.
    pub project: String,
    pub finding_ids: Vec<FindingId>,
    pub status: Status,
    pub reason: String,
}

/// The answer to a [`SaveRequest`], in its order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SavedDecisions {
    pub decisions: Vec<SavedDecision>,
}
