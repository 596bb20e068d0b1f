//! The queue that machines share: apalis's, in PostgreSQL.
//!
//! A job only says which scan to look at; the scan's row says whether it is still to be run, and
//! by whom. So a job may be delivered any number of times, and must only never be lost.

use std::time::Duration;

use apalis_core::backend::ext::poll_strategy::{PollWith, StreamStrategy};
use apalis_core::error::{BoxDynError, DeferredError, WorkerError};
use apalis_core::task::builder::TaskBuilder;
use apalis_core::worker::builder::WorkerBuilder;
use apalis_postgres::{Config, PgPool, PgTask, PostgresStorage, Pubsub, queries};
use futures_util::{FutureExt as _, StreamExt as _, stream};
use sea_orm::{ConnectionTrait, DatabaseTransaction};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower::limit::ConcurrencyLimitLayer;

use super::postgres::{failed, pool};
use super::{Lock, Store};
use crate::error::{Error, Result};

pub(super) const QUEUE: &str = "goosy-scans-1";
pub(super) const BEATS_PER_LEASE: u32 = 5;
/// PostgreSQL announces only new jobs, so a worker also looks this often.
const POLL: Duration = Duration::from_secs(1);
const POSTPONEMENT: Duration = Duration::from_secs(2);

/// What is to become of a job that was delivered.
pub(crate) enum Receipt {
    Done,
    /// It is delivered again at once, to any worker.
    Retry,
}

/// Adds the job of a scan that `txn` adds. apalis cannot join that transaction, so the job comes
/// first, and whoever gets it waits for the scan's lock to learn whether the scan came too.
pub(super) async fn add(store: &Store, txn: &DatabaseTransaction, scan_id: i64) -> Result<()> {
    Lock::Scan(scan_id).take(txn).await?;
    push(
        store,
        TaskBuilder::new(serde_json::to_vec(&scan_id)?).build(),
    )
    .await
}

/// Adds a job that comes due shortly, and then goes before those of new scans.
pub(crate) async fn add_later(store: &Store, scan_id: i64) -> Result<()> {
    let job = TaskBuilder::new(serde_json::to_vec(&scan_id)?);
    push(store, job.run_after(POSTPONEMENT).priority(1).build()).await
}

async fn push(store: &Store, job: PgTask) -> Result<()> {
    let mut connection = pool(store).acquire().await.map_err(failed)?;
    Ok(queries::push_tasks(&mut *connection, QUEUE, vec![job]).await?)
}

/// Runs an apalis worker, which gives `deliver` the scan of each job, `at_once` at a time. It ends
/// when `stop` is cancelled and those are delivered, or at the first statement that fails.
///
/// `name` must be new. The jobs of a worker that failed are freed only once its name falls silent.
pub(crate) async fn work<F: Future<Output = Receipt> + Send + 'static>(
    store: &Store,
    name: &str,
    at_once: usize,
    stop: CancellationToken,
    deliver: impl Fn(i64) -> F + Send + 'static,
) -> Result<()> {
    let pool = own_pool(store);
    let config = Config::default()
        .queue(QUEUE)
        .batch_size(1)
        .lock_tasks(false)
        .heartbeat_interval(store.lease / BEATS_PER_LEASE)
        .missed_heartbeats(BEATS_PER_LEASE as usize);
    let storage = PostgresStorage::<i64>::new(&pool).with_config(config);
    let announced = Pubsub::new(pool.clone(), QUEUE.to_owned()).map(drop);
    let ticks = stream::repeat(POLL).then(sleep);
    // apalis takes one item each time that it looks, and would fall behind after a burst.
    let wakings = stream::select(announced, ticks).ready_chunks(1024).boxed();
    let handler = move |scan_id| {
        deliver(scan_id).map(|receipt| match receipt {
            Receipt::Done => Ok(()),
            // Unlike other errors, this one never uses a job's attempts up.
            Receipt::Retry => Err(BoxDynError::from(DeferredError::new("the scan is pending"))),
        })
    };
    let worker = WorkerBuilder::new(name)
        .backend(PollWith::new(storage, StreamStrategy::new(wakings)))
        .layer(ConcurrencyLimitLayer::new(at_once))
        .build(handler);
    let stop = stop.cancelled_owned().map(Ok::<_, WorkerError>);
    let ended = worker.run_until(stop).boxed().await;
    timeout(POLL, pool.close()).await.ok();
    ended.map_err(|error| Error::internal(format!("the queue failed: {error}")))
}

/// One connection to listen on and one to work with. The server ends a transaction that is silent
/// for a whole lease, so that a frozen process keeps no job locked.
fn own_pool(store: &Store) -> PgPool {
    let (shared, silence) = (pool(store), store.lease.as_millis().to_string());
    let options = shared.options().clone().max_connections(2);
    let options = options.after_connect(move |connection, _| {
        let set =
            sqlx::query("SELECT set_config('idle_in_transaction_session_timeout', $1, false)");
        let setting = set.bind(silence.clone()).execute(connection);
        setting.map(|done| done.map(drop)).boxed()
    });
    options.connect_lazy_with((*shared.connect_options()).clone())
}

/// Removes finished jobs, and workers that are long gone. apalis has no call for either.
pub(crate) async fn sweep(store: &Store) -> Result<()> {
    let statements = "DELETE FROM apalis.jobs WHERE status = 'Done';
        DELETE FROM apalis.workers w WHERE last_seen < now() - interval '1 day'
            AND NOT EXISTS (SELECT 1 FROM apalis.jobs WHERE lock_by = w.id)";
    store.writer.execute_unprepared(statements).await?;
    Ok(())
}

impl From<apalis_postgres::Error> for Error {
    fn from(error: apalis_postgres::Error) -> Self {
        match error {
            apalis_postgres::Error::Database(error) => failed(error),
            other => Self::internal(format!("the queue failed: {other}")),
        }
    }
}
