//! Starting and stopping a platform: its store, its workers and their engines.

use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::{ApiError, Scope};
use secrecy::SecretString;
use tokio::sync::{Mutex, Notify, RwLock, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::app::config::Config;
use crate::app::throttle::Throttle;
use crate::credential::Credential;
use crate::dependencies::Sources;
use crate::error::Error;
use crate::identity::Identity;
use crate::metrics::Metrics;
use crate::scans::engine::Engines;
use crate::scans::uploads::Uploads;
use crate::store::{self, Store};
use crate::triage::LanguageModels;
use crate::verify::Verifier;
use crate::{api, scans, workers};

const LEAVING_TIME: Duration = Duration::from_secs(10);

/// A platform with its workers running. Dropping it stops them.
pub struct Platform {
    pub(crate) app: Arc<App>,
    workers: TaskTracker,
    tasks: TaskTracker,
    _stop_on_drop: DropGuard,
}

impl Platform {
    /// Opens the data directory, creating or migrating it, and starts the workers.
    pub async fn open(config: Config) -> Result<Self, ApiError> {
        let store = Store::open(&config.data_dir, &config.location, config.deployment).await?;
        store.check_bucket().await?;
        store::mark::claim(&store).await?;
        if let Err(error) = scans::keys::mask_earlier(&store).await {
            tracing::warn!(%error, "could not mask the keys of earlier scans");
        }
        let presence = store.dir.announce().map_err(Error::from)?;
        let halted = CancellationToken::new();
        let stopping = halted.child_token();
        let llm = Arc::new(LanguageModels::new(
            config.models.clone(),
            store.clone(),
            presence.name.clone(),
            stopping.clone(),
        ));
        let runner = (config.verify.as_ref()).map(|it| it.runner(&config.data_dir));
        let app = Arc::new(App {
            presence,
            metrics: Metrics::new().into(),
            throttle: Throttle::new(config.quotas.requests_per_second),
            claiming: Mutex::default(),
            engines: Engines::new(config.engine.clone(), config.engine_limits),
            advisories: Sources::new(config.advisories.clone(), store.clone()),
            queued: Notify::new(),
            ended: watch::Sender::new(()),
            uploads: Uploads::new(),
            verifier: Verifier::new(
                runner,
                config.limits,
                store.clone(),
                llm.clone(),
                stopping.clone(),
            ),
            llm,
            local_tokens: RwLock::default(),
            stopping,
            halted,
            store,
            config,
        });
        let (workers, tasks) = (TaskTracker::new(), TaskTracker::new());
        let stop_on_drop = app.halted.clone().drop_guard();
        workers::start(&app, &workers, &tasks).await?;
        workers.close();
        tasks.close();
        Ok(Self {
            _stop_on_drop: stop_on_drop,
            app,
            workers,
            tasks,
        })
    }

    /// The scan API.
    pub fn router(&self) -> axum::Router {
        api::router(self.app.clone(), api::Routes::new())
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
                if let Err(error) = scans::recovery::abandon(&app.store, &app.presence.name).await {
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
