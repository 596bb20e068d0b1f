//! What a served platform adds to the scan API.

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Extension, Router, middleware};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, Site, dashboard, device, oauth, page, sign_in, tokens};
use crate::app::App;

impl Site {
    /// Every route of a served platform.
    pub(crate) fn router(self, app: Arc<App>) -> Router {
        let shared = Shared {
            site: Arc::new(self),
            store: app.store.clone(),
        };
        let pages = Router::new()
            .route("/", get(tokens::home))
            .route("/device", get(device::show).post(device::decide))
            .route("/tokens", get(tokens::show).post(tokens::create))
            .route("/tokens/revoke", post(tokens::revoke))
            .route("/sign-in", get(tokens::home).post(sign_in::with_password))
            .route("/sign-in/oidc", get(sign_in::to_provider))
            .route(
                sign_in::CALLBACK,
                get(sign_in::from_provider).post(sign_in::from_providers_form),
            )
            .route("/sign-out", post(sign_in::sign_out))
            .merge(dashboard::pages())
            .route_layer(middleware::map_response_with_state(
                shared.clone(),
                page::finish,
            ));
        let routes = OpenApiRouter::from(pages)
            .routes(routes!(oauth::start))
            .routes(routes!(oauth::poll))
            .routes(routes!(oauth::refresh))
            .routes(routes!(oauth::revoke))
            .routes(routes!(dashboard::link::create))
            .layer(Extension(app.clone()));
        crate::api::router(app, routes.with_state(shared))
    }
}
