//! How long scans, their files and other rows are kept, and the sweep that removes the rest.

use std::collections::HashSet;
use std::time::Duration;

use sea_orm::DatabaseTransaction;

use crate::config::Retention;
use crate::error::Result;
use crate::store::prune::{self, Kept, Series};
use crate::store::rate_limit::{self, Rate};
use crate::store::tables::{
    attempt, audit_entry, charge, device_grant, model_answer, osv_answer, token,
};
use crate::store::{Lock, Store, bucket, now, scans, seconds, tallies};

/// How many scans a stream may have past its limit because they are in their grace.
const MAX_IN_GRACE: u64 = 1000;
/// How long charges and the audit log's entries are kept.
const RECORD_SECONDS: i64 = 400 * 24 * 3600;

/// Keeps the newest scans, those whose clients may have yet to read them, and the one that stands
/// for its branch. Snippets and hooks' scans are a series of their own, so that a run of them does
/// not push out the workspace's scans. `txn` holds the lock on the project.
pub(super) async fn trim(
    txn: &DatabaseTransaction,
    series: Series,
    retention: &Retention,
) -> Result<()> {
    let kept = Kept {
        newest: retention.scans_per_stream,
        recent: MAX_IN_GRACE,
        ended_after: now() - seconds(retention.scan_grace),
        ids: tallies::newest_scan_ids(series.project_id),
    };
    prune::scans_but(txn, series, kept).await
}

/// Whether it is this process's turn to sweep: no other has within the interval.
pub(crate) async fn take_turn(store: &Store, retention: &Retention) -> Result<bool> {
    if !store.is_shared() {
        return Ok(store.dir.take_sweep(retention.sweep_interval)?);
    }
    let rate = Rate::each(retention.sweep_interval);
    let wait = rate_limit::reserve(store, "sweeps", rate, Duration::ZERO).await?;
    Ok(wait.is_zero() || retention.sweep_interval.is_zero())
}

/// Removes old scans, expired credentials, and the streams and files that nothing holds.
pub(crate) async fn sweep(store: &Store, retention: &Retention) -> Result<()> {
    prune::scans_up_to(store, now() - seconds(retention.scan_age)).await?;
    // What no completed scan has followed: failures, and scans that were in their grace.
    for series in prune::series_longer_than(store, retention.scans_per_stream).await? {
        let txn = store.write_under(Lock::Project(series.project_id)).await?;
        trim(&txn, series, retention).await?;
        txn.commit().await?;
    }
    expire(store).await?;
    for team_id in prune::team_ids(store).await? {
        sweep_team(store, team_id, now() - seconds(retention.blob_grace)).await?;
    }
    #[cfg(feature = "postgres")]
    if store.is_shared() {
        crate::store::jobs::sweep(store).await?;
    }
    store.dir.forget_engine_caches(retention.scan_age)?;
    store.shrink().await?;
    bucket::sweep(store).await
}

async fn expire(store: &Store) -> Result<()> {
    use prune::rows_up_to;
    let (now, old) = (now(), now() - RECORD_SECONDS);
    rows_up_to::<token::Entity>(store, token::Column::ExpiresAt, now).await?;
    rows_up_to::<device_grant::Entity>(store, device_grant::Column::ExpiresAt, now).await?;
    rows_up_to::<attempt::Entity>(store, attempt::Column::ExpiresAt, now).await?;
    rows_up_to::<osv_answer::Entity>(store, osv_answer::Column::ExpiresAt, now).await?;
    rows_up_to::<model_answer::Entity>(store, model_answer::Column::ExpiresAt, now).await?;
    rows_up_to::<charge::Entity>(store, charge::Column::CreatedAt, old).await?;
    rows_up_to::<audit_entry::Entity>(store, audit_entry::Column::CreatedAt, old).await
}

/// Removes a team's streams that have no scan, and its files that no scan holds and no plan has
/// counted on after `unused_since`.
pub(super) async fn sweep_team(store: &Store, team_id: i64, unused_since: i64) -> Result<()> {
    let mut hashes = HashSet::from_iter(prune::unused_hashes(store, team_id, unused_since).await?);
    let mut seen = HashSet::new();
    spare(store, team_id, &mut hashes, &mut seen).await?;
    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    // Again under the lock, for the few scans that came meanwhile.
    spare(store, team_id, &mut hashes, &mut seen).await?;
    prune::unused_files(&txn, team_id, &Vec::from_iter(hashes), unused_since).await?;
    prune::empty_streams(&txn, team_id).await?;
    Ok(txn.commit().await?)
}

/// Takes out of `hashes` the files of each scan that has not been `seen`.
async fn spare(
    store: &Store,
    team_id: i64,
    hashes: &mut HashSet<String>,
    seen: &mut HashSet<i64>,
) -> Result<()> {
    for scan_id in prune::scan_ids(store, team_id).await? {
        if hashes.is_empty() || !seen.insert(scan_id) {
            continue;
        }
        let manifest = scans::manifest(store, scan_id).await?;
        let sides = manifest.iter().flat_map(|it| [&it.files, it.base_files()]);
        for file in sides.flatten() {
            hashes.remove(&file.blake3);
        }
    }
    Ok(())
}
