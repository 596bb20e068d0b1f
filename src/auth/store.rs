//! Where the login to one platform is kept: the system's keyring, or the configuration file.
//!
//! The file always records which, so that a keyring out of reach is told from no login at all.

use std::path::PathBuf;
use std::time::Duration;

use goosy_protocol::{ApiError, ErrorCode};

use crate::config::login::{Login, StoredLogin};
use crate::config::{self, Config, Locked};
use crate::settings::{ApiBase, Settings, StoreChoice};

const KEYRING_SERVICE: &str = "goosy-mcp";
/// A locked keyring asks for its password, and there may be nobody to answer.
const KEYRING_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Store {
    file: PathBuf,
    base: String,
    choice: StoreChoice,
}

impl Store {
    pub(crate) fn new(settings: &Settings, base: &ApiBase) -> Self {
        Self {
            file: settings.config_file.clone(),
            base: base.to_string(),
            choice: settings.credential_store,
        }
    }

    pub(super) async fn with_lock<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        work: impl FnOnce(Locked) -> F,
    ) -> Result<T, ApiError> {
        config::with_lock(&self.file, work).await
    }

    /// Where the login is, in words.
    pub(crate) fn place(&self) -> Result<Option<String>, ApiError> {
        Ok(self.stored()?.map(|stored| match stored {
            StoredLogin::File(_) => self.file.display().to_string(),
            StoredLogin::Keyring => "the system's keyring".into(),
        }))
    }

    pub(crate) async fn load(&self) -> Result<Option<Login>, ApiError> {
        match self.stored()? {
            None => Ok(None),
            Some(StoredLogin::File(login)) => Ok(Some(login)),
            Some(StoredLogin::Keyring) => {
                let text = self.keyring(|entry| entry.get_password()).await;
                let login = text.and_then(|text| {
                    serde_json::from_str(&text).map_err(|_| "its entry is damaged".to_owned())
                });
                login.map(Some).map_err(|why| {
                    let message = format!(
                        "The login to {} is in the system's keyring, which cannot be read ({why}). \
                         Unlock it, or log in again with GOOSY_CREDENTIAL_STORE=file.",
                        self.base
                    );
                    ApiError::new(ErrorCode::AuthRequired, message)
                })
            }
        }
    }

    /// Keeps a new login, where `GOOSY_CREDENTIAL_STORE` says.
    pub(crate) async fn save(&self, lock: &Locked, login: &Login) -> Result<(), ApiError> {
        if self.choice == StoreChoice::File {
            self.forget_in_keyring().await?;
        }
        self.write(lock, login, self.choice).await
    }

    /// Keeps rotated tokens where the old ones were. Those are spent, so if the keyring has
    /// stopped working the file serves, unless the user forbids it.
    pub(super) async fn replace(&self, lock: &Locked, login: &Login) -> Result<(), ApiError> {
        let choice = match (self.stored()?, self.choice) {
            (Some(StoredLogin::File(_)), _) => StoreChoice::File,
            (_, StoreChoice::Keyring) => StoreChoice::Keyring,
            _ => StoreChoice::Auto,
        };
        self.write(lock, login, choice).await
    }

    pub(super) async fn delete(&self, lock: &Locked) -> Result<(), ApiError> {
        self.forget_in_keyring().await?;
        lock.update(|config| drop(config.logins.remove(&self.base)))
    }

    /// Fails now, before a person has approved a login, if it could not then be kept.
    pub(crate) async fn check_writable(&self) -> Result<(), ApiError> {
        if self.choice == StoreChoice::Keyring {
            Self::probe_keyring()
                .await
                .map_err(|why| no_keyring(&why))?;
        }
        self.with_lock(|_| async { self.stored().map(drop) }).await
    }

    /// Whether a keyring can be written and read back. Reading alone cannot tell: with no unlocked
    /// collection, it only says that there is no entry.
    pub(crate) async fn probe_keyring() -> Result<(), String> {
        let account = format!("probe {}", std::process::id());
        in_keyring(account, |entry| {
            entry.set_password("probe")?;
            entry.get_password().and(entry.delete_credential())
        })
        .await
    }

    async fn write(&self, lock: &Locked, login: &Login, to: StoreChoice) -> Result<(), ApiError> {
        let mut stored = StoredLogin::File(login.clone());
        if to != StoreChoice::File {
            let text = serde_json::to_string(login)
                .map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))?;
            match self.keyring(move |entry| entry.set_password(&text)).await {
                Ok(()) => stored = StoredLogin::Keyring,
                Err(why) if to == StoreChoice::Keyring => return Err(no_keyring(&why)),
                Err(why) => tracing::debug!(why, "no keyring; the login goes in the file"),
            }
        }
        lock.update(|config| drop(config.logins.insert(self.base.clone(), stored)))
    }

    async fn forget_in_keyring(&self) -> Result<(), ApiError> {
        if let Some(StoredLogin::Keyring) = self.stored()?
            && let Err(why) = self.keyring(|entry| entry.delete_credential()).await
        {
            tracing::warn!(
                "the keyring may still hold an old login to {}: {why}",
                self.base
            );
        }
        Ok(())
    }

    fn stored(&self) -> Result<Option<StoredLogin>, ApiError> {
        Ok(Config::read(&self.file)?.logins.remove(&self.base))
    }

    async fn keyring<T: Send + 'static>(
        &self,
        work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        // Two configuration files have two locks, so they must not share a refresh token.
        in_keyring(format!("{} ({})", self.base, self.file.display()), work).await
    }
}

fn no_keyring(why: &str) -> ApiError {
    let message = format!(
        "GOOSY_CREDENTIAL_STORE asks for the keyring, and none works here ({why}). Unlock one, or \
         set the variable to `file`."
    );
    ApiError::new(ErrorCode::InvalidArgument, message)
}

async fn in_keyring<T: Send + 'static>(
    account: String,
    work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<T, String> {
    let task = tokio::task::spawn_blocking(move || {
        keyring::Entry::store_status()
            .as_ref()
            .map_err(ToString::to_string)?;
        keyring::Entry::new(KEYRING_SERVICE, &account)
            .and_then(work)
            .map_err(|it| it.to_string())
    });
    let ended = tokio::time::timeout(KEYRING_TIMEOUT, task).await;
    ended
        .map_err(|_| "it did not answer")?
        .map_err(|error| error.to_string())?
}
