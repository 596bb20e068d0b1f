//! How sure it is that a flow is a flaw.

use super::Hit;
use crate::solve::Flow;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

use goosy_protocol::Confidence;
use regex::Regex;

use crate::class::Classes;
use crate::domain::{Flags, Move, Taint};
use crate::link::Program;
use crate::models::{Holds, Sink, Source};
use crate::solve::Trail;
use crate::syntax::compiled;

/// The solver takes every branch that constants leave open, so each function on a flow's way may
/// hold one that the data never takes. Through more than this many, a flow is one level less sure,
/// and through twice as many two.
const FUNCTIONS: usize = 8;

/// The same for a flow that already rests on a guess.
const FUNCTIONS_OF_A_GUESS: usize = 5;

/// The same for data that is printed alone after it was in shared state, and may be an object by then.
const FUNCTIONS_OF_A_STORE: usize = 2;
/// A sure flow stays so at any length, if no more of its functions than this have a branch.
const BRANCHING_FUNCTIONS: usize = 6;

/// A store in shared state that reaches more sinks of one rule than this has most likely been
/// mixed up with others, as where a table of messages or settings is filled by computed names.
const SINKS_OF_A_STORE: usize = 16;

/// Lowers the confidence of the flows from each store that reaches too many sinks.
pub(super) fn doubt_scattered(hits: &mut [Hit]) {
    let store = |hit: &Hit| Some((hit.rule, hit.trail.as_ref()?.stored_at()?));
    let mut sinks = FxHashMap::<_, FxHashSet<_>>::default();
    for (store, hit) in hits.iter().filter_map(|it| Some((store(it)?, it))) {
        let place = hit.builder.map_or(hit.site, |it| it.site);
        sinks.entry(store).or_default().insert(place);
    }
    for hit in hits
        .iter_mut()
        .filter(|it| store(it).is_some_and(|it| sinks[&it].len() > SINKS_OF_A_STORE))
    {
        hit.confidence = Confidence::Low;
    }
}

/// Lowers confidence for the way that the data came. None of this hides a flow.
pub(super) fn for_its_way(
    sure: Confidence,
    program: &Program<'_>,
    sink: &Sink,
    taint: &Taint,
    trail: &Trail,
) -> Confidence {
    let source = taint.origin.source(program.models);
    let is_markup = sink.class() == Classes::XSS;
    let is_encoded =
        is_markup && source.is_some_and(|it| it.encoded) && !is_decoded(program, trail);
    let is_stored = source.is_some_and(|it| it.holds == Holds::Stored);
    // That a wrapper of the request gives what the request has is hardly a guess.
    let since_kept = trail.since_kept().filter(|_| taint.has(Flags::SHARED));
    let guesses = taint.guesses() - u8::from(since_kept.is_some());
    let way = since_kept.unwrap_or_else(|| trail.functions());
    let branching = way
        .iter()
        .filter(|&&id| program.function(id).has_branch())
        .count();
    let is_straight = sure == Confidence::High && !is_encoded && branching <= BRANCHING_FUNCTIONS;
    let functions = if is_straight { 0 } else { way.len() };
    let is_far = match sure {
        Confidence::High if !is_encoded => functions > 2 * FUNCTIONS,
        _ if is_encoded => functions > 2,
        _ if guesses == 0 => functions > FUNCTIONS,
        _ => functions > FUNCTIONS_OF_A_GUESS,
    };
    // A widened path may lead to the whole map, or only to a part of it.
    let is_doubtful = taint.has(Flags::REASSURED | Flags::BLURRED | Flags::MISREAD)
        || (sink.whole && taint.has(Flags::WIDENED))
        || (is_markup && taint.flags.contains(Flags::UNSURE | Flags::GUESSED))
        || (is_markup && is_stored && taint.has(Flags::GUESSED))
        || (is_markup && is_own_address(program, source, trail));
    match () {
        () if is_far || is_doubtful => Confidence::Low,
        () if is_encoded || functions > FUNCTIONS => sure.min(Confidence::Medium),
        () => sure,
    }
}

/// How likely this data at this sink is a flaw; `None` where it is none.
pub(super) fn of_guesses(flow: &Flow<'_>, guesses: u8) -> Option<Confidence> {
    let (sink, taint) = (flow.sink, &flow.taint);
    let class = sink.class();
    let is_shaped = taint.shaped.meets(class) || sink.raw;
    // A widened path may lead to a part of the map, or to all of it.
    let (is_whole, is_either) = (taint.has(Flags::WHOLE), taint.has(Flags::WIDENED));
    // A whole map of values is sent as JSON, not as a page.
    if (sink.shaped && !is_shaped)
        || (sink.leading && taint.has(Flags::PREFIXED))
        || (class == Classes::OPTION && taint.has(Flags::PREFIXED | Flags::NORMALIZED))
        || (sink.whole && !is_whole)
        || (sink.alone && taint.has(Flags::BUILT))
        || ((class == Classes::XSS || sink.text) && is_whole && !is_either && !sink.raw)
    {
        return None;
    }
    Some(match guesses {
        // What comes before it in an address is not known, and may well end the host.
        0 if class.meets(Classes::HOST) && taint.has(Flags::PREFIXED) => Confidence::Medium,
        0 => Confidence::High,
        1 if taint.flags & Flags::DOUBTS == Flags::BY_NAME => Confidence::Medium,
        1 if class == Classes::XSS && is_read_back(flow) => Confidence::Medium,
        // What an unknown function returns is often a record, which these sinks take safely.
        _ if (sink.text || class.meets(Classes::XSS | Classes::NOSQL | Classes::FIELDS))
            && !is_shaped =>
        {
            Confidence::Low
        }
        1 => Confidence::Medium,
        _ => Confidence::Low,
    })
}

/// Whether data is shown soon after it was left in shared state, or from a request that is kept there.
fn is_read_back(flow: &Flow<'_>) -> bool {
    flow.taint.flags & Flags::DOUBTS == Flags::SHARED && {
        let trail = flow.trail();
        trail.since_kept().is_some() || trail.functions().len() <= FUNCTIONS_OF_A_STORE
    }
}

/// Whether data is a header that says where the request was sent. No page can have its visitor's
/// browser send another, so it takes a cache to turn that on anyone else.
fn is_own_address(program: &Program<'_>, source: Option<&Source>, trail: &Trail) -> bool {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#"(?i-u)["'](http_)?(host|x[-_]forwarded[-_]\w+)["']"#));
    let mut reads = trail
        .steps()
        .take_while(|it| matches!(it.kind, Move::Source | Move::Part));
    source.is_some() && reads.any(|it| HEADER.is_match(program.text(it.site)))
}

fn is_decoded(program: &Program<'_>, trail: &Trail) -> bool {
    static DECODES: LazyLock<Regex> = LazyLock::new(|| {
        compiled(r"(?i-u)decode|unescape|unquote|parse_?(str|qs|query)|searchparams|\.query\b")
    });
    trail
        .steps()
        .any(|it| DECODES.is_match(program.text(it.site)))
}
