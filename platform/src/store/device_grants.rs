//! Logins that a client has asked for, and what a person has decided of each.

use sea_orm::ActiveValue::NotSet;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, DatabaseTransaction, EntityTrait, IntoActiveModel,
    QueryFilter,
};

use super::tables::device_grant::{Column, Entity, Model};
use super::{Store, now};
use crate::credential::Digest;
use crate::error::Result;

/// Adds `row` under a new id.
pub(crate) async fn insert(store: &Store, row: Model) -> Result<()> {
    let mut row = row.into_active_model();
    row.id = NotSet;
    Entity::insert(row)
        .exec_without_returning(&store.db)
        .await?;
    Ok(())
}

/// `txn` holds the lock on accounts, as it did when `row` was read.
pub(crate) async fn update(txn: &DatabaseTransaction, row: Model) -> Result<()> {
    row.into_active_model().reset_all().update(txn).await?;
    Ok(())
}

pub(crate) async fn with_device_code(
    txn: &DatabaseTransaction,
    code: Digest,
) -> Result<Option<Model>> {
    let query = Entity::find().filter(Column::DeviceDigest.eq(code));
    Ok(query.one(txn).await?)
}

pub(crate) async fn with_user_code(store: &Store, code: Digest) -> Result<Option<Model>> {
    let query = Entity::find().filter(Column::UserCodeDigest.eq(code));
    Ok(query.one(&store.db).await?)
}

/// Denies a login, unless it is `approved_by` someone. False if it was decided or has expired.
pub(crate) async fn decide(
    txn: &DatabaseTransaction,
    id: i64,
    approved_by: Option<i64>,
) -> Result<bool> {
    let undecided = Condition::all()
        .add(Column::ApprovedBy.is_null())
        .add(Column::Denied.eq(false))
        .add(Column::ExpiresAt.gt(now()));
    let update = Entity::update_many()
        .col_expr(Column::ApprovedBy, Expr::value(approved_by))
        .col_expr(Column::Denied, Expr::value(approved_by.is_none()))
        .filter(Column::Id.eq(id))
        .filter(undecided);
    Ok(update.exec(txn).await?.rows_affected > 0)
}

pub(crate) async fn delete_approved_by(txn: &DatabaseTransaction, user_id: i64) -> Result<()> {
    let delete = Entity::delete_many().filter(Column::ApprovedBy.eq(user_id));
    delete.exec(txn).await?;
    Ok(())
}
