//! One pass over one function.

use super::Clients;
use super::closures::Closures;
use super::exits::Control;
use super::export::{Ending, Export};
use super::inputs::Inputs;
use super::ledger::{Facts, Ledger};
use super::memory::Memory;
use super::publish::publish;
use super::state::State;
use super::variant_stack::Variants;
use crate::class::Classes;
use crate::domain::{
    Atom, Cleared, EXHAUSTION, Evidence, FREE_STEPS, MAX_NESTING, MAX_STEPS, Origin, PAID_STEPS,
    PathId, Size, Summary, TINY_STEPS, Value,
};
use crate::link::FuncId;
use crate::models::Name;
use crate::resolve::{Cell, Edge, View, Write};

/// Runs a function's statements and expressions.
pub(crate) struct Transfer<'p> {
    pub(crate) memory: Memory<'p>,
    pub(crate) ledger: Ledger,
    pub(crate) clients: Clients,
    pub(super) control: Control,
    pub(super) closures: Closures,
    pub(super) variants: Variants,
    /// The library function that receives what this one returns.
    pub(crate) responds: Option<Name>,
    effort: Effort,
    /// Whether the function is in a large recursive group.
    pub(super) is_tangled: bool,
}

/// What becomes of a run that does far more than its share of work.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    /// It goes on.
    Unbounded,
    /// It stops, and is then [`Self::Exhausted`].
    Full,
    /// It is to be made again, as [`Self::Strained`].
    Exhausted,
    /// It has had the limits of a costly run from its start.
    Strained,
}

/// What summarizing a function gives.
pub(crate) struct Summarized {
    pub(crate) summary: Summary,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) facts: Facts,
}

/// Runs a function without data, for what it passes and stores, and whom it calls.
pub(crate) fn resolve(
    view: &View<'_>,
    clients: Clients,
    id: FuncId,
) -> (Vec<Write>, Vec<(FuncId, Edge)>) {
    let mut run = Transfer::for_any_caller(view, clients, id);
    let ending = run.body();
    run.announce_keeping();
    let Ledger {
        mut announced,
        mut edges,
        ..
    } = std::mem::take(&mut run.ledger);
    announced.push((Cell::Return(id), ending.result));
    let is_global = |name| (Cell::IsGlobal(name), Atom::Member(name).into());
    announced.extend(run.memory.globals_used().into_iter().map(is_global));
    edges.sort_by_key(|&(callee, edge)| (callee, edge));
    edges.dedup();
    (publish(&mut run.memory, announced), edges)
}

/// Summarizes a function for all its callers. `earlier` is its summary so far, with the number of
/// its runs, where the new one is to be joined with that.
pub(crate) fn summarize(
    view: &View<'_>,
    clients: Clients,
    id: FuncId,
    earlier: Option<(&Summary, u32)>,
) -> Summarized {
    let standing = view.standing(id);
    let attempt = |is_strained| {
        let mut run = Transfer::for_any_caller(view, clients, id);
        run.effort = if is_strained {
            Effort::Strained
        } else {
            Effort::Full
        };
        run.is_tangled = standing.is_tangled;
        run.memory.limits = if is_strained {
            view.limits.strained()
        } else {
            *view.limits
        };
        let ending = run.body();
        (run, ending)
    };
    let (mut run, mut ending) = attempt(earlier.is_some_and(|it| it.0.size == Size::Costly));
    if run.effort == Effort::Exhausted {
        (run, ending) = attempt(true);
    }
    let is_entry = run.clients.callers.is_entry(&mut run.memory);
    run.ledger.facts.entry_point = run.clients.callers.entry_point(&mut run.memory);
    if !is_entry {
        run.dispatch_result(&ending.result);
    }
    let is_slow = earlier.is_some_and(|(_, runs)| runs >= view.limits.reruns)
        || standing.is_tangled
        || ending.size == Size::Costly;
    let limits = if is_slow {
        view.limits.coarse()
    } else {
        *view.limits
    };
    let export = Export::new(
        &mut run.memory,
        0,
        limits,
        standing.is_recursive || earlier.is_some(),
    );
    let (mut summary, own) = export.summary(id, ending, &mut run.ledger, earlier.map(|it| it.0));
    let Ledger {
        mut evidence,
        facts,
        ..
    } = std::mem::take(&mut run.ledger);
    evidence.insert(0, own);
    summary.is_entry = is_entry;
    evidence.retain(|it| !it.is_empty());
    Summarized {
        summary,
        evidence,
        facts,
    }
}

