//! A team's projects, and deleting one with all that was kept of it.

use std::collections::HashMap;
use std::time::Duration;

use goosy_protocol::Project;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::tables::{model_answer, project, scan};
use super::{Lock, Store, audit, bucket, prune, scans, time, usage};
use crate::error::{Error, Result};
use crate::identity::Identity;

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

/// Deletes a project's scans, findings and decisions, and the files that no other project holds.
pub(crate) async fn delete(store: &Store, caller: &Identity, name: &str) -> Result<Project> {
    let team_id = caller.team_id;
    let unknown = || {
        Error::not_found(format!(
            "the team has no project {name:?}; `goosy-mcp projects list` names them"
        ))
    };
    let mut listed = list(store, team_id).await?.into_iter();
    let deleted = listed.find(|it| it.name == name).ok_or_else(unknown)?;

    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    let row = scans::project_named(team_id, name).one(&txn).await?;
    let id = row.ok_or_else(unknown)?.id;
    Lock::Project(id).take(&txn).await?;
    let scans = scan::Entity::delete_many().filter(scan::Column::ProjectId.eq(id));
    usage::delete(&txn, scans).await?;
    project::Entity::delete_by_id(id).exec(&txn).await?;
    // They may quote its code, and are kept by a hash that does not say whose.
    let answers = model_answer::Column::TeamId.eq(team_id);
    let answers = model_answer::Entity::delete_many().filter(answers);
    answers.exec(&txn).await?;
    audit::record(&txn, Some(caller.user_id), "project.delete", name).await?;
    txn.commit().await?;

    let files = async {
        store.dir.forget_engine_caches(Duration::ZERO)?;
        prune::sweep_team(store, team_id, i64::MAX).await?;
        bucket::sweep(store).await?;
        store.shrink().await
    };
    files.await.map_err(|error| {
        Error::internal(format!(
            "the project is deleted, but its files stay until retention removes them: {error}"
        ))
    })?;
    Ok(deleted)
}
