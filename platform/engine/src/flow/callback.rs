//! Functions as values: closures that a run makes, and inputs that it calls.

use super::args::Args;
use super::memory::Memory;
use super::state::State;
use super::transfer::Transfer;
use crate::digest::digest;
use crate::domain::{Atom, Callback, Closure, Ctx, Flags, Kind, Link, Obj, PathId, Root, Value};
use crate::ir::Sym;
use crate::link::FuncId;
use crate::resolve::{Cell, Edge};

impl<'p> Transfer<'p> {
    pub(super) fn make_closure(&mut self, id: FuncId) -> Value {
        let unapplied = &mut self.closures.unapplied;
        if self.memory.view.is_resolving() && !self.memory.is_module {
            self.ledger.edges.push((id, Edge::Mentions));
        } else if !self.memory.is_module && unapplied.iter().all(|it| it.0 != id) {
            unapplied.push((id, self.memory.state.cleared.clone()));
        }
        Atom::function(id).into()
    }

    /// Closures that nothing was seen to call are applied last, while what they captured is known.
    pub(super) fn apply_leftovers(&mut self) {
        if !self.memory.state.live {
            self.memory.state = State::start();
            let frame = self.memory.slots.frame;
            for (local, stored) in self.memory.slots.all_stored(frame) {
                self.memory.store(frame, local, stored, true);
            }
        }
        for (id, cleared) in std::mem::take(&mut self.closures.unapplied) {
            let span = self.memory.view.function(id).span;
            let args = Args {
                more: Value::unknown(),
                more_named: Value::unknown(),
                ..Args::new(span, [])
            };
            self.maybe(|run| {
                run.assume(&cleared);
                run.call_function(
                    Closure {
                        id,
                        env: Ctx::SHARED,
                    },
                    &Value::default(),
                    &args,
                    false,
                )
            });
        }
    }

    /// Replaces the inputs in a callee by what they may be. The call of one whose function the
    /// caller chooses is left to the caller instead; this gives its result.
    pub(super) fn defer_inputs(&mut self, callee: &mut Value, args: &Args<'p>) -> Value {
        let mut result = Value::default();
        if callee.inputs().next().is_none() {
            return result;
        }
        let paths: Vec<_> = callee.inputs().collect();
        *callee = callee.those(|atom| atom.path().is_none());
        for path in paths {
            let kinds = self.memory.kinds(path);
            let is_result = matches!(
                self.memory.inputs.paths.link(path),
                Link::Root(Root::Result(_))
            );
            // Callbacks that are handed up through a large recursive group would reach all of it.
            let is_spreading = !self.closures.stack.is_empty() && self.is_tangled;
            let is_deferred = self.memory.is_callers_choice(path, &kinds, true)
                || (is_result && args.callee.is_some());
            if is_spreading || !is_deferred {
                callee.join(&kinds.or_unknown());
                continue;
            }
            // Data that is already here does not wait for a caller, which there may not be.
            let is_resolving = self.memory.view.is_resolving();
            if is_resolving
                || kinds.may(Atom::is_function)
                    && args
                        .all()
                        .any(|it| self.memory.data_within(it).is_untrusted())
            {
                let outer = std::mem::replace(&mut self.closures.is_calling_input, true);
                let spread =
                    (!is_resolving && kinds.may(Atom::is_many)).then(|| args.with(Flags::SPREAD));
                let now = self.maybe(|run| run.call_value(&kinds, spread.as_ref().unwrap_or(args)));
                self.closures.is_calling_input = outer;
                result.join(&if is_resolving {
                    now.or_unknown()
                } else {
                    Value::default()
                });
            }
            if !is_resolving {
                result.join(&self.defer(Atom::Input(path, false).into(), &kinds, args));
            }
        }
        result
    }

