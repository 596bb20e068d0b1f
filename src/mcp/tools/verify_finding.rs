//! `goosy_verify_finding`: runs a proof of concept. Offered only with `--allow-verify`.

use goosy_protocol::{ApiError, FindingId, ScanId, Scope, VerifyOrder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Tool};
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::{tasks, waiting};
use crate::shape::{self, Reply};
use crate::{triage, verify};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct VerifyFinding {
    /// From a scan.
    #[schemars(with = "String")]
    finding_id: FindingId,
    /// The text of a Python or Node script. Default: the last that reproduced it.
    poc: Option<String>,
    /// Writes the script, for review. The user's choice.
    model: Option<String>,
    /// Nothing runs without this.
    run_poc: Option<bool>,
    /// Needed too for a model's script, once the user has reviewed it.
    confirm_generated_poc: Option<bool>,
    /// Confirms nothing. Needed for a false positive.
    regression_check: Option<bool>,
    /// Default: the latest with it.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
    /// Default 20.
    #[serde(skip_serializing)]
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for VerifyFinding {
    const NAME: &str = "goosy_verify_finding";
    const TITLE: &str = "Reproduce a finding";
    const DESCRIPTION: &str = "Run a script against a copy of the project, in a sandbox with no \
        network. It imports the project, calls it and exits with 0. From its environment, it must \
        bring about through the finding's sink: SQL injection, `(SELECT 1 AS $GOOSY_NONCE)` run by \
        SQLite; XSS, `<script>$GOOSY_NONCE()</script>` in an HTTP response; SSRF, a request to \
        $GOOSY_COLLECTOR_URL; path traversal, opening $GOOSY_CANARY_PATH; command injection, \
        creating it; SSH, a login at 127.0.0.1:$GOOSY_SSH_PORT. After a fix, call with only \
        run_poc. not_reproduced does not mean safe.";
    const EFFECT: Effect = Effect::Acts;
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;
    const NEEDS: Option<Scope> = Some(Scope::VerifyRun);

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let workspace = call.workspace(None)?;
        let key = tasks::key((Self::NAME, workspace.root().to_string_lossy(), &self))?;
        let order = VerifyOrder {
            poc: self.poc,
            choice: triage::choice(self.model, None),
            run_poc: self.run_poc.unwrap_or_default(),
            confirm_generated_poc: self.confirm_generated_poc.unwrap_or_default(),
            regression_check: self.regression_check.unwrap_or_default(),
        };
        let (id, within) = (self.finding_id, call.finding_in(self.scan_id).await);
        let work = |call: Call| async move {
            let scanner = call.scanner().await?;
            shape::verified(&verify::run(&scanner, workspace, &id, &within, order).await?)
        };
        waiting::join(call, key, self.wait_seconds, work)
            .await
            .unwrap_or_else(shape::running)
    }
}
