//! Pages of routes.

use std::borrow::Cow;

use goosy_protocol::{ApiError, Authentication, CheckKind, Route, RouteKind, RoutesPage};
use serde::Serialize;

use super::scan::{Gap, gaps};
use super::{Allowance, Cursor, Cutter, Reply, RoutesCursor, UNTRUSTED, fullest};

const INCOMPLETE: &str = "Some code was not analysed, so routes and checks may be missing.";

#[derive(Serialize)]
struct Page<'a> {
    untrusted: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    incomplete: Option<&'static str>,
    gaps_total: usize,
    gaps: Vec<Gap<'a>>,
    total: u32,
    routes: Vec<Row<'a>>,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<String>,
}

#[derive(Serialize)]
struct Row<'a> {
    kind: RouteKind,
    methods: Vec<Cow<'a, str>>,
    route: Cow<'a, str>,
    path: Cow<'a, str>,
    line: u32,
    symbol: Cow<'a, str>,
    authentication: Authentication,
    checks: Vec<Check<'a>>,
    reaches: Vec<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unread: Vec<Cow<'a, str>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    declared_public: bool,
}

#[derive(Serialize)]
struct Check<'a> {
    kind: CheckKind,
    path: Cow<'a, str>,
    line: u32,
}

/// As much as fits of `page`, which the platform gave for `cursor`.
pub(crate) fn routes(
    page: &RoutesPage,
    cursor: &RoutesCursor,
    root: Option<&str>,
) -> Result<Reply, ApiError> {
    let reply = |allowance, count: usize| {
        let mut cutter = Cutter::new(allowance);
        let offset = cursor
            .query
            .offset
            .unwrap_or(0)
            .saturating_add(count as u32);
        let mut next = cursor.clone();
        next.query.offset = Some(offset);
        let shown = page.routes[..count].iter();
        Reply::new(&Page {
            untrusted: UNTRUSTED,
            root: root.map(|root| cutter.text(root)),
            incomplete: (!page.gaps.is_empty()).then_some(INCOMPLETE),
            gaps_total: page.gaps.len(),
            gaps: gaps(&page.gaps, &mut cutter),
            total: page.total,
            routes: shown.map(|route| row(route, &mut cutter)).collect(),
            next_cursor: (count > 0 && offset < page.total).then(|| next.encode()),
            cut: cutter.finish("`goosy-mcp routes --format json` prints it all."),
        })
    };
    let allowance = Allowance {
        chars: 200,
        items: 10,
    };
    allowance.fit(|allowance| fullest(page.routes.len(), |count| reply(allowance, count)))
}

fn row<'a>(route: &'a Route, cutter: &mut Cutter) -> Row<'a> {
    let checks = cutter.list("checks", &route.checks).iter().map(|it| Check {
        kind: it.kind,
        path: cutter.text(it.path.as_str()),
        line: it.line,
    });
    Row {
        checks: checks.collect(),
        kind: route.kind,
        methods: cutter.texts("methods", &route.methods),
        route: cutter.text(&route.route),
        path: cutter.text(route.path.as_str()),
        line: route.line,
        symbol: cutter.text(&route.symbol),
        authentication: route.authentication,
        reaches: cutter.texts("reaches", &route.reaches),
        unread: cutter.texts("unread", &route.unread),
        declared_public: route.declared_public,
    }
}
