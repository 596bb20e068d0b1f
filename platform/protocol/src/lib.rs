//! What the goosy client and platform say to each other.
//!
//! A client describes a workspace in a [`Manifest`], uploads the files that the [`Plan`] asks
//! for, and reads back a [`Scan`] and its [`Finding`]s. Every failure is an [`ApiError`].
//!
//! This crate is internal to goosy-mcp. Its JSON forms are stable; its Rust items are not.

#[macro_use]
mod names;

mod amount;
mod baseline;
mod build_id;
mod dashboard;
mod dependency;
mod error;
mod finding;
pub mod fix;
mod gate;
mod history;
mod import;
mod manifest;
pub mod mask;
mod own_rule;
mod package;
mod path;
mod project;
pub mod reading;
mod route;
mod rule;
mod saved;
mod scan;
mod scope;
mod status;
mod text;
mod triage;
mod verify;

pub use amount::{Fraction, OutOfRange, Usd};
pub use baseline::{
    ABOUT_THE_CHANGE, BASE_FOLDER, Baseline, Earlier, Entry, Fingerprint, SharedSink,
};
pub use build_id::build_id;
pub use dashboard::{DashboardLink, LinkRequest};
pub use dependency::{
    Advisory, AdvisoryAnswer, AffectedPackage, Dependency, DependencyCoverage, Rating, RatingBasis,
    Unresolved,
};
pub use error::{ApiError, ErrorCode, ErrorEnvelope, LoginPrompt};
pub use finding::{
    Change, Confidence, Explanation, Finding, FindingDetail, FindingId, Kind, Severity, Snippet,
    Status, StepKind, TraceStep,
};
pub use fix::{Edit, Fix, FixRequest};
pub use gate::{FailOn, GateResult};
pub use history::{
    Event, History, Memory, Recorded, StatusRequest, StatusUpdate, Verification, VerificationStatus,
};
pub use import::{Imported, Imports, Source};
pub use manifest::{
    Commits, Exclusion, FileEntry, MANIFEST_VERSION, Manifest, Plan, SecretRecord, SkippedFile,
    Stream, Target,
};
pub use names::UnknownName;
pub use own_rule::{OwnRule, UnmatchedRow};
pub use package::{PackageAdvisory, PackageAnswer, PackageQuery, PackageVerdict};
pub use path::{InvalidPath, RelPath};
pub use project::{Project, Projects};
pub use route::{Authentication, CheckKind, Route, RouteCheck, RouteKind, RoutesPage, RoutesQuery};
pub use rule::Rule;
pub use saved::{
    DECISIONS_FILE, MAX_REASON_CHARS, MAX_SAVED_DECISIONS, Pin, SaveRequest, SavedDecision,
    SavedDecisions, SavedMatch,
};
pub use scan::{
    Coverage, FindingsPage, FindingsQuery, FixedFinding, Gap, Mode, Outcome, Progress, Scan,
    ScanId, State, Summary,
};
pub use scope::Scope;
pub use status::{Health, WhoAmI};
pub use text::{counted, shortened};
pub use triage::{
    Bill, Estimate, LeftOut, ModelChoice, ModelInfo, ModelList, ModelNote, PriceSource, Tokens,
    Triage, TriageOrder, TriageRequest, TriageRun, TriageSubject, Triaged, Verdict,
};
pub use verify::{MAX_POC_BYTES, Verified, VerifyOrder, VerifyRequest};
