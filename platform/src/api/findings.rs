//! The routes that read findings. Only a completed scan has any.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use goosy_protocol::{
    Explanation, FindingDetail, FindingsPage, FindingsQuery, Fix, FixRequest, ModelChoice,
};
use serde::Deserialize;

use super::caller::{Caller, PatchWrite, ScanRead};
use super::envelope::Failure;
use super::upload;
use crate::app::App;
use crate::error::{Error, Result};
use crate::findings::history::Sighting;
use crate::findings::{list, rules};
use crate::identity::Identity;
use crate::store::findings;
use crate::store::tables::{finding, scan};
use crate::triage::Session;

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
    Ok(Json(list::page(&app.store, &scan, query).await?))
}

/// Which scan's view of a finding is meant.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ScanSelector {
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
    params(("id" = String, Path), ScanSelector), responses((status = OK, body = FindingDetail), Failure)
)]
pub(super) async fn get(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(selector): Query<ScanSelector>,
) -> Result<Json<FindingDetail>> {
    let (scan, row) = locate(&app, &caller, &id, &selector).await?;
    let finding = row.view()?;
    let (sighting, code) = Sighting::with_code(&app.store, &scan, &finding).await?;
    let text = (code.get(&finding.path)).filter(|_| finding.can_be_quoted());
    let rule = rules::of(&finding).into_owned();
    Ok(Json(FindingDetail {
        history: sighting.history(&app.store).await?,
        impact: rule.impact.clone(),
        references: crate::findings::explain::references(&finding, &rule),
        snippet: text.and_then(|text| crate::findings::explain::snippet(&finding, text)),
        finding,
        scan_id: scan.public_id.into(),
        owasp: rule.owasp,
        remediation: rule.remediation,
    }))
}

/// Explains a finding in prose. A model, if one is named, adds a paragraph.
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/explain", security(("token" = ["scan:read"])),
    params(("id" = String, Path), ScanSelector, ModelChoice),
    responses((status = OK, body = Explanation), Failure)
)]
pub(super) async fn explain(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(selector): Query<ScanSelector>,
    Query(choice): Query<ModelChoice>,
) -> Result<Json<Explanation>> {
    let session = Session::if_named(&app.llm, &caller, &choice).await?;
    let finding = locate(&app, &caller, &id, &selector).await?.1.view()?;
    let rule = rules::of(&finding);
    let mut explained = crate::findings::explain::explain(&finding, &rule);
    if let Some(session) = session {
        explained.model_note = Some(session.on_finding(&explained).await?);
    }
    Ok(Json(explained))
}

/// Gives a change that removes a finding, checked by a rescan, or else advice. A model, if one
/// is named, is asked where there is no built-in rewrite.
#[utoipa::path(
    post, path = "/api/v1/findings/{id}/patch", security(("token" = ["patch:write"])),
    params(("id" = String, Path), ScanSelector, ModelChoice), request_body = Option<FixRequest>,
    responses((status = OK, body = Fix), Failure)
)]
pub(super) async fn patch(
    caller: Caller<PatchWrite>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(selector): Query<ScanSelector>,
    Query(choice): Query<ModelChoice>,
    body: Body,
) -> Result<Json<Fix>> {
    let session = Session::if_named(&app.llm, &caller, &choice).await?;
    let (scan, row) = locate(&app, &caller, &id, &selector).await?;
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
        crate::fix::fix(&app.fixer(), &scan, row.view()?, request, session).await?,
    ))
}

pub(super) async fn locate(
    app: &App,
    caller: &Identity,
    id: &str,
    selector: &ScanSelector,
) -> Result<(scan::Model, finding::Model)> {
    let (project, checkout) = (selector.project.as_deref(), selector.checkout.as_deref());
    let scan = match &selector.scan_id {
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
