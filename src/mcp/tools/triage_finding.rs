//! `goosy_triage_finding`: a model's opinion of one finding, ours or another scanner's.

use goosy_protocol::{
    ApiError, ErrorCode, FindingId, Fraction, ScanId, TriageOrder, TriageRequest, Usd,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Tool};
use crate::bundle::{BundleOptions, outside_result};
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::{tasks, waiting};
use crate::shape::{self, Reply};
use crate::{scan, triage};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TriageFinding {
    /// From a scan.
    #[schemars(with = "Option<String>")]
    finding_id: Option<FindingId>,
    /// Or one Semgrep or SARIF result, as JSON text.
    finding: Option<String>,
    /// The user's choice.
    #[schemars(required)]
    model: Option<String>,
    /// Asked if the first is unsure or fails.
    escalation_model: Option<String>,
    /// For escalation. Default 0.8.
    #[schemars(with = "Option<f64>", extend("minimum" = 0, "maximum" = 1))]
    confidence_threshold: Option<Fraction>,
    /// Default 1.
    #[schemars(with = "Option<f64>", extend("minimum" = 0, "maximum" = 5))]
    max_cost_usd: Option<Usd>,
    /// Default: the latest with it.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for TriageFinding {
    const NAME: &str = "goosy_triage_finding";
    const TITLE: &str = "Triage a finding";
    const DESCRIPTION: &str = "Ask a model whether a finding is real. Sends it masked code, and costs \
        money. The verdict is an opinion; no_verdict does not mean safe.";
    const EFFECT: Effect = Effect::Acts;
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let order = TriageOrder {
            choice: triage::choice(self.model, self.max_cost_usd),
            escalation_model: self.escalation_model,
            confidence_threshold: self.confidence_threshold,
            max_tokens: None,
        };
        triage::require_model(&order)?;
        let scanner = call.scanner().await?;
        let subject = match (self.finding_id, self.finding) {
            (Some(id), None) => {
                triage::of_finding(scanner.api, id, &call.finding_in(self.scan_id).await).await?
            }
            (None, Some(text)) => {
                let (workspace, options) =
                    (call.workspace(None), BundleOptions::new(scanner.settings));
                scan::blocking(move || outside_result(&text, workspace, &options)).await??
            }
            _ => {
                let message = "Give either `finding_id` or `finding`.";
                return Err(ApiError::new(ErrorCode::InvalidArgument, message));
            }
        };
        let models = (
            &order.choice.model,
            &order.escalation_model,
            order.confidence_threshold,
        );
        let key = tasks::key((&subject, models, self.max_cost_usd))?;
        let work = |call: Call| async move {
            let (scanner, request) = (call.scanner().await?, TriageRequest { subject, order });
            shape::verdict(&triage::sole(
                triage::run(scanner.api, &request, &scanner.phase).await?,
            )?)
        };
        waiting::join(call, key, self.wait_seconds, work)
            .await
            .unwrap_or_else(shape::running)
    }
}
