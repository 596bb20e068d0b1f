//! Building strings. The text around data decides what the data can do.

mod spellings;
mod surroundings;

use std::sync::LazyLock;

use regex::Regex;
use smallvec::SmallVec;

use super::args::Args;
use super::memory::Memory;
use super::transfer::Transfer;
use super::{assign, pattern};
use crate::class::{Ascii, Classes, Removed};
use crate::context::Weakness;
use crate::domain::{Atom, Flags, Move, Need, Obj, Taint, Value};
use crate::ir::{Expr, Span, Sym};
use crate::syntax::compiled;
use spellings::Spellings;
use surroundings::Surroundings;

/// The separators that matter in a path, and how the parts between them are derived.
pub(super) const SEPARATORS: [(&str, Sym); 2] = [("/", Sym::SLASHED), (".", Sym::DOTTED)];

pub(super) fn concat(run: &mut Transfer<'_>, parts: &[Value], span: Span) -> Value {
    build(run, parts, false, span)
}

/// With `is_rooted` the parts are those of a path, of which an absolute one replaces all before it.
fn build(run: &mut Transfer<'_>, parts: &[Value], is_rooted: bool, span: Span) -> Value {
    if let [only] = parts
        && matches!(only.only(), Some(Atom::Str(_)))
    {
        return only.clone();
    }
    if run.memory.view.is_resolving() && parts.iter().any(Value::is_empty) {
        return Value::default();
    }
    let (mut spellings, mut taints) = (
        Spellings::new(run.memory.view.limits),
        SmallVec::<[Taint; 4]>::new(),
    );
    let mut hosts = Value::default();
    for (position, part) in parts.iter().enumerate() {
        let mut part = rendered(run, part, span);
        if part.inputs().next().is_some() && !run.memory.view.is_resolving() {
            // What comes before data may decide what that can do.
            let decided = run.memory.inputs.deciding.len();
            let known = run.memory.constants(&part);
            if !parts[position + 1..].iter().any(Value::is_tainted) || position > 0 {
                run.memory.inputs.deciding.truncate(decided);
            }
            if !known.is_tainted() && known.may(|it| it.text().is_some()) {
                // The caller may have given the field another value.
                part = part.clone().or(&known);
                spellings.is_exact = false;
                spellings.add(&known);
                let data = shown(&mut run.memory, &part);
                taints.extend(
                    data.taints()
                        .iter()
                        .map(|&it| built(run, it, parts.len(), span)),
                );
                continue;
            }
        }
        let data = shown(&mut run.memory, &part);
        if data.is_tainted() {
            run.clients
                .watcher
                .placed(run, &spellings.texts[0], &data, &mut hosts, span);
            let place = Surroundings::new(&spellings, &parts[position + 1..], is_rooted);
            for &taint in data.taints() {
                let models = run.memory.view.models;
                taints.push(place.apply(built(run, taint, parts.len(), span), models));
            }
        }
        spellings.add(&part);
    }
    if hosts.is_tainted() {
        run.clients
            .watcher
            .linked(run, &spellings.texts[0], hosts, span);
    }
    let shaped = if taints.is_empty() {
        Classes::NONE
    } else {
        spellings.shape()
    };
    let value = spellings
        .atoms()
        .with_taints(taints.into_iter().map(|it| Taint {
            shaped: it.shaped | shaped,
            ..it
        }));
    run.memory.bounded(value)
}

/// The data that a value shows as text.
fn shown(memory: &mut Memory<'_>, value: &Value) -> Value {
    let is_array = |atom: &Atom| atom.object().is_some_and(|it| it.kind.is_plain());
    match memory.file.traits().prints_arrays {
        true => memory.data_within(value),
        false => memory.data_within(&value.keeping(|it| !is_array(it))),
    }
}

/// Data that is one of so many parts of a string.
fn built(run: &mut Transfer<'_>, taint: Taint, parts: usize, span: Span) -> Taint {
    // A resolved path that is only turned into a string is still that path.
    if parts == 1 && taint.has(Flags::NORMALIZED) {
        let trails = &mut run.memory.trails;
        return trails.moved(taint, Move::Through, span).as_text();
    }
    let taint = run
        .memory
        .trails
        .derived(taint, Move::Build, span, Sym::CONCAT.0)
        .as_text();
    if parts > 1 {
        taint.with(Flags::BUILT)
    } else {
        taint
    }
}

