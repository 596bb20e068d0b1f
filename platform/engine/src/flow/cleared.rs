//! What checks have shown of data.
//!
//! A guard clears an identity rather than a variable, so it holds for aliases, for what was built
//! from the data, and across calls.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::taint::{Flags, Taint};
use super::trail::Trails;
use super::value::Value;
use crate::checks::implied;
use crate::models::Classes;
use crate::models::Removed;

/// For some identities, the classes that checks have ruled out, and what they have shown to be lacking.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Cleared(Option<Arc<Vec<Entry>>>);

type Entry = (u64, Classes, Removed);

impl Cleared {
    /// Stands for the response being written, which a content type can make harmless.
    const RESPONSE: u64 = 0;

    /// Clears the data in `value`.
    pub(crate) fn of(value: &Value, classes: Classes, trails: &Trails) -> Self {
        let mut cleared = Self::default();
        let is_itself = |taint: &&Taint| !taint.has(Flags::CHOSE | Flags::WIDENED);
        for taint in value.taints().iter().filter(is_itself) {
            // A value that is either some data or a part of it shows nothing about the other parts.
            let is_part = |part: &&Taint| {
                part.id != taint.id && trails.identities(part).any(|id| id == taint.id)
            };
            let parts = value.taints().iter().filter(is_part);
            let mut classes = parts.fold(classes, |left, part| left - part.classes);
            if classes.meets(Classes::UNCONFINED) && taint.has(Flags::NORMALIZED) {
                classes = classes | Classes::PATH;
            }
            cleared.add(taint.id, classes);
            let (all, originals) = implied(taint, trails.last_derivation(taint), classes);
            trails
                .identities(taint)
                .filter(|_| !all.is_empty())
                .for_each(|id| cleared.add(id, all));
            trails
                .originals(taint)
                .filter(|_| !originals.is_empty())
                .for_each(|(id, _)| cleared.add(id, originals));
        }
        cleared
    }

    /// Shows that the data in `value` lacks these. Several such checks may rule out what none does alone.
    pub(crate) fn lacking(value: &Value, removed: Removed) -> Self {
        let mut cleared = Self::default();
        for taint in value
            .taints()
            .iter()
            .filter(|it| !it.has(Flags::CHOSE | Flags::WIDENED))
        {
            cleared.add_entry((taint.id, Classes::NONE, removed));
        }
        cleared
    }

    /// Shows that the paths of which `value` is the start lie in a folder of the program's.
    pub(crate) fn confining(value: &Value, trails: &Trails) -> Self {
        let mut cleared = Self::default();
        for taint in value
            .taints()
            .iter()
            .filter(|it| it.classes.meets(Classes::TRAVERSAL))
        {
            let own = (taint.id, taint.has(Flags::NORMALIZED));
            for (id, is_normalized) in trails.originals(taint).chain([own]) {
                match is_normalized {
                    true => cleared.add(id, Classes::PATH),
                    false if taint.path().is_some() => cleared.add(id, Classes::UNCONFINED),
                    false => {}
                }
            }
        }
        cleared
    }

    pub(crate) fn response(classes: Classes) -> Self {
        Self(Some(Arc::new(vec![(
            Self::RESPONSE,
            classes,
            Removed::default(),
        )])))
    }

    pub(crate) fn for_response(&self) -> Classes {
        self.get(Self::RESPONSE).1
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Sorted.
    pub(crate) fn entries(&self) -> &[Entry] {
        self.0.as_ref().map_or(&[], |entries| entries)
    }

    fn get(&self, id: u64) -> Entry {
        let found = self.entries().binary_search_by_key(&id, |entry| entry.0);
        found.map_or((id, Classes::NONE, Removed::default()), |at| {
            self.entries()[at]
        })
    }

    pub(crate) fn add(&mut self, id: u64, classes: Classes) {
        self.add_entry((id, classes, Removed::default()));
    }

    fn add_entry(&mut self, (id, classes, removed): Entry) {
        let known = self.get(id);
        let mut entry = (id, known.1 | classes, known.2.and(removed));
        if entry.2 != known.2 {
            entry.1 = entry.1 | entry.2.ruled_out();
        }
        if entry != known {
            let entries = Arc::make_mut(self.0.get_or_insert_default());
            match entries.binary_search_by_key(&id, |entry| entry.0) {
                Ok(at) => entries[at] = entry,
                Err(at) => entries.insert(at, entry),
            }
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        if self.is_empty() {
            *self = other.clone();
        } else if self != other {
            other
                .entries()
                .iter()
                .for_each(|&entry| self.add_entry(entry));
        }
    }

    /// The entries that pass a test.
    pub(crate) fn those(&self, mut test: impl FnMut(u64, Classes) -> bool) -> Self {
        Self::sorted(
            self.entries()
                .iter()
                .copied()
                .filter(|entry| test(entry.0, entry.1))
                .collect(),
        )
    }

    fn sorted(entries: Vec<Entry>) -> Self {
        Self((!entries.is_empty()).then(|| Arc::new(entries)))
    }

    /// What both have ruled out.
    pub(crate) fn common(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let both = self.entries().iter().map(|&(id, classes, removed)| {
            let other = other.get(id);
            (id, classes & other.1, removed.common(other.2))
        });
        Self::sorted(
            both.filter(|it| !it.1.is_empty() || it.2 != Removed::default())
                .collect(),
        )
    }

    /// Takes from `value` what has been ruled out for its data, or for what that was made from.
    #[inline]
    pub(crate) fn apply(&self, value: Value, trails: &Trails) -> Value {
        if self.is_empty() || !value.is_tainted() {
            return value;
        }
        let is_changed = |taint: &Taint| self.ruled_out(taint, trails).meets(taint.harms());
        match value.taints().iter().any(is_changed) {
            true => value.map_taints(|taint| taint.without(self.ruled_out(&taint, trails))),
            false => value,
        }
    }

    fn ruled_out(&self, taint: &Taint, trails: &Trails) -> Classes {
        trails
            .identities(taint)
            .fold(Classes::NONE, |all, id| all | self.get(id).1)
    }
}

impl Taint {
    fn harms(&self) -> Classes {
        self.classes | (self.escaped - Classes::LATENT)
    }
}

#[cfg(test)]
mod tests {
    use super::super::input::Root;
    use super::super::trail::Move;
    use super::*;
    use crate::ir::Span;

    #[test]
    fn a_check_holds_for_what_is_built_from_the_data_and_not_for_its_siblings() {
        let (mut trails, span) = (Trails::default(), Span { start: 1, end: 2 });
        let whole = trails.start(
            Taint::from_input(Root::Receiver.path(), 0),
            Move::Enter,
            span,
        );
        let [checked, other] = [1, 2].map(|key| trails.derived(whole, Move::Part, span, key));
        let built = trails.derived(checked, Move::Build, span, 3);
        let cleared = Cleared::of(&Value::carrying([checked]), Classes::ALL, &trails);
        let is_left = |taint| {
            cleared
                .apply(Value::carrying([taint]), &trails)
                .is_tainted()
        };
        assert_eq!([built, other, whole].map(is_left), [false, true, true]);
    }
}
