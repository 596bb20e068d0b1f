//! The steps that data takes within one function.

use super::limits::RECENT_STEPS;
use serde::{Deserialize, Serialize};

use super::input::derived_identity;
use super::key::Key;
use super::taint::{Flags, Taint};
use super::value::Value;
use crate::class::Classes;
use crate::ir::{Span, Sym};
use crate::link::FuncId;

/// Stands where there is no step.
pub(crate) const NO_STEP: u32 = u32::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Move {
    Source,
    /// A field or element of it is read.
    Part,
    Store,
    Build,
    /// A modelled function makes something from it.
    Through,
    /// A function that is neither in the project nor modelled is assumed to.
    Guess,
    Call,
    /// It arrives in a parameter.
    Enter,
    Return,
    /// It takes these steps of another function.
    Via(Node),
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) kind: Move,
    pub(crate) span: Span,
    pub(crate) parent: u32,
    /// The latest step of the data that this was made from.
    made_from: u32,
    pub(super) id: u64,
    /// What derived this identity from the one before.
    pub(super) derivation: u64,
    /// Whether it is a field or element of the one before.
    is_part: bool,
    /// Whether it is an element that was picked in a way which may pass over others.
    pub(super) is_picked: bool,
    /// Whether the one before was a path with `..` resolved.
    was_normalized: bool,
}

impl Step {
    /// A step of data that nothing comes before.
    fn first(id: u64, kind: Move, span: Span) -> Self {
        Self {
            kind,
            span,
            parent: NO_STEP,
            made_from: NO_STEP,
            id,
            derivation: 0,
            is_part: false,
            is_picked: false,
            was_normalized: false,
        }
    }

    /// Whether it is an element at a position that is not known. Only such a part is told from
    /// others by the place of its read, which is a smaller number than a name is.
    pub(super) fn is_element(&self) -> bool {
        self.is_part && u32::try_from(self.derivation).is_ok()
    }
}

/// Every step of one run. A taint names its latest, and each step the one before.
#[derive(Default)]
pub(crate) struct Trails(Vec<Step>);

impl Trails {
    pub(crate) fn get(&self, step: u32) -> &Step {
        &self.0[step as usize]
    }

    /// The number that the next step will have.
    pub(crate) fn next(&self) -> u32 {
        self.0.len() as u32
    }

    pub(super) fn since(&self, first: u32) -> &[Step] {
        self.0.get(first as usize..).unwrap_or_default()
    }

    /// Notes that the elements read since the step `first` need not be all of their collections.
    pub(crate) fn note_picked(&mut self, first: u32) {
        let steps = self.0.iter_mut().skip(first as usize);
        steps.for_each(|it| it.is_picked = true);
    }

    /// The latest step of the data that a step's was made from.
    pub(super) fn before(&self, step: &Step) -> Option<&Step> {
        self.0.get(step.made_from as usize)
    }

    /// Data as it was before it was built into a string.
    pub(super) fn unbuilt(&self, taint: &Taint) -> Taint {
        let step = self.get(taint.trail);
        match self.before(step) {
            Some(before) if step.derivation == Sym::CONCAT.0 => Taint {
                id: before.id,
                trail: step.made_from,
                ..*taint
            },
            _ => *taint,
        }
    }

    fn push(&mut self, step: Step) -> u32 {
        self.0.push(step);
        self.0.len() as u32 - 1
    }

    /// The first step of some data.
    pub(crate) fn start(&mut self, taint: Taint, kind: Move, span: Span) -> Taint {
        let trail = self.push(Step::first(taint.id, kind, span));
        Taint { trail, ..taint }
    }

    /// The same data, one step further on.
    pub(crate) fn moved(&mut self, taint: Taint, kind: Move, span: Span) -> Taint {
        if span.end == 0 && !matches!(kind, Move::Via(_)) {
            return taint;
        }
        let step = Step {
            kind,
            span,
            parent: taint.trail,
            ..*self.get(taint.trail)
        };
        Taint {
            trail: self.push(step),
            ..taint
        }
    }

    pub(crate) fn move_all(&mut self, value: Value, kind: Move, span: Span) -> Value {
        match span.end {
            0 => value,
            _ => value.touch_taints(|taint| *taint = self.moved(*taint, kind, span)),
        }
    }

    /// The same data, with a step that only says that it has been come to again.
    pub(crate) fn revisit(&mut self, value: Value) -> Value {
        value.touch_taints(|taint| {
            taint.trail = self.push(Step {
                kind: Move::Store,
                span: Span::default(),
                parent: taint.trail,
                ..*self.get(taint.trail)
            })
        })
    }

    /// Gives data a new identity. Making it the same way twice gives the same one.
    pub(crate) fn renamed(&mut self, taint: Taint, kind: Move, span: Span, how: u64) -> Taint {
        let before = *self.get(taint.trail);
        let (id, made_from) = match kind != Move::Part && how == before.derivation {
            true => (taint.id, before.made_from),
            false => (derived_identity(taint.id, how), taint.trail),
        };
        let trail = self.push(Step {
            kind,
            span,
            parent: taint.trail,
            made_from,
            id,
            derivation: how,
            is_part: kind == Move::Part,
            is_picked: false,
            was_normalized: taint.has(Flags::NORMALIZED),
        });
        Taint { id, trail, ..taint }
    }