/// A value with its string builders turned into their strings.
pub(super) fn rendered(run: &mut Transfer<'_>, value: &Value, span: Span) -> Value {
    let memory = &run.memory;
    let is_builder = |atom: &Atom| match *atom {
        Atom::Object(object) => object.is_buffer(),
        Atom::Input(path, _) => {
            !memory.slots.inputs.is_empty() && memory.stored(Obj::input(path), Sym::TAIL).is_some()
        }
        _ => false,
    };
    if !value.may(is_builder) {
        return memory.state.cleared.apply_as_text(value.clone());
    }
    let builders = value.those(is_builder);
    let mut result = value
        .keeping(|it| !matches!(it, Atom::Place(_)) && !it.object().is_some_and(Obj::is_buffer));
    for builder in builders.containers() {
        let memory = &mut run.memory;
        let parts = match memory.stored(builder, Sym::TAIL) {
            Some(tail) => vec![Value::unknown(), tail],
            None => memory
                .positions(&builder.into())
                .unwrap_or_else(|| unordered(run, builder)),
        };
        // A builder may have been appended to itself.
        let flat = |part: &Value| {
            part.keeping(|it| !it.object().is_some_and(Obj::is_buffer) && !builders.has(it))
                .or_unknown()
        };
        result.join(&concat(run, &Vec::from_iter(parts.iter().map(flat)), span));
    }
    result
}

/// The parts of a string builder, each of which may or may not be there.
fn unordered(run: &mut Transfer<'_>, builder: Obj) -> Vec<Value> {
    let memory = &mut run.memory;
    let names = memory
        .slots
        .names(builder)
        .into_iter()
        .filter(|name| *name != Sym::LEN);
    let parts = names
        .chain([Sym::EVERY])
        .filter_map(|name| memory.load(builder, name));
    let mut parts = Vec::from_iter(parts.map(|part| part.or(&Value::unknown())));
    parts.extend((parts.len() == 1).then(Value::unknown));
    parts
}

/// Adds to the end of a list, a string builder or a string variable, which was read from `place`.
pub(super) fn append<'p>(
    run: &mut Transfer<'p>,
    subject: &Value,
    place: Option<&'p Expr>,
    parts: &[Value],
    span: Span,
) -> Value {
    let stored = |part| {
        let part = rendered(run, part, span);
        run.memory.trails.move_all(part, Move::Store, span)
    };
    let parts: Vec<_> = parts.iter().map(stored).collect();
    let lists: SmallVec<[_; 2]> = subject.containers().collect();
    for (&list, part) in lists
        .iter()
        .flat_map(|list| parts.iter().map(move |part| (list, part)))
    {
        match list.path() {
            Some(_) => run.memory.store(list, Sym::TAIL, part.clone(), false),
            None => run.memory.push(list, part.clone(), lists.len() == 1),
        }
    }
    if !lists.is_empty() || subject.may(Atom::is_library) && !subject.is_tainted() {
        return subject.clone();
    }
    let joined = concat(run, &[std::slice::from_ref(subject), &parts].concat(), span);
    if let Some(place) = place.filter(|place| place.is_plain_place()) {
        assign::assign(run, place, joined.clone());
    }
    joined
}

/// Much the same string, and so the same data.
pub(super) fn tidy(run: &mut Transfer<'_>, text: &Value, span: Span) -> Value {
    let text = rendered(run, text, span);
    let loosened = |atom: &Atom| {
        atom.text()
            .map_or(Atom::Unknown, |text| Atom::Text(text.clone()))
    };
    let memory = &mut run.memory;
    let data = shown(memory, &text).map_taints(|taint| match taint.has(Flags::CHOSE) {
        true => taint.without(Classes::EVERY),
        false => memory
            .trails
            .moved(taint, Move::Through, span)
            .as_text()
            .lacking(Flags::WHOLE | Flags::EXACT),
    });
    data.being(text.atoms().iter().map(loosened).collect())
}

