//! The background tasks: workers that run queued scans, and one that tidies the store.

#[cfg(feature = "postgres")]
mod shared;

use std::sync::Arc;
use std::time::{Duration, Instant};

use goosy_protocol::Progress;
use tokio::sync::{MutexGuard, watch};
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::config::{Deployment, TICK};
use crate::error::{Error, Result};
use crate::scans::analyze::{self, Analysers};
use crate::scans::engine::Job;
use crate::scans::{completion, keys, recovery, reported, retention};
use crate::store::tables::scan;
use crate::store::{now, queue, scans};

/// How often a served platform looks for scans that other processes queued or left.
const POLL: Duration = Duration::from_secs(1);
/// While the store fails, a scan goes back to the queue until it is this old, in seconds.
const PATIENCE: i64 = 3600;

/// Starts what runs scans in `workers`, and the rest in `tasks`.
pub(crate) async fn start(
    app: &Arc<App>,
    workers: &TaskTracker,
    tasks: &TaskTracker,
) -> Result<()> {
    tasks.spawn(sweep_periodically(app.clone()));
    #[cfg(feature = "postgres")]
    if app.store.is_shared() {
        return shared::start(app, workers, tasks).await;
    }
    for _ in 0..app.config.workers {
        workers.spawn(work(app.clone()));
    }
    Ok(())
}

/// Runs one scan after another from a store on this machine, until the platform stops.
async fn work(app: Arc<App>) {
    while let Some(claiming) = app.stopping.run_until_cancelled(app.claiming.lock()).await {
        let look_again = match claim(&app).await {
            Ok(Some(scan)) => {
                run(&app, scan, claiming).await;
                continue;
            }
            Ok(None) => app.config.deployment == Deployment::Served,
            Err(error) => {
                tracing::warn!(%error, "could not read the queue");
                true
            }
        };
        drop(claiming);
        tokio::select! {
            () = app.queued.notified() => {}
            () = sleep(POLL), if look_again => {}
            () = app.stopping.cancelled() => {}
        }
    }
}

async fn claim(app: &App) -> Result<Option<scan::Model>> {
    if app.config.deployment == Deployment::Served {
        recovery::reap(&app.store).await?;
    }
    queue::claim(&app.store, &app.presence.name, app.config.deployment).await
}

async fn run(app: &Arc<App>, scan: scan::Model, claiming: MutexGuard<'_, ()>) {
    // No other is started beside it, which could be what ends the process, or be blamed for it.
    let _alone = recovery::is_last_try(&scan).then_some(claiming);
    let (id, started) = (&scan.public_id, Instant::now());
    if scan.losses > 0 {
        tracing::warn!(scan = id, losses = scan.losses, "taking over a scan");
        app.metrics.takeovers.inc();
    }
    // In a task of its own, a panic fails one scan rather than ending the worker.
    let task = tokio::spawn(execute(app.clone(), scan.clone()));
    let end = match task.await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(true) => "completed",
        Ok(false) => "interrupted",
        Err(error) => settle(app, &scan, error).await,
    };
    app.metrics.ran(end, started.elapsed());
    if !scan.embedded {
        tracing::info!(scan = id, end, elapsed = ?started.elapsed(), "ran a scan");
    }
    app.ended.send_replace(());
}

/// Fails a scan, or puts it back if it was the store that failed. Says which.
async fn settle(app: &App, scan: &scan::Model, Error(error): Error) -> &'static str {
    let (id, store) = (&scan.public_id, &app.store);
    let may_pass = error.retryable && !scan.embedded && now() - scan.created_at < PATIENCE;
    match scan.embedded {
        true => tracing::debug!(scan = id, %error, "a scan failed"),
        false => tracing::warn!(scan = id, %error, may_pass, "a scan failed"),
    }
    let mut must_pause = may_pass;
    // Left as running, it would keep its client waiting for ever.
    while !must_pause || app.halted.run_until_cancelled(sleep(POLL)).await.is_some() {
        let recorded = match may_pass {
            true => queue::put_back(store, scan).await,
            false => queue::fail(store, scan, &error.message).await,
        };
        let Err(error) = recorded else { break };
        tracing::error!(scan = id, %error, "could not record a scan's failure");
        must_pause = true;
    }
    if may_pass { "requeued" } else { "failed" }
}

/// False if it was cancelled or taken over, or the platform stopped.
async fn execute(app: Arc<App>, scan: scan::Model) -> Result<bool> {
    let mut may_hold_keys = true;
    loop {
        let manifest = scans::manifest(&app.store, scan.id).await?;
        let manifest = manifest.ok_or_else(|| Error::internal("the scan's manifest is gone"))?;
        let job = Job::new(&app.store, app.config.deployment, &scan, &manifest)?;
        let analysers = Analysers {
            engines: &app.engines,
            advisories: &app.advisories,
            semgrep: app.config.semgrep.as_ref(),
        };
        let watcher = job.progress.subscribe();
        // Dropping the analysis kills its engine.
        let (mut results, earlier) = tokio::select! {
            analysed = analyze::with_baseline(&analysers, &job, &manifest) => analysed?,
            () = report_until_cancelled(&app, &scan, watcher) => return Ok(false),
            () = app.halted.cancelled() => return Ok(false),
        };
        // It is analysed once more, so that no id, message or cache is made from a key.
        if std::mem::take(&mut may_hold_keys)
            && keys::mask(&app.store, &scan, &manifest, &results.keys()).await?
        {
            job.discard_cache();
            continue;
        }
        let (store, retention) = (&app.store, &app.config.retention);
        // It is not analysed again, since Semgrep may not know a masked secret.
        let mut rewritten = None;
        if reported::mask(store, &scan, &manifest, &mut results).await? {
            job.discard_cache();
            rewritten = scans::manifest(store, scan.id).await?;
        }
        let manifest = rewritten.as_ref().unwrap_or(&manifest);
        return completion::complete(store, &scan, manifest, results, earlier, retention).await;
    }
}

async fn report_until_cancelled(app: &App, scan: &scan::Model, watcher: watch::Receiver<Progress>) {
    loop {
        sleep(TICK).await;
        let progress = watcher.borrow().clone();
        match queue::advance(&app.store, scan, progress).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => tracing::debug!(%error, "could not store a scan's progress"),
        }
    }
}

/// Sweeps the store at the start and then at intervals, unless another process just has.
async fn sweep_periodically(app: Arc<App>) {
    let retention = &app.config.retention;
    loop {
        let round = async {
            if retention::take_turn(&app.store, retention).await? {
                recovery::reap(&app.store).await?;
                app.store.dir.forget_the_dead()?;
                retention::sweep(&app.store, retention).await?;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = round.await {
            tracing::warn!(%error, "could not prune old scans");
        }
        let pause = sleep(retention.sweep_interval.max(POLL));
        if app.stopping.run_until_cancelled(pause).await.is_none() {
            return;
        }
    }
}
