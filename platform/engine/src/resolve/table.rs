//! What is known of the whole program, at no point in particular.
//!
//! The table maps keys to values that only grow. Runs read it and never write it: their writes are
//! merged between rounds, in a fixed order.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Flags, Input, Key, Kind, Limits, Taint, Value};
use crate::files::Language;
use crate::ir::Sym;
use crate::link::{Fact, FuncId};

/// Something that holds values across functions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Cell {
    Field(Kind, Sym),
    /// What other functions store in a variable of this one.
    Assigned(FuncId, Sym),
    /// What callers pass for a local.
    Param(FuncId, u32),
    Return(FuncId),
    /// How libraries call a function.
    Entry(FuncId),
    /// The schemas by which they check what they give it.
    Schema(FuncId),
    /// What the classes below a class have under a name.
    Overrides(FuncId, Sym),
    /// The names of a class's members, in order.
    Members(FuncId),
    /// Every class's method of this name.
    Methods(Language, Sym),
    /// Whether there is any.
    IsMethod(Language, Sym),
    /// Whether any of those stores an argument in its receiver.
    Keeps(Language, Sym),
    /// The sources' data that any of those returns.
    Results(Language, Sym),
    /// The data that calls by its name give to one input of a method, or to any.
    Dispatched(FuncId, Option<Input>),
    /// Whether any function uses the script's variable of this name.
    IsGlobal(Sym),
    /// The objects in whose fields a list or map is.
    Holders(Kind),
    /// A function's summary. This cell and the next two have only a stamp.
    Summary(FuncId),
    /// A function's place in the call graph.
    Standing(FuncId),
    /// A function's own latest run, where that is joined with the next.
    Previous(FuncId),
}

impl From<Cell> for Key {
    fn from(cell: Cell) -> Self {
        Self(digest(&cell) | 1)
    }
}

impl From<Fact> for Key {
    fn from(fact: Fact) -> Self {
        Self(digest(&fact) & !1)
    }
}

/// An addition to one cell.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) key: Key,
    pub(crate) atoms: Value,
    /// Whether readers take the cell's constants to be all that it can hold.
    pub(crate) is_exact: bool,
    /// Whether the cell takes only a few objects and functions from it. A utility is passed
    /// everything, and its callers must not get back each other's.
    pub(crate) is_limited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Growth {
    /// Nothing that a reader would act on.
    None,
    Wakes,
}

#[derive(Default)]
pub(crate) struct Table {
    entries: FxHashMap<Key, Entry>,
    /// The atoms of the large cells, for quick tests.
    indices: FxHashMap<Key, FxHashSet<Atom>>,
}

#[derive(Default)]
struct Entry {
    value: Value,
    /// A digest of all that it holds.
    stamp: u64,
}

impl Table {
    /// A cell with this many atoms gets an index.
    const LARGE: usize = 24;

    pub(crate) fn value(&self, key: Key) -> Option<&Value> {
        let value = &self.entries.get(&key)?.value;
        (!value.is_empty()).then_some(value)
    }

    /// A digest of what these keys hold now.
    pub(crate) fn stamp(&self, keys: &[Key]) -> u64 {
        let stamp = |key| self.entries.get(key).map_or(0, |entry| entry.stamp);
        keys.iter().fold(0, |all, key| digest(&(all, stamp(key))))
    }

    pub(crate) fn add_stamp(&mut self, key: Key, stamp: u64) {
        let entry = self.entries.entry(key).or_default();
        entry.stamp = entry.stamp.wrapping_add(stamp);
    }

    pub(crate) fn set_stamp(&mut self, key: Key, stamp: u64) -> Growth {
        match std::mem::replace(&mut self.entries.entry(key).or_default().stamp, stamp) == stamp {
            true => Growth::None,
            false => Growth::Wakes,
        }
    }

