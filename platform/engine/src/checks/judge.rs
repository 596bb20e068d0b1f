//! Which of the solver's flows are flaws, and how sure that is.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use goosy_protocol::{Confidence, Mode, RouteKind, Severity};
use regex::Regex;

use super::defences::Defences;
use super::{builders, confidence, libraries, purpose, tables};
use crate::class::Classes;
use crate::context::Weakness;
use crate::domain::{Flags, Move, Origin, Taint};
use crate::flow::Facts;
use crate::ir::Span;
use crate::link::{FuncId, Program, Site};
use crate::models::{Holds, Sink};
use crate::rules::RuleId;
use crate::solve::{Flow, Place, Solved, Trail};
use crate::syntax::compiled;
use crate::watch::RIGHTS;

/// A query or command that a function builds from a parameter is reported, for want of a caller,
/// if it is run at most this many calls down.
const UNKNOWN_CALLER_CALLS: usize = 2;

#[derive(Default)]
pub(crate) struct Solution {
    pub(crate) hits: Vec<Hit>,
    /// The functions whose analysis met a limit that cannot be widened.
    pub(crate) cut_short: Vec<FuncId>,
    pub(crate) entry_points: BTreeMap<FuncId, RouteKind>,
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
    /// A check on its way that does not stop it.
    pub(crate) weak_check: Option<(Site, Weakness)>,
    /// For a check: what shows that it is a flaw.
    pub(crate) evidence: Vec<(Site, String)>,
    /// Whether a route that asks for no sign-in leads to it.
    pub(crate) is_unauthenticated: bool,
}

pub(crate) fn judge(program: &Program<'_>, mode: Mode, solved: &Solved<'_>) -> Solution {
    let mut solution = Solution::default();
    let mut excused = Vec::new();
    let mut defences = Defences::new(program, solved);
    for (function, facts) in solved.facts() {
        defences.add(function, facts);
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
            weak_check: None,
            evidence: Vec::new(),
            is_unauthenticated: false,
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
            .extend(facts.entry_point.map(|kind| (function, kind)));
    }

    let served = Vec::from_iter(
        solution
            .entry_points
            .keys()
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
            solution.hits.extend(hit(program, solved, mode, flow));
        }
    });
    confidence::doubt_scattered(&mut solution.hits);
    builders::gather(&mut solution.hits);
    defences.add_sinks(&solution.hits);
    solution.hits.retain_mut(|hit| {
        let rule = hit.rule.definition().id.as_str();
        if rule == "debug-enabled" && purpose::is_for_development(program, hit) {
            return false;
        }
        let is_harmless = rule == "weak-hash" && !purpose::protects(program, hit);
        if is_harmless || (hit.trail.is_some() && defences.stand_before(hit)) {
            hit.confidence = Confidence::Low;
            return mode == Mode::Deep;
        }
        hit.weak_check = defences.weak_check(hit);
        true
    });

    solution
}

fn is_plain_statement(taint: &Taint) -> bool {
    taint.has(Flags::BUILT) && taint.guesses() == 0
}

fn hit(program: &Program<'_>, solved: &Solved<'_>, mode: Mode, flow: Flow<'_>) -> Option<Hit> {
    let (sink, taint) = (flow.sink, &flow.taint);
    let (class, source) = (sink.class(), taint.origin.source(program.models));
    let is_unlikely = source.is_some_and(|it| it.confidence == Some(Confidence::Low));
    let mut confidence = confidence::of_guesses(&flow, taint.guesses() + u8::from(is_unlikely))?;
    let mut severity = sink.severity.unwrap_or(sink.rule.definition().severity);
    // Shared state is often one user's own, and then shows the data to nobody else.
    if class == Classes::XSS && taint.has(Flags::SHARED) && !sink.raw && !taint.shaped.meets(class)
    {
        severity = severity.min(Severity::Medium);
    }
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
    // A limit hides no flow, and only makes it less sure.
    if taint.has(Flags::WIDENED) {
        confidence = confidence.min(confidence::of_guesses(&flow, taint.guesses() + 1)?);
    }
    let (place, trail) = (flow.place, flow.trail());
    if !fits_rule(program, sink, taint, &trail, place.site) {
        return None;
    }
    confidence = confidence::for_its_way(confidence, program, sink, taint, &trail);
    let first = trail.steps().next().map(|it| it.function);
    if source.is_some_and(|it| it.tables)
        && first.is_some_and(|it| tables::reads_only_trusted(program, solved, it))
    {
        confidence = (mode == Mode::Deep).then_some(Confidence::Low)?;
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
        weak_check: None,
        evidence: Vec::new(),
        is_unauthenticated: false,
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

/// What some rules ask of the way that data came.
fn fits_rule(program: &Program<'_>, sink: &Sink, taint: &Taint, trail: &Trail, site: Site) -> bool {
    static KEEPS_HOST: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"^(new\s+URL|String)\(|\.(toString\(\)|href|searchParams)$|\.(set|append|delete)\([^()]*\)$",
        )
    });
    /// A template whose name gives another format than HTML.
    static IS_NO_PAGE: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"\.(text|txt|pdf|csv|ics)\.(erb|ejs|twig|jinja2?|j2|hbs)$|mail\w*/([\w/-]*[_./-])?(text|txt|plain|subject)\.\w+$",
        )
    });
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
