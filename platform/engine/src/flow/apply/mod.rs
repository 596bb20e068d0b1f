//! Applies a summary at one call: puts the caller's values in the place of the callee's inputs.

mod callbacks;
mod stores;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::args::Args;
use super::state::State;
use super::text;
use super::transfer::Transfer;
use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{
    Atom, Cleared, Closure, Ctx, Flags, Kind, Link, Move, Next, Node, Obj, PathId, Root, Summary,
    Taint, Value,
};
use crate::ir::{Shape, Span, Sym};
use crate::link::FuncId;
use crate::resolve::Cell;

/// What one call gives to one function.
pub(super) struct Binding<'a, 'p> {
    pub(super) closure: Closure,
    pub(super) receiver: Value,
    /// By position; nothing for a parameter that is left to its default.
    pub(super) params: Vec<Option<Value>>,
    pub(super) args: &'a Args<'p>,
    /// Whether it is one of so many targets that it is only something that may happen.
    pub(super) is_one_of_many: bool,
}

pub(super) struct Application<'a, 'p> {
    pub(super) run: &'a mut Transfer<'p>,
    summary: &'a Summary,
    call: &'a Binding<'a, 'p>,
    /// What the caller has at each of the callee's paths, before the call.
    actuals: FxHashMap<PathId, Value>,
    /// The caller's names for the objects that the callee makes.
    objects: FxHashMap<Obj, Obj>,
    /// Tells what this call derives from what other calls of the function do.
    derivation: Option<u64>,
    /// Whether the inputs also have the data that other calls have left for the callee.
    is_from_outside: bool,
    /// The first step that data takes in this call.
    first_step: u32,
}

impl<'a, 'p> Application<'a, 'p> {
    pub(super) fn new(
        run: &'a mut Transfer<'p>,
        summary: &'a Summary,
        call: &'a Binding<'a, 'p>,
    ) -> Self {
        Self {
            first_step: run.memory.trails.next(),
            run,
            summary,
            call,
            actuals: FxHashMap::default(),
            objects: FxHashMap::default(),
            derivation: None,
            is_from_outside: false,
        }
    }

    pub(super) fn from_outside(
        run: &'a mut Transfer<'p>,
        summary: &'a Summary,
        call: &'a Binding<'a, 'p>,
    ) -> Self {
        Self {
            is_from_outside: true,
            ..Self::new(run, summary, call)
        }
    }

    /// Does what the callee does, and gives its result.
    pub(super) fn finish(mut self) -> Value {
        let summary = self.summary;
        self.run.memory.work += summary.sinks.len() as u32;
        if !summary.callbacks.is_empty() {
            self.call_back();
        }
        self.reach_sinks();
        let (result, thrown) = (self.value(&summary.result), self.value(&summary.thrown));
        let cleared = self.cleared(&summary.cleared);
        self.store_all(summary.callbacks.is_empty());
        self.run.control.may_pass_on(&mut self.run.memory, thrown);
        if self.call.is_one_of_many {
            return result;
        }
        if !summary.returns {
            self.run.memory.state = State::default();
            return Value::default();
        }
        self.run.assume(&cleared);
        result
    }

    fn span(&self) -> Span {
        self.call.args.span
    }

    fn node(&self, id: u32) -> Node {
        Node {
            owner: self.summary.owner,
            variant: self.summary.variant,
            id,
        }
    }

    /// What the caller has at one of the callee's paths.
    pub(super) fn actual(&mut self, path: PathId) -> Value {
        if let Some(known) = self.actuals.get(&path) {
            return known.clone();
        }
        let (summary, nowhere) = (self.summary, Span::default());
        let mut value = match summary.paths.link(path) {
            Link::Root(Root::Param(position)) => match self.call.params.get(position as usize) {
                Some(Some(given)) => self.run.memory.pointee_and_places(given.clone()),
                _ => {
                    // A default may mention its own parameter.
                    self.actuals.insert(path, Value::default());
                    let default = summary
                        .defaults
                        .get(position as usize)
                        .filter(|it| !it.is_empty());
                    default.map_or(Atom::Null.into(), |default| self.value(default))
                }
            },
            Link::Root(Root::Receiver) => self.call.receiver.clone(),
            Link::Root(Root::Frame(function)) => {
                let frame = self.frame(function);
                frame
                    .path()
                    .map_or(frame.into(), |path| self.run.memory.input_value(path))
            }
            Link::Root(Root::Globals) => self.run.memory.globals_for(self.call.closure.id),
            Link::Root(Root::Result(_)) => Value::default(),
            Link::Field(parent, name)
                if let Link::Root(Root::Frame(function)) = summary.paths.link(parent)
                    && name != Sym::WITHIN =>
            {
                let frame = self.frame(function);
                self.run.memory.load_variable(frame, name)
            }
            Link::Field(parent, name) => {
                let (parent, span) = (self.actual(parent), self.span());
                let memory = &mut self.run.memory;
                match name {
                    _ if parent.is_empty() => parent,
                    Sym::WITHIN => {
                        let parent = text::rendered(self.run, &parent, span);
                        self.run.memory.everything_in(&parent)
                    }
                    Sym::ANY | Sym::ELEMENT => memory.any_for_callee(&parent, name, span),
                    Sym::KEYS => memory.any_key(&parent, nowhere),
                    Sym::MAP => memory.as_map(&parent),
                    Sym::INSTANCE => memory.data_in_instances(&parent),
                    _ => memory.field(&parent, name, nowhere),
                }
            }
        };
        if self.is_from_outside && summary.paths.depth(path) == 0 {
            let left = Cell::Dispatched(self.call.closure.id, Some(summary.paths.input_of(path)));
            value.join(&self.run.memory.shared_data(left.into()));
        }
        self.actuals.insert(path, value.clone());
        value
    }

