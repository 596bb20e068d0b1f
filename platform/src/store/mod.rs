//! The database. Queries go through sea-orm and keep to what SQLite and PostgreSQL share; only
//! this file knows which of them it is. Times are seconds since 1970.

pub(crate) mod blobs;
pub(crate) mod charges;
pub(crate) mod completion;
pub(crate) mod decisions;
pub(crate) mod findings;
pub(crate) mod history;
pub(crate) mod osv;
pub(crate) mod overview;
pub(crate) mod prune;
pub(crate) mod queue;
pub(crate) mod scans;
mod schema;
pub(crate) mod scripts;
pub(crate) mod tables;
pub(crate) mod tallies;
pub(crate) mod tokens;
pub(crate) mod users;
pub(crate) mod verdicts;

use std::path::Path;
use std::time::{Duration, SystemTime};

use goosy_protocol::ErrorCode;
use sea_orm::sqlx::sqlite::{SqliteAutoVacuum, SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction,
    SqliteTransactionMode, TransactionOptions, TransactionTrait,
};

use crate::config::Deployment;
use crate::data_dir::DataDir;
use crate::error::{Error, Result};

/// Rows or keys in one statement: well under either database's limit on parameters.
const BATCH: usize = 500;
const LOCK_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) db: DatabaseConnection,
    pub(crate) dir: DataDir,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub(crate) async fn open(data_dir: &Path, deployment: Deployment) -> Result<Self> {
        Self::connect(data_dir, deployment).await.map_err(|error| {
            let mut error = Error::new(
                ErrorCode::Unavailable,
                format!(
                    "cannot use the data directory {}: {error}. GOOSY_DATA_DIR chooses another",
                    data_dir.display()
                ),
            );
            error.0.retryable = false;
            error
        })
    }

    async fn connect(data_dir: &Path, deployment: Deployment) -> Result<Self> {
        let dir = DataDir::open(data_dir)?;
        // Held while connecting too: SQLite does not wait for the lock that turning on WAL needs.
        let locking = dir.clone();
        let _lock = tokio::task::spawn_blocking(move || locking.lock_schema()).await??;
        let (file, is_new) = dir.database()?;
        let synchronous = match deployment {
            // A power cut may lose the last scans, whose client it ends too, but damages nothing.
            Deployment::Embedded => SqliteSynchronous::Normal,
            Deployment::Served => SqliteSynchronous::Full,
        };
        let mut options = ConnectOptions::new("sqlite://goosy.db");
        options
            .max_connections(8)
            .acquire_timeout(LOCK_WAIT)
            .test_before_acquire(false)
            .sqlx_logging(false)
            .map_sqlx_sqlite_opts(move |sqlite| {
                let sqlite = sqlite
                    .filename(&file)
                    .journal_mode(SqliteJournalMode::Wal)
                    .synchronous(synchronous)
                    .foreign_keys(true)
                    .busy_timeout(LOCK_WAIT);
                // It can be chosen only before the first table, and takes the write lock.
                match is_new {
                    true => sqlite.auto_vacuum(SqliteAutoVacuum::Incremental),
                    false => sqlite,
                }
            });
        let db = Database::connect(options).await?;
        schema::migrate(&db).await?;
        Ok(Self { db, dir })
    }

    /// A transaction that will write. It takes the lock at once, since SQLite fails one that
    /// reads first and then finds another writer.
    pub(crate) async fn write(&self) -> Result<DatabaseTransaction> {
        let options = TransactionOptions {
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..TransactionOptions::default()
        };
        Ok(self.db.begin_with_options(options).await?)
    }

    /// Gives the space of deleted rows back to the file system.
    async fn shrink(&self) -> Result<()> {
        let statement = "PRAGMA incremental_vacuum";
        self.db.execute_unprepared(statement).await?;
        Ok(())
    }
}

pub(crate) fn now() -> i64 {
    seconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
