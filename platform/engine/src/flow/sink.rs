//! Noticing that data has reached a sink, or that a check applies.

use goosy_protocol::{Confidence, Mode};
use smallvec::SmallVec;

use super::args::Args;
use super::condition::{Certainty, all_hold, any_holds};
use super::ledger::Check;
use super::transfer::Transfer;
use super::{guard, text};
use crate::class::Classes;
use crate::context::{self, arguments};
use crate::domain::{Atom, Goal, Kind, Next, SinkCall, Taint, Value};
use crate::ir::{Span, Sym};
use crate::models::{self, Name, Sink};

/// Checks a call of something that the models know.
pub(crate) fn check_sinks<'p>(run: &mut Transfer<'p>, name: Name, args: &Args<'p>) {
    let view = run.memory.view;
    if view.is_resolving() || !run.memory.state.live {
        return;
    }
    let rows = view.models.rows(name);
    let is_reported = |confidence| view.mode == Mode::Deep || confidence != Some(Confidence::Low);
    for (sink, row) in rows
        .sinks
        .iter()
        .zip(0..)
        .filter(|it| is_reported(it.0.confidence))
    {
        check_sink(run, sink, SinkCall { name, row }, args);
    }
    // A check is of the code as it is written, whoever calls it.
    if run.variants.stack.len() == 1 && run.memory.inputs.has_caller {
        rows.checks
            .iter()
            .filter(|it| is_reported(it.confidence))
            .for_each(|it| apply_check(run, it, args));
    }
}

/// Checks something that is not a call as if it were one, of this built-in name.
pub(crate) fn check_intrinsic<'p>(run: &mut Transfer<'p>, name: &str, args: &Args<'p>) {
    let (view, builtins) = (run.memory.view, run.memory.file.builtins);
    if !view.is_resolving()
        && let Some(name) = builtins.and_then(|all| view.models.member(all, Sym::of(name)))
    {
        check_sinks(run, name, args);
    }
}

/// Treats `base[key]` as a call of the member `<index>`.
pub(super) fn check_index(run: &mut Transfer<'_>, base: &Value, key: &Value, span: Span) {
    const INDEX: Sym = Sym::of("<index>");
    let models = run.memory.view.models;
    let indexed = (base.libraries()).filter(|&it| key.is_tainted() && models.has_member(it, INDEX));
    for member in indexed.filter_map(|it| models.member(it, INDEX)) {
        check_sinks(run, member, &Args::new(span, [key.clone()]));
    }
}

/// Treats `base.name = value` as a call of that member.
pub(super) fn check_store(
    run: &mut Transfer<'_>,
    base: &Value,
    name: Sym,
    value: &Value,
    span: Span,
) {
    let memory = &mut run.memory;
    if memory.view.is_resolving() {
        return;
    }
    let kinds = memory.shareable(base);
    let untyped = memory
        .file
        .untyped
        .filter(|&any| memory.view.models.has_member(any, name));
    let is_own = |atom: &Atom| match atom {
        Atom::Object(object) => !object.is_overlay(),
        Atom::Input(path, _) => memory
            .kinds(*path)
            .objects()
            .any(|it| it.kind.class().is_some() || it.kind == Kind::Globals),
        _ => false,
    };
    let is_own = untyped.is_some() && !base.is_untrusted() && base.atoms().iter().all(is_own);
    let mut libraries: SmallVec<[_; 2]> = kinds
        .libraries()
        .chain(untyped.filter(|_| !is_own))
        .collect();
    for class in kinds.objects().filter_map(|it| it.kind.class()) {
        let bases = memory.library_bases(class).into_iter();
        libraries.extend(bases.filter_map(|base| memory.view.models.result(base)));
    }
    libraries
        .into_iter()
        .for_each(|library| check_member_store(run, library, name, base, value, span));
}

pub(super) fn check_member_store(
    run: &mut Transfer<'_>,
    library: Name,
    name: Sym,
    base: &Value,
    value: &Value,
    span: Span,
) {
    let models = run.memory.view.models;
    if let Some(member) = models.member(library, name) {
        let args = Args {
            receiver: Some(base.clone()),
            stored: Some(value.clone()),
            ..Args::new(span, [])
        };
        check_sinks(run, member, &args);
        for row in &models.rows(member).guards {
            guard::apply(run, row, &args, Value::default());
        }
    }
}

fn check_sink<'p>(run: &mut Transfer<'p>, sink: &Sink, call: SinkCall, args: &Args<'p>) {
    let value = match sink.class() {
        Classes::OPTION => arguments::in_order(args.select(&mut run.memory, &sink.arg)),
        _ => args.joined(&mut run.memory, &sink.arg),
    };
    let value = text::rendered(run, &value, args.span);
    let memory = &mut run.memory;
    let data = match (sink.deep, sink.whole) {
        (true, _) => memory.data_within(&value),
        // `{ ...body, active: true }` has all the keys of `body`.
        (_, true) => {
            let maps = value.objects().filter(|it| it.is_fresh());
            let spread: Value = maps
                .filter_map(|it| memory.stored(it, Sym::ENTRIES))
                .collect();
            value.or(&spread.data())
        }
        _ => value,
    };
    let mut data = memory.checked(data);
    let before = memory
        .file
        .text
        .get(..args.span.start as usize)
        .unwrap_or_default();
    if sink.class() == Classes::XSS && data.is_tainted() && context::prints_into_attribute(before) {
        data = data.map_taints(Taint::in_tag);
    }
    let class = sink.class() - memory.state.cleared.for_response();
    let goal = if sink.early {
        Goal::EarlySink(class)
    } else {
        Goal::Sink(class)
    };
    if !data.taints().iter().any(|taint| taint.classes.meets(class))
        || !all_hold(memory, &sink.when, args, Certainty::PossiblyForSink)
        || any_holds(memory, &sink.unless, args, Certainty::Surely)
    {
        return;
    }
    let spans = [args.span, args.site(memory.file.text)];
    for &taint in data.taints() {
        run.ledger.reach(taint, None, goal, spans, Next::Sink(call));
    }
}

fn apply_check<'p>(run: &mut Transfer<'p>, check: &models::Check, args: &Args<'p>) {
    let memory = &mut run.memory;
    // What a caller passes does not change what the code says.
    let deciding = memory.inputs.deciding.len();
    let applies = all_hold(memory, &check.when, args, Certainty::Surely)
        && !any_holds(memory, &check.unless, args, Certainty::Possibly)
        && !check
            .lacks
            .0
            .iter()
            .any(|package| memory.view.imports(memory.file.module.language, package));
    memory.inputs.deciding.truncate(deciding);
    let facts = &mut run.ledger.facts;
    if applies && check.excuses {
        facts.excused.push(check.rule);
    } else if applies {
        let [call, site] =
            [args.span, args.site(memory.file.text)].map(|it| it.relative_to(memory.function.span));
        let found = Check {
            rule: check.rule,
            call,
            site,
            severity: check.severity.unwrap_or(check.rule.definition().severity),
            confidence: check.confidence.unwrap_or(Confidence::High),
        };
        facts
            .checks
            .extend((!facts.checks.contains(&found)).then_some(found));
    }
}
