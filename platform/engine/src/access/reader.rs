//! Finds the checks in one function: the tests of the caller after which a request is turned away.

use std::mem::take;

use goosy_protocol::CheckKind;
use rustc_hash::FxHashMap;

use super::code::{At, parts};
use super::condition::{Asks, Condition};
use super::conduct::{CALLS, Check, Conduct, Conducts, Slip, When, kind_of, start_of};
use super::holding::Holding;
use super::words::{self, Words};
use crate::files::Language;
use crate::ir::{Binding, Expr, ExprKind, Item, Op, Stmt, Try};
use crate::link::{File, FuncId};
use crate::models::Parts;

/// How many calls down a check of rights still counts for a route, and how many a query that is
/// narrowed to the caller's records does. What lies deeper is about other things than the request is.
const RIGHTS_CALLS: u8 = 3;
const NARROWING_CALLS: u8 = 1;

/// How a function is called.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Call {
    /// How many more calls are followed.
    calls: u8,
    /// A bit for each parameter that is given the caller.
    callers: u32,
    /// Whether it is a framework that calls, which sends on whatever is returned.
    is_entry: bool,
    /// Whether the framework turns the request away if the result is false.
    is_guard: bool,
    /// Whether it does so if a reply has been sent.
    is_filter: bool,
}

impl Call {
    pub(super) fn entry(calls: u8) -> Self {
        Self {
            calls,
            callers: 0,
            is_entry: true,
            is_guard: false,
            is_filter: false,
        }
    }

    pub(super) fn guarding(self, is_guard: bool) -> Self {
        Self { is_guard, ..self }
    }

    pub(super) fn filtering(self) -> Self {
        Self {
            is_filter: true,
            ..self
        }
    }

    /// The same for a guard of a guard.
    pub(super) fn nested(self) -> Self {
        Self {
            calls: self.calls - 1,
            ..self
        }
    }
}

/// How a block ends.
#[derive(Clone, Copy, Default)]
struct Ending<'p> {
    /// Whether nothing after it runs.
    leaves: bool,
    /// Whether it returns with no reply at all.
    gives_nothing: bool,
    /// Whether it throws, or answers with an error or a redirect.
    fails: bool,
    /// Whether it says that the caller is not known, or may not, and no check within it accounts for that.
    refusal: Option<CheckKind>,
    /// A reply that is sent and stops nothing.
    reply: Option<At<'p>>,
    /// Whether it has a check of its own that every request meets.
    is_checked: bool,
}

enum Way<'p> {
    Block(&'p [Stmt]),
    Value(&'p Expr),
}

struct Reader<'c, 'p> {
    all: &'c Conducts<'p>,
    call: Call,
    file: &'p File<'p>,
    function: FuncId,
    variables: FxHashMap<Binding, Holding>,
    when: When<'p>,
    ending: Ending<'p>,
    conduct: Conduct<'p>,
    /// A check whose refusal stops nothing, until it is seen whether more follows.
    running_on: Option<At<'p>>,
    /// The tests on which it has let requests through: `if (allowed) return next();` is a check if it refuses the rest.
    passed: Vec<(CheckKind, At<'p>)>,
}

pub(super) fn read<'p>(all: &Conducts<'p>, id: FuncId, call: Call) -> Conduct<'p> {
    let mut reader = Reader {
        all,
        call,
        file: all.origins.program.file_of(id),
        function: id,
        variables: FxHashMap::default(),
        when: When::default(),
        ending: Ending::default(),
        conduct: all.of_decorators(id, call.calls),
        running_on: None,
        passed: Vec::new(),
    };
    reader.enter(id, call.callers);
    reader.conduct.refuses = reader.ending.refusal.filter(|_| !reader.when.is_unsure);
    reader.conduct
}

