//! A scan's routes, and the checks that a diff takes from them.

use std::collections::BTreeSet;

use goosy_engine::Flaw;
use goosy_protocol::{ABOUT_THE_CHANGE, Authentication, Gap, Kind, Route, counted};

use super::{RawResults, hide_by_configuration, identify};
use crate::store::routes::RouteTable;

impl RawResults<'_> {
    /// Adds a finding for each route that lacks a check which it has in `base`.
    pub(crate) fn note_checks_dropped_since(&mut self, base: &RawResults<'_>) {
        let mut flaws = goosy_engine::dropped_checks(&base.routes, &self.routes);
        let total = flaws.len();
        flaws.retain_mut(|flaw| {
            let before = Vec::from_iter(base.routes.iter().filter(|it| is_about(flaw, it)));
            let checks = || before.iter().flat_map(|it| &it.checks);
            // The base's declaration holds. One that comes with the change is a new suppression.
            flaw.by_model = before.iter().all(|it| it.declared_public);
            // So a dismissal covers the loss of these checks, and not of another later.
            let now = self.routes.iter().filter(|it| is_about(flaw, it));
            let kept = BTreeSet::from_iter(now.flat_map(|it| &it.checks).map(|it| it.kind));
            let lost = checks().map(|it| it.kind).filter(|it| !kept.contains(it));
            let lost = BTreeSet::from_iter(lost);
            flaw.sources = lost.iter().map(ToString::to_string).collect();
            self.file_coverage.targets(&flaw.path)
                || checks().any(|it| self.file_coverage.targets(&it.path))
        });
        if flaws.len() < total {
            self.warnings.push(format!(
                "{ABOUT_THE_CHANGE} takes a check from {} outside the scanned path; scan the whole workspace to see which",
                counted(total - flaws.len(), "route"),
            ));
        }
        let mut dropped = identify::flaws(&self.manifest.project, flaws, &[]);
        hide_by_configuration(self.manifest, &mut dropped);
        self.observations.extend(dropped);
    }

    /// Says where `base` is too little known to tell whether a check was dropped. That is a gap if
    /// it leaves a route without a sign-in unexplained.
    pub(crate) fn note_routes_unknown_to(&mut self, base: &RawResults<'_>) {
        let unread = self.file_coverage.unread_in(&base.file_coverage);
        let routes = self.routes.iter();
        let mut routes = routes
            .filter(|it| self.file_coverage.targets(&it.path))
            .peekable();
        let (Some(first), Some(_)) = (unread.first(), routes.peek()) else {
            return;
        };
        let known = base.routes.iter();
        let known = known.filter(|it| it.authentication != Authentication::Unknown);
        let known = BTreeSet::from_iter(known.map(Route::title));
        let is_unexplained = |it: &Route| {
            it.authentication != Authentication::Required && !known.contains(&it.title())
        };
        if routes.any(is_unexplained) {
            self.coverage.gaps.extend(unread.iter().map(|path| Gap {
                path: path.to_string(),
                reason: "the base's version could not be analysed, so a check that the change takes from a route is not seen; review `goosy-mcp routes`".to_owned(),
            }));
        } else {
            self.warnings.push(format!(
                "{ABOUT_THE_CHANGE} touches {} that could not be analysed in the base, such as {first}, so a check that it takes from there is not seen",
                counted(unread.len(), "file"),
            ));
        }
    }

    pub(super) fn take_route_table(&mut self) -> Option<RouteTable> {
        let mut routes = std::mem::take(&mut self.routes);
        routes.retain(|it| self.file_coverage.targets(&it.path));
        (self.manifest.kinds.contains(&Kind::Code)).then(|| RouteTable {
            routes,
            gaps: self.file_coverage.code_gaps(),
        })
    }
}

/// Whether `route`, of either side, has the address or the handler of a dropped check's route.
fn is_about(flaw: &Flaw, route: &Route) -> bool {
    route.title() == flaw.sink_text
        || (!flaw.symbol.is_empty() && (&route.path, &route.symbol) == (&flaw.path, &flaw.symbol))
}