    fn defer(&mut self, callee: Value, kinds: &Value, args: &Args<'p>) -> Value {
        let (memory, callbacks) = (&mut self.memory, &mut self.ledger.callbacks);
        let callback = Callback {
            id: digest(&(memory.place(args.span), &callee)) as u32,
            callee,
            receiver: args.receiver.clone().unwrap_or_default(),
            positional: args.positional.clone(),
            named: args.named.clone(),
            more: args.more.clone().or(&args.more_named),
        };
        let is_full = callbacks.len() >= memory.view.limits.calls;
        let like = || {
            let same = callbacks
                .iter()
                .rposition(|it| it.callee == callback.callee);
            same.or(callbacks.len().checked_sub(1))
        };
        let id = match callbacks
            .iter()
            .position(|it| it.id == callback.id)
            .or_else(|| like().filter(|_| is_full))
        {
            Some(at) => {
                callbacks[at].join(&callback);
                callbacks[at]
                    .values()
                    .for_each(|it| *it = memory.bounded(std::mem::take(it)));
                callbacks[at].id
            }
            None => callbacks.push_mut(callback).id,
        };
        memory.calls += 1;
        let result = memory.inputs.paths.root(Root::Result(id));
        let returned = kinds
            .closures()
            .filter_map(|it| memory.view.read(Cell::Return(it.id)));
        let returned: Value = returned
            .map(|it| it.those(Atom::is_telling))
            .chain([kinds.those(|it| it.is_many())])
            .collect();
        memory.inputs.declare(result, &returned);
        memory.input_value(result)
    }
}

impl Memory<'_> {
    /// Whether it takes a caller to tell which of these functions is at a path, or what it captured.
    pub(super) fn is_callers_choice(&self, path: PathId, kinds: &Value, is_variable: bool) -> bool {
        let view = self.view;
        let functions = || kinds.closures().filter(|it| !view.is_class(it.id));
        let captures = |it: Closure| {
            view.parent(it.id)
                .is_some_and(|parent| !view.is_module(parent))
        };
        let paths = &self.inputs.paths;
        match paths.root_of(path) {
            _ if self.inputs.given(path).is_some() || !self.inputs.has_caller => false,
            Root::Globals | Root::Result(_) => false,
            _ if kinds.may(Atom::is_many) => true,
            _ if kinds.closures().any(|it| view.is_class(it.id)) => false,
            // Some functions, such as a promise's `resolve`, are known only where they are passed.
            _ if !kinds.may(Atom::is_reference) => {
                is_variable && paths.depth(path) == 0 && !paths.is_within(path)
            }
            _ => {
                functions().nth(1).is_some()
                    || functions().any(|it| {
                        captures(it)
                            || view.function(it.id).this.is_some() && view.owner(it.id).is_some()
                    })
            }
        }
    }

    /// The frame in which a closure finds the variables of a function around it.
    pub(super) fn frame_around(&mut self, mut closure: Closure, function: FuncId) -> Obj {
        while let Some(parent) = self
            .view
            .parent(closure.id)
            .filter(|_| closure.env != Ctx::SHARED)
        {
            let frame = Obj {
                kind: Kind::Frame(parent),
                ctx: closure.env,
            };
            if parent == function {
                return frame;
            }
            let outer = self
                .stored(frame, Sym::OUTER)
                .and_then(|it| it.closures().next());
            closure = outer.unwrap_or(Closure {
                id: parent,
                env: Ctx::SHARED,
            });
        }
        self.frame_of(function)
    }

    /// The frame of this run's own in which a closure has what it captured.
    pub(super) fn captured_frame(&self, closure: Closure) -> Option<Obj> {
        let parent = self
            .view
            .parent(closure.id)
            .filter(|_| !self.view.is_class(closure.id))?;
        let frame = Obj {
            kind: Kind::Frame(parent),
            ctx: closure.env,
        };
        match closure.env {
            Ctx::SHARED
                if parent == self.id
                    && !self.is_module
                    && (self.function.captured.contains(&true)
                        || self.view.parent(parent).is_some_and(|it| {
                            !self.view.is_module(it) && !self.view.is_class(it)
                        })) =>
            {
                Some(self.slots.frame)
            }
            Ctx::SHARED => None,
            _ => Some(frame),
        }
    }
}
