//! The routes that follow a scan through its life.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use goosy_protocol::Scan;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::caller::{Caller, ScanRead, ScanWrite};
use super::envelope::Failure;
use crate::app::App;
use crate::config::TICK;
use crate::error::Result;
use crate::scans::gate;
use crate::scans::recovery;
use crate::store::tables::scan;
use crate::store::{queue, scans};

/// Under the minute after which proxies commonly give up.
const MAX_WAIT_SECONDS: u64 = 50;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WaitQuery {
    /// How many seconds to wait for the end. More than 50 counts as 50.
    wait: Option<u64>,
}

impl WaitQuery {
    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs(self.wait.unwrap_or_default().min(MAX_WAIT_SECONDS))
    }
}

/// Gives a scan's state, and its summary once it has one.
#[utoipa::path(
    get, path = "/api/v1/scans/{id}", operation_id = "get_scan",
    security(("token" = ["scan:read"])),
    params(("id" = String, Path), WaitQuery), responses((status = OK, body = Scan), Failure)
)]
pub(super) async fn get(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(query): Query<WaitQuery>,
) -> Result<Json<Scan>> {
    let deadline = Instant::now() + query.duration();
    let mut ended = app.ended.subscribe();
    loop {
        let scan = current(&app, caller.team_id, &id).await?;
        if !scan.is_pending() || Instant::now() >= deadline || app.stopping.is_cancelled() {
            return Ok(Json(gate::view(&app.store, scan).await?));
        }
        // Another process may be running it, and that sends no signal.
        let next_look = deadline.min(Instant::now() + TICK);
        timeout_at(next_look, ended.changed()).await.ok();
    }
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct LatestQuery {
    project: String,
    /// Without it, any checkout of the project.
    checkout: Option<String>,
}

/// Gives a project's newest scan, whatever its state.
#[utoipa::path(
    get, path = "/api/v1/scans/latest", security(("token" = ["scan:read"])),
    params(LatestQuery), responses((status = OK, body = Scan), Failure)
)]
pub(super) async fn latest(
    caller: Caller<ScanRead>,
    State(app): State<Arc<App>>,
    Query(query): Query<LatestQuery>,
) -> Result<Json<Scan>> {
    let checkout = query.checkout.as_deref();
    let scan = scans::latest(&app.store, caller.team_id, &query.project, checkout).await?;
    let scan = settled(&app, scan).await?;
    Ok(Json(gate::view(&app.store, scan).await?))
}

/// Makes a pending scan fail. A scan that has ended stays as it is.
#[utoipa::path(
    post, path = "/api/v1/scans/{id}/cancel", security(("token" = ["scan:write"])),
    params(("id" = String, Path)), responses((status = OK, body = Scan), Failure)
)]
pub(super) async fn cancel(
    caller: Caller<ScanWrite>,
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
) -> Result<Json<Scan>> {
    let scan = scans::get(&app.store, caller.team_id, &id).await?;
    queue::cancel(&app.store, &scan, caller.user_id).await?;
    app.ended.send_replace(());
    let scan = scans::get(&app.store, caller.team_id, &id).await?;
    Ok(Json(gate::view(&app.store, scan).await?))
}

pub(super) async fn current(app: &App, team_id: i64, id: &str) -> Result<scan::Model> {
    settled(app, scans::get(&app.store, team_id, id).await?).await
}

/// Never shows a scan as running in a process of this machine that is gone.
async fn settled(app: &App, scan: scan::Model) -> Result<scan::Model> {
    let is_gone = |runner: &String| !app.store.is_shared() && app.store.dir.is_gone(runner);
    if !(scan.is_pending() && scan.runner.as_ref().is_some_and(is_gone)) {
        return Ok(scan);
    }
    recovery::reap(&app.store).await?;
    scans::get(&app.store, scan.team_id, &scan.public_id).await
}
