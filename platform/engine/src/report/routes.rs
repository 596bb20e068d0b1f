//! The route table, with lines and names.

use goosy_protocol::{Route, RouteCheck};

use super::position::Positions;
use super::{symbol, trace};
use crate::link::{Program, Site};
use crate::{Options, access};

pub(super) fn describe(
    program: &Program<'_>,
    positions: &Positions<'_>,
    options: &Options,
    mut route: access::Route,
) -> Route {
    let path = |site: Site| program.files[site.file as usize].path.clone();
    let head = access::head(program, route.handler);
    let check = |&(kind, site)| RouteCheck {
        kind,
        path: path(site),
        line: positions.of(site).line,
        code: trace::quote(program.text(site))
            .trim_matches('`')
            .to_owned(),
    };
    let mut places = route
        .registration
        .map(|it| it.0)
        .into_iter()
        .chain([head, program.site_of(route.handler)]);
    route.checks.sort();
    route.checks.dedup();
    route.reaches.sort_unstable();
    route.reaches.dedup();
    Route {
        kind: route.kind,
        methods: route.methods,
        route: route.path,
        path: path(head),
        line: positions.of(head).line,
        symbol: symbol(program, route.handler),
        authentication: route.authentication,
        checks: route.checks.iter().map(check).collect(),
        reaches: route.reaches.into_iter().map(String::from).collect(),
        unread: route.unread,
        declared_public: route.is_declared_public
            || (options.repo_config && places.any(|it| positions.is_ignored(it))),
    }
}
