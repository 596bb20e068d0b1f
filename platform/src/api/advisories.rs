//! The routes that look an advisory or a package up.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use goosy_protocol::{AdvisoryAnswer, ModelChoice, PackageAnswer, PackageQuery};

use super::caller::{Caller, ModelUse, ScanRead};
use super::envelope::Failure;
use crate::app::App;
use crate::dependencies::check_package;
use crate::error::Result;
use crate::triage::Session;

/// Gives what an advisory says, by a CVE, GHSA or other OSV id. An unknown one is `found: false`.
#[utoipa::path(
    get, path = "/api/v1/advisories/{id}", operation_id = "get_advisory",
    security(("token" = ["scan:read"])),
    params(("id" = String, Path)), responses((status = OK, body = AdvisoryAnswer), Failure)
)]
pub(super) async fn get(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
) -> Result<Json<AdvisoryAnswer>> {
    let mut source = app.advisories.open(caller.team_id).await;
    Ok(Json(source.explain(&id).await?))
}

/// Gives what an advisory says, with a model's paragraph about it.
#[utoipa::path(
    post, path = "/api/v1/advisories/{id}/explain", operation_id = "explain_advisory",
    security(("token" = ["scan:read", "model:use"])),
    params(("id" = String, Path), ModelChoice),
    responses((status = OK, body = AdvisoryAnswer), Failure)
)]
pub(super) async fn explain(
    caller: Caller<ModelUse>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(choice): Query<ModelChoice>,
) -> Result<Json<AdvisoryAnswer>> {
    let session = Session::open(&app.llm, &caller, &choice).await?;
    let mut answer = app
        .advisories
        .open(caller.team_id)
        .await
        .explain(&id)
        .await?;
    if let Some(advisory) = &answer.advisory {
        answer.model_note = Some(session.on_advisory(advisory).await?);
    }
    Ok(Json(answer))
}

/// Says whether a package is safe to add. What could not be asked is the verdict `unknown`.
#[utoipa::path(
    get, path = "/api/v1/packages", operation_id = "check_package",
    security(("token" = ["scan:read"])),
    params(PackageQuery), responses((status = OK, body = PackageAnswer), Failure)
)]
pub(super) async fn package(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Query(query): Query<PackageQuery>,
) -> Result<Json<PackageAnswer>> {
    Ok(Json(
        check_package(&app.advisories, caller.team_id, &query).await?,
    ))
}
