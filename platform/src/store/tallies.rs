//! How many findings are open on each branch, over time. A tally outlasts its scan.

use goosy_protocol::{Finding, Kind, Manifest, Severity, Status, Target};
use sea_orm::ActiveValue::NotSet;
use sea_orm::sea_query::{Expr, ExprTrait as _};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait, Select,
};

use super::catalog::Catalog;
use super::now;
use super::tables::tally::{Column, Entity, Model};
use super::tables::{project, scan};
use crate::error::Result;

const DAY: i64 = 24 * 3600;
const KEPT_SECONDS: i64 = 400 * DAY;

/// Open findings by severity, least first.
pub(crate) type Counts = [u64; Severity::ALL.len()];

/// Notes a scan whose findings have just been stored. Only one of a whole workspace is counted.
pub(crate) async fn record(
    db: &impl ConnectionTrait,
    scan: &scan::Model,
    manifest: &Manifest,
    findings: &[Finding],
    has_gaps: bool,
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
    if manifest.target != Target::Workspace || manifest.baseline.is_some() || scan.aside {
        return Ok(());
    }
    let kinds = Vec::from_iter(manifest.kinds.iter().map(|kind| kind.as_str()));
    let of_branch = of_branch(scan.project_id, &manifest.stream.branch);
    let last = of_branch.order_by_desc(Column::Id).one(db).await?;
    let next = Model {
        id: 0,
        project_id: scan.project_id,
        branch: manifest.stream.branch.clone(),
        default_branch: manifest.stream.default_branch,
        scan_id: scan.id,
        kinds: kinds.join(" "),
        counts: String::new(),
        has_gaps,
        scanned_at: scan.created_at,
        created_at: 0,
    };
    if (last.as_ref()).is_some_and(|last| last.standing() > next.standing()) {
        return Ok(());
    }
    let counts = count_open(findings.iter().map(|it| (it.severity, it.status)));
    follow(db, last, next, counts).await
}

/// Counts again on the branches whose tally is of a scan in which statuses have `changed`.
pub(crate) async fn recount(
    db: &impl ConnectionTrait,
    project_id: i64,
    changed: &[i64],
) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    for last in newest(Column::ProjectId.eq(project_id)).all(db).await? {
        if changed.contains(&last.scan_id) {
            let counts = open_in(&Catalog::load(db, last.scan_id).await?);
            follow(db, Some(last.clone()), last, counts).await?;
        }
    }
    Ok(())
}

/// A row is added only where the counts change.
async fn follow(
    db: &impl ConnectionTrait,
    last: Option<Model>,
    mut next: Model,
    counts: Counts,
) -> Result<()> {
    next.counts = serde_json::to_string(&counts)?;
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

pub(super) fn open_in(catalog: &Catalog) -> Counts {
    let classes = catalog.positions().map(|at| catalog.class(at));
    count_open(classes.map(|it| (it.severity, it.status)))
}

fn count_open(findings: impl Iterator<Item = (Severity, Status)>) -> Counts {
    let mut counts = Counts::default();
    for (severity, status) in findings {
        counts[severity as usize] += u64::from(is_open(status));
    }
    counts
}

pub(super) fn is_open(status: Status) -> bool {
    !status.is_dismissed() && status != Status::Fixed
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

impl Model {
    pub(crate) fn sought(&self, kind: Kind) -> bool {
        self.kinds.split(' ').any(|it| it == kind.as_str())
    }

    /// The greater of two stands for a branch: the wider, and only then the newer. Where neither
    /// has all of the other's kinds, code counts for most and dependencies for least.
    fn standing(&self) -> ([bool; 3], i64) {
        let kinds = [Kind::Code, Kind::Secret, Kind::Dependency];
        (kinds.map(|kind| self.sought(kind)), self.scan_id)
    }
}
