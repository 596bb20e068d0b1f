//! A scan's state and result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Change, DependencyCoverage, Entry, Exclusion, Finding, FindingId, GateResult, Kind, RelPath,
    Severity, Status, Verdict,
};

/// A scan, without its findings. Only a completed one has a summary and coverage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Scan {
    #[serde(alias = "id")]
    pub scan_id: ScanId,
    pub state: State,
    pub mode: Mode,
    pub findings_available: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub fixed: Vec<FixedFinding>,
    /// The findings that `summary.suppressed` counts.
    #[serde(default)]
    pub suppressed: Vec<Entry>,
    /// How far a running scan has come.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// Why a failed scan failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// Counts of a scan's findings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Summary {
    pub total: u32,
    pub by_severity: BTreeMap<Severity, u32>,
    pub new: u32,
    pub fixed: u32,
    pub unchanged: u32,
    /// Findings that the workspace's configuration, models or comments hide.
    pub suppressed: u32,
    /// Findings that the workspace's saved decisions dismiss, whether they are listed or not.
    #[serde(default, skip_serializing_if = "crate::baseline::is_zero")]
    pub dismissed_by_file: u32,
    /// The base of a diff, or the baseline report. With one, `total` and `by_severity` count only
    /// the new findings, and only those are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<String>,
}

/// What was looked at, and what was not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Coverage {
    pub files_analyzed: u32,
    /// The ways into the code that were found, such as routes and tools. Absent where flaws in code
    /// were not sought.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry_points: Option<u32>,
    pub gaps: Vec<Gap>,
    pub excluded: BTreeMap<Exclusion, u32>,
    /// Source files in other languages, by extension with its dot.
    pub unsupported: BTreeMap<String, u32>,
    /// The kinds of finding that were sought.
    #[serde(default)]
    pub kinds: Vec<Kind>,
    /// Absent where they were not sought, or a diff changes none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<DependencyCoverage>,
    /// How many commits were searched for secrets. Absent where only files were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<u32>,
    /// Present where the manifest has `checks_models`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmatched_rows: Option<Vec<crate::UnmatchedRow>>,
}

/// Something that should have been analysed and was not.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Gap {
    /// A file, or `.` for the workspace as a whole.
    pub path: String,
    pub reason: String,
}

/// A finding of the baseline that is gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FixedFinding {
    pub id: FindingId,
    pub title: String,
    pub path: RelPath,
}

/// Files read so far by a running scan.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Progress {
    pub done: u32,
    pub total: u32,
}

/// Which findings of a scan to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct FindingsQuery {
    /// The least severity.
    pub severity: Option<Severity>,
    /// A file or folder.
    pub path: Option<RelPath>,
    pub kind: Option<Kind>,
    pub rule_id: Option<String>,
    pub change: Option<Change>,
    pub status: Option<Status>,
    /// That of the model that was asked last. A finding that none was asked about has none.
    pub verdict: Option<Verdict>,
    /// How many matching findings to pass over. Only a triage of the whole scan changes their order.
    pub offset: Option<u32>,
    /// 100 by default, 1,000 at most.
    pub limit: Option<u32>,
}

/// Findings in their order: new ones first, then by severity, reach without a sign-in, verdict,
/// path and line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FindingsPage {
    pub scan_id: ScanId,
    pub findings: Vec<Finding>,
    /// How many match the query, on all pages.
    pub total: u32,
    /// Null on the last page.
    pub next_offset: Option<u32>,
}

id! {
    /// Names one scan within its team.
    ScanId
}

named_enum! {
    /// How hard a scan looks.
    #[derive(Default)]
    Mode {
        /// Remote input only; reports what is usually right.
        #[default]
        Fast = "fast",
        /// Adds local input, larger budgets and audit-level rules.
        Deep = "deep",
    }
}

named_enum! {
    /// Where a scan is in its life.
    State { Queued = "queued", Running = "running", Completed = "completed", Failed = "failed", }
}

named_enum! {
    /// The result in one word. `clean` needs no findings and no gaps.
    Outcome { Clean = "clean", Findings = "findings", Incomplete = "incomplete", Failed = "failed", }
}
