//! `goosy_explain_advisory`: what one advisory says.

use goosy_protocol::ApiError;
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
pub(super) struct ExplainAdvisory {
    /// A CVE, GHSA or other OSV id.
    id: String,
    /// Adds a paragraph, at a cost.
    model: Option<String>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for ExplainAdvisory {
    const NAME: &str = "goosy_explain_advisory";
    const TITLE: &str = "Explain an advisory";
    const DESCRIPTION: &str = "Give what a published advisory says: the flaw, its severity, the \
        affected and fixed versions, and references. An unknown id gives found: false.";
    const EFFECT: Effect = Effect::MaySpend;
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = false;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let key = tasks::key((Self::NAME, &self.id, &self.model))?;
        let (id, choice) = (self.id, triage::choice(self.model, None));
        let work = |call: Call| async move {
            shape::advisory(&call.api().await?.advisory(&id, &choice).await?)
        };
        waiting::join(call, key, self.wait_seconds, work)
            .await
            .unwrap_or_else(waiting::pending)
    }
}
