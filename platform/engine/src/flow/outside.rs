//! Applies a function's summary for the callers that do not: libraries, code that was not scanned,
//! and the calls that only left their data for it.

use super::Clients;
use super::apply::{Application, Binding};
use super::args::Args;
use super::export::Export;
use super::inputs::Inputs;
use super::ledger::Facts;
use super::memory::Memory;
use super::transfer::Transfer;
use super::variant_stack::Variants;
use crate::class::Classes;
use crate::domain::{Closure, Ctx, Evidence, Root, Summary, Value};
use crate::ir::Shape;
use crate::link::FuncId;
use crate::resolve::{Cell, View};

/// The variant whose evidence is of these callers.
const OUTSIDE: u32 = 1;

pub(crate) fn call_from_outside(
    view: &View<'_>,
    clients: Clients,
    id: FuncId,
) -> (Vec<Evidence>, Facts) {
    let Some(summary) = view.summary(id).filter(|it| it.has_effects()) else {
        return Default::default();
    };
    let standing = view.standing(id);
    let is_outer = summary.is_entry || !standing.is_called;
    let sinks = summary
        .sinks
        .iter()
        .fold(Classes::NONE, |all, it| all | it.goal.class());
    let is_published = !summary.is_entry && clients.callers.is_published(view, id, sinks);
    if !is_outer && !is_published && view.read(Cell::Dispatched(id, None)).is_none() {
        return Default::default();
    }
    let mut run = Transfer::new(view, clients, id, Inputs::default(), Variants::default());
    let mut callee = Memory::new(view, id, Inputs::of_call(Vec::new()));
    // A library's receiver is any object of its class, so its fields are shared state.
    let mut receiver = kinds(&mut callee, summary, Root::Receiver);
    if !is_outer {
        receiver = run.memory.as_types(receiver);
    }
    if is_published && summary.paths.has(Root::Receiver.path()) {
        receiver.join(&as_users_make_it(&mut run));
    }
    let param = |position| {
        let value = kinds(&mut callee, summary, Root::Param(position as u32));
        let mut value = run.memory.as_types(value);
        if is_published {
            value.join(
                &run.clients
                    .callers
                    .given_by_user(&mut run.memory, id, position),
            );
        }
        Some(match summary.is_entry || standing.is_named {
            true => value,
            false => value.or(&run
                .clients
                .callers
                .given_by_unknown(&mut run.memory, position)),
        })
    };
    let call = Binding {
        closure: Closure {
            id,
            env: Ctx::SHARED,
        },
        receiver,
        params: (0..view.function(id).params.len()).map(param).collect(),
        args: &Args::new(Default::default(), []),
        is_one_of_many: false,
    };
    run.maybe(|run| Application::from_outside(run, summary, &call).finish());
    run.share_stores();
    let own = Export::new(&mut run.memory, OUTSIDE, *view.limits, false).hits(&mut run.ledger);
    let all = std::iter::once(own).chain(run.ledger.evidence);
    let facts = Facts {
        is_cut_short: run.ledger.facts.is_cut_short,
        ..Facts::default()
    };
    (all.filter(|it| !it.is_empty()).collect(), facts)
}

/// An object whose fields are as its constructor leaves them for one of a package's users.
fn as_users_make_it(run: &mut Transfer<'_>) -> Value {
    let (file, method) = (run.memory.file, run.memory.function);
    let made = Value::from(run.memory.literal(method.span, Shape::Map));
    for id in run.clients.callers.constructors(file, method) {
        let positions = 0..run.memory.view.function(id).params.len();
        let given = |at| {
            Some(
                run.clients
                    .callers
                    .given_by_user(&mut run.memory, id, at)
                    .or_unknown(),
            )
        };
        let call = Binding {
            closure: Closure {
                id,
                env: Ctx::SHARED,
            },
            receiver: made.clone(),
            params: positions.map(given).collect(),
            args: &Args::new(Default::default(), []),
            is_one_of_many: false,
        };
        let reached = run.ledger.reaches.len();
        if let Some(summary) = run.memory.view.summary(id) {
            run.maybe(|run| Application::new(run, summary, &call).finish());
        }
        // The constructor's own sinks are found from the constructor.
        run.ledger.reaches.truncate(reached);
    }
    made
}

fn kinds(callee: &mut Memory<'_>, summary: &Summary, root: Root) -> Value {
    if !summary.paths.has(root.path()) {
        return Value::unknown();
    }
    let path = callee.inputs.paths.root(root);
    callee.kinds(path).or_unknown()
}
