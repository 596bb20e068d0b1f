//! Rates. Each is kept as one time: when its allowance will be whole again.

use std::time::{Duration, SystemTime};

use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ConnectionTrait, DatabaseTransaction, EntityTrait};

use super::tables::rate_limit::{ActiveModel, Column, Entity};
use super::{Lock, Store};
use crate::error::Result;

/// One each `interval` in the long run, and `burst` at once.
#[derive(Clone, Copy)]
pub(crate) struct Rate {
    pub(crate) interval: Duration,
    pub(crate) burst: u32,
}

/// What comes of asking for one more. Times are since 1970.
pub(crate) struct Turn {
    /// How long until it is allowed.
    pub(crate) wait: Duration,
    /// The time to keep if it is taken.
    pub(crate) whole_at: Duration,
}

impl Rate {
    pub(crate) fn each(interval: Duration) -> Self {
        Self { interval, burst: 1 }
    }

    /// `count` in a `period`, which may all come at once.
    pub(crate) fn per(count: u32, period: Duration) -> Self {
        Self {
            interval: period / count.max(1),
            burst: count,
        }
    }

    pub(crate) fn turn(self, whole_at: Duration, now: Duration) -> Turn {
        let whole_at = whole_at.max(now) + self.interval;
        Turn {
            wait: (whole_at - now).saturating_sub(self.interval * self.burst),
            whole_at,
        }
    }
}

pub(crate) fn clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The next turn of `subject`, which every process of the platform shares.
pub(crate) async fn next(db: &impl ConnectionTrait, subject: &str, rate: Rate) -> Result<Turn> {
    let row = Entity::find_by_id(subject).one(db).await?;
    let micros = row.map_or(0, |row| row.whole_at.unsigned_abs());
    Ok(rate.turn(Duration::from_micros(micros), clock()))
}

/// `txn` holds a lock that it also held for [`next`].
pub(crate) async fn take(txn: &DatabaseTransaction, subject: &str, turn: &Turn) -> Result<()> {
    let row = ActiveModel {
        subject: Set(subject.to_owned()),
        whole_at: Set(turn.whole_at.as_micros().try_into().unwrap_or(i64::MAX)),
    };
    let mut replace = OnConflict::column(Column::Subject);
    replace.update_column(Column::WholeAt);
    let insert = Entity::insert(row).on_conflict(replace);
    insert.exec_without_returning(txn).await?;
    Ok(())
}

/// Takes the next turn if it comes within `patience`. Gives the wait for it either way.
pub(crate) async fn reserve(
    store: &Store,
    subject: &str,
    rate: Rate,
    patience: Duration,
) -> Result<Duration> {
    let txn = store.write_under(Lock::RateLimits).await?;
    let turn = next(&txn, subject, rate).await?;
    if turn.wait <= patience {
        take(&txn, subject, &turn).await?;
    }
    txn.commit().await?;
    Ok(turn.wait)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_let_through_and_then_one_each_interval() {
        let (rate, mut whole_at) = (Rate::per(3, Duration::from_secs(60)), Duration::ZERO);
        let waits = [0, 0, 0, 0, 5, 20, 20, 500, 500, 500, 500].map(|now| {
            let turn = rate.turn(whole_at, Duration::from_secs(now));
            if turn.wait.is_zero() {
                whole_at = turn.whole_at;
            }
            turn.wait.as_secs()
        });
        assert_eq!(waits, [0, 0, 0, 20, 15, 0, 20, 0, 0, 0, 20]);
    }
}
