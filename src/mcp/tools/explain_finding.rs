//! `goosy_explain_finding`: one finding in prose.

use goosy_protocol::{ApiError, FindingId, ScanId};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Tool};
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::{tasks, waiting};
use crate::shape::{self, Reply};
use crate::triage;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExplainFinding {
    /// From a scan.
    #[schemars(with = "String")]
    finding_id: FindingId,
    /// Default: the latest with it.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
    /// Adds a paragraph, at a cost.
    model: Option<String>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for ExplainFinding {
    const NAME: &str = "goosy_explain_finding";
    const TITLE: &str = "Explain a finding";
    const DESCRIPTION: &str = "Explain a finding in prose for the user: how the data travels, \
        what an attacker gains, and the remedy.";
    const EFFECT: Effect = Effect::MaySpend;
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let within = call.finding_in(self.scan_id).await;
        let key = tasks::key((Self::NAME, &self.finding_id, &within, &self.model))?;
        let (id, choice) = (self.finding_id, triage::choice(self.model, None));
        let work = |call: Call| async move {
            shape::explanation(&call.api().await?.explain(&id, &within, &choice).await?)
        };
        waiting::join(call, key, self.wait_seconds, work)
            .await
            .unwrap_or_else(waiting::pending)
    }
}
