//! `tools`: the MCP tools that `serve` offers.

use goosy_protocol::ApiError;
use serde_json::json;

use super::Exit;
use super::output::{self, DataFormat};
use crate::mcp;
use crate::settings::Settings;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Names only, or the definitions as a host receives them
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
    #[command(flatten)]
    grants: super::serve::Grants,
}

pub(super) fn run(args: &Args, settings: Option<&Settings>) -> Result<Exit, ApiError> {
    let tools = mcp::definitions(&args.grants.offer(settings));
    let names = || {
        tools
            .iter()
            .map(|tool| format!("{}\n", tool.name))
            .collect()
    };
    output::print_data(args.format, &json!({ "tools": tools }), names)?;
    Ok(Exit::Success)
}
