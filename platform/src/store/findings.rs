//! Reading findings back.

use goosy_protocol::{Finding, FindingsPage, FindingsQuery, Kind, Status};
use sea_orm::sea_query::ExprTrait as _;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::catalog::Catalog;
use super::tables::finding::{Column, Entity, Model};
use super::tables::scan;
use super::{Store, fixed, scans};
use crate::caller::Identity;
use crate::error::{Error, Result};

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

/// The matching findings of a completed scan, in their stored order.
pub(crate) async fn page(
    store: &Store,
    scan: &scan::Model,
    query: FindingsQuery,
) -> Result<FindingsPage> {
    let limit = page_size(query.limit)?;
    let offset = query.offset.unwrap_or_default();
    let unfiltered = FindingsQuery {
        offset: query.offset,
        limit: query.limit,
        ..FindingsQuery::default()
    };
    let (skipped, wanted) = (offset as usize, limit as usize);
    let select = |catalog: &Catalog| {
        if let Some(id) = &query.rule_id {
            let of_scan = catalog.positions().map(|at| &*catalog.class(at).rule_id);
            crate::rules::require_known(id, of_scan)?;
        }
        let all = matching(catalog, &query);
        let shown = Vec::from_iter(all.iter().copied().skip(skipped).take(wanted));
        Ok::<_, Error>((all.len(), shown))
    };
    let (total, findings) = if query.status == Some(Status::Fixed) {
        let fixed = fixed::up_to(store, scan).await?;
        let (total, positions) = select(&Catalog::of(&fixed))?;
        (
            total,
            positions.into_iter().map(|at| fixed[at].clone()).collect(),
        )
    } else {
        let (total, positions) = if query == unfiltered {
            let total = count(store, scan).await?;
            (total, (skipped..total).take(wanted).collect())
        } else {
            select(&Catalog::load(&store.db, scan.id).await?)?
        };
        let rows = at(store, scan, &positions).await?;
        (total, rows.iter().map(Model::view).collect::<Result<_>>()?)
    };
    let total = u32::try_from(total).unwrap_or(u32::MAX);
    Ok(FindingsPage {
        scan_id: scan.public_id.clone().into(),
        findings,
        total,
        next_offset: offset.checked_add(limit).filter(|next| *next < total),
    })
}

pub(super) fn page_size(asked: Option<u32>) -> Result<u32> {
    let limit = asked.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        let message = format!("limit is {limit}, and must be from 1 to {MAX_PAGE}");
        return Err(Error::invalid(message));
    }
    Ok(limit)
}

/// Positions count from 0 without a gap.
async fn count(store: &Store, scan: &scan::Model) -> Result<usize> {
    let last = Entity::find()
        .select_only()
        .column(Column::Position)
        .filter(Column::ScanId.eq(scan.id))
        .order_by_desc(Column::Position);
    let last = last.into_tuple::<i64>().one(&store.db).await?;
    Ok(last.map_or(0, |last| last as usize + 1))
}

fn matching(catalog: &Catalog, query: &FindingsQuery) -> Vec<usize> {
    let has_class = catalog.by_class(|class| {
        query.severity.is_none_or(|least| class.severity >= least)
            && query.kind.is_none_or(|it| it == class.kind)
            && query.rule_id.as_ref().is_none_or(|it| *it == class.rule_id)
            && query.change.is_none_or(|it| it == class.change)
            && query.status.is_none_or(|it| it == class.status)
            && query.verdict.is_none_or(|it| Some(it) == class.verdict)
    });
    let has_path = catalog.by_path(|path| {
        query.path.as_ref().is_none_or(|within| {
            let rest = path.strip_prefix(within.as_str());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    });
    let positions = catalog.positions();
    Vec::from_iter(positions.filter(|at| has_class(*at) && has_path(*at)))
}

/// The findings at `positions`, in that order.
pub(super) async fn at(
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
