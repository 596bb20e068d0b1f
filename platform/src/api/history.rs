//! The routes that change a finding's status, and that put a decision in the form to be saved.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use goosy_protocol::{SaveRequest, SavedDecisions, StatusRequest, StatusUpdate};

use super::caller::{Caller, FindingsWrite, ScanRead};
use super::envelope::{Failure, parse_body};
use super::findings::{ScanSelector, completed, locate};
use crate::app::App;
use crate::error::Result;
use crate::findings::history::Sighting;
use crate::findings::saved;

/// Changes a finding's status in its project, and keeps the reason.
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/status", security(("token" = ["findings:write"])),
    params(("id" = String, Path), ScanSelector), request_body = StatusRequest,
    responses((status = OK, body = StatusUpdate), Failure)
)]
pub(super) async fn update_status(
    caller: Caller<FindingsWrite>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(selector): Query<ScanSelector>,
    body: Bytes,
) -> Result<Json<StatusUpdate>> {
    let (scan, row) = locate(&app, &caller, &id, &selector).await?;
    let (finding, request) = (row.view()?, parse_body(&body)?);
    let sighting = Sighting::of(&app.store, &scan, &finding).await?;
    Ok(Json(
        sighting.update(&app.store, caller.user_id, request).await?,
    ))
}

/// Gives a decision on some findings as a workspace's file keeps it. It changes nothing.
#[utoipa::path(
    post, path = "/api/v1/scans/{id}/decisions", security(("token" = ["scan:read"])),
    params(("id" = String, Path)), request_body = SaveRequest,
    responses((status = OK, body = SavedDecisions), Failure)
)]
pub(super) async fn decisions_to_save(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    body: Bytes,
) -> Result<Json<SavedDecisions>> {
    let (scan, request) = (completed(&app, &caller, &id).await?, parse_body(&body)?);
    let decisions = saved::describe(&app.store, &scan, caller.user_id, request).await?;
    Ok(Json(SavedDecisions { decisions }))
}
