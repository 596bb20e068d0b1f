//! The settings of each part of a platform. Nothing here reads the environment.

pub(crate) mod models;
pub(crate) mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use self::models::ModelSettings;
pub use self::verify::VerifySettings;
use crate::outbound::Network;

const MIB: u64 = 1024 * 1024;
const HOUR: Duration = Duration::from_secs(3600);

/// Where advisories come from.
#[derive(Debug, Clone, Default)]
pub struct Advisories {
    /// A folder or ZIP of OSV records, which replaces every other source.
    pub folder: Option<PathBuf>,
    /// The public OSV API, if none is given.
    pub osv_url: Option<String>,
    /// The public API of deps.dev, if none is given.
    pub package_url: Option<String>,
    pub network: Network,
}

/// What becomes of a scan whose process is gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deployment {
    /// A scan belongs to the process that accepted it, and fails with it.
    Embedded,
    /// Any served platform on the same store takes it up again.
    Served,
}

/// A program that calls [`run_engine`](crate::run_engine).
#[derive(Debug, Clone)]
pub struct EngineCommand {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

/// The most that one scan may hold.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_files: u64,
    pub max_total_bytes: u64,
    pub max_file_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_files: 20_000,
            max_total_bytes: 100 * MIB,
            max_file_bytes: 2 * MIB,
        }
    }
}

/// The most that one team may use. By default there is no limit.
#[derive(Debug, Clone, Copy, Default)]
pub struct Quotas {
    /// Queued or running.
    pub pending_scans: Option<u32>,
    pub scans_per_minute: Option<u32>,
    /// At each server.
    pub requests_per_second: Option<u32>,
    /// Of files' texts, and of scans' manifests and results.
    pub storage_bytes: Option<u64>,
}

/// The caps on an engine process.
#[derive(Debug, Clone, Copy)]
pub struct EngineLimits {
    /// Besides its threads' stacks.
    pub memory_bytes: u64,
    /// For reading one file. An analysis gets twice this, and this again for each MiB of code.
    pub file_time: Duration,
    /// For a whole scan, with its search for files that bring the engine down.
    pub scan_time: Duration,
}

impl Default for EngineLimits {
    fn default() -> Self {
        Self {
            memory_bytes: 4096 * MIB,
            file_time: Duration::from_secs(30),
            scan_time: HOUR / 3,
        }
    }
}

/// What is kept, and for how long.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub scan_age: Duration,
    pub scans_per_stream: u64,
    /// How long after its end newer scans do not push one out, so that its client can read it.
    pub scan_grace: Duration,
    /// How long a file that no scan holds is kept, so that an upload can rely on its plan.
    pub blob_grace: Duration,
    pub sweep_interval: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            scan_age: HOUR * 24 * 30,
            scans_per_stream: 50,
            scan_grace: HOUR / 6,
            blob_grace: HOUR * 24,
            sweep_interval: HOUR,
        }
    }
}

/// How often a scan's progress is stored, and so how soon its cancellation is noticed.
pub(crate) const TICK: Duration = Duration::from_millis(200);

/// The program, and the files and folders of its rules. goosy ships neither.
#[derive(Debug, Clone)]
pub struct Semgrep {
    pub(crate) program: PathBuf,
    pub(crate) rules: Vec<PathBuf>,
}

impl Semgrep {
    /// `variable` gives the value of one that is set and not blank.
    pub fn read(variable: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let (program, rules) = (variable("GOOSY_SEMGREP"), variable("GOOSY_SEMGREP_RULES"));
        program.as_ref().or(rules.as_ref())?;
        // It runs among the scanned files, where a relative path would be theirs to fill.
        let absolute = |path: PathBuf| std::path::absolute(path).ok();
        let program = PathBuf::from(program.as_deref().unwrap_or("semgrep"));
        Some(Self {
            program: if program.components().count() > 1 {
                absolute(program)?
            } else {
                program
            },
            rules: std::env::split_paths(&rules.unwrap_or_default())
                .filter_map(absolute)
                .collect(),
        })
    }
}
