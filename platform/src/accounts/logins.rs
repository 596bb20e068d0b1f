//! A login is a family of tokens: short-lived access tokens, and a refresh token that is replaced
//! each time it is used. A second use means that it was copied, and ends the family (RFC 9700).

use std::time::Duration;

use goosy_protocol::Scope;
use sea_orm::ConnectionTrait;

use super::tokens::{self, DAY, Family};
use crate::credential::Credential;
use crate::error::Result;
use crate::identity::{join_scopes, split_scopes};
use crate::store::tokens::{TokenKind, live, mark_used};
use crate::store::{Store, audit, now};

const ACCESS_LIFETIME: Duration = Duration::from_secs(3600);
/// Refreshing does not extend it, so that everyone proves who they are from time to time.
const LOGIN_DAYS: u32 = 90;

/// What a client gets from a login or a refresh.
pub(crate) struct Tokens {
    pub(crate) access: Credential,
    pub(crate) refresh: Credential,
    /// The access token's lifetime and scopes.
    pub(crate) expires_in: Duration,
    pub(crate) scopes: String,
}

/// What became of a refresh.
pub(crate) enum Refresh {
    Rotated(Tokens),
    Unknown,
    Reused,
    /// It asked for a scope that the login lacks.
    Widened,
}

pub(super) async fn begin(
    db: &impl ConnectionTrait,
    user_id: i64,
    requester: &str,
    scopes: &[Scope],
) -> Result<Tokens> {
    let family = Family::new(user_id, &format!("login from {requester}"), scopes);
    audit::record(db, Some(user_id), "login.start", family.describe()).await?;
    issue(db, family, DAY * LOGIN_DAYS, scopes).await
}

/// With `narrowed`, the new access token has only those scopes.
pub(crate) async fn refresh(
    store: &Store,
    token: &Credential,
    narrowed: Option<Vec<Scope>>,
) -> Result<Refresh> {
    let txn = store.write().await?;
    let Some(row) = live(&txn, token.digest(), &[TokenKind::Refresh]).await? else {
        return Ok(Refresh::Unknown);
    };
    if row.used_at.is_some() {
        audit::record(&txn, Some(row.user_id), "login.reuse", &row.family).await?;
        tokens::revoke(&txn, &row.family, None).await?;
        txn.commit().await?;
        tracing::warn!(
            login = row.family,
            "a refresh token was used twice; its login is revoked"
        );
        return Ok(Refresh::Reused);
    }
    let granted = split_scopes(&row.scopes)?;
    let scopes = narrowed.as_ref().unwrap_or(&granted);
    if !scopes.iter().all(|scope| granted.contains(scope)) {
        return Ok(Refresh::Widened);
    }
    mark_used(&txn, row.id).await?;
    let remaining = Duration::from_secs((row.expires_at - now()).try_into().unwrap_or_default());
    let tokens = issue(&txn, Family::from(row), remaining, scopes).await?;
    txn.commit().await?;
    Ok(Refresh::Rotated(tokens))
}

/// Ends the login or CI token that `token` belongs to, if there is one.
pub(crate) async fn revoke(store: &Store, token: &Credential) -> Result<()> {
    let kinds = [TokenKind::Refresh, TokenKind::Access, TokenKind::Ci];
    if let Some(row) = live(&store.db, token.digest(), &kinds).await? {
        tokens::revoke(&store.db, &row.family, None).await?;
    }
    Ok(())
}

async fn issue(
    db: &impl ConnectionTrait,
    mut family: Family,
    remaining: Duration,
    access_scopes: &[Scope],
) -> Result<Tokens> {
    let refresh = family.issue(db, TokenKind::Refresh, remaining).await?;
    family.scopes = join_scopes(access_scopes);
    let expires_in = ACCESS_LIFETIME.min(remaining);
    Ok(Tokens {
        access: family.issue(db, TokenKind::Access, expires_in).await?,
        refresh,
        expires_in,
        scopes: family.scopes,
    })
}
