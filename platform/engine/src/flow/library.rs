//! Calls of code outside the project, with a model or without one.

use std::sync::Arc;

use super::args::Args;
use super::condition::{Certainty, all_hold, any_holds};
use super::memory::Memory;
use super::model::Modelled;
use super::sink::check_sinks;
use super::state::State;
use super::targets::Callee;
use super::transfer::Transfer;
use super::{assign, guard};
use crate::class::Classes;
use crate::context::{is_reassuring, looks_up};
use crate::domain::{Atom, Flags, Kind, Move, Obj, Root, Taint, Value, mark_of};
use crate::ir::{Span, Sym};
use crate::models::{Effect, Gives, How, Name, Sanitizer};
use crate::resolve::Cell;

/// Calls what the models know by this name. `route` is what it was made for.
pub(super) fn call<'p>(
    run: &mut Transfer<'p>,
    name: Name,
    route: Option<&Arc<str>>,
    args: &Args<'p>,
) -> Value {
    let models = run.memory.view.models;
    let rows = models.rows(name);
    if !models.describes_call(name) {
        return call_unknown(run, args);
    }
    check_sinks(run, name, args);
    let first = match args.positional.first().and_then(Value::only) {
        Some(Atom::Str(text)) => Some(text),
        _ => None,
    };
    let register = |&entry| {
        let row = &models.handler(entry).row;
        all_hold(&mut run.memory, &row.when, args, Certainty::Surely)
            && !any_holds(&mut run.memory, &row.unless, args, Certainty::Possibly)
            && run
                .clients
                .callers
                .register(run, entry, route.or(first), args)
    };
    let is_registration = rows
        .entries
        .iter()
        .map(register)
        .fold(false, |any, one| any | one);
    let mut result = match &rows.effect {
        Some(Effect::Flow(flow))
            if !flow.encodes.is_empty()
                && all_hold(&mut run.memory, &flow.encodes, args, Certainty::Surely) =>
        {
            Modelled::new(run, flow, &args.map_taints(|it| it.escaping(Classes::ALL))).result()
        }
        Some(Effect::Flow(flow)) => Modelled::new(run, flow, args).result(),
        Some(Effect::Sanitizer(sanitizer)) => sanitize(run, sanitizer, args),
        Some(Effect::Neutral(Gives::Scalar)) => {
            Value::scalar().computed_from(args.all().chain(&args.receiver))
        }
        Some(Effect::Neutral(Gives::Present)) => args
            .derive(
                &mut run.memory,
                &args.all().cloned().collect(),
                Move::Through,
            )
            .being(Atom::Present.into()),
        Some(Effect::Neutral(Gives::Never)) => {
            run.memory.state = State::default();
            Value::default()
        }
        Some(Effect::Neutral(Gives::Anything)) | None => {
            if !is_registration {
                call_back(run, args, &Value::unknown());
            }
            Value::unknown().computed_from(
                args.all()
                    .chain(&args.receiver)
                    .filter(|_| rows.effect.is_some()),
            )
        }
    };
    for (row, is) in rows.types.iter().filter(|it| it.0.receiver) {
        if let Some(place) = args.receiver_place().filter(|it| it.is_plain_place())
            && all_hold(&mut run.memory, &row.when, args, Certainty::Surely)
        {
            let changed = run.memory.source_value(*is, None, args.span, 0);
            assign::assign(run, place, changed);
        }
    }
    let memory = &mut run.memory;
    let conditional = rows
        .types
        .iter()
        .filter(|(row, _)| !row.receiver)
        .filter(|(row, _)| all_hold(memory, &row.when, args, Certainty::PossiblyForSink));
    let conditional: Vec<_> = conditional.map(|(_, is)| *is).collect();
    for made in models.result(name).into_iter().chain(conditional) {
        let route = first
            .filter(|_| !models.rows(made).entries.is_empty())
            .cloned();
        // Two calls of one source give different data unless their arguments agree.
        let which = if models.rows(made).source.is_some() {
            args.derivation(memory)
        } else {
            0
        };
        let marks = first.map_or(Classes::NONE, |key| mark_of(Sym::of(key)));
        let is_validated = models
            .rows(made)
            .source
            .as_ref()
            .is_some_and(|it| it.validated);
        let schemas = is_validated.then(|| memory.view.read(Cell::Schema(memory.id)));
        let made = memory
            .source_value(made, route, args.span, which)
            .touch_taints(|it| *it = it.restoring(marks));
        let made = match schemas.flatten() {
            Some(schemas) => memory.with_schema(made, schemas),
            None => made,
        };
        result = result.keeping(|atom| *atom != Atom::Unknown).or(&made);
    }
    if let Some(fill) = &rows.fill {
        assign::fill_in(run, &fill.arg, &result, args);
        result = Value::unknown();
    }
    rows.guards
        .iter()
        .fold(result, |result, row| guard::apply(run, row, args, result))
}

