//! `goosy_list_routes`: the ways into the program, and what guards each.

use std::time::Duration;

use goosy_protocol::{ApiError, Authentication, ErrorCode, Mode, RoutesQuery};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::arguments::agree;
use crate::mcp::call::Call;
use crate::mcp::scanning;
use crate::scan::{self, Subject};
use crate::shape::{self, Cursor, Reply, RoutesCursor};

/// This leaves time to read a page before a host gives up.
const WAIT: Duration = Duration::from_secs(45);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListRoutes {
    /// Only handlers in this file or folder.
    path: Option<String>,
    /// Whether a sign-in is needed.
    #[schemars(with = "Option<String>", extend("enum" = Authentication::NAMES))]
    authentication: Option<Authentication>,
    /// next_cursor of the previous page.
    cursor: Option<String>,
}

impl Tool for ListRoutes {
    const NAME: &str = "goosy_list_routes";
    const TITLE: &str = "List routes";
    const DESCRIPTION: &str = "List the program's routes, with their sign-in, role and ownership \
        checks and the sinks they reach. Use to judge access control.";
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let workspace = call.workspace(self.path.as_deref())?;
        let target = workspace.confine(self.path.as_deref().unwrap_or("."))?;
        let path = scan::path_filter(target.clone());
        let (cursor, root) = match &self.cursor {
            Some(cursor) => (RoutesCursor::decode(cursor)?, None),
            None => {
                let (subject, deadline) =
                    (Subject::Routes { workspace, target }, call.started + WAIT);
                let (scan, _claim) =
                    scanning::follow(&call, subject, (Mode::Fast, None), deadline).await?;
                if scan::is_pending(&scan) {
                    let message =
                        "The code is still being analysed. Repeat this call; nothing is lost.";
                    return Err(ApiError::new(ErrorCode::ScanPending, message));
                }
                let root = call.shared.jobs.report(&scan);
                scan::require_completed(&scan)?;
                let cursor = RoutesCursor {
                    scan_id: scan.scan_id,
                    path: path.clone(),
                    query: RoutesQuery {
                        authentication: self.authentication,
                        ..RoutesQuery::default()
                    },
                };
                (cursor, root)
            }
        };
        agree("path", &path, &cursor.path)?;
        agree(
            "authentication",
            &self.authentication,
            &cursor.query.authentication,
        )?;
        let page = call
            .api()
            .await?
            .routes(&cursor.scan_id, &cursor.query)
            .await?;
        let root = root.as_ref().map(|root| root.to_string_lossy());
        shape::routes(&page, &cursor, root.as_deref())
    }
}
