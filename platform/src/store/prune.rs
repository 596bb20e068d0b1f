//! Deleting rows in bulk. Findings, manifests and baselines go with their owners.

use sea_orm::sea_query::{ExprTrait as _, SelectStatement};
use sea_orm::{
    ColumnTrait, Condition, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, TransactionTrait,
};

use super::queue::PENDING;
use super::tables::{blob, project, scan, stream, team};
use super::{Store, blobs, usage};
use crate::error::Result;

/// The scans of a stream that are, or are not, `aside`.
pub(crate) struct Series {
    pub(crate) project_id: i64,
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

/// Which ended scans of a series stay.
pub(crate) struct Kept {
    /// So many of the newest.
    pub(crate) newest: u64,
    /// So many more, if they ended after `ended_after`.
    pub(crate) recent: u64,
    pub(crate) ended_after: i64,
    /// And those with these ids.
    pub(crate) ids: SelectStatement,
}

/// Deletes the other ended scans of `series`. `txn` holds the lock on the project.
pub(crate) async fn scans_but(txn: &DatabaseTransaction, series: Series, kept: Kept) -> Result<()> {
    use scan::Column::{Aside, EndedAt, Id, State, StreamId};
    let ended = Condition::all()
        .add(StreamId.eq(series.stream_id))
        .add(Aside.eq(series.aside))
        .add(State.is_not_in(PENDING));
    let is_past = |count: u64| {
        let newest = ids::<scan::Entity>(Id).filter(ended.clone());
        Id.not_in_subquery(newest.order_by_desc(Id).limit(count).into_query())
    };
    let surplus = scan::Entity::delete_many()
        .filter(ended.clone())
        .filter(is_past(kept.newest))
        .filter((EndedAt.lte(kept.ended_after)).or(is_past(kept.newest + kept.recent)))
        .filter(Id.not_in_subquery(kept.ids));
    usage::delete(txn, surplus).await
}

pub(crate) async fn series_longer_than(store: &Store, count: u64) -> Result<Vec<Series>> {
    use scan::Column::{Aside, Id, ProjectId, StreamId};
    let long = scan::Entity::find()
        .select_only()
        .columns([ProjectId, StreamId, Aside])
        .group_by(ProjectId)
        .group_by(StreamId)
        .group_by(Aside)
        .having(ColumnTrait::count(&Id).gt(count as i64));
    let series = |(project_id, stream_id, aside)| Series {
        project_id,
        stream_id,
        aside,
    };
    let rows = long.into_tuple().all(&store.db).await?;
    Ok(rows.into_iter().map(series).collect())
}

/// Deletes the ended scans that were made up to `time`.
pub(crate) async fn scans_up_to(store: &Store, time: i64) -> Result<()> {
    let old = scan::Entity::delete_many()
        .filter(scan::Column::CreatedAt.lte(time))
        .filter(scan::Column::State.is_not_in(PENDING));
    let txn = store.writer.begin().await?;
    usage::delete(&txn, old).await?;
    Ok(txn.commit().await?)
}

/// Deletes the rows that have at most `time` in `column`.
pub(crate) async fn rows_up_to<E: EntityTrait>(
    store: &Store,
    column: E::Column,
    time: i64,
) -> Result<()> {
    let old = E::delete_many().filter(column.lte(time));
    old.exec(&store.writer).await?;
    Ok(())
}

pub(crate) async fn team_ids(store: &Store) -> Result<Vec<i64>> {
    let teams = ids::<team::Entity>(team::Column::Id).into_tuple();
    Ok(teams.all(&store.db).await?)
}

pub(crate) async fn scan_ids(store: &Store, team_id: i64) -> Result<Vec<i64>> {
    let scans = ids::<scan::Entity>(scan::Column::Id).filter(scan::Column::TeamId.eq(team_id));
    Ok(scans.into_tuple().all(&store.db).await?)
}

/// The hashes of a team's files that were last used up to `time`.
pub(crate) async fn unused_hashes(store: &Store, team_id: i64, time: i64) -> Result<Vec<String>> {
    let hashes = ids::<blob::Entity>(blob::Column::Hash)
        .filter(blob::Column::TeamId.eq(team_id))
        .filter(blob::Column::UsedAt.lte(time));
    Ok(hashes.into_tuple().all(&store.db).await?)
}

/// Deletes those of `hashes` that are still not used after `time`. `txn` holds the lock on the
/// team's uploads.
pub(crate) async fn unused_files(
    txn: &DatabaseTransaction,
    team_id: i64,
    hashes: &[String],
    time: i64,
) -> Result<()> {
    blobs::remove(txn, team_id, hashes, blob::Column::UsedAt.lte(time)).await
}

/// Deletes a team's streams that have no scan. `txn` holds the lock on the team's uploads.
pub(crate) async fn empty_streams(txn: &DatabaseTransaction, team_id: i64) -> Result<()> {
    let projects = ids::<project::Entity>(project::Column::Id);
    let projects = projects.filter(project::Column::TeamId.eq(team_id));
    let in_use = ids::<scan::Entity>(scan::Column::StreamId);
    let in_use = in_use.filter(scan::Column::TeamId.eq(team_id));
    stream::Entity::delete_many()
        .filter(stream::Column::ProjectId.in_subquery(projects.into_query()))
        .filter(stream::Column::Id.not_in_subquery(in_use.into_query()))
        .exec(txn)
        .await?;
    Ok(())
}

fn ids<E: EntityTrait>(column: E::Column) -> sea_orm::Select<E> {
    E::find().select_only().column(column)
}
