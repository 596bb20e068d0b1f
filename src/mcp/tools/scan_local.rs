//! `goosy_scan_local`: scans the workspace.

use goosy_protocol::{ApiError, ErrorCode, Mode, TriageOrder, Usd};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Tool};
use crate::bundle::{Against, Diff};
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::scanning;
use crate::scan::{DEFAULT_KINDS, Subject};
use crate::shape::Reply;
use crate::triage;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScanLocal {
    /// Report only on this file or folder of the workspace. All of it is analysed either way.
    path: Option<String>,
    /// full (default), or diff for only what the uncommitted work introduced.
    #[schemars(with = "Option<String>", extend("enum" = ["full", "diff"]))]
    scope: Option<Scope>,
    /// For diff: a branch or commit, such as origin/main, to include the commits made since it.
    base: Option<String>,
    /// fast (default), or deep, which also distrusts local input and is noisier.
    #[schemars(with = "Option<String>", extend("enum" = Mode::NAMES))]
    mode: Option<Mode>,
    /// Has this model triage every finding.
    model: Option<String>,
    /// Default 1.
    #[schemars(with = "Option<f64>", extend("minimum" = 0, "maximum" = 5))]
    max_cost_usd: Option<Usd>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Full,
    Diff,
}

impl Tool for ScanLocal {
    const NAME: &str = "goosy_scan_local";
    const TITLE: &str = "Scan the workspace";
    const DESCRIPTION: &str = "Scan the workspace for security flaws, secrets and vulnerable \
        dependencies. Use after editing code and before committing. Returns a summary, what was \
        fixed, what was not analysed and the first findings; or a scan_id for goosy_scan_status. \
        Changes no file. If a team platform is set up, source goes to it with secrets masked.";
    const EFFECT: Effect = Effect::MaySpend;
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let against = match (self.scope, self.base) {
            (Some(Scope::Full) | None, None) => None,
            (Some(Scope::Full), Some(_)) => {
                let message = "`base` is only for a diff. Leave it out, or set `scope` to diff.";
                return Err(ApiError::new(ErrorCode::InvalidArgument, message));
            }
            (Some(Scope::Diff) | None, base) => Some(Against::Commit(Diff {
                base,
                ..Diff::default()
            })),
        };
        let order = TriageOrder {
            choice: triage::choice(self.model, self.max_cost_usd),
            ..TriageOrder::default()
        };
        let order = Some(order).filter(|it| *it != TriageOrder::default());
        order.iter().try_for_each(triage::require_model)?;
        let workspace = call.workspace(self.path.as_deref())?;
        let subject = Subject::Files {
            target: workspace.confine(self.path.as_deref().unwrap_or("."))?,
            workspace,
            kinds: DEFAULT_KINDS.to_vec(),
            repo_config: true,
            against,
            history: false,
            imports: Vec::new(),
        };
        scanning::run(
            call,
            subject,
            (self.mode.unwrap_or_default(), order),
            self.wait_seconds,
        )
        .await
    }
}
