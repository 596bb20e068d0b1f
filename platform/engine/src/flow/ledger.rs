//! What a run finds on its way, apart from values.

use goosy_protocol::{Confidence, RouteKind, Severity};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use crate::class::Classes;
use crate::context::Weakness;
use crate::digest::digest;
use crate::domain::{Callback, Evidence, Flags, Goal, Hop, Next, Taint, Value};
use crate::ir::Span;
use crate::link::FuncId;
use crate::resolve::{Cell, Edge};
use crate::rules::RuleId;

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) reaches: Vec<Reach>,
    seen: FxHashSet<u64>,
    /// The calls of its inputs, which its callers will make.
    pub(super) callbacks: Vec<Callback>,
    pub(crate) facts: Facts,
    /// That of the variants that it had made.
    pub(super) evidence: Vec<Evidence>,
    /// While resolving: what it gives to parameters, results and entries, and whom it calls.
    pub(crate) announced: Vec<(Cell, Value)>,
    pub(crate) edges: Vec<(FuncId, Edge)>,
}

/// Data that sets out for a sink or for shared state.
pub(super) struct Reach {
    /// Its identity here.
    pub(super) id: u64,
    /// What it is on arrival.
    pub(super) taint: Taint,
    pub(super) goal: Goal,
    pub(super) hop: Hop,
}

/// What a function shows besides flows. Spans are relative to it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) checks: Vec<Check>,

    /// The rules whose remedy it applies.
    pub(crate) excused: Vec<RuleId>,
    /// How it is called, if it is a way into the program.
    pub(crate) entry_point: Option<RouteKind>,
    /// Checks that stop less than they seem to, each with its function.
    pub(crate) weak_checks: Vec<(FuncId, Span, Weakness)>,
    /// Whether it met a limit that cannot be widened.
    pub(crate) is_cut_short: bool,
}

/// A call or setting that is a flaw whatever reaches it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) rule: RuleId,
    pub(crate) call: Span,
    pub(crate) site: Span,
    pub(crate) severity: Severity,
    pub(crate) confidence: Confidence,
}

impl Facts {
    pub(crate) fn is_empty(&self) -> bool {
        self.checks.is_empty()
            && self.excused.is_empty()
            && self.weak_checks.is_empty()
            && self.entry_point.is_none()
            && !self.is_cut_short
    }
}

impl Ledger {
    /// Notes that `here` goes on from a call, and that the rest of the way does `rest` to it.
    /// With that comes whether the data is in an argument, and not in state that the callee reads.
    pub(super) fn reach(
        &mut self,
        here: Taint,
        rest: Option<(&Taint, bool)>,
        goal: Goal,
        [call, site]: [Span; 2],
        next: Next,
    ) {
        let taint = rest
            .map_or(here, |(rest, _)| here.then(rest))
            .lacking(Flags::GIVEN);
        if goal.admits(&taint) && self.seen.insert(digest(&(taint, call, &next))) {
            let builds = here.has(Flags::BUILT)
                && rest.is_none_or(|(rest, is_argument)| is_argument && !rest.has(Flags::BUILT));
            let hop = Hop {
                step: here.trail,
                call,
                site,
                builds,
                is_shared: goal.class().is_empty(),
                next,
            };
            self.reaches.push(Reach {
                id: here.id,
                taint,
                goal,
                hop,
            });
        }
    }

    /// Drops what early sinks have seen of data that has now been checked.
    pub(super) fn excuse(&mut self, checked: &[u64], classes: Classes) {
        self.reaches.retain(|reach| {
            !(matches!(reach.goal, Goal::EarlySink(class) if class.meets(classes))
                && checked.contains(&reach.id))
        });
    }

    /// Notes a check of the running function's that stops less than it seems to.
    pub(super) fn note_weakness(&mut self, memory: &Memory<'_>, weakness: Weakness, span: Span) {
        let check = (memory.id, span.relative_to(memory.function.span), weakness);
        let known = &mut self.facts.weak_checks;
        known.extend((!known.contains(&check)).then_some(check));
    }
}
