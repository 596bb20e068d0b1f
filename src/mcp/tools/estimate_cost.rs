//! `goosy_estimate_cost`: what a triage would cost.

use goosy_protocol::{
    ApiError, ErrorCode, FindingId, ScanId, TriageOrder, TriageRequest, TriageSubject,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::arguments::Bounded;
use crate::mcp::call::Call;
use crate::shape::{self, Reply};
use crate::triage;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EstimateCost {
    /// The user's choice.
    #[schemars(required)]
    model: Option<String>,
    /// For all its findings. Default: the latest.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
    /// For one finding.
    #[schemars(with = "Option<String>")]
    finding_id: Option<FindingId>,
    /// Or for this much code in each.
    text_length_chars: Option<Bounded<0, 10_000_000>>,
    /// With that. Default 1.
    n_findings: Option<Bounded<1, 99_999>>,
    /// In each reply.
    max_tokens: Option<Bounded<1, 100_000>>,
}

impl Tool for EstimateCost {
    const NAME: &str = "goosy_estimate_cost";
    const TITLE: &str = "Estimate a triage";
    const DESCRIPTION: &str = "Estimate in USD what triage by a model would cost. Spends nothing.";
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let order = TriageOrder {
            choice: triage::choice(self.model, None),
            max_tokens: self.max_tokens.map(|it| it.0),
            ..TriageOrder::default()
        };
        triage::require_model(&order)?;
        let api = call.api().await?;
        let subject = match (
            self.text_length_chars,
            self.n_findings,
            self.finding_id,
            self.scan_id,
        ) {
            (Some(chars), count, None, None) => TriageSubject::Text {
                chars: chars.0,
                findings: count.map_or(1, |it| it.0),
            },
            (None, None, Some(id), scan_id) => {
                triage::of_finding(api, id, &call.finding_in(scan_id).await).await?
            }
            (None, None, None, Some(scan_id)) => triage::of_scan(&scan_id),
            (None, None, None, None) => {
                triage::of_scan(&api.latest(&call.selector().await?).await?.scan_id)
            }
            _ => {
                let message =
                    "Give ids, or else `text_length_chars`, which alone takes `n_findings`.";
                return Err(ApiError::new(ErrorCode::InvalidArgument, message));
            }
        };
        shape::estimate(&api.estimate(&TriageRequest { subject, order }).await?)
    }
}
