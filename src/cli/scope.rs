//! `scope`: the only way to set a workspace's scope policy.

use std::path::PathBuf;

use goosy_protocol::ApiError;
use serde_json::json;

use super::Exit;
use super::output::{self, DataFormat};
use crate::bundle::Workspace;
use crate::config::policy::{Entry, Policy};
use crate::scope::{self, REMINDER};
use crate::settings::Settings;
use crate::untrusted::line;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The workspace [default: the git checkout around the current folder]
    #[arg(long, value_name = "DIR", global = true)]
    root: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, global = true)]
    format: DataFormat,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Copy a policy into your configuration, for this workspace
    Enable {
        /// JSON with the lists in_scope and out_of_scope
        file: PathBuf,
    },
    /// Remove this workspace's policy
    Disable,
    /// Print the policy that holds
    Show,
    /// Say whether a host is in scope; exits with 1 if it is not
    Check {
        /// A name or an address; it is not contacted
        #[arg(value_parser = Entry::host)]
        host: Entry,
    },
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let (workspace, _) = Workspace::for_command(None, args.root.as_deref())?;
    let root = workspace.root();
    match &args.action {
        Action::Enable { file } => scope::enable(settings, root, file).await?,
        Action::Disable => scope::disable(settings, root).await?,
        Action::Show | Action::Check { .. } => {}
    }
    let (mut data, text, exit) = match (&args.action, scope::of(settings, root)?) {
        (Action::Check { .. }, None) => return Err(scope::missing(root)),
        (Action::Check { host }, Some((_, policy))) => {
            let (words, exit) = match policy.allows(host) {
                true => ("in scope", Exit::Success),
                false => ("out of scope", Exit::Findings),
            };
            let data = json!({ "host": host, "in_scope": exit == Exit::Success });
            (data, format!("{host} is {words}."), exit)
        }
        (_, None) => {
            let root = root.to_string_lossy();
            let text = format!("{} has no scope policy.", line(&root));
            (
                json!({ "enabled": false, "root": root }),
                text,
                Exit::Success,
            )
        }
        (_, Some((root, policy))) => {
            let data = json!({
                "enabled": true, "root": root,
                "in_scope": policy.in_scope, "out_of_scope": policy.out_of_scope,
            });
            (data, describe(&root, &policy), Exit::Success)
        }
    };
    data["reminder"] = REMINDER.into();
    output::print_data(args.format, &data, || format!("{text}\n{REMINDER}\n"))?;
    Ok(exit)
}

fn describe(root: &str, policy: &Policy) -> String {
    let list = |entries: &[Entry]| match entries {
        [] => "nothing".to_owned(),
        _ => Vec::from_iter(entries.iter().map(Entry::to_string)).join(", "),
    };
    let verification = match policy.allows_loopback() {
        true => "allowed",
        false => "refused, as loopback is not in scope",
    };
    format!(
        "The scope policy of {}\n  In scope:     {}\n  Out of scope: {}\n  Verification: {verification}",
        line(root),
        list(&policy.in_scope),
        list(&policy.out_of_scope),
    )
}
