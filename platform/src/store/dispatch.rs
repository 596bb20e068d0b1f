//! Hands scans to workers on any machine, through apalis's queue in PostgreSQL.
//!
//! A job only says which scan to look at; the scan's row says whether it is still to be run, and
//! by whom. So a job may be delivered any number of times, and must only never be lost.
//!
//! This calls apalis's queries rather than its worker, which ends at the first failed statement,
//! and would so end with every restart of the database.

use std::collections::HashMap;
use std::time::Duration;

use apalis_core::task::status::Status;
use apalis_core::worker::context::WorkerContext;
use apalis_postgres::queries::{self, ResultPayload};
use apalis_postgres::{PgListener, PgPool, PgTaskId};
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::Expr;
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep, timeout};

use super::postgres::{QUEUE, failed};
use super::tables::scan;
use super::{Store, now, queue};
use crate::error::{Error, Result};

const BEATS_PER_LEASE: u32 = 5;

/// One process's end of the queue.
pub(crate) struct Dispatcher {
    store: Store,
    worker: WorkerContext,
    holdings: Mutex<Holdings>,
}

#[derive(Default)]
struct Holdings {
    /// The jobs of the scans that are being run here, by scan.
    running: HashMap<i64, PgTaskId>,
    /// Whether the queue may think that this process has other jobs too.
    has_others: bool,
}

impl Dispatcher {
    /// Makes the process `runner` known to the others.
    pub(crate) async fn join(store: &Store, runner: &str) -> Result<Self> {
        let this = Self {
            store: store.clone(),
            worker: WorkerContext::new(runner),
            holdings: Mutex::default(),
        };
        this.beat(false).await?;
        Ok(this)
    }

    /// The oldest scan that waits or has lost its process. [`Self::finish`] must follow.
    pub(crate) async fn claim(&self) -> Result<Option<scan::Model>> {
        let mut holdings = self.holdings.lock().await;
        if holdings.has_others {
            self.give_back(&holdings).await?;
        }
        // A failure from here on may leave a job that was handed over and never arrived.
        holdings.has_others = true;
        let config = apalis_postgres::Config::default()
            .queue(QUEUE)
            .batch_size(1);
        let claimed = loop {
            let mut connection = pool(&self.store).acquire().await.map_err(failed)?;
            let mut jobs = queries::fetch_next(&mut *connection, &config, &self.worker).await?;
            drop(connection);
            let Some(job) = jobs.pop() else { break None };
            let id = job.task_id().cloned();
            let id = id.ok_or_else(|| Error::internal("a job of the queue has no id"))?;
            let scan_id: i64 = serde_json::from_slice(&job.args)?;
            // This process was taken for dead, and has its own job back.
            if holdings.running.contains_key(&scan_id) {
                continue;
            }
            // Had it stalled just now, the job would be another's already.
            let still_mine = Expr::cust_with_values(
                "EXISTS (SELECT 1 FROM apalis.jobs WHERE id = $1 AND lock_by = $2)",
                [id.to_string(), self.runner().to_owned()],
            );
            match queue::take_over(&self.store, scan_id, self.runner(), still_mine).await? {
                Some(scan) => {
                    holdings.running.insert(scan_id, id);
                    break Some(scan);
                }
                None => self.acknowledge(id, scan_id).await.map(drop)?,
            }
        };
        holdings.has_others = false;
        Ok(claimed)
    }

    /// Lets go of a scan's job: for good if the scan has ended, and else for another worker.
    pub(crate) async fn finish(&self, scan_id: i64) {
        let mut holdings = self.holdings.lock().await;
        if let Some(id) = holdings.running.remove(&scan_id) {
            holdings.has_others |= !self.acknowledge(id, scan_id).await.unwrap_or(false);
        }
    }

    /// Gives every job back, as this process stops.
    pub(crate) async fn leave(&self) -> Result<()> {
        self.give_back(&Holdings::default()).await
    }

