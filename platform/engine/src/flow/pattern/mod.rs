//! What the project's own regular expressions let through.

mod address;

use regex::Captures;
use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::class::{Ascii, Classes};
use crate::domain::{Atom, Value};
use crate::language::Traits;
use crate::models::Test;
use crate::syntax::compiled;

/// Reads strings as patterns.
pub(super) fn as_regex(value: &Value, traits: &Traits) -> Value {
    let regex = |atom: &Atom| match atom {
        Atom::Str(text) if traits.delimits_patterns => {
            let (body, flags) = text.get(1..)?.rsplit_once(text.chars().next()?)?;
            Some(Atom::Regex(
                format!("{}{body}", if flags.contains('m') { "(?m)" } else { "" }).into(),
                true,
            ))
        }
        Atom::Str(text) | Atom::Regex(text, _) => Some(Atom::Regex(text.clone(), true)),
        Atom::Library(..) | Atom::Null => None,
        _ => Some(Atom::Unknown),
    };
    value.atoms().iter().filter_map(regex).collect()
}

/// The classes ruled out where `pattern` fails to match, and where it matches.
pub(super) fn verdicts(pattern: &Value, test: Test, traits: &Traits) -> [Classes; 2] {
    let pattern = as_regex(pattern, traits);
    let Some(hir) = pattern.only().and_then(parse) else {
        return [Classes::NONE; 2];
    };
    let looks = hir.properties();
    let starts = test != Test::Search || looks.look_set_prefix().contains(Look::Start);
    let ends = test == Test::Fullmatch || looks.look_set_suffix().contains(Look::End);
    let mut matched = if starts && ends {
        Classes::harmless_within(alphabet(&hir))
    } else {
        Classes::NONE
    };
    if starts && address::fixes_host(&hir, ends) {
        matched = matched | Classes::HOST;
    }
    let mut failed = Classes::NONE;
    match (starts, first(&hir).map(|it| alphabet(it).0)) {
        (true, Some(first)) if first & Ascii::of("-").0 == 0 => matched = matched | Classes::OPTION,
        (true, Some(_)) if alphabet(&hir) == Ascii::of("-") => failed = Classes::OPTION,
        _ => {}
    }
    if test == Test::Search {
        failed = failed | harmless_without(singles(&hir));
        if options(&hir).iter().any(|option| matches!(option.kind(), HirKind::Literal(text) if matches!(&*text.0, b".." | b"../"))) {
            failed = failed | Classes::DOTS;
        }
    }
    [failed, matched]
}

/// The classes that no match of `pattern` can trigger with what its sender chooses.
pub(super) fn harmless_matches(pattern: &Value, traits: &Traits) -> Classes {
    let hir = as_regex(pattern, traits).only().and_then(parse);
    hir.map_or(Classes::NONE, |hir| {
        let parts = match hir.kind() {
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(&hir),
        };
        let chosen = parts
            .iter()
            .filter(|it| !matches!(it.kind(), HirKind::Literal(_)));
        // The fixed parts may make an address or a path of what is chosen.
        let placed = (Classes::HOST | Classes::PATH) - Classes::harmless_within(alphabet(&hir));
        Classes::harmless_within(Ascii(chosen.fold(0, |all, it| all | alphabet(it).0))) - placed
    })
}

/// The part of a pattern that gives a match its first character, if one part always does.
fn first(hir: &Hir) -> Option<&Hir> {
    match hir.kind() {
        HirKind::Capture(group) => first(&group.sub),
        HirKind::Concat(parts) => first(
            parts
                .iter()
                .find(|it| !matches!(it.kind(), HirKind::Look(_)))?,
        ),
        _ => (hir.properties().minimum_len() > Some(0)).then_some(hir),
    }
}

/// Whether a pattern would rule attacks out, if the test held it to all of the text.
pub(super) fn lacks_anchors(pattern: &Value, test: Test, traits: &Traits) -> bool {
    let keeps_out = |test| verdicts(pattern, test, traits)[1].meets(Classes::STATEMENT);
    let is_repeated = |it: &Atom| matches!(it, Atom::Regex(text, _) | Atom::Str(text) if text.contains(['+', '*', '{']));
    pattern.may(is_repeated) && !keeps_out(test) && keeps_out(Test::Fullmatch)
}

/// Whether a pattern is one that seeks `../`.
pub(super) fn seeks_dots(pattern: &Value) -> bool {
    pattern.may(|it| matches!(it, Atom::Str(text) | Atom::Regex(text, _) if text.replace('\\', "").contains("../")))
}

/// Whether a pattern matches all the `../` at the start of a path, however many.
pub(super) fn seeks_leading_dots(pattern: &Value) -> bool {
    let is_greedy = |it: &Atom| matches!(it, Atom::Regex(text, _) if text.starts_with('^') && Regex::new(text).is_ok_and(|it| it.replace("../../../a", "") == "a"));
    pattern.surely(is_greedy)
}

