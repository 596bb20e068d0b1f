//! Variants of a summary, for calls whose constant arguments choose the callee's course.
//!
//! The general summary covers every course, so a variant only adds precision. The exception is an
//! input that is [`Need::Required`], or that fails a [`Need::Trust`], for which one is always made.

use std::rc::Rc;

use super::apply::{Application, Binding};
use super::inputs::Inputs;
use super::transfer::{Transfer, summarize_variant};
use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Flags, Kind, Link, Need, PathId, Root, Size, Summary, Taint, Value};
use crate::ir::Sym;

/// The variant of a callee's summary for this call, if one is worth making.
pub(super) fn choose<'p>(
    run: &mut Transfer<'p>,
    general: &Summary,
    call: &Binding<'_, 'p>,
) -> Option<Rc<Summary>> {
    let (id, limits) = (call.closure.id, run.memory.view.limits);
    if general.deciding.is_empty() || run.variants.stack[1..].contains(&id) {
        return None;
    }
    let carries =
        |value: &Value| value.is_tainted() || value.containers().any(|it| !it.is_shared());
    let has_data = || {
        call.params
            .iter()
            .flatten()
            .chain([&call.receiver])
            .any(carries)
            || (general.has_source() || general.paths.has(Root::Globals.path()))
                && general.callbacks.is_empty()
    };
    let is_affordable = run.variants.stack.len() <= usize::from(limits.variant_depth)
        && (run.variants.stack.len() == 1 || run.variants.steps < 4 * limits.variant_steps)
        && !call.is_one_of_many
        && !run.is_strained();
    let is_wanted = is_affordable
        && match general.size {
            Size::Tiny => true,
            Size::Small => general.moves_data() && has_data(),
            Size::Large | Size::Costly => false,
        };
    let mut given = Vec::<(PathId, Value)>::new();
    let mut application = Application::new(run, general, call);
    for &(path, need) in general
        .deciding
        .iter()
        .filter(|it| is_wanted || it.1 >= Need::Trust)
    {
        let known = known_value(&mut application, general, path, need);
        given.extend(
            known
                .filter(|_| given.iter().all(|it| it.0 != path))
                .map(|value| (path, value)),
        );
    }
    if given.is_empty() {
        return None;
    }
    let variant = digest(&(id, &given)) as u32 | 2;
    if !run.variants.made.contains_key(&variant) {
        let summary = summarize_variant(run, id, variant, given);
        run.variants.made.insert(variant, Rc::new(summary));
    }
    run.variants.made.get(&variant).cloned()
}

/// What a variant is to be told of an input. Where the caller has an input there, it is the
/// caller's that decides.
fn known_value(
    call: &mut Application<'_, '_>,
    general: &Summary,
    path: PathId,
    need: Need,
) -> Option<Value> {
    let mut value = call.actual(path);
    if need == Need::Trust {
        let memory = &mut call.run.memory;
        let data = memory.data_within(&value);
        let is_sent = |it: &Taint| {
            let source = it.origin.source(memory.view.models);
            source.is_some_and(|it| !it.local)
                && it.classes.meets(Classes::SQL)
                && !it.has(Flags::DOUBTS)
        };
        let is_sent = data.taints().iter().any(is_sent);
        return (!memory.inputs.rely_on(&data) || is_sent).then(Inputs::distrusted);
    }
    if let Link::Field(parent, name) = general.paths.link(path)
        && value.only() == Some(&Atom::Unknown)
        && call
            .actual(parent)
            .surely(|it| lacks(&call.run.memory, it, name))
    {
        value = Atom::Null.into();
    }
    let inputs = &mut call.run.memory.inputs;
    inputs.decide(&value, need);
    let is_fixed = |atom: &Atom| match atom {
        Atom::Text(_) => need == Need::Required,
        // A large function is analysed again only for a text or a pattern.
        _ if general.size >= Size::Large => matches!(atom, Atom::Str(_) | Atom::Regex(..)),
        _ => atom.is_constant(),
    };
    let is_exact = |atom: &Atom| matches!(atom, Atom::Object(object) if matches!(object.kind, Kind::Instance(..)));
    match value.atoms() {
        &[Atom::Input(own, _)] => inputs.given(own).cloned(),
        _ if need == Need::Class => value
            .untainted()
            .surely(is_exact)
            .then(|| value.atoms().iter().map(Atom::anywhere).collect()),
        _ if need == Need::Required => {
            Some(value.those(is_fixed))
                .filter(|it| !it.is_empty())
                .map(
                    |known| match value.surely(is_fixed) && !value.is_tainted() {
                        true => known,
                        false => known.or(&Value::unknown()),
                    },
                )
        }
        _ => (value.surely(is_fixed) && !value.is_tainted()).then_some(value),
    }
}

/// Whether this is a map that was written out without a key.
fn lacks(memory: &super::Memory<'_>, atom: &Atom, name: Sym) -> bool {
    let is_unset = |object| {
        [name, Sym::ANY, Sym::ENTRIES, Sym::BASES]
            .iter()
            .all(|&it| memory.stored(object, it).is_none())
    };
    match atom {
        Atom::Object(object) => {
            object.is_fresh() && matches!(object.kind, Kind::Literal(..)) && is_unset(*object)
        }
        _ => false,
    }
}
