//! Tests whose outcome shows data to be harmless.

use super::args::Args;
use super::condition::{Certainty, all_hold, any_holds};
use super::memory::Memory;
use super::pattern;
use super::transfer::Transfer;
use crate::class::{Ascii, Classes, Removed};
use crate::context::{self, Weakness};
use crate::domain::{Atom, Cleared, Flags, Need, Taint, Value, is_folder, is_host};
use crate::ir::Span;
use crate::models::{Guard, Outcome, Test};

/// Adds to a call's result, or to the state, what a model's guard proves.
pub(super) fn apply<'p>(
    run: &mut Transfer<'p>,
    guard: &Guard,
    args: &Args<'p>,
    result: Value,
) -> Value {
    let memory = &mut run.memory;
    if memory.view.is_resolving()
        || !all_hold(memory, &guard.when, args, Certainty::Surely)
        || any_holds(memory, &guard.unless, args, Certainty::Possibly)
    {
        return result;
    }
    let (subject, against) = (
        args.joined(memory, &guard.arg),
        args.joined(memory, &guard.against),
    );
    let lacking = |removed| Cleared::lacking(&subject, removed);
    let mut proofs: [Cleared; 2] = Default::default();
    let [failed, passed] = match guard.test {
        Test::Response => {
            run.assume(&Cleared::response(guard.clears));
            return result;
        }
        Test::Contains => {
            return result.proving_like(&contains(run, &against, &subject, args.span));
        }
        Test::Truth => {
            proofs[1] = subject.proves(true);
            proofs[0] = subject.proves(false);
            proofs[0].extend(&Cleared::of_empty(&subject, &memory.trails));
            [Classes::NONE; 2]
        }
        Test::Number => {
            proofs[1] = subject.proves(true);
            [Classes::NONE; 2]
        }
        Test::Subset => {
            proofs[1] = memory.all_among(&subject, &against, args.span);
            [Classes::NONE; 2]
        }
        _ if !subject.is_tainted() => return result,
        Test::Always => [Classes::NONE, guard.clears],
        Test::Text => {
            proofs[0] = lacking(Removed::TEXT);
            [Classes::NONE, Classes::STRUCTURAL]
        }
        Test::Structure => {
            proofs[0] = lacking(Removed::STRUCTURE);
            [Classes::STRUCTURAL, Classes::NONE]
        }
        _ if against.is_untrusted() => return result,
        Test::Letters => {
            let letters = memory.constants(&against);
            let letters = letters.only().and_then(Atom::text);
            proofs[0] = lacking(Removed::of(Ascii::of(letters.map_or("", |it| it))));
            [Classes::NONE; 2]
        }
        Test::Search | Test::Match | Test::Fullmatch => {
            let (pattern, traits) = (run.memory.constants(&against), run.memory.file.traits());
            let verdicts = pattern::verdicts(&pattern, guard.test, traits);
            if pattern::lacks_anchors(&pattern, guard.test, traits) {
                run.ledger
                    .note_weakness(&run.memory, Weakness::Unanchored, args.span);
            }
            verdicts
        }
        Test::Prefix | Test::Within => {
            prefix_verdicts(run, &subject, &against, guard.test, args.span)
        }
        Test::Suffix => {
            let trails = &run.memory.trails;
            let is_of_host = subject
                .taints()
                .iter()
                .all(|it| is_host(trails.last_derivation(it)));
            let (classes, weakness) =
                context::suffix_verdict(&run.memory.constants(&against), is_of_host);
            weakness.inspect(|&it| run.ledger.note_weakness(&run.memory, it, args.span));
            [Classes::NONE, classes]
        }
        Test::Type => {
            let (classes, removed) = type_verdict(memory, against, args.span);
            proofs[0] = lacking(removed);
            [Classes::NONE, classes]
        }
    };
    run.excuse_early(&subject, failed | passed);
    for (proof, classes) in proofs.iter_mut().zip([failed, passed]) {
        let Memory { state, trails, .. } = &run.memory;
        proof.extend(&Cleared::of(&subject, classes, trails));
        if classes.meets(Classes::REDIRECT) {
            proof.extend(&state.cleared.with_own_path(&subject, trails));
        }
    }
    let [failed, passed] = &proofs;
    match guard.on {
        Outcome::True => result.proving(false, failed).proving(true, passed),
        Outcome::False => result.proving(false, passed).proving(true, failed),
        Outcome::Zero => {
            let verdict = Value::scalar().proving(false, failed).proving(true, passed);
            run.control.if_zero = Some((args.span, verdict));
            result
        }
        Outcome::Return => {
            run.assume(passed);
            result
        }
    }
}

/// The classes ruled out where data does not start with one of `prefixes`, and where it does.
fn prefix_verdicts(
    run: &mut Transfer<'_>,
    subject: &Value,
    prefixes: &Value,
    test: Test,
    span: Span,
) -> [Classes; 2] {
    // A callback is given the elements of a list, which are never surely all that it holds.
    let need = if run.memory.function.name.is_empty() {
        Need::Required
    } else {
        Need::Constant
    };
    let prefixes = match run.memory.positions(prefixes) {
        Some(listed) => listed.into_iter().collect(),
        None => run.memory.known(prefixes, need),
    };
    let is_normalized = subject.taints().iter().all(|it| it.has(Flags::NORMALIZED));
    let confined = if is_normalized {
        Classes::PATH
    } else {
        Classes::UNCONFINED
    };
    let is_by_name =
        test == Test::Within || subject.may(Atom::is_library) || prefixes.may(Atom::is_library);
    let texts = prefixes.atoms().iter().filter_map(Atom::text);
    let each =
        Vec::from_iter(texts.map(|text| context::prefix_verdicts(text, confined, is_by_name)));
    let unresolved = (!is_normalized && subject.is_untrusted()).then_some(Weakness::Unresolved);
    each.iter()
        .filter_map(|it| it.1)
        .chain(unresolved)
        .for_each(|it| run.ledger.note_weakness(&run.memory, it, span));
    let both = each
        .into_iter()
        .map(|it| it.0)
        .reduce(|a, b| [a[0] & b[0], a[1] & b[1]]);
    both.unwrap_or([Classes::NONE, confined | Classes::HOST])
}

