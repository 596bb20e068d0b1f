//! Entry points: the functions that a library calls, and what it gives them.

mod conventions;
mod params;
mod published;
mod roles;
mod typed;

pub(crate) use params::{enter, from_unknown_caller};
pub(crate) use published::{constructors, from_package_user, is_published};
pub(crate) use roles::{entry_point, is_entry, register, register_exports};