/// The characters of which replacing `pattern` leaves none. A string needs `every` for that.
pub(super) fn removed_by(pattern: &Value, every: bool) -> Ascii {
    match pattern.only() {
        Some(Atom::Str(text)) if every && text.len() == 1 => Ascii::of(text),
        Some(regex @ Atom::Regex(_, true)) => {
            parse(regex).map(|hir| singles(&hir)).unwrap_or_default()
        }
        _ => Ascii::default(),
    }
}

fn harmless_without(removed: Ascii) -> Classes {
    Classes::harmless_without(removed) | Classes::harmless_within(Ascii(!removed.0))
}

/// Whether a repetition holds another that can match the same text, as `(a+)+` and `(\w+\s?)*` do.
pub(crate) fn is_catastrophic(pattern: &Atom, traits: &Traits) -> bool {
    fn parts(hir: &Hir) -> &[Hir] {
        match hir.kind() {
            HirKind::Capture(group) => parts(&group.sub),
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(hir),
        }
    }
    fn is_unbounded(hir: &Hir) -> bool {
        matches!(parts(hir), [only] if matches!(only.kind(), HirKind::Repetition(repeat) if repeat.max.is_none()))
    }
    fn is_ambiguous(hir: &Hir) -> bool {
        let fits_in = |inner: &Hir, part: &Hir| {
            part.properties().minimum_len() == Some(0) || alphabet(part).0 & !alphabet(inner).0 == 0
        };
        let can_fill = |all: &[Hir]| {
            all.iter()
                .any(|inner| is_unbounded(inner) && all.iter().all(|part| fits_in(inner, part)))
        };
        matches!(hir.kind(), HirKind::Repetition(outer) if outer.max.is_none() && can_fill(parts(&outer.sub)))
            || hir.kind().subs().iter().any(is_ambiguous)
    }
    as_regex(&pattern.clone().into(), traits)
        .only()
        .and_then(parse)
        .is_some_and(|hir| is_ambiguous(&hir))
}

/// Gives nothing for syntax that the parser lacks; such a pattern proves nothing. A look-ahead after
/// the opening anchor only narrows what matches, and is left out.
fn parse(pattern: &Atom) -> Option<Hir> {
    let Atom::Regex(text, _) = pattern else {
        return None;
    };
    let mut parser = regex_syntax::ParserBuilder::new()
        .unicode(false)
        .utf8(false)
        .nest_limit(32)
        .build();
    static AHEAD: LazyLock<Regex> = LazyLock::new(|| compiled(r"(\^|\\A)(?:\(\?[=!][^()]*\))+"));
    let text = AHEAD.replace(text, "$1").replace(r"\Z", r"\z");
    parser.parse(&with_flat_classes(&text)).ok()
}

/// Escapes what would nest classes or operate on them here, and stands for itself in most languages.
fn with_flat_classes(pattern: &str) -> String {
    static CLASS: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"\\[ -~]|\[((?:\[:[a-z^]+:\]|\\[ -~]|[^\]\\])+)\]"));
    static SIGN: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"\[:[a-z^]+:\]|\\[ -~]|&&\[\^|([\[~])"));
    let escaped = |sign: &Captures<'_>| format!("{}{}", sign.get(1).map_or("", |_| "\\"), &sign[0]);
    let flat = |class: &Captures<'_>| match class.get(1) {
        Some(members) => format!("[{}]", SIGN.replace_all(members.as_str(), escaped)),
        None => class[0].to_owned(),
    };
    CLASS.replace_all(pattern, flat).into_owned()
}

/// Every character that a match can hold.
fn alphabet(hir: &Hir) -> Ascii {
    match hir.kind() {
        HirKind::Literal(text) => text.0.iter().copied().map(char::from).collect(),
        HirKind::Class(Class::Bytes(class)) => class
            .iter()
            .flat_map(|range| range.start()..=range.end())
            .map(char::from)
            .collect(),
        HirKind::Class(Class::Unicode(class)) => class
            .iter()
            .flat_map(|range| range.start()..=range.end().min('\x7f'))
            .collect(),
        kind => Ascii(
            kind.subs()
                .iter()
                .fold(0, |all, part| all | alphabet(part).0),
        ),
    }
}

fn options(hir: &Hir) -> &[Hir] {
    match hir.kind() {
        HirKind::Capture(group) => options(&group.sub),
        HirKind::Repetition(repeat) if repeat.min <= 1 => options(&repeat.sub),
        HirKind::Alternation(options) => options,
        _ => std::slice::from_ref(hir),
    }
}

/// The characters that are a whole match on their own.
fn singles(hir: &Hir) -> Ascii {
    let is_single = |option: &&Hir| match option.kind() {
        HirKind::Literal(text) => text.0.len() == 1,
        kind => matches!(kind, HirKind::Class(_)),
    };
    Ascii(
        options(hir)
            .iter()
            .filter(is_single)
            .fold(0, |all, option| all | alphabet(option).0),
    )
}
