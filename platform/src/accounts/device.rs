//! The device grant of RFC 8628: a client asks, a person decides, and the client collects.

use std::fmt;
use std::time::Duration;

use goosy_protocol::{ErrorCode, Scope};

use super::attempts::{self, Limit};
use super::logins::{self, Tokens};
use crate::credential::{Credential, Digest, random_hex};
use crate::error::{Error, Result};
use crate::identity::{join_scopes, split_scopes};
use crate::store::tables::device_grant::Model;
use crate::store::{Store, audit, device_grants, now, seconds};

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
    let row = Model {
        id: 0,
        device_digest: device_code.digest().into(),
        user_code_digest: user_code.digest().into(),
        scopes: join_scopes(scopes),
        requester,
        approved_by: None,
        denied: false,
        poll_interval: seconds(INTERVAL),
        polled_at: None,
        expires_at: now() + seconds(LIFETIME),
    };
    device_grants::insert(store, row).await?;
    Ok((device_code, user_code))
}

/// The undecided login with this code. A miss counts against `user_id`.
pub(crate) async fn find(store: &Store, user_id: i64, code: &UserCode) -> Result<Model> {
    let limits = Limit::user_codes(user_id);
    attempts::take(store, &limits).await?;
    let grant = device_grants::with_user_code(store, code.digest()).await?;
    let grant = grant.filter(|it| it.approved_by.is_none() && !it.denied && it.expires_at > now());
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
            let is_same = |grant: &Model| match approve {
                true => grant.approved_by == Some(user_id),
                false => grant.denied,
            };
            let grant = device_grants::with_user_code(store, code.digest()).await?;
            let same = grant.filter(|it| is_same(it) && (was_shown || it.expires_at > now()));
            same.map(drop).ok_or(error)
        }
        decided => decided,
    }
}

async fn decide_first(store: &Store, user_id: i64, code: &UserCode, approve: bool) -> Result<()> {
    let grant = find(store, user_id, code).await?;
    let txn = store.write().await?;
    if !device_grants::decide(&txn, grant.id, approve.then_some(user_id)).await? {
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
    let Some(mut grant) = device_grants::with_device_code(&txn, device_code.digest()).await? else {
        return Ok(Poll::Unknown);
    };
    let answer = if grant.denied {
        Poll::Denied
    } else if grant.expires_at <= now() {
        Poll::Expired
    } else if let Some(user_id) = grant.approved_by {
        // The row stays for `decide`: expired, and under a code that nobody has.
        grant.expires_at = now();
        grant.device_digest = Credential::from(random_hex::<32>()).digest().into();
        device_grants::update(&txn, grant.clone()).await?;
        let scopes = split_scopes(&grant.scopes)?;
        Poll::Approved(logins::begin(&txn, user_id, &grant.requester, &scopes).await?)
    } else {
        let interval = grant.poll_interval;
        let is_early = grant.polled_at.is_some_and(|at| now() - at < interval);
        grant.polled_at = Some(now());
        if is_early {
            grant.poll_interval += SLOW_DOWN_SECONDS;
        }
        device_grants::update(&txn, grant).await?;
        if is_early {
            Poll::SlowDown
        } else {
            Poll::Pending
        }
    };
    txn.commit().await?;
    Ok(answer)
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
