//! Turns at uploading. An upload is held in memory, so that no secret reaches the disk before it is
//! masked; only a few are taken at once, and no team gets them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

use crate::error::{Error, Result};

const AT_ONCE: usize = 8;
const OF_ONE_TEAM: usize = AT_ONCE / 2;
const WAIT: Duration = Duration::from_secs(30);

pub(crate) struct Uploads {
    all: Arc<Semaphore>,
    teams: Mutex<HashMap<i64, Arc<Semaphore>>>,
}

/// It lasts until its last clone is dropped.
#[derive(Clone)]
pub(crate) struct Turn {
    _permits: Arc<[OwnedSemaphorePermit; 2]>,
}

impl Uploads {
    pub(crate) fn new() -> Self {
        Self {
            all: Semaphore::new(AT_ONCE).into(),
            teams: Mutex::default(),
        }
    }

    pub(crate) async fn turn(&self, team_id: i64) -> Result<Turn> {
        let share = || Arc::new(Semaphore::new(OF_ONE_TEAM));
        let team = (self.teams.lock().await.entry(team_id).or_insert_with(share)).clone();
        // The team's first, so that its backlog is not in line before other teams.
        let waiting = async {
            let own = team.acquire_owned().await.ok()?;
            Some([own, self.all.clone().acquire_owned().await.ok()?])
        };
        let permits = timeout(WAIT, waiting).await.ok().flatten().ok_or_else(|| {
            let message = "the platform is busy with other uploads; try again shortly";
            Error::limited(message, WAIT / 6)
        })?;
        Ok(Turn {
            _permits: permits.into(),
        })
    }
}

impl Turn {
    /// Runs `work` on a thread. That goes on if the caller hangs up, and so does the turn.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let turn = self.clone();
        spawn_blocking(move || {
            let _turn = turn;
            work()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_turn_lasts_as_long_as_its_work() {
        let uploads = Uploads::new();
        let (finish, finished) = std::sync::mpsc::channel();
        let turn = uploads.turn(1).await.unwrap();
        let work = turn.run(move || finished.recv().unwrap());
        drop(turn);
        assert_eq!(uploads.all.available_permits(), AT_ONCE - 1);
        finish.send(()).unwrap();
        work.await.unwrap();
        assert_eq!(uploads.all.available_permits(), AT_ONCE);
    }
}
