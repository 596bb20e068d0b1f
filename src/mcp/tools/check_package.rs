//! `goosy_check_package`: whether a package is safe to add.

use goosy_protocol::{ApiError, PackageQuery};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::call::Call;
use crate::mcp::{tasks, waiting};
use crate::shape::{self, Reply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckPackage {
    /// npm, PyPI, Go, crates.io, RubyGems, Packagist or Maven.
    ecosystem: String,
    /// Without a version.
    name: String,
    /// Exact. Default: the latest.
    version: Option<String>,
}

impl Tool for CheckPackage {
    const NAME: &str = "goosy_check_package";
    const TITLE: &str = "Check a package";
    const DESCRIPTION: &str = "Use before installing a package: is it malicious, vulnerable, \
        made up, days old or a typo? Only the verdict ok is safe.";
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = false;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let query = PackageQuery {
            ecosystem: self.ecosystem,
            name: self.name,
            version: self.version,
        };
        let key = tasks::key((Self::NAME, &query))?;
        let work =
            |call: Call| async move { shape::package(&call.api().await?.package(&query).await?) };
        waiting::join(call, key, None, work)
            .await
            .unwrap_or_else(waiting::pending)
    }
}
