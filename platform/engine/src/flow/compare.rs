//! Comparisons: their constant results, and what their outcomes show of data.

use super::guard::{beyond, other_than};
use super::memory::Memory;
use super::transfer::Transfer;
use crate::class::{Classes, Removed};
use crate::context::{self, Weakness};
use crate::domain::{Atom, Cleared, Need, Obj, Root, Taint, Value, is_folder, is_host};
use crate::ir::{Op, Span};

/// Whether a value is something that the program vouches for, so that being equal to it or in it
/// makes data harmless. Another parameter may well be untrusted too.
pub(super) fn is_trusted(memory: &Memory<'_>, value: &Value) -> bool {
    let is_own = |path| {
        matches!(
            memory.inputs.paths.root_of(path),
            Root::Receiver | Root::Globals
        )
    };
    // Whoever sets the environment configures the program.
    let is_local = |it: &Taint| {
        it.origin
            .source(memory.view.models)
            .is_some_and(|it| it.local)
    };
    value
        .taints()
        .iter()
        .all(|it| it.path().is_some_and(is_own) || is_local(it))
}

/// `typeof subject === name`
pub(super) fn has_type_name(memory: &Memory<'_>, subject: &Value, name: &Value) -> Value {
    let of = |classes| Cleared::of(subject, classes, &memory.trails);
    let result = Value::scalar();
    match name.only().and_then(Atom::text).map(|name| &**name) {
        None => result,
        Some("string") => result
            .proving(true, &of(Classes::STRUCTURAL))
            .proving(false, &Cleared::lacking(subject, Removed::TEXT)),
        Some("object") => result
            .proving(false, &of(Classes::STRUCTURAL))
            .proving(false, &Cleared::lacking(subject, Removed::STRUCTURE)),
        Some(_) => result.proving(true, &of(Classes::ALL)),
    }
}

/// A boolean that is true just when a value is truthy or, if not `same`, just when it is falsy.
pub(super) fn as_boolean(memory: &Memory<'_>, value: &Value, same: bool) -> Value {
    let result = match (value.may_be(same), value.may_be(!same)) {
        (true, true) => Value::scalar(),
        (truth, _) => Atom::Bool(truth).into(),
    };
    let empty = Cleared::of_empty(value, &memory.trails);
    result
        .proving(same, &value.proves(true))
        .proving(!same, &value.proves(false))
        .proving(!same, &empty)
}

pub(super) fn compare(
    run: &mut Transfer<'_>,
    op: Op,
    left: &Value,
    right: &Value,
    span: Span,
) -> Value {
    if run.memory.view.is_resolving() {
        return Value::scalar();
    }
    let is_known = |value: &Value| value.surely(|it| it.is_constant() || *it == Atom::Present);
    let is_list = |it: &Atom| it.object().is_some_and(Obj::is_list);
    let pairs = left
        .atoms()
        .iter()
        .flat_map(|a| right.atoms().iter().map(move |b| decide(op, a, b)));
    let mut result = match is_known(left) && is_known(right) {
        true => pairs
            .map(|truth| truth.map_or(Atom::Scalar, Atom::Bool))
            .collect(),
        false => Value::scalar(),
    };
    for (subject, other, is_left) in [(left, right, true), (right, left, false)] {
        if is_known(other) || other.inputs().next().is_some() && other.surely(Atom::is_scalar) {
            run.memory.inputs.decide(subject, Need::Constant);
        }
        if is_left || op == Op::Eq {
            result = restated(result, op, subject, other);
        }
        if op == Op::Eq && subject.is_tainted() {
            result = result.proving_like(&equality(run, subject, other, span));
        } else if op != Op::Eq
            && (op == Op::Greater) == is_left
            && other.surely(is_list)
            && span.text(run.memory.file.text).contains('=')
        {
            // `given <= allowed`, of sets. That `given > allowed` is false shows nothing.
            result = result.proving(false, &run.memory.all_among(subject, other, span));
        } else if op != Op::Eq && !other.is_tainted() && !other.may(Atom::is_scalar) {
            // `kind < Report` asks whether the class that a name gave is one of a family.
            run.excuse_early(subject, Classes::CODE);
        }
    }
    result
}