    /// What the caller has for a taint of the callee's, which is of this path.
    fn given(&mut self, path: PathId, done: &Taint) -> Value {
        let (given, start) = (self.actual(path), self.summary.paths.start_of(path));
        if !done.has(Flags::WIDENED) || !given.is_tainted() {
            return given;
        }
        let given = given.past_limit();
        if start == path {
            return given;
        }
        let holder = self.actual(start);
        // A list holds like things, and a map that is written out is made for its call.
        let is_narrow = |it: Obj| it.is_list() || (it.is_fresh() && it.has_shape(Shape::Map));
        match holder.objects().next().is_some() && holder.objects().all(is_narrow) {
            true => given,
            false => given.blurred_beside(&holder),
        }
    }

    fn frame(&mut self, function: FuncId) -> Obj {
        self.run.memory.frame_around(self.call.closure, function)
    }

    fn value(&mut self, value: &Value) -> Value {
        let is_plain = |atom: &Atom| match atom {
            Atom::Object(object) => object.is_shared(),
            Atom::Func(_) | Atom::Bound(..) | Atom::Collector(_) | Atom::Input(..) => false,
            _ => true,
        };
        let mut result = value.those(is_plain);
        for atom in value.atoms().iter().filter(|atom| !is_plain(atom)) {
            let atoms = self.atom(atom);
            result.join(&atoms);
        }
        for taint in value.taints() {
            match taint.path() {
                Some(path) => {
                    for &given in self.given(path, taint).taints() {
                        let passed = self.passed(given, taint);
                        result.add_taint(passed);
                    }
                    result = self.run.memory.nearly_bounded(result);
                }
                // What a library gives a function is not given to it by this call.
                None if taint.has(Flags::GIVEN) && self.call.args.callee.is_some() => {}
                None => {
                    let id = if self.call.args.all().next().is_some() {
                        digest(&(taint.id, self.derivation())) & !1
                    } else {
                        taint.id
                    };
                    let (via, span) = (Move::Via(self.node(taint.trail)), self.span());
                    let taint = self.run.memory.trails.start(
                        Taint {
                            id,
                            ..taint.lacking(Flags::GIVEN)
                        },
                        via,
                        span,
                    );
                    result.add_taint(self.among_many(taint));
                }
            }
        }
        if let [Atom::Input(path, _)] = value.atoms() {
            result = result.proving_like(&self.actual(*path));
        }
        for truth in [false, true].into_iter().filter(|_| value.has_proofs()) {
            result = result.proving(truth, &self.cleared(&value.proves(truth)));
        }
        self.run.memory.work += 1 + result.taints().len() as u32;
        self.run.memory.bounded(result)
    }

    /// The caller's data, once the callee has done to it what it did to an input.
    fn passed(&mut self, given: Taint, done: &Taint) -> Taint {
        let taint = given.then(done);
        if taint.is_spent() {
            return taint;
        }
        let (via, span) = (Move::Via(self.node(done.trail)), self.span());
        let taint = match done.has(Flags::SAME) && !done.has(Flags::WIDENED) {
            true => self.run.memory.trails.moved(taint, via, span),
            false => {
                let how = digest(&(done.id, self.derivation()));
                self.run
                    .memory
                    .trails
                    .renamed(taint, via, span, how)
                    .lacking(Flags::SAME)
            }
        };
        match done.restored.meets(Classes::PATH) && !done.has(Flags::SAME) {
            true => {
                let decoded = self.run.memory.trails.decoded(taint);
                self.among_many(decoded)
            }
            false => self.among_many(taint),
        }
    }

    fn among_many(&self, taint: Taint) -> Taint {
        if self.call.is_one_of_many {
            taint.with(Flags::WIDENED)
        } else {
            taint
        }
    }

    fn derivation(&mut self) -> u64 {
        let (memory, call) = (&self.run.memory, self.call);
        *self
            .derivation
            .get_or_insert_with(|| digest(&(call.closure.id, call.args.derivation(memory))))
    }

