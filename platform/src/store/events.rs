//! The rows of a finding's past: its changes of status, verdicts and verifications.

use goosy_protocol::{Finding, FindingId};
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter,
    QueryOrder, QuerySelect, Select,
};

use super::BATCH;
use super::tables::{event, record};
use crate::error::Result;

pub(crate) const VERDICT: &str = "verdict";

pub(crate) const VERIFICATION: &str = "verification";

/// A finding's changes of status, the newest first.
pub(crate) async fn changes(
    db: &impl ConnectionTrait,
    project_id: i64,
    id: &FindingId,
    most: u64,
) -> Result<Vec<event::Model>> {
    let query = events_of(project_id, id).order_by_desc(event::Column::Id);
    Ok(query.limit(most).all(db).await?)
}

/// A finding's records of one kind, the newest first.
pub(crate) async fn records(
    db: &impl ConnectionTrait,
    project_id: i64,
    id: &FindingId,
    kind: &str,
    most: Option<u64>,
) -> Result<Vec<record::Model>> {
    let query = records_of(project_id, id)
        .filter(record::Column::Kind.eq(kind))
        .order_by_desc(record::Column::Id);
    Ok(query.limit(most).all(db).await?)
}

/// The verdicts on any of `findings`. Of those on one finding, the newest comes first.
pub(crate) async fn verdicts(
    db: &impl ConnectionTrait,
    project_id: i64,
    findings: &[Finding],
) -> Result<Vec<record::Model>> {
    let mut rows = Vec::new();
    for batch in findings.chunks(BATCH) {
        let query = record::Entity::find()
            .filter(record::Column::ProjectId.eq(project_id))
            .filter(record::Column::FindingId.is_in(batch.iter().map(|it| it.id.as_str())))
            .filter(record::Column::Kind.eq(VERDICT))
            .order_by_desc(record::Column::Id);
        rows.extend(query.all(db).await?);
    }
    Ok(rows)
}

/// Adds `row` under a new id.
pub(crate) async fn add_record(db: &impl ConnectionTrait, row: record::Model) -> Result<()> {
    let mut row = row.into_active_model();
    row.id = NotSet;
    record::Entity::insert(row)
        .exec_without_returning(db)
        .await?;
    Ok(())
}

/// Gives a renamed finding its past, unless it has one under the new id.
pub(crate) async fn copy(
    txn: &DatabaseTransaction,
    project_id: i64,
    old: &FindingId,
    new: &FindingId,
) -> Result<()> {
    macro_rules! copy {
        ($table:ident, $rows:ident) => {
            let rows = $rows(project_id, old)
                .order_by_asc($table::Column::Id)
                .all(txn)
                .await?;
            if !rows.is_empty() && $rows(project_id, new).one(txn).await?.is_none() {
                for row in rows {
                    let mut row = row.into_active_model();
                    (row.id, row.finding_id) = (NotSet, Set(new.to_string()));
                    $table::Entity::insert(row)
                        .exec_without_returning(txn)
                        .await?;
                }
            }
        };
    }
    copy!(event, events_of);
    copy!(record, records_of);
    Ok(())
}

fn events_of(project_id: i64, id: &FindingId) -> Select<event::Entity> {
    event::Entity::find()
        .filter(event::Column::ProjectId.eq(project_id))
        .filter(event::Column::FindingId.eq(id.as_str()))
}

fn records_of(project_id: i64, id: &FindingId) -> Select<record::Entity> {
    record::Entity::find()
        .filter(record::Column::ProjectId.eq(project_id))
        .filter(record::Column::FindingId.eq(id.as_str()))
}
