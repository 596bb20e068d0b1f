//! The flags that bound a scan, a team and what is kept.

use std::time::Duration;

use crate::config::{Limits, Quotas, Retention};

#[derive(clap::Args)]
pub(super) struct Scans {
    /// The most files in a scan
    #[arg(long, env = "GOOSY_MAX_FILES", value_name = "N", default_value_t = Limits::default().max_files)]
    max_files: u64,
    /// The most bytes of text in a scan
    #[arg(long, env = "GOOSY_MAX_TOTAL_BYTES", value_name = "N", default_value_t = Limits::default().max_total_bytes)]
    max_total_bytes: u64,
    /// The most bytes in a file
    #[arg(long, env = "GOOSY_MAX_FILE_BYTES", value_name = "N", default_value_t = Limits::default().max_file_bytes)]
    max_file_bytes: u64,
}

#[derive(clap::Args)]
pub(super) struct Teams {
    /// The most scans that a team may have queued or running; 0 for any number
    #[arg(
        long,
        env = "GOOSY_TEAM_PENDING_SCANS",
        value_name = "N",
        default_value_t = 100
    )]
    team_pending_scans: u32,
    /// The most scans that a team may start in a minute; 0 for any number
    #[arg(
        long,
        env = "GOOSY_TEAM_SCANS_PER_MINUTE",
        value_name = "N",
        default_value_t = 600
    )]
    team_scans_per_minute: u32,
    /// The most requests that a team may send this server in a second; 0 for any number
    #[arg(
        long,
        env = "GOOSY_TEAM_REQUESTS_PER_SECOND",
        value_name = "N",
        default_value_t = 500
    )]
    team_requests_per_second: u32,
    /// The most bytes of files that a team may store; 0 for any number
    #[arg(long, env = "GOOSY_TEAM_STORAGE_BYTES", value_name = "N", default_value_t = 10 << 30)]
    team_storage_bytes: u64,
}

#[derive(clap::Args)]
pub(super) struct Keeping {
    /// How long a scan and its code are kept; decisions stay
    #[arg(long, env = "GOOSY_RETENTION_DAYS", value_name = "N")]
    #[arg(default_value_t = Retention::default().scan_age.as_secs() / DAY)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=36_500))]
    retention_days: u64,
    /// How many scans are kept of one checkout's branch
    #[arg(long, env = "GOOSY_RETENTION_SCANS", value_name = "N")]
    #[arg(default_value_t = Retention::default().scans_per_stream)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    retention_scans: u64,
}

const DAY: u64 = 24 * 3600;

impl Scans {
    pub(super) fn resolve(&self) -> Limits {
        Limits {
            max_files: self.max_files,
            max_total_bytes: self.max_total_bytes,
            max_file_bytes: self.max_file_bytes,
        }
    }
}

impl Teams {
    pub(super) fn resolve(&self) -> Quotas {
        let limit = |count: u32| (count > 0).then_some(count);
        Quotas {
            pending_scans: limit(self.team_pending_scans),
            scans_per_minute: limit(self.team_scans_per_minute),
            requests_per_second: limit(self.team_requests_per_second),
            storage_bytes: Some(self.team_storage_bytes).filter(|bytes| *bytes > 0),
        }
    }
}

impl Keeping {
    pub(super) fn resolve(&self) -> Retention {
        Retention {
            scan_age: Duration::from_secs(self.retention_days * DAY),
            scans_per_stream: self.retention_scans,
            ..Retention::default()
        }
    }
}
