//! Turns the solver's paths into flaws: one for each rule and place, with its best trace.

mod dropped;
mod position;
mod routes;
mod trace;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use goosy_protocol::{Gap, RelPath};

use crate::api::number;
use crate::checks::{Hit, Solution};
use crate::domain::Move;
use crate::files::Language;
use crate::ir::FunctionKind;
use crate::link::{FuncId, Program, Site};
use crate::rules::RuleId;
use crate::solve::{Place, Step};
use crate::{Analysis, Flaw, Options, Sink, Warning};
pub use dropped::dropped_checks;
use position::Positions;

pub(crate) fn report(
    program: &Program<'_>,
    solution: Solution,
    routes: Vec<crate::access::Route>,
    options: &Options,
    analysis: &mut Analysis,
) {
    let positions = Positions::new(program);
    let described = routes
        .into_iter()
        .map(|it| routes::describe(program, &positions, options, it));
    analysis.routes = described.collect();
    let entries = solution.entry_points.keys();
    analysis.entry_points = entries
        .map(|&it| program.file_of(it).path.clone())
        .collect();
    analysis.entry_points.sort();
    let mut places = BTreeMap::<_, Vec<Hit>>::new();
    for hit in solution.hits {
        places.entry((hit.site, hit.rule)).or_default().push(hit);
    }
    let calls: BTreeSet<_> = places
        .values()
        .flatten()
        .map(|hit| (hit.call, hit.rule))
        .collect();
    let mut groups = Vec::new();
    for ((site, rule), hits) in &places {
        // `return send(wrap(x))` is one flaw, though two of its calls may be sinks of the rule.
        let inner = (
            Site {
                span: crate::ir::Span {
                    end: 0,
                    ..site.span
                },
                ..*site
            },
            *rule,
        );
        let mut within = places.range(inner..).take_while(|((other, _), _)| {
            other.file == site.file && other.span.start < site.span.end
        });
        let repeats =
            |((other, other_rule), others): (&(Site, RuleId), &Vec<Hit>)| match other == site {
                true => rule.definition().yields_to.as_ref() == Some(&other_rule.definition().id),
                false => {
                    other_rule == rule
                        && site.span.contains(other.span)
                        && others[0].function == hits[0].function
                }
            };
        if within.any(repeats) {
            continue;
        }
        // `open(new File(name))` over two statements is one flaw too.
        let follows_another = |hit: &Hit| {
            let mut steps = hit.trail.iter().flat_map(|trail| trail.steps());
            steps.any(|step| {
                step.site != hit.call
                    && step.kind != Move::Call
                    && calls.contains(&(step.site, *rule))
            })
        };
        if hits.iter().all(follows_another) {
            continue;
        }
        let is_test = |site: Site| program.files[site.file as usize].is_test;
        let needs_test = |hit: &Hit| {
            hit.trail
                .iter()
                .flat_map(|trail| trail.steps())
                .any(|step| is_test(step.site))
        };
        if (is_test(*site) || hits.iter().all(needs_test))
            && options.mode == goosy_protocol::Mode::Fast
        {
            analysis.in_tests += 1;
            continue;
        }
        let definition = rule.definition();
        if definition.once
            && analysis
                .flaws
                .iter()
                .any(|flaw| flaw.rule_id == definition.id)
        {
            continue;
        }
        let mut pages = BTreeMap::<_, Vec<_>>::new();
        // Another builder's flaw at this sink does not make that one two.
        let is_own = |hit: &&Hit| hit.builder.is_none() || !follows_another(hit);
        for hit in hits.iter().filter(is_own) {
            pages.entry(page_of(program, hit)).or_default().push(hit);
        }
        for (page, hits) in pages {
            let mut whole = describe(program, &positions, &hits, None);
            if let Some(page) = page {
                whole.sink_text = format!("{page} {}", whole.sink_text);
                whole.message = format!("{} The markup is built in {page}.", whole.message);
            }
            whole.suppressed = options.repo_config && positions.is_ignored(*site);
            analysis.flaws.push(whole);
            groups.push(hits);
        }
    }
    number(&mut analysis.flaws);
    let at_sinks = std::mem::take(&mut analysis.flaws).into_iter().zip(groups);
    analysis.flaws = by_builder(program, &positions, at_sinks, options);
    for function in solution.cut_short {
        let line = positions.of(program.site_of(function)).line;
        analysis.gaps.push(Gap {
            path: program.file_of(function).path.to_string(),
            reason: format!("the function at line {line} is too intricate to analyse"),
        });
    }
    report_syntax_errors(program, &positions, analysis);
}

