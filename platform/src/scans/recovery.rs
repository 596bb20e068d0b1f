//! What becomes of the scans of a process that stops or vanishes.

use crate::error::Result;
use crate::store::tables::scan;
use crate::store::{Store, queue};

/// A scan under which this many processes have vanished may be what kills them.
const MAX_LOSSES: i64 = 3;
const DEADLY: &str = "the platform went down each time that it ran this scan; see its log";

/// Gives up the scans of a process that is stopping.
pub(crate) async fn abandon(store: &Store, runner: &str) -> Result<()> {
    release(store, runner, 0).await
}

/// Gives up the scans of processes that are gone. Across machines, the queue sees to that.
pub(crate) async fn reap(store: &Store) -> Result<()> {
    if store.is_shared() {
        return Ok(());
    }
    let runners = queue::runners(store).await?;
    for runner in runners.iter().filter(|runner| store.dir.is_gone(runner)) {
        reap_of(store, runner).await?;
    }
    Ok(())
}

/// Gives up the scans of a process that is gone, which counts against each.
pub(crate) async fn reap_of(store: &Store, runner: &str) -> Result<()> {
    release(store, runner, 1).await
}

/// Whether `scan` fails if its process goes down once more.
pub(crate) fn is_last_try(scan: &scan::Model) -> bool {
    scan.losses >= MAX_LOSSES - 1
}

async fn release(store: &Store, runner: &str, losses: i64) -> Result<()> {
    queue::fail_embedded(store, runner).await?;
    queue::fail_lost(store, runner, MAX_LOSSES - losses, DEADLY).await?;
    queue::requeue(store, runner, losses).await
}
