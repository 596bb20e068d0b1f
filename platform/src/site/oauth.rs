//! The OAuth routes: the device grant (RFC 8628), refresh (RFC 6749) and revocation (RFC 7009).
//! They take forms, and fail in OAuth's shape rather than in the envelope.

use axum::Json;
use axum::extract::rejection::FormRejection;
use axum::extract::{Form, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use goosy_protocol::Scope;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Shared;
use super::peer::Peer;
use crate::accounts::attempts::{self, Limit};
use crate::accounts::device::{self, Poll};
use crate::accounts::logins::{self, Refresh, Tokens};
use crate::error::Error;
use crate::identity::split_scopes;

const CLIENT_ID: &str = "goosy-mcp";
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const FORM: &str = "application/x-www-form-urlencoded";

type Fields<T> = Result<Form<T>, FormRejection>;

#[derive(Deserialize, ToSchema)]
pub(super) struct DeviceRequest {
    /// Always `goosy-mcp`.
    client_id: String,
    /// Separated by spaces. Without it, those of a usual login.
    scope: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct DeviceResponse {
    device_code: String,
    user_code: String,
    verification_uri: String,
    verification_uri_complete: String,
    expires_in: u64,
    interval: u64,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct PollRequest {
    client_id: String,
    /// Always `urn:ietf:params:oauth:grant-type:device_code`.
    grant_type: String,
    device_code: String,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct RefreshRequest {
    client_id: String,
    /// Always `refresh_token`.
    grant_type: String,
    refresh_token: String,
    /// Some of the login's scopes, for the new access token alone.
    scope: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct RevokeRequest {
    client_id: String,
    token: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct TokenResponse {
    access_token: String,
    token_type: &'static str,
    expires_in: u64,
    refresh_token: String,
    scope: String,
}

/// A failure of an OAuth route.
#[derive(Serialize, ToSchema)]
pub(super) struct OAuthError {
    #[serde(skip)]
    status: StatusCode,
    error: &'static str,
    error_description: String,
}

/// Starts a login, which a person approves at `verification_uri`.
#[utoipa::path(
    post, path = "/api/platform/auth/device/start",
    request_body(content = DeviceRequest, content_type = FORM),
    responses((status = OK, body = DeviceResponse), (status = "default", body = OAuthError))
)]
pub(super) async fn start(
    State(Shared { site, store }): State<Shared>,
    peer: Peer,
    fields: Fields<DeviceRequest>,
) -> Result<Json<DeviceResponse>, OAuthError> {
    let Form(request) = fields?;
    check_client(&request.client_id)?;
    let scopes = scopes(request.scope)?.unwrap_or(Scope::LOGIN.to_vec());
    attempts::take(&store, &Limit::starts("login", &peer.network())).await?;
    let (device_code, user_code) = device::start(&store, &scopes, peer.0.to_string()).await?;
    let page = format!("{}/device", site.base());
    Ok(Json(DeviceResponse {
        device_code: device_code.expose().to_owned(),
        user_code: user_code.to_string(),
        verification_uri_complete: format!("{page}?user_code={user_code}"),
        verification_uri: page,
        expires_in: device::LIFETIME.as_secs(),
        interval: device::INTERVAL.as_secs(),
    }))
}

/// Gives the login's tokens, once, after it is approved.
#[utoipa::path(
    post, path = "/api/platform/auth/device/poll",
    request_body(content = PollRequest, content_type = FORM),
    responses((status = OK, body = TokenResponse), (status = "default", body = OAuthError))
)]
pub(super) async fn poll(
    State(shared): State<Shared>,
    fields: Fields<PollRequest>,
) -> Result<Json<TokenResponse>, OAuthError> {
    let Form(request) = fields?;
    check_client(&request.client_id)?;
    check_grant(&request.grant_type, DEVICE_GRANT)?;
    Err(
        match device::poll(&shared.store, &request.device_code.into()).await? {
            Poll::Approved(tokens) => return Ok(Json(tokens.into())),
            Poll::Pending => refusal("authorization_pending", "no one has approved the login yet"),
            Poll::SlowDown => refusal("slow_down", "wait five seconds more between polls"),
            Poll::Denied => refusal("access_denied", "the login was denied"),
            Poll::Expired => refusal("expired_token", "the code expired; start the login again"),
            Poll::Unknown => refusal("invalid_grant", "the device code is unknown or used"),
        },
    )
}

/// Exchanges a refresh token for new tokens. Using one twice revokes its login.
#[utoipa::path(
    post, path = "/api/platform/auth/refresh",
    request_body(content = RefreshRequest, content_type = FORM),
    responses((status = OK, body = TokenResponse), (status = "default", body = OAuthError))
)]
pub(super) async fn refresh(
    State(shared): State<Shared>,
    fields: Fields<RefreshRequest>,
) -> Result<Json<TokenResponse>, OAuthError> {
    let Form(request) = fields?;
    check_client(&request.client_id)?;
    check_grant(&request.grant_type, "refresh_token")?;
    let (token, narrowed) = (request.refresh_token.into(), scopes(request.scope)?);
    Err(
        match logins::refresh(&shared.store, &token, narrowed).await? {
            Refresh::Rotated(tokens) => return Ok(Json(tokens.into())),
            Refresh::Unknown => refusal("invalid_grant", "the login has expired or was revoked"),
            Refresh::Reused => refusal(
                "invalid_grant",
                "the refresh token was used before, so its login is revoked",
            ),
            Refresh::Widened => refusal(
                "invalid_scope",
                "a refresh cannot add a scope; log in again",
            ),
        },
    )
}

