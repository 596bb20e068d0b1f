//! Applies a summary at one call: puts the caller's values in the place of the callee's inputs.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::args::Args;
use super::atoms::{Atom, Closure};
use super::cleared::Cleared;
use super::evidence::{Next, Node};
use super::input::{Link, PathId, Root};
use super::object::{Ctx, Kind, Obj};
use super::state::State;
use super::summary::{Callback, Store, Summary};
use super::taint::{Flags, Taint};
use super::trail::Move;
use super::transfer::Transfer;
use super::value::Value;
use super::{assign, text};
use crate::digest::digest;
use crate::ir::{Expr, Item, Span, Sym};
use crate::link::FuncId;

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
}

impl<'a, 'p> Application<'a, 'p> {
    pub(super) fn new(
        run: &'a mut Transfer<'p>,
        summary: &'a Summary,
        call: &'a Binding<'a, 'p>,
    ) -> Self {
        Self {
            run,
            summary,
            call,
            actuals: FxHashMap::default(),
            objects: FxHashMap::default(),
            derivation: None,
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
        self.run.control.may_throw(&mut self.run.memory, &thrown);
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

    /// The callbacks see what the callee has stored, and the callee what they give.
    fn call_back(&mut self) {
        let summary = self.summary;
        let is_result = |path| {
            summary.paths.has(path) && matches!(summary.paths.root_of(path), Root::Result(_))
        };
        let mut paths = Vec::from_iter(summary.paths.all().filter(|&path| !is_result(path)));
        paths.sort_unstable();
        paths
            .into_iter()
            .filter(|&it| !summary.paths.is_within(it))
            .for_each(|path| _ = self.actual(path));
        self.store_all(true);
        for callback in &summary.callbacks {
            let result = self.invoke(callback);
            self.actuals
                .retain(|&path, _| !is_result(path) || summary.paths.split(path).is_none());
            self.actuals
                .insert(Root::Result(callback.id).path(), result);
            self.objects.clear();
        }
    }

    fn invoke(&mut self, callback: &Callback) -> Value {
        let callee = self.value(&callback.callee);
        let mut args = Args::new(
            self.span(),
            callback.positional.iter().map(|it| self.value(it)),
        );
        args.named = callback
            .named
            .iter()
            .map(|(name, value)| (*name, self.value(value)))
            .collect();
        args.receiver = Some(self.value(&callback.receiver)).filter(|it| !it.is_empty());
        args.more = self.value(&callback.more);
        let call = |run: &mut Transfer<'p>| match callback.method {
            Some(name) => run.call_own_method(name, &args),
            None => run.call_value(&callee, &args),
        };
        let values = args.all().chain(&args.receiver).chain([&callee]);
        let data = values
            .flat_map(Value::taints)
            .map(|it| (it.origin, it.classes));
        let targets = callee.closures().fold(0, |all, it| all ^ digest(&it.id));
        let key = match callback.method {
            Some(name) => digest(&(
                name,
                args.receiver
                    .as_ref()
                    .map(|it| Vec::from_iter(it.objects().map(|it| it.kind))),
            )),
            None => digest(&(self.call.closure.id, callback.id, targets)),
        };
        let outer = std::mem::replace(&mut self.run.closures.distance, callback.distance);
        let result = self
            .run
            .within_callback(self.call.closure.id, key, data, |run| run.maybe(call));
        self.run.closures.distance = outer;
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
        let value = match summary.paths.link(path) {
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
            Link::Root(Root::Frame(function)) => self.frame(function).into(),
            Link::Root(Root::Globals) => self.run.memory.script_variables(),
            Link::Root(Root::Result(_)) => Value::default(),
            Link::Field(parent, name)
                if let Link::Root(Root::Frame(function)) = summary.paths.link(parent) =>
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
                    _ => memory.field(&parent, name, nowhere),
                }
            }
        };
        self.actuals.insert(path, value.clone());
        value
    }

    /// The frame in which the callee finds the variables of a function around it.
    fn frame(&mut self, function: FuncId) -> Obj {
        let (memory, mut closure) = (&mut self.run.memory, self.call.closure);
        while let Some(parent) = memory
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
            let outer = memory
                .stored(frame, Sym::OUTER)
                .and_then(|it| it.closures().next());
            closure = outer.unwrap_or(Closure {
                id: parent,
                env: Ctx::SHARED,
            });
        }
        memory.frame_of(function)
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
                    for &given in self.actual(path).taints() {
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
        self.among_many(taint)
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
            return Obj::shared(object.kind);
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
        for &(id, classes) in cleared.entries() {
            if id & 1 == 0 {
                own.add(id, classes);
                continue;
            }
            let given = self.actual(PathId::of_identity(id));
            own.extend(&Cleared::of(&given, classes, &self.run.memory.trails));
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
            .filter(|it| it.goal.class.is_empty() || !(it.goal.class - harmless).is_empty())
        {
            let Some(path) = entry.taint.path() else {
                continue;
            };
            let given = self.actual(path);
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
                self.run
                    .ledger
                    .reach(taint, Some(&entry.taint), entry.goal, spans, next);
            }
        }
    }

    fn store_all(&mut self, may_replace: bool) {
        let summary = self.summary;
        let prepared = |store: &Store| {
            (
                store
                    .object
                    .path()
                    .map(|it| self.actual(summary.paths.start_of(it))),
                self.value(&store.value),
            )
        };
        let values: SmallVec<[_; 4]> = summary.stores.iter().map(prepared).collect();
        for (store, (base, value)) in summary.stores.iter().zip(values) {
            let replaces = may_replace && store.replaces && !self.call.is_one_of_many;
            match store.object.path().zip(base) {
                _ if value.is_empty() => {}
                Some((path, base)) => self.store(path, &base, store.name, value, replaces),
                None => self.store_in(&[store.object], &Value::default(), store.name, value, false),
            }
        }
    }

    fn store(&mut self, path: PathId, base: &Value, name: Sym, value: Value, replaces: bool) {
        let (place, span) = (self.place(path), self.span());
        match name {
            _ if self.summary.paths.is_within(path) => self.store_within(path, name, &value),
            Sym::POINTEE => assign::store_through(self.run, base, place, value, replaces, span),
            Sym::TAIL => _ = text::append(self.run, base, place, &[value], span),
            _ => {
                let is_data = value.is_tainted() || value.may(Atom::is_object);
                let objects = if is_data {
                    self.writable(path)
                } else {
                    self.run.memory.writable(base)
                };
                self.store_in(&objects, base, name, value, replaces && objects.len() == 1);
            }
        }
    }

    /// A store somewhere within an object is seen by whatever is read from that object. Data that is
    /// surely untrusted also goes to each object in it, which the caller may hold by another name.
    fn store_within(&mut self, path: PathId, name: Sym, value: &Value) {
        let start = self.summary.paths.start_of(path);
        let (base, data) = (self.actual(start), self.run.memory.data_within(value));
        let mut objects = if data.is_tainted() {
            self.writable(start)
        } else {
            self.run.memory.writable(&base)
        };
        if data.is_untrusted() {
            self.run.memory.walk(&base, |_, part| {
                objects.extend(part.objects().filter(|it| it.is_fresh()))
            });
        }
        let data = data
            .touch_taints(|it| it.flags |= Flags::WIDENED)
            .or(&value.those(Atom::is_function))
            .or(&Value::unknown());
        for object in objects {
            let object = object.path().map_or(object, |it| {
                Obj::input(self.run.memory.inputs.paths.within(it))
            });
            self.store_in(
                &[object],
                &base,
                if name == Sym::LEN { name } else { Sym::ANY },
                data.clone(),
                false,
            );
        }
    }

    fn store_in(&mut self, objects: &[Obj], base: &Value, name: Sym, value: Value, replaces: bool) {
        let (span, memory) = (self.span(), &mut self.run.memory);
        for &object in objects {
            match name {
                Sym::ENTRIES => memory.copy_fields(&value, object, false, span),
                Sym::LEN => memory.forget_length(object),
                _ => assign::store_field(memory, object, base, name, value.clone(), replaces),
            }
        }
    }

    /// The objects that a store at a path goes to. A value that has none is given one.
    fn writable(&mut self, path: PathId) -> SmallVec<[Obj; 2]> {
        let (base, place) = (self.actual(path), self.place(path));
        if let Link::Root(Root::Frame(function)) = self.summary.paths.link(path) {
            return SmallVec::from_slice(&[self.frame(function)]);
        }
        let mut objects = assign::writable(self.run, &base, place);
        if let Some((parent, name)) = self
            .summary
            .paths
            .split(path)
            .filter(|_| objects.is_empty())
        {
            let holders = self.writable(parent);
            let place = digest(&(self.run.memory.place(self.span()), path)) as u32;
            let overlay = Obj::own(Kind::Overlay(self.run.memory.id, place));
            let name = if name == Sym::ELEMENT { Sym::ANY } else { name };
            let holder = self.actual(parent);
            self.store_in(
                &holders,
                &holder,
                name,
                base.clone().or(&overlay.into()),
                false,
            );
            objects.push(overlay);
        }
        if base.containers().next().is_none() {
            self.actuals.insert(
                path,
                base.or(&objects.iter().map(|&it| Atom::Object(it)).collect()),
            );
        }
        objects
    }

    /// The expression that the caller gave for a parameter or the receiver.
    fn place(&self, path: PathId) -> Option<&'p Expr> {
        match self.summary.paths.link(path) {
            Link::Root(Root::Receiver) => self.call.args.receiver_place(),
            Link::Root(Root::Param(position)) => {
                match self.call.args.items.get(position as usize) {
                    Some(Item::Positional(written)) => Some(written),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
