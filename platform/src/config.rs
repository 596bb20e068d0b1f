//! How a platform is set up. Nothing here reads the environment.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::models::ModelSettings;
use crate::outbound::Network;
use crate::semgrep::Semgrep;
use crate::store::Location;
use crate::verify::VerifySettings;

const MIB: u64 = 1024 * 1024;
const HOUR: Duration = Duration::from_secs(3600);

/// Everything that [`Platform::open`](crate::Platform::open) needs.
#[derive(Debug, Clone)]
pub struct Config {
    pub data_dir: PathBuf,
    pub location: Location,
    pub engine: EngineCommand,
    pub deployment: Deployment,
    /// How many scans this process runs at once.
    pub workers: usize,
    /// How long running scans get to end when the platform stops.
    pub drain: Duration,
    pub limits: Limits,
    pub quotas: Quotas,
    pub engine_limits: EngineLimits,
    pub retention: Retention,
    pub advisories: Advisories,
    pub models: ModelSettings,
    /// Run in deep scans, if it is set up.
    pub semgrep: Option<Semgrep>,
    /// Without these, no proof of concept is run.
    pub verify: Option<VerifySettings>,
}

impl Config {
    /// A platform inside a client. That client has applied its user's limits already.
    pub fn embedded(data_dir: impl Into<PathBuf>, engine: EngineCommand) -> Self {
        Self {
            deployment: Deployment::Embedded,
            limits: Limits {
                max_files: u32::MAX.into(),
                max_total_bytes: u64::MAX,
                max_file_bytes: u64::MAX,
            },
            ..Self::served(data_dir, engine)
        }
    }

    /// A platform that others reach over HTTP.
    pub(crate) fn served(data_dir: impl Into<PathBuf>, engine: EngineCommand) -> Self {
        Self {
            data_dir: data_dir.into(),
            location: Location::default(),
            engine,
            deployment: Deployment::Served,
            workers: 2,
            drain: Duration::ZERO,
            quotas: Quotas::default(),
            limits: Limits::default(),
            engine_limits: EngineLimits::default(),
            retention: Retention::default(),
            advisories: Advisories::default(),
            models: ModelSettings::default(),
            semgrep: None,
            verify: None,
        }
    }
}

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