    /// Keeps this process's lease, and frees the jobs of those that have lost theirs.
    pub(crate) async fn keep_alive(&self, queued: &Notify) {
        let lease = self.store.lease;
        let (mut steady_since, mut last) = (Instant::now(), Instant::now());
        loop {
            sleep(lease / BEATS_PER_LEASE).await;
            // After an outage every lease has run out, so each gets the time to be renewed.
            let may_judge = steady_since.elapsed() > lease && last.elapsed() < lease / 2;
            match timeout(lease / 4, self.beat(may_judge)).await {
                Ok(Ok(freed)) => {
                    if last.elapsed() > lease / 2 {
                        steady_since = Instant::now();
                    }
                    last = Instant::now();
                    if freed > 0 {
                        tracing::warn!(scans = freed, "a process is gone; its scans are free");
                        queued.notify_waiters();
                    }
                }
                Ok(Err(error)) => tracing::warn!(%error, "could not renew this process's lease"),
                Err(_) => tracing::warn!("could not renew this process's lease in time"),
            }
        }
    }

    /// Wakes a worker when any process queues a scan. Without this, one would within a second.
    pub(crate) async fn listen(&self, queued: &Notify) {
        loop {
            let listening = async {
                let mut listener = PgListener::connect_with(pool(&self.store)).await?;
                listener.listen("apalis::job::insert").await?;
                while listener.try_recv().await?.is_some() {
                    queued.notify_one();
                }
                Ok::<_, sqlx::Error>(())
            };
            if let Err(error) = listening.await {
                tracing::debug!(%error, "could not listen to the queue");
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// Gives the number of jobs that it freed.
    async fn beat(&self, may_judge: bool) -> Result<u64> {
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
        if !may_judge {
            return Ok(0);
        }
        Ok(queries::reenqueue_orphaned(db, QUEUE, self.store.lease.as_secs()).await?)
    }

    /// Marks a job as done, if its scan has ended or is gone.
    async fn acknowledge(&self, task_id: PgTaskId, scan_id: i64) -> Result<bool> {
        if queue::is_pending(&self.store.db, scan_id).await? {
            return Ok(false);
        }
        let done = ResultPayload {
            task_id,
            attempt: 1,
            status: Status::Done,
            result: Ok(serde_json::Value::Null),
        };
        let mut connection = pool(&self.store).acquire().await.map_err(failed)?;
        queries::handle_results(&mut *connection, &[&done], self.runner()).await?;
        Ok(true)
    }

    async fn give_back(&self, kept: &Holdings) -> Result<()> {
        let mut connection = pool(&self.store).acquire().await.map_err(failed)?;
        let held = "SELECT id FROM apalis.jobs WHERE lock_by = $1 AND status <> 'Done'";
        let held = sqlx::query_scalar(held).bind(self.runner());
        let mut ids: Vec<String> = held.fetch_all(&mut *connection).await.map_err(failed)?;
        ids.retain(|id| !kept.running.values().any(|it| it.to_string() == *id));
        queries::reenqueue_abandoned(&mut *connection, QUEUE, self.runner(), &ids).await?;
        Ok(())
    }

    fn runner(&self) -> &str {
        self.worker.name()
    }
}

/// Whether the lease of `runner` has run out.
pub(super) async fn is_silent(store: &Store, runner: &str) -> Result<bool> {
    let alive = "SELECT 1 FROM apalis.workers WHERE id = $1 AND last_seen > now() - $2 * interval '1 second'";
    let alive = sqlx::query(alive).bind(runner);
    let alive = alive.bind(store.lease.as_secs_f64());
    Ok((alive.fetch_optional(pool(store)).await.map_err(failed)?).is_none())
}

/// Removes finished jobs, and processes that are long gone.
pub(super) async fn sweep(store: &Store) -> Result<()> {
    let statements = "DELETE FROM apalis.jobs WHERE status = 'Done';
        DELETE FROM apalis.workers w WHERE last_seen < now() - interval '1 day'
            AND NOT EXISTS (SELECT 1 FROM apalis.jobs WHERE lock_by = w.id)";
    store.writer.execute_unprepared(statements).await?;
    Ok(())
}

fn pool(store: &Store) -> &PgPool {
    store.db.get_postgres_connection_pool()
}

impl From<apalis_postgres::Error> for Error {
    fn from(error: apalis_postgres::Error) -> Self {
        match error {
            apalis_postgres::Error::Database(error) => failed(error),
            other => Self::internal(format!("the queue failed: {other}")),
        }
    }
}
