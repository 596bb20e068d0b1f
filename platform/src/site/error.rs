//! How a page fails.

use axum::Extension;
use axum::response::{IntoResponse, Response};

use crate::error::Error;

/// A failure that is shown as a page of its own.
pub(super) struct PageError(pub(super) Error, pub(super) Unsaved);

/// What was typed in a form that failed.
#[derive(Clone)]
pub(super) struct Unsaved(pub(super) Option<String>);

impl From<Error> for PageError {
    fn from(error: Error) -> Self {
        Self(error, Unsaved(None))
    }
}

impl PageError {
    /// Its page also shows what was `typed`, so that it is not lost.
    pub(super) fn keeping(self, typed: Option<String>) -> Self {
        Self(self.0, Unsaved(typed))
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (Extension(self.1), Extension(self.0.0)).into_response()
    }
}
