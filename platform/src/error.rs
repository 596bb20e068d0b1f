//! The protocol's error, with conversions from what fails inside the platform.

use std::time::Duration;

use goosy_protocol::{ApiError, ErrorCode};
use sea_orm::{DbErr, RuntimeErr, sqlx};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Error(pub(crate) ApiError);

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(ApiError::new(code, message))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::TooLarge, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Internal, message)
    }

    /// A refusal that `wait` lifts.
    pub(crate) fn limited(message: impl Into<String>, wait: Duration) -> Self {
        Self(ApiError {
            retry_after_seconds: Some(wait.as_secs_f64().ceil() as u32),
            ..ApiError::new(ErrorCode::RateLimited, message)
        })
    }

    /// It is retryable where the cause is the database's state, and not the statement.
    pub(crate) fn of_database(error: &sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        let is_passing = match error {
            Database(error) => match error.code().unwrap_or_default().as_bytes() {
                b"22021" => return Self::invalid("a name or text has a NUL, which none can have"),
                // SQLSTATE: the connection, a standby, a deadlock, resources, a database that is
                // closed or shutting down, I/O.
                state @ [_, _, _, _, _] => [b"08", b"25", b"40", b"53", b"55", b"57", b"58"]
                    .iter()
                    .any(|it| state.starts_with(*it)),
                // SQLite's result code: busy, locked, no memory, I/O, full, cannot open.
                code => (String::from_utf8_lossy(code).parse())
                    .is_ok_and(|code: u32| [5, 6, 7, 10, 13, 14].contains(&(code & 0xff))),
            },
            other => matches!(
                other,
                Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed
            ),
        };
        Self::database_failed(error, is_passing)
    }

    fn database_failed(cause: &dyn std::fmt::Display, retryable: bool) -> Self {
        let message = format!("the platform's database failed: {cause}");
        Self(ApiError {
            retryable,
            ..ApiError::new(ErrorCode::Unavailable, message)
        })
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        match &error {
            DbErr::Conn(RuntimeErr::SqlxError(cause))
            | DbErr::Exec(RuntimeErr::SqlxError(cause))
            | DbErr::Query(RuntimeErr::SqlxError(cause)) => Self::of_database(cause),
            other => Self::database_failed(other, matches!(other, DbErr::ConnectionAcquire(_))),
        }
    }
}

/// Errors that only a damaged store or a fault of the platform can cause.
macro_rules! internal {
    ($($source:ty => $what:literal,)+) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::internal(format!("{}: {error}", $what))
            }
        }
    )+};
}

internal! {
    std::io::Error => "the platform could not read or write",
    sqlx::Error => "the local copy of advisories failed",
    serde_json::Error => "a stored record is damaged",
    goosy_protocol::UnknownName => "a stored record is damaged",
    tokio::task::JoinError => "a task of the platform failed",
}

pub(crate) fn stale(why: &str) -> Error {
    let message =
        format!("the finding is out of date: {why}; scan again, and take its id from that scan");
    Error::new(ErrorCode::StaleFinding, message)
}
