//! The device grant of RFC 8628: a client asks, a person decides, and the client collects.

use std::fmt;
use std::time::Duration;

use goosy_protocol::{ErrorCode, Scope};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, IntoActiveModel, QueryFilter};

use super::attempts::{self, Limit};
use super::logins::{self, Tokens};
use crate::credential::{Credential, Digest, random_hex};
use crate::error::{Error, Result};
use crate::identity::{join_scopes, split_scopes};
use crate::store::tables::device_grant::{ActiveModel, Column, Entity, Model};
use crate::store::{Store, audit, now, seconds};

pub(crate) const LIFETIME: Duration = Duration::from_secs(10 * 60);
pub(crate) const INTERVAL: Duration = Duration::from_secs(2);
const SLOW_DOWN_SECONDS: i64 = 5;
/// No vowels, so no words, and no digits to mistake for letters.
const ALPHABET: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
const CODE_LETTERS: usize = 8;

/// What a person types. It shows as `WDJB-MJHT`.
pub(crate) struct UserCode(String);

/// The answer to a client's poll.
pub(crate) enum Poll {
    Pending,
    SlowDown,
    Denied,
    Expired,
    /// Never issued, collected already, or long expired.
    Unknown,
    Approved(Tokens),
}

/// Starts a login, and gives its device code and user code.
pub(crate) async fn start(
    store: &Store,
    scopes: &[Scope],
    requester: String,
) -> Result<(Credential, UserCode)> {
    let (device_code, user_code) = (Credential::from(random_hex::<32>()), UserCode::random());
    let row = ActiveModel {
        device_digest: Set(device_code.digest().into()),
        user_code_digest: Set(user_code.digest().into()),
        scopes: Set(join_scopes(scopes)),
        requester: Set(requester),
        denied: Set(false),
        poll_interval: Set(seconds(INTERVAL)),
        expires_at: Set(now() + seconds(LIFETIME)),
        ..Default::default()
    };
    Entity::insert(row)
        .exec_without_returning(&store.db)
        .await?;
    Ok((device_code, user_code))
}

/// The undecided login with this code. A miss counts against `user_id`.
pub(crate) async fn find(store: &Store, user_id: i64, code: &UserCode) -> Result<Model> {
    let limits = Limit::user_codes(user_id);
    attempts::take(store, &limits).await?;
    let query = Entity::find().filter(Column::UserCodeDigest.eq(code.digest()));
    let grant = query.filter(undecided()).one(&store.db).await?;
    let grant = grant.ok_or_else(no_such_code)?;
    attempts::give_back(store, &limits).await?;
    Ok(grant)
}

/// The first decision stands. Making it again, as a double click does, is no error. Once
/// the login is collected its code is spent, except to a form that `was_shown` while it was pending.
pub(crate) async fn decide(
    store: &Store,
    user_id: i64,
    code: &UserCode,
    approve: bool,
    was_shown: bool,
) -> Result<()> {
    match decide_first(store, user_id, code, approve).await {
        Err(error) if error.0.code == ErrorCode::NotFound => {
            let unexpired = (!was_shown).then(|| Column::ExpiresAt.gt(now()));
            let same = Entity::find()
                .filter(Column::UserCodeDigest.eq(code.digest()))
                .filter(Condition::all().add_option(unexpired))
                .filter(match approve {
                    true => Column::ApprovedBy.eq(user_id),
                    false => Column::Denied.eq(true),
                });
            same.one(&store.db).await?.map(drop).ok_or(error)
        }
        decided => decided,
    }
}

async fn decide_first(store: &Store, user_id: i64, code: &UserCode, approve: bool) -> Result<()> {
    let grant = find(store, user_id, code).await?;
    let update = Entity::update_many()
        .col_expr(Column::ApprovedBy, Expr::value(approve.then_some(user_id)))
        .col_expr(Column::Denied, Expr::value(!approve))
        .filter(Column::Id.eq(grant.id))
        .filter(undecided());
    let txn = store.write().await?;
    if update.exec(&txn).await?.rows_affected == 0 {
        return Err(no_such_code());
    }
    let action = if approve {
        "login.approve"
    } else {
        "login.deny"
    };
    let detail = format!("from {} with {}", grant.requester, grant.scopes);
    audit::record(&txn, Some(user_id), action, detail).await?;
    Ok(txn.commit().await?)
}

/// An approved login is handed over once.
pub(crate) async fn poll(store: &Store, device_code: &Credential) -> Result<Poll> {
    let txn = store.write().await?;
    let query = Entity::find().filter(Column::DeviceDigest.eq(device_code.digest()));
    let Some(grant) = query.one(&txn).await? else {
        return Ok(Poll::Unknown);
    };
    let answer = if grant.denied {
        Poll::Denied
    } else if grant.expires_at <= now() {
        Poll::Expired
    } else if let Some(user_id) = grant.approved_by {
        // The row stays for `decide`: expired, and under a code that nobody has.
        let mut row = grant.clone().into_active_model();
        row.expires_at = Set(now());
        row.device_digest = Set(Credential::from(random_hex::<32>()).digest().into());
        Entity::update(row).exec(&txn).await?;
        let scopes = split_scopes(&grant.scopes)?;
        Poll::Approved(logins::begin(&txn, user_id, &grant.requester, &scopes).await?)
    } else {
        let interval = grant.poll_interval;
        let is_early = grant.polled_at.is_some_and(|at| now() - at < interval);
        let mut row = grant.into_active_model();
        row.polled_at = Set(Some(now()));
        if is_early {
            row.poll_interval = Set(interval + SLOW_DOWN_SECONDS);
        }
        Entity::update(row).exec(&txn).await?;
        if is_early {
            Poll::SlowDown
        } else {
            Poll::Pending
        }
    };
    txn.commit().await?;
    Ok(answer)
}

fn undecided() -> Condition {
    Condition::all()
        .add(Column::ApprovedBy.is_null())
        .add(Column::Denied.eq(false))
        .add(Column::ExpiresAt.gt(now()))
}

fn no_such_code() -> Error {
    Error::not_found("that code is wrong, used or expired; check it, or start the login again")
}

impl UserCode {
    /// Case, spaces and punctuation do not count.
    pub(crate) fn parse(typed: &str) -> Result<Self> {
        let letters = typed.chars().filter(|c| c.is_alphanumeric());
        let code: String = letters.map(|c| c.to_ascii_uppercase()).collect();
        if code.len() != CODE_LETTERS || !code.bytes().all(|byte| ALPHABET.contains(&byte)) {
            return Err(Error::invalid(
                "a code has eight letters, with no vowel or digit, like WDJB-MJHT",
            ));
        }
        Ok(Self(code))
    }

    fn random() -> Self {
        let letter = |_| char::from(ALPHABET[rand::random_range(..ALPHABET.len())]);
        Self((0..CODE_LETTERS).map(letter).collect())
    }

    fn digest(&self) -> Digest {
        Credential::from(self.0.clone()).digest()
    }
}

impl fmt::Display for UserCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (front, back) = self.0.split_at(CODE_LETTERS / 2);
        write!(f, "{front}-{back}")
    }
}
