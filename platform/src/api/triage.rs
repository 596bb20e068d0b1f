//! The routes that ask models for verdicts, and say what that costs.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use goosy_protocol::{Estimate, ModelList, TriageRequest, TriageRun};

use super::caller::{Caller, ModelUse};
use super::envelope::{Failure, parse_body};
use super::scans::WaitQuery;
use super::upload;
use crate::app::App;
use crate::error::Result;
use crate::triage::{self, runs};

/// Room for the files of another scanner's result.
const REQUEST_BYTES: u64 = 16 << 20;

/// Lists the models of the endpoint and of the price file.
#[utoipa::path(
    get, path = "/api/v1/models", operation_id = "list_models",
    security(("token" = ["scan:read", "model:use"])),
    responses((status = OK, body = ModelList), Failure)
)]
pub(super) async fn list(
    _: Caller<ModelUse>,
    State(app): State<Arc<App>>,
) -> Result<Json<ModelList>> {
    Ok(Json(app.llm.list().await?))
}

/// Says what a triage would cost, and spends nothing.
#[utoipa::path(
    post, path = "/api/v1/triage/estimate", security(("token" = ["scan:read", "model:use"])),
    request_body = TriageRequest, responses((status = OK, body = Estimate), Failure)
)]
pub(super) async fn estimate(
    caller: Caller<ModelUse>,
    State(app): State<Arc<App>>,
    body: Body,
) -> Result<Json<Estimate>> {
    Ok(Json(
        triage::estimate(&app.llm, caller.team_id, read(body).await?).await?,
    ))
}

/// Starts a triage, or joins the one that the same request started.
#[utoipa::path(
    post, path = "/api/v1/triage", security(("token" = ["scan:read", "model:use"])),
    params(WaitQuery), request_body = TriageRequest,
    responses((status = OK, body = TriageRun), Failure)
)]
pub(super) async fn triage(
    caller: Caller<ModelUse>,
    State(app): State<Arc<App>>,
    Query(query): Query<WaitQuery>,
    body: Body,
) -> Result<Json<TriageRun>> {
    Ok(Json(
        runs::join(&app.llm, &caller, read(body).await?, query.duration()).await?,
    ))
}

async fn read(body: Body) -> Result<TriageRequest> {
    let json = upload::gather("request", body.into_data_stream(), REQUEST_BYTES);
    parse_body(&upload::in_time(json).await?)
}
