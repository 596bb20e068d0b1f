//! `goosy_update_finding`: changes a finding's status. Offered only with `--allow-triage`.

use goosy_protocol::{ApiError, FindingId, ScanId, Scope, Status, StatusRequest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Tool};
use crate::mcp::call::Call;
use crate::shape::{self, Reply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpdateFinding {
    /// The finding to change.
    #[schemars(with = "String")]
    finding_id: FindingId,
    /// false_positive and suppressed stop it from failing builds.
    #[schemars(with = "String", extend("enum" = Status::NAMES))]
    status: Status,
    /// Why. It is kept for the whole team to read.
    reason: String,
    /// Default: the latest with it.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
}

impl Tool for UpdateFinding {
    const NAME: &str = "goosy_update_finding";
    const TITLE: &str = "Change a finding's status";
    const DESCRIPTION: &str = "Record a decision about a finding, for its whole project. Dismiss one \
        only if the user agrees. verified and confirmed need a reproduction; only a scan sets fixed.";
    const EFFECT: Effect = Effect::Dismisses;
    const USES_WORKSPACE: bool = true;
    const NEEDS: Option<Scope> = Some(Scope::FindingsWrite);

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let Self {
            finding_id,
            status,
            reason,
            scan_id,
        } = self;
        let (api, within) = (call.api().await?, call.finding_in(scan_id).await);
        let request = StatusRequest { status, reason };
        shape::status_update(&api.update_status(&finding_id, &within, &request).await?)
    }
}
