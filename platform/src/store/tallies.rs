//! How many findings are open on each branch, over time. A tally outlasts its scan.

use goosy_protocol::{Coverage, Manifest, Severity, Status, Target};
use sea_orm::ActiveValue::NotSet;
use sea_orm::sea_query::{Expr, ExprTrait as _};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait, Select,
};

use super::now;
use super::tables::tally::{Column, Entity, Model};
use super::tables::{finding, project, scan};
use crate::error::Result;

const DAY: i64 = 24 * 3600;
const KEPT_SECONDS: i64 = 400 * DAY;
/// For so long, a scan that seeks fewer kinds does not stand for a branch in place of a wider one.
const WIDER_SECONDS: i64 = 7 * DAY;

/// Open findings by severity, least first.
pub(crate) type Counts = [u64; Severity::ALL.len()];

/// Notes a scan whose findings have just been stored. Only one of a whole workspace is counted.
pub(super) async fn record(
    db: &impl ConnectionTrait,
    scan: &scan::Model,
    manifest: &Manifest,
    coverage: &Coverage,
) -> Result<()> {
    if let Some(label) = &manifest.stream.label {
        let is_other = project::Column::Label.ne(label);
        project::Entity::update_many()
            .col_expr(project::Column::Label, Expr::value(label))
            .filter(project::Column::Id.eq(scan.project_id))
            .filter(is_other.or(project::Column::Label.is_null()))
            .exec(db)
            .await?;
    }
    if manifest.target != Target::Workspace || manifest.baseline.is_some() {
        return Ok(());
    }
    let kinds = Vec::from_iter(manifest.kinds.iter().map(|kind| kind.as_str()));
    let of_branch = of_branch(scan.project_id, &manifest.stream.branch);
    let last = of_branch.order_by_desc(Column::Id).one(db).await?;
    let prevails = |last: &Model| {
        let is_wider = last.kinds.split(' ').any(|kind| !kinds.contains(&kind));
        last.scan_id > scan.id || (is_wider && last.scanned_at > now() - WIDER_SECONDS)
    };
    if last.as_ref().is_some_and(prevails) {
        return Ok(());
    }
    let next = Model {
        id: 0,
        project_id: scan.project_id,
        branch: manifest.stream.branch.clone(),
        default_branch: manifest.stream.default_branch,
        scan_id: scan.id,
        kinds: kinds.join(" "),
        counts: String::new(),
        has_gaps: !coverage.gaps.is_empty(),
        scanned_at: scan.created_at,
        created_at: 0,
    };
    follow(db, last, next).await
}

/// Counts again on the branches that have a finding whose status has just changed.
pub(super) async fn recount(
    db: &impl ConnectionTrait,
    project_id: i64,
    finding_id: &str,
) -> Result<()> {
    let having = finding::Entity::find()
        .select_only()
        .column(finding::Column::ScanId)
        .filter(finding::Column::FindingId.eq(finding_id));
    let newest = newest(Column::ProjectId.eq(project_id));
    let affected = newest.filter(Column::ScanId.in_subquery(having.into_query()));
    for last in affected.all(db).await? {
        follow(db, Some(last.clone()), last).await?;
    }
    Ok(())
}

/// Counts the scan of `next`. A row is added only where the counts change.
async fn follow(db: &impl ConnectionTrait, last: Option<Model>, mut next: Model) -> Result<()> {
    next.counts = serde_json::to_string(&open_in(db, next.scan_id).await?)?;
    if let Some(last) = last.filter(|last| last.counts == next.counts) {
        (next.id, next.created_at) = (last.id, last.created_at);
        next.into_active_model().reset_all().update(db).await?;
        return Ok(());
    }
    next.created_at = now();
    Entity::delete_many()
        .filter(Column::ProjectId.eq(next.project_id))
        .filter(Column::ScannedAt.lt(now() - KEPT_SECONDS))
        .exec(db)
        .await?;
    let mut row = next.into_active_model();
    row.id = NotSet;
    Entity::insert(row).exec_without_returning(db).await?;
    Ok(())
}

pub(crate) async fn open_in(db: &impl ConnectionTrait, scan_id: i64) -> Result<Counts> {
    let rows: Vec<(String, i64)> = finding::Entity::find()
        .select_only()
        .column(finding::Column::Severity)
        .expr(Expr::col(finding::Column::Position).count())
        .filter(finding::Column::ScanId.eq(scan_id))
        .filter(is_open())
        .group_by(finding::Column::Severity)
        .into_tuple()
        .all(db)
        .await?;
    let mut counts = Counts::default();
    for (severity, count) in rows {
        counts[severity.parse::<Severity>()? as usize] = count.unsigned_abs();
    }
    Ok(counts)
}

/// Holds for a finding that is neither dismissed nor fixed.
pub(super) fn is_open() -> Expr {
    let is_closed = |status: &&Status| status.is_dismissed() || **status == Status::Fixed;
    let closed = Status::ALL.iter().filter(is_closed);
    finding::Column::Status.is_not_in(closed.map(|status| status.as_str()))
}

/// The newest tally of each branch of some `projects`.
pub(super) fn newest(projects: Expr) -> Select<Entity> {
    let ids = Entity::find()
        .select_only()
        .expr(Expr::col(Column::Id).max())
        .filter(projects)
        .group_by(Column::ProjectId)
        .group_by(Column::Branch);
    Entity::find().filter(Column::Id.in_subquery(ids.into_query()))
}

/// When a branch's counts changed, and to what, oldest first.
pub(crate) async fn series(db: &impl ConnectionTrait, of: &Model) -> Result<Vec<(i64, Counts)>> {
    let rows: Vec<(i64, String)> = of_branch(of.project_id, &of.branch)
        .select_only()
        .columns([Column::CreatedAt, Column::Counts])
        .order_by_asc(Column::Id)
        .into_tuple()
        .all(db)
        .await?;
    let point = |(at, counts): (i64, String)| Ok((at, serde_json::from_str(&counts)?));
    rows.into_iter().map(point).collect()
}

fn of_branch(project_id: i64, branch: &str) -> Select<Entity> {
    Entity::find()
        .filter(Column::ProjectId.eq(project_id))
        .filter(Column::Branch.eq(branch))
}
