//! `goosy_generate_fix`: a checked change that removes one finding.

use goosy_protocol::{ApiError, FindingId, ScanId};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Tool};
use crate::fix::Draft;
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::{tasks, waiting};
use crate::shape::{self, Reply};
use crate::triage;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GenerateFix {
    /// From a scan.
    #[schemars(with = "String")]
    finding_id: FindingId,
    /// Default: the latest with it.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
    /// Tries, at a cost, where there is no built-in fix.
    model: Option<String>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for GenerateFix {
    const NAME: &str = "goosy_generate_fix";
    const TITLE: &str = "Get a fix for a finding";
    const DESCRIPTION: &str = "Get a minimal fix for a finding, for the file as it is now: a \
        `diff` for `git apply` in the workspace's root, and the same as `edits` (lines and \
        character columns from 1, ends exclusive; make the last first). `verified`: a rescan no \
        longer has the finding, and no new one. Read `guidance`. Changes no file. Apply one fix \
        before asking for the next in that file.";
    const EFFECT: Effect = Effect::MaySpend;
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let (scanner, within) = (call.scanner().await?, call.finding_in(self.scan_id).await);
        let workspace = call.workspace(None);
        let draft = Draft::open(
            scanner.api,
            scanner.settings,
            workspace,
            &self.finding_id,
            &within,
        )
        .await?;
        // With the file's bytes: after an edit, the earlier fix might not apply.
        let key = tasks::key((draft.digest().as_bytes(), &self.model))?;
        let choice = triage::choice(self.model, None);
        let work = |call: Call| async move {
            shape::fix(&draft.complete(call.api().await?, &choice).await?)
        };
        waiting::join(call, key, self.wait_seconds, work)
            .await
            .unwrap_or_else(waiting::pending)
    }
}
