//! `goosy_check_dependencies`: a scan of the lockfiles alone.

use goosy_protocol::{ApiError, Kind, Mode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::scanning;
use crate::scan::Subject;
use crate::shape::Reply;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckDependencies {
    /// Only this lockfile or folder.
    path: Option<String>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for CheckDependencies {
    const NAME: &str = "goosy_check_dependencies";
    const TITLE: &str = "Check dependencies";
    const DESCRIPTION: &str = "Check only the lockfiles and manifests (npm, PyPI, Go, Cargo, \
        RubyGems, Composer, Maven) for known vulnerabilities. Use after changing a dependency. The \
        result is a scan's. Package names and versions go to the OSV API, unless there is a local copy.";
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let workspace = call.workspace(self.path.as_deref())?;
        let subject = Subject::Files {
            target: workspace.confine(self.path.as_deref().unwrap_or("."))?,
            workspace,
            kinds: vec![Kind::Dependency],
            repo_config: true,
            against: None,
            history: false,
            imports: Vec::new(),
        };
        scanning::run(call, subject, (Mode::Fast, None), self.wait_seconds).await
    }
}
