//! Which of the solver's flows are flaws, and how sure that is.

use crate::models::Source;
use std::sync::LazyLock;

use goosy_protocol::{Confidence, Mode, Severity};
use regex::Regex;

use super::access::{self, Route};
use super::libraries;
use super::watch::RIGHTS;
use crate::flow::{Facts, Flags, Move, Origin, Taint};
use crate::ir::Span;
use crate::link::{FuncId, Program, Site};
use crate::models::{Classes, Holds, Sink};
use crate::rules::RuleId;
use crate::solve::{Flow, Place, Solved, Trail};
use crate::syntax::compiled;

/// A query or command that a function builds from a parameter is reported, for want of a caller,
/// if it is run at most this many calls down.
const UNKNOWN_CALLER_CALLS: usize = 2;

#[derive(Default)]
pub(crate) struct Solution {
    pub(crate) hits: Vec<Hit>,
    /// The functions whose analysis met a limit that cannot be widened.
    pub(crate) cut_short: Vec<FuncId>,
    pub(crate) entry_points: Vec<FuncId>,
}

/// One path to one flaw.
#[derive(Clone)]
pub(crate) struct Hit {
    pub(crate) rule: RuleId,
    pub(crate) site: Site,
    /// The whole call, of which `site` may be only the end. How it is wrapped does not change this.
    pub(crate) call: Site,
    /// The function that holds the site.
    pub(crate) function: FuncId,
    pub(crate) severity: Severity,
    pub(crate) confidence: Confidence,
    /// Absent for a check.
    pub(crate) trail: Option<Trail>,
    /// The call that hands on the built text, where the sink's own function only passes it along.
    pub(crate) builder: Option<Place>,
}

pub(crate) fn judge(program: &Program<'_>, mode: Mode, solved: &Solved<'_>) -> Solution {
    let mut solution = Solution::default();
    let (mut routes, mut excused) = (Vec::new(), Vec::new());
    for (function, facts) in solved.facts() {
        let Facts {
            checks,
            is_cut_short,
            ..
        } = facts;
        let site = |span: Span| Site {
            file: program.home(function),
            span: span.within(program.function(function).span),
        };
        solution.hits.extend(checks.iter().map(|check| Hit {
            rule: check.rule,
            site: site(check.site),
            call: site(check.call),
            function,
            severity: check.severity,
            confidence: check.confidence,
            trail: None,
            builder: None,
        }));
        routes.extend(facts.routes.iter().map(|&(span, handler)| Route {
            site: site(span),
            handler,
            within: function,
        }));
        let file = program.file_of(function);
        excused.extend(
            facts
                .excused
                .iter()
                .filter(|_| !file.is_test)
                .map(|&rule| (rule, file.module.language)),
        );
        solution.cut_short.extend(is_cut_short.then_some(function));
        solution
            .entry_points
            .extend(facts.is_entry_point.then_some(function));
    }
    solution.entry_points.dedup();
    let served = Vec::from_iter(
        solution
            .entry_points
            .iter()
            .filter_map(|&it| program.file_of(it).package),
    );
    let is_application = |package| {
        served.iter().filter(|&&it| it == package).count() >= libraries::APPLICATION_ENTRIES
    };
    // A check is dropped where some code of the same language applies its remedy.
    solution.hits.retain(|hit| {
        !excused.contains(&(hit.rule, program.file_of(hit.function).module.language))
    });
    let wanted = |taint: &Taint| match taint.origin {
        Origin::UnknownCaller(_) if mode == Mode::Fast && !is_plain_statement(taint) => None,
        Origin::UnknownCaller(_) => Some(UNKNOWN_CALLER_CALLS),
        Origin::PackageUser { .. } => Some(libraries::CALLS),
        _ => Some(usize::MAX),
    };
    solved.flows(wanted, |flow| {
        let package = program.file_of(flow.place.function).package;
        if !matches!(flow.taint.origin, Origin::PackageUser { .. })
            || !package.is_none_or(is_application)
        {
            solution.hits.extend(hit(program, mode, flow));
        }
    });
    access::review(program, mode, routes, &mut solution.hits);
    solution
}

fn is_plain_statement(taint: &Taint) -> bool {
    taint.has(Flags::BUILT) && taint.guesses() == 0
}