/// A flaw is where the harm is built. Where a sink's function only hands on what it is given, each
/// call that gives it a built text is a flaw of its own.
fn by_builder<'h>(
    program: &Program<'_>,
    positions: &Positions<'_>,
    at_sinks: impl Iterator<Item = (Flaw, Vec<&'h Hit>)>,
    options: &Options,
) -> Vec<Flaw> {
    let (mut flaws, mut built) = (Vec::new(), BTreeMap::<_, (Vec<&Hit>, Sink, bool)>::new());
    for (whole, hits) in at_sinks {
        let builder = |hit: &Hit| hit.builder.filter(|_| page_of(program, hit).is_none());
        let (mut handed, direct): (Vec<_>, Vec<_>) =
            hits.into_iter().partition(|hit| builder(hit).is_some());
        handed.retain(|hit| !direct.iter().any(|it| is_same_call(hit, it)));
        let is_wanted = |place: &Place| {
            options.mode == goosy_protocol::Mode::Deep || !program.file_of(place.function).is_test
        };
        for (hit, place) in handed
            .iter()
            .filter_map(|&hit| Some((hit, hit.builder.filter(is_wanted)?)))
        {
            let Flaw {
                path,
                symbol,
                sink_text,
                ordinal,
                ..
            } = &whole;
            let sink = || Sink {
                path: path.clone(),
                symbol: symbol.clone(),
                sink_text: sink_text.clone(),
                ordinal: *ordinal,
            };
            let (hits, _, is_ignored) = built
                .entry((place, hit.rule))
                .or_insert_with(|| (Vec::new(), sink(), true));
            hits.push(hit);
            *is_ignored &= whole.suppressed;
        }
        if handed.is_empty() {
            flaws.push(whole);
        } else if !direct.is_empty() {
            let Flaw {
                ordinal,
                suppressed,
                ..
            } = whole;
            flaws.push(Flaw {
                ordinal,
                suppressed,
                ..describe(program, positions, &direct, None)
            });
        }
    }
    for ((place, _), (hits, sink, is_ignored)) in built {
        let suppressed = is_ignored || (options.repo_config && positions.is_ignored(place.site));
        flaws.push(Flaw {
            sink: Some(sink),
            suppressed,
            ..describe(program, positions, &hits, Some(place))
        });
    }
    flaws.sort_by(|a, b| (&a.path, a.line, a.column).cmp(&(&b.path, b.line, b.column)));
    number(flaws.iter_mut().filter(|flaw| flaw.sink.is_some()));
    flaws
}

/// Whether the call that hands on a built text may also hand on the same data as it is.
fn is_same_call(handed: &Hit, direct: &Hit) -> bool {
    let (Some(built), Some(plain), Some(place)) = (&handed.trail, &direct.trail, handed.builder)
    else {
        return false;
    };
    built.origin() == plain.origin()
        && (direct.confidence, direct.severity) >= (handed.confidence, handed.severity)
        && (plain.steps()).any(|it| it.kind == Move::Call && it.site == place.call)
}

fn report_syntax_errors(program: &Program<'_>, positions: &Positions<'_>, analysis: &mut Analysis) {
    for (file, index) in program.files.iter().zip(0..) {
        let line_of = |span| positions.of(Site { file: index, span }).line;
        let Some(line) = file.module.syntax_error.map(line_of) else {
            continue;
        };
        match file.module.lost_definition.filter(|_| !file.is_test) {
            Some(function) => analysis.gaps.push(Gap {
                path: file.path.to_string(),
                reason: format!(
                    "a syntax error at line {line} hides the definition at line {}",
                    line_of(function)
                ),
            }),
            None => analysis.warnings.push(Warning {
                path: file.path.clone(),
                line,
                message: "syntax error; the code around it was analysed".into(),
            }),
        }
    }
}

