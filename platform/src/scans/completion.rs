//! Storing a scan's result: its findings, its stream's baseline and its project's statuses
//! change in one transaction.

use goosy_protocol::{Entry, Manifest, Target};

use super::results::RawResults;
use super::retention;
use crate::config::Retention;
use crate::error::Result;
use crate::findings::statuses::Decisions;
use crate::findings::{saved, tallies, verdicts};
use crate::store::tables::scan;
use crate::store::{Lock, Store, baselines, catalog, findings, projects, queue, routes, usage};

/// Compares what a scan saw with `earlier`, or else with its stream's baseline, and completes it.
/// Does nothing, and says so, if it was cancelled or taken over.
pub(crate) async fn complete(
    store: &Store,
    scan: &scan::Model,
    manifest: &Manifest,
    results: RawResults<'_>,
    earlier: Option<Vec<Entry>>,
    retention: &Retention,
) -> Result<bool> {
    let txn = store.write_under(Lock::Project(scan.project_id)).await?;
    // Its project may be gone with it, and with that all that the rows below refer to.
    if queue::pending(&txn, scan.id).await?.is_none() {
        return Ok(false);
    }
    let is_snippet = manifest.target == Target::Snippet;
    let follows_stream = !is_snippet && earlier.is_none();
    let previous = match follows_stream {
        false => None,
        true => baselines::of_stream(&txn, scan.stream_id).await?,
    };
    let entries = match &previous {
        Some(row) => row.entries()?,
        None => earlier.unwrap_or_default(),
    };
    let mut conclusion = results.conclude(entries);
    // A scan that a later one overtook saw older code: what it lacks was not fixed.
    let is_overtaken = previous.is_some_and(|row| row.scan_id > scan.id);
    if is_overtaken {
        conclusion.report.fixed.clear();
        conclusion.report.summary.fixed = 0;
    }
    let mut changed_scans = Vec::new();
    if !is_snippet {
        saved::apply(store, scan.team_id, manifest, &mut conclusion).await?;
        let mut decisions = Decisions::load(&txn, scan).await?;
        let applied = decisions.apply(store, manifest, &mut conclusion).await?;
        if follows_stream && !is_overtaken && !scan.aside {
            baselines::replace(&txn, scan, &conclusion.baseline).await?;
            decisions.carry(&conclusion, &applied).await?;
            if manifest.target == Target::Workspace && manifest.stream.default_branch {
                let branch = &manifest.stream.branch;
                changed_scans = decisions.settle(branch, &conclusion, &applied).await?;
            }
        }
    }
    let report = serde_json::to_string(&conclusion.report)?;
    let mut bytes = report.len();
    // Dropping the transaction undoes the above.
    if !queue::complete(&txn, scan, report).await? {
        return Ok(false);
    }
    verdicts::carry(store, &txn, scan, manifest, &mut conclusion).await?;
    bytes += findings::insert(&txn, scan, &conclusion.findings).await?;
    if let Some(table) = &conclusion.routes {
        bytes += routes::insert(&txn, scan.id, table).await?;
    }
    catalog::keep(&txn, scan.id, &conclusion.findings).await?;
    if let Some(label) = &manifest.stream.label {
        projects::set_label(&txn, scan.project_id, label).await?;
    }
    let has_gaps = !conclusion.report.coverage.gaps.is_empty();
    tallies::record(&txn, scan, manifest, &conclusion.findings, has_gaps).await?;
    tallies::recount(&txn, scan.project_id, &changed_scans).await?;
    retention::trim(&txn, scan.into(), retention).await?;
    usage::add(&txn, scan, bytes).await?;
    txn.commit().await?;
    Ok(true)
}