/// Revokes a CI token, or the whole login that a token belongs to. An unknown token is no error.
#[utoipa::path(
    post, path = "/api/platform/auth/revoke",
    request_body(content = RevokeRequest, content_type = FORM),
    responses((status = OK), (status = "default", body = OAuthError))
)]
pub(super) async fn revoke(
    State(shared): State<Shared>,
    fields: Fields<RevokeRequest>,
) -> Result<(), OAuthError> {
    let Form(request) = fields?;
    check_client(&request.client_id)?;
    Ok(logins::revoke(&shared.store, &request.token.into()).await?)
}

fn check_client(id: &str) -> Result<(), OAuthError> {
    let unknown = || refusal("invalid_client", format!("client_id must be {CLIENT_ID}"));
    (id == CLIENT_ID).then_some(()).ok_or_else(unknown)
}

fn check_grant(given: &str, expected: &str) -> Result<(), OAuthError> {
    let other = || {
        refusal(
            "unsupported_grant_type",
            format!("grant_type must be {expected}"),
        )
    };
    (given == expected).then_some(()).ok_or_else(other)
}

/// A parameter without a value counts as left out (RFC 6749, section 3.2).
fn scopes(list: Option<String>) -> Result<Option<Vec<Scope>>, OAuthError> {
    let unknown = |_| {
        refusal(
            "invalid_scope",
            format!("the scopes are {}", Scope::NAMES.join(" ")),
        )
    };
    let scopes = split_scopes(&list.unwrap_or_default()).map_err(unknown)?;
    Ok(Some(scopes).filter(|scopes| !scopes.is_empty()))
}

fn refusal(error: &'static str, description: impl Into<String>) -> OAuthError {
    OAuthError {
        status: StatusCode::BAD_REQUEST,
        error,
        error_description: description.into(),
    }
}

impl From<Tokens> for TokenResponse {
    fn from(tokens: Tokens) -> Self {
        Self {
            access_token: tokens.access.expose().to_owned(),
            token_type: "Bearer",
            expires_in: tokens.expires_in.as_secs(),
            refresh_token: tokens.refresh.expose().to_owned(),
            scope: tokens.scopes,
        }
    }
}

impl From<FormRejection> for OAuthError {
    fn from(rejection: FormRejection) -> Self {
        refusal("invalid_request", rejection.body_text())
    }
}

impl From<Error> for OAuthError {
    fn from(error: Error) -> Self {
        Self {
            status: error.logged_status(),
            ..refusal("temporarily_unavailable", error.told_to_anyone())
        }
    }
}

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
