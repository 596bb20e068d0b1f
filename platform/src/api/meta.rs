//! The routes that describe the platform and the caller.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use goosy_protocol::{ErrorCode, Health, Rule, WhoAmI};
use serde::Serialize;

use super::caller::{AnyToken, Caller, ScanRead};
use super::envelope::Failure;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::users;

#[derive(Serialize, utoipa::ToSchema)]
pub(super) struct Rules {
    rules: Vec<Rule>,
}

/// Lists every rule.
#[utoipa::path(
    get, path = "/api/v1/rules", security(("token" = ["scan:read"])),
    responses((status = OK, body = Rules), Failure)
)]
pub(super) async fn rules(_: Caller<ScanRead>) -> Json<Rules> {
    let rules = crate::findings::rules::all().cloned().collect();
    Json(Rules { rules })
}

/// Describes the caller's token. Any valid token may ask.
#[utoipa::path(
    get, path = "/api/v1/whoami", security(("token" = [])),
    responses((status = OK, body = WhoAmI), Failure)
)]
pub(super) async fn whoami(
    caller: Caller<AnyToken>,
    State(app): State<Arc<App>>,
) -> Result<Json<WhoAmI>> {
    let (user, team) = users::with_team(&app.store, caller.user_id).await?;
    Ok(Json(WhoAmI {
        user: user.name,
        team: team.name,
        scopes: caller.scopes.clone(),
        expires_at: caller.expires_at.and_then(|at| at.try_into().ok()),
    }))
}

/// Says that the process is up, and its version.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = Health)))]
pub(super) async fn health() -> Json<Health> {
    Json(Health {
        status: "ok".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
    })
}

/// Says that the platform can take requests: its database answers, and it is not stopping.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = Health), Failure))]
pub(super) async fn ready(State(app): State<Arc<App>>) -> Result<Json<Health>> {
    if app.stopping.is_cancelled() {
        return Err(Error::new(
            ErrorCode::Unavailable,
            "the platform is stopping",
        ));
    }
    users::named(&app.store.db, users::LOCAL).await?;
    Ok(health().await)
}
