//! Variables and fields: a run's own in its state, its caller's as inputs, and everyone else's in
//! the table.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::ancestry::Ancestry;
use super::inputs::Inputs;
use super::slots::{Slot, Slots};
use super::state::State;
use crate::context::arguments::Arguments;
use crate::digest::digest;
use crate::domain::{
    Atom, Ctx, Flags, Key, Kind, Limits, Move, Node, Obj, Root, Taint, Trails, Value, local_field,
};
use crate::ir::{Function, Shape, Span, Sym};
use crate::link::{File, FuncId};
use crate::resolve::{Cell, View};

/// All that one run knows of values. It calls nothing.
pub(crate) struct Memory<'p> {
    pub(crate) view: &'p View<'p>,
    pub(crate) id: FuncId,
    pub(crate) function: &'p Function,
    pub(crate) file: &'p File<'p>,
    /// Whether the function is a file's top level, whose variables are shared state.
    pub(crate) is_module: bool,
    pub(crate) state: State,
    pub(crate) slots: Slots,
    pub(crate) inputs: Inputs,
    pub(crate) trails: Trails,
    pub(crate) ancestry: Ancestry,
    pub(super) arguments: Arguments,
    /// How many calls of the project's functions it has made, each of which may change shared state.
    pub(crate) calls: u32,
    /// How many values and taints it has stored, walked through or taken from summaries.
    pub(crate) work: u32,
    /// The limits of its values, which become [`Limits::strained`] once the run has grown costly.
    pub(crate) limits: Limits,
}

impl<'p> Memory<'p> {
    pub(crate) fn new(view: &'p View<'p>, id: FuncId, inputs: Inputs) -> Self {
        let (file, function) = (view.code(id), view.function(id));
        Self {
            view,
            id,
            function,
            file,
            is_module: view.is_module(id),
            state: State::start(),
            slots: Slots::new(id, function.captured.len()),
            inputs,
            trails: Trails::default(),
            ancestry: Ancestry::default(),
            arguments: Default::default(),
            calls: 0,
            work: 0,
            limits: *view.limits,
        }
    }

    /// Takes from a value what the checks so far have ruled out.
    pub(crate) fn checked(&self, value: Value) -> Value {
        self.state.cleared.apply(value, &self.trails)
    }

    pub(crate) fn join(&self, state: &mut State, other: State, widen: bool) -> bool {
        state.join(other, widen, &self.trails, &|slot| {
            self.slots.get(slot).unset.clone()
        })
    }

    /// Makes the current state stand for `other` too.
    pub(crate) fn merge(&mut self, other: State) {
        let mut state = std::mem::take(&mut self.state);
        self.join(&mut state, other, false);
        self.state = state;
    }

    /// The frame of a function, as the current one sees it.
    pub(crate) fn frame_of(&mut self, function: FuncId) -> Obj {
        let view = self.view;
        let mut around = std::iter::successors(view.parent(self.id), |&id| view.parent(id));
        if self.inputs.has_caller && function == self.id {
            self.slots.frame
        } else if self.inputs.has_caller
            && !view.is_resolving()
            && !view.is_module(function)
            && around.any(|id| id == function)
        {
            Obj::input(self.inputs.paths.root(Root::Frame(function)))
        } else {
            Obj::shared(Kind::Frame(function))
        }
    }

    pub(crate) fn load_local(&mut self, local: u32) -> Value {
        let mut value = self
            .state
            .get(local as usize)
            .cloned()
            .unwrap_or_else(Value::unknown);
        // A summary shows what a closure stores in its function's variables, but not in a module's.
        if (self.is_module || self.view.is_resolving())
            && self.calls > 0
            && self.function.captured[local as usize]
            && let Some(assigned) = self.view.read(Cell::Assigned(self.id, local_field(local)))
        {
            value.join(&match self.view.is_resolving() {
                true => assigned.clone().or(&Value::unknown()),
                false => self.shared(Kind::Frame(self.id), local_field(local)),
            });
        }
        let value = self.checked(value);
        self.bounded(value)
    }

