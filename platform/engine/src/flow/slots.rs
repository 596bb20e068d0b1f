//! Numbers the variables and fields that one run stores in, so that a [`State`](super::state::State)
//! can hold their values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::domain::{Kind, Obj, PathId, Value, local_field};
use crate::ir::Sym;
use crate::link::FuncId;

pub(crate) struct Slots {
    /// The function's locals come first, as the fields of this object.
    pub(super) frame: Obj,
    locals: usize,
    all: Vec<Slot>,
    numbers: FxHashMap<(Obj, Sym), u32>,
    fields: FxHashMap<Obj, SmallVec<[u32; 4]>>,
    /// The objects that have a slot, in the order in which they got their first.
    objects: Vec<Obj>,
    /// Those of them that are inputs.
    pub(super) inputs: Vec<PathId>,
    /// Whether any of those stands for everything within a path.
    pub(super) has_wide_store: bool,
    /// The objects whose spreads are being read.
    pub(super) spreading: Vec<Obj>,
    /// The lists that were written with a first element, and have since only been added to.
    pub(super) headed: Vec<Obj>,
}

pub(super) struct Slot {
    pub(super) name: Sym,
    /// Its value on a path that has not written it.
    pub(super) unset: Value,
    /// Everything that the run has stored in it. Of a local, only if other functions can see it.
    pub(super) stored: SmallVec<[Value; 1]>,
    /// How many calls of the project's functions came before its first store.
    pub(super) calls_before: u32,
}

impl Slots {
    pub(super) fn new(function: FuncId, locals: usize) -> Self {
        let local = |index| Slot {
            name: local_field(index),
            unset: Value::default(),
            stored: SmallVec::new(),
            calls_before: 0,
        };
        Self {
            frame: Obj::own(Kind::Frame(function)),
            locals,
            all: (0..locals as u32).map(local).collect(),
            numbers: FxHashMap::default(),
            fields: FxHashMap::default(),
            objects: Vec::new(),
            inputs: Vec::new(),
            has_wide_store: false,
            spreading: Vec::new(),
            headed: Vec::new(),
        }
    }

    pub(super) fn find(&self, object: Obj, name: Sym) -> Option<usize> {
        match object == self.frame && name.0 < self.locals as u64 {
            true => Some(name.0 as usize),
            false if self.numbers.is_empty() => None,
            false => self.numbers.get(&(object, name)).map(|&slot| slot as usize),
        }
    }

    pub(super) fn add(&mut self, object: Obj, slot: Slot) -> usize {
        let number = self.all.len();
        self.numbers.insert((object, slot.name), number as u32);
        let fields = self.fields.entry(object).or_default();
        if fields.is_empty() {
            self.objects.push(object);
            self.inputs.extend(object.path());
        }
        fields.push(number as u32);
        self.all.push(slot);
        number
    }

    pub(super) fn get(&self, slot: usize) -> &Slot {
        &self.all[slot]
    }

    pub(super) fn get_mut(&mut self, slot: usize) -> &mut Slot {
        &mut self.all[slot]
    }

    pub(super) fn objects(&self) -> &[Obj] {
        &self.objects
    }

    /// The slots of an object, in the order in which they were first stored in.
    pub(super) fn of(&self, object: Obj) -> impl Iterator<Item = usize> {
        let locals = if object == self.frame { self.locals } else { 0 };
        let fields = self.fields.get(&object).into_iter().flatten();
        (0..locals).chain(fields.map(|&slot| slot as usize))
    }

    pub(crate) fn names(&self, object: Obj) -> SmallVec<[Sym; 8]> {
        self.of(object).map(|slot| self.all[slot].name).collect()
    }

    /// What the run has stored in each field of an object, on any path.
    pub(crate) fn all_stored(&self, object: Obj) -> Vec<(Sym, Value)> {
        let slots = self.of(object).map(|slot| &self.all[slot]);
        let slots = slots.filter(|slot| !slot.stored.is_empty());
        slots
            .map(|slot| (slot.name, slot.stored.iter().cloned().collect()))
            .collect()
    }

    pub(super) fn ever_stored(&self, object: Obj, name: Sym) -> Value {
        self.find(object, name)
            .into_iter()
            .flat_map(|slot| &self.all[slot].stored)
            .cloned()
            .collect()
    }
}
