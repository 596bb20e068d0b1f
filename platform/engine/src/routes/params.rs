//! What a function's parameters hold when it starts: its caller's values, and a library's.

use goosy_protocol::Mode;

use super::roles::{Role, roles};
use super::typed::{Part, converted, evaluate};
use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Flags, Move, Origin, Root, Taint, Value};
use crate::flow::{Memory, Transfer};
use crate::ir::{Param, ParamKind, Sym};
use crate::models::Source;
use crate::resolve::Cell;

pub(super) fn enter(run: &mut Transfer<'_>) -> Vec<Value> {
    let function = run.memory.function;
    let roles = roles(&mut run.memory);
    if let Some(local) = function.this {
        let path = run.memory.inputs.paths.root(Root::Receiver);
        for name in roles.iter().filter_map(|(handler, _)| handler.receiver) {
            run.memory
                .inputs
                .declare(path, &Atom::Library(name, None).into());
        }
        let receiver = run.memory.input_value(path);
        run.memory.write(local as usize, receiver, true);
    }
    run.responds = roles.iter().find_map(|(handler, _)| handler.returns);
    let mut defaults = Vec::new();
    for (position, param) in function.params.iter().enumerate() {
        let default = param
            .default
            .as_ref()
            .map(|it| run.maybe(|run| run.eval(it)));
        if let Some(default) = default.as_ref().filter(|_| run.memory.view.is_resolving()) {
            run.ledger
                .announced
                .push((Cell::Param(run.memory.id, param.local), default.clone()));
        }
        defaults.push(default.unwrap_or_default());
        let value = parameter(run, &roles, position, param);
        let value = value.touch_taints(|it| it.flags.set(Flags::GIVEN, it.path().is_none()));
        run.clients
            .watcher
            .named(run, &value, &param.name, param.span);
        run.memory.write(param.local as usize, value, true);
    }
    defaults
}

fn parameter<'p>(
    run: &mut Transfer<'p>,
    roles: &[Role<'p>],
    position: usize,
    param: &'p Param,
) -> Value {
    let given: Value = roles
        .iter()
        .map(|role| given(run, role, position, param))
        .collect();
    let declared = evaluate(run, &param.annotations);
    let memory = &mut run.memory;
    let named = memory
        .file
        .parameters
        .and_then(|all| memory.library_member(all, Sym::of(&param.name), param.span));
    // A decorator such as `@Query()` says that the parameter is input.
    let marked = named.unwrap_or_default().data().or(&if given.is_empty() {
        declared.data()
    } else {
        Value::default()
    });
    // The library's own objects, and numbers, are much the same whoever passes them.
    if !given.is_empty()
        && !given.is_tainted()
        && given
            .atoms()
            .iter()
            .all(|it| it.is_library() || it.is_scalar())
    {
        let is_source = |name| memory.view.models.rows(name).source.is_some();
        if !given.libraries().any(is_source) && !(roles.iter().all(|it| !it.0.row.named.is_empty()))
        {
            return given.or(&marked);
        }
    }
    let (path, instances) = (
        memory.inputs.paths.root(Root::Param(position as u32)),
        memory.instances(&declared, param.span),
    );
    if instances.has(&Atom::Scalar) && memory.file.traits().enforces_types {
        let number = memory
            .inputs
            .constant(path)
            .cloned()
            .unwrap_or_else(|| Atom::Input(path, true).into());
        return number.or(&named_only(marked, &declared));
    }
    if !given.is_tainted() && given.surely(Atom::is_library) {
        memory.inputs.declare(path, &given);
        return memory.input_value(path).or(&marked);
    }
    if given.is_empty() {
        memory
            .inputs
            .declare(path, &instances.those(Atom::is_reference));
    }
    given.or(&memory.input_value(path)).or(&marked)
}

/// The data that a parameter has by its name, without that of its annotations.
fn named_only(marked: Value, declared: &Value) -> Value {
    Value::carrying(
        marked
            .taints()
            .iter()
            .copied()
            .filter(|it| !declared.taints().contains(it)),
    )
}

pub(super) fn from_unknown_caller(memory: &mut Memory<'_>, position: usize) -> Value {
    let (function, span) = (memory.function, memory.function.params[position].span);
    let declared = memory.view.declared_type(memory.id, position);
    if function.name.is_empty()
        || span.end == 0
        || matches!(declared, "int" | "float" | "bool" | "number" | "boolean")
    {
        return Value::default();
    }
    let place = memory.place(span);
    let taint = Taint::from_source(
        &Source::unknown_caller(),
        Origin::UnknownCaller(place),
        digest(&place),
    );
    Value::carrying([memory
        .trails
        .start(taint.in_mode(memory.view.mode), Move::Source, span)])
}

/// What the library passes for a parameter.
fn given<'p>(
    run: &mut Transfer<'p>,
    (handler, route): &Role<'p>,
    position: usize,
    param: &'p Param,
) -> Value {
    let (view, span) = (run.memory.view, param.span);
    let is_excepted = handler.row.except.0.iter().any(|it| **it == *param.name);
    let name = handler
        .params
        .get(position)
        .copied()
        .or(handler.rest.filter(|_| !is_excepted));
    let Some(name) = name.filter(|&it| param.kind != ParamKind::All && !view.models.is_blank(it))
    else {
        return Value::default();
    };
    let part = route
        .as_ref()
        .and_then(|route| Part::of(route, &param.name));
    if part == Some(Part::Scalar) {
        return Value::scalar();
    }
    let which = run.memory.place(span).into();
    let mut value = run.memory.source_value(name, None, span, which);
    if part == Some(Part::Segment)
        && view
            .models
            .rows(name)
            .source
            .as_ref()
            .is_some_and(|it| it.segments)
    {
        value = value.map_taints(|it| it.escaping(Classes::PATH - Classes::PARENT));
    }
    if let Some(schemas) = view
        .read(Cell::Schema(run.memory.id))
        .filter(|_| position == 0 && !handler.row.asks)
    {
        value = run.memory.with_schema(value, schemas);
    }
    if position < handler.params.len() {
        return if param.kind == ParamKind::Rest {
            run.memory.tuple_of(span, [value, Value::unknown()])
        } else {
            value
        };
    }
    if handler.row.typed {
        return converted(run, &handler.row, value, param);
    }
    // A decorator may supply what the route does not.
    let is_named = route
        .as_ref()
        .is_none_or(|route| route.contains(&*param.name) || param.kind != ParamKind::Plain);
    if is_named || view.mode == Mode::Deep {
        value
    } else {
        Value::default()
    }
}
