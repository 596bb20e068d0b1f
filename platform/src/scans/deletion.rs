//! Deleting a project with all that was kept of it.

use std::time::Duration;

use goosy_protocol::Project;

use super::retention;
use crate::error::{Error, Result};
use crate::identity::Identity;
use crate::store::{Lock, Store, audit, bucket, charges, projects};

/// Deletes a project's scans, findings and decisions, and the files that no other project holds.
pub(crate) async fn delete_project(
    store: &Store,
    caller: &Identity,
    name: &str,
) -> Result<Project> {
    let team_id = caller.team_id;
    let unknown = || {
        Error::not_found(format!(
            "the team has no project {name:?}; `goosy-mcp projects list` names them"
        ))
    };
    let mut listed = projects::list(store, team_id).await?.into_iter();
    let deleted = listed.find(|it| it.name == name).ok_or_else(unknown)?;

    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    if !projects::delete(&txn, team_id, name).await? {
        return Err(unknown());
    }
    // Models' answers may quote its code, and are kept by a hash that does not say whose.
    charges::delete_answers(&txn, team_id).await?;
    audit::record(&txn, Some(caller.user_id), "project.delete", name).await?;
    txn.commit().await?;

    let files = async {
        store.dir.forget_engine_caches(Duration::ZERO)?;
        retention::sweep_team(store, team_id, i64::MAX).await?;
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
