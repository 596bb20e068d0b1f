//! The one shape of failure, on routes and in tool replies.

use serde::{Deserialize, Serialize};

use crate::Scope;

/// A failure whose message names the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[error("{message}")]
pub struct ApiError {
    pub code: ErrorCode,
    pub message: String,
    /// Whether the same request may succeed later.
    pub retryable: bool,
    /// With `FORBIDDEN`: the scopes that the request needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required: Option<Vec<Scope>>,
    /// With `FORBIDDEN`: the scopes that the token has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<Vec<Scope>>,
    /// With `RATE_LIMITED`: when the same request is next worth sending.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u32>,
    /// With `AUTH_REQUIRED`: the login that the client has started. No route sends one.
    #[serde(skip)]
    pub login: Option<Box<LoginPrompt>>,
}

/// What a person needs in order to approve a login.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LoginPrompt {
    pub verification_uri: String,
    pub user_code: String,
    /// Seconds until the code expires.
    pub expires_in: u64,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        use ErrorCode::{RateLimited, ScanPending, Unavailable};
        Self {
            code,
            message: message.into(),
            retryable: matches!(code, ScanPending | RateLimited | Unavailable),
            required: None,
            granted: None,
            retry_after_seconds: None,
            login: None,
        }
    }
}

/// The body of a failed response.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ErrorEnvelope {
    pub error: ApiError,
}

named_enum! {
    /// The kind of a failure, for programs to branch on.
    ErrorCode {
        AuthRequired = "AUTH_REQUIRED",
        Forbidden = "FORBIDDEN",
        InvalidArgument = "INVALID_ARGUMENT",
        NotFound = "NOT_FOUND",
        PathOutsideWorkspace = "PATH_OUTSIDE_WORKSPACE",
        TooLarge = "TOO_LARGE",
        ScanPending = "SCAN_PENDING",
        ScanFailed = "SCAN_FAILED",
        StaleFinding = "STALE_FINDING",
        RateLimited = "RATE_LIMITED",
        CostCapExceeded = "COST_CAP_EXCEEDED",
        ModelRequired = "MODEL_REQUIRED",
        ScopeRequired = "SCOPE_REQUIRED",
        Unavailable = "UNAVAILABLE",
        Internal = "INTERNAL",
    }
}
