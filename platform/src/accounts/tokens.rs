//! Issuing, listing and revoking tokens.

use std::time::Duration;

use goosy_protocol::Scope;
use sea_orm::ActiveValue::Set;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder,
    QueryTrait, TransactionTrait,
};

use crate::credential::{Credential, Digest, random_hex};
use crate::error::{Error, Result};
use crate::identity::join_scopes;
use crate::store::tables::token::{ActiveModel, Column, Entity, Model};
use crate::store::tokens::{TokenKind, live};
use crate::store::{Store, audit, now, seconds};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_DAYS: u32 = 3650;
const MAX_NAME_CHARS: usize = 100;

/// What the tokens of one family have in common. They are revoked together.
pub(crate) struct Family {
    pub(crate) id: String,
    pub(crate) user_id: i64,
    pub(crate) name: String,
    pub(crate) scopes: String,
}

impl Family {
    pub(crate) fn new(user_id: i64, name: &str, scopes: &[Scope]) -> Self {
        Self {
            id: random_hex::<8>(),
            user_id,
            name: name.to_owned(),
            scopes: join_scopes(scopes),
        }
    }

    /// For the audit log.
    pub(super) fn describe(&self) -> String {
        format!("{} ({}) with {}", self.id, self.name, self.scopes)
    }

    pub(crate) async fn issue(
        &self,
        db: &impl ConnectionTrait,
        kind: TokenKind,
        lifetime: Duration,
    ) -> Result<Credential> {
        let token = Credential::token();
        let row = ActiveModel {
            user_id: Set(self.user_id),
            digest: Set(token.digest().into()),
            kind: Set(kind.as_str().to_owned()),
            family: Set(self.id.clone()),
            name: Set(self.name.clone()),
            scopes: Set(self.scopes.clone()),
            created_at: Set(now()),
            expires_at: Set(now() + seconds(lifetime)),
            ..Default::default()
        };
        Entity::insert(row).exec_without_returning(db).await?;
        Ok(token)
    }
}

impl From<Model> for Family {
    fn from(token: Model) -> Self {
        Self {
            id: token.family,
            user_id: token.user_id,
            name: token.name,
            scopes: token.scopes,
        }
    }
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

/// A token for CI.
/// With an `id`, a request that is repeated makes no second token.
pub(crate) async fn create(
    store: &Store,
    user_id: i64,
    name: &str,
    scopes: &[Scope],
    lifetime: Duration,
    id: Option<String>,
) -> Result<Credential> {
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control) {
        let message = format!("a token's name has 1 to {MAX_NAME_CHARS} printable characters");
        return Err(Error::invalid(message));
    }
    if scopes.is_empty() {
        return Err(Error::invalid("a token needs at least one scope"));
    }
    if lifetime.as_secs() == 0 || lifetime > DAY * MAX_DAYS {
        let message = format!("a token lasts from one second to {MAX_DAYS} days");
        return Err(Error::invalid(message));
    }
    let mut family = Family::new(user_id, name, scopes);
    let txn = store.write().await?;
    if let Some(id) = id {
        if Entity::find()
            .filter(Column::Family.eq(&id))
            .one(&txn)
            .await?
            .is_some()
        {
            return Err(Error::invalid(
                "this form has made its token already, which is not shown again; if it is lost, revoke it and make another",
            ));
        }
        family.id = id;
    }
    let token = family.issue(&txn, TokenKind::Ci, lifetime).await?;
    audit::record(&txn, Some(user_id), "token.create", family.describe()).await?;
    txn.commit().await?;
    Ok(token)
}

/// The live CI tokens and logins, newest first. A login is its current refresh token.
pub(crate) async fn list(store: &Store, user_id: Option<i64>) -> Result<Vec<Model>> {
    let of_kind = |kind: TokenKind| Column::Kind.eq(kind.as_str());
    let login = sea_orm::Condition::all()
        .add(of_kind(TokenKind::Refresh))
        .add(Column::UsedAt.is_null());
    let query = Entity::find()
        .filter(
            sea_orm::Condition::any()
                .add(of_kind(TokenKind::Ci))
                .add(login),
        )
        .filter(Column::ExpiresAt.gt(now()))
        .apply_if(user_id, |query, id| query.filter(Column::UserId.eq(id)))
        .order_by_desc(Column::Id);
    Ok(query.all(&store.db).await?)
}

/// Roughly when something that [`list`] gives was last used. A login in use is refreshed hourly.
pub(crate) fn last_use(token: &Model) -> Option<i64> {
    let is_login = token.kind == TokenKind::Refresh.as_str();
    token.used_at.or(is_login.then_some(token.created_at))
}

/// Revokes a family, if it is `owner`'s where that is given. False if there is none.
pub(crate) async fn revoke(
    db: &impl TransactionTrait<Transaction = DatabaseTransaction>,
    family: &str,
    owner: Option<i64>,
) -> Result<bool> {
    let delete = Entity::delete_many()
        .filter(Column::Family.eq(family))
        .apply_if(owner, |delete, id| delete.filter(Column::UserId.eq(id)));
    let txn = db.begin().await?;
    let revoked = delete.exec_with_returning(&txn).await?;
    let Some(token) = revoked.first() else {
        return Ok(false);
    };
    let is_session = revoked
        .iter()
        .all(|it| it.kind == TokenKind::Session.as_str());
    let action = if is_session {
        "session.end"
    } else {
        "token.revoke"
    };
    audit::record(&txn, Some(token.user_id), action, family).await?;
    txn.commit().await?;
    Ok(true)
}

/// A stored time as a day in UTC, such as `2031-04-09`.
pub(crate) fn day(at: i64) -> String {
    let time = std::time::UNIX_EPOCH + Duration::from_secs(at.unsigned_abs());
    let mut text = humantime::format_rfc3339_seconds(time).to_string();
    text.truncate("YYYY-MM-DD".len());
    text
}
