//! Tests whose outcome shows data to be harmless.

use super::args::Args;
use super::atoms::Atom;
use super::cleared::Cleared;
use super::condition::{Certainty, all_hold};
use super::input::Root;
use super::library::constants;
use super::memory::Memory;
use super::pattern;
use super::symbols::Need;
use super::taint::Flags;
use super::transfer::Transfer;
use super::value::Value;
use crate::checks::{context, watch};
use crate::ir::{Op, Span};
use crate::models::{Classes, Guard, Outcome, Test};

/// Adds to a call's result, or to the state, what a model's guard proves.
pub(super) fn apply<'p>(
    run: &mut Transfer<'p>,
    guard: &Guard,
    args: &Args<'p>,
    result: Value,
) -> Value {
    let memory = &mut run.memory;
    if memory.view.is_resolving() || !all_hold(memory, &guard.when, args, Certainty::Surely) {
        return result;
    }
    let (subject, against) = (
        args.joined(memory, &guard.arg),
        args.joined(memory, &guard.against),
    );
    let [failed, passed] = match guard.test {
        Test::Response => {
            run.assume(&Cleared::response(guard.clears));
            return result;
        }
        Test::Contains => return result.proving_like(&contains(memory, &against, &subject)),
        _ if !subject.is_tainted() => return result,
        Test::Always => [Classes::NONE, guard.clears],
        _ if against.is_untrusted() => return result,
        Test::Search | Test::Match | Test::Fullmatch => pattern::verdicts(
            &constants(run, &against),
            guard.test,
            run.memory.file.traits(),
        ),
        Test::Prefix => {
            let prefix = constants(run, &against).untainted();
            let is_normalized = subject.taints().iter().all(|it| it.has(Flags::NORMALIZED));
            context::prefix_verdicts(
                prefix.only(),
                if is_normalized {
                    Classes::PATH
                } else {
                    Classes::UNCONFINED
                },
            )
        }
        Test::Type => [Classes::NONE, type_verdict(memory, against, args.span)],
    };
    run.excuse_early(&subject, failed | passed);
    let of = |classes| Cleared::of(&subject, classes, &run.memory.trails);
    match guard.on {
        Outcome::True => result
            .proving(false, &of(failed))
            .proving(true, &of(passed)),
        Outcome::False => result.proving(false, &of(passed)),
        Outcome::Return => {
            run.assume(&of(passed));
            result
        }
    }
}

/// The classes ruled out for data that has one of these types.
fn type_verdict(memory: &mut Memory<'_>, types: Value, span: Span) -> Classes {
    let listed = memory
        .positions(&types)
        .map(Value::from_iter)
        .unwrap_or(types);
    let string = memory
        .view
        .models
        .find(memory.file.module.language, "builtins.str");
    match memory.instances(&listed, span).surely(Atom::is_scalar) {
        true => Classes::ALL,
        false if string.is_some() && listed.libraries().eq(string) => Classes::STRUCTURAL,
        false => Classes::NONE,
    }
}

/// Whether a value is something that the program vouches for, so that being equal to it or in it
/// makes data harmless. Another parameter may well be untrusted too.
fn is_trusted(memory: &Memory<'_>, value: &Value) -> bool {
    let is_own = |path| {
        matches!(
            memory.inputs.paths.root_of(path),
            Root::Receiver | Root::Globals
        )
    };
    value
        .taints()
        .iter()
        .all(|taint| taint.path().is_some_and(is_own))
}

/// Whether `part` is an element or a substring of `whole`.
pub(super) fn contains(memory: &mut Memory<'_>, whole: &Value, part: &Value) -> Value {
    let result = Value::scalar();
    match part.only() {
        Some(Atom::Str(text)) if whole.taints().iter().all(|taint| !taint.has(Flags::WHOLE)) => {
            result.proving(
                false,
                &Cleared::of(whole, context::harmless_without(text), &memory.trails),
            )
        }
        _ if part.is_tainted() && !memory.data_within(whole).is_untrusted() => {
            let is_listed = whole.objects().next().is_some();
            let listed = if is_listed {
                memory.any_value(&whole.untainted(), Span::default())
            } else {
                Value::default()
            };
            let of = |classes| Cleared::of(part, classes, &memory.trails);
            result
                .proving(true, &of(Classes::ALL))
                .proving(false, &of(context::denied_by(&listed)))
        }
        _ => result,
    }
}

