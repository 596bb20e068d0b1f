//! Removing what has had its time. Findings, manifests and baselines go with their owners.

use std::collections::HashSet;
use std::time::Duration;

use sea_orm::sea_query::ExprTrait as _;
use sea_orm::{
    ColumnTrait, Condition, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, TransactionTrait,
};

use super::audit::KEPT_SECONDS;
use super::charges::CHARGE_SECONDS;
use super::queue::PENDING;
use super::rate_limit::{self, Rate};
use super::tables::{
    attempt, audit_entry, blob, charge, device_grant, model_answer, osv_answer, project, scan,
    stream, tally, team, token,
};
use super::{Lock, Store, blobs, bucket, now, scans, seconds, tallies, usage};
use crate::config::Retention;
use crate::error::Result;

/// How many scans a stream may have past its limit because they are in their grace.
const MAX_IN_GRACE: u64 = 1000;

/// Scans that count against one limit. Snippets and hooks' scans are counted apart, so that a run
/// of them does not push out the workspace's scans.
pub(crate) struct Series {
    project_id: i64,
    stream_id: i64,
    aside: bool,
}

impl From<&scan::Model> for Series {
    fn from(scan: &scan::Model) -> Self {
        Self {
            project_id: scan.project_id,
            stream_id: scan.stream_id,
            aside: scan.aside,
        }
    }
}

/// Keeps the newest scans, those whose clients may have yet to read them, and the one that stands
/// for its branch. `txn` holds the lock on the project.
pub(crate) async fn trim_stream(
    txn: &DatabaseTransaction,
    series: Series,
    retention: &Retention,
) -> Result<()> {
    use scan::Column::{Aside, EndedAt, Id, State, StreamId};
    let ended = Condition::all()
        .add(StreamId.eq(series.stream_id))
        .add(Aside.eq(series.aside))
        .add(State.is_not_in(PENDING));
    let is_past = |count: u64| {
        let newest = ids::<scan::Entity>(Id).filter(ended.clone());
        Id.not_in_subquery(newest.order_by_desc(Id).limit(count).into_query())
    };
    let (kept, grace) = (retention.scans_per_stream, seconds(retention.scan_grace));
    let tallied = tallies::newest(tally::Column::ProjectId.eq(series.project_id));
    let tallied = tallied.select_only().column(tally::Column::ScanId);
    let surplus = scan::Entity::delete_many()
        .filter(ended.clone())
        .filter(is_past(kept))
        .filter((EndedAt.lte(now() - grace)).or(is_past(kept + MAX_IN_GRACE)))
        .filter(Id.not_in_subquery(tallied.into_query()));
    usage::delete(txn, surplus).await
}

/// Trims what no completed scan has followed: failures, and scans that were in their grace.
async fn trim_streams(store: &Store, retention: &Retention) -> Result<()> {
    use scan::Column::{Aside, Id, ProjectId, StreamId};
    let long = scan::Entity::find()
        .select_only()
        .columns([ProjectId, StreamId, Aside])
        .group_by(ProjectId)
        .group_by(StreamId)
        .group_by(Aside)
        .having(ColumnTrait::count(&Id).gt(retention.scans_per_stream as i64));
    for (project_id, stream_id, aside) in long.into_tuple().all(&store.db).await? {
        let series = Series {
            project_id,
            stream_id,
            aside,
        };
        let txn = store.write_under(Lock::Project(project_id)).await?;
        trim_stream(&txn, series, retention).await?;
        txn.commit().await?;
    }
    Ok(())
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
    let old = scan::Entity::delete_many()
        .filter(scan::Column::CreatedAt.lte(now() - seconds(retention.scan_age)))
        .filter(scan::Column::State.is_not_in(PENDING));
    let txn = store.writer.begin().await?;
    usage::delete(&txn, old).await?;
    txn.commit().await?;
    trim_streams(store, retention).await?;
    expire::<token::Entity>(store, token::Column::ExpiresAt, 0).await?;
    expire::<device_grant::Entity>(store, device_grant::Column::ExpiresAt, 0).await?;
    expire::<attempt::Entity>(store, attempt::Column::ExpiresAt, 0).await?;
    expire::<osv_answer::Entity>(store, osv_answer::Column::ExpiresAt, 0).await?;
    expire::<model_answer::Entity>(store, model_answer::Column::ExpiresAt, 0).await?;
    expire::<charge::Entity>(store, charge::Column::CreatedAt, CHARGE_SECONDS).await?;
    expire::<audit_entry::Entity>(store, audit_entry::Column::CreatedAt, KEPT_SECONDS).await?;
    let teams = ids::<team::Entity>(team::Column::Id).into_tuple();
    for team_id in teams.all(&store.db).await? {
        sweep_team(store, team_id, now() - seconds(retention.blob_grace)).await?;
    }
    #[cfg(feature = "postgres")]
    if store.is_shared() {
        super::jobs::sweep(store).await?;
    }
    store.dir.forget_engine_caches(retention.scan_age)?;
    store.shrink().await?;
    bucket::sweep(store).await
}

/// Removes a team's streams that have no scan, and its files that no scan holds and no plan has
/// counted on after `unused_since`.
pub(super) async fn sweep_team(store: &Store, team_id: i64, unused_since: i64) -> Result<()> {
    let unused = blob::Column::UsedAt.lte(unused_since);
    let hashes = ids::<blob::Entity>(blob::Column::Hash)
        .filter(blob::Column::TeamId.eq(team_id))
        .filter(unused.clone());
    let mut hashes = HashSet::from_iter(hashes.into_tuple::<String>().all(&store.db).await?);
    let mut seen = HashSet::new();
    spare(store, team_id, &mut hashes, &mut seen).await?;
    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    // Again under the lock, for the few scans that came meanwhile.
    spare(store, team_id, &mut hashes, &mut seen).await?;
    blobs::remove(&txn, team_id, &Vec::from_iter(hashes), unused).await?;

    let projects = ids::<project::Entity>(project::Column::Id);
    let projects = projects.filter(project::Column::TeamId.eq(team_id));
    let in_use = ids::<scan::Entity>(scan::Column::StreamId);
    let in_use = in_use.filter(scan::Column::TeamId.eq(team_id));
    stream::Entity::delete_many()
        .filter(stream::Column::ProjectId.in_subquery(projects.into_query()))
        .filter(stream::Column::Id.not_in_subquery(in_use.into_query()))
        .exec(&txn)
        .await?;
    Ok(txn.commit().await?)
}

/// Takes out of `hashes` the files of each scan that has not been `seen`.
async fn spare(
    store: &Store,
    team_id: i64,
    hashes: &mut HashSet<String>,
    seen: &mut HashSet<i64>,
) -> Result<()> {
    let scan_ids = ids::<scan::Entity>(scan::Column::Id).filter(scan::Column::TeamId.eq(team_id));
    for scan_id in scan_ids.into_tuple().all(&store.db).await? {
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

/// Deletes the rows whose `time` is at least `age` seconds ago.
async fn expire<E: EntityTrait>(store: &Store, time: E::Column, age: i64) -> Result<()> {
    let expired = E::delete_many().filter(time.lte(now() - age));
    expired.exec(&store.writer).await?;
    Ok(())
}

fn ids<E: EntityTrait>(column: E::Column) -> sea_orm::Select<E> {
    E::find().select_only().column(column)
}
