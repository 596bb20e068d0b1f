//! The rows that count a branch's open findings.

use sea_orm::ActiveValue::NotSet;
use sea_orm::sea_query::{Expr, ExprTrait as _, SelectStatement};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait, Select,
};

use super::tables::tally::{Column, Entity, Model};
use crate::error::Result;

/// Adds `row` under a new id.
pub(crate) async fn insert(db: &impl ConnectionTrait, row: Model) -> Result<()> {
    let mut row = row.into_active_model();
    row.id = NotSet;
    Entity::insert(row).exec_without_returning(db).await?;
    Ok(())
}

pub(crate) async fn update(db: &impl ConnectionTrait, row: Model) -> Result<()> {
    row.into_active_model().reset_all().update(db).await?;
    Ok(())
}

/// Deletes a project's tallies of scans before `time`.
pub(crate) async fn delete_before(
    db: &impl ConnectionTrait,
    project_id: i64,
    time: i64,
) -> Result<()> {
    Entity::delete_many()
        .filter(Column::ProjectId.eq(project_id))
        .filter(Column::ScannedAt.lt(time))
        .exec(db)
        .await?;
    Ok(())
}

pub(crate) async fn last(
    db: &impl ConnectionTrait,
    project_id: i64,
    branch: &str,
) -> Result<Option<Model>> {
    let newest_first = of_branch(project_id, branch).order_by_desc(Column::Id);
    Ok(newest_first.one(db).await?)
}

/// The newest tally of each branch of a project.
pub(crate) async fn newest_of(db: &impl ConnectionTrait, project_id: i64) -> Result<Vec<Model>> {
    Ok(newest(Column::ProjectId.eq(project_id)).all(db).await?)
}

/// The scans that those tallies are of.
pub(crate) fn newest_scan_ids(project_id: i64) -> SelectStatement {
    let tallies = newest(Column::ProjectId.eq(project_id));
    tallies.select_only().column(Column::ScanId).into_query()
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

/// The time and the counts of each of a branch's tallies, oldest first.
pub(crate) async fn counts_of_branch(
    db: &impl ConnectionTrait,
    project_id: i64,
    branch: &str,
) -> Result<Vec<(i64, String)>> {
    let rows = of_branch(project_id, branch)
        .select_only()
        .columns([Column::CreatedAt, Column::Counts])
        .order_by_asc(Column::Id);
    Ok(rows.into_tuple().all(db).await?)
}

fn of_branch(project_id: i64, branch: &str) -> Select<Entity> {
    Entity::find()
        .filter(Column::ProjectId.eq(project_id))
        .filter(Column::Branch.eq(branch))
}
