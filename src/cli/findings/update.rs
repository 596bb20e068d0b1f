//! `findings update`: changes the statuses of findings. All are checked before any is changed.

use std::collections::HashSet;

use goosy_protocol::{
    ApiError, DECISIONS_FILE, ErrorCode, Finding, FindingId, FindingsQuery, ScanId, Scope, Status,
    StatusRequest, StatusUpdate, counted,
};
use serde::Serialize;

use super::save::Revision;
use super::{Source, Step, completed_scan};
use crate::api::{Api, ScanSelector};
use crate::cli::{named, output, with_api};
use crate::report::history;
use crate::settings::Settings;
use crate::{scan, untrusted};

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Update {
    /// The findings' ids, from a report
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<FindingId>,
    /// Every finding of the latest scan that is not dismissed, in place of ids
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// The new status; false_positive and suppressed fail no build
    #[arg(long, value_parser = named::<Status>(Status::NAMES))]
    status: Status,
    /// Why; it is kept, with your name and the time
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Also write the decisions to .goosy/decisions.toml, to be committed
    #[arg(long)]
    save: bool,
    #[command(flatten)]
    source: Source,
}

#[derive(Default, Serialize)]
struct Outcome {
    /// For a single id, its update is also at the top level.
    #[serde(flatten)]
    only: Option<StatusUpdate>,
    updates: Vec<StatusUpdate>,
    /// Those that had their status already.
    unchanged: Vec<FindingId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<Saved>,
}

#[derive(Serialize)]
struct Saved {
    path: &'static str,
    written: usize,
    removed: usize,
}

pub(super) async fn run(args: Update, settings: &Settings) -> Result<(), ApiError> {
    let settings = settings.clone().granting(&[Scope::FindingsWrite]);
    let outcome = with_api(&settings, async |api| args.carry_out(api, &settings).await).await?;
    output::print_data(args.source.format, &outcome, || outcome.text())
}

impl Update {
    async fn carry_out(&self, api: &Api, settings: &Settings) -> Result<Outcome, ApiError> {
        let within = match self.save || self.all {
            true => self.source.selector(settings).await?,
            false => self.source.finding_in(settings).await?,
        };
        let mut outcome = Outcome::default();
        if let ([id], false) = (&self.ids[..], self.save) {
            let request = StatusRequest {
                status: self.status,
                reason: self.reason.clone(),
            };
            outcome
                .updates
                .push(api.update_status(id, &within, &request).await?);
        } else {
            let mut steps = match self.all {
                true => self.steps_for_all(api, &within).await?,
                false => self.steps_for_ids(api, &within).await?,
            };
            steps.iter().try_for_each(Step::check)?;
            let mut revision = None;
            if self.save {
                let workspace = self.source.workspace()?;
                revision = Some(Revision::prepare(api, settings, workspace, &mut steps).await?);
            }
            for step in steps {
                outcome.take(api, step).await?;
            }
            outcome.saved = revision
                .map(Revision::write)
                .transpose()?
                .map(|(written, removed)| Saved {
                    path: DECISIONS_FILE,
                    written,
                    removed,
                });
        }
        if self.ids.len() == 1 {
            outcome.only = outcome.updates.first().cloned();
        }
        Ok(outcome)
    }

    async fn steps_for_ids(&self, api: &Api, within: &ScanSelector) -> Result<Vec<Step>, ApiError> {
        let (mut steps, mut met) = (Vec::new(), HashSet::new());
        for id in &self.ids {
            if met.insert(id) {
                let detail = api.finding(id, within).await?;
                steps.push(self.step(detail.scan_id, detail.finding));
            }
        }
        Ok(steps)
    }

    /// A dismissed finding keeps its own status and reason, and is saved with those.
    async fn steps_for_all(&self, api: &Api, within: &ScanSelector) -> Result<Vec<Step>, ApiError> {
        let scan_id = completed_scan(api, within).await?.scan_id;
        let (mut steps, within) = (Vec::new(), ScanSelector::scan(scan_id.clone()));
        for finding in scan::findings(api, &scan_id, FindingsQuery::default()).await? {
            let status = finding.status;
            if !status.is_dismissed() && status != Status::Fixed {
                steps.push(self.step(scan_id.clone(), finding));
            } else if self.save && status.is_dismissed() && !finding.is_dismissed_by_file() {
                let events = api.finding(&finding.id, &within).await?.history.events;
                let last = events.into_iter().find(|event| event.to == status);
                steps.push(Step {
                    status,
                    reason: last.map_or_else(|| self.reason.clone(), |event| event.reason),
                    ..self.step(scan_id.clone(), finding)
                });
            }
        }
        Ok(steps)
    }

    fn step(&self, scan_id: ScanId, finding: Finding) -> Step {
        Step {
            scan_id,
            finding,
            status: self.status,
            reason: self.reason.clone(),
        }
    }
}

impl Step {
    fn check(&self) -> Result<(), ApiError> {
        let (id, from, to) = (&self.finding.id, self.finding.status, self.status);
        if from == to || from.next().contains(&to) {
            return Ok(());
        }
        let message = format!("{id} is {from}, and cannot become {to}. Nothing was changed.");
        Err(ApiError::new(ErrorCode::InvalidArgument, message))
    }
}

impl Outcome {
    async fn take(&mut self, api: &Api, step: Step) -> Result<(), ApiError> {
        let Step {
            scan_id,
            finding,
            status,
            reason,
        } = step;
        if finding.status == status {
            self.unchanged.push(finding.id);
            return Ok(());
        }
        let (within, request) = (
            ScanSelector::scan(scan_id),
            StatusRequest { status, reason },
        );
        let updated = api.update_status(&finding.id, &within, &request).await;
        self.updates.push(updated.map_err(|error| ApiError {
            message: format!(
                "{}: {}. Before it, {} changed, and no file was written; the command can be repeated.",
                finding.id,
                error.message.trim_end_matches('.'),
                counted(self.updates.len(), "finding"),
            ),
            ..error
        })?);
        Ok(())
    }

    fn text(&self) -> String {
        let mut text = String::from_iter(self.updates.iter().map(history::update));
        for id in &self.unchanged {
            text += &format!("{} keeps its status.\n", untrusted::line(id.as_str()));
        }
        if text.is_empty() {
            text +=
                "The scan lists no open finding. A diff or baseline scan lists only new ones.\n";
        }
        text + &match self.saved {
            None => String::new(),
            Some(Saved {
                path,
                written: 0,
                removed: 0,
            }) => format!("{path} needs no change.\n"),
            Some(Saved {
                path,
                written: 0,
                removed,
            }) => {
                format!(
                    "Removed {} from {path}. Commit it.\n",
                    counted(removed, "decision")
                )
            }
            Some(Saved { path, written, .. }) => {
                format!(
                    "Saved {} in {path}. Commit it.\n",
                    counted(written, "decision")
                )
            }
        }
    }
}
