//! Tokens, by their digests. `accounts` says who gets one and what it is good for.

use sea_orm::ActiveValue::NotSet;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QueryTrait,
};

use super::now;
use super::tables::token::{Column, Entity, Model};
use crate::credential::Digest;
use crate::error::Result;

/// What a stored token is good for. One kind never passes for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// Made by a person, to call the API.
    Ci,
    /// Made by a login, to call the API.
    Access,
    /// Exchanged, once, for a new access and refresh token.
    Refresh,
    /// A signed-in browser's cookie.
    Session,
    /// Exchanged, once, for a guest's cookie.
    Link,
    /// The cookie of a browser that came by a link, and may use only the dashboard.
    Guest,
}

impl TokenKind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Ci => "ci",
            Self::Access => "access",
            Self::Refresh => "refresh",
            Self::Session => "session",
            Self::Link => "link",
            Self::Guest => "guest",
        }
    }
}

/// The token with this digest, if it is of one of `kinds` and has not expired.
pub(crate) async fn live(
    db: &impl ConnectionTrait,
    digest: Digest,
    kinds: &[TokenKind],
) -> Result<Option<Model>> {
    let query = Entity::find()
        .filter(Column::Digest.eq(digest))
        .filter(Column::Kind.is_in(kinds.iter().map(|kind| kind.as_str())))
        .filter(Column::ExpiresAt.gt(now()));
    Ok(query.one(db).await?)
}

pub(crate) async fn mark_used(db: &impl ConnectionTrait, id: i64) -> Result<()> {
    Entity::update_many()
        .col_expr(Column::UsedAt, Expr::value(now()))
        .filter(Column::Id.eq(id))
        .exec(db)
        .await?;
    Ok(())
}

/// Adds `row` under a new id.
pub(crate) async fn insert(db: &impl ConnectionTrait, row: Model) -> Result<()> {
    let mut row = row.into_active_model();
    row.id = NotSet;
    Entity::insert(row).exec_without_returning(db).await?;
    Ok(())
}

/// Ends a live token, and gives it. Of several who ask at once, one gets it.
pub(crate) async fn take(
    db: &impl ConnectionTrait,
    digest: Digest,
    kind: TokenKind,
) -> Result<Option<Model>> {
    let Some(token) = live(db, digest, &[kind]).await? else {
        return Ok(None);
    };
    let deleted = Entity::delete_many().filter(Column::Digest.eq(&token.digest));
    Ok((deleted.exec(db).await?.rows_affected > 0).then_some(token))
}

/// When the CI token or the login that a family began with expires.
pub(crate) async fn end_of_family(db: &impl ConnectionTrait, family: &str) -> Result<Option<i64>> {
    let founders = [TokenKind::Ci, TokenKind::Refresh].map(TokenKind::as_str);
    let query = Entity::find()
        .filter(Column::Family.eq(family))
        .filter(Column::Kind.is_in(founders))
        .order_by_desc(Column::ExpiresAt);
    Ok(query.one(db).await?.map(|token| token.expires_at))
}

pub(crate) async fn has_family(db: &impl ConnectionTrait, family: &str) -> Result<bool> {
    let query = Entity::find().filter(Column::Family.eq(family));
    Ok(query.one(db).await?.is_some())
}

/// The live CI tokens and logins, newest first. A login is its current refresh token.
#[cfg(feature = "server")]
pub(crate) async fn list(store: &super::Store, user_id: Option<i64>) -> Result<Vec<Model>> {
    use sea_orm::sea_query::ExprTrait as _;

    let of_kind = |kind: TokenKind| Column::Kind.eq(kind.as_str());
    let login = of_kind(TokenKind::Refresh).and(Column::UsedAt.is_null());
    let query = Entity::find()
        .filter(of_kind(TokenKind::Ci).or(login))
        .filter(Column::ExpiresAt.gt(now()))
        .apply_if(user_id, |query, id| query.filter(Column::UserId.eq(id)))
        .order_by_desc(Column::Id);
    Ok(query.all(&store.db).await?)
}

/// Deletes a family's tokens, if they are `owner`'s where that is given, and gives them.
pub(crate) async fn delete_family(
    db: &impl ConnectionTrait,
    family: &str,
    owner: Option<i64>,
) -> Result<Vec<Model>> {
    let delete = Entity::delete_many()
        .filter(Column::Family.eq(family))
        .apply_if(owner, |delete, id| delete.filter(Column::UserId.eq(id)));
    Ok(delete.exec_with_returning(db).await?)
}

#[cfg(feature = "server")]
pub(crate) async fn delete_all_but(
    db: &impl ConnectionTrait,
    user_id: i64,
    kept: &[TokenKind],
) -> Result<()> {
    let delete = Entity::delete_many()
        .filter(Column::UserId.eq(user_id))
        .filter(Column::Kind.is_not_in(kept.iter().map(|kind| kind.as_str())));
    delete.exec(db).await?;
    Ok(())
}
