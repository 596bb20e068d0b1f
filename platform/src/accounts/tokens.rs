//! Issuing, checking and revoking tokens.

use std::time::Duration;

use goosy_protocol::Scope;
use sea_orm::{ConnectionTrait, DatabaseTransaction, TransactionTrait};

use crate::credential::{Credential, Digest, random_hex};
use crate::error::{Error, Result};
use crate::identity::{Identity, join_scopes, split_scopes};
use crate::store::tables::token::Model;
use crate::store::tokens::{self, TokenKind, live, mark_used};
use crate::store::{Store, audit, now, seconds, time, users};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_DAYS: u32 = 3650;
const MAX_NAME_CHARS: usize = 100;
/// A token's last use is written at most this often, in seconds.
const USE_PRECISION: i64 = 3600;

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
        let row = Model {
            id: 0,
            user_id: self.user_id,
            digest: token.digest().into(),
            kind: kind.as_str().to_owned(),
            family: self.id.clone(),
            name: self.name.clone(),
            scopes: self.scopes.clone(),
            created_at: now(),
            expires_at: now() + seconds(lifetime),
            used_at: None,
        };
        tokens::insert(db, row).await?;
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
    let user = users::by_id(&store.db, token.user_id).await?;
    let scopes = split_scopes(&token.scopes)?;
    Ok(user.filter(|user| !user.disabled).map(|user| Identity {
        user_id: user.id,
        team_id: user.team_id,
        scopes,
        expires_at: Some(token.expires_at),
    }))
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
        if tokens::has_family(&txn, &id).await? {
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

/// Roughly when something that [`tokens::list`] gives was last used. A login in use is refreshed hourly.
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
    let txn = db.begin().await?;
    let revoked = tokens::delete_family(&txn, family, owner).await?;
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
    let mut text = time(at);
    text.truncate("YYYY-MM-DD".len());
    text
}
