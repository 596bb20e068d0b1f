//! `findings`: reads the findings of an earlier scan, and changes their statuses.

mod save;
mod update;

use std::path::PathBuf;

use goosy_protocol::{
    ApiError, Change, Finding, FindingId, FindingsQuery, GateResult, Kind, Outcome, Scan, ScanId,
    Severity, Status, Verdict,
};
use serde::Serialize;

use super::output::{self, DataFormat};
use super::{Exit, named, with_api};
use crate::api::{Api, ScanSelector};
use crate::bundle::Workspace;
use crate::report::{history, text};
use crate::scan;
use crate::settings::Settings;

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// List the findings of this workspace's latest scan
    List(List),
    /// Show one finding with its code, trace, remedy and history
    Show(One),
    /// Change the status of findings in their project
    Update(update::Update),
}

#[derive(Debug, clap::Args)]
pub(super) struct List {
    /// Only findings of this severity or above
    #[arg(long, value_parser = named::<Severity>(Severity::NAMES))]
    severity: Option<Severity>,
    /// Only findings in this file or folder
    #[arg(long)]
    path: Option<PathBuf>,
    /// Only findings of this kind
    #[arg(long, value_parser = named::<Kind>(Kind::NAMES))]
    kind: Option<Kind>,
    /// Only findings of this rule
    #[arg(long, value_name = "ID")]
    rule_id: Option<String>,
    /// Only findings that are new, or not, since the scan before
    #[arg(long, value_parser = named::<Change>(Change::NAMES))]
    change: Option<Change>,
    /// Only findings with this status
    #[arg(long, value_parser = named::<Status>(Status::NAMES))]
    status: Option<Status>,
    /// Only findings on which a model gave this verdict
    #[arg(long, value_parser = named::<Verdict>(Verdict::NAMES))]
    verdict: Option<Verdict>,
    #[command(flatten)]
    source: Source,
}

/// One finding, for any command that takes an id.
#[derive(Debug, clap::Args)]
pub(super) struct One {
    /// The finding's id, from a report
    pub(super) id: FindingId,
    #[command(flatten)]
    pub(super) source: Source,
}

#[derive(Debug, clap::Args)]
pub(super) struct Source {
    /// Read this scan, not the latest
    #[arg(long, value_name = "ID")]
    scan_id: Option<ScanId>,
    /// The workspace [default: the git checkout around the current folder]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub(super) format: DataFormat,
}

impl Source {
    pub(super) fn workspace(&self) -> Result<Workspace, ApiError> {
        Ok(Workspace::for_command(None, self.root.as_deref())?.0)
    }

    pub(super) async fn selector(&self, settings: &Settings) -> Result<ScanSelector, ApiError> {
        if let Some(scan_id) = &self.scan_id {
            return Ok(ScanSelector::scan(scan_id.clone()));
        }
        scan::selector(settings, self.workspace()?).await
    }

    /// Where to look for one finding. An id names its project, so `scan elsewhere/` and then
    /// `explain ID` need no `--root`; the current folder only chooses among checkouts.
    pub(super) async fn finding_in(&self, settings: &Settings) -> Result<ScanSelector, ApiError> {
        let found = self.selector(settings).await;
        if self.root.is_some() {
            return found;
        }
        Ok(ScanSelector {
            project: None,
            ..found.unwrap_or_default()
        })
    }
}

pub(super) async fn run(command: Command, settings: &Settings) -> Result<Exit, ApiError> {
    match command {
        Command::List(args) => list(args, settings).await?,
        Command::Show(One { id, source }) => {
            let within = source.finding_in(settings).await?;
            let detail = with_api(settings, async |api| api.finding(&id, &within).await).await?;
            output::print_data(source.format, &detail, || {
                text::detail(&detail) + &history::all(&detail.history)
            })?;
        }
        Command::Update(args) => update::run(args, settings).await?,
    }
    Ok(Exit::Success)
}

async fn list(args: List, settings: &Settings) -> Result<(), ApiError> {
    #[derive(Serialize)]
    struct Listing<'a> {
        scan_id: &'a ScanId,
        outcome: Option<Outcome>,
        #[serde(skip_serializing_if = "Option::is_none")]
        gate: Option<GateResult>,
        total: usize,
        findings: &'a [Finding],
    }

    let source = args.source;
    let mut path = None;
    if let Some(named) = &args.path {
        let workspace = source.workspace()?;
        let (_, target) = Workspace::for_command(Some(named), Some(workspace.root()))?;
        path = scan::path_filter(target);
    }
    let query = FindingsQuery {
        severity: args.severity,
        path,
        kind: args.kind,
        rule_id: args.rule_id,
        change: args.change,
        status: args.status,
        verdict: args.verdict,
        ..FindingsQuery::default()
    };
    let within = source.selector(settings).await?;
    let read = with_api(settings, async |api| {
        let scan = completed_scan(api, &within).await?;
        Ok((scan::findings(api, &scan.scan_id, query).await?, scan))
    });
    let (findings, scan) = read.await?;
    let listing = Listing {
        scan_id: &scan.scan_id,
        outcome: scan.outcome,
        gate: scan.gate,
        total: findings.len(),
        findings: &findings,
    };
    output::print_data(source.format, &listing, || text::list(&scan, &findings))
}

/// The scan that `within` names, or else its latest.
async fn completed_scan(api: &Api, within: &ScanSelector) -> Result<Scan, ApiError> {
    let scan = match &within.scan_id {
        Some(scan_id) => api.scan(scan_id, 0).await?,
        None => api.latest(within).await?,
    };
    scan::require_completed(&scan)?;
    Ok(scan)
}

/// One finding, and what it is to be.
pub(super) struct Step {
    pub(crate) scan_id: ScanId,
    pub(super) finding: Finding,
    pub(crate) status: Status,
    pub(super) reason: String,
}