/// `typeof subject === name`
pub(super) fn has_type_name(memory: &Memory<'_>, subject: &Value, name: &Value) -> Value {
    let (truth, classes) = match name.only().and_then(Atom::text).map(|name| &**name) {
        None => return Value::scalar(),
        Some("string") => (true, Classes::STRUCTURAL),
        Some("object") => (false, Classes::STRUCTURAL),
        Some(_) => (true, Classes::ALL),
    };
    Value::scalar().proving(truth, &Cleared::of(subject, classes, &memory.trails))
}

/// A boolean that is true just when a value is truthy or, if not `same`, just when it is falsy.
pub(super) fn as_boolean(memory: &Memory<'_>, value: &Value, same: bool) -> Value {
    let result = match (value.may_be(same), value.may_be(!same)) {
        (true, true) => Value::scalar(),
        (truth, _) => Atom::Bool(truth).into(),
    };
    let empty = Cleared::of(value, Classes::ALL, &memory.trails);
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
    let decide = |a: &Atom, b: &Atom| match (op, a, b) {
        (Op::Less, Atom::Int(a), Atom::Int(b)) => Some(a < b),
        (Op::Greater, Atom::Int(a), Atom::Int(b)) => Some(a > b),
        (Op::Eq, Atom::Int(_), Atom::Int(_))
        | (Op::Eq, Atom::Str(_), Atom::Str(_))
        | (Op::Eq, Atom::Bool(_), Atom::Bool(_))
        | (Op::Eq, Atom::Null, Atom::Null | Atom::Str(_) | Atom::Int(_))
        | (Op::Eq, Atom::Str(_) | Atom::Int(_), Atom::Null) => Some(a == b),
        (Op::Eq, Atom::Present, Atom::Null) => Some(false),
        _ => None,
    };
    let is_known = |value: &Value| value.surely(|it| it.is_constant() || *it == Atom::Present);
    let pairs = left
        .atoms()
        .iter()
        .flat_map(|a| right.atoms().iter().map(move |b| decide(a, b)));
    let mut result = match is_known(left) && is_known(right) {
        true => pairs
            .map(|truth| truth.map_or(Atom::Scalar, Atom::Bool))
            .collect(),
        false => Value::scalar(),
    };
    // Comparing a test's own result restates the test: `match == null`, `indexOf(x) < 0`.
    let restated = match (op, right.only()) {
        (Op::Eq, Some(Atom::Bool(true) | Atom::Int(1))) | (Op::Greater, Some(Atom::Int(-1))) => {
            Some(true)
        }
        (Op::Eq, Some(Atom::Null | Atom::Bool(false) | Atom::Int(-1)))
        | (Op::Less, Some(Atom::Int(0))) => Some(false),
        _ => None,
    };
    if let Some(same) = restated {
        result = result
            .proving(same, &left.proves(true))
            .proving(!same, &left.proves(false));
    }
    for (subject, other) in [(left, right), (right, left)] {
        if is_known(other) || other.inputs().next().is_some() && other.surely(Atom::is_scalar) {
            run.memory.inputs.decide(subject, Need::Constant);
        }
        if op == Op::Eq && subject.is_tainted() && is_trusted(&run.memory, other) {
            watch::compared(run, subject, other, span);
            let of = |classes| Cleared::of(subject, classes, &run.memory.trails);
            result = result
                .proving(true, &of(Classes::ALL))
                .proving(false, &of(context::denied_by(other)));
        }
    }
    result
}
