//! What the routes that lead to a flaw say of it.

use std::collections::BTreeMap;

use goosy_protocol::{Authentication, CheckKind, Confidence, Mode, Severity};

use super::conduct::start_of;
use super::origins::Origins;
use super::table::Entry;
use super::words;
use crate::checks::Hit;
use crate::link::{FuncId, Program};

/// An administrator is meant to choose which hosts the program calls, and to set any field.
const ADMINISTRATORS_OWN: [&str; 2] = ["ssrf", "mass-assignment"];

/// Tells each route what it reaches, and each flaw how it is reached.
pub(super) fn relate(
    origins: &Origins<'_>,
    all: &mut [Entry<'_>],
    mode: Mode,
    hits: &mut Vec<Hit>,
) {
    let program = origins.program;
    let mut handlers = BTreeMap::<_, Vec<_>>::new();
    for (index, entry) in all.iter().enumerate() {
        handlers.entry(entry.route.handler).or_default().push(index);
    }
    let routes = |functions: Vec<FuncId>| {
        let is_nested = |it: &FuncId| program.parent(*it).is_some();
        let around =
            |id| std::iter::successors(Some(id), |&it| program.parent(it).filter(is_nested));
        let known = (functions.into_iter().flat_map(around)).filter_map(|it| handlers.get(&it));
        Vec::from_iter(known.flatten().copied())
    };
    let has_sign_in = (all.iter()).any(|it| it.route.authentication == Authentication::Required);
    hits.retain_mut(|hit| {
        let rule = hit.rule.definition().id.as_str();
        let leading = routes(Vec::from_iter(
            hit.trail.iter().flat_map(|it| it.functions()),
        ));
        let are_all = |leading: &[usize], test: &dyn Fn(&Entry<'_>) -> bool| {
            !leading.is_empty() && leading.iter().all(|&it| test(&all[it]))
        };
        if rule == "xss" && are_all(&leading, &|it| it.is_no_page) && !sets_a_type(origins, hit) {
            hit.confidence = Confidence::Low;
            return mode == Mode::Deep;
        }
        if ADMINISTRATORS_OWN.contains(&rule) {
            let near = match hit.trail {
                Some(_) => leading.clone(),
                None => routes([origins.callers(hit.function), &[hit.function]].concat()),
            };
            if are_all(&near, &|it| is_for_administrators(program, it)) {
                hit.severity = hit.severity.min(Severity::Medium);
            }
        }
        for index in leading {
            let route = &mut all[index].route;
            route.reaches.push(rule.trim_end_matches("-injection"));
            hit.is_unauthenticated |= has_sign_in && route.authentication == Authentication::None;
        }
        true
    });
}

/// Whether the code on a flow's way may make a page of the response after all.
fn sets_a_type(origins: &Origins<'_>, hit: &Hit) -> bool {
    let program = origins.program;
    let names_page = |id| words::PAGE_TYPE.is_match(program.text(program.site_of(id)));
    let mut functions = hit.trail.iter().flat_map(|it| it.functions());
    functions.any(|id| {
        program.file_of(id).module.is_template
            || words::PAGE.is_match(&program.code(program.site_of(id)))
            || origins.solved.callees(id).any(names_page)
    })
}

fn is_for_administrators(program: &Program<'_>, entry: &Entry<'_>) -> bool {
    let mut checks = entry.all.checks.iter();
    checks.any(|it| {
        let check = start_of(program.text(it.site));
        // It may list several roles, of which any will do.
        let mut listed = check.split(['"', '\'']).skip(1).step_by(2);
        it.kind == CheckKind::Role
            && words::ADMINISTRATOR.is_match(check)
            && (!check.contains([',', '|']) || listed.all(|it| words::ADMINISTRATOR.is_match(it)))
    })
}
