//! Access control: the route table, and the flaws that it shows.
//!
//! `setup` gathers the calls that lay out routes, `scopes` follows routers to where they are
//! mounted, and `bindings` puts each handler at its paths. `reader` finds the checks in a function or
//! in middleware, which make up its `conduct`, and `table` all that guard a route.
//! `findings` judges the table, and `reach` relates it to the other flaws.

mod bindings;
mod code;
mod condition;
mod conduct;
mod findings;
mod holding;
mod index;
mod methods;
mod origins;
mod reach;
mod reader;
mod records;
mod resources;
mod scopes;
mod setup;
mod table;
mod words;

use std::collections::BTreeSet;

use goosy_protocol::Mode;

use crate::checks::Solution;
use crate::ir::Span;
use crate::link::{FuncId, Program, Site};
use crate::solve::Solved;
pub(crate) use table::Route;

/// Lists the program's routes, and adds the flaws in how they are guarded.
pub(crate) fn review(
    program: &Program<'_>,
    solved: &Solved<'_>,
    mode: Mode,
    solution: &mut Solution,
) -> Vec<Route> {
    let entries = &solution.entry_points;
    let languages = BTreeSet::from_iter(
        entries
            .keys()
            .map(|&it| program.file_of(it).module.language),
    );
    let (origins, setup) = (
        origins::Origins::new(program, solved),
        setup::Setup::of(program, &Vec::from_iter(languages)),
    );
    let conducts = reader::Conducts::new(&origins);
    let table = table::Table::new(&conducts, &setup, entries);
    let mut all = Vec::from_iter(
        bindings::all(&origins, &setup, entries)
            .into_iter()
            .map(|it| table.entry(it)),
    );
    let key = |it: &table::Entry<'_>| {
        (
            program.site_of(it.route.handler),
            it.route.path.clone(),
            it.route.methods.clone(),
        )
    };
    all.sort_by_cached_key(key);
    all.dedup_by_key(|it| key(it));
    reach::relate(&origins, &mut all, mode, &mut solution.hits);
    findings::Review {
        origins: &origins,
        entries: &all,
        mode,
        hits: &mut solution.hits,
    }
    .run();
    all.into_iter().map(|it| it.route).collect()
}

/// The line on which a function is named, without its annotations.
pub(crate) fn head(program: &Program<'_>, function: FuncId) -> Site {
    let (site, name) = (
        program.site_of(function),
        code::last_word(&program.function(function).name),
    );
    let lines = program
        .text(site)
        .split_inclusive('\n')
        .scan(site.span.start, |start, line| {
            *start += line.len() as u32;
            Some((*start - line.trim_start().len() as u32, line.trim()))
        });
    let is_head = |line: &str| !line.starts_with(['@', '#']) || line.contains(&format!(" {name}("));
    let head = lines.into_iter().find(|it| is_head(it.1));
    head.map_or(site, |(start, line)| Site {
        span: Span {
            start,
            end: start + line.len() as u32,
        },
        ..site
    })
}
