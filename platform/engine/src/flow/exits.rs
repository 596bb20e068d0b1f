//! The states that have left a statement early, by an exit, a throw or a return.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::state::State;
use crate::domain::{Flags, Obj, Value};
use crate::ir::{Binding, Label, Span};

/// The states that have left the current statement, and wait further on.
#[derive(Default)]
pub(super) struct Control {
    /// Those that have left each enclosing block early.
    pub(super) exits: Vec<(Label, State)>,
    /// For each enclosing `try`, the state and value that reach its handler.
    pub(super) handlers: Vec<(State, Value)>,
    pub(super) returned: (State, Value),
    pub(super) thrown: Value,
    pub(super) yielded: Option<Obj>,
    /// What held at the head of each inner loop, by its address, when it was last left.
    pub(super) heads: FxHashMap<usize, State>,
    pub(super) loops: u32,
    /// Whether the innermost loop comes to every position.
    pub(super) visits_all: bool,
    /// The types that variables were declared with.
    pub(super) declared: FxHashMap<Binding, Value>,
    /// The latest call whose result shows something if it is zero, and what comparing it so gives.
    pub(super) if_zero: Option<(Span, Value)>,
    pub(super) steps: u32,
}

impl Control {
    /// Notes what a callee may throw. Handlers are not told apart by what they catch, so that it
    /// gets past each further caller is a guess.
    pub(super) fn may_pass_on(&mut self, memory: &mut Memory<'_>, mut thrown: Value) {
        if self.handlers.is_empty() {
            let followed = thrown.taints().iter().filter(|it| it.admits_guess());
            thrown = Value::carrying(followed.map(|it| it.with(Flags::BLURRED)));
        }
        self.may_throw(memory, &thrown);
    }

    /// Notes that `thrown` may be thrown from the current state.
    pub(super) fn may_throw(&mut self, memory: &mut Memory<'_>, thrown: &Value) {
        match self.handlers.last_mut() {
            Some((state, value)) => {
                memory.join(state, memory.state.clone(), false);
                value.join(thrown);
            }
            None if thrown.is_empty() => {}
            None => {
                let data = memory.data_within(thrown);
                self.thrown = memory.bounded(take(&mut self.thrown).or(&data));
            }
        }
    }
}
