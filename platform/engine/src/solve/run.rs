//! One pass over one function, and over whatever it calls that is worth following.

use std::ops::Range;

use goosy_protocol::Mode;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::access::Route;
use super::agenda::{Stage, Tick};
use super::heap::Slot;
use super::holders::Holders;
use super::settle::Solver;
use super::sink::Hit;
use super::state::State;
use super::value::{Closure, Ctx, Obj, Spot, Value};
use super::view::View;
use super::world::{Cell, Key, Store, World, Write};
use crate::ir::{FunctionKind, Label, Span, Sym};
use crate::link::{File, FuncId, Site};
use crate::models::{Classes, Name};
use crate::rules::RuleId;

/// Steps for one run, with everything that it follows.
const MAX_STEPS: u32 = 4_000_000;
/// Nested expressions, statements and calls together; it is what keeps the stack finite.
const MAX_NESTING: u32 = 4000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Link,
    Trace,
}

impl Phase {
    pub(super) fn of(stage: Stage) -> Self {
        if stage == Stage::Trace {
            Self::Trace
        } else {
            Self::Link
        }
    }
}

/// A limit whose reaching drops some analysis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Budget {
    #[error("takes more than its budget of steps")]
    Steps,
    #[error("passes untrusted data down more calls than are followed")]
    Depth,
}

pub(super) struct Outcome {
    pub(super) function: FuncId,
    pub(super) tick: Tick,
    /// What has the function run again when it changes. Sorted.
    pub(super) reads: Vec<Key>,
    /// All else that the outcome depends on.
    pub(super) consulted: Vec<Key>,
    pub(super) writes: Vec<(Key, Write)>,
    pub(super) facts: Facts,
}

/// What a run shows of its function.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) hits: Vec<Hit>,
    pub(super) routes: Vec<Route>,
    /// The rules whose remedy it applies.
    pub(super) excused: Vec<RuleId>,
    pub(super) calls: Vec<FuncId>,
    /// The closures that it makes.
    pub(super) makes: Vec<FuncId>,
    /// The classes of its own sinks that are given something other than a constant.
    pub(super) harms: Classes,
    pub(super) steps: u32,
    pub(super) saw_source: bool,
    /// Whether it runs a statement or command that is not a constant.
    pub(super) runs_unknown: bool,
    pub(super) exhausted: Option<Budget>,
    /// Whether untrusted data went to a call that, for want of steps, was not followed.
    pub(super) is_abridged: bool,
}

pub(super) struct Run<'p> {
    pub(super) program: &'p View<'p>,
    pub(super) world: World<'p>,
    pub(super) phase: Phase,
    pub(super) mode: Mode,
    /// Whether the root's parameters come from callers outside the workspace.
    pub(super) is_exposed: bool,
    /// Whether the root is traced only for data that other runs left where it reads.
    pub(super) is_woken: bool,
    pub(super) out: Facts,
    reads: Vec<Key>,
    /// What it tells the world when it is over.
    pub(super) stores: Vec<Store>,
    /// Data for the parameters of calls that were not followed.
    pub(super) relayed: Vec<Store>,
    /// Hits of early sinks, each with its data's identity, until a check of that data excuses them.
    pub(super) early: Vec<(u64, Hit)>,

    pub(super) state: State,
    pub(super) frame: Frame<'p>,
    /// The calls being followed, each with a digest of what it was given.
    pub(super) stack: Vec<(FuncId, u64)>,
    /// How many of the first of those are scripts that the root includes.
    pub(super) includes: usize,
    /// For each enclosing `try`, the state and value that reach its handler.
    pub(super) handlers: Vec<(State, Value)>,

    /// Indexed by [`Ctx`].
    pub(super) activations: Vec<Activation>,
    pub(super) contexts: FxHashMap<(Site, Ctx, Closure), Ctx>,
    /// What is known of each slot of the state besides its value; nothing for a plain local.
    pub(super) slots: Vec<Option<Box<Slot>>>,
    pub(super) slot_of: FxHashMap<(Key, Ctx), usize>,
    /// The fields of each object that have a slot.
    pub(super) fields: FxHashMap<Obj, Vec<Sym>>,
    pub(super) holders: Holders,

    /// How often each function was followed with like arguments, and what it gave.
    pub(super) summaries: FxHashMap<(FuncId, u64), (u32, Value)>,
    pub(super) closures: Vec<Closure>,
    pub(super) followed: FxHashSet<FuncId>,
    pub(super) steps: u32,
    /// The step up to which calls are followed freely.
    pub(super) allowance: u32,
    /// How many targets the call being made has.
    pub(super) targets: usize,
    /// The same, within a call that was given no untrusted data.
    pub(super) quiet_until: Option<u32>,
    /// The classes of the data that the run has stored in variables, where closures may find it.
    pub(super) at_large: Classes,
    nesting: u32,
}

pub(super) struct Activation {
    pub(super) function: FuncId,
    pub(super) env: Ctx,
    /// The slots of its locals.
    pub(super) slots: Range<usize>,
}

pub(super) struct Frame<'p> {
    pub(super) function: FuncId,
    pub(super) file: &'p File<'p>,
    pub(super) ctx: Ctx,
    /// The states that have left each enclosing block early.
    pub(super) exits: Vec<(Label, State)>,
    pub(super) returned: (State, Value),
    pub(super) yielded: Option<Obj>,
    /// The library function that receives what this one returns.
    pub(super) responds: Option<Name>,

    pub(super) loops: u32,
    pub(super) tries: u32,
}

