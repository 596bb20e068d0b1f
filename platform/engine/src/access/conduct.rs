//! What a function, or anything else that runs before a handler, does about access.

use std::borrow::Cow;
use std::rc::Rc;

use goosy_protocol::CheckKind;

use super::code::{At, function_of};
use super::words;
use crate::link::Site;
use crate::models::Parts;

/// How many calls below a handler or middleware a check is looked for.
pub(super) const CALLS: u8 = 4;

/// Middleware that signs in with more checks than this is testing the token and the account.
const FEW_CHECKS: usize = 3;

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
    /// Whether it gives the response a type that no browser runs, and whether it may give that of a page.
    pub(super) sets_inert_type: bool,
    pub(super) sets_page_type: bool,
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
                !is_sign_in
                    || it.depth == 0 && !self.gives_caller && self.checks.len() <= FEW_CHECKS
            }
            _ => true,
        };
        let mut guard = Self {
            checks: Vec::new(),
            ..self.clone()
        };
        let site = |own: &Check<'p>| {
            if function_of(written).is_some() {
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
