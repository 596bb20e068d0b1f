//! Says which of the solver's flows are flaws, and how sure that is.

mod builders;
mod confidence;
mod defences;
mod judge;
mod libraries;
mod purpose;
mod tables;
mod unmodelled;

pub(crate) use judge::{Hit, Solution, judge};
pub(crate) use unmodelled::unmodelled;