    pub(crate) fn merge(&mut self, write: &Write, limits: &Limits) -> Growth {
        let is_counted =
            |atom: &Atom| atom.is_many() || (atom.is_reference() && !atom.is_library());
        if !write.is_limited || !write.atoms.may(is_counted) {
            return self.add(write.key, &write.atoms, write.is_exact, limits);
        }
        let (rest, known) = (
            write.key.overflow(),
            self.value(write.key).map_or(&[][..], Value::atoms),
        );
        let own = known
            .iter()
            .filter(|it| is_counted(it))
            .take(limits.references + 1)
            .count();
        let mut new = write
            .atoms
            .atoms()
            .iter()
            .filter(|it| is_counted(it) && (own > limits.references || !known.contains(it)));
        if own <= limits.references
            && new.nth(limits.references - own).is_none()
            && !known.contains(&Atom::Many(Some(rest)))
        {
            return self.add(write.key, &write.atoms, write.is_exact, limits);
        }
        let first = &known[..known.len().min(Self::LARGE)];
        let extra = write
            .atoms
            .those(|it| is_counted(it) && !first.contains(it));
        let mut kept = write.atoms.those(|it| !is_counted(it));
        if !extra.is_empty() {
            self.add(rest, &extra, false, limits);
            kept.add(Atom::Many(Some(rest)));
        }
        self.add(write.key, &kept, write.is_exact, limits)
    }

    fn add(&mut self, key: Key, atoms: &Value, is_exact: bool, limits: &Limits) -> Growth {
        let Entry { value, stamp } = self.entries.entry(key).or_default();
        let was_exact = is_exact && !value.has(&Atom::Unknown);
        let mut growth = Growth::None;
        for atom in atoms.atoms() {
            let is_full =
                || value.atoms().iter().filter(|it| it.is_constant()).count() >= limits.constants;
            let atom = match atom.is_constant() && !value.has(atom) && is_full() {
                true if atom.is_scalar() => &Atom::Scalar,
                true => &Atom::Several,
                false => atom,
            };
            let is_new = match value.atoms().len() {
                ..Self::LARGE => !value.has(atom),
                _ => {
                    let index = self.indices.entry(key);
                    let index = index.or_insert_with(|| value.atoms().iter().cloned().collect());
                    !index.contains(atom) && index.insert(atom.clone())
                }
            };
            if is_new {
                value.push(atom.clone());
                *stamp = digest(&(*stamp, atom));
                if was_exact || atom.is_telling() || matches!(atom, Atom::Input(..)) {
                    growth = Growth::Wakes;
                }
            }
        }
        growth
    }

    /// Leaves untrusted data in a cell. Gives whether it is there as itself, and if that is news.
    pub(crate) fn share(&mut self, key: Key, taint: Taint, limits: &Limits) -> Growth {
        let Entry { value, stamp } = self.entries.entry(key).or_default();
        let mut taints = value.taints().to_vec();
        let is_alike = |known: &Taint| {
            // Each has one trace, which must be a way that does all that it is said to.
            let harms = |it: &Taint| (it.classes & Classes::ALL, it.has(Flags::WIDENED));
            known.is_joinable(&taint) && harms(known) == harms(&taint)
        };
        let is_covered = |known: &Taint| known.is_joinable(&taint) && known.covers(&taint);
        if taints.iter().filter(|it| is_covered(it)).count() >= limits.shared_sources {
            return Growth::None;
        }
        let is_full = taints.iter().filter(|it| is_alike(it)).count() >= limits.shared_sources;
        let same = taints
            .iter()
            .position(|known| known.origin == taint.origin && is_alike(known));
        match same.or(taints.iter().rposition(is_alike).filter(|_| is_full)) {
            Some(at) if taints[at].covers(&taint) => return Growth::None,
            Some(at) => taints[at] = taints[at].joined(&taint),
            None => taints.push(taint),
        }
        *stamp = digest(&(*stamp, taint, taint.trail));
        *value = std::mem::take(value).with_taints(taints);
        Growth::Wakes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_keeps_every_reference_and_widens_its_constants() {
        let (mut table, key, limits) = (Table::default(), Key(1), Limits::LEAST);
        let mut merge = |atoms| {
            table.merge(
                &Write {
                    key,
                    atoms,
                    is_exact: false,
                    is_limited: false,
                },
                &limits,
            )
        };
        let members = || (0..100).map(|name| Atom::Member(Sym(name))).collect();
        assert_eq!(merge(members()), Growth::Wakes);
        assert_eq!(merge(members()), Growth::None);
        assert_eq!(merge(Value::text("a").or(&Value::text("b"))), Growth::None);
        let atoms = table.value(key).map_or(&[][..], Value::atoms);
        assert_eq!(atoms[100..], [Atom::Str("a".into()), Atom::Several]);
    }
}
