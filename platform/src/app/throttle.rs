//! The rate of a team's requests. Each server keeps its own, so that a refusal costs no write.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::error::{Error, Result};
use crate::store::rate_limit::Rate;

/// A team may use this many seconds' requests at once.
const BURST_SECONDS: u32 = 10;

pub(crate) struct Throttle {
    per_second: Option<u32>,
    started: Instant,
    whole_at: Mutex<HashMap<i64, Duration>>,
}

impl Throttle {
    pub(crate) fn new(per_second: Option<u32>) -> Self {
        Self {
            per_second,
            started: Instant::now(),
            whole_at: Mutex::default(),
        }
    }

    pub(crate) async fn admit(&self, team_id: i64) -> Result<()> {
        let Some(limit) = self.per_second else {
            return Ok(());
        };
        let period = Duration::from_secs(BURST_SECONDS.into());
        let rate = Rate::per(limit.saturating_mul(BURST_SECONDS), period);
        let mut teams = self.whole_at.lock().await;
        let whole_at = teams.entry(team_id).or_default();
        let turn = rate.turn(*whole_at, self.started.elapsed());
        if !turn.wait.is_zero() {
            let message = format!(
                "the team may send {limit} requests a second (GOOSY_TEAM_REQUESTS_PER_SECOND)."
            );
            return Err(Error::limited(message, turn.wait));
        }
        *whole_at = turn.whole_at;
        Ok(())
    }
}
