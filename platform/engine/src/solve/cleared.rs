//! What checks have shown of untrusted data.
//!
//! A guard clears an identity rather than a variable, so it holds for aliases, for what was built
//! from the data, and across calls.

use std::sync::Arc;

use smallvec::SmallVec;

use super::taint::Taint;
use super::value::Value;
use crate::ir::Sym;
use crate::models::Classes;

/// The fields of a parsed address that say where it leads.
const HOST_FIELDS: [Sym; 4] = [
    Sym::of("host"),
    Sym::of("hostname"),
    Sym::of("netloc"),
    Sym::of("origin"),
];

/// For some identities, the classes that checks have ruled out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Cleared(Option<Arc<Vec<(u64, Classes)>>>);

impl Cleared {
    /// Stands for the response being written, which a content type can make harmless.
    const RESPONSE: u64 = 0;
    /// Later checks are dropped past this many, which errs towards reporting.
    const MAX: usize = 128;

    /// Clears the data in `value`. A check of an address's host holds for the address too.
    pub(super) fn of(value: &Value, classes: Classes) -> Self {
        let mut cleared = Self::default();
        // A value that is either some data or a part of it shows nothing about the other parts.
        for taint in value.taints() {
            let is_part = |part: &&Taint| {
                part.id != taint.id && part.trail.identities().any(|id| id == taint.id)
            };
            let classes = value
                .taints()
                .iter()
                .filter(is_part)
                .fold(classes, |left, part| left - part.classes);
            cleared.add(taint.id, classes);
            // Any test of a part of an upload, its extension or its type, is a test of the upload.
            if taint.classes.meets(Classes::UPLOAD)
                && (classes == Classes::ALL || classes.meets(Classes::UPLOAD))
            {
                taint
                    .trail
                    .identities()
                    .for_each(|id| cleared.add(id, Classes::UPLOAD));
            }
            if classes.meets(Classes::HOST) && HOST_FIELDS.contains(&Sym(taint.trail.derivation)) {
                taint
                    .trail
                    .identities()
                    .take(3)
                    .for_each(|id| cleared.add(id, Classes::HOST));
            }
        }
        cleared
    }

    pub(super) fn response(classes: Classes) -> Self {
        Self(Some(Arc::new(vec![(Self::RESPONSE, classes)])))
    }

    pub(super) fn for_response(&self) -> Classes {
        self.get(Self::RESPONSE)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Sorted.
    fn entries(&self) -> &[(u64, Classes)] {
        self.0.as_ref().map_or(&[], |entries| entries)
    }

    fn get(&self, id: u64) -> Classes {
        let found = self.entries().binary_search_by_key(&id, |entry| entry.0);
        found.map_or(Classes::NONE, |at| self.entries()[at].1)
    }

    fn add(&mut self, id: u64, classes: Classes) {
        if (classes - self.get(id)).is_empty() {
            return;
        }
        let entries = Arc::make_mut(self.0.get_or_insert_default());
        match entries.binary_search_by_key(&id, |entry| entry.0) {
            Ok(at) => entries[at].1 = entries[at].1 | classes,
            Err(at) => entries.insert(at, (id, classes)),
        }
    }

    pub(super) fn extend(&mut self, other: &Self) {
        if self.is_empty() {
            *self = other.clone();
        } else if self != other && self.entries().len() < Self::MAX {
            (other.entries().iter()).for_each(|&(id, classes)| self.add(id, classes));
        }
    }

    /// What both have ruled out.
    pub(super) fn common(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let both = (self.entries().iter()).map(|&(id, classes)| (id, classes & other.get(id)));
        let both: Vec<_> = both.filter(|(_, classes)| !classes.is_empty()).collect();
        Self((!both.is_empty()).then(|| Arc::new(both)))
    }

    /// Takes from `value` what has been ruled out for its data, or for what that was made from.
    #[inline]
    pub(super) fn apply(&self, value: Value) -> Value {
        if self.is_empty() || !value.is_tainted() {
            value
        } else {
            self.take_from(value)
        }
    }

    fn take_from(&self, value: Value) -> Value {
        // Most identities are told from all that are cleared by one bit.
        let bit = |id: u64| 1_u128 << (id % 128);
        let bits = (self.entries().iter()).fold(0, |all, &(id, _)| all | bit(id));
        let ruled_out = |taint: &Taint| {
            let identities = taint.trail.identities().filter(|&id| bits & bit(id) != 0);
            identities.fold(Classes::NONE, |all, id| all | self.get(id))
                & (taint.classes | taint.escaped)
        };
        let ruled_out: SmallVec<[_; 8]> = value.taints().iter().map(ruled_out).collect();
        if ruled_out.iter().all(|classes| classes.is_empty()) {
            return value;
        }
        let mut ruled_out = ruled_out.into_iter();
        value.map_taints(|taint| taint.clone().without(ruled_out.next().unwrap_or_default()))
    }
}
