//! What runs first does: middleware, decorators and dependencies.

use std::cell::RefCell;
use std::rc::Rc;

use goosy_protocol::CheckKind;
use rustc_hash::FxHashMap;

use super::{Call, read};
use crate::access::code::{At, function_of};
use crate::access::conduct::{CALLS, Check, Conduct, When, kind_of, start_of};
use crate::access::origins::Origins;
use crate::access::words::{self, Lexicon, Words};
use crate::files::Language;
use crate::ir::{ExprKind, Shape};
use crate::link::FuncId;
use crate::models::Parts;

/// Reads each function once for each way in which it is called.
pub(in crate::access) struct Conducts<'p> {
    pub(in crate::access) origins: &'p Origins<'p>,
    pub(in crate::access) lexicon: Lexicon<'p>,
    known: RefCell<FxHashMap<(FuncId, Call), Rc<Conduct<'p>>>>,
}

impl<'p> Conducts<'p> {
    pub(in crate::access) fn new(origins: &'p Origins<'p>) -> Self {
        Self {
            origins,
            lexicon: Lexicon::default(),
            known: RefCell::default(),
        }
    }

    pub(in crate::access) fn of(&self, id: FuncId, call: Call) -> Rc<Conduct<'p>> {
        if let Some(known) = self.known.borrow().get(&(id, call)) {
            return known.clone();
        }
        // A dependency may depend on itself.
        self.known.borrow_mut().insert((id, call), Rc::default());
        let conduct = Rc::new(read(self, id, call));
        self.known.borrow_mut().insert((id, call), conduct.clone());
        conduct
    }

    /// Of a function that a framework calls.
    pub(in crate::access) fn of_entry(&self, id: FuncId) -> Rc<Conduct<'p>> {
        self.of(id, Call::entry(CALLS))
    }

    /// Of a function's or a class's decorators. One that wraps it after it is registered never runs.
    pub(in crate::access) fn of_decorators(&self, id: FuncId, calls: u8) -> Conduct<'p> {
        let (all, mut conduct) = (self.origins.decorators(id), Conduct::default());
        let is_route =
            |it: &&At<'p>| self.origins.parts(**it).contains(Parts::ROUTE) && it.call().is_some();
        let registers = all
            .iter()
            .filter(|it| it.language() == Language::Python)
            .filter(is_route);
        let start = registers.map(|it| it.expr.span.start).min().unwrap_or(0);
        for &at in all.iter().filter(|it| it.expr.span.start >= start) {
            match is_route(&&at) {
                true => at
                    .option("dependencies auth guards")
                    .into_iter()
                    .for_each(|it| self.add_guard(it, calls, false, &mut conduct)),
                false => self.add_guard(at, calls, false, &mut conduct),
            }
        }
        conduct
    }

    /// Adds what some middleware, decorator or dependency does. Middleware is taken for a possible
    /// check unless it is known not to be one.
    pub(in crate::access) fn add_guard(
        &self,
        written: At<'p>,
        calls: u8,
        is_middleware: bool,
        conduct: &mut Conduct<'p>,
    ) {
        let Some(calls) = calls.checked_sub(1) else {
            return;
        };
        let origins = self.origins;
        let at = origins
            .expr(written)
            .filter(|it| it.call().is_some() || !it.items().is_empty() || it.string().is_some())
            .unwrap_or(written);
        let parts = origins.parts(written) | origins.parts(at);
        let is_list = matches!(
            at.expr.kind,
            ExprKind::Aggregate(Shape::List | Shape::Tuple, _)
        );
        if is_list
            || (parts.intersects(Parts::MIDDLEWARE | Parts::DEPENDENCY) && at.call().is_some())
        {
            return at.positional().for_each(|it| {
                self.add_guard(
                    it,
                    calls + u8::from(at.key() == written.key()),
                    is_middleware,
                    conduct,
                )
            });
        }
        let is_optional = words::OPTIONAL.is_match(start_of(at.text()));
        conduct.is_public |=
            parts.contains(Parts::PUBLIC) || start_of(at.text()).contains("permitAll");
        if is_optional || conduct.is_public || at.name().to_ascii_lowercase().contains("csrf") {
            conduct.knows_caller |= is_optional;
            return;
        }
        let functions = self.run_by(at);
        let is_marker = parts.contains(Parts::ROLE) && !at.items().is_empty();
        if let Some(kind) = kind_of(parts, at)
            .filter(|_| functions.is_empty() || is_marker || parts.contains(Parts::DECLARED))
        {
            conduct.knows_caller = true;
            conduct.gives_caller = true;
            let check = |kind| Check::new(kind, written.site(), When::default());
            conduct.add(check(kind));
            if matches!(kind, CheckKind::Role | CheckKind::Ownership) {
                conduct.add(check(CheckKind::Authentication));
            }
            return;
        }
        for &id in &functions {
            let call = Call::entry(calls + 1).guarding(origins.plays(id, Parts::GUARD));
            let own = self.of(
                id,
                if calls + 1 == CALLS {
                    call
                } else {
                    call.nested()
                },
            );
            conduct.after(&own.as_guard(written), &When::default());
            conduct.gives_caller |= own.gives_caller;
            // A factory's middleware takes at least as much as it does. A local helper takes less.
            let program = origins.program;
            let takes = |id| program.function(id).params.len();
            let is_made = |&it: &FuncId| program.parent(it) == Some(id) && takes(it) >= takes(id);
            let mut run = origins.solved.callees(id).filter(is_made).chain([id]);
            conduct.sets_inert_type |= run.any(|it| origins.solved.sets_inert_type(it));
            conduct.sets_page_type |= words::PAGE_TYPE.is_match(program.text(program.site_of(id)));
        }
        let (name, words) = (
            at.name(),
            self.lexicon.of(at.name()) | self.lexicon.of(written.name()),
        );
        let is_known = words.contains(Words::HARMLESS)
            || at
                .receiver()
                .is_some_and(|it| self.lexicon.of(it.name()).contains(Words::HARMLESS));
        let is_doubtful = !is_known
            && parts.is_empty()
            && (words.intersects(Words::ACCESS | Words::CALLER)
                || (is_middleware && (at.language() == Language::Php || at.string().is_none())));
        if functions.is_empty() && is_doubtful && !name.is_empty() {
            conduct.unread.push(name);
        }
    }

    /// The project's functions that run when a framework uses this as middleware.
    fn run_by(&self, at: At<'p>) -> Vec<FuncId> {
        let origins = self.origins;
        let mut named = match at.call() {
            Some(_) => origins.callees(at),
            None => origins.handed(at),
        };
        // A function that is wrapped, and an object that a function makes.
        named.extend(
            at.positional()
                .filter(|_| at.call().is_some())
                .flat_map(|it| origins.expr(it).and_then(function_of)),
        );
        for index in 0..named.len() {
            let id = named[index];
            named.extend(origins.program.owner(id).filter(|_| {
                at.call().is_some_and(|it| it.constructs) || origins.name(id) == "__init__"
            }));
            let Some(crate::ir::Stmt::Return(expr)) = origins.program.function(id).body.last()
            else {
                continue;
            };
            let made = origins.expr(At {
                file: origins.program.file_of(id),
                function: id,
                expr,
            });
            named.extend(made.and_then(|it| origins.class(it.to(&it.call()?.callee), None)));
        }
        let guards = |class| {
            let is_guard = |&id: &FuncId| origins.plays(id, Parts::GUARD);
            let own = |class| {
                Some(Vec::from_iter(origins.methods(class).filter(is_guard)))
                    .filter(|it| !it.is_empty())
            };
            origins
                .ancestors(class)
                .into_iter()
                .find_map(own)
                .unwrap_or_default()
        };
        let each = named.into_iter().flat_map(|id| {
            if origins.is_class(id) {
                guards(id)
            } else {
                vec![id]
            }
        });
        each.collect()
    }
}
