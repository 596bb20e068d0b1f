//! A team's limits on scans and storage. They are judged from rows, so they hold across processes.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseTransaction};

use crate::config::Quotas;
use crate::error::{Error, Result};
use crate::store::rate_limit::{self, Rate, Turn};
use crate::store::{queue, usage};

/// About the time that a scan takes.
const PLACE_WAIT: Duration = Duration::from_secs(3);
/// Retention frees storage once an hour.
const STORAGE_WAIT: Duration = Duration::from_secs(3600);

/// Refuses a scan that brings `new_bytes`, if the team may not start it now.
pub(crate) async fn check(
    db: &impl ConnectionTrait,
    team_id: i64,
    quotas: &Quotas,
    new_bytes: u64,
) -> Result<Option<Turn>> {
    if let Some(limit) = quotas.storage_bytes {
        let stored = usage::of_team(db, team_id).await?;
        if stored.saturating_add(new_bytes) > limit {
            let message = format!(
                "the team stores {stored} bytes of files and scans, this scan adds {new_bytes}, and its limit is {limit}; remove a project with `goosy-mcp projects delete`, or have GOOSY_TEAM_STORAGE_BYTES raised."
            );
            return Err(Error::limited(message, STORAGE_WAIT));
        }
    }
    if let Some(limit) = quotas.pending_scans
        && queue::pending_ids(db, team_id).await?.len() >= limit as usize
    {
        let message = format!(
            "the team has {limit} scans queued or running, which is its limit (GOOSY_TEAM_PENDING_SCANS)."
        );
        return Err(Error::limited(message, PLACE_WAIT));
    }
    let Some(limit) = quotas.scans_per_minute else {
        return Ok(None);
    };
    let rate = Rate::per(limit, Duration::from_secs(60));
    let turn = rate_limit::next(db, &subject(team_id), rate).await?;
    if !turn.wait.is_zero() {
        let message =
            format!("the team may start {limit} scans a minute (GOOSY_TEAM_SCANS_PER_MINUTE).");
        return Err(Error::limited(message, turn.wait));
    }
    Ok(Some(turn))
}

/// As [`check`], and counts the scan. `txn` holds the lock on the team's uploads.
pub(super) async fn admit(
    txn: &DatabaseTransaction,
    team_id: i64,
    quotas: &Quotas,
    new_bytes: u64,
) -> Result<()> {
    match check(txn, team_id, quotas, new_bytes).await? {
        Some(turn) => rate_limit::take(txn, &subject(team_id), &turn).await,
        None => Ok(()),
    }
}

fn subject(team_id: i64) -> String {
    format!("scans of team {team_id}")
}
