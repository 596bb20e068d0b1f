//! `goosy_list_findings`: pages through a scan's findings.

use goosy_protocol::{ApiError, Change, FindingsQuery, Kind, ScanId, Severity, Status, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::arguments::{Bounded, agree};
use crate::mcp::call::{Call, DEFAULT_LIMIT};
use crate::scan;
use crate::shape::{self, Cursor, FindingsCursor, Listing, Reply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFindings {
    /// Default: this workspace's latest scan.
    #[schemars(with = "Option<String>")]
    scan_id: Option<ScanId>,
    /// The least severity to list.
    #[schemars(with = "Option<String>", extend("enum" = Severity::NAMES))]
    severity: Option<Severity>,
    /// Only in this file or folder.
    path: Option<String>,
    /// Only of this kind.
    #[schemars(with = "Option<String>", extend("enum" = Kind::NAMES))]
    kind: Option<Kind>,
    /// Only of this rule.
    rule_id: Option<String>,
    /// Compared with the previous scan.
    #[schemars(with = "Option<String>", extend("enum" = Change::NAMES))]
    change: Option<Change>,
    /// What has been decided.
    #[schemars(with = "Option<String>", extend("enum" = Status::NAMES))]
    status: Option<Status>,
    /// A model's.
    #[schemars(with = "Option<String>", extend("enum" = Verdict::NAMES))]
    verdict: Option<Verdict>,
    /// The most on a page. Default 20.
    limit: Option<Bounded<1, 100>>,
    /// next_cursor of the previous page, which holds its filters.
    cursor: Option<String>,
}

impl Tool for ListFindings {
    const NAME: &str = "goosy_list_findings";
    const TITLE: &str = "List findings";
    const DESCRIPTION: &str = "List the findings of a completed scan: new ones first, then by \
        severity. `total` counts all pages; pass next_cursor as cursor until it is null.";
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let confine = |path: &str| call.workspace(Some(path))?.confine(path);
        let target = self.path.as_deref().map(confine).transpose()?;
        let mut query = FindingsQuery {
            severity: self.severity,
            path: target.and_then(scan::path_filter),
            kind: self.kind,
            rule_id: self.rule_id,
            change: self.change,
            status: self.status,
            verdict: self.verdict,
            offset: None,
            limit: Some(DEFAULT_LIMIT),
        };
        let mut scan_id = self.scan_id;
        if let Some(cursor) = &self.cursor {
            let cursor = FindingsCursor::decode(cursor)?;
            let (cursor_scan, earlier) = (Some(cursor.scan_id), cursor.query);
            agree("scan_id", &scan_id, &cursor_scan)?;
            agree("severity", &query.severity, &earlier.severity)?;
            agree("path", &query.path, &earlier.path)?;
            agree("kind", &query.kind, &earlier.kind)?;
            agree("rule_id", &query.rule_id, &earlier.rule_id)?;
            agree("change", &query.change, &earlier.change)?;
            agree("status", &query.status, &earlier.status)?;
            agree("verdict", &query.verdict, &earlier.verdict)?;
            (scan_id, query) = (cursor_scan, earlier);
        }
        query.limit = self.limit.map(|limit| limit.0).or(query.limit);

        let api = call.api().await?;
        let scan = match &scan_id {
            Some(scan_id) => api.scan(scan_id, 0).await?,
            None => api.latest(&call.selector().await?).await?,
        };
        scan::require_completed(&scan)?;
        let page = api.findings(&scan.scan_id, &query).await?;
        call.shared.jobs.report(&scan);
        shape::page(&scan, &Listing { query, page })
    }
}
