//! Finds the checks in one function: the tests of the caller after which a request is turned away.

mod branches;
mod calls;
mod guards;
mod values;

pub(super) use guards::Conducts;

use std::mem::take;

use goosy_protocol::CheckKind;
use rustc_hash::FxHashMap;

use super::code::At;
use super::condition::Asks;
use super::conduct::{Conduct, When, start_of};
use super::holding::Holding;
use super::words::{self, Words};
use crate::ir::{Binding, Expr, ExprKind, Stmt};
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

fn read<'p>(all: &Conducts<'p>, id: FuncId, call: Call) -> Conduct<'p> {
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
        let index = all.origins.program.index_of(id);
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

            self.variables.insert(
                Binding::Local {
                    function: index,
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
        if !self.all.lexicon.of(at.name()).contains(Words::LOGS) {
            self.ending.refusal = self.ending.refusal.or(refusal_in(text));
        }
    }
}

/// The kind of check whose failure this code tells of.
fn refusal_in(text: &str) -> Option<CheckKind> {
    match words::UNAUTHENTICATED.is_match(text) {
        true => Some(CheckKind::Authentication),
        false => words::FORBIDDEN.is_match(text).then_some(CheckKind::Role),
    }
}
