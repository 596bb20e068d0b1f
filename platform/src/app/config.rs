//! All of a platform's settings together.

use std::path::PathBuf;
use std::time::Duration;

use crate::config::models::ModelSettings;
use crate::config::verify::VerifySettings;
use crate::config::{
    Advisories, Deployment, EngineCommand, EngineLimits, Limits, Quotas, Retention, Semgrep,
};
use crate::store::Location;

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
