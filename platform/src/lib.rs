//! The goosy platform: checks tokens, runs scans and keeps their findings.
//!
//! [`Platform::open`] starts the workers over a data directory, and [`Platform::router`] answers
//! the API, on a socket or in-process. An upload passes through `ingest` into `store`; `jobs` hands
//! it to an `engine` process, whose body is [`run_engine`]; `results` turns the answer into findings.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the dashboard is embedded")
)]
mod accounts;
mod caller;
#[cfg(feature = "server")]
mod cli;
mod config;
mod credential;
mod data_dir;
mod decision;
mod dependencies;
mod engine;
mod error;
mod examine;
mod explain;
mod fix;
mod ingest;
mod jobs;
mod metrics;
mod models;
mod outbound;
mod platform;
mod request_id;
mod results;
mod routes;
mod rules;
mod semgrep;
#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the dashboard is embedded")
)]
mod site;
mod store;
mod throttle;
mod trace;
mod uploads;
mod verify;

#[cfg(feature = "server")]
pub use cli::run;
pub use config::{
    Advisories, Config, Deployment, EngineCommand, EngineLimits, Limits, Quotas, Retention,
};
pub use engine::run_engine;
pub use models::ModelSettings;
pub use outbound::Network;
pub use platform::Platform;
pub use semgrep::Semgrep;
pub use site::Dashboard;
pub use store::Location;
pub use verify::VerifySettings;
