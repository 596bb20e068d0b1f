//! Which tests are checks, by how the ways out of them end.

use std::mem::take;

use goosy_protocol::CheckKind;

use super::{Ending, Reader, Way};
use crate::access::code::At;
use crate::access::condition::{Asks, Condition};
use crate::access::conduct::{Check, Slip, When, start_of};
use crate::access::words;
use crate::files::Language;
use crate::ir::{Expr, Try};

impl<'p> Reader<'_, 'p> {
    pub(super) fn condition(&mut self, at: At<'p>) -> Condition<'p> {
        let condition = Condition::of(at, self.all.origins, &mut |it| self.holding(it));
        self.conduct.ties |= condition
            .tests
            .iter()
            .any(|it| matches!(it.asks, Asks::Check(CheckKind::Ownership)));
        condition
    }

    pub(super) fn way(&mut self, way: &Way<'p>, when: When<'p>) -> Ending<'p> {
        let (before, outer) = (
            std::mem::replace(&mut self.when, when),
            take(&mut self.ending),
        );
        match *way {
            Way::Block(block) => self.block(block),
            Way::Value(expr) => self.statement(self.at(expr)),
        }
        self.when = before;
        std::mem::replace(&mut self.ending, outer)
    }

    /// Reads the first arm, and the others as what happens where its test fails.
    pub(super) fn branch(&mut self, arms: &[(Option<&'p Expr>, Way<'p>)]) {
        let (test, way, others) = match arms {
            [] => return,
            [(Some(test), way), others @ ..] => (self.at(test), way, others),
            [(None, way), ..] => {
                let ending = self.way(way, self.when.clone());
                return self.go_on(ending);
            }
        };
        let condition = self.condition(test);
        let [if_not, if_so] = [false, true].map(|it| condition.when(it));
        let start = self.conduct.checks.len();
        let taken = self.way(way, self.when.clone().and(&if_so));
        let (before, outer) = (self.when.clone(), take(&mut self.ending));
        self.when = before.clone().and(&if_not);
        self.branch(others);
        self.when = before;
        let mut endings = [std::mem::replace(&mut self.ending, outer), taken];
        // Where one way goes on and leaves, what follows the branch is the other.
        for (holds, when) in [(true, &if_so), (false, &if_not)] {
            let ending = &mut endings[usize::from(holds)];
            if self.judge(&condition, holds, *ending, when) || self.refuse_rest(*ending, when) {
                (ending.refusal, ending.is_checked) = (None, true);
            }
        }
        let [other, taken] = endings;
        if taken.is_checked && other.is_checked && !self.when.is_unsure {
            let found = self
                .conduct
                .checks
                .iter_mut()
                .skip(start)
                .filter(|it| it.kind == CheckKind::Authentication);
            found.for_each(|it| it.when.is_unsure = false);
        }
        let is_benign =
            |it: Ending<'_>| it.leaves && !it.fails && !it.is_checked && it.refusal.is_none();
        for (ending, rest, holds) in [(taken, &if_not, true), (other, &if_so, false)] {
            if is_benign(ending) {
                self.when = take(&mut self.when).and(rest);
                let passed = condition.tests.iter().filter(|it| it.is_positive == holds);
                self.passed.extend(passed.filter_map(|it| match it.asks {
                    Asks::Check(kind) => Some((kind, it.at)),
                    _ => None,
                }));
            }
        }
        self.go_on(Ending {
            leaves: taken.leaves && other.leaves,
            fails: taken.fails && other.fails,
            refusal: taken.refusal.or(other.refusal),
            reply: None,
            gives_nothing: false,
            is_checked: taken.is_checked && other.is_checked,
        });
    }

    /// Records the tests that have let requests through, where a way ends by refusing the others.
    pub(super) fn refuse_rest(&mut self, ending: Ending<'p>, when: &When<'p>) -> bool {
        let passed = if ending.refusal.is_some() {
            self.passed.clone()
        } else {
            Vec::new()
        };
        passed
            .iter()
            .for_each(|&(kind, at)| self.check(kind, at, when, true));
        !passed.is_empty()
    }

    pub(super) fn go_on(&mut self, ending: Ending<'p>) {
        let own = &mut self.ending;
        own.leaves |= ending.leaves;
        own.fails |= ending.fails;
        own.is_checked |= ending.is_checked;
        own.refusal = own.refusal.or(ending.refusal);
        own.reply = ending.reply;
    }

    /// Records the checks that a condition makes, given how the way on which it `holds` ends.
    pub(super) fn judge(
        &mut self,
        condition: &Condition<'p>,
        holds: bool,
        ending: Ending<'p>,
        when: &When<'p>,
    ) -> bool {
        let halts = ending.fails || ending.refusal.is_some() || ending.is_checked;
        let is_plain = !halts && ending.gives_nothing && self.call.is_entry;
        let mut found = Vec::new();
        for test in &condition.tests {
            let is_failing = test.is_positive != holds;
            let kind = match test.asks {
                Asks::Check(kind) if is_failing && (halts || is_plain) => Some(kind),
                Asks::Tied if is_failing && ending.refusal == Some(CheckKind::Role) => {
                    Some(CheckKind::Ownership)
                }
                // `if (cannot(user, post))`
                Asks::Check(kind @ (CheckKind::Ownership | CheckKind::Role))
                    if test.at.call().is_some() =>
                {
                    ending.refusal.map(|_| kind)
                }
                Asks::Check(CheckKind::Ownership | CheckKind::Role) => {
                    ending.refusal.map(|_| CheckKind::Role)
                }
                Asks::Check(_) => None,
                Asks::Tied => ending.refusal.filter(|it| *it == CheckKind::Authentication),
                Asks::Caller => ending.refusal,
                Asks::Claim if is_failing && ending.refusal.is_some() => {
                    self.conduct.slips.push((Slip::Claimed, test.at));
                    None
                }
                Asks::Other
                    if condition.tests.len() == 1
                        && self.conduct.knows_caller
                        && self.passed.is_empty()
                        && !self.conduct.has(CheckKind::Authentication) =>
                {
                    ending.refusal.filter(|it| *it == CheckKind::Authentication)
                }
                _ => None,
            };
            found.extend(kind.map(|kind| (kind, test)));
        }
        // A filter of Rails stops the request by answering it.
        let is_filter = self.file.module.language == Language::Ruby
            && (!self.call.is_entry || self.call.is_filter);
        if let (Some(reply), Some(_), false) =
            (ending.reply, found.first(), ending.leaves || is_filter)
        {
            self.running_on = Some(reply);
        }
        for &(kind, test) in &found {
            let is_unsure = is_plain
                || (when.is_unsure
                    && !(matches!(test.asks, Asks::Other) && condition.tests.len() == 1));
            self.check(
                kind,
                test.at,
                &When {
                    is_unsure,
                    ..when.clone()
                },
                halts,
            );
        }
        !found.is_empty() && halts
    }

    pub(super) fn check(&mut self, kind: CheckKind, at: At<'p>, when: &When<'p>, halts: bool) {
        let when = self.when.clone().and(when);
        let implied = kind == CheckKind::Role && words::ADMINISTRATOR.is_match(start_of(at.text()));
        for kind in implied
            .then_some(CheckKind::Authentication)
            .into_iter()
            .chain([kind])
        {
            self.conduct.add(Check {
                halts,
                ..Check::new(kind, at.site(), when.clone())
            });
        }
    }

    pub(super) fn attempt(&mut self, parts: &'p Try) {
        let (start, knew) = (
            self.conduct.checks.len(),
            take(&mut self.conduct.knows_caller),
        );
        let body = self.way(&Way::Block(&parts.body), self.when.clone());
        let is_about_caller = self.conduct.knows_caller;
        self.conduct.knows_caller |= knew;
        self.go_on(Ending {
            leaves: false,
            ..body
        });
        self.block(&parts.success);
        if let Some((_, handler)) = &parts.handler {
            let mut throws = false;
            crate::access::code::statements(handler, &mut |it| {
                throws |= words::FAILURE.is_match(start_of(self.at(it).text()))
            });
            let ending = self.way(
                &Way::Block(handler),
                When {
                    is_unsure: true,
                    ..self.when.clone()
                },
            );
            let mut first = None;
            crate::access::code::statements(&parts.body, &mut |it| first = first.or(Some(it)));
            match (ending.refusal, first) {
                (Some(_), Some(first)) if is_about_caller => self.check(
                    CheckKind::Authentication,
                    self.at(first),
                    &When::default(),
                    true,
                ),
                (None, _) if !ending.fails && !throws => self
                    .conduct
                    .checks
                    .iter_mut()
                    .skip(start)
                    .for_each(|it| (it.when.is_unsure, it.halts) = (true, false)),
                _ => {}
            }
        }
        self.block(&parts.finally);
    }
}
