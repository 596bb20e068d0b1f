//! A team's projects.

use std::collections::HashMap;

use goosy_protocol::Project;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect,
};

use super::tables::{project, scan};
use super::{Lock, Store, scans, time, usage};
use crate::error::Result;

/// By name.
pub(crate) async fn list(store: &Store, team_id: i64) -> Result<Vec<Project>> {
    let counts: Vec<(i64, i64, i64)> = scans::of_team(team_id)
        .select_only()
        .column(scan::Column::ProjectId)
        .expr(scan::Column::Id.count())
        .expr(scan::Column::CreatedAt.max())
        .group_by(scan::Column::ProjectId)
        .into_tuple()
        .all(&store.db)
        .await?;
    let counts = HashMap::<_, _>::from_iter(counts.into_iter().map(|it| (it.0, (it.1, it.2))));
    let rows = project::Entity::find().filter(project::Column::TeamId.eq(team_id));
    let rows = rows
        .order_by_asc(project::Column::Name)
        .all(&store.db)
        .await?;
    let view = |row: project::Model| Project {
        scans: counts.get(&row.id).map_or(0, |it| it.0.unsigned_abs()),
        last_scan_at: counts.get(&row.id).map(|it| time(it.1)),
        name: row.name,
        label: row.label,
    };
    Ok(rows.into_iter().map(view).collect())
}

pub(crate) async fn set_label(db: &impl ConnectionTrait, id: i64, label: &str) -> Result<()> {
    use sea_orm::sea_query::ExprTrait as _;
    let is_other = project::Column::Label.ne(label);
    project::Entity::update_many()
        .col_expr(project::Column::Label, Expr::value(label))
        .filter(project::Column::Id.eq(id))
        .filter(is_other.or(project::Column::Label.is_null()))
        .exec(db)
        .await?;
    Ok(())
}

/// Deletes a project with its rows, if there is one. `txn` holds the lock on the team's uploads.
pub(crate) async fn delete(txn: &DatabaseTransaction, team_id: i64, name: &str) -> Result<bool> {
    let Some(project::Model { id, .. }) = scans::project_named(team_id, name).one(txn).await?
    else {
        return Ok(false);
    };
    Lock::Project(id).take(txn).await?;
    let scans = scan::Entity::delete_many().filter(scan::Column::ProjectId.eq(id));
    usage::delete(txn, scans).await?;
    project::Entity::delete_by_id(id).exec(txn).await?;
    Ok(true)
}
