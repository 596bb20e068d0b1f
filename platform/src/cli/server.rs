//! `serve` inside another program, so that a client's tests need no second binary.

use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args as _, FromArgMatches as _};
use goosy_protocol::{ApiError, Scope};
use secrecy::SecretString;
use tokio::runtime::{Builder, Runtime};

use super::serve::Serve;
use super::{Environment, LogFormat, LogLevel, logger};
use crate::accounts::{tokens, users};
use crate::error::{Error, Result};
use crate::store::Store;

const TOKEN_LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);

/// A team's platform on threads of its own. Dropping it stops it at once. It is not for use in
/// asynchronous code.
pub struct Server {
    address: SocketAddr,
    store: Store,
    runtime: Runtime,
}

impl Server {
    /// Starts as `goosy-platform serve` does with `flags`, but reads none of this process's
    /// settings. It writes its log at the level `debug`.
    pub fn start(flags: &[&str], environment: Environment, log: File) -> Result<Self, ApiError> {
        let command = Serve::augment_args(clap::Command::new("serve").no_binary_name(true));
        let command = command.mut_args(|arg| arg.env(None::<&str>));
        let serve = (command.try_get_matches_from(flags))
            .and_then(|matches| Serve::from_arg_matches(&matches))
            .map_err(|error| Error::invalid(error.to_string()))?;

        let log = logger(LogFormat::Text, LogLevel::Debug, Arc::new(log));
        // Without its guard, a thread keeps this log to its end.
        let use_log = move || std::mem::forget(tracing::dispatcher::set_default(&log));
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.on_thread_start(use_log).enable_all().build();
        let runtime = runtime.map_err(Error::from)?;

        let listening = run(&runtime, async move { serve.listen(&environment).await })?;
        let (address, store) = (listening.address, listening.platform.app.store.clone());
        runtime.spawn(listening.serve_until(std::future::pending()));
        Ok(Self {
            address,
            store,
            runtime,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// As `goosy-platform user add`.
    pub fn add_user(&self, name: &str, team: &str, password: SecretString) -> Result<(), ApiError> {
        let (store, name, team) = (self.store.clone(), name.to_owned(), team.to_owned());
        run(&self.runtime, async move {
            users::add(&store, &name, Some(&team), password)
                .await
                .map(drop)
        })
    }

    /// As `goosy-platform token create`.
    pub fn create_token(&self, user: &str, scopes: Vec<Scope>) -> Result<SecretString, ApiError> {
        let (store, user) = (self.store.clone(), user.to_owned());
        run(&self.runtime, async move {
            let user = users::get(&store, &user).await?;
            let token =
                tokens::create(&store, user.id, "ci", &scopes, TOKEN_LIFETIME, None).await?;
            Ok(token.expose().into())
        })
    }
}

/// Waits for `work`, which runs on the threads that have the log.
fn run<T: Send + 'static>(
    runtime: &Runtime,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T, ApiError> {
    Ok(runtime
        .block_on(runtime.spawn(work))
        .map_err(Error::from)??)
}
