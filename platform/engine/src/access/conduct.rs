//! What a function, or anything else that runs before a handler, does about access.

use std::cell::RefCell;
use std::rc::Rc;

use goosy_protocol::CheckKind;
use rustc_hash::FxHashMap;

use super::code::At;
use super::origins::Origins;
use super::reader;
use super::words::{self, Lexicon, Words};
use crate::files::Language;
use crate::ir::{ExprKind, Shape, Sym};
use crate::link::{FuncId, Site};
use crate::models::Parts;
use std::borrow::Cow;

/// How many calls below a handler or middleware a check is looked for.
pub(super) const CALLS: u8 = 4;

/// A test that stops a request which fails it.
#[derive(Clone)]
pub(super) struct Check<'p> {
    pub(super) kind: CheckKind,
    pub(super) site: Site,
    pub(super) when: When<'p>,
    /// Whether it stops the function's callers too, and does not only return.
    pub(super) halts: bool,
    /// Whether it is only a query that is narrowed to the caller's records.
    pub(super) narrows: bool,
    /// How many calls below `site` the test is.
    pub(super) depth: u8,
}

impl<'p> Check<'p> {
    pub(super) fn new(kind: CheckKind, site: Site, when: When<'p>) -> Self {
        Self {
            kind,
            site,
            when,
            halts: true,
            narrows: false,
            depth: 0,
        }
    }
}

/// Which requests come to a place.
#[derive(Clone, Default, PartialEq)]
pub(super) struct When<'p> {
    /// Whether that depends on something other than their paths.
    pub(super) is_unsure: bool,
    /// Their paths start with one of each list.
    pub(super) only: Vec<Rc<[Cow<'p, str>]>>,
    pub(super) except: Vec<&'p str>,
}

impl<'p> When<'p> {
    pub(super) fn and(mut self, other: &Self) -> Self {
        self.is_unsure |= other.is_unsure;
        self.only.extend_from_slice(&other.only);
        self.except.extend(&other.except);
        self
    }

    pub(super) fn covers(&self, route: &str) -> bool {
        self.only
            .iter()
            .all(|all| all.iter().any(|it| is_under(route, it)))
            && !self.except.iter().any(|it| is_under(route, it))
    }
}

/// Whether a route is at or below a path, which may end in a wildcard.
fn is_under(route: &str, path: &str) -> bool {
    let start = path.split(['*', ':', '(', '{']).next().unwrap_or(path);
    let rest = route
        .trim_start_matches('/')
        .strip_prefix(start.trim_matches('/'));
    let is_procedure = !route.is_empty() && path.rsplit('/').next() == Some(route);
    is_procedure
        || rest.is_some_and(|rest| match path {
            "/" => rest.is_empty(),
            _ => rest.is_empty() || rest.starts_with('/') || start.trim_matches('/').is_empty(),
        })
}

/// A mistake in a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slip {
    Ignored,
    NotAwaited,
    RunsOn,
    /// The request itself says who its sender is, or what they may do.
    Claimed,
    /// So does a token whose signature is not verified.
    Unverified,
}

#[derive(Clone, Default)]
pub(super) struct Conduct<'p> {
    pub(super) checks: Vec<Check<'p>>,
    /// The names of what may be a check and could not be read.
    pub(super) unread: Vec<&'p str>,
    /// Whether it is marked as open to anyone.
    pub(super) is_public: bool,
    /// Whether it asks who the caller is, and whether it gives that.
    pub(super) knows_caller: bool,
    pub(super) gives_caller: bool,
    /// What it answers every request with, if that is a refusal.
    pub(super) refuses: Option<CheckKind>,
    /// Whether it does anything with the caller and other data together.
    pub(super) ties: bool,
    /// Whether it throws, or calls something for its effect, which may be to end the request.
    pub(super) may_stop: bool,
    pub(super) writes: bool,
    pub(super) serves_tools: bool,
    /// Its own calls that are given an id from the request.
    pub(super) lookups: Vec<At<'p>>,
    /// What it returns or sends.
    pub(super) replies: Vec<At<'p>>,
    pub(super) slips: Vec<(Slip, At<'p>)>,
}

impl<'p> Conduct<'p> {
    /// Adds what something that runs first does.
    pub(super) fn after(&mut self, other: &Self, when: &When<'p>) {
        for check in &other.checks {
            self.add(Check {
                when: check.when.clone().and(when),
                ..check.clone()
            });
        }
        self.unread.extend(&other.unread);
        self.slips.extend(&other.slips);
        self.is_public |= other.is_public;
        self.knows_caller |= other.knows_caller;
    }

