//! From a check of one element to a check of all.
//!
//! Each read of an element has an identity of its own, so that a check of one says nothing of the
//! next. All are made from one identity that stands for every element, and a check that is known to
//! have been made of each clears that.

use super::cleared::Cleared;
use super::fields::is_segments;
use super::input::derived_identity;
use super::taint::Flags;
use super::trail::{Move, Step, Trails};
use super::value::Value;
use crate::class::Classes;
use crate::ir::Sym;

impl Cleared {
    /// What holds if these checks were made of every element, as they were of those that have been
    /// read since the step `first`.
    pub(crate) fn for_every(&self, trails: &Trails, first: u32) -> Self {
        let mut every = Self::default();
        let steps = trails.since(first).iter().filter(|_| !self.is_empty());
        for step in steps.filter(|it| it.is_element() || it.derivation == Sym::KEYS.0) {
            let (_, classes, removed) = self.get(step.id);
            every.add_entry((step.id, classes, removed));
            let all = match step.kind {
                _ if step.is_picked => None,
                _ if step.derivation == Sym::KEYS.0 => Some(step),
                Move::Part => trails.before(step),
                _ => None,
            };
            let Some((all, collection)) = all.and_then(|it| Some((it, trails.before(it)?))) else {
                continue;
            };
            // Where iterating over a map gives its keys, those are its elements.
            let fields = match Sym(all.derivation) {
                Sym::ANY => &[Sym::ANY][..],
                Sym::ELEMENT | Sym::KEYS => &[Sym::ELEMENT, Sym::KEYS],
                _ => continue,
            };
            for field in fields {
                every.add_entry((derived_identity(collection.id, field.0), classes, removed));
            }
            if classes.meets(Classes::PARENT) && is_segments(Sym(collection.derivation)) {
                let paths = std::iter::successors(Some(collection), |it| trails.before(it));
                let ids = paths.take(3).map(|it: &Step| it.id);
                ids.for_each(|id| every.add(id, Classes::DOTS));
            }
        }
        every
    }

    /// A value that is used as text is no more than its elements, which may be its characters.
    pub(crate) fn apply_as_text(&self, value: Value) -> Value {
        let of_elements = |id| {
            let [any, element] = [Sym::ANY, Sym::ELEMENT].map(|it| derived_identity(id, it.0));
            (self.get(any).1 | self.get(element).1) - Classes::STRUCTURAL
        };
        if self.is_empty()
            || value
                .taints()
                .iter()
                .all(|it| of_elements(it.id).is_empty())
        {
            return value;
        }
        value.map_taints(|it| match it.has(Flags::WHOLE) {
            true => it,
            false => it.without(of_elements(it.id)),
        })
    }
}
