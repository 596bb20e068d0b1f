//! Black-box tests: each one runs the real binary in a scratch directory.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod harness;

mod approvals;
mod changes;
mod checkouts;
mod commands;
mod commits;
mod configuration;
mod containment;
#[cfg(unix)]
mod dashboard;
mod dependencies;
mod diff;
mod disclosure;
mod doctor;
mod env_example;
mod files;
mod fixed_programs;
mod fixes;
mod gate;
mod history;
mod hooks;
#[cfg(target_os = "linux")]
mod hostile;
mod imports;
mod install;
mod leaks;
mod login;
mod mcp_clients;
mod mcp_protocol;
mod mcp_tools;
mod model_notes;
mod network;
mod oracles;
mod own_rules;
mod packages;
mod privacy;
mod reading;
mod real_hosts;
#[cfg(target_os = "linux")]
mod release;
mod repo_config;
mod reports;
mod rescans;
mod rewrites;
mod routes;
mod saved_decisions;
mod scanners;
mod scope;
mod teams;
mod triage;
mod triage_costs;
mod triage_failures;
mod unjudged;
mod usage;
mod verify;