pub(super) fn join_path(
    run: &mut Transfer<'_>,
    parts: &[Value],
    is_rooted: bool,
    span: Span,
) -> Value {
    let joined = build(run, &separated(parts, &Value::text("/")), is_rooted, span);
    // An absolute part may replace those before it, so the result is no constant.
    tidy(run, &joined, Span::default())
}

/// A path with `..` resolved. That leaves none in one that starts at the root.
pub(super) fn normalize(run: &mut Transfer<'_>, path: &Value, span: Span) -> Value {
    let is_from_root = |it: &Atom| {
        it.text()
            .is_some_and(|text| text.starts_with('/') && text.trim_start_matches('/') == "\u{1}")
    };
    let resolved = if !path.atoms().is_empty() && path.atoms().iter().all(is_from_root) {
        Classes::DOTS
    } else {
        Classes::NONE
    };
    tidy(run, path, span).map_taints(|it| it.escaping(resolved).with(Flags::NORMALIZED))
}

fn separated(parts: &[Value], separator: &Value) -> Vec<Value> {
    let all = parts
        .iter()
        .flat_map(|part| [separator.clone(), part.clone()]);
    all.skip(1).collect()
}

/// The parts of a string. `separator` is known only if all of its places divide them.
pub(super) fn split<'p>(
    run: &mut Transfer<'p>,
    text: &Value,
    separator: Option<&Atom>,
    args: &Args<'p>,
) -> Value {
    let memory = &mut run.memory;
    let parts = args.derive(memory, text, Move::Through);
    let separator = separator.and_then(Atom::text);
    let known = SEPARATORS
        .iter()
        .find(|it| separator.is_some_and(|text| **text == *it.0));
    parts.map_taints(|it| match known {
        Some((_, how)) => (memory.trails)
            .renamed(it, Move::Through, Span::default(), how.0)
            .as_text(),
        None => it.as_text(),
    })
}

/// `separator.join(list)` or `list.join(separator)`.
pub(super) fn join(
    run: &mut Transfer<'_>,
    subject: &Value,
    other: Option<&Value>,
    span: Span,
) -> Value {
    let other = other.cloned().unwrap_or_else(|| Value::text(","));
    let is_separator = subject.surely(Atom::is_constant) || other.objects().next().is_some();
    let (list, separator) = if is_separator {
        (&other, subject)
    } else {
        (subject, &other)
    };
    if let Some(parts) = run.memory.positions(list) {
        return concat(run, &separated(&parts, separator), span);
    }
    let element = run.memory.element(list, span).or_unknown();
    concat(run, &[element, separator.clone(), Value::unknown()], span)
}

pub(super) fn printf(
    run: &mut Transfer<'_>,
    template: &Value,
    arguments: &[Value],
    span: Span,
) -> Value {
    // A message is often one of a few, as for one thing and for several.
    if template.atoms().len() > 1 && template.surely(|it| matches!(it, Atom::Str(_))) {
        let each = |it: &Atom| printf(run, &it.clone().into(), arguments, span);
        return template.atoms().iter().map(each).collect();
    }
    static HOLES: LazyLock<Regex> = LazyLock::new(|| {
        compiled(r"%(?:[(<{]([^)>}]*)[)>]?)?(?:[0-9]+\$|\[[0-9]+\])?[-#0 +]*[0-9.]*([a-zA-Z%}])")
    });
    let mut positions = 0..;
    fill(run, template, &HOLES, arguments, span, |run, hole| {
        let value = match (hole.get(1), &hole[2]) {
            (_, "n") => return Some(Value::text("\n")),
            (None, _)
                if let Some((digits, _)) = hole[0]
                    .trim_start_matches(['%', '['])
                    .split_once(['$', ']']) =>
            {
                arguments
                    .get(digits.parse::<usize>().ok()?.checked_sub(1)?)?
                    .clone()
            }
            (_, "%") => return Some(Value::text("%")),
            (Some(key), _) => run
                .memory
                .field(arguments.first()?, Sym::of(key.as_str()), span),
            (None, _) => arguments.get(positions.next()?)?.clone(),
        };
        Some(if "diouxXeEfFgG".contains(&hole[2]) {
            Value::scalar().computed_from([&value])
        } else {
            value
        })
    })
}