    /// New data made from this.
    pub(crate) fn derived(&mut self, taint: Taint, kind: Move, span: Span, how: u64) -> Taint {
        if taint.has(Flags::CHOSE) {
            return taint.without(Classes::EVERY);
        }
        let mut lost = Flags::EXACT | Flags::SAME | Flags::WHOLE | Flags::NORMALIZED;
        lost.set(Flags::KEY, kind == Move::Build);
        lost.set(Flags::NOT_UNDER, kind != Move::Part);
        self.renamed(taint, kind, span, how).lacking(lost)
    }

    /// Data that stands for several pieces, so that no check of one of them holds for it.
    /// `from` is the step of what they are all made from.
    pub(crate) fn joined(&mut self, taint: Taint, id: u64, from: Option<u32>) -> Taint {
        let id = id & !1 | taint.id & 1;
        let trail = self.push(Step {
            parent: taint.trail,
            made_from: from.unwrap_or(NO_STEP),
            ..Step::first(id, Move::Part, Span::default())
        });
        Taint { id, trail, ..taint }.lacking(Flags::SAME)
    }

    /// Data that a decoder has just made, for which no check of what it was made from holds.
    pub(crate) fn decoded(&mut self, taint: Taint) -> Taint {
        let trail = self.push(Step {
            kind: Move::Store,
            span: Span::default(),
            parent: taint.trail,
            made_from: NO_STEP,
            ..*self.get(taint.trail)
        });
        Taint { trail, ..taint }
    }

    /// The identity of some data, and those of what it was made from.
    pub(crate) fn identities(&self, taint: &Taint) -> impl Iterator<Item = u64> {
        let made_from = |step: &&Step| self.0.get(step.made_from as usize);
        std::iter::successors(Some(self.get(taint.trail)), made_from).map(|step| step.id)
    }

    /// The same for an identity, if one of the latest steps has it.
    pub(crate) fn made_from(&self, id: u64) -> impl Iterator<Item = u64> {
        let step = self
            .0
            .iter()
            .rev()
            .take(RECENT_STEPS)
            .find(|it| it.id == id);
        let made_from = |step: &&Step| self.0.get(step.made_from as usize);
        std::iter::successors(step, made_from).map(|step| step.id)
    }

    /// What some data was worked out from, back to a value that was read from another: for the host
    /// of an address, the parsed address and its text. Each with whether it is a normalized path.
    pub(crate) fn originals(&self, taint: &Taint) -> impl Iterator<Item = (u64, bool)> {
        let made_from = |step: &Step| self.0.get(step.made_from as usize);
        let last = self.get(taint.trail);
        let steps = std::iter::successors(Some(last), move |&it| {
            made_from(it).filter(|it| !it.is_part)
        });
        steps.filter_map(move |it| Some((made_from(it)?.id, it.was_normalized)))
    }

    /// Whether data is a field or an element, and not something that a function made.
    pub(crate) fn is_part(&self, taint: &Taint) -> bool {
        self.get(taint.trail).is_part
    }

    /// Whether it was read, at any remove, from a field or an element of the data with this identity.
    pub(crate) fn is_part_of(&self, taint: &Taint, whole: u64) -> bool {
        let steps = std::iter::successors(Some(self.get(taint.trail)), |it| self.before(it));
        let mut from_part = steps.skip_while(|it| !it.is_part).skip(1);
        taint.id != whole && from_part.any(|it| it.id == whole)
    }

    /// Whether data is an element that a loop may have come to. Its first turn reads position 0.
    pub(crate) fn is_element(&self, taint: &Taint) -> bool {
        let step = self.get(taint.trail);
        step.is_element() || (step.is_part && step.derivation == Sym::index(0).0)
    }

    /// The field or method by which data was last derived.
    pub(crate) fn last_derivation(&self, taint: &Taint) -> Sym {
        Sym(self.get(taint.trail).derivation)
    }
}

/// Names a taint or a sink entry of some summary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Node {
    /// The function whose run has the evidence.
    pub(crate) owner: FuncId,
    #[serde(with = "postcard::fixint::le")]
    pub(crate) variant: u32,
    #[serde(with = "postcard::fixint::le")]
    pub(crate) id: u32,
}

impl Node {
    /// Names data that was left in shared state.
    pub(crate) fn shared(key: Key, id: u32) -> Self {
        Self {
            owner: FuncId::NONE,
            variant: key.0 as u32,
            id,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Root;

    #[test]
    fn data_is_known_by_how_it_was_derived() {
        let (mut trails, span) = (Trails::default(), Span { start: 1, end: 2 });
        let whole = trails.start(
            Taint::from_input(Root::Receiver.path(), 0),
            Move::Enter,
            span,
        );
        let stored = trails.moved(whole, Move::Store, span);
        let [a, again, b] = [(whole, 1), (stored, 1), (whole, 2)]
            .map(|(from, how)| trails.derived(from, Move::Through, span, how));
        assert!(a.id == again.id && a.id != b.id);
        assert_eq!(Vec::from_iter(trails.identities(&again)), [a.id, whole.id]);
    }
}
