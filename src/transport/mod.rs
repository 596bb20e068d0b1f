//! Requests and answers as bytes, for a served platform and an embedded one. It knows no route.

pub(crate) mod client;
pub(crate) mod failure;
mod issuer;

use bytes::Bytes;
use goosy_protocol::{ApiError, ErrorCode};
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Limited};
use reqwest::Body;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

const MAX_RESPONSE_BYTES: usize = 128 << 20;

pub(crate) fn decode<T: DeserializeOwned>(response: &Response<Bytes>) -> Result<T, ApiError> {
    if !response.status().is_success() {
        return Err(failure::from_response(response));
    }
    serde_json::from_slice(response.body()).map_err(|error| failure::unreadable(&error))
}

pub(crate) fn unsendable(error: impl std::fmt::Display) -> ApiError {
    ApiError::new(
        ErrorCode::InvalidArgument,
        format!("The request cannot be sent: {error}"),
    )
}

pub(crate) fn authorize(
    mut request: Request<Body>,
    token: &SecretString,
) -> Result<Request<Body>, ApiError> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
        .map_err(|_| unsendable("the token holds a character that no token has; copy it again"))?;
    value.set_sensitive(true);
    request.headers_mut().insert(AUTHORIZATION, value);
    Ok(request)
}

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) async fn read_body<B>(response: Response<B>) -> Result<Response<Bytes>, BoxError>
where
    B: BodyExt<Error: Into<BoxError>>,
{
    let (head, body) = response.into_parts();
    let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await?;
    Ok(Response::from_parts(head, body.to_bytes()))
}
