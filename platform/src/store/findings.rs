//! The findings of each scan.

use std::collections::HashMap;

use goosy_protocol::{Finding, Kind, Severity, Status, Verdict};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{Expr, ExprTrait as _};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, IntoActiveModel,
    PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::tables::finding::{ActiveModel, Column, Entity, Model};
use super::tables::scan;
use super::{BATCH, Store, catalog, scans};
use crate::error::{Error, Result};
use crate::identity::Identity;

/// In a finding's stored JSON. No text in it can read so, since its quotes are escaped.
const LOW_CONFIDENCE: &str = r#""confidence":"low""#;

/// Gives the bytes that they take.
pub(crate) async fn insert(
    txn: &DatabaseTransaction,
    scan: &scan::Model,
    findings: &[Finding],
) -> Result<usize> {
    let (mut positions, mut bytes) = (0.., 0);
    for batch in findings.chunks(BATCH) {
        let mut rows = Vec::with_capacity(batch.len());
        for (finding, position) in batch.iter().zip(&mut positions) {
            let body = serde_json::to_string(finding)?;
            bytes += body.len();
            rows.push(ActiveModel {
                scan_id: Set(scan.id),
                position: Set(position),
                project_id: Set(scan.project_id),
                finding_id: Set(finding.id.to_string()),
                kind: Set(finding.kind.to_string()),
                rule_id: Set(finding.rule_id.clone()),
                severity: Set(finding.severity.to_string()),
                change: Set(finding.change.to_string()),
                status: Set(finding.status.to_string()),
                path: Set(finding.path.to_string()),
                verdict: Set(finding.triage.as_ref().map(|it| it.verdict.to_string())),
                body: Set(body),
            });
        }
        let insert = Entity::insert_many(rows);
        insert.exec_without_returning(txn).await?;
    }
    Ok(bytes)
}

/// Stores all the `rows` of a scan again, in this order.
pub(crate) async fn renumber(
    txn: &DatabaseTransaction,
    scan_id: i64,
    rows: Vec<Model>,
) -> Result<()> {
    let earlier = Entity::delete_many().filter(Column::ScanId.eq(scan_id));
    earlier.exec(txn).await?;
    let renumber = |(row, position)| Model { position, ..row }.into_active_model();
    for batch in Vec::from_iter(rows.into_iter().zip(0..).map(renumber)).chunks(BATCH) {
        let insert = Entity::insert_many(batch.to_vec());
        insert.exec_without_returning(txn).await?;
    }
    Ok(())
}

/// Stores `finding` of a scan again, now that it has a `verdict`.
pub(crate) async fn set_verdict(
    txn: &DatabaseTransaction,
    scan_id: i64,
    finding: &Finding,
    verdict: Verdict,
) -> Result<()> {
    let update = Entity::update_many()
        .col_expr(Column::Verdict, Expr::value(verdict.as_str()))
        .col_expr(Column::Body, Expr::value(serde_json::to_string(finding)?))
        .filter(Column::ScanId.eq(scan_id))
        .filter(Column::FindingId.eq(finding.id.as_str()));
    catalog::revise(txn, vec![update]).await.map(drop)
}

/// How many have one of `severities` and one of `statuses`, and more than low confidence.
pub(crate) async fn count_confident(
    store: &Store,
    scan_id: i64,
    severities: &[Severity],
    statuses: &[Status],
) -> Result<u64> {
    if severities.is_empty() {
        return Ok(0);
    }
    let query = Entity::find()
        .filter(Column::ScanId.eq(scan_id))
        .filter(Column::Severity.is_in(severities.iter().map(|it| it.as_str())))
        .filter(Column::Status.is_in(statuses.iter().map(|it| it.as_str())))
        .filter(Column::Body.contains(LOW_CONFIDENCE).not());
    Ok(query.count(&store.db).await?)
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

/// The position of each of `words` that is a finding's id.
pub(crate) async fn positions_of(
    store: &Store,
    scan: &scan::Model,
    words: &str,
) -> Result<HashMap<String, usize>> {
    use Column::{FindingId, Position, ScanId};
    let words = Vec::from_iter(words.split_whitespace());
    if words.is_empty() {
        return Ok(HashMap::new());
    }
    let rows: Vec<(String, i64)> = Entity::find()
        .select_only()
        .columns([FindingId, Position])
        .filter(ScanId.eq(scan.id))
        .filter(FindingId.is_in(words.iter().copied()))
        .into_tuple()
        .all(&store.db)
        .await?;
    Ok(rows.into_iter().map(|(id, at)| (id, at as usize)).collect())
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

pub(crate) async fn of_rule(store: &Store, scan_id: i64, rule_id: &str) -> Result<Vec<Model>> {
    let query = Entity::find().filter(Column::ScanId.eq(scan_id));
    Ok(query
        .filter(Column::RuleId.eq(rule_id))
        .all(&store.db)
        .await?)
}

pub(crate) async fn in_file(
    db: &impl ConnectionTrait,
    scan_id: i64,
    path: &str,
) -> Result<Vec<Model>> {
    let query = Entity::find().filter(Column::ScanId.eq(scan_id));
    Ok(query.filter(Column::Path.eq(path)).all(db).await?)
}

/// A finding in the last scan up to `time`, or else in the first that is left.
pub(crate) async fn as_of(
    db: &impl ConnectionTrait,
    project_id: i64,
    finding_id: &str,
    time: i64,
) -> Result<Option<Model>> {
    let rows = Entity::find()
        .filter(Column::ProjectId.eq(project_id))
        .filter(Column::FindingId.eq(finding_id));
    let before = scan::Entity::find()
        .select_only()
        .column(scan::Column::Id)
        .filter(scan::Column::ProjectId.eq(project_id))
        .filter(scan::Column::CreatedAt.lte(time));
    let last = rows
        .clone()
        .filter(Column::ScanId.in_subquery(before.into_query()));
    Ok(match last.order_by_desc(Column::ScanId).one(db).await? {
        None => rows.order_by_asc(Column::ScanId).one(db).await?,
        row => row,
    })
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
