//! The goosy platform: checks tokens, runs scans and keeps their findings.
//!
//! [`Platform::open`] starts the workers over a data directory, and [`Platform::router`] answers
//! the API, on a socket or in-process. An upload passes through `scans` into `store`; one of the
//! `workers` hands it to an engine process, whose body is [`run_engine`], and stores the findings.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the dashboard is embedded")
)]
mod accounts;
mod api;
mod app;
#[cfg(feature = "server")]
mod cli;
mod config;
mod credential;
mod dependencies;
mod error;
mod findings;
mod fix;
mod identity;
mod metrics;
mod outbound;
mod platform;
mod request_id;
mod scans;
mod selection;
#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the dashboard is embedded")
)]
mod site;
mod store;
mod triage;
mod verify;
mod workers;

pub use app::config::Config;
#[cfg(feature = "server")]
pub use cli::{Environment, Server, run};
pub use config::{
    Advisories, Deployment, EngineCommand, EngineLimits, Limits, ModelSettings, Quotas, Retention,
    Semgrep, VerifySettings,
};
pub use outbound::Network;
pub use platform::Platform;
pub use scans::engine::run_engine;
pub use site::Dashboard;
pub use store::Location;
