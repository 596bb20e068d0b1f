//! A login as it is stored.

use std::time::SystemTime;

use oauth2::{AccessToken, RefreshToken};
use serde::{Deserialize, Serialize};

/// A token that would expire on its way is refreshed before it is sent.
const EXPIRY_MARGIN_SECONDS: u64 = 10;

/// The tokens of one login. Neither prints.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) access_token: AccessToken,
    pub(crate) refresh_token: Option<RefreshToken>,
    /// In seconds since the epoch.
    pub(crate) expires_at: Option<u64>,
}

impl Login {
    pub(crate) fn is_expired(&self) -> bool {
        self.expires_at
            .is_some_and(|at| at <= now() + EXPIRY_MARGIN_SECONDS)
    }
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

/// A login as the configuration file has it. The file's version covers the keyring's entry too.
#[derive(Serialize, Deserialize)]
#[serde(tag = "store", rename_all = "snake_case")]
pub(crate) enum StoredLogin {
    File(Login),
    Keyring,
}
