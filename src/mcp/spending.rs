//! Whether a tool call can cost money. Hosts ask their user before a tool that is not read-only, and
//! learn which those are once, when the server starts.

use goosy_protocol::{ApiError, ErrorCode};

use crate::config;
use crate::settings::Settings;

/// Whether a model might answer. A served platform is not asked, so it is taken to have one.
pub(crate) fn is_possible(settings: &Settings) -> bool {
    #[cfg(feature = "embedded")]
    if crate::embedded::has_models() {
        return true;
    }
    !matches!(config::api_base(settings), Ok(None))
}

/// For a call that names a model, after its tool was listed as read-only.
pub(super) fn refusal() -> ApiError {
    ApiError::new(
        ErrorCode::ModelRequired,
        "This server asks no model: it was started with --no-models, or before the login. Leave out \
         `model`, or ask the user to restart it without that flag.",
    )
}