fn sanitize<'p>(run: &mut Transfer<'p>, sanitizer: &Sanitizer, args: &Args<'p>) -> Value {
    let input = args.joined(&mut run.memory, &sanitizer.arg);
    if input.may(Atom::is_library) {
        // Only the name of `new File(path)` is taken.
        run.excuse_early(&input, sanitizer.clears & Classes::PATH);
    }
    args.derive(&mut run.memory, &input, Move::Through)
        .map_taints(|mut taint| {
            taint.flags.set(Flags::NEEDS_QUOTES, sanitizer.quoted);
            if sanitizer.clears.meets(Classes::XSS) {
                let had_markup = taint.classes.meets(Classes::XSS) || taint.has(Flags::TAGLESS);
                taint
                    .flags
                    .set(Flags::TAGLESS, sanitizer.tags && had_markup);
            }
            taint.escaping(sanitizer.clears).as_text()
        })
}

/// A library's object that any value may have in a field of this name, as a component has `$route`.
pub(super) fn read_untyped(memory: &mut Memory<'_>, name: Sym, span: Span) -> Value {
    let models = memory.view.models;
    let field = memory.file.untyped.and_then(|any| models.member(any, name));
    match field.filter(|&it| !models.describes_call(it) && !models.is_leaf(it)) {
        Some(field) => memory.library_value(field, None, span),
        None => Value::default(),
    }
}

/// A method that the models know only as "any member" may be a sink of any type's.
pub(super) fn check_as_untyped<'p>(
    run: &mut Transfer<'p>,
    name: Name,
    callee: &Callee,
    args: &Args<'p>,
) {
    let models = run.memory.view.models;
    let method = callee.method.filter(|_| !models.describes_call(name));
    if let Some((method, any)) = method.zip(run.memory.file.untyped)
        && let Some(untyped) = models.member(any, method)
    {
        check_sinks(run, untyped, args);
    }
}

/// Calls a method of a value whose type is not known, or a function that nothing describes.
pub(super) fn call_untyped<'p>(run: &mut Transfer<'p>, callee: &Callee, args: &Args<'p>) -> Value {
    let (models, any) = (run.memory.view.models, run.memory.file.untyped);
    let Some(name) = callee
        .method
        .zip(any)
        .and_then(|(name, any)| models.member(any, name))
    else {
        return call_unknown(run, args);
    };
    let result = call(run, name, None, args);
    // A module's function need not be the method of that name that strings and lists have.
    let Some((receiver, Effect::Flow(flow))) = args
        .receiver
        .as_ref()
        .zip(models.rows(name).effect.as_ref())
    else {
        return result;
    };
    let is_of_text = matches!(
        flow.how,
        How::Tidy
            | How::Strip
            | How::Split
            | How::Join
            | How::Concat
            | How::Replace
            | How::ReplaceFirst
    );
    let is_library = !receiver.is_tainted() && receiver.libraries().next().is_some();
    match receiver.has(&Atom::Unmodelled) || (is_library && is_of_text) {
        true => result.or(&guess(run, &args.all().cloned().collect(), args)),
        false => result,
    }
}