/// The PHP script that put the data into markup, where another file prints that. A site's one
/// layout prints every page, and each page's flaw is its own.
fn page_of<'p>(program: &Program<'p>, hit: &Hit) -> Option<&'p RelPath> {
    let builds_markup = |step: &&Step| {
        let file = &program.files[step.site.file as usize];
        step.kind == Move::Build
            && step.site.file != hit.site.file
            && file.module.language == Language::Php
            && program.text(step.site).contains('<')
            && program.function_at(step.site) == file.top_level
    };
    let trail = hit
        .trail
        .as_ref()
        .filter(|_| hit.rule == RuleId::known("xss"))?;
    Some(program.files[trail.steps().find(builds_markup)?.site.file as usize].path)
}

/// Adds, as suppressed, the flaws that are found only without the workspace's own models.
pub(crate) fn add_hidden(flaws: &mut Vec<Flaw>, unaided: Vec<Flaw>) {
    let place = |flaw: &Flaw| {
        (
            flaw.path.clone(),
            flaw.line,
            flaw.column,
            flaw.rule_id.clone(),
        )
    };
    let shown: BTreeSet<_> = flaws.iter().map(place).collect();
    let hidden = unaided
        .into_iter()
        .filter(|flaw| !shown.contains(&place(flaw)));
    flaws.extend(hidden.map(|flaw| Flaw {
        suppressed: true,
        by_model: true,
        ..flaw
    }));
    flaws.sort_by_cached_key(place);
    number(flaws);
}

/// Describes the flaw that these paths show: at their one sink, or else at their one builder.
fn describe(
    program: &Program<'_>,
    positions: &Positions<'_>,
    hits: &[&Hit],
    builder: Option<Place>,
) -> Flaw {
    let rank = |hit: &&Hit| {
        (
            Reverse((hit.confidence, hit.severity)),
            hit.trail
                .as_ref()
                .map(|trail| (trail.steps().len(), trail.origin())),
        )
    };
    let best = hits.iter().copied().min_by_key(rank).unwrap_or(hits[0]);
    let best = &Hit {
        builder,
        is_unauthenticated: hits.iter().any(|it| it.is_unauthenticated),
        ..best.clone()
    };
    let place = builder.unwrap_or(Place {
        site: best.site,
        call: best.call,
        function: best.function,
    });
    let trails = hits.iter().filter_map(|hit| hit.trail.as_ref());
    let sites: BTreeSet<_> = trails.map(trace::source_site).collect();
    let mut sources = Vec::from_iter(sites.into_iter().map(|site| normalized(program.text(site))));
    sources.sort();
    let at = positions.of(place.site);
    Flaw {
        rule_id: best.rule.into(),
        path: program.files[place.site.file as usize].path.clone(),
        symbol: symbol(program, place.function),
        sink_text: normalized(program.text(place.call)),
        ordinal: 0,
        line: at.line,
        end_line: at.end_line,
        column: at.column,
        end_column: at.end_column,
        severity: best.severity,
        confidence: best.confidence,
        message: trace::message(program, positions, best),
        trace: trace::steps(program, positions, best),
        sources,
        suppressed: false,
        by_model: false,
        unauthenticated: best.is_unauthenticated,
        sink: None,
    }
}

/// A function's name, after those of the functions and classes around it.
fn symbol(program: &Program<'_>, function: FuncId) -> String {
    let around = std::iter::successors(Some(function), |&id| {
        program.owner(id).or(program.parent(id))
    });
    let named = around
        .map(|id| program.function(id))
        .filter(|f| f.kind != FunctionKind::TopLevel && !f.name.is_empty());
    let mut names: Vec<_> = named.map(|function| &*function.name).collect();
    names.reverse();
    names.join(".")
}

/// Code without what a formatter changes. A callback's body is left out: editing it leaves the
/// call the same call.
fn normalized(code: &str) -> String {
    const MAX_CHARS: usize = 400;
    let head = ["=>", "function", "lambda"]
        .iter()
        .filter_map(|start| code.find(start))
        .min()
        .map_or(code, |end| &code[..end]);
    let kept = head
        .chars()
        .filter(|c| !c.is_whitespace() && !"(),;".contains(*c));
    kept.map(|c| if c == '\'' { '"' } else { c })
        .take(MAX_CHARS)
        .collect()
}