impl<'p> Frame<'p> {
    pub(super) fn new(program: &'p View<'p>, function: FuncId, ctx: Ctx) -> Self {
        Self {
            function,
            file: program.file_of(function),
            ctx,
            exits: Vec::new(),
            returned: Default::default(),
            yielded: None,
            responds: None,

            loops: 0,
            tries: 0,
        }
    }
}

impl<'p> Run<'p> {
    pub(super) fn analyse(solver: &Solver<'_>, world: World<'_>, root: FuncId) -> Outcome {
        let program = &View::new(solver.program, &solver.reaches);
        let phase = Phase::of(world.now.stage());
        let mut run = Run {
            program,
            world,
            phase,
            mode: solver.mode,
            is_exposed: phase == Phase::Trace && solver.exposed.contains(&root),
            is_woken: phase == Phase::Trace && !solver.is_root(root),
            out: Facts::default(),
            reads: Vec::new(),
            stores: Vec::new(),
            relayed: Vec::new(),
            early: Vec::new(),
            state: State::start(),
            frame: Frame::new(program, root, Ctx::ROOT),
            stack: Vec::new(),
            includes: 0,
            handlers: Vec::new(),
            activations: vec![Activation {
                function: root,
                env: Ctx::SHARED,
                slots: 0..0,
            }],
            contexts: FxHashMap::default(),
            slots: Vec::new(),
            slot_of: FxHashMap::default(),
            fields: FxHashMap::default(),
            holders: Holders::default(),
            summaries: FxHashMap::default(),
            closures: Vec::new(),
            followed: FxHashSet::default(),
            steps: 0,
            allowance: 0,
            targets: 0,
            quiet_until: None,
            at_large: Classes::NONE,
            nesting: 0,
        };
        run.root(root);
        run.conclude(root)
    }

    fn conclude(mut self, root: FuncId) -> Outcome {
        let mut facts = self.out;
        facts.steps = self.steps;
        facts
            .hits
            .extend(self.early.into_iter().map(|(_, hit)| hit));
        // A top level makes every function of its file, and is run for none of them.
        if self.phase == Phase::Link && self.program.function(root).kind != FunctionKind::TopLevel {
            facts
                .makes
                .extend(self.closures.iter().map(|closure| closure.id));
        }
        facts.calls.sort_unstable();
        facts.calls.dedup();
        let (mut writes, mut consulted) = (Vec::new(), self.program.consulted());
        for store in self.stores.into_iter().chain(self.relayed) {
            self.world.news(store, &mut writes, &mut consulted);
        }
        for keys in [&mut self.reads, &mut consulted] {
            keys.sort_unstable();
            keys.dedup();
        }
        Outcome {
            function: root,
            tick: self.world.now,
            reads: self.reads.to_vec(),
            consulted: consulted.to_vec(),
            writes,
            facts,
        }
    }

    pub(super) fn site(&self, span: Span) -> Site {
        Site {
            file: self.frame.file.index,
            span,
        }
    }

    pub(super) fn spot(&self, site: Site) -> Spot {
        let function = self.frame.function;
        let start = self.program.function(function).span.start;
        let offsets = [site.span.start, site.span.end].map(|at| at.wrapping_sub(start));
        Spot { function, offsets }
    }

    /// Runs `work` one level deeper, unless the code is unreachable or a budget is spent.
    pub(super) fn nested<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.steps += 1;
        if self.steps > MAX_STEPS * if self.mode == Mode::Deep { 5 } else { 1 } {
            self.out.exhausted = Some(Budget::Steps);
            self.state = State::default();
        }
        if !self.state.live {
            return T::default();
        }
        if self.nesting == MAX_NESTING {
            self.out.exhausted = Some(Budget::Depth);
            return T::default();
        }
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    /// Makes the current state stand for `other` too.
    pub(super) fn merge(&mut self, other: State) {
        let mut state = std::mem::take(&mut self.state);
        self.join(&mut state, other, false);
        self.state = state;
    }

    pub(super) fn join(&self, state: &mut State, other: State, widen: bool) -> bool {
        state.join(other, widen, &|slot| {
            self.slots
                .get(slot)
                .and_then(Option::as_ref)
                .map(|s| s.unset.clone())
                .unwrap_or_default()
        })
    }

    /// Runs `work` as something that may or may not happen.
    pub(super) fn maybe<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let skipped = self.state.clone();
        let result = work(self);
        self.merge(skipped);
        result
    }

    /// Runs `work` once for each option, each from the current state, and joins the results.
    pub(super) fn each<T>(
        &mut self,
        options: &[T],
        mut work: impl FnMut(&mut Self, &T) -> Value,
    ) -> Value {
        if let [only] = options {
            return work(self, only);
        }
        let (before, mut after, mut result) =
            (self.state.clone(), State::default(), Value::default());
        for option in options {
            self.state = before.clone();
            result.join(&work(self, option));
            let state = std::mem::take(&mut self.state);
            self.join(&mut after, state, false);
        }
        self.state = if options.is_empty() { before } else { after };
        result
    }

    pub(super) fn read(&mut self, key: Key) -> Option<&'p Value> {
        self.depend_on(key);
        self.world.value(key)
    }

    /// Has the root run again if this changes. What a callee reads wakes the callee instead, whose
    /// result then wakes the root; but an included script has no result.
    pub(super) fn depend_on(&mut self, key: Key) {
        if self.stack.len() == self.includes {
            self.reads.push(key);
        } else {
            self.program.consult(key);
        }
    }

    /// Reads a cell that is sure to be written. While linking, it may just not have been yet.
    pub(super) fn read_expected(&mut self, cell: Cell) -> Value {
        let value = self.read(Key::all(cell)).cloned().unwrap_or_default();
        if self.phase == Phase::Link {
            value
        } else {
            value.or_unknown()
        }
    }
}
