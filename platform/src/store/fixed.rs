//! The fixed findings of a branch. The scan that finds one gone does not have it, so each is read
//! from the last scan that did.

use std::collections::{BTreeMap, HashMap};

use goosy_protocol::{Finding, Status};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::tables::{decision, finding, scan, stream};
use super::{BATCH, Store, overview, time};
use crate::error::Result;

/// Those of `scan` and of its branch's earlier scans that are still kept, the last to go first.
pub(crate) async fn up_to(store: &Store, scan: &scan::Model) -> Result<Vec<Finding>> {
    let streams = stream::Entity::find()
        .select_only()
        .column(stream::Column::Id)
        .filter(stream::Column::ProjectId.eq(scan.project_id))
        .filter(stream::Column::Branch.eq(overview::branch_of(store, scan).await?));
    let scans = scan::Entity::find()
        .select_only()
        .column(scan::Column::Id)
        .filter(scan::Column::Id.lte(scan.id))
        .filter(scan::Column::StreamId.in_subquery(streams.into_query()));
    let decisions = decision::Entity::find()
        .select_only()
        .columns([decision::Column::FindingId, decision::Column::DecidedAt])
        .filter(decision::Column::ProjectId.eq(scan.project_id))
        .filter(decision::Column::Status.eq(Status::Fixed.as_str()));
    let times = HashMap::<String, i64>::from_iter(decisions.into_tuple().all(&store.db).await?);
    let last_seen: Expr = finding::Column::ScanId.max();
    let sightings = finding::Entity::find()
        .select_only()
        .column(finding::Column::FindingId)
        .expr(last_seen)
        .filter(finding::Column::ScanId.in_subquery(scans.into_query()))
        .filter(finding::Column::Status.eq(Status::Fixed.as_str()))
        .group_by(finding::Column::FindingId);
    let mut by_scan = BTreeMap::<_, Vec<_>>::new();
    for (id, scan_id) in sightings
        .into_tuple::<(String, i64)>()
        .all(&store.db)
        .await?
    {
        by_scan.entry(scan_id).or_default().push(id);
    }
    let mut fixed = Vec::new();
    for (scan_id, ids) in by_scan.into_iter().rev() {
        let mut rows = Vec::new();
        for batch in ids.chunks(BATCH) {
            let query = finding::Entity::find()
                .filter(finding::Column::ScanId.eq(scan_id))
                .filter(finding::Column::FindingId.is_in(batch));
            rows.extend(query.all(&store.db).await?);
        }
        rows.sort_by_key(|row| row.position);
        for row in rows {
            fixed.push(Finding {
                fixed_at: times.get(&row.finding_id).copied().map(time),
                ..row.view()?
            });
        }
    }
    Ok(fixed)
}