    /// Reads a variable of any function.
    pub(crate) fn load_variable(&mut self, frame: Obj, name: Sym) -> Value {
        if frame == self.slots.frame {
            return self.load_local(name.0 as u32);
        }
        let Some(path) = frame.path() else {
            let value = self
                .load(frame, name)
                .unwrap_or_else(|| self.shared(frame.kind, name));
            // While resolving, it may just not have been written yet.
            return if self.view.is_resolving() {
                value
            } else {
                value.or_unknown()
            };
        };
        if let Some(stored) = self.stored(frame, name) {
            return stored;
        }
        let path = self.inputs.paths.field(path, name, u8::MAX);
        let kinds = self.kinds(path);
        let is_fixed = |atom: &Atom| match atom {
            Atom::Text(_) => false,
            Atom::Func(_) | Atom::Package(_) | Atom::Space(_) | Atom::Scalar => true,
            _ => atom.is_constant(),
        };
        if kinds.surely(is_fixed) && kinds.may(|atom| *atom != Atom::Scalar) {
            return kinds;
        }
        let value = self.input_value(path);
        self.checked(value)
    }

    /// What this run has stored in a field, on the way here.
    pub(crate) fn stored(&self, object: Obj, name: Sym) -> Option<Value> {
        let value = self.state.get(self.slots.find(object, name)?)?;
        (!value.is_empty()).then(|| self.checked(value.clone()))
    }

    /// What an object that is not an input has in a field, apart from its class and its bases.
    pub(crate) fn load(&mut self, object: Obj, name: Sym) -> Option<Value> {
        let slot = self.slots.find(object, name);
        let own = slot.and_then(|slot| self.state.get(slot)).cloned();
        let is_stale = || slot.is_some_and(|slot| self.slots.get(slot).calls_before != self.calls);
        let is_open = object.is_shared() || matches!(object.kind, Kind::Declared(_));
        let asks_others = match (&own, self.view.is_resolving()) {
            (None, true) => is_open,
            (Some(_), true) => is_open && !matches!(object.kind, Kind::Statics(_)),
            // The functions that a module calls can reach its objects through its variables.
            (None, false) => is_open || (self.is_module && self.calls > 0 && name != Sym::LEN),
            (Some(_), false) if is_open => is_stale(),
            (Some(_), false) => self.is_module && is_stale() && name != Sym::LEN,
        };
        let mut value = own.unwrap_or_default();
        if asks_others {
            // An instance that a library made for this function has none of the others' data.
            let is_type =
                object.is_type() || (object.is_fresh() && matches!(object.kind, Kind::Declared(_)));
            value.join(&match is_type {
                true => self.shared_types(object.kind, name),
                false => self.shared(object.kind, name),
            });
        }
        (!value.is_empty()).then(|| self.checked(value))
    }

    /// What any function may have stored in a field.
    pub(crate) fn shared(&mut self, kind: Kind, name: Sym) -> Value {
        let mut value = Value::default();
        let is_asking = self.inputs.is_asking_kinds;
        for kind in self.readers(kind) {
            let key = Key::from(Cell::Field(kind, name));
            let Some(held) = self.view.read(key) else {
                continue;
            };
            value.join(&held.untainted());
            for &taint in held.taints().iter().filter(|_| !is_asking) {
                value.add_taint(self.shared_taint(key, taint));
            }
        }
        let is_exact = match kind {
            Kind::Frame(_) => true,
            Kind::Statics(class) if self.file.traits().enforces_types => self.view.is_class(class),
            Kind::Globals | Kind::Library(_) => false,
            Kind::Instance(..) | Kind::Declared(_) if self.view.is_resolving() => false,
            // A field can be set through a reference that was not resolved, so a flag in one decides nothing.
            _ => !value.surely(|atom| atom.is_scalar() || *atom == Atom::Null),
        };
        if !is_exact || value.is_tainted() {
            value.loosen();
        }
        if value.is_tainted() {
            value.or_unknown()
        } else {
            value
        }
    }

