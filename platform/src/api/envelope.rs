//! Puts every failure into the error envelope, whichever layer it comes from.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use goosy_protocol::{ErrorCode, ErrorEnvelope};
use tower_http::catch_panic::CatchPanicLayer;

use crate::error::Error;
use crate::metrics::Metrics;
use crate::request_id;

/// For a refusal that does not know when it will be lifted.
const USUAL_WAIT_SECONDS: u32 = 5;
const REJECTION_BYTES: usize = 16 << 10;

/// The `default` response of an operation in the OpenAPI document.
#[derive(utoipa::IntoResponses)]
#[response(
    status = "default",
    description = "A failure, with its cause and remedy."
)]
#[expect(dead_code, reason = "only its type is used")]
pub(crate) struct Failure(ErrorEnvelope);

/// A request's JSON, whatever its `Content-Type` says. The parser's message may quote it.
pub(super) fn parse_body<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| {
        let why = goosy_secrets::redact_prose(&error.to_string());
        Error::invalid(format!("the request is not valid: {why}"))
    })
}

pub(super) fn wrap(routes: Router, metrics: Arc<Metrics>) -> Router {
    let on_panic = |_| Error::internal("the platform hit a bug; please report it").into_response();
    // Nested, so that the layers also see the 404 and 405 that routing gives.
    Router::new()
        .fallback_service(routes.layer(middleware::from_fn(name_route)))
        .layer(CatchPanicLayer::custom(on_panic))
        .layer(middleware::from_fn(finish))
        .layer(middleware::from_fn_with_state(metrics, observe))
}

/// Only a layer inside the router learns which route matched.
async fn name_route(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;
    response.extensions_mut().insert(route);
    response
}

/// Gives a request its id, and counts it.
async fn observe(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let (id, method) = (request_id::of(request.headers()), request.method().clone());
    let (header, started) = (HeaderValue::from_str(&id), Instant::now());
    let mut response = request_id::within(id, next.run(request)).await;
    let route = response.extensions().get::<Option<MatchedPath>>();
    let route = route
        .and_then(Option::as_ref)
        .map_or("none", MatchedPath::as_str);
    metrics.answered(&method, route, response.status(), started.elapsed());
    if let Ok(header) = header {
        response.headers_mut().insert(request_id::HEADER, header);
    }
    response
}

async fn finish(request: Request, next: Next) -> Response {
    // The query is left out: it may hold a login's code.
    let line = format!("{} {}", request.method(), request.uri().path());
    let started = Instant::now();
    let mut response = next.run(request).await;
    let status = response.status();
    let content_type = response.headers().get(CONTENT_TYPE);
    // Our own failures are JSON or HTML, and axum's are plain text or empty.
    let is_plain = content_type.is_none_or(|value| value.as_bytes().starts_with(b"text/plain"));
    if status.as_u16() >= 400 && is_plain {
        response = enveloped(response, &line).await;
    }
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers
        .entry(CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    tracing::debug!(request = line, status = status.as_u16(), elapsed = ?started.elapsed());
    response
}

async fn enveloped(rejection: Response, line: &str) -> Response {
    let (mut parts, body) = rejection.into_parts();
    let text = axum::body::to_bytes(body, REJECTION_BYTES).await;
    let text = text.map_or("the request is not valid".into(), |text| {
        String::from_utf8_lossy(&text).into_owned()
    });
    let no_route = format!("{line} is not a route; /api/openapi.json lists them");
    let Error(error) = match parts.status {
        StatusCode::NOT_FOUND => Error::not_found(no_route),
        StatusCode::METHOD_NOT_ALLOWED => Error::invalid(no_route),
        StatusCode::PAYLOAD_TOO_LARGE => Error::too_large(text),
        status if status.is_client_error() => Error::invalid(text),
        _ => Error::internal(text),
    };
    parts.headers.remove(CONTENT_TYPE);
    parts.headers.remove(CONTENT_LENGTH);
    (parts, Json(ErrorEnvelope { error })).into_response()
}

impl Error {
    pub(crate) fn status(&self) -> StatusCode {
        use ErrorCode as Code;
        match self.0.code {
            Code::AuthRequired => StatusCode::UNAUTHORIZED,
            Code::Forbidden | Code::ScopeRequired => StatusCode::FORBIDDEN,
            Code::InvalidArgument
            | Code::PathOutsideWorkspace
            | Code::ModelRequired
            | Code::CostCapExceeded => StatusCode::BAD_REQUEST,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::ScanPending | Code::ScanFailed | Code::StaleFinding => StatusCode::CONFLICT,
            Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.status();
        if status.is_server_error() {
            tracing::error!(error = %self, "a request failed");
        }
        let header = match status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer".to_owned())]),
            StatusCode::TOO_MANY_REQUESTS => {
                let seconds = self.0.retry_after_seconds.unwrap_or(USUAL_WAIT_SECONDS);
                Some([(RETRY_AFTER, seconds.to_string())])
            }
            _ => None,
        };
        (status, header, Json(ErrorEnvelope { error: self.0 })).into_response()
    }
}

#[cfg(test)]
mod tests {
    use tower::ServiceExt as _;

    use super::*;

    #[tokio::test]
    async fn a_panic_becomes_an_internal_error_without_its_text() {
        async fn panics() {
            panic!("private detail")
        }
        let router = wrap(
            Router::new().route("/", axum::routing::get(panics)),
            Metrics::new().into(),
        );
        let request = Request::new(axum::body::Body::empty());
        let response = router.oneshot(request).await.unwrap();
        assert_eq!(response.status(), 500);
        let body = axum::body::to_bytes(response.into_body(), 1000).await;
        let ErrorEnvelope { error } = serde_json::from_slice(&body.unwrap()).unwrap();
        assert_eq!(error.code, ErrorCode::Internal);
        assert!(!error.message.contains("private"));
    }
}
