//! The routes that reproduce a finding in the sandbox.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use goosy_protocol::{Plan, Verified, VerifyRequest};

use super::caller::{Caller, VerifyRun};
use super::envelope::Failure;
use super::findings::{ScanSelector, locate};
use super::upload;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::blobs;
use crate::verify;

/// Says which texts of `files` to send with a verification.
#[utoipa::path(
    post, path = "/api/v1/verify/plan", operation_id = "plan_verification",
    security(("token" = ["scan:read", "verify:run"])),
    request_body = VerifyRequest, responses((status = OK, body = Plan), Failure)
)]
pub(super) async fn plan(
    caller: Caller<VerifyRun>,
    State(app): State<Arc<App>>,
    body: Body,
) -> Result<Json<Plan>> {
    let _turn = app.uploads.turn(caller.team_id).await?;
    let VerifyRequest { files, .. } = read(body, 0, &app).await?;
    app.verifier.runner()?;
    verify::copy::check(&files, &app.config.limits)?;
    let hashes = files.iter().map(|file| file.blake3.as_str()).collect();
    let grace = app.config.retention.blob_grace;
    let needed = blobs::lacking(&app.store.db, caller.team_id, hashes, grace).await?;
    Ok(Json(Plan { needed }))
}

/// Runs a proof of concept against the finding's project, and answers when it has ended.
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/verify", operation_id = "verify_finding",
    security(("token" = ["scan:read", "verify:run"])),
    params(("id" = String, Path), ScanSelector), request_body = VerifyRequest,
    responses((status = OK, body = Verified), Failure)
)]
pub(super) async fn run(
    caller: Caller<VerifyRun>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(selector): Query<ScanSelector>,
    body: Body,
) -> Result<Json<Verified>> {
    let (scan, row) = locate(&app, &caller, &id, &selector).await?;
    app.verifier.runner()?;
    let _turn = app.verifier.turn().await?;
    let request = read(body, app.config.limits.max_total_bytes, &app).await?;
    Ok(Json(
        verify::verify(&app.verifier, &caller, &scan, &row.view()?, request).await?,
    ))
}

async fn read(body: Body, text_bytes: u64, app: &App) -> Result<VerifyRequest> {
    // As JSON, a file's line ends and quotes take two bytes each.
    let limit =
        (text_bytes.saturating_mul(2)).saturating_add(upload::manifest_bytes(&app.config.limits));
    let json = upload::in_time(upload::gather("request", body.into_data_stream(), limit)).await?;
    // The parser's own message may quote a text, and with it a secret.
    serde_json::from_slice(&json).map_err(|error| {
        Error::invalid(format!(
            "the request is not a VerifyRequest of /api/openapi.json, at line {}, column {}",
            error.line(),
            error.column()
        ))
    })
}
