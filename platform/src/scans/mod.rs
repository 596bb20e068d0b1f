//! A scan's course: `ingest` checks an upload and `accept` stores it; `analyze` gives it to the
//! `engine`; `results` makes findings of the answer, and `completion` stores them.

pub(crate) mod accept;
pub(crate) mod analyze;
pub(crate) mod completion;
pub(crate) mod engine;
pub(crate) mod gate;
pub(crate) mod ingest;
pub(crate) mod keys;
pub(crate) mod quotas;
pub(crate) mod results;
mod semgrep;
#[cfg(test)]
mod tests;
pub(crate) mod uploads;
