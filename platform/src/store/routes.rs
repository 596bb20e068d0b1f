//! A scan's route table, kept as one row.

use goosy_protocol::{Gap, Route};
use sea_orm::ActiveValue::Set;
use sea_orm::{DatabaseTransaction, EntityTrait};
use serde::{Deserialize, Serialize};

use super::Store;
use super::tables::{route_table, scan};
use crate::error::{Error, Result};

/// The ways into a scan's target.
#[derive(Serialize, Deserialize)]
pub(crate) struct RouteTable {
    pub(crate) routes: Vec<Route>,
    /// Of the whole workspace, since a route's checks may be written anywhere in it.
    pub(crate) gaps: Vec<Gap>,
}

/// Gives the bytes that it takes.
pub(crate) async fn insert(
    txn: &DatabaseTransaction,
    scan_id: i64,
    table: &RouteTable,
) -> Result<usize> {
    let data = super::pack(table)?;
    let bytes = data.len();
    let row = route_table::ActiveModel {
        scan_id: Set(scan_id),
        data: Set(data),
    };
    let insert = route_table::Entity::insert(row);
    insert.exec_without_returning(txn).await?;
    Ok(bytes)
}

/// That of a completed scan. Having none is an error, which cannot be taken for having no routes.
pub(crate) async fn table(store: &Store, scan: &scan::Model) -> Result<RouteTable> {
    let row = route_table::Entity::find_by_id(scan.id)
        .one(&store.db)
        .await?;
    let row = row.ok_or_else(|| {
        Error::not_found(format!(
            "the scan {} did not look for routes: it left code out, or an older version made it; scan again",
            scan.public_id
        ))
    })?;
    super::unpack(&row.data)
}
