//! What is known of the whole program, at no point in particular.
//!
//! The world is a map from keys to values that only grow. Runs read it and never write it: their
//! writes are merged after each tick, in a fixed order.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::agenda::Tick;
use super::digest;
use super::record::Record;
use super::taint::Taint;
use super::value::{Atom, Obj, ObjKind, Value};
use crate::ir::Sym;
use crate::link::FuncId;

/// Past this many sources, a cell takes only data that can do something new.
const MAX_ORIGINS: usize = 3;
/// See [`grow`].
const CROWD: usize = 3;
/// How many of the fields that runs store in one object are listed.
const MAX_FIELDS: usize = 48;

/// Something that holds values across functions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    /// A local that other functions can see.
    Var(FuncId, u32),
    Field(ObjKind, Sym),
    /// The functions, objects and library values that callers pass for a local.
    Param(FuncId, u32),
    Return(FuncId),
    /// How libraries call a function.
    Entry(FuncId),
}

/// A name for something that a run's outcome depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Key(#[serde(with = "postcard::fixint::le")] pub(super) u64);

impl Key {
    /// Everything that is written to a cell.
    pub(super) fn all(cell: Cell) -> Self {
        Self(digest(&cell))
    }

    /// What is written to the same cell by others than the function that made it.
    pub(super) fn foreign(self) -> Self {
        Self(!self.0)
    }

    /// The names of an object's fields, or of its tainted ones.
    pub(super) fn fields(object: ObjKind, tainted: bool) -> Self {
        Self(digest(&(u64::MAX - u64::from(tainted), object)))
    }

    /// A file's code. This key and the next two have no value in the world.
    pub(super) fn file(file: u32) -> Self {
        Self(digest(&(u64::MAX - 2, file)))
    }

    /// Which files export, or whether any imports, this name.
    pub(super) fn name(name: Sym) -> Self {
        Self(digest(&(u64::MAX - 3, name)))
    }

    pub(super) fn reach(function: FuncId) -> Self {
        Self(digest(&(u64::MAX - 4, function)))
    }
}

/// How much it matters to a cell's readers that it grew.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// One more list, map or constant.
    Minor,
    /// It may resolve a call, open a branch or bring data to a sink.
    Major,
}

/// What a run has put in a cell.
pub(super) struct Store {
    pub(super) cell: Cell,
    pub(super) value: Value,
    pub(super) foreign: bool,
}

/// An addition to one key.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Write {
    room: Room,
    value: Value,
}

/// What a key has room for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Room {
    Param,
    Return,
    Variable,
    Field,
    Fields,
    TaintedFields,
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    pub(super) value: Value,
    /// When it last had a [`Change`] of each weight or more.
    pub(super) changed: [Tick; 2],
}

impl Entry {
    /// Adds a write. Gives its weight, unless this tick has had a change as heavy.
    pub(super) fn merge(&mut self, write: &Write, now: Tick) -> Option<Change> {
        let change = grow(&mut self.value, write)?;
        let is_news = self.changed[change as usize] != now;
        self.changed[..=change as usize].fill(now);
        is_news.then_some(change)
    }
}

/// The world before a tick: the keys that are being solved, and the others as they were then in
/// an earlier solution.
#[derive(Clone, Copy)]
pub(super) struct World<'a> {
    pub(super) live: &'a FxHashMap<Key, Entry>,
    pub(super) earlier: Option<&'a Record>,
    pub(super) now: Tick,
}

impl<'a> World<'a> {
    pub(super) fn value(self, key: Key) -> Option<&'a Value> {
        let earlier = || self.earlier?.history(key)?.before(self.now);
        let entry = self.live.get(&key).or_else(earlier)?;
        (!entry.value.is_empty()).then_some(&entry.value)
    }

    pub(super) fn fields(self, key: Key) -> impl Iterator<Item = Sym> + use<'a> {
        let atoms = self.value(key).map_or(&[][..], Value::atoms);
        atoms.iter().filter_map(|atom| match atom {
            Atom::Field(name) => Some(*name),
            _ => None,
        })
    }

    /// The writes that a store comes to. Most stores bring nothing new, and are dropped here,
    /// while runs still go in parallel; `consulted` gets the keys that this depended on.
    pub(super) fn news(
        self,
        store: Store,
        writes: &mut Vec<(Key, Write)>,
        consulted: &mut Vec<Key>,
    ) {
        let all = Key::all(store.cell);
        let room = match store.cell {
            Cell::Param(..) => Room::Param,
            Cell::Return(_) => Room::Return,
            Cell::Var(..) | Cell::Entry(_) => Room::Variable,
            Cell::Field(..) => Room::Field,
        };
        let (known, before) = (self.value(all), writes.len());
        if let Cell::Field(object, name) = store.cell
            && name != Sym::EVERY
        {
            let newly_tainted = store.value.is_tainted() && !known.is_some_and(Value::is_tainted);
            let lists = [
                (Room::Fields, known.is_none()),
                (Room::TaintedFields, newly_tainted),
            ];
            for (room, _) in lists.into_iter().filter(|&(_, is_new)| is_new) {
                let value = Atom::Field(name).into();
                writes.push((
                    Key::fields(object, room != Room::Fields),
                    Write { room, value },
                ));
            }
        }
        let write = Write {
            room,
            value: store.value,
        };
        let foreign = store
            .foreign
            .then(|| (all.foreign(), self.value(all.foreign())));
        for (key, known) in std::iter::once((all, known)).chain(foreign) {
            consulted.push(key);
            let is_known = known.is_some_and(|known| {
                let mut grown = known.clone();
                grow(&mut grown, &write);
                grown == *known
            });
            writes.extend((!is_known).then(|| (key, write.clone())));
        }
        if let Cell::Field(object, name) = store.cell
            && object.is_summed()
            && writes.len() > before
            && !matches!(name, Sym::EVERY | Sym::LEN | Sym::BASES | Sym::KEYS)
        {
            let cell = Cell::Field(object, Sym::EVERY);
            self.news(
                Store {
                    cell,
                    value: write.value,
                    foreign: store.foreign,
                },
                writes,
                consulted,
            );
        }
    }
}

