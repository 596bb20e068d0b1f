//! A running platform: its store, its workers and the state that its routes share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::{ApiError, Scope};
use secrecy::SecretString;
use tokio::sync::{Mutex, Notify, RwLock, Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::caller::Identity;
use crate::config::Config;
use crate::credential::{Credential, Digest};
use crate::data_dir::Presence;
use crate::dependencies::Sources;
use crate::engine::Engines;
use crate::error::Error;
use crate::metrics::Metrics;
use crate::models::Models;
#[cfg(feature = "postgres")]
use crate::store::dispatch::Dispatcher;
use crate::store::{self, Store};
use crate::throttle::Throttle;
use crate::uploads::Uploads;
use crate::{jobs, routes};

const LEAVING_TIME: Duration = Duration::from_secs(10);

/// A platform with its workers running. Dropping it stops them.
pub struct Platform {
    pub(crate) app: Arc<App>,
    workers: TaskTracker,
    tasks: TaskTracker,
    _stop_on_drop: DropGuard,
}

/// What routes and workers share.
pub(crate) struct App {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) presence: Presence,
    /// The queue, where the store is shared between machines.
    #[cfg(feature = "postgres")]
    pub(crate) dispatcher: Option<Dispatcher>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) throttle: Throttle,
    pub(crate) engines: Engines,
    pub(crate) advisories: Sources,
    pub(crate) models: Models,
    /// Held to take a scan, and while one runs that is to run alone.
    pub(crate) claiming: Mutex<()>,
    /// Wakes a worker when a scan is queued.
    pub(crate) queued: Notify,
    /// Wakes waiting requests when a scan ends.
    pub(crate) ended: watch::Sender<()>,
    pub(crate) uploads: Uploads,
    pub(crate) verifications: Semaphore,
    /// The embedding client's tokens. They are not stored, and so end with the process.
    pub(crate) local_tokens: RwLock<HashMap<Digest, Identity>>,
    /// No more work is taken.
    pub(crate) stopping: CancellationToken,
    /// Running scans are given up too.
    pub(crate) halted: CancellationToken,
}

impl Platform {
    /// Opens the data directory, creating or migrating it, and starts the workers.
    pub async fn open(config: Config) -> Result<Self, ApiError> {
        let store = Store::open(&config.data_dir, &config.location, config.deployment).await?;
        store.check_bucket().await?;
        store::mark::claim(&store).await?;
        if let Err(error) = store::keys::mask_earlier(&store).await {
            tracing::warn!(%error, "could not mask the keys of earlier scans");
        }
        let presence = store.dir.announce().map_err(Error::from)?;
        let halted = CancellationToken::new();
        let app = Arc::new(App {
            #[cfg(feature = "postgres")]
            dispatcher: match store.is_shared() {
                true => Some(Dispatcher::join(&store, &presence.name).await?),
                false => None,
            },
            presence,
            metrics: Metrics::new().into(),
            throttle: Throttle::new(config.quotas.requests_per_second),
            claiming: Mutex::default(),
            engines: Engines::new(config.engine.clone(), config.engine_limits),
            advisories: Sources::new(config.advisories.clone()),
            models: Models::new(config.models.clone(), store.clone()),
            queued: Notify::new(),
            ended: watch::Sender::new(()),
            uploads: Uploads::new(),
            verifications: Semaphore::new(crate::verify::CONCURRENCY),
            local_tokens: RwLock::default(),
            stopping: halted.child_token(),
            halted,
            store,
            config,
        });
        let (workers, tasks) = (TaskTracker::new(), TaskTracker::new());
        for _ in 0..app.config.workers {
            workers.spawn(jobs::work(app.clone()));
        }
        tasks.spawn(jobs::keep_house(app.clone()));
        #[cfg(feature = "postgres")]
        tasks.spawn(jobs::stay_in_touch(app.clone()));
        workers.close();
        tasks.close();
        Ok(Self {
            _stop_on_drop: app.halted.clone().drop_guard(),
            app,
            workers,
            tasks,
        })
    }

    /// The scan API.
    pub fn router(&self) -> axum::Router {
        routes::router(self.app.clone(), routes::Routes::new())
    }

    /// A token of the data directory's owner, good in this process alone.
    pub async fn local_token(&self, scopes: &[Scope]) -> Result<SecretString, ApiError> {
        let user = store::users::local(&self.app.store).await?;
        let identity = Identity {
            user_id: user.id,
            team_id: user.team_id,
            scopes: scopes.to_vec(),
            expires_at: None,
        };
        let token = Credential::token();
        let mut tokens = self.app.local_tokens.write().await;
        tokens.insert(token.digest(), identity);
        Ok(token.expose().into())
    }

    /// Takes no more scans, and gives those that are running the time that is set to end.
    pub(crate) async fn drain(&self) {
        self.app.stopping.cancel();
        let drain = self.app.config.drain;
        if !drain.is_zero() {
            timeout(drain, self.workers.wait()).await.ok();
        }
        self.app.halted.cancel();
    }

    /// Stops the workers and their engines. Scans that this interrupts fail if the platform is
    /// embedded, and go back to the queue if it is served.
    pub async fn shutdown(&self) {
        self.drain().await;
        let app = &self.app;
        let leaving = async {
            self.workers.wait().await;
            let closing = async {
                if let Err(error) = jobs::leave(app).await {
                    tracing::warn!(%error, "could not release this process's scans");
                }
                self.tasks.wait().await;
                app.store.close().await;
            };
            tokio::join!(app.engines.stop(), closing);
        };
        // A database on another machine may never answer; the scans are then taken over.
        if !app.store.is_shared() {
            leaving.await;
        } else if timeout(LEAVING_TIME, leaving).await.is_err() {
            tracing::warn!("stopping without an answer from the database");
        }
    }
}
