//! Reading findings back.

use goosy_protocol::{Finding, FindingsPage, FindingsQuery, Kind, RelPath, Severity};
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait as _};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
};

use super::tables::finding::{Column, Entity, Model};
use super::tables::scan;
use super::{Store, scans};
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
    let limit = query.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        let message = format!("limit is {limit}, and must be from 1 to {MAX_PAGE}");
        return Err(Error::invalid(message));
    }
    let offset = query.offset.unwrap_or_default();
    let equalities = [
        (Column::Kind, query.kind.map(|kind| kind.as_str())),
        (Column::RuleId, query.rule_id.as_deref()),
        (Column::Change, query.change.map(|change| change.as_str())),
        (Column::Status, query.status.map(|status| status.as_str())),
        (Column::Verdict, query.verdict.map(|it| it.as_str())),
    ];
    let is_filtered = equalities.iter().any(|it| it.1.is_some())
        || query.path.is_some()
        || query.severity.is_some();
    let mut matching = Entity::find()
        .filter(Column::ScanId.eq(scan.id))
        .apply_if(query.path.as_ref(), |select, path| {
            select.filter(within(store, path))
        })
        .apply_if(query.severity, |select, least| {
            let enough = Severity::ALL.iter().filter(|severity| **severity >= least);
            select.filter(Column::Severity.is_in(enough.map(|severity| severity.as_str())))
        });
    for (column, value) in equalities {
        matching = matching.apply_if(value, |select, value| select.filter(column.eq(value)));
    }
    let (total, positions) = match is_filtered {
        true => sift(store, matching, offset, limit).await?,
        false => run(store, matching, offset, limit).await?,
    };
    let total = u32::try_from(total).unwrap_or(u32::MAX);
    let rows = Entity::find()
        .filter(Column::ScanId.eq(scan.id))
        .filter(Column::Position.is_in(positions))
        .order_by_asc(Column::Position)
        .all(&store.db)
        .await?;
    Ok(FindingsPage {
        scan_id: scan.public_id.clone().into(),
        findings: rows.iter().map(Model::view).collect::<Result<_>>()?,
        total,
        next_offset: offset.checked_add(limit).filter(|next| *next < total),
    })
}

/// The number of a scan's findings, and the positions of a page. They count from 0 without a gap.
async fn run(
    store: &Store,
    all: Select<Entity>,
    offset: u32,
    limit: u32,
) -> Result<(i64, Vec<i64>)> {
    let last = all
        .select_only()
        .column(Column::Position)
        .order_by_desc(Column::Position);
    let total = (last.into_tuple().one(&store.db).await?).map_or(0, |last: i64| last + 1);
    let positions = (offset.into()..total).take(limit as usize);
    Ok((total, positions.collect()))
}

/// As [`run`], for those that match. Both are read from an index.
async fn sift(
    store: &Store,
    matching: Select<Entity>,
    offset: u32,
    limit: u32,
) -> Result<(i64, Vec<i64>)> {
    let matching = matching.select_only();
    let count = matching.clone().expr(Expr::col(Asterisk).count());
    let positions = matching
        .column(Column::Position)
        .order_by_asc(Column::Position)
        .offset(u64::from(offset))
        .limit(u64::from(limit));
    let (total, positions) = tokio::try_join!(
        count.into_tuple().one(&store.db),
        positions.into_tuple().all(&store.db)
    )?;
    Ok((total.unwrap_or_default(), positions))
}

/// Not `LIKE`, which in SQLite ignores case. In the order of bytes, `0` comes right after `/`.
fn within(store: &Store, path: &RelPath) -> Expr {
    let bytes = || match store.is_shared() {
        true => Expr::cust(r#"(path COLLATE "C")"#),
        false => Expr::col(Column::Path),
    };
    let below = (bytes().gt(format!("{path}/"))).and(bytes().lt(format!("{path}0")));
    below.or(Column::Path.eq(path.as_str()))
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
