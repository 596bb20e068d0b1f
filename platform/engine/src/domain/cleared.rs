//! What checks have shown of data.
//!
//! A guard clears an identity rather than a variable, so it holds for aliases, for what was built
//! from the data, and across calls.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::class::{Classes, Removed};

/// For some identities, the classes that checks have ruled out, and what they have shown to be lacking.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Cleared(Option<Arc<Vec<Entry>>>);

pub(crate) type Entry = (u64, Classes, Removed);

impl Cleared {
    /// Stands for the response being written, which a content type can make harmless.
    const RESPONSE: u64 = 0;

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

    pub(super) fn get(&self, id: u64) -> Entry {
        let found = self.entries().binary_search_by_key(&id, |entry| entry.0);
        found.map_or((id, Classes::NONE, Removed::default()), |at| {
            self.entries()[at]
        })
    }

    pub(crate) fn add(&mut self, id: u64, classes: Classes) {
        self.add_entry((id, classes, Removed::default()));
    }

    pub(super) fn add_entry(&mut self, (id, classes, removed): Entry) {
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

    /// The entries that have changed since `earlier`.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        self.those(|id, _| earlier.get(id) != self.get(id))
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Root;
    use crate::domain::{Move, Taint, Trails, Value};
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