fn grow(value: &mut Value, write: &Write) -> Option<Change> {
    if let (Room::Fields | Room::TaintedFields, [name]) = (write.room, write.value.atoms()) {
        let is_new = value.atoms().len() < MAX_FIELDS && !value.has(name);
        return is_new.then(|| {
            value.push(name.clone());
            if write.room == Room::Fields {
                Change::Minor
            } else {
                Change::Major
            }
        });
    }
    // Readers may have left out a branch, or all that depends on the value.
    let was_exact = write.room != Room::Param && value.atoms().iter().all(Atom::is_constant);
    let was_unset = write.room == Room::Field && value.is_empty();
    // A cell that holds many things is a utility's, and one more tells its readers little.
    let is_crowded = value
        .atoms()
        .iter()
        .filter(|atom| atom.is_reference())
        .count()
        >= CROWD;
    let has_instance = (value.objects()).any(|object| matches!(object.kind, ObjKind::Instance(_)));
    let has_function = value.closures().next().is_some();
    let mut change = None;
    for atom in write.value.atoms() {
        if value.has(atom) {
            continue;
        }
        let atom = match has_room(write.room, value, atom) {
            true => atom.clone(),
            false if atom.is_scalar() => Atom::Scalar,
            false => Atom::Unknown,
        };
        let weight = match &atom {
            // Its readers took a field that nothing had set for unknown.
            atom if was_unset && !atom.is_reference() => Some(Change::Minor),
            _ if was_exact => Some(Change::Major),
            Atom::Object(Obj {
                kind: ObjKind::Literal(..) | ObjKind::Overlay(_),
                ..
            }) => Some(Change::Minor),
            Atom::Library(..) | Atom::Func(_) if is_crowded => Some(Change::Minor),
            // One more class or function in a cell that has one mostly leads to like code.
            Atom::Object(Obj {
                kind: ObjKind::Instance(_),
                ..
            }) if has_instance => Some(Change::Minor),
            Atom::Func(_) if has_function => Some(Change::Minor),
            atom if atom.is_reference() => Some(Change::Major),
            _ => (!value.has(&Atom::Unknown)).then_some(Change::Minor),
        };
        if value.add(atom) {
            change = change.max(weight);
        }
    }
    for taint in write.value.taints() {
        let is_news = !value.taints().iter().any(|known| known.covers(taint));
        // One taint for each origin keeps a cell that feeds itself finite.
        let grew = (is_news || value.taints().len() < MAX_ORIGINS)
            && value.add_taint_as(taint.clone(), Taint::has_same_origin);
        change = change.max((grew && is_news).then_some(Change::Major));
    }
    change
}

/// Whether a cell takes one more of an atom's kind. Every addition runs the cell's readers again,
/// and a cell that holds many things, as a utility's parameter does, says little of any.
fn has_room(room: Room, known: &Value, atom: &Atom) -> bool {
    let kind = |atom: &Atom| match atom {
        Atom::Object(object) => match object.kind {
            ObjKind::Instance(_) => 0,
            ObjKind::Relayed(..) => 4,
            _ => 1,
        },
        Atom::Func(_) => 2,
        _ if atom.is_constant() => 3,
        _ => 4,
    };
    let limits = match room {
        Room::Param => [3, 1, 2, 0, usize::MAX],
        Room::Return => [3, 2, 3, 4, usize::MAX],
        _ => [4, 3, usize::MAX, 4, usize::MAX],
    };
    let alike = known
        .atoms()
        .iter()
        .filter(|other| kind(other) == kind(atom));
    alike.count() < limits[kind(atom)]
}
