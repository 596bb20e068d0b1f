//! The HTTP API. One registration gives a route and its entry in the OpenAPI document.

mod advisories;
pub(crate) mod caller;
pub(crate) mod envelope;
mod findings;
mod history;
mod meta;
mod projects;
mod route_table;
mod scans;
mod triage;
mod upload;
mod verify;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;

/// Routes with their part of the OpenAPI document.
pub(crate) type Routes = OpenApiRouter<Arc<App>>;

/// The most that a body may have, on routes that take no scan.
const BODY_BYTES: usize = 64 << 10;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "goosy platform",
        description = "Scans source code and keeps the findings."
    ),
    components(schemas(goosy_protocol::ErrorEnvelope))
)]
struct Document;

/// The scan API, and `more`.
pub(crate) fn router(app: Arc<App>, more: Routes) -> Router {
    let uploads = Routes::new()
        .routes(routes!(upload::plan))
        .routes(routes!(upload::submit))
        // These count their bytes themselves, so that a refusal can say what the limit is.
        .layer(DefaultBodyLimit::disable());
    let (router, mut document) = Routes::with_openapi(Document::openapi())
        .merge(uploads)
        .routes(routes!(scans::latest))
        .routes(routes!(scans::get))
        .routes(routes!(scans::cancel))
        .routes(routes!(route_table::list))
        .routes(routes!(findings::list))
        .routes(routes!(findings::get))
        .routes(routes!(findings::explain))
        .routes(routes!(findings::patch))
        .routes(routes!(history::update_status))
        .routes(routes!(history::decisions_to_save))
        .routes(routes!(projects::list, projects::delete))
        .routes(routes!(verify::plan))
        .routes(routes!(verify::run))
        .routes(routes!(advisories::get))
        .routes(routes!(advisories::explain))
        .routes(routes!(advisories::package))
        .routes(routes!(triage::list))
        .routes(routes!(triage::estimate))
        .routes(routes!(triage::triage))
        .routes(routes!(meta::rules))
        .routes(routes!(meta::whoami))
        .routes(routes!(meta::health))
        .routes(routes!(meta::ready))
        .merge(more)
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", bearer);
    let document = Arc::new(document);
    let document = axum::routing::get(|| async move { axum::Json(document) });
    let router = router
        .route("/api/openapi.json", document)
        .layer(DefaultBodyLimit::max(BODY_BYTES));
    let metrics = app.metrics.clone();
    envelope::wrap(router.with_state(app), metrics)
}
