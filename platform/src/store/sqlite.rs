//! The database in the data directory, which the processes of one machine share.

use std::time::Duration;

use sea_orm::sqlx::ConnectOptions as _;
use sea_orm::sqlx::sqlite::{
    SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous,
};
use sea_orm::{ConnectionTrait, DatabaseConnection, SqlxSqliteConnector};

use super::data_dir::DataDir;
use crate::config::Deployment;
use crate::error::Result;

const LOCK_WAIT: Duration = Duration::from_secs(30);
const READERS: u32 = 8;

/// Connections to read with, and one to write with: SQLite's own wait for its lock is not in turn.
pub(super) async fn connect(
    dir: &DataDir,
    deployment: Deployment,
    prepare: impl AsyncFnOnce(&DatabaseConnection) -> Result<()>,
) -> Result<(DatabaseConnection, DatabaseConnection)> {
    // Held while connecting too: SQLite does not wait for the lock that turning on WAL needs.
    let locking = dir.clone();
    let _lock = tokio::task::spawn_blocking(move || locking.lock_schema()).await??;
    let (file, is_new) = dir.database()?;
    let (synchronous, journal_pages) = match deployment {
        // A power cut may lose the last scans, whose client it ends too, but damages nothing. The
        // journal has room for an upload, so that its scan need not wait for a checkpoint.
        Deployment::Embedded => (SqliteSynchronous::Normal, "10000"),
        Deployment::Served => (SqliteSynchronous::Full, "1000"),
    };
    let options = SqliteConnectOptions::new()
        .filename(file)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(synchronous)
        .pragma("wal_autocheckpoint", journal_pages)
        .foreign_keys(true)
        // Deleted code is overwritten where its page stays in use.
        .pragma("secure_delete", "FAST")
        .busy_timeout(LOCK_WAIT)
        .disable_statement_logging();
    let pool = |connections, options| {
        let pool = SqlitePoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(LOCK_WAIT)
            .test_before_acquire(false);
        SqlxSqliteConnector::from_sqlx_sqlite_pool(pool.connect_lazy_with(options))
    };
    let db = pool(READERS, options.clone());
    // It can be chosen only before the first table, and takes the write lock.
    let writer = match is_new {
        true => pool(1, options.auto_vacuum(SqliteAutoVacuum::Incremental)),
        false => pool(1, options),
    };
    prepare(&writer).await?;
    Ok((db, writer))
}

/// Holds up no reader or writer. What it leaves undone, a later one does.
pub(super) async fn checkpoint(db: DatabaseConnection) {
    let copying = db.execute_unprepared("PRAGMA wal_checkpoint(PASSIVE)");
    copying.await.ok();
}

/// Cuts free pages off the file, and empties the journal, which holds their old contents.
pub(super) async fn shrink(db: &DatabaseConnection) -> Result<()> {
    db.execute_unprepared("PRAGMA incremental_vacuum").await?;
    // A reader that is in the way must not hold up every writer for long.
    let (brief, usual) = (200, LOCK_WAIT.as_millis());
    let checkpoint = format!("PRAGMA busy_timeout = {brief}; PRAGMA wal_checkpoint(TRUNCATE)");
    let emptied = db.execute_unprepared(&checkpoint).await;
    db.execute_unprepared(&format!("PRAGMA busy_timeout = {usual}"))
        .await?;
    Ok(emptied.map(drop)?)
}
