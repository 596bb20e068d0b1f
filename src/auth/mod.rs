//! Who the client is to a served platform: a CI token, or a login that refreshes itself.

mod oauth;
mod store;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use goosy_protocol::{ApiError, ErrorCode, Scope};
use http::{Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::oauth::Grant;
pub(crate) use self::store::Store;
use crate::config::login::Login;
use crate::settings::{ApiBase, Settings};
use crate::transport::authorize;
use crate::transport::client::{Http, Prepare};

/// What to do on finding that there is no login.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WithoutLogin {
    /// Say to run `login`.
    Fail,
    /// Start one, hand its code to the caller, and poll for it in the background.
    Start,
}

/// The credentials for one platform, and the only way to send them.
pub(crate) struct Session {
    pub(crate) http: Http,
    pub(crate) store: Store,
    /// `GOOSY_TOKEN`. With it, the store is never touched.
    fixed: Option<SecretString>,
    without_login: WithoutLogin,
    cached: Mutex<Option<Login>>,
    pending: Mutex<Option<Pending>>,
    refreshes: TaskTracker,
}

/// A login being polled for in the background.
#[derive(Clone)]
struct Pending {
    grant: Grant,
    issued: Instant,
    ended: CancellationToken,
}

impl Session {
    pub(crate) fn new(
        settings: &Settings,
        base: ApiBase,
        without_login: WithoutLogin,
    ) -> Result<Arc<Self>, ApiError> {
        Ok(Arc::new(Self {
            store: Store::new(settings, &base),
            http: Http::new(settings, base)?,
            fixed: settings.token.clone(),
            without_login,
            cached: Mutex::default(),
            pending: Mutex::default(),
            refreshes: TaskTracker::new(),
        }))
    }

    /// Sends `request` with a token, and once more with a new one if that is refused.
    pub(crate) async fn send(
        self: &Arc<Self>,
        timeout: Duration,
        request: Prepare<'_>,
    ) -> Result<Response<Bytes>, ApiError> {
        let token = self.token().await?;
        let response = self
            .http
            .send(timeout, &|| authorize(request()?, &token))
            .await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        if self.fixed.is_some() {
            let message = format!(
                "The platform at {} does not accept GOOSY_TOKEN: it is mistyped, expired or \
                 revoked. Create another there, or unset the variable and log in.",
                self.http.base()
            );
            return Err(ApiError::new(ErrorCode::AuthRequired, message));
        }
        let token = self.token_other_than(Some(token)).await?;
        self.http
            .send(timeout, &|| authorize(request()?, &token))
            .await
    }

    pub(crate) async fn token(self: &Arc<Self>) -> Result<SecretString, ApiError> {
        match &self.fixed {
            Some(token) => Ok(token.clone()),
            None => self.token_other_than(None).await,
        }
    }

    async fn token_other_than(
        self: &Arc<Self>,
        refused: Option<SecretString>,
    ) -> Result<SecretString, ApiError> {
        let arrived = Instant::now();
        let login = match self.usable_login(refused).await {
            Err(error)
                if error.code == ErrorCode::AuthRequired
                    && self.without_login == WithoutLogin::Start =>
            {
                self.login_in_background(arrived).await?
            }
            found => found?,
        };
        Ok(login.access_token.into_secret().into())
    }

