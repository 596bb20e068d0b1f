//! From what a platform, or a proxy before it, answers to an error with a cause and a remedy.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use goosy_protocol::{ApiError, ErrorCode, ErrorEnvelope};
use http::header::{LOCATION, RETRY_AFTER};
use http::{Response, StatusCode};
use serde::Deserialize;
use url::Url;

/// The platform's own error where it sent one. Any other body is a proxy's, and is not repeated.
pub(crate) fn from_response(response: &Response<Bytes>) -> ApiError {
    let mut error = match serde_json::from_slice::<ErrorEnvelope>(response.body()) {
        Ok(envelope) => envelope.error,
        Err(_) => from_status(response),
    };
    if let Some(wait) = retry_after(response) {
        error.message += &format!(" Retry in {} s.", wait.as_secs());
    }
    let id = response.headers().get("x-request-id");
    let id = id
        .and_then(|id| id.to_str().ok())
        .filter(|id| id.len() <= 64);
    if let Some(id) = id.filter(|_| response.status().is_server_error()) {
        error.message += &format!(" (request {id})");
    }
    error
}

fn from_status(response: &Response<Bytes>) -> ApiError {
    /// An envelope with a code or a scope that this build does not know.
    #[derive(Deserialize)]
    struct Newer {
        error: NewerError,
    }
    #[derive(Deserialize)]
    struct NewerError {
        message: String,
    }

    const CHECK_BASE: &str = "Check that the API base is the address of a goosy platform.";
    let status = response.status();
    let (code, remedy) = match status.as_u16() {
        300..=399 => return redirected(response),
        401 => (ErrorCode::AuthRequired, "Run `goosy-mcp login`."),
        403 => (
            ErrorCode::Forbidden,
            "Check the token's scopes, and any proxy on the way.",
        ),
        404 | 410 => (ErrorCode::NotFound, CHECK_BASE),
        407 => (
            ErrorCode::Unavailable,
            "Put the proxy's credentials in HTTPS_PROXY.",
        ),
        413 => (
            ErrorCode::TooLarge,
            "Raise the body limit of the proxy before the platform.",
        ),
        429 => (ErrorCode::RateLimited, "Wait, and try again."),
        408 | 500..=599 => (
            ErrorCode::Unavailable,
            "The platform, or a proxy before it, is failing. Try again later.",
        ),
        _ => (ErrorCode::InvalidArgument, CHECK_BASE),
    };
    let message = match serde_json::from_slice::<Newer>(response.body()) {
        Ok(newer) => newer.error.message,
        Err(_) => format!("The server answered {status}. {remedy}"),
    };
    ApiError::new(code, message)
}

fn redirected(response: &Response<Bytes>) -> ApiError {
    let location = response
        .headers()
        .get(LOCATION)
        .and_then(|value| value.to_str().ok());
    let target = location.and_then(|location| Url::parse(location).ok());
    let target = target.map(|url| format!(" to {}", url.origin().ascii_serialization()));
    let message = format!(
        "The server redirects{}. No redirect is followed, so that code and tokens go nowhere else. \
         Set the API base to the platform's final address.",
        target.unwrap_or_default()
    );
    ApiError::new(ErrorCode::InvalidArgument, message)
}

pub(crate) fn unreadable(error: &serde_json::Error) -> ApiError {
    let message = format!(
        "The server's answer is not what a goosy platform of this version sends ({error}). Check \
         the API base; `goosy-mcp doctor` compares the versions."
    );
    ApiError {
        retryable: false,
        ..ApiError::new(ErrorCode::Unavailable, message)
    }
}

pub(crate) fn timed_out(who: &str, after: Duration) -> ApiError {
    let message = format!(
        "{who} did not answer within {} s. Try again.",
        after.as_secs()
    );
    ApiError::new(ErrorCode::Unavailable, message)
}

/// Whether the same request is worth sending again soon.
pub(crate) fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 502..=504)
}

/// `Retry-After`, which is seconds or a date.
pub(crate) fn retry_after(response: &Response<Bytes>) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |value: &str| {
            let response = Response::builder().header(RETRY_AFTER, value);
            retry_after(&response.body(Bytes::new()).unwrap()).map(|wait| wait.as_secs())
        };
        let in_a_day = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
        assert_eq!(wait("7"), Some(7));
        assert!((80_000..=86_400).contains(&wait(&in_a_day).unwrap()));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(0));
        assert_eq!(wait("soon"), None);
    }
}
