//! The outline of a summary: which inputs reach what, without their fields.

use smallvec::SmallVec;

use super::input::Input;
use super::taint::Taint;
use super::value::Value;

#[derive(Clone, Default)]
pub(crate) struct Outline {
    /// What the result may be, without its data.
    pub(crate) result: Value,
    /// Each taint with where it comes from, unless that is a source, and where it goes.
    pub(crate) moves: Vec<(Option<Input>, Taint, Destination)>,
    /// The inputs whose data may reach a sink, shared state or a callback.
    pub(crate) handed_on: SmallVec<[Input; 4]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    Result,
    Thrown,
    Input(Input),
}