    async fn usable_login(
        self: &Arc<Self>,
        refused: Option<SecretString>,
    ) -> Result<Login, ApiError> {
        let is_usable = |login: &Login| {
            let token = login.access_token.secret();
            !login.is_expired()
                && refused
                    .as_ref()
                    .is_none_or(|it| it.expose_secret() != token)
        };
        let mut cached = self.cached.lock().await;
        if let Some(login) = cached.clone().filter(is_usable) {
            return Ok(login);
        }
        *cached = None;
        let mut login = self.store.load().await?.ok_or_else(|| self.logged_out())?;
        if !is_usable(&login) {
            // In a task of its own: a caller that gave up between the platform's answer and the
            // save would lose the login.
            let session = self.clone();
            let refresh = self
                .refreshes
                .spawn(async move { session.refresh(login).await });
            let ended = refresh.await;
            login =
                ended.map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))??;
        }
        Ok(cached.insert(login).clone())
    }

    /// Using a refresh token twice revokes the login. So: lock, read again, refresh, save.
    async fn refresh(&self, stale: Login) -> Result<Login, ApiError> {
        let work = |lock| async move {
            let stored = self.store.load().await?.ok_or_else(|| self.logged_out())?;
            let is_newer = stored.access_token.secret() != stale.access_token.secret();
            if is_newer && !stored.is_expired() {
                return Ok(stored);
            }
            let fresh = match &stored.refresh_token {
                Some(token) => oauth::refresh(&self.http, token).await?,
                None => None,
            };
            let Some(fresh) = fresh else {
                self.store.delete(&lock).await?;
                let base = self.http.base();
                let message = format!(
                    "The login to {base} has expired or was revoked. Run `goosy-mcp login`."
                );
                return Err(ApiError::new(ErrorCode::AuthRequired, message));
            };
            self.store.replace(&lock, &fresh).await?;
            Ok(fresh)
        };
        self.store.with_lock(work).await
    }

    /// Fails with a code for the person to approve, unless they have just approved the last one.
    async fn login_in_background(self: &Arc<Self>, arrived: Instant) -> Result<Login, ApiError> {
        let earlier = self.pending.lock().await.clone();
        // A caller that comes after the code went out is retrying, so the next poll may succeed.
        if let Some(pending) = earlier.filter(|pending| pending.issued < arrived) {
            let next_poll = pending.grant.interval().min(Duration::from_secs(10));
            let ended = pending.ended.cancelled();
            let _ = tokio::time::timeout(next_poll + Duration::from_secs(1), ended).await;
        }
        let mut slot = self.pending.lock().await;
        let waiting = slot.clone().filter(|pending| !pending.ended.is_cancelled());
        if let Ok(login) = self.usable_login(None).await {
            return Ok(login);
        }
        let pending = match waiting {
            Some(pending) => pending,
            None => slot.insert(self.start_polling().await?).clone(),
        };
        let prompt = pending.grant.prompt();
        let message = format!(
            "Not logged in to {}. Ask the user to open {} and enter the code {}, then repeat this \
             call. Do not approve the login yourself.",
            self.http.base(),
            prompt.verification_uri,
            prompt.user_code,
        );
        Err(ApiError {
            retryable: true,
            login: Some(Box::new(prompt)),
            ..ApiError::new(ErrorCode::AuthRequired, message)
        })
    }

    async fn start_polling(self: &Arc<Self>) -> Result<Pending, ApiError> {
        let pending = Pending {
            grant: self.start_login(Scope::LOGIN).await?,
            issued: Instant::now(),
            ended: CancellationToken::new(),
        };
        let (session, grant) = (self.clone(), pending.grant.clone());
        let ended = pending.ended.clone().drop_guard();
        tokio::spawn(async move {
            if let Err(error) = session.finish_login(&grant).await {
                tracing::warn!("{}", crate::untrusted::line(&error.message));
            }
            drop(ended);
        });
        Ok(pending)
    }

    pub(crate) async fn start_login(&self, scopes: &[Scope]) -> Result<Grant, ApiError> {
        self.store.check_writable().await?;
        Grant::start(&self.http, scopes).await
    }

    /// Waits for approval and keeps the login. One that it replaces is revoked.
    pub(crate) async fn finish_login(&self, grant: &Grant) -> Result<(), ApiError> {
        let login = grant.approval(&self.http).await?;
        let work = |lock| async move {
            let replaced = self.store.load().await.ok().flatten();
            self.store.save(&lock, &login).await.map(|()| replaced)
        };
        if let Some(replaced) = self.store.with_lock(work).await?
            && let Err(error) = oauth::revoke(&self.http, &replaced).await
        {
            tracing::warn!(%error, "the earlier login could not be revoked");
        }
        Ok(())
    }

    /// Forgets the login, and then revokes it. Says whether there was one.
    pub(crate) async fn logout(&self) -> Result<bool, ApiError> {
        let work = |lock| async move {
            let login = self.store.load().await;
            self.store.delete(&lock).await.map(|()| login)
        };
        let revoked = match self.store.with_lock(work).await? {
            Ok(None) => return Ok(false),
            Ok(Some(login)) => oauth::revoke(&self.http, &login).await,
            Err(error) => Err(error),
        };
        revoked.map(|()| true).map_err(|error| {
            let message = format!(
                "The login is forgotten here, but could not be revoked, so it holds on the \
                 platform until it expires. {error}"
            );
            ApiError { message, ..error }
        })
    }

    /// Waits for a refresh that is under way, so that the process does not end before it is saved.
    pub(crate) async fn settle(&self) {
        self.refreshes.close();
        self.refreshes.wait().await;
    }

    fn logged_out(&self) -> ApiError {
        let base = self.http.base();
        let message =
            format!("Not logged in to {base}. Run `goosy-mcp login`, or set GOOSY_TOKEN.");
        ApiError::new(ErrorCode::AuthRequired, message)
    }
}
