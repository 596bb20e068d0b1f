//! Whether a stored scan fails a build, with the statuses that its findings have now.

use goosy_protocol::{GateResult, Scan, Status};

use crate::error::Result;
use crate::store::tables::scan;
use crate::store::{Store, findings};

/// The scan as the API shows it, with the gate of a plain `goosy-mcp scan`.
pub(crate) async fn view(store: &Store, row: scan::Model) -> Result<Scan> {
    let id = row.id;
    let (mut scan, fail_on) = row.view_with_fail_on()?;
    let Some((summary, coverage)) = scan.summary.as_ref().zip(scan.coverage.as_ref()) else {
        return Ok(scan);
    };
    let severities = summary.by_severity.keys().copied();
    let grave = Vec::from_iter(severities.filter(|it| fail_on.includes(*it)));
    let standing = Vec::from_iter(Status::ALL.iter().copied().filter(|it| !it.is_dismissed()));
    let count = findings::count_confident(store, id, &grave, &standing).await? as u32;
    scan.gate = Some(GateResult::new(fail_on, count, !coverage.gaps.is_empty()));
    Ok(scan)
}
