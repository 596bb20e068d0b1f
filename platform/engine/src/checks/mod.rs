//! What particular rules know. The solver tells `watch` of what it sees, asks `context` what text
//! means, and leaves it to `judge` to say which of its flows are flaws.

pub(crate) mod access;
pub(crate) mod arguments;
pub(crate) mod context;
mod judge;
mod libraries;
mod naming;
mod policy;
pub(crate) mod watch;

pub(crate) use judge::{Hit, Solution, judge};
pub(crate) use naming::{implied, is_reassuring, mark_of, names_in};
pub(crate) use policy::is_lax;