    /// The same, without its data.
    pub(crate) fn shared_types(&mut self, kind: Kind, name: Sym) -> Value {
        let was_asking = std::mem::replace(&mut self.inputs.is_asking_kinds, true);
        let value = self.shared(kind, name);
        self.inputs.is_asking_kinds = was_asking;
        self.as_types(value)
    }

    /// A value whose shared objects only tell what it is.
    pub(crate) fn as_types(&self, value: Value) -> Value {
        let is_state =
            |it: Obj| it.ctx == Ctx::SHARED && (it.kind.is_plain() || it.kind.class().is_some());
        if self.view.is_resolving() || !value.objects().any(is_state) {
            return value;
        }
        let typed = |atom: &Atom| match atom.object().filter(|&it| is_state(it)) {
            Some(object) => Atom::Object(Obj::type_of(object.kind)),
            None => atom.clone(),
        };
        let atoms = value.atoms().iter().map(typed).collect();
        value.being(atoms)
    }

    /// The data that has been left under a key.
    pub(crate) fn shared_data(&mut self, key: Key) -> Value {
        let taints = self.view.read(key).map_or(&[][..], Value::taints);
        Value::carrying(taints.iter().map(|&it| self.shared_taint(key, it)))
    }

    fn shared_taint(&mut self, key: Key, taint: Taint) -> Taint {
        let via = Move::Via(Node::shared(key, taint.trail));
        self.trails.start(taint, via, Span::default())
    }

    /// Stores in a field or a variable; with `replace`, in place of what it held.
    pub(crate) fn store(&mut self, object: Obj, name: Sym, value: Value, replace: bool) {
        if name == Sym::BASES {
            self.ancestry.forget();
        } else if name == Sym::ANY {
            self.slots.headed.retain(|it| *it != object);
        }
        // The table has a class's methods and bases by now.
        let is_known = matches!(object.kind, Kind::Statics(_))
            && !self.view.is_resolving()
            && (name == Sym::BASES
                || (self.is_module
                    && value.surely(Atom::is_function)
                    && self.slots.find(object, name).is_none()));
        if !is_known && (!object.is_type() || self.view.is_resolving()) {
            let (object, name, value) = self.with_room(object, name, value);
            let is_one = match object.path() {
                Some(path) => !self.inputs.paths.is_within(path),
                None => {
                    object.kind != Kind::Collapsed
                        && (!object.is_shared() || object.kind.class().is_none())
                }
            };
            let slot = self.slot(object, name);
            self.write(slot, value, replace && is_one && name != Sym::BASES);
        }
    }

    /// Once a run has stored in many parts of its inputs, a store in a new part goes to everything
    /// within the input.
    fn with_room(&mut self, object: Obj, name: Sym, value: Value) -> (Obj, Sym, Value) {
        let Some(path) = object.path() else {
            return (object, name, value);
        };
        let is_full = self.slots.inputs.len() >= self.limits.writes && !self.view.is_resolving();
        let wide = if is_full && !self.slots.inputs.contains(&path) {
            self.inputs.paths.shortened(path, 0)
        } else {
            path
        };
        self.slots.has_wide_store |= self.inputs.paths.is_within(wide);
        let paths = &self.inputs.paths;
        match wide == path {
            // Which variable it goes to is not known.
            true if paths.is_within(path) && paths.is_frame(paths.start_of(path)) => {
                let doubts = Flags::WIDENED | Flags::BLURRED;
                (object, name, value.touch_taints(|it| it.flags |= doubts))
            }
            true => (object, name, value),
            false if name == Sym::LEN => (Obj::input(wide), name, value),
            false => (
                Obj::input(wide),
                Sym::ANY,
                value.touch_taints(|it| it.flags |= self.limits.scattering()),
            ),
        }
    }