    fn atom(&mut self, atom: &Atom) -> Value {
        match *atom {
            Atom::Input(path, false) => self.actual(path).untainted(),
            Atom::Input(path, true) => {
                let given = self.actual(path).untainted();
                if given.surely(Atom::is_scalar) {
                    given
                } else {
                    Value::scalar()
                }
            }
            Atom::Object(object) => self.object(object).into(),
            Atom::Collector(object) => Atom::Collector(self.object(object)).into(),
            Atom::Bound(id, object) => match object.path() {
                Some(path) => {
                    let bound: Value = self
                        .actual(path)
                        .containers()
                        .map(|it| Atom::Bound(id, it))
                        .collect();
                    if bound.is_empty() {
                        Atom::function(id).into()
                    } else {
                        bound
                    }
                }
                None => Atom::Bound(id, self.object(object)).into(),
            },
            Atom::Func(closure) => {
                let view = self.run.memory.view;
                let env = match view.parent(closure.id) {
                    Some(parent) if closure.env != Ctx::SHARED => {
                        self.frame_made(parent, closure.env)
                    }
                    // It is a sibling of the callee, or of a function around that.
                    Some(parent) if self.call.closure.env != Ctx::SHARED => {
                        let frame = self.frame(parent);
                        if frame.is_fresh() && frame != self.run.memory.slots.frame {
                            frame.ctx
                        } else {
                            Ctx::SHARED
                        }
                    }
                    _ => Ctx::SHARED,
                };
                Atom::Func(Closure { env, ..closure }).into()
            }
            _ => atom.clone().into(),
        }
    }

    fn frame_made(&mut self, function: FuncId, ctx: Ctx) -> Ctx {
        let frame = self.object(Obj {
            kind: Kind::Frame(function),
            ctx,
        });
        if function == self.call.closure.id {
            self.run.memory.store(
                frame,
                Sym::OUTER,
                Atom::Func(self.call.closure).into(),
                true,
            );
        }
        frame.ctx
    }

    /// Makes the caller's copy of an object that the callee makes.
    fn object(&mut self, object: Obj) -> Obj {
        if let Some(&made) = self.objects.get(&object) {
            return made;
        }
        let summary = self.summary;
        let Some((_, fields)) = summary.objects.iter().find(|(known, _)| *known == object) else {
            return Obj::type_of(object.kind);
        };
        let place = self.run.memory.place(self.span());
        let made = Obj {
            ctx: Ctx::of(digest(&(place, self.call.closure.id, object.ctx))),
            ..object
        };
        self.objects.insert(object, made);
        let values: SmallVec<[_; 4]> = fields
            .iter()
            .map(|(name, value)| (*name, self.value(value)))
            .collect();
        let (span, memory) = (self.span(), &mut self.run.memory);
        memory.allocate(made);
        let (spreads, values): (SmallVec<[_; 4]>, _) =
            values.into_iter().partition(|it| it.0 == Sym::ENTRIES);
        spreads
            .into_iter()
            .for_each(|(_, spread)| memory.copy_fields(&spread, made, true, span));
        for (name, value) in values {
            memory.store(made, name, value, !matches!(name, Sym::ANY | Sym::KEYS));
        }
        made
    }

    fn cleared(&mut self, cleared: &Cleared) -> Cleared {
        let mut own = Cleared::default();
        for &(id, classes, _) in cleared.entries().iter().filter(|it| !it.1.is_empty()) {
            if id & 1 == 0 {
                own.add(id, classes);
                continue;
            }
            let path = PathId::of_identity(id);
            let given = self.actual(path);
            let trails = &self.run.memory.trails;
            let cleared = Cleared::of(&given, classes, trails);
            if let Some((_, Sym::ANY | Sym::ELEMENT | Sym::KEYS)) = self.summary.paths.split(path) {
                own.extend(&cleared.for_every(trails, self.first_step));
            }
            own.extend(&cleared);
            self.run.excuse_early(&given, classes);
        }
        own
    }

    fn reach_sinks(&mut self) {
        let (summary, span) = (self.summary, self.span());
        let harmless = self.run.memory.state.cleared.for_response();
        let mut spans = None;
        for entry in summary
            .sinks
            .iter()
            .filter(|it| it.goal.class().is_empty() || !(it.goal.class() - harmless).is_empty())
        {
            let Some(path) = entry.taint.path() else {
                continue;
            };
            let given = self.given(path, &entry.taint);
            let given = text::rendered(self.run, &given, span);
            for &taint in given
                .taints()
                .iter()
                .filter(|it| entry.goal.admits(&it.then(&entry.taint)))
            {
                let taint = self
                    .run
                    .memory
                    .trails
                    .moved(self.among_many(taint), Move::Call, span);
                let spans = *spans
                    .get_or_insert_with(|| [span, self.call.args.site(self.run.memory.file.text)]);
                let next = Next::Entry(self.node(entry.id()));
                let is_argument = matches!(summary.paths.root_of(path), Root::Param(_));
                self.run.ledger.reach(
                    taint,
                    Some((&entry.taint, is_argument)),
                    entry.goal,
                    spans,
                    next,
                );
            }
        }
    }
}
