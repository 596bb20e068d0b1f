//! What a run keeps of the closures that it makes, and of the callbacks that it is within.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::class::Classes;
use crate::domain::{Cleared, Closure, Ctx, Origin, Value};
use crate::link::FuncId;

#[derive(Default)]
pub(super) struct Closures {
    /// Those that the run has made and nothing has called, each with the checks that held then.
    pub(super) unapplied: Vec<(FuncId, Cleared)>,
    /// The callees whose callbacks are being made.
    pub(super) stack: Vec<FuncId>,
    /// What those have given, since the outermost began.
    pub(super) results: FxHashMap<u64, Value>,
    /// Each of those callbacks with each origin of the data that it was given.
    pub(super) given: FxHashSet<(u64, Option<(Origin, Classes)>)>,
    /// Whether a callee has no summary yet, so that this run will be repeated.
    pub(super) awaits_summary: bool,
    /// While resolving: whether the call being made is one that a summary will leave to callers.
    pub(super) is_calling_input: bool,
}

impl Closures {
    pub(super) fn note_applied(&mut self, closure: Closure) {
        if closure.env == Ctx::SHARED {
            self.unapplied.retain(|(id, _)| *id != closure.id);
        }
    }
}
