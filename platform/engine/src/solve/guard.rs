//! Tests whose outcome shows data to be harmless.

use super::args::Args;
use super::cleared::Cleared;
use super::pattern;
use super::run::Run;
use super::text::fixes_host;
use super::value::{Atom, Value};
use crate::ir::Op;
use crate::link::Site;
use crate::models::{Ascii, Classes, Guard, Outcome, Test};

impl<'p> Run<'p> {
    /// Adds to a call's result, or to the state, what a model's guard proves.
    pub(super) fn guard(&mut self, guard: &Guard, args: &Args<'p>, result: Value) -> Value {
        if !guard.when.iter().all(|when| self.holds(when, args, true)) {
            return result;
        }
        let subject = self.select_joined(&guard.arg, args);
        let against = self.select_joined(&guard.against, args);
        let [failed, passed] = match guard.test {
            Test::Response => {
                self.state.cleared.extend(&Cleared::response(guard.clears));
                return result;
            }
            Test::Contains => {
                let found = self.contains(&against, &subject);
                return result
                    .proving(true, &found.proves(true))
                    .proving(false, &found.proves(false));
            }
            _ if !subject.is_tainted() => return result,
            Test::Always => [Classes::NONE, guard.clears],
            _ if against.is_tainted() => return result,
            Test::Search | Test::Match | Test::Fullmatch => {
                pattern::verdicts(&against, guard.test, self.frame.file.module.language)
            }
            Test::Prefix => prefix_verdicts(&subject, &against),
            Test::Type => {
                let listed = self
                    .positions(&against)
                    .map(Value::from_iter)
                    .unwrap_or(against);
                let is_scalar = self.instances(&listed, args.site).surely(Atom::is_scalar);
                let is_text = listed.libraries().eq(self
                    .program
                    .models
                    .find(self.frame.file.module.language, "builtins.str"));
                [
                    Classes::NONE,
                    if is_scalar {
                        Classes::ALL
                    } else if is_text {
                        Classes::NOSQL
                    } else {
                        Classes::NONE
                    },
                ]
            }
        };
        if (failed | passed).meets(Classes::PATH) {
            let checked: Vec<_> = subject
                .taints()
                .iter()
                .flat_map(|taint| taint.trail.identities())
                .collect();
            self.early.retain(|(data, _)| !checked.contains(data));
        }
        match guard.on {
            Outcome::True => result
                .proving(false, &Cleared::of(&subject, failed))
                .proving(true, &Cleared::of(&subject, passed)),
            Outcome::False => result.proving(false, &Cleared::of(&subject, passed)),
            Outcome::Return => {
                self.state.cleared.extend(&Cleared::of(&subject, passed));
                result
            }
        }
    }

    pub(super) fn compare(&mut self, op: Op, left: &Value, right: &Value, site: Site) -> Value {
        if op == Op::Eq {
            self.check_claim(left, right, site);
            self.check_claim(right, left, site);
        }
        compare(op, left, right)
    }

    /// Whether `part` is an element or a substring of `whole`.
    pub(super) fn contains(&mut self, whole: &Value, part: &Value) -> Value {
        let result = Value::scalar();
        match part.only() {
            Some(Atom::Str(text)) if whole.taints().iter().all(|taint| !taint.whole) => {
                let absent = match &**text {
                    ".." | "../" => Classes::PATH,
                    "//" => Classes::REDIRECT,
                    _ if text.len() == 1 => {
                        Classes::harmless_without(Ascii::of(text)) - Classes::NOSQL
                    }
                    _ => Classes::NONE,
                };
                result.proving(false, &Cleared::of(whole, absent))
            }
            _ if part.is_tainted() && self.deep_taints(whole).is_empty() => {
                let listed = self
                    .positions(whole)
                    .map(Value::from_iter)
                    .unwrap_or_default();
                result
                    .proving(true, &Cleared::of(part, Classes::ALL))
                    .proving(false, &Cleared::of(part, denies(&listed)))
            }
            _ => result,
        }
    }
}

/// The classes ruled out for data that is none of these values.
fn denies(values: &Value) -> Classes {
    if values.has(&Atom::Str("__proto__".into())) {
        Classes::PROTOTYPE
    } else {
        Classes::NONE
    }
}

/// The classes ruled out where `subject` does not start with `prefix`, and where it does.
fn prefix_verdicts(subject: &Value, prefix: &Value) -> [Classes; 2] {
    let is_normalized = subject.taints().iter().all(|taint| taint.normalized);
    let confined = if is_normalized {
        Classes::PATH
    } else {
        Classes::NONE
    };
    match prefix.only() {
        Some(Atom::Str(text)) if text.starts_with("..") => [confined, Classes::NONE],
        Some(Atom::Str(text)) if &**text == "//" => [Classes::REDIRECT, Classes::NONE],
        Some(Atom::Str(text)) if &**text == "/" => [Classes::NONE; 2],
        Some(Atom::Str(text) | Atom::Text(text)) if !fixes_host(text) => [Classes::NONE, confined],
        _ => [Classes::NONE, confined | Classes::HOST],
    }
}

/// `typeof subject === name`
pub(super) fn has_type_name(subject: &Value, name: &Value) -> Value {
    let Some(Atom::Str(name)) = name.only() else {
        return Value::scalar();
    };
    let (truth, classes) = match &**name {
        "string" => (true, Classes::NOSQL),
        "object" => (false, Classes::NOSQL),
        _ => (true, Classes::ALL),
    };
    Value::scalar().proving(truth, &Cleared::of(subject, classes))
}

fn compare(op: Op, left: &Value, right: &Value) -> Value {
    let decide = |a: &Atom, b: &Atom| match (op, a, b) {
        (Op::Less, Atom::Int(a), Atom::Int(b)) => Some(a < b),
        (Op::Greater, Atom::Int(a), Atom::Int(b)) => Some(a > b),
        (Op::Eq, Atom::Int(_), Atom::Int(_))
        | (Op::Eq, Atom::Str(_), Atom::Str(_))
        | (Op::Eq, Atom::Bool(_), Atom::Bool(_)) => Some(a == b),
        (Op::Eq, Atom::Present, Atom::Null) => Some(false),
        (Op::Eq, Atom::Null, Atom::Null | Atom::Str(_) | Atom::Int(_))
        | (Op::Eq, Atom::Str(_) | Atom::Int(_), Atom::Null) => Some(a == b),
        _ => None,
    };
    let pairs = left
        .atoms()
        .iter()
        .flat_map(|a| right.atoms().iter().map(move |b| decide(a, b)));
    let mut result: Value = pairs
        .map(|truth| truth.map_or(Atom::Scalar, Atom::Bool))
        .collect();
    if left.is_tainted() || right.is_tainted() {
        result = Value::scalar();
    }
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
        if op == Op::Eq && !other.is_tainted() {
            result = result.proving(true, &Cleared::of(subject, Classes::ALL));
            result = result.proving(false, &Cleared::of(subject, denies(other)));
        }
    }
    result
}
