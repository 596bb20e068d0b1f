//! What particular rules know. The solver tells `watch` of what it sees, asks `context` what text
//! means, and leaves it to `judge` to say which of its flows are flaws.

pub(crate) mod arguments;
mod confidence;
pub(crate) mod context;
mod defences;
mod judge;
mod libraries;
mod naming;
mod policy;
mod purpose;
mod tables;
pub(crate) mod watch;
pub(crate) mod weak;

pub(crate) use judge::{Hit, Solution, judge};
pub(crate) use naming::{implied, is_folder, is_host, is_reassuring, looks_up, mark_of, names_in};
pub(crate) use policy::is_lax;
