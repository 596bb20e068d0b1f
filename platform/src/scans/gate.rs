//! Whether a stored scan fails a build, with the statuses that its findings have now.

use goosy_protocol::{GateResult, Scan, Status};
use sea_orm::sea_query::ExprTrait as _;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter};

use crate::error::Result;
use crate::store::Store;
use crate::store::tables::finding::{Column, Entity};
use crate::store::tables::scan;

/// In a finding's stored JSON. No text in it can read so, since its quotes are escaped.
const LOW_CONFIDENCE: &str = r#""confidence":"low""#;

/// The scan as the API shows it, with the gate of a plain `goosy-mcp scan`.
pub(crate) async fn view(store: &Store, row: scan::Model) -> Result<Scan> {
    let id = row.id;
    let (mut scan, fail_on) = row.view_with_fail_on()?;
    let Some((summary, coverage)) = scan.summary.as_ref().zip(scan.coverage.as_ref()) else {
        return Ok(scan);
    };
    let grave = summary
        .by_severity
        .keys()
        .filter(|it| fail_on.includes(**it));
    let grave = Vec::from_iter(grave.map(|it| it.as_str()));
    let mut count = 0;
    if !grave.is_empty() {
        let dismissed = Status::ALL.iter().filter(|it| it.is_dismissed());
        let stopping = Entity::find()
            .filter(Column::ScanId.eq(id))
            .filter(Column::Severity.is_in(grave))
            .filter(Column::Status.is_not_in(dismissed.map(|it| it.as_str())))
            .filter(Column::Body.contains(LOW_CONFIDENCE).not());
        count = stopping.count(&store.db).await? as u32;
    }
    scan.gate = Some(GateResult::new(fail_on, count, !coverage.gaps.is_empty()));
    Ok(scan)
}
