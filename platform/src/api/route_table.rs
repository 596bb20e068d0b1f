//! Reading the routes that a scan found in the scanned program.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use goosy_protocol::{RoutesPage, RoutesQuery};

use super::caller::{Caller, ScanRead};
use super::envelope::Failure;
use super::findings::completed;
use crate::app::App;
use crate::error::Result;
use crate::scans::routes;

/// Lists the ways into the scanned program, and what guards each.
#[utoipa::path(
    get, path = "/api/v1/scans/{id}/routes", operation_id = "list_routes",
    security(("token" = ["scan:read"])),
    params(("id" = String, Path), RoutesQuery),
    responses((status = OK, body = RoutesPage), Failure)
)]
pub(super) async fn list(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(query): Query<RoutesQuery>,
) -> Result<Json<RoutesPage>> {
    let scan = completed(&app, &caller, &id).await?;
    Ok(Json(routes::page(&app.store, &scan, query).await?))
}
