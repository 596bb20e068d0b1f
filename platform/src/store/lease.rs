//! Which processes on other machines are alive. Each is registered with apalis as a worker that
//! takes no job, since those that do end with every failed statement, and a server may have none.

use std::sync::{Mutex, PoisonError};

use apalis_core::worker::context::WorkerContext;
use apalis_postgres::queries;
use tokio::time::{Instant, sleep, timeout};

use super::jobs::{BEATS_PER_LEASE, QUEUE};
use super::postgres::{failed, pool};
use super::{Store, now};
use crate::error::Result;

/// One process's sign of life.
pub(crate) struct Lease {
    store: Store,
    worker: WorkerContext,
    /// The first and the last renewal of those that have followed each other without a break.
    renewals: Mutex<(Instant, Instant)>,
}

impl Lease {
    /// Makes the process `runner` known to the others.
    pub(crate) async fn take(store: &Store, runner: &str) -> Result<Self> {
        let this = Self {
            store: store.clone(),
            worker: WorkerContext::new(runner),
            renewals: Mutex::new((Instant::now(), Instant::now())),
        };
        this.renew().await?;
        Ok(this)
    }

    /// Renews it until this is dropped.
    pub(crate) async fn keep(&self) {
        let lease = self.store.lease;
        loop {
            sleep(lease / BEATS_PER_LEASE).await;
            match timeout(lease / 4, self.renew()).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => tracing::warn!(%error, "could not renew this process's lease"),
                Err(_) => tracing::warn!("could not renew this process's lease in time"),
            }
        }
    }

    /// Whether `other` has been silent for a whole lease in which this process was heard. After an
    /// outage every lease has run out, so each gets the time to be renewed.
    pub(crate) async fn has_outlived(&self, other: &str) -> Result<bool> {
        let lease = self.store.lease;
        let (first, last) = *self.renewals.lock().unwrap_or_else(PoisonError::into_inner);
        let was_heard = first.elapsed() > lease && last.elapsed() < lease / 2;
        Ok(was_heard && has_run_out(&self.store, other).await?)
    }

    async fn renew(&self) -> Result<()> {
        let mut connection = pool(&self.store).acquire().await.map_err(failed)?;
        let (db, worker) = (&mut *connection, &self.worker);
        match queries::keep_alive(db, QUEUE, worker).await {
            Err(apalis_postgres::Error::WorkerOutOfSync) => {
                queries::register_worker(db, QUEUE, worker, &now().into(), "goosy").await?;
                // From here on, only the database's clock counts.
                queries::keep_alive(db, QUEUE, worker).await?;
            }
            renewed => renewed?,
        }
        let (first, last) = &mut *self.renewals.lock().unwrap_or_else(PoisonError::into_inner);
        if last.elapsed() > self.store.lease / 2 {
            *first = Instant::now();
        }
        *last = Instant::now();
        Ok(())
    }
}

/// This reads apalis's table, since its own list of workers stops at a hundred.
pub(super) async fn has_run_out(store: &Store, runner: &str) -> Result<bool> {
    let alive = "SELECT 1 FROM apalis.workers WHERE id = $1 AND last_seen > now() - $2 * interval '1 second'";
    let alive = sqlx::query(alive).bind(runner);
    let alive = alive.bind(store.lease.as_secs_f64());
    Ok((alive.fetch_optional(pool(store)).await.map_err(failed)?).is_none())
}