fn decide(op: Op, left: &Atom, right: &Atom) -> Option<bool> {
    match (op, left, right) {
        (Op::Less, Atom::Int(a), Atom::Int(b)) => Some(a < b),
        (Op::Greater, Atom::Int(a), Atom::Int(b)) => Some(a > b),
        (Op::Eq, Atom::Int(_), Atom::Int(_))
        | (Op::Eq, Atom::Str(_), Atom::Str(_))
        | (Op::Eq, Atom::Bool(_), Atom::Bool(_))
        | (Op::Eq, Atom::Null, Atom::Null | Atom::Str(_) | Atom::Int(_))
        | (Op::Eq, Atom::Str(_) | Atom::Int(_), Atom::Null) => Some(left == right),
        (Op::Eq, Atom::Present, Atom::Null) => Some(false),
        _ => None,
    }
}

/// Comparing a test's own result restates the test: `match == null`, `indexOf(x) < 0`.
fn restated(result: Value, op: Op, test: &Value, constant: &Value) -> Value {
    let same = match (op, constant.only()) {
        (Op::Eq, Some(Atom::Bool(true) | Atom::Int(1))) | (Op::Greater, Some(Atom::Int(-1))) => {
            true
        }
        // Only a size is known to be 0 where it is false. A position is -1.
        (Op::Greater, Some(Atom::Int(0))) if test.has(&Atom::Int(0)) => true,
        (Op::Eq, Some(Atom::Null | Atom::Bool(false) | Atom::Int(-1 | 0)))
        | (Op::Less, Some(Atom::Int(0))) => false,
        _ => return result,
    };
    result
        .proving(same, &test.proves(true))
        .proving(!same, &test.proves(false))
}

/// What it shows of the data in `subject` whether that is equal to `other`.
fn equality(run: &mut Transfer<'_>, subject: &Value, other: &Value, span: Span) -> Value {
    let mut result = Value::scalar();
    if is_trusted(&run.memory, other) || is_allowed_by_caller(&mut run.memory, subject, other) {
        run.clients.watcher.compared(run, subject, other, span);
        let trails = &run.memory.trails;
        let of = |classes| Cleared::of(subject, classes, trails);
        let is_letter = subject.taints().iter().all(|it| trails.is_element(it));
        let text = other.only().and_then(Atom::text);
        let is_empty = other.only() == Some(&Atom::Null) || text.is_some_and(|it| it.is_empty());
        let equal = match text {
            _ if is_empty => Cleared::of_empty(subject, trails),
            Some(letter) if is_letter && letter.len() == 1 => of(context::harmless_among(letter)),
            _ => of(Classes::ALL),
        };
        result = result
            .proving(true, &equal)
            .proving(false, &of(context::denied_by(other)));
        if other.only().is_some() {
            result = result.proving(false, &other_than(&run.memory, subject, other, false));
        }
        if is_empty {
            note_test_for_host(run, subject, span);
        }
    } else {
        // `basename(name) == name`: equal values can do only what both can.
        let equal = Cleared::of(subject, beyond(other), &run.memory.trails);
        result = result.proving(true, &equal);
    }
    // What a function cuts from a path, and the program compares with another path, is its folder.
    let trails = &run.memory.trails;
    let is_start = |it: &Taint| {
        let field = trails.last_derivation(it);
        is_folder(field) || (field.0 != 0 && !trails.is_part(it))
    };
    let is_path = |it: &Atom| {
        !it.is_scalar() && *it != Atom::Null && it.text().is_none_or(|text| text.contains('/'))
    };
    if !other.is_untrusted() && other.may(is_path) && subject.taints().iter().all(is_start) {
        result = result.proving(true, &Cleared::confining(subject, trails));
    }
    result
}

/// Whether `other` is one of a list that the function is given, or that it is called back with.
fn is_allowed_by_caller(memory: &mut Memory<'_>, subject: &Value, other: &Value) -> bool {
    // A captured variable has a position too, in its frame.
    let is_given = |path| matches!(memory.inputs.paths.root_of(path), Root::Param(..));
    let is_listed = |it: &Taint| {
        it.path().is_some_and(is_given)
            && (memory.function.name.is_empty() || memory.trails.is_element(it))
    };
    other.taints().iter().all(is_listed)
        && !subject.taints().iter().any(is_listed)
        && memory.inputs.rely_on(other)
}

/// Notes a test for whether an address has a host at all.
pub(super) fn note_test_for_host(run: &mut Transfer<'_>, tested: &Value, span: Span) {
    let trails = &run.memory.trails;
    if (tested.taints().iter()).any(|it| is_host(trails.last_derivation(it))) {
        run.ledger
            .note_weakness(&run.memory, Weakness::NoHost, span);
    }
}
