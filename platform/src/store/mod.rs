//! The database, with every query of it. They go through sea-orm and keep to what SQLite and
//! PostgreSQL share; `sqlite`, `postgres`, `jobs` and `lease` hold what they do not. Times are seconds
//! since 1970.

#[cfg(feature = "server")]
pub(crate) mod attempts;
pub(crate) mod audit;
#[cfg(feature = "server")]
pub(crate) mod backup;
pub(crate) mod baselines;
pub(crate) mod blobs;
pub(crate) mod bucket;
pub(crate) mod catalog;
pub(crate) mod charges;
pub(crate) mod data_dir;
pub(crate) mod decisions;
#[cfg(feature = "server")]
pub(crate) mod device_grants;
pub(crate) mod events;
pub(crate) mod findings;
pub(crate) mod fixed;
#[cfg(feature = "postgres")]
pub(crate) mod jobs;
#[cfg(feature = "postgres")]
pub(crate) mod lease;
mod location;
pub(crate) mod mark;
pub(crate) mod osv;
pub(crate) mod overview;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod projects;
pub(crate) mod prune;
pub(crate) mod queue;
pub(crate) mod rate_limit;
pub(crate) mod routes;
#[cfg(feature = "s3")]
mod s3;
pub(crate) mod scans;
mod schema;
mod sqlite;
pub(crate) mod tables;
pub(crate) mod tallies;
pub(crate) mod tokens;
pub(crate) mod usage;
pub(crate) mod users;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use goosy_protocol::ErrorCode;
use sea_orm::{
    DatabaseConnection, DatabaseTransaction, DbBackend, SqliteTransactionMode, TransactionOptions,
    TransactionTrait,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::bucket::Bucket;
use self::data_dir::DataDir;
pub use self::location::Location;
use crate::config::Deployment;
use crate::error::{Error, Result};

/// Rows or keys in one statement: well under either database's limit on parameters.
pub(crate) const BATCH: usize = 500;

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) db: DatabaseConnection,
    /// Those who wait for a lock hold these connections, and so keep no one from reading.
    pub(crate) writer: DatabaseConnection,
    pub(crate) dir: DataDir,
    pub(crate) fresh: blobs::Fresh,
    last_read: Arc<scans::LastRead>,
    pub(crate) bucket: Option<Arc<dyn Bucket>>,
    /// How long a process on another machine may be silent before it is taken for dead.
    #[cfg(feature = "postgres")]
    lease: Duration,
}

/// What a transaction keeps other writers from. On SQLite, each of them stands for all.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code))]
pub(crate) enum Lock {
    /// Users, tokens and logins.
    Accounts,
    /// A team's files, projects, streams and new scans. It is taken before [`Self::Project`].
    Uploads(i64),
    /// A project's baselines, findings and decisions.
    Project(i64),
    /// A team's spending on models.
    Charges(i64),
    RateLimits,
    /// Whether a scan exists yet, and who runs it.
    Scan(i64),
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub(crate) async fn open(
        data_dir: &Path,
        location: &Location,
        deployment: Deployment,
    ) -> Result<Self> {
        Self::open_with(data_dir, location, deployment, schema::migrate).await
    }

    /// Connects, and calls `prepare` while no other process can change the schema.
    async fn open_with(
        data_dir: &Path,
        location: &Location,
        deployment: Deployment,
        prepare: impl AsyncFnOnce(&DatabaseConnection) -> Result<()>,
    ) -> Result<Self> {
        let unusable = |what: String| {
            let mut error = Error::new(ErrorCode::Unavailable, format!("cannot use {what}"));
            error.0.retryable = false;
            error
        };
        let in_folder = |error: Error| {
            unusable(format!(
                "the data directory {}: {error}. GOOSY_DATA_DIR chooses another",
                data_dir.display()
            ))
        };
        let dir = DataDir::open(data_dir).map_err(|error| in_folder(error.into()))?;
        let (db, writer) = match location {
            #[cfg(feature = "postgres")]
            Location {
                database: Some(database),
                ..
            } => (database.connect(prepare).await).map_err(|error| {
                unusable(format!("the database of GOOSY_DATABASE_URL: {error}"))
            })?,
            _ => (sqlite::connect(&dir, deployment, prepare).await).map_err(in_folder)?,
        };
        Ok(Self {
            db,
            writer,
            dir,
            fresh: blobs::Fresh::default(),
            last_read: Arc::default(),
            bucket: location.bucket.clone(),
            #[cfg(feature = "postgres")]
            lease: location.lease,
        })
    }

    pub(crate) async fn close(&self) {
        self.writer.close_by_ref().await.ok();
        self.db.close_by_ref().await.ok();
    }

    /// Whether processes on other machines may use this store.
    pub(crate) fn is_shared(&self) -> bool {
        self.db.get_database_backend() == DbBackend::Postgres
    }

    /// A transaction that will change accounts.
    pub(crate) async fn write(&self) -> Result<DatabaseTransaction> {
        self.write_under(Lock::Accounts).await
    }

    /// A transaction that will write. It takes its lock at once, so what it reads stays true.
    pub(crate) async fn write_under(&self, lock: Lock) -> Result<DatabaseTransaction> {
        let options = TransactionOptions {
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..TransactionOptions::default()
        };
        let txn = self.writer.begin_with_options(options).await?;
        lock.take(&txn).await?;
        Ok(txn)
    }

    /// Whether the process with this name is certainly gone.
    pub(crate) async fn is_gone(&self, runner: &str) -> Result<bool> {
        #[cfg(feature = "postgres")]
        if self.is_shared() {
            return lease::has_run_out(self, runner).await;
        }
        Ok(self.dir.is_gone(runner))
    }

    /// Has SQLite's journal copied into the database while a large upload of `bytes` is scanned.
    pub(crate) fn checkpoint_later(&self, bytes: usize) {
        if bytes > 1 << 20 && !self.is_shared() {
            tokio::spawn(sqlite::checkpoint(self.db.clone()));
        }
    }

    /// Gives the space of deleted rows back to the file system. PostgreSQL sees to that itself.
    pub(crate) async fn shrink(&self) -> Result<()> {
        match self.is_shared() {
            true => Ok(()),
            false => sqlite::shrink(&self.writer).await,
        }
    }
}

impl Lock {
    /// Holds this until `txn` ends.
    #[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
    async fn take(self, txn: &DatabaseTransaction) -> Result<()> {
        #[cfg(feature = "postgres")]
        postgres::lock(txn, self).await?;
        Ok(())
    }
}

pub(crate) fn now() -> i64 {
    seconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}

/// A stored time as RFC 3339.
pub(crate) fn time(seconds: i64) -> String {
    let at = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs());
    humantime::format_rfc3339_seconds(at).to_string()
}

/// Texts by their BLAKE3 hash.
pub(crate) type Texts = HashMap<String, String>;

/// How a row holds a large value: as JSON in zstd.
pub(crate) fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(zstd::encode_all(serde_json::to_vec(value)?.as_slice(), 1)?)
}

fn unpack<T: DeserializeOwned>(data: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice(&zstd::decode_all(data)?)?)
}
