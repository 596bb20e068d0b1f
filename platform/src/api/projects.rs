//! The routes that list and delete a team's projects.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use goosy_protocol::{Project, Projects};
use serde::Deserialize;

use super::caller::{Caller, ProjectDelete, ScanRead};
use super::envelope::Failure;
use crate::app::App;
use crate::error::Result;
use crate::request_id;
use crate::scans::deletion;
use crate::store::projects;

/// Lists the team's projects.
#[utoipa::path(
    get, path = "/api/v1/projects", operation_id = "list_projects",
    security(("token" = ["scan:read"])), responses((status = OK, body = Projects), Failure)
)]
pub(super) async fn list(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
) -> Result<Json<Projects>> {
    let projects = projects::list(&app.store, caller.team_id).await?;
    Ok(Json(Projects { projects }))
}

/// In the query, since a name may have slashes, which proxies decode in a path.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Named {
    name: String,
}

/// Deletes a project with its scans, findings, decisions and code, and says what it was.
#[utoipa::path(
    delete, path = "/api/v1/projects", operation_id = "delete_project",
    security(("token" = ["scan:write", "findings:write"])),
    params(Named), responses((status = OK, body = Project), Failure)
)]
pub(super) async fn delete(
    caller: Caller<ProjectDelete>,
    State(app): State<Arc<App>>,
    Query(Named { name }): Query<Named>,
) -> Result<Json<Project>> {
    let deleting = request_id::spawn(async move {
        let deleted = deletion::delete_project(&app.store, &caller, &name).await;
        app.ended.send_replace(());
        deleted
    });
    Ok(Json(deleting.await??))
}
