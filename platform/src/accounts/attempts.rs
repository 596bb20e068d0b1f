//! Limits on guessing. The counts are rows, so they hold across restarts and processes.
//!
//! A try is counted before it is judged, so that many at once cannot pass a limit together, and
//! given back if it was right.

use std::time::Duration;

use goosy_protocol::counted;

use crate::credential::Credential;
use crate::error::{Error, Result};
use crate::store::tables::attempt::Model;
use crate::store::{Store, attempts, now};

const WINDOW_SECONDS: i64 = 15 * 60;

/// So many tries in a window, for one subject.
pub(crate) struct Limit {
    subject: String,
    tries: i64,
}

impl Limit {
    /// The tightest is on a name from one network, so that a stranger cannot cheaply lock a
    /// person out.
    pub(crate) fn passwords(name: &str, network: &str) -> [Self; 3] {
        [
            Self::new(10, format!("password from {network} for {name}")),
            Self::new(100, format!("password from {network}")),
            Self::new(100, format!("password for {name}")),
        ]
    }

    /// Five tries at eight letters of twenty is the bound of RFC 8628, section 5.1.
    pub(crate) fn user_codes(user_id: i64) -> [Self; 1] {
        [Self::new(5, format!("user code by {user_id}"))]
    }

    /// For what anyone may start, and which costs a row or a request to a provider.
    pub(crate) fn starts(what: &str, network: &str) -> [Self; 1] {
        [Self::new(200, format!("{what} from {network}"))]
    }

    fn new(tries: i64, subject: String) -> Self {
        // Hashed, since people type passwords into the field for the name.
        let subject = Credential::from(subject).digest().into();
        Self { subject, tries }
    }
}

/// Counts one try against each of `limits`, or against none if any is used up.
pub(crate) async fn take(store: &Store, limits: &[Limit]) -> Result<()> {
    let txn = store.write().await?;
    for limit in limits {
        let row = attempts::live(&txn, &limit.subject).await?;
        let mut row = row.unwrap_or(Model {
            subject: limit.subject.clone(),
            tries: 0,
            expires_at: now() + WINDOW_SECONDS,
        });
        if row.tries >= limit.tries {
            let minutes = (row.expires_at - now()).unsigned_abs().div_ceil(60);
            let wait = counted(minutes as usize, "minute");
            let message = format!("there were too many attempts; try again in {wait}");
            let wait = Duration::from_secs((row.expires_at - now()).unsigned_abs());
            return Err(Error::limited(message, wait));
        }
        row.tries += 1;
        attempts::replace(&txn, row).await?;
    }
    Ok(txn.commit().await?)
}

/// Gives back one try only: a right guess between wrong ones must not wipe those out.
pub(crate) async fn give_back(store: &Store, limits: &[Limit]) -> Result<()> {
    attempts::decrement(store, limits.iter().map(|it| &*it.subject).collect()).await
}
