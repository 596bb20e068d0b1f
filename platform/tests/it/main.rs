//! Tests of the platform through its routes and its program. They contact only loopback.
//!
//! Tests run on several threads: one that waits for a command must not stop a platform in the same
//! process, which may hold the lock on the database that the command needs.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod harness;

mod access;
mod backup;
#[cfg(unix)]
mod browser;
mod catalogs;
mod changes;
mod cli;
mod cluster;
#[cfg(unix)]
mod daily_use;
mod dashboard;
mod deciding;
mod decisions;
mod dependencies;
#[cfg(unix)]
mod engine;
mod findings;
mod history;
mod ingest;
mod jobs;
mod login;
mod observing;
mod oidc;
mod osv;
mod pages;
mod projects;
mod quotas;
mod retention;
mod routes;
mod store;
mod triage;
#[cfg(unix)]
mod workers;
