//! How libraries call a function: because it was handed to one, because it overrides a method of
//! one, or by the names of its parameters.

use std::sync::Arc;

use crate::flow::{Args, Atom, Memory, Transfer, Value};
use crate::ir::{Function, Param, Sym};
use crate::models::{Handler, HandlerId};
use crate::resolve::{Cell, Hierarchy};

/// One way in which a library calls a function, and the route that it was registered for.
pub(super) type Role<'p> = (&'p Handler, Option<Arc<str>>);

/// Records the functions that a call hands to a library as entries, and says whether there are any.
pub(crate) fn register(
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
        match view.is_resolving() {
            true => run
                .ledger
                .announced
                .push((Cell::Entry(id), Atom::Entry(entry, route.cloned()).into())),
            false => run
                .ledger
                .facts
                .routes
                .push((args.span.relative_to(memory.function.span), id)),
        }
    }
    !functions.is_empty()
}

/// Whether a library calls the function.
pub(crate) fn is_entry(memory: &mut Memory<'_>) -> bool {
    !roles(memory).is_empty()
}

pub(super) fn roles<'p>(memory: &mut Memory<'p>) -> Vec<Role<'p>> {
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
        .map(|class| Hierarchy::library_bases(memory, class))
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
                .filter(|it| it.row.handler.is_none())
                .map(|it| (it, None)),
        );
    }
    if roles.is_empty() && !function.params.is_empty() {
        let conventional = models
            .conventions()
            .find(|it| follows_convention(memory, function, it));
        roles.extend(conventional.map(|handler| (handler, None)));
    }
    roles
}

fn follows_convention(memory: &Memory<'_>, function: &Function, handler: &Handler) -> bool {
    let row = &handler.row;
    let is_named = |(names, param): (&String, &Param)| {
        names == "_" || names.split('|').any(|name| *name == *param.name)
    };
    // A snippet lacks its imports.
    let is_plain = || {
        memory.view.is_snippet()
            && row
                .named
                .first()
                .is_some_and(|names| names.contains("request"))
    };
    handler.language == memory.file.module.language
        && function.params.len() >= row.named.len()
        && row.named.iter().zip(&function.params).all(is_named)
        && (row.called.0.is_empty() || row.called.0.iter().any(|name| **name == *function.name))
        && (is_plain() || has_packages(memory, handler))
}

fn has_packages(memory: &Memory<'_>, handler: &Handler) -> bool {
    let needs = &handler.row.needs.0;
    needs.is_empty()
        || needs
            .iter()
            .any(|package| memory.view.imports(handler.language, package))
}
