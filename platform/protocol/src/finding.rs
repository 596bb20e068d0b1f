//! One flaw, and the evidence for it.

use serde::{Deserialize, Serialize};

use crate::{
    Dependency, Fingerprint, History, ModelNote, RelPath, SavedMatch, ScanId, Source, Triage,
};

/// A flaw, as lists and reports show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub id: FindingId,
    pub rule_id: String,
    pub kind: Kind,
    pub title: String,
    /// One sentence about this flaw in particular. It may quote scanned code.
    #[serde(default)]
    pub message: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub cwe: Vec<u32>,
    pub change: Change,
    pub status: Status,
    #[serde(alias = "file", alias = "file_path")]
    pub path: RelPath,
    /// The sink's line, from 1.
    pub line: u32,
    pub end_line: u32,
    /// In characters, from 1.
    #[serde(default)]
    pub column: u32,
    /// One past the last character.
    #[serde(default)]
    pub end_column: u32,
    /// The enclosing function, or the name that a secret is bound to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// Of a secret that is only in an earlier commit, that commit. The place is in its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// From the source to the sink.
    #[serde(default)]
    pub trace: Vec<TraceStep>,
    /// Whether the change under review would hide it, with a comment, an exclude, a disabled rule
    /// or a model. That does not count until the change is part of the base.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub newly_suppressed: bool,
    /// Whether a route that asks for no sign-in leads to it, in a program whose others do ask.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unauthenticated: bool,
    #[serde(default)]
    pub fingerprint: Fingerprint,
    #[serde(flatten)]
    pub dependency: Option<Box<Dependency>>,
    /// Absent from a finding of goosy's own.
    #[serde(flatten)]
    pub source: Option<Source>,
    /// The other scanners' results that are this finding again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_reported_by: Vec<Source>,
    /// The latest opinion of a model on this code. It changes no status and no exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub triage: Option<Box<Triage>>,
    /// The decision about it that the workspace had saved when it was scanned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<Box<SavedMatch>>,
    /// In a list of fixed findings, when a scan found it gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_at: Option<String>,
}

impl Finding {
    /// Whether it has the status of a dismissal that the workspace has saved.
    pub fn is_dismissed_by_file(&self) -> bool {
        let saved = self.saved.as_ref();
        self.status.is_dismissed() && saved.is_some_and(|it| it.covers && it.status == self.status)
    }

    /// Whether its code may hold a secret that only another scanner knows of, and so is not masked.
    pub fn may_be_unmasked(&self) -> bool {
        self.kind == Kind::Secret && self.source.is_some()
    }

    /// From its line and column to those of its end.
    pub fn span(&self) -> std::ops::Range<(u32, u32)> {
        (self.line, self.column)..(self.end_line, self.end_column)
    }

    /// Whether the scanned file has its code, and that may be quoted.
    pub fn can_be_quoted(&self) -> bool {
        !self.may_be_unmasked() && self.commit.is_none()
    }
}

/// A place that untrusted data passes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TraceStep {
    pub kind: StepKind,
    #[serde(alias = "file", alias = "file_path")]
    pub path: RelPath,
    pub line: u32,
    pub end_line: u32,
    pub column: u32,
    pub end_column: u32,
    /// What happens to the data here. It may quote scanned code.
    pub note: String,
}

/// A finding with its code and its rule's advice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FindingDetail {
    #[serde(flatten)]
    pub finding: Finding,
    pub scan_id: ScanId,
    pub owasp: String,
    /// What an attacker gains.
    #[serde(default)]
    pub impact: String,
    pub remediation: String,
    pub references: Vec<String>,
    /// The code around the sink; absent where the file never left its machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<Snippet>,
    #[serde(flatten)]
    pub history: History,
}

/// Whole lines of a scanned file, with secrets masked. Untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Snippet {
    pub start_line: u32,
    pub text: String,
}

/// Prose about one finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Explanation {
    pub finding_id: FindingId,
    pub title: String,
    /// Paragraphs of plain text, which may quote scanned code.
    pub explanation: String,
    pub remediation: String,
    pub references: Vec<String>,
    /// Only where a model was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_note: Option<Box<ModelNote>>,
}

id! {
    /// The same in every scan of a project, on any machine.
    FindingId
}

named_enum! {
    /// Which analyser a finding comes from.
    Kind { Code = "code", Secret = "secret", Dependency = "dependency", }
}

named_enum! {
    /// How much harm a flaw can do, least first.
    Severity { Info = "info", Low = "low", Medium = "medium", High = "high", Critical = "critical", }
}

named_enum! {
    /// How likely a finding is to be real, least first.
    Confidence { Low = "low", Medium = "medium", High = "high", }
}

named_enum! {
    /// How a finding compares with the scan's baseline.
    Change { New = "new", Unchanged = "unchanged", }
}

named_enum! {
    /// What has been decided about a finding.
    Status {
        New = "new",
        Triaged = "triaged",
        Verified = "verified",
        Confirmed = "confirmed",
        FalsePositive = "false_positive",
        Suppressed = "suppressed",
        Fixed = "fixed",
    }
}

named_enum! {
    /// The part that a step plays in a trace.
    StepKind {
        Source = "source",
        /// The data is copied, stored or built into a larger value.
        Flow = "flow",
        Call = "call",
        Return = "return",
        Sink = "sink",
    }
}
