//! The database that many machines share, and the locks that stand for SQLite's one writer.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use apalis_postgres::PostgresStorage;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, SqlxPostgresConnector,
    Statement, TransactionTrait,
};
use sqlx::postgres::{PgConnectOptions, PgPool, PgPoolOptions, PgSslMode};
use sqlx::{ConnectOptions as _, Connection as _};

use super::{Lock, Store};
use crate::error::{Error, Result};
use crate::outbound::Network;

/// In each of a process's two pools.
const CONNECTIONS: u32 = 6;
const CONNECTION_WAIT: Duration = Duration::from_secs(15);
/// The server ends a transaction that is silent for this long, so that a process which is cut off
/// or frozen keeps no lock.
const SILENCE: &str = "120s";
/// The first half of each advisory lock's key. `Lock`'s kinds follow it.
const SCHEMA_LOCK: i32 = i32::from_be_bytes(*b"goo0");

/// How to reach PostgreSQL.
#[derive(Clone)]
pub(super) struct Postgres(Box<PgConnectOptions>);

impl Postgres {
    /// Contacts nothing. No message repeats the address, which may hold a password.
    pub(crate) fn parse(address: &str, network: &Network) -> Result<Self, String> {
        const FORM: &str = "write it like postgres://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded";
        let url = url::Url::parse(address).ok();
        let url = url.filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
        let url = url.ok_or(FORM)?;
        let mut options = PgConnectOptions::from_url(&url).map_err(|_| FORM)?;
        let host = options.get_host().trim_matches(['[', ']']);
        let is_local = options.get_socket().is_some()
            || host.starts_with('/')
            || host == "localhost"
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if network.offline && !is_local {
            return Err("GOOSY_OFFLINE allows only loopback".to_owned());
        }
        let is_set = |names: [&str; 2], variable| {
            std::env::var_os(variable).is_some()
                || url.query_pairs().any(|(name, _)| names.contains(&&*name))
        };
        // The driver's own default checks no certificate, and falls back to plain text.
        if !is_local && !is_set(["sslmode", "ssl-mode"], "PGSSLMODE") {
            options = options.ssl_mode(PgSslMode::VerifyFull);
        }
        if let Some(roots) = &network.ca_file
            && !is_set(["sslrootcert", "ssl-root-cert"], "PGSSLROOTCERT")
            && matches!(options.get_ssl_mode(), PgSslMode::VerifyFull)
        {
            options = options.ssl_root_cert(roots);
        }
        let options = options.application_name("goosy-platform");
        Ok(Self(options.disable_statement_logging().into()))
    }

    /// Connections to read with, and others to write with.
    pub(super) async fn connect(
        &self,
        prepare: impl AsyncFnOnce(&DatabaseConnection) -> Result<()>,
    ) -> Result<(DatabaseConnection, DatabaseConnection)> {
        // A pool would go on trying, and then say only that it had timed out.
        let first = tokio::time::timeout(CONNECTION_WAIT, self.0.connect()).await;
        let first = first.map_err(|_| Error::internal("the server does not answer"))?;
        first.map_err(failed)?.close().await.ok();
        let [db, writer] = [(); 2].map(|()| {
            let pool = PgPoolOptions::new()
                .max_connections(CONNECTIONS)
                .acquire_timeout(CONNECTION_WAIT)
                .idle_timeout(Duration::from_secs(60));
            SqlxPostgresConnector::from_sqlx_postgres_pool(pool.connect_lazy_with(*self.0.clone()))
        });
        let migrating = db.begin().await?;
        let statement = format!("SELECT pg_advisory_xact_lock({SCHEMA_LOCK}, 0)");
        migrating.execute_unprepared(&statement).await?;
        prepare(&writer).await?;
        let queue = PostgresStorage::setup(writer.get_postgres_connection_pool());
        queue.await.map_err(|error| {
            Error::internal(format!(
                "cannot set up the queue, which needs the extensions hstore and pgcrypto: {error}"
            ))
        })?;
        migrating.commit().await?;
        Ok((db, writer))
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PostgreSQL at {}", self.0.get_host())
    }
}

pub(super) async fn lock(txn: &DatabaseTransaction, lock: Lock) -> Result<()> {
    if txn.get_database_backend() != DbBackend::Postgres {
        return Ok(());
    }
    let (kind, id) = match lock {
        Lock::Accounts => (1, 0),
        Lock::Uploads(team_id) => (2, team_id),
        Lock::Project(project_id) => (3, project_id),
        Lock::Charges(team_id) => (4, team_id),
        Lock::RateLimits => (5, 0),
        Lock::Scan(scan_id) => (6, scan_id),
    };
    let statement = Statement::from_sql_and_values(
        DbBackend::Postgres,
        "SELECT set_config('idle_in_transaction_session_timeout', $1, true), pg_advisory_xact_lock($2, $3)",
        // Two ids that wrap to one only wait for each other.
        [
            SILENCE.into(),
            (SCHEMA_LOCK + kind).into(),
            (id as i32).into(),
        ],
    );
    txn.execute_raw(statement).await?;
    Ok(())
}

pub(super) fn failed(error: sqlx::Error) -> Error {
    Error::of_database(&error)
}

pub(super) fn pool(store: &Store) -> &PgPool {
    store.db.get_postgres_connection_pool()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only reads settings: no address here is contacted.
    #[test]
    fn a_server_off_loopback_must_show_its_certificate_unless_the_address_says_otherwise() {
        for (address, expected) in [
            ("postgres://db.example/d", "VerifyFull"),
            ("postgres://localhost/d?host=db.example", "VerifyFull"),
            ("postgres://db.example/d?sslmode=disable", "Disable"),
            ("postgres://127.0.0.1/d", "Prefer"),
        ] {
            let Postgres(options) = Postgres::parse(address, &Network::default()).unwrap();
            assert_eq!(format!("{:?}", options.get_ssl_mode()), expected);
        }
    }
}
