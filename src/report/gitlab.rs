//! GitLab's Code Quality report, the one kind that every tier shows in a merge request.

use goosy_protocol::{ApiError, Severity};
use serde::Serialize;

use super::{Report, check_name, sentence, to_json};
use crate::untrusted;

#[derive(Serialize)]
struct Issue<'a> {
    description: String,
    check_name: &'a str,
    /// GitLab tells new issues from old ones by this, and shows only one of those that share it.
    fingerprint: String,
    severity: &'static str,
    location: Location,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: u32,
}

pub(super) fn report(report: &Report) -> Result<String, ApiError> {
    let location = |path: Option<&str>, line: u32| Location {
        path: report.extent.in_checkout(path).unwrap_or(".".into()),
        lines: Lines { begin: line.max(1) },
    };
    let findings = report.open_findings().map(|finding| Issue {
        description: untrusted::line(&format!("{} ({})", sentence(finding), finding.id)),
        check_name: check_name(finding),
        fingerprint: finding.id.to_string(),
        severity: match finding.severity {
            Severity::Critical => "blocker",
            Severity::High => "critical",
            Severity::Medium => "major",
            Severity::Low => "minor",
            Severity::Info => "info",
        },
        location: location(Some(finding.path.as_str()), finding.line),
    });
    // The format has no place for them but as issues, and an empty list reads as clean.
    let gaps = report.gaps().map(|gap| {
        let location = location((gap.path != ".").then_some(gap.path.as_str()), 1);
        let description = format!("Not analysed: {}: {}", location.path, gap.reason);
        Issue {
            fingerprint: blake3::hash(description.as_bytes()).to_string(),
            description: untrusted::line(&description),
            check_name: "not-analysed",
            severity: "major",
            location,
        }
    });
    to_json(&findings.chain(gaps).collect::<Vec<_>>())
}
