//! goosy-mcp: the MCP server and command line. It selects, masks and sends files, and presents
//! what the platform finds in them.

mod api;
mod auth;
mod bundle;
mod cli;
mod config;
#[cfg(feature = "embedded")]
mod embedded;
mod fix;
mod gate;
mod hook;
mod install;
mod logging;
mod mcp;
mod named_file;
mod report;
mod rules;
mod scan;
mod scope;
mod scratch;
mod settings;
mod shape;
mod system;
mod transport;
mod triage;
mod untrusted;
mod verify;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::run()
}
