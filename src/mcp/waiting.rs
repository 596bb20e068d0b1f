//! A call that waits for a background task.

use futures_util::FutureExt;
use goosy_protocol::{ApiError, ErrorCode};

use super::arguments::WaitSeconds;
use super::call::Call;
use super::tasks::start;
use crate::shape::Reply;

/// Past this many that nobody has come back for, those that are finished are dropped.
const REMEMBERED: usize = 64;

/// Starts `work`, or joins that of the same `key`. Gives its reply, unless `wait` ends first.
pub(super) async fn join<F>(
    call: Call,
    key: blake3::Hash,
    wait: Option<WaitSeconds>,
    work: impl FnOnce(Call) -> F,
) -> Option<Result<Reply, ApiError>>
where
    F: Future<Output = Result<Reply, ApiError>> + Send + 'static,
{
    let task = {
        let mut all = call.shared.tasks.all();
        if all.len() >= REMEMBERED && !all.contains_key(&key) {
            all.retain(|_, task| task.clone().now_or_never().is_none());
        }
        all.entry(key)
            .or_insert_with(|| start(work(call.clone())))
            .clone()
    };
    let reply = tokio::time::timeout_at(call.deadline(wait), task)
        .await
        .ok()?;
    call.shared.tasks.all().remove(&key);
    Some(reply)
}

/// For a tool whose result has no pending form.
pub(super) fn pending() -> Result<Reply, ApiError> {
    let message =
        "This is still being worked on. Repeat this call; nothing is lost or paid for twice.";
    Err(ApiError::new(ErrorCode::ScanPending, message))
}
