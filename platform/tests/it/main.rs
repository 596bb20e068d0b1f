//! Tests of the platform through its routes and its program. They contact only loopback.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod harness;

mod access;
#[cfg(unix)]
mod browser;
mod changes;
mod cli;
mod dashboard;
mod dependencies;
#[cfg(unix)]
mod engine;
mod findings;
mod history;
mod ingest;
mod jobs;
mod login;
mod oidc;
mod osv;
mod pages;
mod store;
mod triage;