/// Summarizes a function for a call that gives it these values.
pub(super) fn summarize_variant(
    outer: &mut Transfer<'_>,
    id: FuncId,
    variant: u32,
    given: Vec<(PathId, Value)>,
) -> Summary {
    let (view, mut variants) = (outer.memory.view, std::mem::take(&mut outer.variants));
    if variants.stack.len() == 1 {
        variants.steps = 0;
    }
    let owner = variants.stack[0];
    let mut run = Transfer::new(view, outer.clients, id, Inputs::of_call(given), variants);
    (run.memory.limits, run.is_tangled) = (outer.memory.limits, outer.is_tangled);
    if outer.is_strained() {
        run.effort = Effort::Strained;
    }
    let ending = run.body();
    // The general summary has found the flows that need no caller.
    let needs_caller =
        run.memory.inputs.given.iter().any(|(_, value)| {
            value.may(|it| it.text().is_some()) || *value == Inputs::distrusted()
        });
    run.ledger
        .reaches
        .retain(|reach| needs_caller || reach.taint.path().is_some());
    let export = Export::new(&mut run.memory, variant, *view.limits, false);
    let (summary, evidence) = export.summary(owner, ending, &mut run.ledger, None);
    outer.ledger.evidence.append(&mut run.ledger.evidence);
    outer.ledger.evidence.push(evidence);
    outer
        .ledger
        .facts
        .weak_checks
        .append(&mut run.ledger.facts.weak_checks);
    outer.ledger.facts.is_cut_short |= run.ledger.facts.is_cut_short;
    outer.variants = run.variants;
    outer.variants.stack.pop();
    outer.variants.steps += run.control.steps;
    outer.memory.work += run.control.steps + run.memory.work;
    summary
}

impl<'p> Transfer<'p> {
    pub(super) fn new(
        view: &'p View<'p>,
        clients: Clients,
        id: FuncId,
        inputs: Inputs,
        mut variants: Variants,
    ) -> Self {
        variants.stack.push(id);
        Self {
            memory: Memory::new(view, id, inputs),
            ledger: Ledger::default(),
            clients,
            control: Control::default(),
            closures: Closures::default(),
            variants,
            responds: None,
            effort: Effort::Unbounded,
            is_tangled: false,
        }
    }

    fn for_any_caller(view: &'p View<'p>, clients: Clients, id: FuncId) -> Self {
        let inputs = Inputs::of_call(Vec::new());
        Self::new(view, clients, id, inputs, Variants::default())
    }

    /// Runs the function, and leaves the state in which it returns.
    fn body(&mut self) -> Ending {
        let defaults = self.clients.callers.enter(self);
        self.block(&self.memory.function.body);
        self.finish(Atom::Null.into());
        let (state, mut result) = std::mem::take(&mut self.control.returned);
        let returns = state.live;
        self.memory.state = state;
        if let Some(list) = self.control.yielded {
            result = list.into();
        }
        self.clients.callers.register_exports(self, &result);
        let mut deferred = Vec::new();
        if !self.memory.view.is_resolving() && self.effort != Effort::Exhausted {
            let end = self.memory.state.clone();
            self.apply_leftovers();
            deferred = self.share_stores();
            self.memory.state = end;
        }
        let size = match self.control.steps + self.memory.work / 4 {
            _ if self.effort == Effort::Strained => Size::Costly,
            steps if steps > self.memory.view.limits.variant_steps => Size::Large,
            ..=TINY_STEPS => Size::Tiny,
            _ if self.is_tangled => Size::Large,
            _ => Size::Small,
        };
        let returns = returns || self.control.yielded.is_some();
        Ending {
            returns,
            result,
            thrown: std::mem::take(&mut self.control.thrown),
            defaults,
            deferred,
            size,
        }
    }

