//! Running the scans that the machines of one platform share.

use std::sync::Arc;

use futures_util::FutureExt as _;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::{POLL, run, settle};
use crate::app::App;
use crate::error::Result;
use crate::scans::recovery;
use crate::store::jobs::{self, Receipt};
use crate::store::lease::Lease;
use crate::store::{Lock, queue};

/// One process's part in the queue.
struct Runner {
    app: Arc<App>,
    lease: Lease,
    /// A scan goes on when the worker that delivered it has failed, and keeps its place.
    places: Semaphore,
}

/// Joins the other processes. `workers` gets what runs scans, and `tasks` what keeps the lease.
pub(super) async fn start(
    app: &Arc<App>,
    workers: &TaskTracker,
    tasks: &TaskTracker,
) -> Result<()> {
    let runner = Arc::new(Runner {
        app: app.clone(),
        lease: Lease::take(&app.store, &app.presence.name).await?,
        places: Semaphore::new(app.config.workers),
    });
    if app.config.workers > 0 {
        workers.spawn(runner.clone().work(workers.clone()));
    }
    let halted = app.halted.clone();
    tasks.spawn(halted.run_until_cancelled_owned(async move { runner.lease.keep().await }));
    Ok(())
}

impl Runner {
    /// Keeps a worker going until the platform stops.
    async fn work(self: Arc<Self>, scans: TaskTracker) {
        let app = &self.app;
        for number in 1_u64.. {
            let (runner, scans) = (self.clone(), scans.clone());
            let deliver = move |scan_id| {
                let task = scans.spawn(runner.clone().deliver(scan_id));
                task.map(|ended| ended.unwrap_or(Receipt::Retry))
            };
            let (name, stop) = (
                format!("{}/{number}", app.presence.name),
                app.stopping.clone(),
            );
            let worker = jobs::work(&app.store, &name, app.config.workers, stop, deliver);
            if let Err(error) = worker.await {
                tracing::warn!(%error, "could not read the queue");
            }
            if app
                .stopping
                .run_until_cancelled(sleep(POLL))
                .await
                .is_none()
            {
                return;
            }
        }
    }

    async fn deliver(self: Arc<Self>, scan_id: i64) -> Receipt {
        let attended = async {
            let store = &self.app.store;
            if queue::pending(&store.db, scan_id).await?.is_none() {
                // It may be on its way: whoever stores it holds this lock.
                drop(store.write_under(Lock::Scan(scan_id)).await?);
            }
            self.run_if_queued(scan_id).await?;
            self.follow_up(scan_id).await
        };
        match attended.await {
            Ok(receipt) => receipt,
            Err(error) => {
                tracing::warn!(%error, "could not look at a scan of the queue");
                self.app.stopping.run_until_cancelled(sleep(POLL)).await;
                Receipt::Retry
            }
        }
    }

    async fn run_if_queued(&self, scan_id: i64) -> Result<()> {
        let app = &self.app;
        let turn = async { (self.places.acquire().await, app.claiming.lock().await) };
        let Some((_place, claiming)) = app.stopping.run_until_cancelled(turn).await else {
            return Ok(());
        };
        let txn = app.store.write_under(Lock::Scan(scan_id)).await?;
        let Some(scan) = queue::take(&txn, scan_id, &app.presence.name).await? else {
            return Ok(());
        };
        match txn.commit().await {
            Ok(()) => run(app, scan, claiming).await,
            // It may have been taken all the same.
            Err(error) => drop(settle(app, &scan, error.into()).await),
        }
        Ok(())
    }

    /// Sees to it that a scan which has not ended still has a job.
    async fn follow_up(&self, scan_id: i64) -> Result<Receipt> {
        let store = &self.app.store;
        let Some(scan) = queue::pending(&store.db, scan_id).await? else {
            return Ok(Receipt::Done);
        };
        let Some(runner) = scan.runner else {
            return Ok(Receipt::Retry);
        };
        if self.lease.has_outlived(&runner).await? {
            tracing::warn!(runner, "a process is gone; its scans are free");
            recovery::reap_of(store, &runner).await?;
            return Ok(Receipt::Retry);
        }
        jobs::add_later(store, scan_id).await?;
        Ok(Receipt::Done)
    }
}
