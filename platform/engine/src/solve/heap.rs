//! Variables and fields: this run's own in its state, everyone else's in the world.

use goosy_protocol::Mode;
use rustc_hash::FxHashSet;

use super::run::{Activation, Phase, Run};
use super::taint::{MAX_DOUBT, Move, Taint};
use super::value::{Atom, Closure, Ctx, Obj, ObjKind, Value};
use super::world::{Cell, Key, Store};
use crate::ir::{FunctionKind, Shape, Span, Sym};
use crate::link::{FuncId, Site};
use crate::models::Classes;

/// How much of an argument a model's `**` sees, nearest first.
const MAX_PARTS: usize = 256;
/// The steps for which `fast` mode follows a path that rests on a guess. Data that has spread
/// further has seldom really come there.
const FAR: u8 = 48;

/// A slot that other runs may care about.
pub(super) struct Slot {
    cell: Cell,
    ctx: Ctx,
    /// Its value on a path that has not written it.
    pub(super) unset: Value,
    /// Everything that the run has stored in it.
    stored: Value,
}

impl Run<'_> {
    /// Gives a function's locals their slots.
    pub(super) fn activate(&mut self, function: FuncId, env: Ctx) -> Ctx {
        let ctx = Ctx(self.activations.len() as u32);
        let start = self.slots.len();
        for (index, &captured) in (0..).zip(&self.program.function(function).captured) {
            let slot = || Slot {
                cell: Cell::Var(function, index),
                ctx,
                unset: Value::default(),
                stored: Value::default(),
            };
            self.slots
                .push((captured && ctx == Ctx::ROOT).then(|| Box::new(slot())));
        }
        self.activations.push(Activation {
            function,
            env,
            slots: start..self.slots.len(),
        });
        ctx
    }

    /// The slot of a local of the current function or one around it, if this run activated that.
    fn own_slot(&self, function: FuncId, index: u32) -> Option<usize> {
        let mut ctx = self.frame.ctx;
        while ctx != Ctx::SHARED {
            let activation = &self.activations[ctx.0 as usize];
            if activation.function == function {
                return Some(activation.slots.start + index as usize);
            }
            ctx = activation.env;
        }
        None
    }

    pub(super) fn load_var(&mut self, function: FuncId, index: u32) -> Value {
        let cell = Cell::Var(function, index);
        let Some(slot) = self.own_slot(function, index) else {
            return self
                .load(cell, Ctx::SHARED)
                .unwrap_or_else(|| self.read_expected(cell));
        };
        let mut value = self.state.get(slot).cloned().unwrap_or_default();
        if self.slots[slot].is_some() {
            value.join(&self.foreign(Key::all(cell)));
        }
        self.state
            .cleared
            .apply(if value.is_empty() && self.state.get(slot).is_none() {
                Value::unknown()
            } else {
                value
            })
    }

    pub(super) fn store_var(&mut self, function: FuncId, index: u32, value: Value) {
        self.at_large = value
            .taints()
            .iter()
            .fold(self.at_large, |all, taint| all | taint.classes);
        let slot = self.var_slot(function, index);
        self.write(slot, value, true);
    }

    pub(super) fn var_slot(&mut self, function: FuncId, index: u32) -> usize {
        self.own_slot(function, index)
            .unwrap_or_else(|| self.slot(Cell::Var(function, index), Ctx::SHARED))
    }

    /// What calls that were not followed may have stored in something of this run's own.
    fn foreign(&mut self, key: Key) -> Value {
        if !self.state.stale {
            return Value::default();
        }
        self.read(key.foreign())
            .map(Value::untainted)
            .unwrap_or_default()
    }

    fn load(&mut self, cell: Cell, ctx: Ctx) -> Option<Value> {
        let key = Key::all(cell);
        let own = self
            .slot_of
            .get(&(key, ctx))
            .and_then(|&slot| self.state.get(slot))
            .cloned();
        let value = match own {
            _ if ctx != Ctx::SHARED => own.unwrap_or_default().or(&self.foreign(key)),
            Some(value) => value,
            None => self.shared(cell, key),
        };
        (!value.is_empty()).then(|| self.state.cleared.apply(value))
    }

    fn shared(&mut self, cell: Cell, key: Key) -> Value {
        let mut value = self.read(key).cloned().unwrap_or_default();
        match cell {
            // Unrelated scripts use the same names, so only what gives a variable a type is shared.
            Cell::Field(ObjKind::Globals, Sym::ANY | Sym::KEYS | Sym::BASES) => {
                return Value::default();
            }
            Cell::Field(ObjKind::Globals, _) => {
                let is_typed = |atom: &Atom| {
                    matches!(
                        atom,
                        Atom::Library(..)
                            | Atom::Object(Obj {
                                kind: ObjKind::Instance(_),
                                ..
                            })
                    )
                };
                return value.those(is_typed).or(&Value::unknown());
            }
            Cell::Field(ObjKind::Statics(class), _)
                if self.program.language_of(class).enforces_types() => {}
            // A field can be set through a reference that was not resolved, so a flag in one decides nothing.
            Cell::Field(..) if value.surely(|atom| atom.is_scalar() || *atom == Atom::Null) => {
                value.widen()
            }
            _ => {}
        }
        value
    }

    pub(super) fn load_field(&mut self, object: Obj, name: Sym) -> Option<Value> {
        self.load(Cell::Field(object.kind, name), object.ctx)
    }

    /// Stores in a field; with `replace`, in place of what it held.
    pub(super) fn store_field(&mut self, object: Obj, name: Sym, value: Value, replace: bool) {
        self.note_holder(object, name, &value);
        let slot = self.slot(Cell::Field(object.kind, name), object.ctx);
        self.write(slot, value, replace);
    }

    /// Says what a field holds on the paths that do not store in it.
    pub(super) fn underlay(&mut self, object: Obj, name: Sym, value: &Value) {
        self.note_holder(object, name, value);
        let slot = self.slot(Cell::Field(object.kind, name), object.ctx);
        self.slots[slot]
            .iter_mut()
            .for_each(|slot| _ = slot.unset.join(value));
    }

    fn slot(&mut self, cell: Cell, ctx: Ctx) -> usize {
        let key = Key::all(cell);
        if let Some(&slot) = self.slot_of.get(&(key, ctx)) {
            return slot;
        }
        let unset = match cell {
            _ if ctx == Ctx::SHARED => self.shared(cell, key),
            Cell::Field(_, Sym::ANY | Sym::KEYS | Sym::LEN | Sym::BASES) => Value::default(),
            _ => Atom::Null.into(),
        };
        if let Cell::Field(kind, name) = cell {
            self.fields.entry(Obj { kind, ctx }).or_default().push(name);
        }
        self.slots.push(Some(Box::new(Slot {
            cell,
            ctx,
            unset,
            stored: Value::default(),
        })));
        self.slot_of.insert((key, ctx), self.slots.len() - 1);
        self.slots.len() - 1
    }

    pub(super) fn write(&mut self, slot: usize, mut value: Value, replace: bool) {
        let unset = self.slots[slot].as_mut().map(|known| {
            known.stored.join(&value);
            &known.unset
        });
        if !replace {
            value = self
                .state
                .get(slot)
                .or(unset)
                .cloned()
                .unwrap_or_default()
                .or(&value);
        }
        self.state.set(slot, Some(value));
    }

    /// Makes an empty object, which replaces any that this activation made at the same place.
    pub(super) fn allocate(&mut self, kind: ObjKind, ctx: Ctx) -> Obj {
        let object = Obj { kind, ctx };
        for &name in self.fields.get(&object).into_iter().flatten() {
            self.state.set(
                self.slot_of[&(Key::all(Cell::Field(kind, name)), ctx)],
                None,
            );
        }
        object
    }

    pub(super) fn literal(&mut self, site: Site, shape: Shape) -> Obj {
        self.allocate(ObjKind::Literal(self.spot(site), shape), self.frame.ctx)
    }

    /// A list of unknown length.
    pub(super) fn list_of(&mut self, site: Site, element: Value) -> Value {
        let list = self.literal(site, Shape::List);
        self.store_field(list, Sym::ANY, element, true);
        Atom::Object(list).into()
    }

    /// A list of known length, told apart from one that [`Self::list_of`] makes at the same site.
    pub(super) fn tuple_of(
        &mut self,
        site: Site,
        elements: impl IntoIterator<Item = Value>,
    ) -> Value {
        let span = Span {
            start: site.span.end,
            end: site.span.start,
        };
        let list = self.literal(Site { span, ..site }, Shape::List);
        self.store_field(list, Sym::LEN, Atom::Int(0).into(), true);
        elements
            .into_iter()
            .for_each(|element| self.push(list, element, true));
        Atom::Object(list).into()
    }

    /// The names under which an object holds data; of a shared one, optionally the tainted only.
    pub(super) fn field_names(&mut self, object: Obj, only_tainted: bool) -> Vec<Sym> {
        let mut names = self.own_names(object, usize::MAX);
        names.extend(self.others_names(object, only_tainted));
        self.steps += names.len() as u32;
        names
    }

    /// The first of the names under which this run has stored data in an object.
    pub(super) fn own_names(&self, object: Obj, most: usize) -> Vec<Sym> {
        let names = self.fields.get(&object).into_iter().flatten().copied();
        names.filter(holds_data).take(most).collect()
    }

    /// The names under which only other runs have.
    pub(super) fn others_names(&mut self, object: Obj, only_tainted: bool) -> Vec<Sym> {
        if object.ctx != Ctx::SHARED && (only_tainted || !self.state.stale) {
            return Vec::new();
        }
        let key = Key::fields(object.kind, only_tainted);
        self.depend_on(key);
        let slot = |name| (Key::all(Cell::Field(object.kind, name)), object.ctx);
        let names = self.world.fields(key).filter(holds_data);
        names
            .filter(|&name| !self.slot_of.contains_key(&slot(name)))
            .collect()
    }

    /// A value, and what the run has stored within it.
    pub(super) fn parts(&mut self, value: &Value) -> Vec<Value> {
        let (mut parts, mut seen, mut next) = (vec![value.clone()], FxHashSet::default(), 0);
        while let Some(part) = parts.get(next).filter(|_| parts.len() < MAX_PARTS).cloned() {
            next += 1;
            for object in part.objects().filter(|&object| seen.insert(object)) {
                let names = self.field_names(object, true);
                parts.extend(
                    names
                        .into_iter()
                        .filter_map(|name| self.load_field(object, name)),
                );
            }
        }
        parts
    }

    /// Tells the world of a value, once the run is over.
    pub(super) fn announce(&mut self, cell: Cell, value: Value) {
        if self.phase == Phase::Link && !value.is_empty() {
            self.stores.push(Store {
                cell,
                value,
                foreign: false,
            });
        }
    }

    /// Turns what the run stored, where others can reach it, into writes. Linking writes what
    /// values are; tracing writes the taint that they carry.
    pub(super) fn publish(&mut self, root: FuncId, result: Value) {
        let linking = self.phase == Phase::Link;
        let is_top_level = self.program.function(root).kind == FunctionKind::TopLevel;
        let mut pending = std::mem::take(&mut self.stores);
        if linking {
            pending.push(Store {
                cell: Cell::Return(root),
                value: result,
                foreign: false,
            });
        } else {
            // A caller that does not follow the call cannot tell the result's fields apart.
            let within = self
                .deep_taints(&result)
                .into_iter()
                .map(|taint| taint.doubted(1));
            let value = Value::default().with_taints(
                result
                    .taints()
                    .iter()
                    .cloned()
                    .chain(within)
                    .filter(|taint| self.is_worth_sharing(taint)),
            );
            self.stores.extend(value.is_tainted().then_some(Store {
                cell: Cell::Return(root),
                value,
                foreign: false,
            }));
        }
        for slot in self.slots.iter_mut().flatten() {
            let foreign = slot.ctx == Ctx::SHARED;
            if !linking && matches!(slot.cell, Cell::Field(ObjKind::Globals, _)) {
                continue;
            }
            if foreign || (matches!(slot.cell, Cell::Var(..)) && (linking || is_top_level)) {
                let never_own = matches!(
                    slot.cell,
                    Cell::Field(
                        ObjKind::Statics(_) | ObjKind::Library(_) | ObjKind::Globals,
                        _
                    )
                );
                pending.push(Store {
                    cell: slot.cell,
                    value: std::mem::take(&mut slot.stored),
                    foreign: foreign && !never_own,
                });
            }
        }
        while let Some(Store {
            cell,
            value,
            foreign,
        }) = pending.pop()
        {
            for object in value.objects().filter(|object| object.ctx != Ctx::SHARED) {
                for name in self.fields.remove(&object).unwrap_or_default() {
                    let cell = Cell::Field(object.kind, name);
                    let slot = self.slots[self.slot_of[&(Key::all(cell), object.ctx)]].take();
                    pending.extend(slot.map(|slot| Store {
                        cell,
                        value: slot.stored,
                        foreign: false,
                    }));
                }
            }
            let value: Value = match linking {
                true => {
                    let (atoms, known) = (value.atoms().iter().map(shareable), self.implied(cell));
                    atoms.filter(|atom| Some(atom) != known.as_ref()).collect()
                }
                // Whether the reader runs after this write, and on this object, is a guess.
                false => {
                    let doubted = value.taints().iter().map(|taint| taint.clone().doubted(1));
                    Value::default().with_taints(doubted.filter(|taint| {
                        self.is_worth_sharing(taint) && taint.classes.meets(Classes::ALL)
                    }))
                }
            };
            if !value.is_empty() && !self.leaks_from_test(root, cell) {
                self.stores.push(Store {
                    cell,
                    value,
                    foreign,
                });
            }
        }
    }

    /// What a cell's readers assume without being told: that a method is called on its own class.
    fn implied(&self, cell: Cell) -> Option<Atom> {
        match cell {
            Cell::Param(id, local) if self.program.function(id).this == Some(local) => {
                Some(self.own_receiver(id))
            }
            _ => None,
        }
    }

    /// What a test does to the program's own state says nothing of the program.
    fn leaks_from_test(&self, writer: FuncId, cell: Cell) -> bool {
        let owner = match cell {
            Cell::Field(ObjKind::Literal(spot, _) | ObjKind::Overlay(spot), _) => {
                Some(spot.function)
            }
            Cell::Var(id, _)
            | Cell::Param(id, _)
            | Cell::Return(id)
            | Cell::Entry(id)
            | Cell::Field(ObjKind::Instance(id) | ObjKind::Statics(id), _) => Some(id),
            Cell::Field(..) => None,
        };
        self.program.is_in_test(writer) && !owner.is_some_and(|id| self.program.is_in_test(id))
    }

    /// In `fast` mode a guess is never reported, so nothing is spent on following one.
    pub(super) fn is_worth_following(&self, taint: &Taint) -> bool {
        let is_far = taint.trail.length > FAR && taint.doubt > 0;
        (taint.doubt + u8::from(taint.trail.source.is_unknown_caller()) < MAX_DOUBT && !is_far)
            || self.mode == Mode::Deep
    }

    fn is_worth_sharing(&self, taint: &Taint) -> bool {
        taint.doubt < MAX_DOUBT
            && (taint.doubt == 0 || taint.trail.length <= FAR / 3)
            && !taint.relayed
            && !taint.trail.source.is_unknown_caller()
            && taint.classes.meets(Classes::ALL | Classes::RANDOM)
    }

    /// Notes in a value's trails that it passed `span`.
    pub(super) fn moved(&self, value: Value, step: Move, span: Span) -> Value {
        value.map_taints(|taint| taint.moved(step, self.site(span)))
    }
}

fn holds_data(name: &Sym) -> bool {
    !matches!(*name, Sym::LEN | Sym::BASES)
}

fn shareable(atom: &Atom) -> Atom {
    match atom {
        Atom::Func(Closure { id, .. }) => Atom::function(*id, Ctx::SHARED),
        Atom::Object(object) => Atom::Object(Obj::shared(object.kind)),
        Atom::Collector(_) | Atom::Place(_) => Atom::Unknown,
        other => other.clone(),
    }
}
