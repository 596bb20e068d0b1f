//! How libraries call a function: because it was handed to one, because it overrides a method of
//! one, or by a convention.

use crate::ir::Shape;
use std::sync::Arc;

use goosy_protocol::RouteKind;

use super::conventions::{self, has_packages};
use super::published;
use crate::domain::{Atom, Value};
use crate::flow::{Args, Memory, Transfer};
use crate::ir::{Span, Sym};
use crate::models::{Handler, HandlerId};
use crate::resolve::Cell;

/// One way in which a library calls a function, and the route that it was registered for.
pub(super) type Role<'p> = (&'p Handler, Option<Arc<str>>);

pub(super) fn register(
    run: &mut Transfer<'_>,
    entry: HandlerId,
    route: Option<&Arc<str>>,
    args: &Args<'_>,
) -> bool {
    let (view, memory) = (run.memory.view, &mut run.memory);
    let handler = view.models.handler(entry);
    let Some(selector) = handler
        .row
        .handler
        .as_ref()
        .filter(|_| has_packages(memory, handler))
    else {
        return false;
    };
    let given = args.joined(memory, selector);
    let functions = memory.named_functions(&given, args.span).or(&given);
    let functions = memory.shareable(&functions).those(Atom::is_function);
    let fits = |id| {
        !view.is_class(id)
            && handler
                .row
                .arity
                .is_none_or(|most| view.function(id).params.len() <= most)
    };
    for id in functions.closures().map(|it| it.id).filter(|&id| fits(id)) {
        if let Some(selector) = handler.row.schema.as_ref().filter(|_| view.is_resolving()) {
            let types = args.joined(memory, selector);
            let schema = match &handler.row.into {
                Some(field) => {
                    let is_type =
                        |it: &Atom| it.is_object() || matches!(it, Atom::Scalar | Atom::Regex(..));
                    let outer = memory.literal(args.span, Shape::Schema);
                    memory.store(outer, Sym::of(field), types.those(is_type), true);
                    outer
                }
                None => memory.schema_of(&types.those(Atom::is_object), args.span),
            };
            run.ledger.announced.push((Cell::Schema(id), schema.into()));
        }
        if view.is_resolving() {
            let entry = Atom::Entry(entry, route.cloned());
            run.ledger.announced.push((Cell::Entry(id), entry.into()));
        }
    }
    !functions.is_empty()
}

pub(super) fn register_exports(run: &mut Transfer<'_>, exports: &Value) {
    let (view, file) = (run.memory.view, run.memory.file);
    if !run.memory.is_module || !view.is_resolving() {
        return;
    }
    for entry in view.models.exported() {
        let handler = view.models.handler(entry);
        if handler.language == file.module.language && conventions::fits(&run.memory, &handler.row)
        {
            register(
                run,
                entry,
                None,
                &Args::new(Span::default(), [exports.clone()]),
            );
        }
    }
    if file.is_main {
        published::note_exports(run, exports);
    }
}

pub(super) fn entry_point(memory: &mut Memory<'_>) -> Option<RouteKind> {
    if memory.file.is_test {
        return None;
    }
    let roles = every_role(memory, |_| true);
    let kinds = roles
        .iter()
        .filter(|it| !it.0.row.callback)
        .map(|it| it.0.row.kind.unwrap_or(RouteKind::Http));
    kinds.max()
}

pub(super) fn roles<'p>(memory: &mut Memory<'p>) -> Vec<Role<'p>> {
    every_role(memory, |handler| !handler.row.gives_nothing())
}

fn every_role<'p>(memory: &mut Memory<'p>, is_wanted: fn(&Handler) -> bool) -> Vec<Role<'p>> {
    let (view, function) = (memory.view, memory.function);
    let models = view.models;
    let mut roles = Vec::new();
    for atom in view
        .read(Cell::Entry(memory.id))
        .map_or(&[][..], Value::atoms)
    {
        if let Atom::Entry(handler, route) = atom {
            roles.push((models.handler(*handler), route.clone()));
        }
    }
    for base in view
        .owner(memory.id)
        .map(|class| memory.library_bases(class))
        .unwrap_or_default()
    {
        let overridden = models
            .result(base)
            .and_then(|made| models.member(made, Sym::of(&function.name)));
        let entries = overridden
            .iter()
            .flat_map(|&method| &models.rows(method).entries);
        let handlers = entries.map(|&entry| models.handler(entry));
        roles.extend(
            handlers
                .filter(|it| {
                    it.row.handler.is_none() && is_wanted(it) && conventions::fits(memory, &it.row)
                })
                .map(|it| (it, None)),
        );
    }
    if roles.is_empty() {
        let conventional = models
            .conventions()
            .find(|it| is_wanted(it) && conventions::follows(memory, it));
        roles.extend(conventional.map(|handler| (handler, None)));
    }
    roles
}
