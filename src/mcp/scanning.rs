//! A scan within a tool's call: starting or joining it, waiting, and giving it up on cancellation.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::{
    ApiError, ErrorCode, Mode, Scan, ScanId, State, TriageOrder, TriageRequest, TriageRun,
};

use super::arguments::WaitSeconds;
use super::call::Call;
use super::jobs::Job;
use super::tasks;
use crate::bundle::Bundle;
use crate::scan::{self, Subject};
use crate::shape::Reply;
use crate::triage;

/// How long a call waits for its scan to be accepted, whatever its `wait_seconds`.
const ACCEPTANCE_TIMEOUT: Duration = Duration::from_secs(50);

/// Starts or joins a scan of `subject`, and replies once it has ended or `wait` is over.
pub(super) async fn run(
    call: Call,
    subject: Subject,
    (mode, order): (Mode, Option<TriageOrder>),
    wait: Option<WaitSeconds>,
) -> Result<Reply, ApiError> {
    let (scan, _claim) = follow(&call, subject, (mode, order), call.deadline(wait)).await?;
    call.scan_reply(scan, wait).await
}

/// Starts or joins a scan of `subject`, and gives it once it has ended or as it is at `deadline`.
pub(super) async fn follow(
    call: &Call,
    subject: Subject,
    (mode, order): (Mode, Option<TriageOrder>),
    deadline: tokio::time::Instant,
) -> Result<(Scan, Claim), ApiError> {
    // In a task of its own: if this call runs out of time, the next finds the upload done.
    let task = tokio::spawn({
        let call = call.clone();
        async move {
            call.cancelled
                .run_until_cancelled(start(&call, subject, mode, order))
                .await
        }
    });
    let pending = || {
        let message = "The files are still being read and sent. Repeat this call; nothing is lost.";
        ApiError::new(ErrorCode::ScanPending, message)
    };
    let started = tokio::time::timeout_at(call.started + ACCEPTANCE_TIMEOUT, task).await;
    let started = started
        .map_err(|_| pending())?
        .map_err(|_| scan::crashed())?;
    let (scan, claim, bundle) = started.ok_or_else(pending)??;
    let scanner = call.scanner().await?;
    let scan = scanner.wait(scan, Some(deadline)).await?;
    scanner.learn_keys(&scan, bundle).await;
    Ok((scan, claim))
}

async fn start(
    call: &Call,
    subject: Subject,
    mode: Mode,
    order: Option<TriageOrder>,
) -> Result<(Scan, Claim, Arc<Bundle>), ApiError> {
    let (jobs, scanner) = (&call.shared.jobs, call.scanner().await?);
    let claim = |scan_id: &ScanId| Claim {
        call: call.clone(),
        scan_id: scan_id.clone(),
    };
    // Before taking a turn, so that calls without a login do not queue up to be told so.
    scanner.api.ready().await?;
    if let Some(order) = &order {
        triage::check(scanner.api, order).await?;
    }
    let _turn = jobs.starting.lock().await;
    let root = subject.root().map(PathBuf::from);
    let bundle = scanner.collect(subject).await?;
    let asked = order
        .as_ref()
        .map(|it| (&it.choice.model, it.choice.max_cost_usd));
    let digest = tasks::key((bundle.manifest(), mode, asked))?;
    let for_routes = bundle.manifest().for_routes;
    if let Some(scan_id) = jobs.join(&root, for_routes, digest) {
        let claim = claim(&scan_id);
        match scanner.api.scan(&scan_id, 0).await {
            Ok(scan) if scan.state != State::Failed => return Ok((scan, claim, bundle)),
            Err(error) if error.code != ErrorCode::NotFound => return Err(error),
            _ => {}
        }
    }
    let scan = scanner.submit(&bundle, mode).await?;
    jobs.add(Job {
        scan_id: scan.scan_id.clone(),
        root,
        for_routes,
        digest,
        callers: 1,
        reported: false,
        triage: order.map(|order| tasks::start(triage_after(call.clone(), scan.clone(), order))),
    });
    let claim = claim(&scan.scan_id);
    Ok((scan, claim, bundle))
}

async fn triage_after(call: Call, scan: Scan, order: TriageOrder) -> Result<TriageRun, ApiError> {
    let scanner = call.scanner().await?;
    let scan = scanner.wait(scan, None).await?;
    scan::require_completed(&scan)?;
    let request = TriageRequest {
        subject: triage::of_scan(&scan.scan_id),
        order,
    };
    triage::run(scanner.api, &request, &scanner.phase).await
}

/// A call's interest in a scan. When the last interested call is cancelled, so is the scan.
pub(super) struct Claim {
    call: Call,
    scan_id: ScanId,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.call.cancelled.is_cancelled() && self.call.shared.jobs.leave(&self.scan_id) {
            let (shared, scan_id) = (self.call.shared.clone(), self.scan_id.clone());
            tokio::spawn(async move {
                if let Ok(api) = shared.api().await {
                    scan::abandon(api, &scan_id).await;
                }
            });
        }
    }
}
