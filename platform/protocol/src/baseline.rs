//! What a scan is compared with, to tell the new findings from the old.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Confidence, FileEntry, FindingId, Kind, RelPath, SecretRecord, Severity};

/// Put before a base's paths in a bundle. No file of a workspace is in `.git`.
pub const BASE_FOLDER: &str = ".git/base/";

/// Starts each warning that is about the change itself. Hooks pass those on.
pub const ABOUT_THE_CHANGE: &str = "The change";

/// An earlier state of the workspace, to compare with in place of the previous scan. A scan that
/// has one lists only what is new, and leaves the previous scan as the one to compare with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Baseline {
    /// For people, such as `commit 1a2b3c4d`.
    pub name: String,
    pub earlier: Earlier,
    /// What the manifest's `started` is for a diff's base.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub started: BTreeSet<RelPath>,
    /// Changed files of a diff's base that could not be read, and so are not among its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<RelPath>,
    /// Files that only the workspace's present configuration excludes. They are in the manifest.
    #[serde(default)]
    pub newly_excluded: Vec<RelPath>,
    /// Rules that only the workspace's present configuration disables.
    #[serde(default)]
    pub newly_disabled: Vec<String>,
    /// Whether a hook made the scan, which is then never the workspace's latest.
    #[serde(default)]
    pub unattended: bool,
}

/// What is known of the earlier state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    /// The base of a diff, which is analysed too.
    Files {
        files: Vec<FileEntry>,
        secrets: Vec<SecretRecord>,
    },
    /// The findings of a saved report, the suppressed ones included.
    Report {
        findings: Vec<Entry>,
        /// Whether `.goosy/models` has changed since.
        models_changed: bool,
    },
}

/// What comparing needs to know of a finding. A finding's JSON reads as one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Entry {
    pub id: FindingId,
    pub kind: Kind,
    pub title: String,
    pub path: RelPath,
    pub line: u32,
    pub severity: Severity,
    pub confidence: Confidence,
    pub fingerprint: Fingerprint,
    /// Whether the workspace's comments, models or configuration hide it.
    #[serde(default)]
    pub suppressed: bool,
}

/// What tells a finding again in a later scan, on any machine and under any project's name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Fingerprint {
    /// A hash of the rule, the enclosing symbol and the sink's code.
    pub shape: String,
    /// A hash of the rule and the enclosing symbol alone.
    pub scope: String,
    /// Its place, from 0, among its file's findings of that shape.
    pub ordinal: u32,
    /// A hash of the code of each source that reaches it, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The other files that its flow passes through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<RelPath>,
    /// Of a secret's value, as in [`SecretRecord`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The other scanner that reported it, which alone can say that it is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The earlier commit that has it. Only a search of all commits can say that it is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// How many other findings of its file have the same shape and sources.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub twins: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sink: Option<Box<SharedSink>>,
}

/// The sink that a finding at a caller reaches, as a finding located at that sink is known.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SharedSink {
    pub id: FindingId,
    pub path: RelPath,
    pub shape: String,
    pub ordinal: u32,
    /// The sources that reach it through any caller and read like one of this finding's, sorted.
    pub sources: Vec<String>,
}

pub(crate) fn is_zero(count: &u32) -> bool {
    *count == 0
}
