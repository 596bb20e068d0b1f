//! The bytes that a team's scans take besides their files, kept as a sum that is cheap to read.
//!
//! Each change locks the team's row, and so comes late in its transaction.

use std::collections::BTreeMap;

use sea_orm::sea_query::{Expr, ExprTrait as _, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, DeleteMany, EntityTrait, QueryFilter,
    QueryTrait,
};

use super::tables::scan::{Column, Entity, Model};
use super::tables::team;
use crate::error::Result;

/// The bytes of a team's files and scans together.
pub(crate) async fn of_team(db: &impl ConnectionTrait, team_id: i64) -> Result<u64> {
    let team = team::Entity::find_by_id(team_id).one(db).await?;
    Ok(team.map_or(0, |it| (it.stored_bytes + it.scan_bytes).unsigned_abs()))
}

/// Notes that `scan` has come to store `bytes` more.
pub(crate) async fn add(txn: &DatabaseTransaction, scan: &Model, bytes: usize) -> Result<()> {
    if scan.embedded {
        return Ok(());
    }
    let sum = Expr::col(Column::StoredBytes).add(bytes as i64);
    let update = Entity::update_many().col_expr(Column::StoredBytes, sum);
    // Retention may have removed it already.
    match update
        .filter(Column::Id.eq(scan.id))
        .exec(txn)
        .await?
        .rows_affected
    {
        0 => Ok(()),
        _ => count(txn, scan.team_id, bytes as i64).await,
    }
}

/// The one way to delete scans, since their teams' sums must follow.
pub(super) async fn delete(txn: &DatabaseTransaction, scans: DeleteMany<Entity>) -> Result<()> {
    let mut delete = scans.into_query();
    delete.returning(Query::returning().columns([Column::TeamId, Column::StoredBytes]));
    let mut freed = BTreeMap::<i64, i64>::new();
    for row in txn.query_all(&delete).await? {
        let (team_id, bytes): (i64, i64) = row.try_get_many_by_index()?;
        *freed.entry(team_id).or_default() += bytes;
    }
    for (team_id, bytes) in freed {
        count(txn, team_id, -bytes).await?;
    }
    Ok(())
}

async fn count(txn: &DatabaseTransaction, team_id: i64, bytes: i64) -> Result<()> {
    use team::Column::{Id, ScanBytes};
    if bytes != 0 {
        let sum = Expr::col(ScanBytes).add(bytes);
        let update = team::Entity::update_many().col_expr(ScanBytes, sum);
        update.filter(Id.eq(team_id)).exec(txn).await?;
    }
    Ok(())
}
