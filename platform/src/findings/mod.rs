//! What is known and decided about a finding, from scan to scan: its rule, its code, its status and
//! its history.

pub(crate) mod conclusion;
mod covering;
pub(crate) mod decision;
pub(crate) mod explain;
pub(crate) mod history;
pub(crate) mod list;
pub(crate) mod rules;
pub(crate) mod saved;
pub(crate) mod search;
pub(crate) mod seen;
pub(crate) mod statuses;
pub(crate) mod tallies;
pub(crate) mod trace;
pub(crate) mod unmasked;
pub(crate) mod verdicts;
