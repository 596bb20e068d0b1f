//! The checks that a change takes from a route, found by comparing two route tables.

use std::collections::BTreeMap;

use goosy_protocol::{
    Authentication, CheckKind, Confidence, Route, RouteCheck, StepKind, TraceStep,
};

use crate::Flaw;
use crate::rules::RuleId;

/// A flaw for each route of `head` that lacks a kind of check which it has in `base`.
pub fn dropped_checks(base: &[Route], head: &[Route]) -> Vec<Flaw> {
    let mut by_address = BTreeMap::<_, Vec<_>>::new();
    let mut by_handler = BTreeMap::<_, Vec<_>>::new();
    for route in base {
        by_address.entry(address(route)).or_default().push(route);
        by_handler
            .entry((&route.path, &route.symbol))
            .or_default()
            .push(route);
    }
    let dropped = head.iter().filter_map(|now| {
        let at_address = by_address
            .get(&address(now))
            .filter(|_| !now.route.is_empty());
        let named = by_handler.get(&(&now.path, &now.symbol));
        let named = named.filter(|_| !now.symbol.is_empty() || now.route.is_empty());
        // Several applications in one repository may have the same address.
        let mut earlier = at_address.or(named)?.clone();
        let is_same = |it: &&Route| it.path == now.path && it.symbol == now.symbol;
        if earlier.iter().any(is_same) {
            earlier.retain(is_same);
        }
        let lost: Option<Vec<_>> = earlier.iter().map(|it| lost(it, now)).collect();
        Some(flaw(now, lost?[0]))
    });
    let mut flaws = Vec::from_iter(dropped);
    super::number(&mut flaws);
    flaws
}

fn address(route: &Route) -> impl Ord {
    (route.kind, route.methods.clone(), route.route.clone())
}

/// The check that `now` lacks and has put nothing in the place of.
fn lost<'r>(before: &'r Route, now: &Route) -> Option<&'r RouteCheck> {
    use CheckKind::{Ownership, Role, Signature};
    if now.unread.iter().any(|it| !before.unread.contains(it)) {
        return None;
    }
    let has_gained = [Role, Ownership, Signature]
        .into_iter()
        .any(|it| now.has(it) && !before.has(it));
    let is_lost = |check: &&RouteCheck| match check.kind {
        CheckKind::Authentication => {
            before.authentication == Authentication::Required
                && now.authentication != Authentication::Required
        }
        kind => !now.has(kind) && !has_gained,
    };
    before
        .checks
        .iter()
        .filter(is_lost)
        .min_by_key(|it| it.kind)
}

fn flaw(route: &Route, check: &RouteCheck) -> Flaw {
    let (rule, asked) = match check.kind {
        CheckKind::Authentication => ("authentication-removed", "that the caller is signed in"),
        CheckKind::Signature => ("authentication-removed", "the request's signature"),
        CheckKind::Role => ("authorization-removed", "the caller's rights"),
        CheckKind::Ownership => ("authorization-removed", "that the record is the caller's"),
    };
    let (rule, title) = (RuleId::known(rule).definition(), route.title());
    let before = format!("`{}` in {}", check.code, check.path);
    Flaw {
        rule_id: rule.id.clone(),
        path: route.path.clone(),
        symbol: route.symbol.clone(),
        sink_text: title.clone(),
        ordinal: 0,
        line: route.line,
        end_line: route.line,
        column: 1,
        end_column: 1,
        severity: rule.severity,
        confidence: Confidence::High,
        message: format!(
            "`{title}` no longer checks {asked}. Before this change it did, with {before}."
        ),
        trace: vec![TraceStep {
            kind: StepKind::Sink,
            path: route.path.clone(),
            line: route.line,
            end_line: route.line,
            column: 1,
            end_column: 1,
            note: format!("the handler now runs without {before}"),
        }],
        sources: Vec::new(),
        suppressed: route.declared_public,
        by_model: false,
        unauthenticated: route.authentication == Authentication::None,
        sink: None,
    }
}
