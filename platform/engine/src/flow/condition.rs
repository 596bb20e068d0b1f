//! Whether what a model says of an argument holds at a call.

use super::args::Args;
use super::memory::Memory;
use super::pattern::is_catastrophic;
use crate::class::Classes;
use crate::context::{is_lax, names_in};
use crate::domain::{Atom, Need, Value};
use crate::ir::{Span, Sym};
use crate::models::Argument;
use crate::models::{Condition, Holds, Is, Path, Pattern, Selector, Source, Step};

/// How sure a condition must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    /// It holds of some value that the argument may have.
    Possibly,
    /// The same, where a sink is not seen unless it does.
    PossiblyForSink,
    Surely,
}

pub(super) fn all_hold(
    memory: &mut Memory<'_>,
    conditions: &[Condition],
    args: &Args<'_>,
    certainty: Certainty,
) -> bool {
    conditions
        .iter()
        .all(|it| holds(memory, it, args, certainty))
}

pub(super) fn any_holds(
    memory: &mut Memory<'_>,
    conditions: &[Condition],
    args: &Args<'_>,
    certainty: Certainty,
) -> bool {
    conditions
        .iter()
        .any(|it| holds(memory, it, args, certainty))
}

fn holds(
    memory: &mut Memory<'_>,
    condition: &Condition,
    args: &Args<'_>,
    certainty: Certainty,
) -> bool {
    if let Some(pattern) = &condition.around {
        return pattern.is_match(&code_around(memory.file.text, args.span));
    }
    let (values, surely) = (
        args.select(memory, &condition.arg),
        certainty == Certainty::Surely,
    );
    if condition.is == Some(Is::Absent) {
        // A position that the call fills is filled, whatever the caller's own caller has left out.
        let is_position = |it: &Path| matches!(it.argument, Argument::At(_)) && it.steps.is_empty();
        let may_be_unset = !surely && !condition.arg.0.iter().all(is_position);
        let is_unset = |value: &Value| may_be_unset && value.inputs().next().is_some();
        return values.iter().all(is_unset)
            && (!surely || is_written_out(memory, &condition.arg, args));
    }
    let text = memory.file.text;
    if let Some(pattern) = &condition.written {
        return (args.written(&condition.arg)).any(|it| pattern.is_match(it.span.text(text)));
    }
    let is_shown = |pattern: &Pattern| {
        args.written(&condition.arg)
            .flat_map(|expr| names_in(expr, text))
            .any(|name| pattern.is_match(name))
    };
    let models = memory.view.models;
    let is_stored = |it: &Source| it.holds == Holds::Stored;
    let is_untrusted = |value: &Value, counts_inputs: bool| {
        let mut taints = value
            .taints()
            .iter()
            .filter(|it| counts_inputs || it.path().is_none());
        taints.any(|taint| {
            taint
                .classes
                .meets(Classes::ALL - Classes::STORED - Classes::OPTION)
                && !taint.origin.source(models).is_some_and(is_stored)
        })
    };
    match condition.is {
        _ if condition
            .mentions
            .as_ref()
            .is_some_and(|pattern| !is_shown(pattern)) =>
        {
            return false;
        }
        Some(Is::Untrusted) => return values.iter().any(|it| is_untrusted(it, !surely)),
        Some(Is::Requested) => {
            return values
                .iter()
                .any(|it| is_untrusted(it, false) || it.only() == Some(&Atom::Scalar));
        }
        None if condition.mentions.is_some() => return true,
        _ => {}
    }
    let needs_text = condition.matches.is_some() || condition.is == Some(Is::Catastrophic);
    let need = if needs_text && certainty == Certainty::PossiblyForSink {
        Need::Required
    } else {
        Need::Constant
    };
    let is_optional = surely && condition.arg.0.iter().any(|path| !path.steps.is_empty());
    let mut steps = condition.arg.0.iter().flat_map(|path| &path.steps);
    let is_by_position = steps.any(|step| !matches!(step, Step::Key(_)));
    values.iter().any(|value| {
        // Whether the caller's map has the key is not known.
        let paths = &memory.inputs.paths;
        let is_in_map = |path| {
            paths.is_within(path)
                || paths
                    .prefixes(path)
                    .any(|it| matches!(paths.split(it), Some((_, Sym::MAP))))
        };
        let is_unsure = is_optional && value.inputs().any(|it| is_by_position || is_in_map(it));
        let value = memory.known(value, need);
        match value.atoms() {
            [] => false,
            atoms if surely => {
                !is_unsure && atoms.iter().all(|it| fits(memory, condition, it, true))
            }
            atoms => atoms.iter().any(|it| fits(memory, condition, it, false)),
        }
    })
}

fn code_around(text: &str, call: Span) -> String {
    const REACH: usize = 120;
    let before = text.get(..call.start as usize).unwrap_or_default();
    let after = text.get(call.end as usize..).unwrap_or_default();
    let start = before.ceil_char_boundary(before.len().saturating_sub(REACH));
    format!(
        "{}@@{}",
        &before[start..],
        &after[..after.floor_char_boundary(REACH)]
    )
}

fn fits(memory: &Memory<'_>, condition: &Condition, atom: &Atom, surely: bool) -> bool {
    let truth = |truth: bool| atom.truth().map_or(!surely, |own| own == truth);
    let is = match condition.is {
        Some(Is::True) => truth(true),
        Some(Is::False) => truth(false) && *atom != Atom::Null,
        Some(Is::List) => atom.object().is_some_and(|it| it.is_list()),
        Some(Is::Constant) => matches!(atom, Atom::Str(text) if !text.is_empty()),
        Some(Is::Number) => *atom == Atom::Scalar,
        Some(Is::Catastrophic) => is_catastrophic(atom, memory.file.traits()),
        Some(Is::Lax) => atom.text().is_some_and(|text| is_lax(text)),
        Some(Is::Present | Is::Absent | Is::Untrusted | Is::Requested) | None => true,
    };
    let matches = |pattern: &Pattern| match atom {
        Atom::Str(text) | Atom::Text(text) => pattern.is_match(text),
        Atom::Int(number) => pattern.is_match(&number.to_string()),
        Atom::Bool(truth) => pattern.is_match(&truth.to_string()),
        _ => *atom == Atom::Several && !surely,
    };
    let (models, language) = (memory.view.models, memory.file.module.language);
    let has_type = |written: &String| matches!((atom, models.find(language, written)), (Atom::Library(name, _), Some(of)) if models.is(*name, of));
    is && condition
        .below
        .is_none_or(|limit| matches!(atom, Atom::Int(number) if *number < limit))
        && condition.matches.as_ref().is_none_or(matches)
        && (condition.types.0.is_empty() || condition.types.0.iter().any(has_type))
}

/// Whether everything on the way to what a selector names is known in full, so that what was not
/// found there is not there.
fn is_written_out(memory: &mut Memory<'_>, selector: &Selector, args: &Args<'_>) -> bool {
    let is_literal =
        |atom: &Atom| matches!(atom, Atom::Object(_) | Atom::Scalar) || atom.is_constant();
    let containers = selector.0.iter().flat_map(|path| {
        (0..path.steps.len()).map(|depth| Path {
            argument: path.argument,
            steps: path.steps[..depth].to_vec(),
        })
    });
    let containers = args.select(memory, &Selector(containers.collect()));
    args.more_named.is_empty()
        && containers
            .iter()
            .all(|container| container.surely(is_literal))
}
