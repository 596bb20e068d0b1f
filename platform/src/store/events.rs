//! The rows of a finding's past: its changes of status, verdicts and verifications.

use goosy_protocol::FindingId;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{
    ColumnTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, Select,
};

use super::tables::{event, record};
use crate::error::Result;

pub(crate) const VERDICT: &str = "verdict";

pub(crate) const VERIFICATION: &str = "verification";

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
    copy!(event, events);
    copy!(record, records);
    Ok(())
}

pub(crate) fn events(project_id: i64, id: &FindingId) -> Select<event::Entity> {
    event::Entity::find()
        .filter(event::Column::ProjectId.eq(project_id))
        .filter(event::Column::FindingId.eq(id.as_str()))
}

pub(crate) fn records(project_id: i64, id: &FindingId) -> Select<record::Entity> {
    record::Entity::find()
        .filter(record::Column::ProjectId.eq(project_id))
        .filter(record::Column::FindingId.eq(id.as_str()))
}
