//! `verify`: runs a proof of concept in the sandbox. Typing it is the consent to run one.

use std::path::PathBuf;

use goosy_protocol::{
    ApiError, ErrorCode, MAX_POC_BYTES, Scope, VerificationStatus, Verified, VerifyOrder,
};

use super::findings::One;
use super::models::Assisted;
use super::progress::ProgressBar;
use super::{Exit, output, signal, with_api};
use crate::api::Api;
use crate::report::triage;
use crate::scan::Scanner;
use crate::settings::Settings;
use crate::untrusted::{block, line};
use crate::{named_file, verify};

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit codes:
  0  not reproduced
  1  reproduced
  2  the script or the sandbox failed
  3  skipped: nothing was run")]
pub(super) struct Args {
    /// A Python or Node script that calls the project [default: the last that reproduced it]
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    poc: Option<PathBuf>,
    /// Run the script that a model wrote, which is otherwise only printed for review
    #[arg(long)]
    confirm_generated_poc: bool,
    /// Confirm nothing; a false positive runs only with this
    #[arg(long)]
    regression_check: bool,
    /// Refuse a workspace that has no scope policy
    #[arg(long)]
    require_scope: bool,
    #[command(flatten)]
    assisted: Assisted,
}

pub(super) async fn run(args: &Args, settings: Settings) -> Result<Exit, ApiError> {
    let One { id, source } = &args.assisted.finding;
    let settings = &(settings.granting(&[Scope::VerifyRun])).requiring_scope(args.require_scope);
    let poc = args
        .poc
        .as_deref()
        .map(|it| named_file::read(it, MAX_POC_BYTES));
    let order = VerifyOrder {
        poc: poc.transpose()?,
        choice: args.assisted.choice.get(),
        run_poc: true,
        confirm_generated_poc: args.confirm_generated_poc,
        regression_check: args.regression_check,
    };
    let (workspace, within) = (source.workspace()?, source.selector(settings).await?);
    let work = async |api: &Api| {
        let bar = ProgressBar::start();
        let phase = bar.phase();
        let scanner = Scanner {
            api,
            settings,
            phase,
        };
        tokio::select! {
            verified = verify::run(&scanner, workspace, id, &within, order) => verified,
            () = signal::stop() => {
                Err(ApiError::new(ErrorCode::Unavailable, "The verification was interrupted."))
            }
        }
    };
    let verified = with_api(settings, work).await?;
    output::print_data(source.format, &verified, || describe(&verified))?;
    Ok(match verified.verification.status {
        VerificationStatus::NotReproduced => Exit::Success,
        VerificationStatus::Reproduced => Exit::Findings,
        VerificationStatus::Error => Exit::Failed,
        VerificationStatus::Skipped => Exit::Incomplete,
    })
}

fn describe(verified: &Verified) -> String {
    let result = &verified.verification;
    let mut text = format!(
        "{}: {}\nThe finding's status is {}.\n",
        result.status,
        line(&result.evidence),
        verified.finding_status
    );
    let poc = verified.poc.as_deref().unwrap_or_default();
    for (title, body) in [
        ("The model's script", poc),
        ("The script printed", &verified.output),
    ] {
        if !body.trim().is_empty() {
            text += &format!(
                "\n{title}:\n{}\n",
                textwrap::indent(block(body).trim_end(), "  ")
            );
        }
    }
    text + &triage::note(verified.model_note.as_deref())
}