/// The classes ruled out for data that has one of these types, and what other data is then not.
fn type_verdict(memory: &mut Memory<'_>, types: Value, span: Span) -> (Classes, Removed) {
    let listed = memory
        .positions(&types)
        .map(Value::from_iter)
        .unwrap_or(types);
    let (models, language) = (memory.view.models, memory.file.module.language);
    let is = |name, kind| {
        models
            .find(language, kind)
            .is_some_and(|kind| models.is(name, kind))
    };
    let kinds = [("#Text", Removed::TEXT), ("#Structure", Removed::STRUCTURE)].into_iter();
    let kinds = kinds.filter(|kind| listed.libraries().any(|it| is(it, kind.0)));
    let classes = match memory.instances(&listed, span).surely(Atom::is_scalar) {
        true => Classes::ALL,
        false
            if listed.surely(Atom::is_library) && listed.libraries().all(|it| is(it, "#Text")) =>
        {
            Classes::STRUCTURAL
        }
        false => Classes::NONE,
    };
    (
        classes,
        kinds.fold(Removed::default(), |all, kind| all.and(kind.1)),
    )
}

/// Whether `part` is an element or a substring of `whole`.
pub(super) fn contains(run: &mut Transfer<'_>, whole: &Value, part: &Value, span: Span) -> Value {
    let (memory, result) = (&mut run.memory, Value::scalar());
    let is_folders = |it: &Taint| is_folder(memory.trails.last_derivation(it));
    match part.only() {
        Some(Atom::Str(text)) if whole.taints().iter().all(|taint| !taint.has(Flags::WHOLE)) => {
            // Resolving a path below a folder has used its `..` up.
            let is_resolved = |it: &Taint| it.flags.contains(Flags::NORMALIZED | Flags::PREFIXED);
            if text.contains("..") && whole.taints().iter().any(is_resolved) {
                run.ledger
                    .note_weakness(&run.memory, Weakness::Resolved, span);
                return result;
            }
            let mut absent = Cleared::of(whole, context::harmless_without(text), &memory.trails);
            if text.len() == 1 {
                absent.extend(&Cleared::lacking(whole, Removed::of(Ascii::of(text))));
            }
            if let Some(weakness) = Weakness::of_substring(text).filter(|_| whole.is_tainted()) {
                run.ledger.note_weakness(&run.memory, weakness, span);
            }
            result.proving(false, &absent)
        }
        _ if whole.is_tainted()
            && whole.taints().iter().all(is_folders)
            && !part.is_untrusted() =>
        {
            result.proving(true, &Cleared::confining(whole, &memory.trails))
        }
        _ if part.is_tainted() => {
            let allowed = memory.data_within(whole);
            if allowed.is_untrusted() || !memory.inputs.rely_on(&allowed) {
                let present = Cleared::of(part, beyond(&allowed), &memory.trails);
                return result.proving(true, &present);
            }
            let is_letter = part.taints().iter().all(|it| memory.trails.is_element(it));
            let present = match is_letter {
                true => memory.harmless_letters(whole),
                false => Classes::ALL,
            };
            let is_listed = whole.objects().next().is_some();
            let listed = if is_listed {
                memory.any_value(&whole.untainted(), Span::default())
            } else {
                whole.untainted()
            };
            let mut absent = Cleared::of(part, context::denied_by(&listed), &memory.trails);
            absent.extend(&other_than(memory, part, &listed, !is_listed));
            result
                .proving(true, &Cleared::of(part, present, &memory.trails))
                .proving(false, &absent)
        }
        _ => result,
    }
}

/// What holds of one character of some data that is none of `texts`, or with `is_set` in none.
pub(super) fn other_than(
    memory: &Memory<'_>,
    character: &Value,
    texts: &Value,
    is_set: bool,
) -> Cleared {
    if !character
        .taints()
        .iter()
        .all(|it| memory.trails.is_element(it))
    {
        return Cleared::default();
    }
    let texts = texts
        .atoms()
        .iter()
        .filter_map(Atom::text)
        .filter(|it| is_set || it.len() == 1);
    // An element that is compared with one of these is as likely a whole name in a path.
    let letters = texts
        .flat_map(|it| it.chars())
        .filter(|c| !"./".contains(*c));
    Cleared::lacking(character, Removed::of(letters.collect()))
}

/// The classes that the data in a value cannot trigger.
pub(super) fn beyond(value: &Value) -> Classes {
    let taints = value.taints().iter();
    let all = Classes::ALL - Classes::STRUCTURAL - Classes::FIELDS;
    taints.fold(all, |left, it| match it.has(Flags::CHOSE) {
        true => Classes::NONE,
        false => left - it.classes,
    })
}
