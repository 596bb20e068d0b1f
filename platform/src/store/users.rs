//! Teams and their members.

use sea_orm::ActiveValue::Set;
use sea_orm::{ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::tables::{team, user};
use super::{Store, now};
use crate::error::{Error, Result};

/// The embedded platform's user and team. No account can be given this name.
pub(crate) const LOCAL: &str = "(local)";

pub(crate) struct NewUser {
    pub(crate) name: String,
    pub(crate) password_hash: Option<String>,
    pub(crate) oidc_identity: Option<String>,
}

pub(crate) async fn by_id(db: &impl ConnectionTrait, id: i64) -> Result<Option<user::Model>> {
    Ok(user::Entity::find_by_id(id).one(db).await?)
}

#[cfg(feature = "server")]
pub(crate) async fn with_identity(
    db: &impl ConnectionTrait,
    oidc_identity: &str,
) -> Result<Option<user::Model>> {
    let query = user::Entity::find().filter(user::Column::OidcIdentity.eq(oidc_identity));
    Ok(query.one(db).await?)
}

/// Every user but [`LOCAL`], by name.
#[cfg(feature = "server")]
pub(crate) async fn all(store: &Store) -> Result<Vec<user::Model>> {
    let query = user::Entity::find().filter(user::Column::Name.ne(LOCAL));
    let query = sea_orm::QueryOrder::order_by_asc(query, user::Column::Name);
    Ok(query.all(&store.db).await?)
}

#[cfg(feature = "server")]
pub(crate) async fn any_has_password(store: &Store) -> Result<bool> {
    let query = user::Entity::find().filter(user::Column::PasswordHash.is_not_null());
    Ok(query.one(&store.db).await?.is_some())
}

#[cfg(feature = "server")]
pub(crate) async fn set(
    db: &impl ConnectionTrait,
    id: i64,
    column: user::Column,
    value: impl Into<sea_orm::Value>,
) -> Result<()> {
    let update = user::Entity::update_many().col_expr(column, value.into().into());
    update.filter(user::Column::Id.eq(id)).exec(db).await?;
    Ok(())
}

pub(crate) async fn named(db: &impl ConnectionTrait, name: &str) -> Result<Option<user::Model>> {
    let query = user::Entity::find().filter(user::Column::Name.eq(name));
    Ok(query.one(db).await?)
}

pub(crate) async fn team_named(
    db: &impl ConnectionTrait,
    name: &str,
) -> Result<Option<team::Model>> {
    let query = team::Entity::find().filter(team::Column::Name.eq(name));
    Ok(query.one(db).await?)
}

/// The team with this name, which is created if need be.
pub(crate) async fn team(db: &impl ConnectionTrait, name: &str) -> Result<team::Model> {
    if let Some(team) = team_named(db, name).await? {
        return Ok(team);
    }
    let team = team::ActiveModel {
        name: Set(name.to_owned()),
        ..Default::default()
    };
    Ok(team.insert(db).await?)
}

pub(crate) async fn with_team(store: &Store, id: i64) -> Result<(user::Model, team::Model)> {
    let gone = || Error::not_found("the user no longer exists");
    let user = by_id(&store.db, id).await?.ok_or_else(gone)?;
    let team = team::Entity::find_by_id(user.team_id)
        .one(&store.db)
        .await?;
    Ok((user, team.ok_or_else(gone)?))
}

/// Adds `user` to `team`, which is created if need be.
pub(crate) async fn insert(
    db: &impl ConnectionTrait,
    user: NewUser,
    team: &str,
) -> Result<user::Model> {
    let user = user::ActiveModel {
        team_id: Set(self::team(db, team).await?.id),
        name: Set(user.name),
        password_hash: Set(user.password_hash),
        oidc_identity: Set(user.oidc_identity),
        disabled: Set(false),
        created_at: Set(now()),
        ..Default::default()
    };
    Ok(user.insert(db).await?)
}

/// The owner of the data directory, who has no way to sign in.
pub(crate) async fn local(store: &Store) -> Result<user::Model> {
    if let Some(user) = named(&store.db, LOCAL).await? {
        return Ok(user);
    }
    let txn = store.write().await?;
    let user = match named(&txn, LOCAL).await? {
        Some(user) => user,
        None => {
            let user = NewUser {
                name: LOCAL.to_owned(),
                password_hash: None,
                oidc_identity: None,
            };
            insert(&txn, user, LOCAL).await?
        }
    };
    txn.commit().await?;
    Ok(user)
}
