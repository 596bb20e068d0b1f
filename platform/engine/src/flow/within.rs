//! The data in a value at any depth.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::memory::Memory;
use crate::class::Classes;
use crate::domain::{Atom, Flags, Obj, Origin, PathId, Taint, Value, holds_data};
use crate::ir::{Span, Sym};

impl Memory<'_> {
    /// The data of a value and of everything in it.
    pub(crate) fn data_within(&mut self, value: &Value) -> Value {
        if self.view.is_resolving() {
            return Value::default();
        }
        if !value.may(|atom| matches!(atom, Atom::Object(_) | Atom::Input(_, false))) {
            return value.data();
        }
        let mut data = Value::default();
        let mut room = 4 * self.limits.taints;
        let doubt = if value.is_script_variables() {
            Flags::BLURRED
        } else {
            Flags::empty()
        };
        self.walk_keys(value, |memory, part, keys| {
            for &taint in part.taints() {
                data.add_taint(memory.deepened(taint).under(keys).with(doubt));
            }
            // What could not be made smaller is not tried again at once.
            if data.taints().len() >= room {
                data = memory.bounded(std::mem::take(&mut data));
                room = room.max(2 * data.taints().len());
            }
        });
        self.bounded(data)
    }

    /// A value as far as it is more than text, and so has keys that its sender may choose.
    pub(crate) fn as_map(&mut self, value: &Value) -> Value {
        let narrow = |atom: &Atom| match *atom {
            Atom::Input(path, false) => Some(Atom::Input(
                self.inputs
                    .paths
                    .field(path, Sym::MAP, self.limits.path_depth),
                false,
            )),
            Atom::Object(_) => Some(atom.clone()),
            _ => None,
        };
        let mut map: Value = value.atoms().iter().filter_map(narrow).collect();
        for &taint in value.taints() {
            if taint.exact_path().is_some() {
                map.add_taint(self.part(taint, Sym::MAP, Sym::MAP.0, Span::default()));
            } else if taint.path().is_none()
                && (taint.has(Flags::WHOLE) || taint.classes.meets(Classes::STRUCTURAL))
            {
                map.add_taint(taint);
            }
        }
        map
    }

    /// Makes the data of an input stand for that of everything in the input.
    fn deepened(&mut self, taint: Taint) -> Taint {
        match taint.exact_path().filter(|_| !taint.has(Flags::CHOSE)) {
            Some(path) => Taint {
                origin: Origin::Input(self.inputs.paths.within(path)),
                ..taint
            },
            None => taint,
        }
    }

    /// One value that stands for a value and for everything in it.
    pub(crate) fn everything_in(&mut self, value: &Value) -> Value {
        let inputs: Value = value
            .inputs()
            .map(|it| Atom::Input(self.inputs.paths.within(it), false))
            .collect();
        self.data_within(value)
            .or(&inputs)
            .or(&value.those(Atom::is_function))
            .or(&Value::unknown())
    }

    /// Visits a value and what is stored within it, nearest first.
    pub(crate) fn walk(&mut self, value: &Value, mut visit: impl FnMut(&mut Self, &Value)) {
        self.walk_keys(value, |memory, part, _| visit(memory, part));
    }

    /// The same, each part with the groups of the keys that lead to it.
    fn walk_keys(&mut self, value: &Value, mut visit: impl FnMut(&mut Self, &Value, Flags)) {
        visit(self, value, Flags::empty());
        let (mut walk, mut next) = (Walk::default(), 0);
        walk.add(self, value, Flags::empty());
        while let Some(&object) = walk.objects.get(next) {
            let above = walk.keys[next];
            next += 1;
            for slot in SmallVec::<[_; 8]>::from_iter(self.slots.of(object)) {
                let name = self.slots.get(slot).name;
                let is_telling = |part: &&Value| holds_data(name) && !part.is_empty();
                if let Some(part) = self.state.get(slot).filter(is_telling) {
                    let part = self.checked(part.clone());
                    let keys = if object.is_list() {
                        above
                    } else {
                        above | Flags::of_key(name)
                    };
                    self.work += 1 + part.taints().len() as u32;
                    visit(self, &part, keys);
                    walk.add(self, &part, keys);
                }
            }
            if object.path().is_none()
                && !self.view.is_resolving()
                && let Some(part) = self.load(object, Sym::WITHIN)
            {
                visit(self, &part, Flags::empty());
            }
        }
    }
}

/// The objects that a walk has come to.
#[derive(Default)]
struct Walk {
    objects: SmallVec<[Obj; 8]>,
    /// For each, the groups of the keys that lead to it.
    keys: SmallVec<[Flags; 8]>,
    seen: FxHashSet<Obj>,
    inputs: SmallVec<[PathId; 4]>,
}

impl Walk {
    /// Adds a value's objects, and the parts of its inputs that the run has stored in.
    fn add(&mut self, memory: &Memory<'_>, value: &Value, keys: Flags) {
        value.objects().for_each(|object| self.add_object(object));
        let (paths, written) = (&memory.inputs.paths, &memory.slots.inputs);
        for start in value
            .inputs()
            .filter(|_| !written.is_empty())
            .map(|it| paths.start_of(it))
        {
            if !self.inputs.contains(&start) {
                self.inputs.push(start);
                let is_below = |other: &&PathId| paths.prefixes(**other).any(|it| it == start);
                written
                    .iter()
                    .filter(is_below)
                    .for_each(|&it| self.add_object(Obj::input(it)));
            }
        }
        self.keys.resize(self.objects.len(), keys);
    }

    fn add_object(&mut self, object: Obj) {
        let is_new = match self.objects.split_at_checked(self.objects.inline_size()) {
            Some((first, _)) => !first.contains(&object) && self.seen.insert(object),
            None => !self.objects.contains(&object),
        };
        self.objects.extend(is_new.then_some(object));
    }
}