    pub(super) fn add(&mut self, check: Check<'p>) {
        let is_same = |it: &&mut Check<'p>| {
            (it.kind, it.site, &it.when.only, &it.when.except)
                == (check.kind, check.site, &check.when.only, &check.when.except)
        };
        match self.checks.iter_mut().find(is_same) {
            Some(known) => {
                known.when.is_unsure &= check.when.is_unsure;
                (known.halts, known.narrows) =
                    (known.halts || check.halts, known.narrows && check.narrows);
                known.depth = known.depth.min(check.depth);
            }
            None => self.checks.push(check),
        }
    }

    /// What it means for a route that this runs first, as middleware that is named at `written`.
    pub(super) fn as_guard(&self, written: At<'p>) -> Self {
        let text = start_of(written.text());
        let is_about_rights = words::RIGHTS.is_match(text) || words::AUTHORIZES.is_match(text);
        // What a sign-in asks of a token or an account is no right, and no record of the route's.
        let is_sign_in = self.has(CheckKind::Authentication) && !is_about_rights;
        let counts = |it: &&Check<'p>| match it.kind {
            CheckKind::Ownership if it.narrows => it.depth == 0 && !self.lookups.is_empty(),
            CheckKind::Ownership | CheckKind::Role => {
                !is_sign_in || it.depth == 0 && !self.gives_caller && self.checks.len() <= 3
            }
            _ => true,
        };
        let mut guard = Self {
            checks: Vec::new(),
            ..self.clone()
        };
        let site = |own: &Check<'p>| {
            if super::origins::function_of(written).is_some() {
                own.site
            } else {
                written.site()
            }
        };
        self.checks.iter().filter(counts).for_each(|it| {
            guard.add(Check {
                site: site(it),
                ..it.clone()
            })
        });
        guard
    }

    pub(super) fn has(&self, kind: CheckKind) -> bool {
        self.checks.iter().any(|it| it.kind == kind)
    }
}

/// Reads each function once for each way in which it is called.
pub(super) struct Conducts<'p> {
    pub(super) origins: &'p Origins<'p>,
    pub(super) lexicon: Lexicon<'p>,
    known: RefCell<FxHashMap<(FuncId, reader::Call), Rc<Conduct<'p>>>>,
}

impl<'p> Conducts<'p> {
    pub(super) fn new(origins: &'p Origins<'p>) -> Self {
        Self {
            origins,
            lexicon: Lexicon::default(),
            known: RefCell::default(),
        }
    }

    pub(super) fn of(&self, id: FuncId, call: reader::Call) -> Rc<Conduct<'p>> {
        if let Some(known) = self.known.borrow().get(&(id, call)) {
            return known.clone();
        }
        // A dependency may depend on itself.
        self.known.borrow_mut().insert((id, call), Rc::default());
        let conduct = Rc::new(reader::read(self, id, call));
        self.known.borrow_mut().insert((id, call), conduct.clone());
        conduct
    }

    /// Of a function that a framework calls.
    pub(super) fn of_entry(&self, id: FuncId) -> Rc<Conduct<'p>> {
        self.of(id, reader::Call::entry(CALLS))
    }

    /// Of a function's or a class's decorators. One that wraps it after it is registered never runs.
    pub(super) fn of_decorators(&self, id: FuncId, calls: u8) -> Conduct<'p> {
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
    pub(super) fn add_guard(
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
            let call = reader::Call::entry(calls + 1).guarding(
                origins
                    .program
                    .models
                    .vocabulary
                    .of(at.language(), Sym::of(origins.name(id)))
                    .contains(Parts::GUARD),
            );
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
            None => origins.functions(at),
        };
        // A function that is wrapped, and an object that a function makes.
        named.extend(
            at.positional()
                .filter(|_| at.call().is_some())
                .flat_map(|it| origins.expr(it).and_then(super::origins::function_of)),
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
            let is_guard = |&id: &FuncId| {
                origins
                    .program
                    .models
                    .vocabulary
                    .of(at.language(), Sym::of(origins.name(id)))
                    .contains(Parts::GUARD)
            };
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

/// The kind of check that a library's name stands for. One that takes an expression asks what that does.
pub(super) fn kind_of(parts: Parts, at: At<'_>) -> Option<CheckKind> {
    let text = start_of(at.text());
    Some(match parts {
        _ if parts.contains(Parts::ROLE) && text.contains("(\"") && text.contains('#') => {
            CheckKind::Ownership
        }
        _ if parts.contains(Parts::ROLE)
            && (text.contains("isAuthenticated()") || text.contains("IS_AUTHENTICATED")) =>
        {
            CheckKind::Authentication
        }
        _ if parts.contains(Parts::OWNERSHIP) => CheckKind::Ownership,
        _ if parts.contains(Parts::ROLE) => CheckKind::Role,
        _ if parts.contains(Parts::SIGNATURE) => CheckKind::Signature,
        _ if parts.contains(Parts::AUTHENTICATION) => CheckKind::Authentication,
        _ => return None,
    })
}

/// As much of some code as says what it is.
pub(super) fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

#[cfg(test)]
mod tests {
    use super::is_under;

    #[test]
    fn a_path_covers_whole_segments_below_it() {
        let covered = ["/admin", "/admin/", "/admin/**", "/admin/:path*", "/**"]
            .map(|it| is_under("/admin/users", it));
        assert_eq!(covered, [true; 5]);
        assert_eq!(
            ["/adm", "/", "/users"].map(|it| is_under("/admin/users", it)),
            [false; 3]
        );
    }
}
