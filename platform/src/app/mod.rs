//! The state that a running platform's handlers and workers share. They take from it what a feature
//! needs, and no feature knows it.

pub(crate) mod config;
pub(crate) mod throttle;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{Mutex, Notify, RwLock, watch};
use tokio_util::sync::CancellationToken;

use self::config::Config;
use self::throttle::Throttle;
use crate::credential::Digest;
use crate::dependencies::Sources;
use crate::fix::Fixer;
use crate::identity::Identity;
use crate::metrics::Metrics;
use crate::scans::engine::Engines;
use crate::scans::uploads::Uploads;
use crate::store::Store;
use crate::store::data_dir::Presence;
use crate::triage::LanguageModels;
use crate::verify::Verifier;

/// What routes and workers share.
pub(crate) struct App {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) presence: Presence,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) throttle: Throttle,
    pub(crate) engines: Engines,
    pub(crate) advisories: Sources,
    pub(crate) llm: Arc<LanguageModels>,
    /// Held to take a scan, and while one runs that is to run alone.
    pub(crate) claiming: Mutex<()>,
    /// Wakes a worker when a scan is queued in a store on this machine.
    pub(crate) queued: Notify,
    /// Wakes waiting requests when a scan ends.
    pub(crate) ended: watch::Sender<()>,
    pub(crate) uploads: Uploads,
    pub(crate) verifier: Verifier,
    /// The embedding client's tokens. They are not stored, and so end with the process.
    pub(crate) local_tokens: RwLock<HashMap<Digest, Identity>>,
    /// No more work is taken.
    pub(crate) stopping: CancellationToken,
    /// Running scans are given up too.
    pub(crate) halted: CancellationToken,
}

impl App {
    pub(crate) fn fixer(&self) -> Fixer<'_> {
        Fixer {
            store: &self.store,
            engines: &self.engines,
            advisories: &self.advisories,
            deployment: self.config.deployment,
        }
    }
}