    /// The work that the run's own code is worth.
    fn share(&self) -> u32 {
        let steps = self.control.steps.min(self.memory.function.span.len() / 4);
        (steps.min(PAID_STEPS) + FREE_STEPS).saturating_mul(self.memory.view.limits.work)
    }

    pub(super) fn is_strained(&self) -> bool {
        self.effort == Effort::Strained
            || self.memory.work >= self.share()
            || self.closures.stack.len() > 2
    }

    /// Counts a step, and says whether the code can be reached.
    pub(super) fn step(&mut self) -> bool {
        self.control.steps += 1;
        if self.control.steps.is_multiple_of(16) && self.memory.work >= self.share() {
            self.memory.limits = self.memory.view.limits.strained();
            if self.effort == Effort::Full && self.memory.work / EXHAUSTION >= self.share() {
                self.effort = Effort::Exhausted;
            }
        }
        if self.effort == Effort::Exhausted {
            self.memory.state = State::default();
        }
        if self.control.steps > MAX_STEPS {
            self.ledger.facts.is_cut_short = true;
            self.memory.state = State::default();
        }
        self.memory.state.live
    }

    /// Runs `work` on behalf of a callee that calls back. Within another callback, one with the same
    /// key is made again only for data of a new origin.
    pub(super) fn within_callback(
        &mut self,
        callee: FuncId,
        key: u64,
        data: impl Iterator<Item = (Origin, Classes)>,
        work: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let is_strained = self.is_strained();
        let Closures {
            stack,
            results,
            given,
            ..
        } = &mut self.closures;
        if stack.is_empty() && !is_strained {
            results.clear();
            given.clear();
        }
        let before = given.len();
        given.extend(data.map(Some).chain([None]).map(|it| (key, it)));
        let known = results.entry(key).or_insert_with(Value::unknown);
        if given.len() == before && !stack.is_empty() {
            return known.clone();
        }
        self.ledger.facts.is_cut_short |= stack.len() >= MAX_NESTING;
        if stack.len() >= MAX_NESTING {
            return Value::unknown();
        }
        stack.push(callee);
        let result = work(self);
        self.closures.stack.pop();
        let known = self.closures.results.remove(&key).unwrap_or_default();
        self.closures
            .results
            .insert(key, self.memory.bounded(known.or(&result)));
        result
    }

    /// Runs `work` as something that may or may not happen.
    pub(crate) fn maybe<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let skipped = self.memory.state.clone();
        let result = work(self);
        self.memory.merge(skipped);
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
        let (before, mut after, mut result) = (
            self.memory.state.clone(),
            State::default(),
            Value::default(),
        );
        for option in options {
            self.memory.state = before.clone();
            let value = work(self, option);
            result = self.memory.bounded(result.or(&value));
            let state = std::mem::take(&mut self.memory.state);
            self.memory.join(&mut after, state, false);
        }
        self.memory.state = if options.is_empty() { before } else { after };
        result
    }

    /// Goes on as if these checks had been passed.
    pub(crate) fn assume(&mut self, cleared: &Cleared) {
        self.memory
            .state
            .assume(cleared, self.memory.view.limits.guards);
    }

    /// A check of a path or a class excuses the calls that only made a name of it.
    pub(super) fn excuse_early(&mut self, checked: &Value, classes: Classes) {
        if classes.meets(Classes::PATH | Classes::UNCONFINED | Classes::CODE)
            && checked.is_tainted()
        {
            let folder = if classes.meets(Classes::UNCONFINED) {
                Classes::PATH
            } else {
                Classes::NONE
            };
            for taint in checked.taints() {
                // A class is checked once it has been looked up, so not as the name itself.
                let made_from = Vec::from_iter(self.memory.trails.identities(taint).skip(1));
                self.ledger.excuse(&made_from, classes | folder);
                self.ledger
                    .excuse(&[taint.id], (classes | folder) - Classes::CODE);
            }
        }
    }
}
