//! The JSON report.

use goosy_protocol::{ApiError, ErrorCode, Estimate, Finding, Outcome, Scan, State, TriageRun};
use serde::Serialize;

use super::Report;
use crate::bundle::{Configuration, JSON_VERSION};
use crate::untrusted;

pub(super) fn report(report: &Report) -> Result<String, ApiError> {
    #[derive(Serialize)]
    struct Completed<'a> {
        version: u32,
        root: &'a str,
        #[serde(flatten)]
        scan: &'a Scan,
        configuration: &'a Configuration,
        #[serde(skip_serializing_if = "Option::is_none")]
        estimate: Option<&'a Estimate>,
        #[serde(skip_serializing_if = "Option::is_none")]
        triage: Option<&'a TriageRun>,
        findings: &'a [Finding],
    }
    to_json(&Completed {
        version: JSON_VERSION,
        root: &report.root,
        scan: &report.scan,
        configuration: &report.configuration,
        estimate: report.estimate.as_ref(),
        triage: report.triage.as_ref(),
        findings: &report.findings,
    })
}

/// What stands in for the report of a scan that could not be made. It has no `findings`.
pub(crate) fn failure(error: &ApiError) -> Result<String, ApiError> {
    #[derive(Serialize)]
    struct Failed<'a> {
        version: u32,
        state: State,
        outcome: Outcome,
        findings_available: bool,
        error: &'a ApiError,
    }
    to_json(&Failed {
        version: JSON_VERSION,
        state: State::Failed,
        outcome: Outcome::Failed,
        findings_available: false,
        error,
    })
}

/// Indented JSON that is safe to print on a terminal.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String, ApiError> {
    let text = serde_json::to_string_pretty(value)
        .map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))?;
    Ok(untrusted::json(&text) + "\n")
}
