//! The counts of tries at what can be guessed.

use sea_orm::sea_query::{Expr, ExprTrait as _, OnConflict};
use sea_orm::{ColumnTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter};

use super::tables::attempt::{Column, Entity, Model};
use super::{Store, now};
use crate::error::Result;

/// The count of `subject`, unless it has expired.
pub(crate) async fn live(txn: &DatabaseTransaction, subject: &str) -> Result<Option<Model>> {
    let row = Entity::find_by_id(subject).one(txn).await?;
    Ok(row.filter(|row| row.expires_at > now()))
}

pub(crate) async fn replace(txn: &DatabaseTransaction, row: Model) -> Result<()> {
    let mut replace = OnConflict::column(Column::Subject);
    replace.update_columns([Column::Tries, Column::ExpiresAt]);
    let insert = Entity::insert(row.into_active_model()).on_conflict(replace);
    insert.exec_without_returning(txn).await?;
    Ok(())
}

/// Takes one from each count that is above zero.
pub(crate) async fn decrement(store: &Store, subjects: Vec<&str>) -> Result<()> {
    Entity::update_many()
        .col_expr(Column::Tries, Expr::col(Column::Tries).sub(1))
        .filter(Column::Subject.is_in(subjects))
        .filter(Column::Tries.gt(0))
        .exec(&store.db)
        .await?;
    Ok(())
}