pub(super) fn format(run: &mut Transfer<'_>, template: &Value, args: &Args<'_>) -> Value {
    static HOLES: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"\{\{|\}\}|\{([0-9A-Za-z_]*)[^{}]*\}"));
    let (mut positions, all) = (0.., Vec::from_iter(args.all().cloned()));
    fill(run, template, &HOLES, &all, args.span, |_, hole| match hole
        .get(1)
        .map(|name| name.as_str())
    {
        None => Some(Value::text(&hole[0][1..])),
        Some("") => args.at(positions.next()?).cloned(),
        Some(name) => name
            .parse()
            .map_or_else(|_| args.by_name(Sym::of(name)), |at| args.at(at))
            .cloned(),
    })
}

/// Fills a template's holes. Where it or they are not known, every argument may be anywhere.
fn fill<'p>(
    run: &mut Transfer<'p>,
    template: &Value,
    holes: &Regex,
    arguments: &[Value],
    span: Span,
    mut filling: impl FnMut(&mut Transfer<'p>, &regex::Captures<'_>) -> Option<Value>,
) -> Value {
    if run.memory.view.is_resolving() && !run.memory.is_module {
        return Value::unknown();
    }
    run.memory.inputs.decide(template, Need::Constant);
    let mut exact = || {
        let Some(Atom::Str(text)) = template.only() else {
            return None;
        };
        let (mut parts, mut done) = (Vec::new(), 0);
        for hole in holes.captures_iter(text) {
            let range = hole.get(0)?.range();
            parts.push(Value::text(&text[done..range.start]));
            parts.push(filling(run, &hole)?);
            done = range.end;
        }
        parts.push(Value::text(&text[done..]));
        Some(parts)
    };
    let parts = exact().unwrap_or_else(|| {
        [template, &Value::unknown()]
            .into_iter()
            .chain(arguments)
            .cloned()
            .collect()
    });
    concat(run, &parts, span)
}

/// Replaces `pattern` in `text`; a plain string only once unless `every`.
pub(super) fn replace<'p>(
    run: &mut Transfer<'p>,
    text: &Value,
    pattern: &Value,
    replacement: &Value,
    every: bool,
    args: &Args<'p>,
) -> Value {
    let (text, span) = (rendered(run, text, args.span), args.span);
    let is = |value: &Value, texts: &[&str]| matches!(value.only(), Some(Atom::Str(text)) if texts.contains(&&**text));
    let mut data = args.derive(&mut run.memory, &text, Move::Through);
    if is(pattern, &["_", "-"]) && is(replacement, &[""]) {
        // What is left is checked in place of the whole.
        let memory = &mut run.memory;
        data = (memory.data_within(&text))
            .map_taints(|it| (memory.trails).derived(it, Move::Through, span, Sym::UNSPACED.0));
    }
    if data.is_tainted() {
        let patterns = run
            .memory
            .positions(pattern)
            .unwrap_or_else(|| vec![run.memory.constants(pattern)]);
        // Resolving leaves `..` only at the start.
        let is_resolved = text.taints().iter().all(|it| it.has(Flags::NORMALIZED))
            && patterns.iter().any(pattern::seeks_leading_dots);
        if !is_resolved && patterns.iter().any(pattern::seeks_dots) {
            run.ledger
                .note_weakness(&run.memory, Weakness::StrippedOnce, span);
        }
        let removed = Ascii(
            patterns
                .iter()
                .fold(0, |all, it| all | pattern::removed_by(it, every).0),
        );
        // Every `..` is gone, and taking them out of a run of dots leaves at most one.
        let is_dots =
            |it: &Value| every && matches!(it.only(), Some(Atom::Str(text)) if &**text == "..");
        let gone = if is_resolved || patterns.last().is_some_and(is_dots) {
            Classes::DOTS
        } else {
            Classes::NONE
        };
        data = data.map_taints(|taint| {
            taint
                .removing(Removed::of(removed))
                .escaping(gone)
                .as_text()
        });
    }
    let result = data.being(tidy(run, &text.untainted(), span));
    let inserted = match replacement.may(Atom::is_function) {
        true => run.maybe(|run| run.call_value(replacement, &Args::new(span, [result.clone()]))),
        false => replacement.clone(),
    };
    match inserted.is_tainted() {
        true => concat(run, &[result.untainted(), inserted], span)
            .data()
            .or(&result),
        false => result,
    }
}
