//! The routes that read findings. Only a completed scan has any.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use goosy_protocol::{
    Explanation, FindingDetail, FindingsPage, FindingsQuery, Fix, FixRequest, ModelChoice,
};
use serde::Deserialize;

use super::envelope::Failure;
use super::upload;
use crate::caller::{Caller, Identity, PatchWrite, ScanRead};
use crate::error::{Error, Result};
use crate::models::Session;
use crate::platform::App;
use crate::rules;
use crate::store::findings;
use crate::store::history::Sighting;
use crate::store::tables::{finding, scan};

/// Lists a scan's findings.
#[utoipa::path(
    get, path = "/api/v1/scans/{id}/findings", security(("token" = ["scan:read"])),
    params(("id" = String, Path), FindingsQuery),
    responses((status = OK, body = FindingsPage), Failure)
)]
pub(super) async fn list(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(query): Query<FindingsQuery>,
) -> Result<Json<FindingsPage>> {
    let scan = completed(&app, &caller, &id).await?;
    Ok(Json(findings::page(&app.store, &scan, query).await?))
}

/// Which scan's view of a finding is meant.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Whence {
    /// Without it, the newest scan that has the finding.
    scan_id: Option<String>,
    /// Looks only in this project, and among snippets.
    project: Option<String>,
    /// Prefers this checkout's scans.
    checkout: Option<String>,
}

/// Gives a finding with its code, its rule's advice and its history.
#[utoipa::path(
    get, path = "/api/v1/findings/{id}", operation_id = "get_finding",
    security(("token" = ["scan:read"])),
    params(("id" = String, Path), Whence), responses((status = OK, body = FindingDetail), Failure)
)]
pub(super) async fn get(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(whence): Query<Whence>,
) -> Result<Json<FindingDetail>> {
    let (scan, row) = locate(&app, &caller, &id, &whence).await?;
    let finding = row.view()?;
    let (sighting, code) = Sighting::with_code(&app.store, &scan, &finding).await?;
    let text = (code.get(&finding.path)).filter(|_| finding.can_be_quoted());
    let rule = rules::of(&finding).into_owned();
    Ok(Json(FindingDetail {
        history: sighting.history(&app.store).await?,
        impact: rule.impact.clone(),
        references: crate::explain::references(&finding, &rule),
        snippet: text.and_then(|text| crate::explain::snippet(&finding, text)),
        finding,
        scan_id: scan.public_id.into(),
        owasp: rule.owasp,
        remediation: rule.remediation,
    }))
}

/// Explains a finding in prose. A model, if one is named, adds a paragraph.
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/explain", security(("token" = ["scan:read"])),
    params(("id" = String, Path), Whence, ModelChoice),
    responses((status = OK, body = Explanation), Failure)
)]
pub(super) async fn explain(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(whence): Query<Whence>,
    Query(choice): Query<ModelChoice>,
) -> Result<Json<Explanation>> {
    let session = Session::if_named(&app, &caller, &choice).await?;
    let finding = locate(&app, &caller, &id, &whence).await?.1.view()?;
    let rule = rules::of(&finding);
    let mut explained = crate::explain::explain(&finding, &rule);
    if let Some(session) = session {
        explained.model_note = Some(session.on_finding(&explained).await?);
    }
    Ok(Json(explained))
}

/// Gives a change that removes a finding, checked by a rescan, or else advice. A model, if one
/// is named, is asked where there is no built-in rewrite.
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/patch", security(("token" = ["patch:write"])),
    params(("id" = String, Path), Whence, ModelChoice), request_body = Option<FixRequest>,
    responses((status = OK, body = Fix), Failure)
)]
pub(super) async fn patch(
    caller: Caller<PatchWrite>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(whence): Query<Whence>,
    Query(choice): Query<ModelChoice>,
    body: Body,
) -> Result<Json<Fix>> {
    let session = Session::if_named(&app, &caller, &choice).await?;
    let (scan, row) = locate(&app, &caller, &id, &whence).await?;
    // As JSON, a file's line ends and quotes take two bytes each.
    let limit = app
        .config
        .limits
        .max_file_bytes
        .saturating_mul(2)
        .saturating_add(1024);
    let json = upload::in_time(upload::gather("request", body.into_data_stream(), limit)).await?;
    let request = match json.is_empty() {
        true => FixRequest::default(),
        // The parser's own message may quote the text, and with it a secret.
        false => serde_json::from_slice(&json).map_err(|_| {
            Error::invalid("the request is not a JSON object with the strings `blake3` and `text`")
        })?,
    };
    Ok(Json(
        crate::fix::fix(&app, &scan, row.view()?, request, session).await?,
    ))
}

pub(super) async fn locate(
    app: &App,
    caller: &Identity,
    id: &str,
    whence: &Whence,
) -> Result<(scan::Model, finding::Model)> {
    let (project, checkout) = (whence.project.as_deref(), whence.checkout.as_deref());
    let scan = match &whence.scan_id {
        Some(scan_id) => completed(app, caller, scan_id).await?,
        None => findings::latest_scan_with(&app.store, caller, id, project, checkout).await?,
    };
    let finding = findings::get(&app.store.db, &scan, id).await?;
    Ok((scan, finding))
}

pub(super) async fn completed(app: &App, caller: &Identity, id: &str) -> Result<scan::Model> {
    super::scans::current(app, caller.team_id, id)
        .await?
        .completed()
}
