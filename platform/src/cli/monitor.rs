//! What `--metrics-listen` serves. It is apart from the API, which a proxy opens to the world.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use crate::app::App;
use crate::store::queue;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Well under the 10 s that Prometheus gives a scrape.
const DATABASE_TIME: Duration = Duration::from_secs(3);

pub(super) fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .with_state(app)
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let backlog = tokio::time::timeout(DATABASE_TIME, queue::backlog(&app.store)).await;
    let text = app.metrics.encode(backlog.ok().and_then(Result::ok));
    ([(CONTENT_TYPE, OPEN_METRICS)], text)
}
