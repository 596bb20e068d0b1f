//! What the next scan of each stream is compared with.

use goosy_protocol::Entry;
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::OnConflict;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait,
};

use super::tables::baseline::{ActiveModel, Column, Entity, Model};
use super::tables::{scan, stream};
use crate::error::Result;

pub(crate) async fn of_stream(db: &impl ConnectionTrait, stream_id: i64) -> Result<Option<Model>> {
    Ok(Entity::find_by_id(stream_id).one(db).await?)
}

/// Of a project's baselines that have a finding, the one that moved longest ago.
pub(crate) async fn oldest_with(
    db: &impl ConnectionTrait,
    project_id: i64,
    finding_id: &str,
) -> Result<Option<Model>> {
    let streams = stream::Entity::find()
        .select_only()
        .column(stream::Column::Id)
        .filter(stream::Column::ProjectId.eq(project_id));
    let query = Entity::find()
        .filter(Column::StreamId.in_subquery(streams.into_query()))
        .filter(Column::Entries.contains(format!("\"id\":\"{finding_id}\"")))
        .order_by_asc(Column::ScanId);
    Ok(query.one(db).await?)
}

/// Makes `entries` the baseline of the stream of `scan`.
pub(crate) async fn replace(
    txn: &DatabaseTransaction,
    scan: &scan::Model,
    entries: &[Entry],
) -> Result<()> {
    let row = ActiveModel {
        stream_id: Set(scan.stream_id),
        scan_id: Set(scan.id),
        entries: Set(serde_json::to_string(entries)?),
    };
    let mut replace = OnConflict::column(Column::StreamId);
    replace.update_columns([Column::ScanId, Column::Entries]);
    let insert = Entity::insert(row).on_conflict(replace);
    insert.exec_without_returning(txn).await?;
    Ok(())
}

impl Model {
    pub(crate) fn entries(&self) -> Result<Vec<Entry>> {
        Ok(serde_json::from_str(&self.entries)?)
    }
}
