//! `triage`: a model's opinion of a finding, or of the examples. Its flags serve `scan` too.

use goosy_protocol::{
    ApiError, ErrorCode, Estimate, FindingId, Fraction, TriageOrder, TriageRequest, TriageRun,
    TriageSubject, Triaged,
};
use serde::Serialize;

use super::findings::Source;
use super::models::Choice;
use super::progress::ProgressBar;
use super::{Exit, output, signal, with_api};
use crate::api::Api;
use crate::settings::Settings;
use crate::{report, triage};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The finding's id, from a report
    #[arg(required_unless_present = "examples")]
    id: Option<FindingId>,
    /// Try the model on a dozen built-in findings, and show its agreement and cost
    #[arg(long, conflicts_with_all = ["id", "scan_id", "root"])]
    examples: bool,
    #[command(flatten)]
    order: Order,
    #[command(flatten)]
    source: Source,
}

#[derive(Debug, clap::Args)]
pub(super) struct Order {
    #[command(flatten)]
    choice: Choice,
    /// Ask this model too, where the first is unsure or fails
    #[arg(long, value_name = "NAME")]
    escalation_model: Option<String>,
    /// The confidence under which the first model is unsure [default: 0.8]
    #[arg(long, value_name = "0..1")]
    confidence_threshold: Option<Fraction>,
    /// The most tokens in a reply [default: 1024, or 8192 for a reasoning model]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
    /// Show what the model would cost, and spend nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}

impl Order {
    pub(crate) fn get(&self) -> TriageOrder {
        TriageOrder {
            choice: self.choice.get(),
            escalation_model: self.escalation_model.clone(),
            confidence_threshold: self.confidence_threshold,
            max_tokens: self.max_tokens,
        }
    }

    pub(super) fn is_given(&self) -> bool {
        self.dry_run || self.get() != TriageOrder::default()
    }

    /// Says the estimate on stderr, and then, unless this is a dry run, spends.
    pub(super) async fn carry_out(
        &self,
        api: &Api,
        subject: TriageSubject,
    ) -> Result<(Estimate, Option<TriageRun>), ApiError> {
        let request = TriageRequest {
            subject,
            order: self.get(),
        };
        let estimate = api.estimate(&request).await?;
        if self.dry_run {
            return Ok((estimate, None));
        }
        if estimate.priced {
            output::remark(&report::triage::estimate(&estimate));
        }
        let bar = ProgressBar::start();
        let phase = bar.phase();
        tokio::select! {
            run = triage::run(api, &request, &phase) => Ok((estimate, Some(run?))),
            () = signal::stop() => {
                let message = "The triage was interrupted. The verdicts so far are kept.";
                Err(ApiError::new(ErrorCode::Unavailable, message))
            }
        }
    }
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    #[derive(Serialize)]
    struct Trial<'a> {
        agreed: usize,
        #[serde(flatten)]
        run: &'a TriageRun,
    }

    triage::require_model(&args.order.get())?;
    let format = args.source.format;
    let work = async |api: &Api| {
        let subject = match args.id.clone() {
            Some(id) => {
                triage::of_finding(api, id, &args.source.finding_in(settings).await?).await?
            }
            None => TriageSubject::Examples,
        };
        args.order.carry_out(api, subject).await
    };
    match with_api(settings, work).await? {
        (estimate, None) => {
            output::print_data(format, &estimate, || report::triage::estimate(&estimate))
        }
        (_, Some(run)) if args.examples => {
            let agrees = |it: &&Triaged| it.expected == Some(it.triage.verdict);
            let agreed = run.results.iter().filter(agrees).count();
            output::print_data(format, &Trial { agreed, run: &run }, || {
                report::triage::trial(&run, agreed)
            })
        }
        (_, Some(run)) => {
            let result = triage::sole(run)?;
            output::print_data(format, &result, || report::triage::verdict(&result.triage))
        }
    }?;
    Ok(Exit::Success)
}
