//! Reading a local copy of advisories: an SQLite file that `index` wrote, and that never changes.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use goosy_advisories::{Record, Release};
use goosy_protocol::counted;
use sea_orm::sqlx::sqlite::SqliteConnectOptions;
use sea_orm::sqlx::{ConnectOptions as _, SqliteConnection, query_scalar};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::Verdicts;
use crate::error::{Error, Result};

/// Of the tables, and of the JSON in them.
pub(super) const VERSION: u32 = 1;
const OLD_DAYS: u64 = 7;

pub(crate) struct LocalCopy {
    db: SqliteConnection,
    pub(crate) contents: Contents,
}

/// What a copy says of itself.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(super) version: u32,
    /// Of the names, sizes and times of the files that it was made from.
    pub(super) fingerprint: String,
    pub(super) records: usize,
    /// How many records are about each ecosystem alone. One ecosystem's export has a few records
    /// that also name another's packages, and does not speak for that one.
    pub(crate) ecosystems: BTreeMap<String, usize>,
    /// The day on which a record was last changed, as `2031-04-09`.
    pub(super) newest: String,
    pub(super) damaged: usize,
    pub(super) first_damage: String,
}

impl LocalCopy {
    pub(super) async fn open(path: &Path) -> Result<Self> {
        let open = async {
            let options = SqliteConnectOptions::new()
                .filename(path)
                .read_only(true)
                .immutable(true);
            let mut db = options.connect().await.ok()?;
            let json: String = query_scalar("SELECT json FROM contents")
                .fetch_one(&mut db)
                .await
                .ok()?;
            let contents: Contents = serde_json::from_str(&json).ok()?;
            (contents.version == VERSION).then_some(Self { db, contents })
        };
        open.await.ok_or_else(|| {
            Error::internal("the local copy of advisories is damaged or of another version; run `goosy-platform advisories sync`")
        })
    }

    pub(super) async fn affecting(&mut self, releases: &[&Release]) -> Result<Verdicts> {
        let is_covered = |release: &&&Release| {
            self.contents
                .ecosystems
                .contains_key(release.ecosystem.as_str())
        };
        let releases = Vec::from_iter(releases.iter().filter(is_covered).map(|it| (*it).clone()));
        let keys = Vec::from_iter(releases.iter().map(Release::key));
        let records = self.records(&keys).await?;
        let matching = move || {
            let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
            for record in records.into_iter().map(Arc::new) {
                for key in record.keys() {
                    by_key.entry(key).or_default().push(record.clone());
                }
            }
            let verdict = |(release, key): (Release, String)| {
                let about = by_key.get(&key).into_iter().flatten();
                let affecting = about
                    .filter(|record| record.affects(&release))
                    .cloned()
                    .collect();
                (release, affecting)
            };
            releases.into_iter().zip(keys).map(verdict).collect()
        };
        Ok(spawn_blocking(matching).await?)
    }

    /// The records that have any of these [`Record::keys`].
    pub(super) async fn records(&mut self, keys: &[String]) -> Result<Vec<Record>> {
        let query = query_scalar(
            "SELECT json FROM records WHERE id IN
             (SELECT id FROM keys WHERE key IN (SELECT value FROM json_each(?)))",
        );
        let rows: Vec<String> = query
            .bind(serde_json::to_string(keys)?)
            .fetch_all(&mut self.db)
            .await?;
        let parse = move || {
            rows.iter()
                .map(|row| Ok(serde_json::from_str(row)?))
                .collect()
        };
        spawn_blocking(parse).await?
    }
}

impl Contents {
    pub(crate) fn warnings(&self) -> Vec<String> {
        self.staleness().into_iter().chain(self.damage()).collect()
    }

    pub(super) fn staleness(&self) -> Option<String> {
        self.age_in_days().filter(|days| *days > OLD_DAYS).map(|days| {
            format!("the local copy of advisories is {days} days old, and misses whatever is newer; update it")
        })
    }

    pub(super) fn damage(&self) -> Option<String> {
        (self.damaged > 0).then(|| {
            let count = counted(self.damaged, "file");
            format!(
                "{count} of advisories could not be read, such as {}",
                self.first_damage
            )
        })
    }

    /// Told from the records, since a sync of today may be of last year's files.
    fn age_in_days(&self) -> Option<u64> {
        let day = humantime::parse_rfc3339(&format!("{}T00:00:00Z", self.newest)).ok()?;
        Some(day.elapsed().unwrap_or_default().as_secs() / 86_400)
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a local copy of {}, ",
            counted(self.records, "OSV record")
        )?;
        match self.age_in_days() {
            Some(days) => write!(
                f,
                "{} old (the newest is of {})",
                counted(days as usize, "day"),
                self.newest
            ),
            None => f.write_str("of unknown age"),
        }
    }
}
