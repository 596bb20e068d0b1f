//! `fix`: prints a finding's diff, alone on stdout, so that `git apply` can take it.

use std::fmt::Write as _;

use goosy_protocol::{ApiError, Edit, Fix};

use super::findings::One;
use super::models::Assisted;
use super::output::{self, DataFormat};
use super::{Exit, with_api};
use crate::fix::Draft;
use crate::report::style::prose;
use crate::report::triage;
use crate::settings::Settings;
use crate::untrusted::line;

pub(super) async fn run(args: &Assisted, settings: &Settings) -> Result<Exit, ApiError> {
    let One { id, source } = &args.finding;
    let within = source.selector(settings).await?;
    let generate = async |api: &_| {
        let draft = Draft::open(api, settings, source.workspace(), id, &within).await?;
        draft.complete(api, &args.choice.get()).await
    };
    let fix = with_api(settings, generate).await?;
    if source.format == DataFormat::Json {
        output::print_json(&fix)?;
        return Ok(Exit::Success);
    }
    output::print_exactly(fix.diff.as_deref().unwrap_or_default())?;
    output::remark(&(remarks(&fix) + &triage::note(fix.model_note.as_deref())));
    Ok(if fix.diff.is_some() {
        Exit::Success
    } else {
        Exit::Findings
    })
}

fn remarks(fix: &Fix) -> String {
    let verdict = match (fix.verified, fix.edits.is_empty()) {
        (true, _) => "Verified: the result parses, the finding is gone, and no other appears.",
        _ if fix.command.is_some() => "This needs the package manager.",
        (false, true) => "There is no automatic fix.",
        (false, false) => "Not verified.",
    };
    let mut text = format!("{verdict}\n{}\n", prose(&fix.guidance));
    if let Some(command) = &fix.command {
        let _ = writeln!(text, "\n  {}", line(command));
    }
    for edit in fix.edits.iter().filter(|_| fix.diff.is_none()) {
        let Edit {
            line: start,
            column,
            end_line,
            end_column,
            text: new,
        } = edit;
        let action = match (start, column) == (end_line, end_column) {
            true => "insert".to_owned(),
            false => format!("replace up to {end_line}:{end_column} with"),
        };
        let _ = writeln!(
            text,
            "  {}:{start}:{column}: {action} {}",
            line(fix.path.as_str()),
            line(new)
        );
    }
    text
}
