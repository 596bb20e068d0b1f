//! Storing a scan's result: its findings, its stream's baseline and its project's statuses
//! change in one transaction.

use goosy_protocol::{Entry, Finding, Manifest, Target};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::OnConflict;
use sea_orm::{DatabaseTransaction, EntityTrait};

use super::results::RawResults;
use crate::config::Retention;
use crate::error::Result;
use crate::findings::conclusion::Conclusion;
use crate::findings::statuses::Decisions;
use crate::findings::{saved, verdicts};
use crate::store::tables::{baseline, finding, scan};
use crate::store::{BATCH, Lock, Store, catalog, prune, queue, routes, tallies, usage};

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
        true => {
            baseline::Entity::find_by_id(scan.stream_id)
                .one(&txn)
                .await?
        }
    };
    let entries = match &previous {
        Some(row) => serde_json::from_str(&row.entries)?,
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
            move_baseline(&txn, scan, &conclusion).await?;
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
    bytes += insert_findings(&txn, scan, &conclusion.findings).await?;
    if let Some(table) = &conclusion.routes {
        bytes += routes::insert(&txn, scan.id, table).await?;
    }
    catalog::keep(&txn, scan.id, &conclusion.findings).await?;
    let has_gaps = !conclusion.report.coverage.gaps.is_empty();
    tallies::record(&txn, scan, manifest, &conclusion.findings, has_gaps).await?;
    tallies::recount(&txn, scan.project_id, &changed_scans).await?;
    prune::trim_stream(&txn, scan.into(), retention).await?;
    usage::add(&txn, scan, bytes).await?;
    txn.commit().await?;
    Ok(true)
}

async fn move_baseline(
    txn: &DatabaseTransaction,
    scan: &scan::Model,
    conclusion: &Conclusion,
) -> Result<()> {
    use baseline::Column::{Entries, ScanId, StreamId};
    let row = baseline::ActiveModel {
        stream_id: Set(scan.stream_id),
        scan_id: Set(scan.id),
        entries: Set(serde_json::to_string(&conclusion.baseline)?),
    };
    let mut replace = OnConflict::column(StreamId);
    replace.update_columns([ScanId, Entries]);
    let insert = baseline::Entity::insert(row).on_conflict(replace);
    insert.exec_without_returning(txn).await?;
    Ok(())
}

/// Gives the bytes that they take.
async fn insert_findings(
    txn: &DatabaseTransaction,
    scan: &scan::Model,
    findings: &[Finding],
) -> Result<usize> {
    let (mut positions, mut bytes) = (0.., 0);
    for batch in findings.chunks(BATCH) {
        let mut rows = Vec::with_capacity(batch.len());
        for (finding, position) in batch.iter().zip(&mut positions) {
            let body = serde_json::to_string(finding)?;
            bytes += body.len();
            rows.push(finding::ActiveModel {
                scan_id: Set(scan.id),
                position: Set(position),
                project_id: Set(scan.project_id),
                finding_id: Set(finding.id.to_string()),
                kind: Set(finding.kind.to_string()),
                rule_id: Set(finding.rule_id.clone()),
                severity: Set(finding.severity.to_string()),
                change: Set(finding.change.to_string()),
                status: Set(finding.status.to_string()),
                path: Set(finding.path.to_string()),
                verdict: Set(finding.triage.as_ref().map(|it| it.verdict.to_string())),
                body: Set(body),
            });
        }
        let insert = finding::Entity::insert_many(rows);
        insert.exec_without_returning(txn).await?;
    }
    Ok(bytes)
}