    pub(crate) fn slot(&mut self, object: Obj, name: Sym) -> usize {
        if let Some(slot) = self.slots.find(object, name) {
            return slot;
        }
        let unset = match (object.path(), name) {
            (
                _,
                Sym::ANY
                | Sym::KEYS
                | Sym::LEN
                | Sym::BASES
                | Sym::ENTRIES
                | Sym::OUTER
                | Sym::TAIL,
            ) => Value::default(),
            (Some(path), Sym::POINTEE) => self.input_value(path),
            (Some(path), _) => self.input_field(path, name),
            _ if object.is_fresh() && !matches!(object.kind, Kind::Declared(_)) => {
                let spread = self.stored(object, Sym::ENTRIES);
                spread.map_or(Atom::Null.into(), |spread| {
                    self.field(&spread, name, Span::default())
                })
            }
            _ if self.view.is_resolving() => Value::default(),
            _ => self.shared(object.kind, name),
        };
        let calls_before = self.calls;
        self.slots.add(
            object,
            Slot {
                name,
                unset,
                stored: SmallVec::new(),
                calls_before,
            },
        )
    }

    /// Says what a field holds on the paths that do not store in it.
    pub(crate) fn underlay(&mut self, object: Obj, name: Sym, value: &Value) {
        let slot = self.slot(object, name);
        self.slots.get_mut(slot).unset.join(value);
    }

    pub(crate) fn write(&mut self, slot: usize, mut value: Value, replace: bool) {
        self.work += 1 + value.taints().len() as u32;
        if self.function.captured.get(slot) != Some(&false) && !value.is_empty() {
            let stored = &mut self.slots.get_mut(slot).stored;
            if stored.len() >= 2 * self.view.limits.taints {
                let all = std::mem::take(stored).into_iter().collect();
                let all = self.bounded(all);
                self.slots.get_mut(slot).stored.push(all);
            }
            let stored = &mut self.slots.get_mut(slot).stored;
            stored.extend((stored.last() != Some(&value)).then(|| value.clone()));
        }
        if !replace {
            value = self
                .state
                .get(slot)
                .unwrap_or(&self.slots.get(slot).unset)
                .clone()
                .or(&value);
        }
        let value = self.bounded(value);
        self.state.set(slot, Some(value));
    }

    /// Makes an empty object, which replaces any that was made at the same place before.
    pub(crate) fn allocate(&mut self, object: Obj) -> Obj {
        for slot in self.slots.of(object) {
            self.state.set(slot, None);
        }
        object
    }

    /// Names a place in the function, so that edits elsewhere in the file do not rename it.
    pub(crate) fn place(&self, span: Span) -> u32 {
        digest(&(self.id, span.relative_to(self.function.span))) as u32 | 1
    }

    pub(crate) fn literal(&mut self, span: Span, shape: Shape) -> Obj {
        self.allocate(Obj::own(Kind::Literal(self.id, self.place(span), shape)))
    }

    /// The objects that a store in a value goes to.
    pub(crate) fn writable(&self, base: &Value) -> SmallVec<[Obj; 2]> {
        let object = |atom: &Atom| match *atom {
            Atom::Object(object) => Some(object).filter(|it| !it.is_type() && it.kind != Kind::Row),
            Atom::Input(path, false) => Some(Obj::input(path)),
            Atom::Func(function) => Some(Obj::statics(function.id)),
            Atom::Library(name, _)
                if !base.is_untrusted() && self.view.models.rows(name).source.is_none() =>
            {
                Some(Obj::shared(Kind::Library(name)))
            }
            _ => None,
        };
        base.atoms().iter().filter_map(object).collect()
    }

    /// Whether a value may be so many objects of other functions that it is hardly known.
    pub(crate) fn is_crowd(&self, value: &Value) -> bool {
        let most = self.view.limits.aliases;
        let is_state = |it: &Obj| it.ctx == Ctx::SHARED && it.kind.owner().is_some();
        value.atoms().len() > most && value.objects().filter(is_state).nth(most).is_some()
    }

