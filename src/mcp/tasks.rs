//! Work that may outlast its call, such as a fix or a model's answer. It goes on, and a repeated
//! call joins it for free.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use goosy_protocol::{ApiError, ErrorCode};
use serde::Serialize;

use crate::scan;
use crate::shape::Reply;

/// A task whose result any number of calls may wait for.
pub(super) type Task<T> = Shared<BoxFuture<'static, Result<T, ApiError>>>;

#[derive(Default)]
pub(super) struct Tasks(Mutex<HashMap<blake3::Hash, Task<Reply>>>);

impl Tasks {
    pub(super) fn all(&self) -> MutexGuard<'_, HashMap<blake3::Hash, Task<Reply>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn start<T: Clone + Send + 'static>(
    work: impl Future<Output = Result<T, ApiError>> + Send + 'static,
) -> Task<T> {
    let task = tokio::spawn(work);
    task.map(|ended| ended.unwrap_or_else(|_| Err(scan::crashed())))
        .boxed()
        .shared()
}

/// Equal for work that has the same result.
pub(super) fn key(what: impl Serialize) -> Result<blake3::Hash, ApiError> {
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(&mut hasher, &what)
        .map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))?;
    Ok(hasher.finalize())
}
