//! The routes that take a scan in.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Multipart, Query, State};
use axum::http::{HeaderMap, StatusCode};
use futures_util::{Stream, StreamExt as _};
use goosy_protocol::{Manifest, Mode, Plan, Scan};
use serde::Deserialize;
use tokio::time::timeout;

use super::caller::{Caller, ScanWrite};
use super::envelope::Failure;
use crate::app::App;
use crate::config::{Deployment, Limits};
use crate::error::{Error, Result};
use crate::scans::accept::{self, Submission};
use crate::scans::{gate, ingest, quotas};
use crate::store::blobs;
use crate::{request_id, selection};

const MAX_KEY_BYTES: usize = 255;
/// A slow sender holds one of few places, and so may not hold it for ever.
const UPLOAD_TIME: Duration = Duration::from_secs(600);

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PlanQuery {
    /// That of the upload to come.
    mode: Option<Mode>,
}

/// Says which files of a manifest to upload.
#[utoipa::path(
    post, path = "/api/v1/scans/plan", security(("token" = ["scan:write"])),
    params(PlanQuery), request_body = Manifest, responses((status = OK, body = Plan), Failure)
)]
pub(super) async fn plan(
    caller: Caller<ScanWrite>,
    State(app): State<Arc<App>>,
    Query(query): Query<PlanQuery>,
    body: Body,
) -> Result<Json<Plan>> {
    let (limits, all_source) = (app.config.limits, runs_semgrep(&app, query.mode));
    let turn = app.uploads.turn(caller.team_id).await?;
    let json = gather("manifest", body.into_data_stream(), manifest_bytes(&limits));
    let json = in_time(json).await?;
    let manifest = turn
        .run(move || ingest::parse_manifest(&json, all_source, &limits))
        .await??;
    let (wanted, grace) = (
        selection::wanted_hashes(&manifest),
        app.config.retention.blob_grace,
    );
    let needed = blobs::lacking(&app.store.db, caller.team_id, wanted, grace).await?;
    // The upload is judged again; this only spares sending one that would be refused.
    let files = manifest.files.iter().chain(manifest.base_files());
    let sizes = HashMap::<_, _>::from_iter(files.map(|file| (&file.blake3, file.size)));
    let bytes = needed.iter().filter_map(|hash| sizes.get(hash));
    let bytes = bytes.fold(0, |sum: u64, size| sum.saturating_add(*size));
    quotas::check(&app.store.db, caller.team_id, &app.config.quotas, bytes).await?;
    Ok(Json(Plan { needed }))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct SubmitQuery {
    /// `fast` by default.
    mode: Option<Mode>,
    /// Names the project of a bundle that has no manifest.
    project: Option<String>,
}

/// The parts of an upload.
#[derive(Default, utoipa::ToSchema)]
struct Parts {
    #[schema(value_type = Option<Manifest>)]
    manifest: Option<Vec<u8>>,
    /// A tar archive, compressed with zstd or gzip.
    #[schema(value_type = String, format = Binary)]
    bundle: Option<Vec<u8>>,
}

/// Starts a scan. Once this answers, the scan is stored.
#[utoipa::path(
    post, path = "/api/v1/scans/local", security(("token" = ["scan:write"])),
    params(
        SubmitQuery,
        ("Idempotency-Key" = Option<String>, Header, description = "Makes a repeated upload one scan."),
    ),
    request_body(content = Parts, content_type = "multipart/form-data"),
    responses((status = ACCEPTED, body = Scan), Failure)
)]
pub(super) async fn submit(
    caller: Caller<ScanWrite>,
    State(app): State<Arc<App>>,
    Query(query): Query<SubmitQuery>,
    headers: HeaderMap,
    multipart: Multipart,
) -> Result<(StatusCode, Json<Scan>)> {
    let (limits, all_source) = (app.config.limits, runs_semgrep(&app, query.mode));
    let idempotency_key = idempotency_key(&headers)?;
    let turn = app.uploads.turn(caller.team_id).await?;
    let Parts { manifest, bundle } = in_time(read_parts(multipart, &limits)).await?;
    let bundle = bundle.ok_or_else(|| Error::invalid("the upload has no part named `bundle`"))?;
    let upload = turn.run(move || match manifest {
        Some(json) => ingest::unpack(
            ingest::parse_manifest(&json, all_source, &limits)?,
            &bundle,
            &limits,
        ),
        None => ingest::unpack_bare(&bundle, query.project, all_source, &limits),
    });
    let is_embedded = app.config.deployment == Deployment::Embedded;
    let submission = Submission {
        upload: upload.await??,
        mode: query.mode.unwrap_or_default(),
        idempotency_key,
        runner: is_embedded.then(|| app.presence.name.clone()),
    };
    // In a task, so that a caller who hangs up cannot leave a scan stored and no worker woken.
    let shared = app.clone();
    let accepted = request_id::spawn(async move {
        let _turn = turn;
        let (quotas, grace) = (&shared.config.quotas, shared.config.retention.blob_grace);
        let scan = accept::accept(&shared.store, &caller, submission, quotas, grace).await;
        shared.queued.notify_one();
        scan
    });
    let scan = gate::view(&app.store, accepted.await??).await?;
    Ok((StatusCode::ACCEPTED, Json(scan)))
}

fn runs_semgrep(app: &App, mode: Option<Mode>) -> bool {
    app.config.semgrep.is_some() && mode == Some(Mode::Deep)
}

async fn read_parts(mut multipart: Multipart, limits: &Limits) -> Result<Parts> {
    let unreadable = |error: axum::extract::multipart::MultipartError| {
        Error::invalid(format!("the upload is not valid: {}", error.body_text()))
    };
    let mut parts = Parts::default();
    while let Some(field) = multipart.next_field().await.map_err(unreadable)? {
        let (name, slot, limit) = match field.name() {
            Some("manifest") => ("manifest", &mut parts.manifest, manifest_bytes(limits)),
            Some("bundle") => ("bundle", &mut parts.bundle, limits.max_total_bytes),
            _ => {
                return Err(Error::invalid(
                    "an upload's parts are `manifest` and `bundle`",
                ));
            }
        };
        if slot.is_some() {
            return Err(Error::invalid(format!(
                "the upload has two parts named `{name}`"
            )));
        }
        *slot = Some(gather(name, field, limit).await?);
    }
    Ok(parts)
}

pub(super) async fn gather<E: std::fmt::Display>(
    name: &str,
    mut chunks: impl Stream<Item = Result<Bytes, E>> + Unpin,
    limit: u64,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|why| Error::invalid(format!("the {name} is cut short: {why}")))?;
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Err(Error::too_large(format!(
                "the {name} has more than {limit} bytes; scan less, or raise the platform's limits"
            )));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Room for each file's entry, and for the lists of secrets and skipped files.
pub(super) fn manifest_bytes(limits: &Limits) -> u64 {
    limits.max_files.saturating_mul(512).max(32 << 20)
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let Some(value) = headers.get("idempotency-key") else {
        return Ok(None);
    };
    match value.to_str() {
        Ok(key) if (1..=MAX_KEY_BYTES).contains(&key.len()) => Ok(Some(key.to_owned())),
        _ => Err(Error::invalid(format!(
            "an Idempotency-Key has 1 to {MAX_KEY_BYTES} ASCII characters"
        ))),
    }
}

pub(super) async fn in_time<T>(reading: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::invalid(format!("the upload took more than {UPLOAD_TIME:?}"));
    timeout(UPLOAD_TIME, reading).await.map_err(late)?
}