/// Takes a call's result to be made from its receiver and, less surely, from its arguments.
pub(super) fn call_unknown<'p>(run: &mut Transfer<'p>, args: &Args<'p>) -> Value {
    let mut result = Value::unknown();
    if !run.memory.view.is_resolving() {
        let mut given: Value = args.all().cloned().collect();
        let is_lookup = is_lookup(run, args);
        if let Some(receiver) = &args.receiver {
            result = match receiver.may(Atom::is_many) {
                true => guess(run, &receiver.data(), args),
                // A method without arguments most likely reads a field.
                false if args.all().next().is_none() && !is_lookup => args
                    .derive(&mut run.memory, &receiver.data(), Move::Through)
                    .map_taints(Taint::as_field),
                false if args.is_implied => Value::unknown(),
                false => args.derive(&mut run.memory, &receiver.data(), Move::Through),
            };
            // What a function's own class inherits from a library knows nothing of its fields.
            let is_other = |path| path != Root::Receiver.path();
            let receiver = if args.is_implied {
                &Value::default()
            } else {
                receiver
            };
            let holders = receiver.those(|it| {
                it.path().is_some_and(is_other) || it.object().is_some_and(Obj::is_fresh)
            });
            given.join(
                &holders.with_taints(
                    receiver
                        .taints()
                        .iter()
                        .copied()
                        .filter(|it| it.exact_path().is_some_and(is_other)),
                ),
            );
        }
        result.join(
            &guess(run, &given, args)
                .touch_taints(|it| it.flags.set(Flags::KEY, is_lookup || it.has(Flags::KEY))),
        );
    }
    call_back(run, args, &result);
    // A wrapper such as `debounce(f)` gives a function that calls `f`.
    if let (None, [wrapped]) = (&args.receiver, &args.positional[..]) {
        result.join(&wrapped.those(Atom::is_function));
    }
    run.memory.bounded(result)
}

/// Whether an unknown function seems to look records up: by its name, or as a method that is given
/// criteria which were written out for it.
fn is_lookup(run: &Transfer<'_>, args: &Args<'_>) -> bool {
    let is_criteria = |it: &Value| {
        !it.is_tainted()
            && it
                .objects()
                .any(|it| it.is_fresh() && matches!(it.kind, Kind::Instance(..)))
    };
    let is_method = args
        .receiver
        .as_ref()
        .is_some_and(|it| !it.has(&Atom::Unmodelled));
    (is_method && args.all().any(is_criteria)) || looks_up(args.callee_name(run.memory.file.text))
}

/// The data of `given`, which an unknown function is assumed to pass on.
fn guess<'p>(run: &mut Transfer<'p>, given: &Value, args: &Args<'p>) -> Value {
    let guessed = args.derive(&mut run.memory, given, Move::Guess);
    let mut doubts = Flags::GUESSED;
    doubts.set(
        Flags::REASSURED,
        guessed.is_tainted() && is_reassuring(args.callee_name(run.memory.file.text)),
    );
    guessed.map_taints(|taint| taint.as_field().with(doubts).escaping(Classes::KEYED))
}

/// Calls the functions among a call's arguments, as the callee may.
pub(super) fn call_back<'p>(run: &mut Transfer<'p>, args: &Args<'p>, argument: &Value) -> Value {
    let (view, mut result) = (run.memory.view, Value::default());
    let is_function = |atom: &Atom| atom.closure().is_some_and(|it| !view.is_class(it.id));
    for value in args.all() {
        let mut functions = value.those(is_function);
        if run.memory.file.traits().functional_interfaces
            && value
                .objects()
                .any(|it| it.is_fresh() && it.kind.class().is_some())
        {
            functions.join(
                &Callee::of_value(&mut run.memory, value, args.span)
                    .value
                    .those(is_function),
            );
        }
        for path in value.inputs() {
            if run.memory.inputs.paths.depth(path) == 0 && run.memory.kinds(path).may(is_function) {
                functions.add(Atom::Input(path, false));
            }
        }
        if !functions.is_empty() {
            let given = Args {
                more: argument.clone(),
                ..Args::new(args.span, [])
            };
            result.join(&run.maybe(|run| run.call_value(&functions, &given)));
        }
    }
    result
}

/// Some libraries are given their handlers under certain keys of a map.
pub(super) fn register_under_key(run: &mut Transfer<'_>, key: Sym, value: &Value, span: Span) {
    const KEY: Sym = Sym::of("<key>");
    let (models, builtins) = (run.memory.view.models, run.memory.file.builtins);
    let keys = builtins
        .filter(|_| value.may(Atom::is_reference))
        .and_then(|all| models.member(all, KEY));
    for &entry in keys
        .and_then(|keys| models.member(keys, key))
        .map_or(&[][..], |it| &models.rows(it).entries)
    {
        run.clients
            .callers
            .register(run, entry, None, &Args::new(span, [value.clone()]));
    }
}
