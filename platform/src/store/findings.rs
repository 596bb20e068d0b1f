//! Reading findings back.

use goosy_protocol::{Finding, Kind};
use sea_orm::sea_query::ExprTrait as _;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::tables::finding::{Column, Entity, Model};
use super::tables::scan;
use super::{Store, scans};
use crate::error::{Error, Result};
use crate::identity::Identity;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

pub(crate) fn page_size(asked: Option<u32>) -> Result<u32> {
    let limit = asked.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        let message = format!("limit is {limit}, and must be from 1 to {MAX_PAGE}");
        return Err(Error::invalid(message));
    }
    Ok(limit)
}

/// Positions count from 0 without a gap.
pub(crate) async fn count(store: &Store, scan: &scan::Model) -> Result<usize> {
    let last = Entity::find()
        .select_only()
        .column(Column::Position)
        .filter(Column::ScanId.eq(scan.id))
        .order_by_desc(Column::Position);
    let last = last.into_tuple::<i64>().one(&store.db).await?;
    Ok(last.map_or(0, |last| last as usize + 1))
}

/// The findings at `positions`, in that order.
pub(crate) async fn at(
    store: &Store,
    scan: &scan::Model,
    positions: &[usize],
) -> Result<Vec<Model>> {
    let query = Entity::find()
        .filter(Column::ScanId.eq(scan.id))
        .filter(Column::Position.is_in(positions.iter().map(|at| *at as i64)));
    let mut rows = query.all(&store.db).await?;
    rows.sort_by_cached_key(|row| positions.iter().position(|at| *at as i64 == row.position));
    Ok(rows)
}

/// The newest scan that has a finding: one of `checkout` if there is any, else one of the
/// caller's, else one of the team's. With `project`, only that project's scans and snippets count.
pub(crate) async fn latest_scan_with(
    store: &Store,
    caller: &Identity,
    finding_id: &str,
    project: Option<&str>,
    checkout: Option<&str>,
) -> Result<scan::Model> {
    let having = Entity::find()
        .select_only()
        .column(Column::ScanId)
        .filter(Column::FindingId.eq(finding_id))
        .into_query();
    let query = scans::of_team(caller.team_id)
        .filter(scan::Column::Id.in_subquery(having))
        .apply_if(project, |query, project| {
            let project = scans::project_id(caller.team_id, project);
            let of_project = scan::Column::ProjectId.in_subquery(project);
            query.filter(of_project.or(scan::Column::Aside.eq(true)))
        })
        .apply_if(checkout, |query, checkout| {
            query.order_by_desc(scan::Column::StreamId.in_subquery(scans::stream_ids(checkout)))
        })
        .order_by_desc(scan::Column::UserId.eq(caller.user_id))
        .order_by_desc(scan::Column::Id);
    query.one(&store.db).await?.ok_or_else(|| {
        Error::not_found(format!(
            "no scan has the finding {finding_id:?}; take an id from a scan's findings"
        ))
    })
}

pub(crate) async fn get(
    db: &impl ConnectionTrait,
    scan: &scan::Model,
    finding_id: &str,
) -> Result<Model> {
    let query = Entity::find()
        .filter(Column::ScanId.eq(scan.id))
        .filter(Column::FindingId.eq(finding_id));
    query.one(db).await?.ok_or_else(|| {
        Error::not_found(format!(
            "the scan {} has no finding {finding_id:?}; take an id from its findings",
            scan.public_id
        ))
    })
}

pub(crate) async fn all(db: &impl ConnectionTrait, scan: &scan::Model) -> Result<Vec<Model>> {
    let query = Entity::find().filter(Column::ScanId.eq(scan.id));
    Ok(query.order_by_asc(Column::Position).all(db).await?)
}

pub(crate) async fn of_kind(
    db: &impl ConnectionTrait,
    scan: &scan::Model,
    kind: Kind,
) -> Result<Vec<Model>> {
    let query = Entity::find().filter(Column::ScanId.eq(scan.id));
    Ok(query.filter(Column::Kind.eq(kind.as_str())).all(db).await?)
}

impl Model {
    /// The finding as the API shows it. Its status may have changed since it was stored.
    pub(crate) fn view(&self) -> Result<Finding> {
        Ok(Finding {
            status: self.status.parse()?,
            ..serde_json::from_str(&self.body)?
        })
    }
}
