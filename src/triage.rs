//! The course of a triage, shared by the command line and the MCP server. The platform makes every
//! call to a model; this names the subject, and waits.

use std::collections::HashMap;
use std::time::Duration;

use goosy_protocol::{
    ApiError, ErrorCode, Finding, FindingId, ModelChoice, ScanId, TriageOrder, TriageRequest,
    TriageRun, TriageSubject, Triaged, Usd,
};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::api::{Api, ScanSelector};
use crate::scan::Phase;

const POLL: Duration = Duration::from_secs(1);

/// A choice that is one request, however often it has to be sent.
pub(crate) fn choice(model: Option<String>, max_cost_usd: Option<Usd>) -> ModelChoice {
    let request_id = model
        .as_ref()
        .map(|_| format!("{:032x}", rand::random::<u128>()));
    ModelChoice {
        model,
        max_cost_usd,
        request_id,
    }
}

/// Fails unless `order` names a model.
pub(crate) fn require_model(order: &TriageOrder) -> Result<(), ApiError> {
    let message = "Name a model: none is ever chosen for you. `goosy-mcp models` lists them.";
    let named = order.choice.model.as_ref().map(drop);
    named.ok_or_else(|| ApiError::new(ErrorCode::ModelRequired, message))
}

/// Fails unless `order` can be carried out, so that a scan is not made in vain.
pub(crate) async fn check(api: &Api, order: &TriageOrder) -> Result<(), ApiError> {
    let request = TriageRequest {
        subject: TriageSubject::Nothing,
        order: order.clone(),
    };
    api.triage(&request, POLL.as_secs()).await.map(drop)
}

pub(crate) fn of_scan(scan_id: &ScanId) -> TriageSubject {
    TriageSubject::Scan {
        scan_id: scan_id.clone(),
        finding_id: None,
    }
}

pub(crate) async fn of_finding(
    api: &Api,
    id: FindingId,
    within: &ScanSelector,
) -> Result<TriageSubject, ApiError> {
    let scan_id = api.finding(&id, within).await?.scan_id;
    Ok(TriageSubject::Scan {
        scan_id,
        finding_id: Some(id),
    })
}

/// The triage, once it has finished.
pub(crate) async fn run(
    api: &Api,
    request: &TriageRequest,
    phase: &watch::Sender<Phase>,
) -> Result<TriageRun, ApiError> {
    loop {
        let asked = Instant::now();
        let run = api.triage(request, POLL.as_secs()).await?;
        if run.finished {
            return Ok(run);
        }
        phase.send_replace(Phase::Triaging {
            done: run.done,
            total: run.total,
        });
        tokio::time::sleep_until(asked + POLL / 2).await;
    }
}

/// The result of a triage of one finding.
pub(crate) fn sole(mut run: TriageRun) -> Result<Triaged, ApiError> {
    let missing = || ApiError::new(ErrorCode::Internal, "The platform's triage has no result.");
    run.results.pop().ok_or_else(missing)
}

/// Moves a run's results onto its findings, which lack those that the platform could not store.
pub(crate) fn annotate(findings: &mut [Finding], run: &mut TriageRun) {
    let results = run.results.drain(..);
    let mut results: HashMap<_, _> = results
        .filter_map(|it| Some((it.finding_id?, it.triage)))
        .collect();
    for finding in findings {
        if let Some(triage) = results.remove(&finding.id) {
            finding.triage = Some(Box::new(triage));
        }
    }
}