impl<'p> Reader<'_, 'p> {
    fn at(&self, expr: &'p Expr) -> At<'p> {
        At {
            file: self.file,
            function: self.function,
            expr,
        }
    }

    fn enter(&mut self, id: FuncId, callers: u32) {
        let (all, outer) = (self.all, std::mem::replace(&mut self.function, id));
        let function = all.origins.program.function(id);
        let index = self
            .file
            .module
            .functions
            .iter()
            .position(|it| std::ptr::eq(it, function));
        for (param, position) in function.params.iter().zip(0..) {
            let words = all.lexicon.of(&param.name);
            let mut holding = Holding::of_name(words);
            if self.call.is_entry && holding == Holding::DATA && words.contains(Words::ID) {
                holding |= Holding::INPUT | Holding::ID;
            }
            let mut given = Conduct::default();
            for written in param
                .default
                .iter()
                .chain(&param.annotations)
                .map(|it| self.at(it))
            {
                all.origins
                    .expr(written)
                    .unwrap_or(written)
                    .each(&mut |at| match all.origins.parts(at) {
                        parts if parts.contains(Parts::DEPENDENCY) && at.call().is_some() => {
                            all.add_guard(at, self.call.calls + 1, false, &mut given)
                        }
                        parts => given.gives_caller |= parts.contains(Parts::CALLER),
                    });
            }
            given.checks.retain(|it| it.halts);
            self.conduct.after(&given, &self.when);
            if given.gives_caller || callers.checked_shr(position).is_some_and(|it| it & 1 == 1) {
                holding = Holding::CALLER;
            }
            let function = index.unwrap_or_default() as u32;
            self.variables.insert(
                Binding::Local {
                    function,
                    index: param.local,
                },
                holding,
            );
        }
        let passed = take(&mut self.passed);
        self.block(&function.body);
        self.refuse_rest(self.ending, &When::default());
        self.passed = passed;
        self.function = outer;
    }

    fn block(&mut self, block: &'p [Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Eval(expr) => self.statement(self.at(expr)),
                Stmt::Return(expr) => self.leave(self.at(expr)),
                Stmt::Throw(expr) => {
                    self.holding(self.at(expr));
                    self.note(self.at(expr));
                    (self.ending.leaves, self.ending.fails) = (true, true);
                    self.conduct.may_stop = true;
                }
                Stmt::Branch { arms, .. } => {
                    let arms = arms
                        .iter()
                        .map(|it| (it.test.as_ref(), Way::Block(&it.body)));
                    self.branch(&Vec::from_iter(arms));
                }
                Stmt::Loop(body) => {
                    let (before, ending) = (self.when.clone(), self.ending);
                    self.when.is_unsure = true;
                    self.block(body);
                    (self.when, self.ending) = (before, ending);
                }
                Stmt::Block(_, body) => self.block(body),
                Stmt::Exit(_) => {}
                Stmt::Try(parts) => self.attempt(parts),
            }
        }
    }

    fn statement(&mut self, at: At<'p>) {
        self.holding(at);
        if at.call().is_some() {
            self.unused(at);
        }
        match &at.expr.kind {
            ExprKind::Call(_) => self.note(at),
            ExprKind::Assign(_, value) if !self.has_effect(value) => {
                self.note(at);
                self.note(at.to(value));
            }
            _ => {}
        }
    }

    fn leave(&mut self, at: At<'p>) {
        let is_compound = matches!(
            at.expr.kind,
            ExprKind::Select(_) | ExprKind::Then(..) | ExprKind::Closure(_)
        );
        if self.call.is_guard && !is_compound {
            for test in self.condition(at).tests {
                if let Asks::Check(kind) = test.asks {
                    self.check(kind, test.at, &When::default(), true);
                }
            }
        } else {
            self.conduct.gives_caller |= self.holding(at).is_caller();
        }
        if !is_compound {
            self.note(at);
            self.conduct.replies.push(at);
            self.ending.gives_nothing =
                matches!(at.expr.kind, ExprKind::Const(_)) && at.string().is_none();
            let is_no = self.call.is_guard && at.text().eq_ignore_ascii_case("false");
            self.ending.fails |= is_no || words::FAILURE.is_match(start_of(at.text()));
        }
        self.ending.leaves = true;
    }

    /// Notes whether a statement turns the request away.
    fn note(&mut self, at: At<'p>) {
        let text = start_of(at.text());
        let text = ["=>", " do", "func(", "function"]
            .iter()
            .fold(text, |text, it| text.split(it).next().unwrap_or(text));
        let refusal = match () {
            () if self.all.lexicon.of(at.name()).contains(Words::LOGS) => None,
            () if words::UNAUTHENTICATED.is_match(text) => Some(CheckKind::Authentication),
            () => words::FORBIDDEN.is_match(text).then_some(CheckKind::Role),
        };
        self.ending.refusal = self.ending.refusal.or(refusal);
    }

    /// A call whose result is not used.
    fn unused(&mut self, at: At<'p>) {
        self.conduct.may_stop = true;
        let (origins, words) = (self.all.origins, self.all.lexicon.of(at.name()));
        let is_reply = origins.parts(at).contains(Parts::REPLY);
        if !is_reply && !words.intersects(Words::CHECKS | Words::ASKS) {
            return;
        }
        let callees = origins.callees(at);
        self.ending.reply = Some(at).filter(|_| is_reply && callees.is_empty());
        let [callee] = callees[..] else { return };
        let conduct = self.all.of(
            callee,
            Call {
                calls: 0,
                is_entry: false,
                ..Call::entry(0)
            },
        );
        let halts = self
            .conduct
            .checks
            .iter()
            .any(|it| it.site == at.site() && !it.narrows);
        let head = origins.program.text(origins.program.site_of(callee));
        let before = self.file.text[..at.expr.span.start as usize].trim_end();
        let is_async = head.starts_with("async ") || head.starts_with("export async ");
        if halts
            && is_async
            && !["await", "(", "yield"]
                .iter()
                .any(|it| before.ends_with(it))
        {
            self.conduct.checks.retain(|it| it.site != at.site());
            self.conduct.slips.push((Slip::NotAwaited, at));
        }
        let is_question = words.contains(Words::ASKS)
            && words::RIGHTS.is_match(&words::snake_case(at.name()).replace('_', " "));
        if !halts
            && is_question
            && !conduct.writes
            && !conduct.may_stop
            && conduct.replies.iter().any(|it| it.expr.span.end != 0)
        {
            self.conduct.slips.push((Slip::Ignored, at));
        }
    }

    fn condition(&mut self, at: At<'p>) -> Condition<'p> {
        let condition = Condition::of(at, self.all.origins, &mut |it| self.holding(it));
        self.conduct.ties |= condition
            .tests
            .iter()
            .any(|it| matches!(it.asks, Asks::Check(CheckKind::Ownership)));
        condition
    }

    fn way(&mut self, way: &Way<'p>, when: When<'p>) -> Ending<'p> {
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
    fn branch(&mut self, arms: &[(Option<&'p Expr>, Way<'p>)]) {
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
            let found = self.conduct.checks[start..]
                .iter_mut()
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
    fn refuse_rest(&mut self, ending: Ending<'p>, when: &When<'p>) -> bool {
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

    fn go_on(&mut self, ending: Ending<'p>) {
        let own = &mut self.ending;
        own.leaves |= ending.leaves;
        own.fails |= ending.fails;
        own.is_checked |= ending.is_checked;
        own.refusal = own.refusal.or(ending.refusal);
        own.reply = ending.reply;
    }

    /// Records the checks that a condition makes, given how the way on which it `holds` ends.
    fn judge(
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

    fn check(&mut self, kind: CheckKind, at: At<'p>, when: &When<'p>, halts: bool) {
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

    fn attempt(&mut self, parts: &'p Try) {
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
            super::code::statements(handler, &mut |it| {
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
            super::code::statements(&parts.body, &mut |it| first = first.or(Some(it)));
            match (ending.refusal, first) {
                (Some(_), Some(first)) if is_about_caller => self.check(
                    CheckKind::Authentication,
                    self.at(first),
                    &When::default(),
                    true,
                ),
                (None, _) if !ending.fails && !throws => self.conduct.checks[start..]
                    .iter_mut()
                    .for_each(|it| (it.when.is_unsure, it.halts) = (true, false)),
                _ => {}
            }
        }
        self.block(&parts.finally);
    }

    fn holding(&mut self, at: At<'p>) -> Holding {
        let lexicon = &self.all.lexicon;
        let holding = match &at.expr.kind {
            ExprKind::Const(_) | ExprKind::Import(_) | ExprKind::Class(..) => Holding::empty(),
            ExprKind::Var(var) => match self
                .variables
                .get(&self.file.module.bindings[var.0 as usize])
            {
                Some(&known) => known,
                None if at.name().starts_with(char::is_uppercase)
                    && !at.name().contains("SESSION") =>
                {
                    Holding::empty()
                }
                None => Holding::of_name(lexicon.of(at.name())),
            },
            ExprKind::Field(object, _)
                if at.name().starts_with(char::is_uppercase) && self.is_constant(at.to(object)) =>
            {
                Holding::empty()
            }
            ExprKind::Field(object, _) => {
                self.holding(at.to(object))
                    .of_member(lexicon, at.to(object), at.name(), false)
            }
            ExprKind::Index(object, key) => {
                let (holding, by) = (self.holding(at.to(object)), self.holding(at.to(key)));
                holding.of_member(
                    lexicon,
                    at.to(object),
                    at.to(key).string().unwrap_or(at.to(key).name()),
                    true,
                ) | (by & Holding::CALLER)
            }
            ExprKind::Assign(place, value) => self.assign(at, at.to(place), at.to(value)),
            ExprKind::Call(_) => self.invoke(at),
            ExprKind::Closure(index) => {
                let (before, outer) = (self.when.clone(), take(&mut self.ending));
                self.enter(self.file.function_id(*index), 0);
                let inner = std::mem::replace(&mut self.ending, outer);
                self.ending.refusal = self.ending.refusal.or(inner.refusal);
                self.when = before;
                Holding::empty()
            }
            ExprKind::Then(before, value) => {
                self.block(before);
                self.holding(at.to(value))
            }
            ExprKind::Select(parts) if self.has_effect(&parts[1]) || self.has_effect(&parts[2]) => {
                self.branch(&[
                    (Some(&parts[0]), Way::Value(&parts[1])),
                    (None, Way::Value(&parts[2])),
                ]);
                Holding::DATA
            }
            ExprKind::Op(op @ (Op::Or | Op::And), all)
                if let [test, rest] = &all[..]
                    && matches!(rest.kind, ExprKind::Then(..)) =>
            {
                match op {
                    Op::Or => {
                        self.branch(&[(Some(test), Way::Block(&[])), (None, Way::Value(rest))])
                    }
                    _ => self.branch(&[(Some(test), Way::Value(rest))]),
                }
                Holding::DATA
            }
            // Either may be the value, and nothing is made of both.
            ExprKind::Select(_) | ExprKind::Op(Op::Or | Op::Coalesce, _) => match self.operands(at)
            {
                all if all.contains(Holding::CALLER) => Holding::CALLER,
                all => all,
            },
            _ => self.operands(at),
        };
        self.conduct.knows_caller |= holding.is_caller();
        holding
    }

    fn is_constant(&self, at: At<'p>) -> bool {
        matches!(at.expr.kind, ExprKind::Var(var) if !self.variables.contains_key(&self.file.module.bindings[var.0 as usize]))
            && !self.all.lexicon.of(at.name()).contains(Words::CONTEXT)
    }

    fn has_effect(&self, expr: &'p Expr) -> bool {
        match &expr.kind {
            ExprKind::Then(..) => true,
            ExprKind::Select(parts) => self.has_effect(&parts[1]) || self.has_effect(&parts[2]),
            kind => {
                self.file.module.language == Language::Ruby && matches!(kind, ExprKind::Call(_))
            }
        }
    }

    fn operands(&mut self, at: At<'p>) -> Holding {
        let mut all = Holding::empty();
        parts(at.expr, &mut |it| all |= self.holding(at.to(it)));
        all
    }

    fn assign(&mut self, whole: At<'p>, place: At<'p>, value: At<'p>) -> Holding {
        let (lexicon, mut holding) = (&self.all.lexicon, self.holding(value));
        let ExprKind::Var(var) = place.expr.kind else {
            let is_identity = place.receiver().is_some_and(|it| {
                lexicon.of(it.name()).contains(Words::CONTEXT)
                    && !matches!(it.name(), "self" | "this")
            }) && lexicon
                .of(place.name())
                .intersects(Words::IDENTITY | Words::CALLER);
            let decoded = self
                .all
                .origins
                .expr(value)
                .filter(|it| it.language() == Language::JavaScript);
            match () {
                () if !is_identity => {}
                () if holding.contains(Holding::INPUT) => {
                    self.conduct.slips.push((Slip::Claimed, whole))
                }
                () => self.conduct.slips.extend(
                    decoded
                        .filter(|it| {
                            it.text().starts_with("jwt.decode(") || it.name() == "jwtDecode"
                        })
                        .map(|it| (Slip::Unverified, it)),
                ),
            }
            return holding;
        };
        let binding = self.file.module.bindings[var.0 as usize];
        let words = lexicon.of(place.name());
        let was_caller = self
            .variables
            .get(&binding)
            .is_some_and(|it| it.is_caller());
        // The record that a credential leads to is the caller, whatever else was needed to find it.
        let is_found = holding.contains(Holding::CALLER)
            && words.intersects(Words::IDENTITY | Words::CREDENTIAL)
            && !holding.contains(Holding::ID);
        if is_found
            || words.contains(Words::CALLER)
            || (was_caller && !holding.contains(Holding::DATA))
        {
            holding = Holding::CALLER;
        } else if words.contains(Words::INPUT)
            && !holding.contains(Holding::CALLER)
            && self.call.is_entry
        {
            holding |= Holding::DATA | Holding::INPUT;
        }
        self.variables.insert(binding, holding);
        holding
    }

    fn invoke(&mut self, at: At<'p>) -> Holding {
        let (all, name) = (self.all, at.name());
        // The rendering that Rails implies after a method.
        if at.language() == Language::Ruby
            && at
                .call()
                .is_some_and(|it| it.callee.span == at.expr.span && !it.args.is_empty())
        {
            return Holding::DATA;
        }
        let (words, parts) = (all.lexicon.of(name), all.origins.parts(at));
        let object = at.receiver().map(|it| (it, self.holding(it)));
        // A record that was found for the caller is not the caller.
        let mut argument = |it: At<'p>| match self.holding(it) {
            tied if tied.contains(Holding::TIED) && it.expr.is_plain_place() => {
                tied - Holding::CALLER
            }
            other => other,
        };
        let given = Vec::from_iter(at.values().map(&mut argument));
        let arguments: Holding = given.iter().copied().collect();
        let receiver = object.map_or(Holding::empty(), |it| it.1);
        if let Some(reply) = self.running_on.filter(|_| {
            words.contains(Words::WRITES) || matches!(name, "next" | "Next" | "ServeHTTP")
        }) {
            self.conduct.slips.push((Slip::RunsOn, reply));
            self.running_on = None;
        }
        // `request.args.get("id")` and `request.user()` read a member.
        let key = at
            .values()
            .next()
            .filter(|_| given.len() <= 2)
            .map(|it| it.string().unwrap_or(it.name()));
        let member = object.and_then(|(object, holding)| match key {
            None if given.is_empty() => Some(holding.of_member(&all.lexicon, object, name, false)),
            Some(key) if !arguments.contains(Holding::DATA) || name == "Value" => {
                Some(holding.of_member(&all.lexicon, object, key, true))
            }
            _ => None,
        });
        let is_reader = words.intersects(Words::READS | Words::INPUT)
            || matches!(
                name,
                "Value"
                    | "Locals"
                    | "MustGet"
                    | "getAttribute"
                    | "getHeaderString"
                    | "getHeader"
                    | "GetHeader"
                    | "Cookie"
                    | "Param"
                    | "PathValue"
            );
        let member = member.filter(|_| given.is_empty() || (is_reader && !receiver.is_caller()));
        let mut result = match member {
            _ if words.contains(Words::CALLER) || parts.contains(Parts::CALLER) => Holding::CALLER,
            // `UserID(request)`
            _ if words.contains(Words::IDENTITY)
                && key.is_some_and(|it| all.lexicon.of(it).contains(Words::CONTEXT))
                && given.len() == 1 =>
            {
                Holding::CALLER
            }
            Some(member) if member.intersects(Holding::CALLER | Holding::INPUT) => member,
            _ if arguments.is_caller()
                && !receiver.is_caller()
                && words.contains(Words::IDENTITY) =>
            {
                Holding::CALLER
            }
            _ if receiver.is_caller() || arguments.is_caller() => {
                Holding::CALLER | (arguments & Holding::DATA)
            }
            _ if words.intersects(Words::READS | Words::WRITES) => {
                Holding::DATA | ((arguments | receiver) & Holding::CALLER)
            }
            _ => Holding::DATA | ((arguments | receiver) & (Holding::CALLER | Holding::ID)),
        };
        self.conduct.writes |= words.contains(Words::WRITES)
            || (name.starts_with("exec") && super::findings::is_change(at.text()));
        self.conduct.serves_tools |= parts.contains(Parts::TOOLS);
        self.conduct
            .replies
            .extend(at.values().filter(|_| parts.contains(Parts::REPLY)));
        let callees = all.origins.callees(at);
        let is_query = words.intersects(Words::READS | Words::WRITES)
            && member.is_none_or(|it| it == Holding::DATA);
        if arguments.contains(Holding::ID)
            && !words.contains(Words::LOGS)
            && !parts.contains(Parts::REPLY)
            && (is_query
                || (at.receiver().is_none()
                    && at.language() != Language::Ruby
                    && name.len() > 6
                    && !name.to_ascii_lowercase().contains("key")))
        {
            self.conduct.lookups.push(at);
        }
        let has_named = at.items().iter().any(|it| matches!(it, Item::Named(..)));
        let is_narrowed = (arguments | receiver).contains(Holding::TIED)
            && (arguments.contains(Holding::CALLER) || receiver.is_caller())
            || (arguments.is_caller() && has_named);
        let is_of_caller =
            words.contains(Words::IDENTITY) || name.to_ascii_lowercase().starts_with("create");
        if is_query && is_narrowed && !is_of_caller {
            let inner = |it: &Check<'p>| {
                it.narrows && it.site.file == at.file.index && at.expr.span.contains(it.site.span)
            };
            self.conduct.checks.retain(|it| !inner(it));
            self.conduct.add(Check {
                narrows: true,
                ..Check::new(CheckKind::Ownership, at.site(), self.when.clone())
            });
        }
        self.conduct.ties |= (arguments | receiver).contains(Holding::TIED)
            && !words.contains(Words::LOGS)
            && !parts.contains(Parts::REPLY);
        let is_read = !callees.is_empty();
        for id in callees
            .into_iter()
            .filter(|&it| !all.origins.is_class(it) && !words.contains(Words::LOGS))
        {
            let Some(calls) = self.call.calls.checked_sub(1) else {
                break;
            };
            let callers = given
                .iter()
                .zip(0..32)
                .filter(|it| it.0.is_caller())
                .fold(0, |all, it| all | 1 << it.1);
            let callee = all.of(
                id,
                Call {
                    calls,
                    callers,
                    is_entry: false,
                    is_guard: false,
                    is_filter: false,
                },
            );
            self.absorb(&callee, at);
            // Its result only says whether its own checks were passed.
            if !callee.gives_caller
                && callee.checks.iter().any(|it| it.halts && !it.narrows)
                && at.language() == Language::Go
            {
                result = Holding::DATA;
            }
            if callee.gives_caller
                && !arguments.contains(Holding::ID)
                && !result.contains(Holding::CALLER)
            {
                result = Holding::CALLER;
            }
        }
        let named = kind_of(parts, at).or(words
            .contains(Words::CHECKS)
            .then(|| {
                match words::RIGHTS.is_match(start_of(at.text())) || name.contains("uthoriz") {
                    true => CheckKind::Role,
                    false => CheckKind::Authentication,
                }
            })
            .filter(|_| self.call.calls == CALLS && arguments.contains(Holding::CALLER)));
        if let Some(kind) = named.filter(|_| !is_read || parts.contains(Parts::DECLARED)) {
            let kind = if kind == CheckKind::Role && arguments.contains(Holding::DATA) {
                CheckKind::Ownership
            } else {
                kind
            };
            self.check(kind, at, &When::default(), true);
            self.ending.is_checked |= kind == CheckKind::Authentication;
            result = if kind == CheckKind::Authentication {
                Holding::CALLER
            } else {
                result
            };
        } else if !is_read
            && parts.is_empty()
            && words.contains(Words::CHECKS)
            && self.call.is_entry
        {
            self.conduct.unread.push(name);
        }
        self.ending.leaves |= parts.contains(Parts::STOP)
            && (at.receiver().is_none()
                || at.language() != Language::JavaScript
                || name == "throw");
        self.ending.fails |= self.ending.leaves && words::FAILURE.is_match(start_of(at.text()));
        result
    }

    /// Takes over what a callee does.
    fn absorb(&mut self, callee: &Conduct<'p>, call: At<'p>) {
        let is_near = |it: &Check<'p>| match it.kind {
            _ if it.narrows => it.depth < NARROWING_CALLS,
            CheckKind::Role | CheckKind::Ownership => it.depth < RIGHTS_CALLS,
            _ => true,
        };
        for check in callee.checks.iter().filter(|it| it.halts && is_near(it)) {
            self.ending.is_checked |= !check.narrows
                && (!check.when.is_unsure || check.kind != CheckKind::Authentication);
            let when = check.when.clone().and(&self.when);
            self.conduct.add(Check {
                when,
                site: call.site(),
                depth: check.depth + 1,
                ..check.clone()
            });
        }
        self.conduct.writes |= callee.writes;
        self.conduct.knows_caller |= callee.knows_caller;
        self.ending.refusal = self
            .ending
            .refusal
            .or(callee.refuses.filter(|_| callee.checks.is_empty()));
    }
}
