//! Looking up the holder of a stored token. `accounts` issues and revokes them.

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::tables::{token, user};
use super::{Store, now};
use crate::credential::Digest;
use crate::error::Result;
use crate::identity::{Identity, split_scopes};

/// A token's last use is written at most this often, in seconds.
const USE_PRECISION: i64 = 3600;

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
) -> Result<Option<token::Model>> {
    let query = token::Entity::find()
        .filter(token::Column::Digest.eq(digest))
        .filter(token::Column::Kind.is_in(kinds.iter().map(|kind| kind.as_str())))
        .filter(token::Column::ExpiresAt.gt(now()));
    Ok(query.one(db).await?)
}

pub(crate) async fn mark_used(db: &impl ConnectionTrait, id: i64) -> Result<()> {
    token::Entity::update_many()
        .col_expr(token::Column::UsedAt, Expr::value(now()))
        .filter(token::Column::Id.eq(id))
        .exec(db)
        .await?;
    Ok(())
}

/// Who may call the API with this token.
pub(crate) async fn identify(store: &Store, digest: Digest) -> Result<Option<Identity>> {
    let Some(token) = live(&store.db, digest, &[TokenKind::Ci, TokenKind::Access]).await? else {
        return Ok(None);
    };
    if token.used_at.is_none_or(|at| now() - at > USE_PRECISION) {
        // On a full disk, what is stored can still be read.
        if let Err(error) = mark_used(&store.writer, token.id).await {
            tracing::warn!(%error, "could not note a token's use");
        }
    }
    let user = user::Entity::find_by_id(token.user_id)
        .one(&store.db)
        .await?;
    let scopes = split_scopes(&token.scopes)?;
    Ok(user.filter(|user| !user.disabled).map(|user| Identity {
        user_id: user.id,
        team_id: user.team_id,
        scopes,
        expires_at: Some(token.expires_at),
    }))
}
