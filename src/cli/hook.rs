//! `hook`: what an agent's host or git runs after an edit, at a stop or before a commit.

use std::io::{IsTerminal, Read};

use clap::builder::{PossibleValue, TypedValueParser};
use goosy_protocol::{ApiError, ErrorCode, FailOn};

use super::{Exit, HostOrGit, host_or_git, output};
use crate::hook::agents::{AGENTS, Agent};
use crate::hook::{self, Reviewer};
use crate::settings::Settings;

/// A payload holds the edited file, perhaps twice.
const MAX_PAYLOAD_BYTES: u64 = 64 << 20;
const SKIP: &str = "`git commit --no-verify` commits without this check.";

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// `git` scans what is staged
    #[arg(value_parser = hosts())]
    host: HostOrGit,
    /// The least severity that holds back a stop or a commit, or `never` [default: .goosy.toml's, else high]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
}

fn hosts() -> impl TypedValueParser<Value = HostOrGit> {
    let value = |agent: &&Agent| PossibleValue::new(agent.name).aliases(agent.aliases);
    host_or_git(AGENTS.iter().map(value).collect())
}

pub(super) async fn run(
    args: &Args,
    settings: Result<Settings, ApiError>,
) -> Result<Exit, ApiError> {
    let reviewer = Reviewer {
        settings,
        fail_on: args.fail_on,
    };
    let agent = match args.host {
        HostOrGit::Host(index) => AGENTS[index],
        HostOrGit::Git => return before_commit(&reviewer).await,
    };
    let answered =
        async { output::print_json(&hook::answer(agent, &payload()?, &reviewer).await?) };
    let answered = crate::scan::survive_panic(answered).await;
    Ok(answered.map_or_else(
        |error| {
            let message = format!("Goosy could not scan: {error}");
            output::print_error(&ApiError::new(error.code, message));
            // Hosts take 2 for a refusal, which the agent would try to mend for ever.
            Exit::Findings
        },
        |()| Exit::Success,
    ))
}

async fn before_commit(reviewer: &Reviewer) -> Result<Exit, ApiError> {
    let review = reviewer.staged().await.map_err(|error| {
        let message = format!(
            "Goosy could not scan: {}. {SKIP}",
            error.message.trim_end_matches('.')
        );
        ApiError::new(error.code, message)
    })?;
    let exit = match (
        review.remarks.iter().any(|it| it.gates),
        review.is_incomplete,
    ) {
        (true, _) => Exit::Findings,
        (false, true) => Exit::Incomplete,
        (false, false) => Exit::Success,
    };
    if !review.remarks.is_empty() {
        output::print(&hook::describe(&review.remarks))?;
    }
    if exit != Exit::Success {
        output::print(&format!(
            "The commit is stopped. `goosy-mcp scan --staged` shows more; {SKIP}\n"
        ))?;
    }
    Ok(exit)
}

fn payload() -> Result<String, ApiError> {
    let invalid = |why: String| ApiError::new(ErrorCode::InvalidArgument, why);
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        return Err(invalid(
            "this reads its host's JSON on stdin; by hand, run `goosy-mcp scan --diff`".into(),
        ));
    }
    let mut bytes = Vec::new();
    match stdin.take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 <= MAX_PAYLOAD_BYTES => {
            Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        }
        Ok(_) => Err(invalid(format!(
            "the host's payload is larger than {MAX_PAYLOAD_BYTES} bytes"
        ))),
        Err(error) => Err(invalid(format!("cannot read stdin: {error}"))),
    }
}
