//! A scan's course: `ingest` checks an upload and `accept` stores it; `analyze` gives it to the
//! `engine`; `results` makes findings of the answer, and `completion` stores them. `recovery`
//! sees to those whose process is gone, and `retention` removes old ones.

pub(crate) mod accept;
pub(crate) mod analyze;
pub(crate) mod completion;
pub(crate) mod deletion;
pub(crate) mod engine;
pub(crate) mod gate;
pub(crate) mod ingest;
pub(crate) mod keys;
pub(crate) mod quotas;
pub(crate) mod recovery;
pub(crate) mod reported;
pub(crate) mod results;
pub(crate) mod retention;
mod rewrite;
pub(crate) mod routes;
mod semgrep;
#[cfg(test)]
mod tests;
pub(crate) mod uploads;
