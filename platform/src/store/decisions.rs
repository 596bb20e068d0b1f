//! A finding's status in its project. Every change goes through [`shift`], and so leaves an event.

use goosy_protocol::{Finding, Status};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{Expr, ExprTrait as _, OnConflict};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, Iterable as _,
    QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::tables::decision::{Column, Entity, Model};
use super::tables::{event, finding, scan, stream};
use super::{BATCH, Store, catalog};
use crate::error::Result;

/// A decision, and the status that it replaces.
pub(crate) struct Shift {
    pub(crate) from: Status,
    pub(crate) to: Model,
}

/// The stored scans in which a finding gets its new status.
#[derive(Clone, Copy)]
pub(crate) enum Scans<'a> {
    All,
    /// Those in which it is not `fixed`.
    Unfixed,
    /// Those of a branch that are older than a scan.
    Before {
        scan: &'a scan::Model,
        branch: &'a str,
    },
}

/// Makes `shifts`, which are of one project, in the decisions and in the findings of `scans`.
/// Gives the scans that this changes.
pub(crate) async fn shift(
    txn: &DatabaseTransaction,
    shifts: &[Shift],
    scans: Scans<'_>,
) -> Result<Vec<i64>> {
    let mut updates = Vec::new();
    for batch in shifts.chunks(BATCH) {
        let events = batch.iter().map(|Shift { from, to }| event::ActiveModel {
            project_id: Set(to.project_id),
            finding_id: Set(to.finding_id.clone()),
            from_status: Set(from.to_string()),
            to_status: Set(to.status.clone()),
            reason: Set(to.reason.clone()),
            user_id: Set(to.user_id),
            created_at: Set(to.decided_at),
            ..Default::default()
        });
        let insert = event::Entity::insert_many(events);
        insert.exec_without_returning(txn).await?;

        replace(txn, batch.iter().map(|it| &it.to)).await?;

        for alike in batch.chunk_by(|a, b| a.to.status == b.to.status) {
            let ids = alike.iter().map(|it| &it.to.finding_id);
            let update = finding::Entity::update_many()
                .col_expr(finding::Column::Status, Expr::value(&alike[0].to.status))
                .filter(finding::Column::ProjectId.eq(alike[0].to.project_id))
                .filter(finding::Column::FindingId.is_in(ids))
                .apply_if(scans.condition(), QueryFilter::filter);
            updates.push(update);
        }
    }
    catalog::revise(txn, updates).await
}

/// Writes at least one row, each in place of its finding's earlier one.
pub(crate) async fn replace(
    txn: &DatabaseTransaction,
    rows: impl IntoIterator<Item = &Model>,
) -> Result<()> {
    let mut replace = OnConflict::columns([Column::ProjectId, Column::FindingId]);
    replace.update_columns(Column::iter().skip(2));
    let rows = rows.into_iter().map(|it| it.clone().into_active_model());
    let insert = Entity::insert_many(rows).on_conflict(replace);
    insert.exec_without_returning(txn).await?;
    Ok(())
}

pub(crate) async fn of_project(db: &impl ConnectionTrait, project_id: i64) -> Result<Vec<Model>> {
    let query = Entity::find().filter(Column::ProjectId.eq(project_id));
    Ok(query.all(db).await?)
}

pub(crate) async fn get(
    db: &impl ConnectionTrait,
    project_id: i64,
    finding_id: &str,
) -> Result<Option<Model>> {
    let query = Entity::find_by_id((project_id, finding_id.to_owned()));
    Ok(query.one(db).await?)
}

/// Dismissals of `finding`, then of the same sink elsewhere or of its rule in its file.
pub(crate) async fn dismissals_like(
    store: &Store,
    project_id: i64,
    finding: &Finding,
    most: u64,
) -> Result<Vec<Model>> {
    let own = || Column::FindingId.eq(finding.id.as_str());
    let same_sink = Column::Shape.eq(&finding.fingerprint.shape);
    let nearby = (Column::RuleId.eq(&finding.rule_id)).and(Column::Path.eq(finding.path.as_str()));
    let dismissed = Status::ALL.iter().filter(|it| it.is_dismissed());
    let query = Entity::find()
        .filter(Column::ProjectId.eq(project_id))
        .filter(Column::Status.is_in(dismissed.map(|it| it.as_str())))
        .filter(own().or(same_sink).or(nearby))
        .order_by_desc(own())
        .order_by_desc(Column::DecidedAt);
    Ok(query.limit(most).all(&store.db).await?)
}

impl Scans<'_> {
    /// On the rows of findings.
    fn condition(self) -> Option<Expr> {
        match self {
            Self::All => None,
            Self::Unfixed => Some(finding::Column::Status.ne(Status::Fixed.as_str())),
            Self::Before { scan, branch } => Some(in_earlier_scans(scan, branch)),
        }
    }
}

fn in_earlier_scans(scan: &scan::Model, branch: &str) -> Expr {
    let streams = stream::Entity::find()
        .select_only()
        .column(stream::Column::Id)
        .filter(stream::Column::ProjectId.eq(scan.project_id))
        .filter(stream::Column::Branch.eq(branch));
    // Asked of each row that has the id, since the branch may have far more scans.
    let own = Expr::col((finding::Entity, finding::Column::ScanId));
    let earlier = scan::Entity::find()
        .select_only()
        .column(scan::Column::Id)
        .filter(Expr::col((scan::Entity, scan::Column::Id)).eq(own))
        .filter(scan::Column::Id.lt(scan.id))
        .filter(scan::Column::StreamId.in_subquery(streams.into_query()));
    Expr::exists(earlier.into_query())
}
