//! The simple tests that a condition is made of, and what each asks.

use crate::ir::Shape;
use std::rc::Rc;

use goosy_protocol::CheckKind;

use super::code::At;
use super::conduct::{When, start_of};
use super::holding::Holding;
use super::origins::Origins;
use super::words;
use crate::ir::{Const, ExprKind, Op};

/// How many names and calls lie between a test and the list of paths that it uses.
const DEPTH: u8 = 4;

pub(super) struct Condition<'p> {
    pub(super) tests: Vec<Test<'p>>,
    /// Whether it holds only if all its tests do, and not if any does.
    pub(super) is_conjunction: bool,
}

pub(super) struct Test<'p> {
    pub(super) at: At<'p>,
    /// Whether the condition holds where the test does, or where it fails.
    pub(super) is_positive: bool,
    pub(super) asks: Asks<'p>,
}

pub(super) enum Asks<'p> {
    Check(CheckKind),
    /// Something else about the caller.
    Caller,
    /// Whether something was found, or holds, for the caller.
    Tied,
    /// Whether the request says that its sender has a right.
    Claim,
    /// Whether the request is for one of these paths.
    Paths(Rc<[&'p str]>),
    /// Whether its handler is marked as open.
    Exemption,
    Other,
}

impl<'p> Condition<'p> {
    /// `holding` reads an expression, and `origins` finds the lists that it names.
    pub(super) fn of(
        at: At<'p>,
        origins: &Origins<'p>,
        holding: &mut dyn FnMut(At<'p>) -> Holding,
    ) -> Self {
        let mut condition = Self {
            tests: Vec::new(),
            is_conjunction: false,
        };
        condition.add(at, true, origins, holding);
        condition
    }

    fn add(
        &mut self,
        at: At<'p>,
        is_positive: bool,
        origins: &Origins<'p>,
        holding: &mut dyn FnMut(At<'p>) -> Holding,
    ) {
        let is_nothing = |it: &crate::ir::Expr| {
            matches!(
                it.kind,
                ExprKind::Const(Const::Null | Const::Bool(false) | Const::Int(0))
            ) || at.to(it).string() == Some("")
        };
        let operands = match &at.expr.kind {
            ExprKind::Op(Op::Not, one) if one.len() == 1 => {
                return self.add(at.to(&one[0]), !is_positive, origins, holding);
            }
            ExprKind::Op(Op::Eq, two) if two.len() == 2 && is_nothing(&two[1]) => {
                return self.add(at.to(&two[0]), !is_positive, origins, holding);
            }
            ExprKind::Op(op @ (Op::And | Op::Or), all) => {
                self.is_conjunction |= (*op == Op::And) == is_positive;
                return all
                    .iter()
                    .for_each(|it| self.add(at.to(it), is_positive, origins, holding));
            }
            ExprKind::Call(_)
                if matches!(at.name(), "nil?" | "blank?" | "isEmpty")
                    && let Some(subject) = at.receiver() =>
            {
                return self.add(subject, !is_positive, origins, holding);
            }
            ExprKind::Op(Op::Eq | Op::In, all) => {
                Vec::from_iter(all.iter().map(|it| holding(at.to(it))))
            }
            _ => vec![holding(at)],
        };
        let all: Holding = operands.iter().copied().collect();
        let text = start_of(at.text());
        let is_about_rights = words::RIGHTS.is_match(text);
        let is_compared = matches!(at.expr.kind, ExprKind::Op(Op::Eq | Op::In, _));
        let is_anonymous = at.name().to_ascii_lowercase().contains("anonymous");
        let asks = match () {
            () if words::SIGNATURE.is_match(text) => Asks::Check(CheckKind::Signature),
            () if words::EXEMPTION.is_match(text) && paths(at, origins).is_empty() => {
                Asks::Exemption
            }
            () if is_compared && words::KEY_HEADER.is_match(text) => {
                Asks::Check(CheckKind::Authentication)
            }
            () if all.contains(Holding::TIED)
                && !is_compared
                && !is_about_rights
                && !words::AUTHORIZES.is_match(text) =>
            {
                Asks::Tied
            }
            () if all.contains(Holding::TIED)
                && (!is_compared || operands.iter().any(|it| it.is_caller())) =>
            {
                let is_of_role = is_about_rights && is_compared;
                Asks::Check(if is_of_role {
                    CheckKind::Role
                } else {
                    CheckKind::Ownership
                })
            }
            () if all.is_caller() && is_about_rights => Asks::Check(CheckKind::Role),
            () if all.is_caller()
                && !is_compared
                && words::PRESENCE.is_match(at.name().trim_end_matches('?')) =>
            {
                Asks::Check(CheckKind::Authentication)
            }
            () if all.is_caller() => Asks::Caller,
            () if all.contains(Holding::INPUT) && is_about_rights => Asks::Claim,
            () => match paths(at, origins) {
                paths if paths.is_empty() => Asks::Other,
                paths => Asks::Paths(paths.into()),
            },
        };
        self.tests.push(Test {
            at,
            is_positive: is_positive != is_anonymous,
            asks,
        });
    }

    /// Which requests take the way on which the condition holds, or else the other. Those that fail
    /// a check are what the check is for, so they count as all.
    pub(super) fn when(&self, holds: bool) -> When<'p> {
        let (mut when, needs_all) = (
            When::default(),
            self.is_conjunction == holds || self.tests.len() == 1,
        );
        let mut only = Vec::new();
        let mut is_failing = false;
        for test in &self.tests {
            match (&test.asks, test.is_positive == holds) {
                (Asks::Paths(paths), true) => only.extend(paths.iter().map(|&it| it.into())),
                (Asks::Paths(paths), false) if needs_all => when.except.extend(paths.iter()),
                // A right may be given to everyone, so those who lack it are not all who are not signed in.
                (Asks::Check(CheckKind::Role | CheckKind::Ownership), false)
                    if is_grant(test.at) =>
                {
                    when.is_unsure |= needs_all
                }
                (Asks::Check(_) | Asks::Exemption, false) | (Asks::Caller, _) => is_failing = true,
                _ => when.is_unsure |= needs_all,
            }
        }
        let is_by_path = !only.is_empty() && (needs_all || !is_failing);
        when.is_unsure |= !needs_all && !is_failing && !is_by_path;
        when.only.extend(is_by_path.then(|| only.into()));
        when
    }
}

/// Whether a test asks for a right that those who are not signed in may have too.
fn is_grant(test: At<'_>) -> bool {
    !matches!(test.expr.kind, ExprKind::Op(Op::Eq, _))
        && !words::ADMINISTRATOR.is_match(start_of(test.text()))
}

/// The paths with which a test compares the request's.
fn paths<'p>(test: At<'p>, origins: &Origins<'p>) -> Vec<&'p str> {
    fn collect<'p>(at: At<'p>, origins: &Origins<'p>, depth: u8, found: &mut Vec<&'p str>) {
        at.each(&mut |at| match (&at.expr.kind, depth.checked_sub(1)) {
            (ExprKind::Const(Const::Str(text)), _) if text.starts_with('/') => found.push(text),
            // The keys of a map are not kept as texts.
            (ExprKind::Aggregate(Shape::Map, _), _) => found.extend(
                at.text()
                    .split(['"', '\''])
                    .filter(|it| it.starts_with('/') && !it.contains(char::is_whitespace)),
            ),
            (ExprKind::Var(_) | ExprKind::Field(..), Some(depth)) => {
                let value = origins.expr(at).filter(|it| {
                    !it.expr.span.contains(at.expr.span) || it.file.index != at.file.index
                });
                value
                    .into_iter()
                    .for_each(|it| collect(it, origins, depth, found));
            }
            (ExprKind::Closure(index), Some(depth)) => origins
                .body(at.file.function_id(*index), &mut |it| {
                    collect(it, origins, depth, found)
                }),
            _ => {}
        });
    }
    let mut found = Vec::new();
    if words::ADDRESS.is_match(start_of(test.text())) {
        collect(test, origins, DEPTH, &mut found);
    }
    found.sort_unstable();
    found.dedup();
    found
}
