//! `rules check`: whether the workspace's models are valid, and match its code.

use std::fmt::Write;
use std::path::PathBuf;

use goosy_protocol::{ApiError, ErrorCode, Gap, Mode, RelPath, UnmatchedRow, counted};
use serde::Serialize;
use tokio::sync::watch;

use super::output::{self, DataFormat};
use super::{Exit, with_api};
use crate::api::Api;
use crate::bundle::Workspace;
use crate::scan::{self, Phase, Scanner, Subject};
use crate::settings::Settings;
use crate::untrusted;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit codes:
  0  every row matches something
  1  a row matches nothing
  2  a file is invalid, there is none, or the check could not be made")]
pub(super) struct Args {
    /// The workspace, or a path in it [default: the current folder]
    path: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

#[derive(Serialize)]
struct Checked {
    files: Vec<RelPath>,
    invalid: Vec<Gap>,
    unmatched: Vec<UnmatchedRow>,
    /// Code that was not read, in which a row may match after all.
    gaps: Vec<Gap>,
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let (workspace, _) = Workspace::for_command(args.path.as_deref(), None)?;
    let checked = with_api(settings, async |api| check(api, settings, workspace).await).await?;
    output::print_data(args.format, &checked, || checked.describe())?;
    Ok(match (checked.invalid.len(), checked.idle_rows()) {
        (0, 0) => Exit::Success,
        (0, _) => Exit::Findings,
        _ => Exit::Failed,
    })
}

async fn check(api: &Api, settings: &Settings, workspace: Workspace) -> Result<Checked, ApiError> {
    let scanner = Scanner {
        api,
        settings,
        phase: watch::Sender::new(Phase::Starting),
    };
    let root = workspace.root().display().to_string();
    let bundle = scanner.collect(Subject::Models(workspace)).await?;
    let listed = bundle.manifest().files.iter().map(|it| &it.path);
    let files = Vec::from_iter(listed.filter(|it| it.is_model()).cloned());
    let left_out = bundle.left_out().filter(|it| it.0.is_model());
    let mut invalid = Vec::from_iter(left_out.map(|(path, reason, _)| Gap {
        path: path.to_string(),
        reason: format!("a scan leaves it out, as {reason}"),
    }));
    if files.is_empty() && invalid.is_empty() {
        let message = format!("{root} has no .goosy/models/*.toml that a scan would read");
        return Err(ApiError::new(ErrorCode::NotFound, message));
    }
    let scan = scanner.submit(&bundle, Mode::Deep).await?;
    let scan = scanner.wait(scan, None).await?;
    scan::require_completed(&scan)?;
    let coverage = scan.coverage.unwrap_or_default();
    let unmatched = coverage.unmatched_rows.ok_or_else(|| {
        let message = "the platform is too old to check models; upgrade it";
        ApiError::new(ErrorCode::Unavailable, message)
    })?;
    let is_of_model = |gap: &Gap| files.iter().any(|it| it.as_str() == gap.path);
    let (of_models, gaps): (Vec<_>, _) = coverage.gaps.into_iter().partition(is_of_model);
    invalid.extend(of_models);
    Ok(Checked {
        files,
        invalid,
        unmatched,
        gaps,
    })
}

impl Checked {
    fn idle_rows(&self) -> usize {
        let rows = self.unmatched.iter();
        rows.filter(|it| !it.partly_matches).count()
    }

    fn describe(&self) -> String {
        let invalid =
            (self.invalid.iter()).map(|it| format!("{}: invalid: {}", it.path, it.reason));
        let unmatched = self.unmatched.iter().map(|it| {
            let (place, names) = (format!("{}:{}", it.path, it.line), it.names.join(" "));
            match it.partly_matches {
                true => format!("{place}: note: this {} matches, but not by {names}", it.row),
                false => format!("{place}: this {} matches nothing: {names}", it.row),
            }
        });
        let gaps = (self.gaps.iter()).map(|it| format!("{}: not analysed: {}", it.path, it.reason));
        let mut text = String::new();
        for line in invalid.chain(unmatched).chain(gaps) {
            let _ = writeln!(text, "{}", untrusted::line(&line));
        }
        let _ = writeln!(
            text,
            "Checked {}: {} invalid, and {} without a match.",
            counted(self.files.len(), "file"),
            self.invalid.len(),
            counted(self.idle_rows(), "row"),
        );
        text
    }
}
