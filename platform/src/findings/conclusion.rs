//! A scan's findings as they are about to be stored, and their order.

use std::cmp::Reverse;

use goosy_protocol::{Change, Entry, Finding, FindingId, Outcome, Verdict};

use crate::store::routes::RouteTable;
use crate::store::scans::Report;

/// A scan's result, and what it leaves for the next scan.
pub(crate) struct Conclusion {
    pub(crate) report: Report,
    /// In the order of [`rank`].
    pub(crate) findings: Vec<Finding>,
    /// Those that a diff or a baseline report does not list, since they are not new.
    pub(crate) unlisted: Vec<Finding>,
    pub(crate) baseline: Vec<Entry>,
    /// The old and new id of each finding whose file was renamed, or that was renumbered.
    pub(crate) renamed: Vec<(FindingId, FindingId)>,
    /// Absent where code was not analysed.
    pub(crate) routes: Option<RouteTable>,
}

impl Conclusion {
    /// Lists, as new, one of the findings that were not listed.
    pub(crate) fn resurface(&mut self, finding: Finding) {
        let summary = &mut self.report.summary;
        (summary.total, summary.new) = (summary.total + 1, summary.new + 1);
        summary.unchanged -= 1;
        *summary.by_severity.entry(finding.severity).or_default() += 1;
        self.report.outcome = Outcome::Findings;
        let finding = Finding {
            change: Change::New,
            ..finding
        };
        let place = self
            .findings
            .partition_point(|other| rank(other) < rank(&finding));
        self.findings.insert(place, finding);
    }
}

/// New findings first, then by severity, reach without a sign-in, a model's verdict, path and position.
pub(crate) fn rank(f: &Finding) -> impl Ord + Clone + use<> {
    let verdict = f
        .triage
        .as_ref()
        .map_or(Verdict::NoVerdict, |it| it.verdict);
    let position = (f.path.clone(), f.line, f.column, f.id.clone());
    (
        f.change,
        Reverse((f.severity, f.unauthenticated)),
        verdict,
        position,
    )
}
