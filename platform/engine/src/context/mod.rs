//! What the text and the names around data mean for each class of harm. The solver asks; nothing
//! here knows where the data came from or goes.

pub(crate) mod arguments;
mod names;
mod policy;
mod text;
mod weak;

pub(crate) use names::{is_reassuring, looks_up, names_in};
pub(crate) use policy::is_lax;
pub(crate) use text::*;
pub(crate) use weak::Weakness;