fn hit(program: &Program<'_>, mode: Mode, flow: Flow<'_>) -> Option<Hit> {
    let (sink, taint) = (flow.sink, &flow.taint);
    let (class, source) = (sink.class(), taint.origin.source(program.models));
    let is_unlikely = source.is_some_and(|it| it.confidence == Some(Confidence::Low));
    let mut confidence = confidence(sink, taint, taint.guesses() + u8::from(is_unlikely))?;
    let mut severity = sink.severity.unwrap_or(sink.rule.definition().severity);
    if let Some(source) = source {
        severity = severity.min(source.severity.unwrap_or(severity));
        if source.holds == Holds::Stored && !class.meets(Classes::STORED) {
            confidence = Confidence::Low;
        }
    }
    if let Origin::PackageUser { is_field, .. } = taint.origin {
        let is_flaw = libraries::is_flaw(program, sink, taint, is_field, &flow.trail());
        if !is_flaw && mode == Mode::Fast {
            return None;
        }
        severity = severity.min(Severity::Medium);
        confidence = if is_flaw {
            Confidence::Medium
        } else {
            Confidence::Low
        };
    } else if source.is_none() {
        let is_statement =
            confidence == Confidence::High && (class != Classes::SQL || taint.shaped.meets(class));
        if !is_statement && mode == Mode::Fast {
            return None;
        }
        (severity, confidence) = (severity.min(Severity::Medium), Confidence::Low);
    } else if confidence == Confidence::Low && mode == Mode::Fast {
        return None;
    }
    // Neither of these hides a flow; they only make it less sure.
    if taint.has(Flags::WIDENED) {
        confidence = confidence.min(self::confidence(sink, taint, taint.guesses() + 1)?);
    }
    // A widened path may lead to the whole map, or only to a part of it.
    if taint.has(Flags::REASSURED | Flags::BLURRED) || (sink.whole && taint.has(Flags::WIDENED)) {
        confidence = Confidence::Low;
    }
    let (place, trail) = (flow.place, flow.trail());
    if !fits_rule(program, sink, taint, &trail, place.site) {
        return None;
    }
    if class == Classes::XSS && is_own_address(program, source, &trail) {
        confidence = Confidence::Low;
    }
    let hit = Hit {
        rule: sink.rule,
        site: place.site,
        call: place.call,
        function: place.function,
        severity,
        confidence: confidence.min(sink.confidence.unwrap_or(Confidence::High)),
        trail: None,
        builder: None,
    };
    // The flaw is the generator, wherever its number ends up.
    Some(match trail.origin() {
        site if class == Classes::RANDOM => Hit {
            site,
            call: site,
            function: program.function_at(site),
            ..hit
        },
        _ => Hit {
            trail: Some(trail),
            // Callers that merely may bring the data do not each have a flaw.
            builder: flow.builder.filter(|_| !taint.has(Flags::BLURRED)),
            ..hit
        },
    })
}

/// How likely this data at this sink is a flaw; `None` where it is none.
fn confidence(sink: &Sink, taint: &Taint, guesses: u8) -> Option<Confidence> {
    let class = sink.class();
    let is_shaped = taint.shaped.meets(class) || sink.raw;
    // A widened path may lead to a part of the map, or to all of it.
    let (is_whole, is_either) = (taint.has(Flags::WHOLE), taint.has(Flags::WIDENED));
    // A whole map of values is sent as JSON, not as a page.
    if (sink.shaped && !is_shaped)
        || (sink.leading && taint.has(Flags::PREFIXED))
        || (class == Classes::OPTION && taint.has(Flags::PREFIXED | Flags::NORMALIZED))
        || (sink.whole && !is_whole)
        || ((class == Classes::XSS || sink.text) && is_whole && !is_either && !sink.raw)
    {
        return None;
    }
    Some(match guesses {
        // What comes before it in an address is not known, and may well end the host.
        0 if class.meets(Classes::HOST) && taint.has(Flags::PREFIXED) => Confidence::Medium,
        0 => Confidence::High,
        1 if taint.flags & Flags::DOUBTS == Flags::BY_NAME => Confidence::Medium,
        // What an unknown function returns is often a record, which these sinks take safely.
        _ if (sink.text || class.meets(Classes::XSS | Classes::NOSQL)) && !is_shaped => {
            Confidence::Low
        }
        1 => Confidence::Medium,
        _ => Confidence::Low,
    })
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

/// What some rules ask of the way that data came.
fn fits_rule(program: &Program<'_>, sink: &Sink, taint: &Taint, trail: &Trail, site: Site) -> bool {
    static KEEPS_HOST: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"^(new\s+URL|String)\(|\.(toString\(\)|href|searchParams)$|\.(set|append|delete)\([^()]*\)$",
        )
    });
    /// A template whose name gives another format than HTML.
    static IS_NO_PAGE: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"\.(text|txt|pdf|csv|ics)\.(erb|ejs|twig|jinja2?|j2|hbs)$"));
    let path = program.files[site.file as usize].path.as_str();
    let source = taint.origin.source(program.models);
    let is_claimed = source.is_some_and(|it| it.claimed);
    let texts = |kinds: &'static [Move]| {
        trail
            .steps()
            .filter(|it| kinds.contains(&it.kind))
            .map(|it| program.text(it.site))
    };
    let mut reads = texts(&[Move::Source, Move::Part]);
    match sink.rule.definition().id.as_str() {
        _ if sink.class() == Classes::XSS && IS_NO_PAGE.is_match(path) => false,
        _ if sink.chosen => taint.has(Flags::CHOSE),
        _ if taint.has(Flags::CHOSE) => false,
        "client-controlled-authorization" => {
            is_claimed
                && taint.guesses() == 0
                && (RIGHTS.is_match(program.text(site)) || reads.any(|it| RIGHTS.is_match(it)))
        }
        "host-header-poisoning" => {
            is_claimed && reads.any(|it| it.to_ascii_lowercase().contains("host"))
        }
        // A request's own origin is where the server already is.
        _ if sink.class().meets(Classes::HOST)
            && source.is_some_and(|it| it.holds == Holds::Address)
            && texts(&[Move::Part]).any(|it| {
                ["origin", "host", "hostname", "protocol"]
                    .iter()
                    .any(|end| it.ends_with(end))
            }) =>
        {
            false
        }
        // The page's own address, with its host still in place, only reloads the page.
        _ if sink.class().meets(Classes::HOST)
            && source.is_some_and(|it| it.holds == Holds::Address) =>
        {
            !texts(&[Move::Part, Move::Through, Move::Guess]).all(|it| KEEPS_HOST.is_match(it))
        }
        _ => true,
    }
}