    /// The objects that it has stored in and that other functions can reach in any case.
    pub(crate) fn visible_objects(&self) -> Vec<Obj> {
        let is_resolving = self.view.is_resolving();
        let is_visible = |object: &Obj| {
            object.is_shared()
                || (is_resolving && matches!(object.kind, Kind::Declared(_) | Kind::Input(_)))
        };
        let frame = (self.is_module || is_resolving).then_some(self.slots.frame);
        self.slots
            .objects()
            .iter()
            .copied()
            .filter(is_visible)
            .chain(frame)
            .collect()
    }

    /// A value's atoms as other functions know them.
    pub(crate) fn shareable(&mut self, value: &Value) -> Value {
        let shared = |atom: &Atom| match *atom {
            Atom::Func(closure) => Atom::function(closure.id),
            Atom::Bound(id, _) => Atom::function(id),
            Atom::Object(object) => Atom::Object(Obj {
                ctx: Ctx::SHARED,
                ..object
            }),
            Atom::Input(_, true) => Atom::Scalar,
            Atom::Input(..) | Atom::Collector(_) | Atom::Place(_) => Atom::Unknown,
            _ => atom.clone(),
        };
        let is_shared = |atom: &Atom| match atom {
            Atom::Func(closure) => closure.env == Ctx::SHARED,
            Atom::Object(object) => object.ctx == Ctx::SHARED,
            Atom::Bound(..) | Atom::Input(..) | Atom::Collector(_) | Atom::Place(_) => false,
            _ => true,
        };
        let mut atoms = match value.atoms().iter().all(is_shared) {
            true => value.untainted(),
            false => value.atoms().iter().map(shared).collect(),
        };
        for path in value.inputs() {
            atoms.join(&self.kinds(path).those(Atom::is_telling));
        }
        atoms
    }

    /// What a value refers to, with all its objects as one.
    pub(crate) fn without_objects(&mut self, value: &Value) -> Value {
        let is_kept = |atom: &Atom| !atom.is_object();
        let shared =
            self.shareable(&value.those(|it| !it.object().is_some_and(|it| it.is_fresh())));
        match shared.atoms().iter().all(is_kept) {
            true => shared,
            false => shared.those(is_kept).or(&Atom::Many(None).into()),
        }
        .or(&value.those(|it| it.object().is_some_and(|it| it.is_fresh())))
    }

    /// Whether anything that the run stored in one of its objects could resolve a call.
    pub(crate) fn holds_references(&mut self, object: Obj, seen: &mut FxHashSet<Obj>) -> bool {
        let models = self.view.models;
        seen.insert(object)
            && self.slots.all_stored(object).iter().any(|(_, stored)| {
                stored.atoms().iter().any(|atom| match *atom {
                    Atom::Object(held) if held.is_fresh() && held.kind.is_plain() => {
                        self.holds_references(held, seen)
                    }
                    Atom::Input(path, _) => self.kinds(path).may(Atom::is_definite),
                    Atom::Library(name, _) => !models.is_leaf(name),
                    _ => atom.is_definite(),
                })
            })
    }

    /// What a test does to the program's own state says nothing of the program.
    pub(crate) fn leaks_from_test(&self, cell: Cell) -> bool {
        let owner = match cell {
            _ if !self.file.is_test => return false,
            Cell::Field(kind, _) | Cell::Holders(kind) => kind.owner(),
            Cell::Assigned(id, _)
            | Cell::Param(id, _)
            | Cell::Return(id)
            | Cell::Entry(id)
            | Cell::Schema(id)
            | Cell::Overrides(id, _)
            | Cell::Members(id) => Some(id),
            _ => None,
        };
        !owner.is_some_and(|id| self.view.is_in_test(id))
    }
}
