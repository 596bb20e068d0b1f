//! Entry points: the functions that a library calls, and what it gives them.

mod params;
mod roles;

pub(crate) use params::{enter, from_unknown_caller};
pub(crate) use roles::{is_entry, register};
