//! Collections as sets, by which data is held to a list of allowed values.

use super::memory::Memory;
use crate::class::Classes;
use crate::context;
use crate::domain::{Atom, Cleared, Value};
use crate::ir::Span;
use crate::models::{Effect, How};

impl Memory<'_> {
    /// What it shows of `given` that all its elements are in `allowed`.
    pub(super) fn all_among(&mut self, given: &Value, allowed: &Value, span: Span) -> Cleared {
        let harmless = self.harmless_letters(allowed);
        let allowed = self.data_within(allowed);
        if allowed.is_untrusted() || !self.inputs.rely_on(&allowed) {
            return Cleared::default();
        }
        let (first, element) = (self.trails.next(), self.element(given, span));
        let element = self.trails.revisit(element);
        let mut cleared = Cleared::of(&element, harmless, &self.trails);
        cleared.extend(&cleared.for_every(&self.trails, first));
        cleared
    }

    /// The classes ruled out for an element of `allowed`: all, unless that is an alphabet.
    pub(super) fn harmless_letters(&self, allowed: &Value) -> Classes {
        let is_alphabet = |name| matches!(&self.view.models.rows(name).effect, Some(Effect::Flow(it)) if it.how == How::Pattern);
        match allowed.only().and_then(Atom::text) {
            Some(letters) => context::harmless_among(letters),
            // The libraries' alphabets that have a model are those with punctuation.
            None if allowed.libraries().any(is_alphabet) => Classes::NONE,
            None => Classes::ALL,
        }
    }

    /// The elements of `given` that are not in `allowed`.
    pub(super) fn difference(&mut self, given: &Value, allowed: &Value, span: Span) -> Value {
        let none_left = self.all_among(given, allowed, span);
        let element = self.element(given, span);
        self.list_of(span, element).proving(false, &none_left)
    }

    /// The elements that all of these have. They are those of one that holds no data, if any does.
    pub(super) fn intersection(&mut self, sets: &[Value]) -> Value {
        let is_plain = |it: &Atom| it.object().is_some_and(|it| it.kind.is_plain());
        let mut lists = sets.iter().filter(|it| it.surely(is_plain));
        match lists.find(|it| !self.data_within(it).is_tainted()) {
            Some(own) => own.clone(),
            None => sets.iter().cloned().collect(),
        }
    }
}

/// The size of a collection, which is zero just when that is empty.
pub(super) fn size(collection: &Value) -> Value {
    match collection.has_proofs() {
        true => Value::from_iter([Atom::Scalar, Atom::Int(0)]).proving_like(collection),
        false => Value::scalar(),
    }
}
