//! The id of the request that is being answered. The reply, the log and the audit log all give it.

use axum::http::{HeaderMap, HeaderName};
use tracing::Instrument as _;

use crate::credential::random_hex;

pub(crate) const HEADER: HeaderName = HeaderName::from_static("x-request-id");
const MAX_BYTES: usize = 64;

tokio::task_local! {
    static CURRENT: Option<String>;
}

/// The id that a proxy gave a request, if it is plain enough for a log, and else a new one.
pub(crate) fn of(headers: &HeaderMap) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    let given = headers.get(HEADER).and_then(|value| value.to_str().ok());
    let given = given.filter(|id| (1..=MAX_BYTES).contains(&id.len()) && id.bytes().all(is_plain));
    given.map_or_else(random_hex::<12>, str::to_owned)
}

pub(crate) fn current() -> Option<String> {
    CURRENT.try_with(Clone::clone).ok().flatten()
}

pub(crate) fn within<F: Future>(id: String, work: F) -> impl Future<Output = F::Output> {
    // At this level, so that it is on every line that is logged at all.
    let span = tracing::error_span!("request", id = %id);
    CURRENT.scope(Some(id), work.instrument(span))
}

/// Runs a part of the current request that goes on if its caller hangs up.
pub(crate) fn spawn<F>(work: F) -> tokio::task::JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    tokio::spawn(CURRENT.scope(current(), work.in_current_span()))
}
