//! `serve`: the MCP server on stdin and stdout.

use std::io::IsTerminal;
use std::path::PathBuf;

use goosy_protocol::{ApiError, Scope};

use super::{Exit, signal};
use crate::mcp::{self, Offer, spending};
use crate::settings::Settings;

#[derive(Debug, Default, clap::Args)]
pub(super) struct Args {
    /// The only folder that tools may read [default: the host's workspace]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Refuse to scan or verify a workspace that has no scope policy
    #[arg(long)]
    require_scope: bool,
    #[command(flatten)]
    grants: Grants,
}

/// The flags that say what the tools may do.
#[derive(Debug, Default, clap::Args)]
pub(super) struct Grants {
    /// Offer goosy_update_finding, with which an agent can dismiss findings
    #[arg(long)]
    allow_triage: bool,
    /// Offer goosy_verify_finding, with which an agent can run scripts in a sandbox
    #[arg(long)]
    allow_verify: bool,
    /// Refuse to ask a model, so that no scan can cost money and hosts need not ask before one
    #[arg(long)]
    no_models: bool,
}

impl Grants {
    pub(super) fn offer(&self, settings: Option<&Settings>) -> Offer {
        let triage = self.allow_triage.then_some(Scope::FindingsWrite);
        let verify = self.allow_verify.then_some(Scope::VerifyRun);
        Offer {
            granted: triage.into_iter().chain(verify).collect(),
            can_spend: !self.no_models && settings.is_some_and(spending::is_possible),
        }
    }
}

pub(super) async fn run(
    args: Args,
    settings: Result<Settings, ApiError>,
) -> Result<Exit, ApiError> {
    if let Err(error) = &settings {
        tracing::error!("every tool call will fail: {error}");
    }
    if std::io::stdin().is_terminal() {
        tracing::info!("waiting for an MCP host on stdin; to scan by hand, run `goosy-mcp scan`");
    }
    let settings = settings.map(|it| it.requiring_scope(args.require_scope));
    let offer = args.grants.offer(settings.as_ref().ok());
    mcp::serve(settings, args.root, offer, signal::stop()).await?;
    Ok(Exit::Success)
}
