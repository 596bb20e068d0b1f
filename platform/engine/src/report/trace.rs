//! A path from source to sink, in words.

use goosy_protocol::{StepKind, TraceStep};

use super::position::Positions;
use crate::checks::Hit;
use crate::domain::Move;
use crate::link::{Program, Site};
use crate::solve::{Step, Trail};

/// A longer trace keeps its two ends.
const MAX_STEPS: usize = 24;
const MAX_QUOTE: usize = 60;

pub(super) fn message(program: &Program<'_>, positions: &Positions<'_>, hit: &Hit) -> String {
    let mut message = harm(program, hit);
    if let Some((site, weakness)) = hit.weak_check {
        let (path, line) = (
            program.files[site.file as usize].path,
            positions.of(site).line,
        );
        message += &format!(
            " The check at {path}:{line} does not stop it: {}.",
            weakness.why()
        );
    }
    if let [(site, note)] = &hit.evidence[..]
        && *site == hit.site
    {
        message = format!("{}: {note}.", message.trim_end_matches('.'));
    }
    if hit.is_unauthenticated {
        message += " No sign-in is needed to reach it.";
    }
    message
}

fn harm(program: &Program<'_>, hit: &Hit) -> String {
    let phrase = hit.rule.definition().phrase(hit.trail.is_some());
    let mut sink = quote(callee(program.text(hit.site)));
    if let Some(builder) = hit.builder {
        sink = format!(
            "{}, which hands it to {sink}",
            quote(callee(program.text(builder.site)))
        );
    }
    match &hit.trail {
        Some(trail) => format!(
            "{}, from {}, becomes {phrase} at {sink}.",
            quote(program.text(source_site(trail))),
            trail.source.what(program.models)
        ),
        None => format!("{sink} {phrase}."),
    }
}

/// The whole expression that reads the source: `req.query.id`, not just `req.query`.
pub(super) fn source_site(trail: &Trail) -> Site {
    let extends = |site: Site, step: &Step| {
        step.kind == Move::Part && step.site.file == site.file && step.site.span.contains(site.span)
    };
    trail
        .steps()
        .skip(1)
        .try_fold(trail.origin(), |site, step| {
            if extends(site, step) {
                Ok(step.site)
            } else {
                Err(site)
            }
        })
        .unwrap_or_else(|site| site)
}

pub(super) fn steps(program: &Program<'_>, positions: &Positions<'_>, hit: &Hit) -> Vec<TraceStep> {
    let step = |kind, site: Site, note| {
        let at = positions.of(site);
        let path = program.files[site.file as usize].path.clone();
        TraceStep {
            kind,
            path,
            line: at.line,
            end_line: at.end_line,
            column: at.column,
            end_column: at.end_column,
            note,
        }
    };
    let Some(trail) = &hit.trail else {
        let evidence = hit.evidence.iter().cloned();
        return evidence
            .map(|(site, note)| step(StepKind::Flow, site, note))
            .collect();
    };
    let source = source_site(trail);
    let mut steps = vec![step(
        StepKind::Source,
        source,
        format!(
            "{} comes from {}",
            quote(program.text(source)),
            trail.source.what(program.models)
        ),
    )];
    let sink = step(
        StepKind::Sink,
        hit.site,
        format!("it becomes {}", hit.rule.definition().phrase(true)),
    );
    for moved in trail.steps() {
        let text = program.text(moved.site);
        let (kind, note) = match moved.kind {
            Move::Source | Move::Part | Move::Via(_) => continue,
            Move::Store if text.ends_with(')') => {
                (StepKind::Flow, format!("stored by {}", quote(callee(text))))
            }
            Move::Store => (StepKind::Flow, format!("stored in {}", quote(text))),
            Move::Build => (StepKind::Flow, "built into a string".to_owned()),
            Move::Through => (
                StepKind::Flow,
                format!("passes through {}", quote(callee(text))),
            ),
            Move::Guess => (
                StepKind::Flow,
                format!(
                    "assumed to pass through {}, which has no model",
                    quote(callee(text))
                ),
            ),
            Move::Call => (StepKind::Call, format!("passed to {}", quote(callee(text)))),
            Move::Enter => (StepKind::Flow, format!("received as {}", quote(text))),
            Move::Return => (StepKind::Return, "returned".to_owned()),
        };
        let next = step(kind, moved.site, note);
        // A line gets one step, unless the second says something that the reader could not see.
        let on_line = |other: &TraceStep| other.path == next.path && other.line == next.line;
        let is_telling = matches!(moved.kind, Move::Call | Move::Guess);
        let is_in_sink =
            moved.site.file == hit.site.file && hit.site.span.contains(moved.site.span);
        if text.is_empty() || (!is_telling && (is_in_sink || steps.last().is_some_and(on_line))) {
            continue;
        }
        steps.push(next);
    }
    if steps.len() >= MAX_STEPS {
        let cut = steps
            .drain(MAX_STEPS / 2..=steps.len() - MAX_STEPS / 2)
            .count();
        steps[MAX_STEPS / 2]
            .note
            .insert_str(0, &format!("after {cut} more steps, "));
    }
    steps.push(sink);
    steps
}

/// A call without its arguments; any other code as it is.
fn callee(code: &str) -> &str {
    let Some(inner) = code.strip_suffix(')') else {
        return code;
    };
    let mut depth = 1;
    let open = inner.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    open.filter(|&open| open > 0)
        .or(code.find('(').filter(|&open| open > 0))
        .map_or(code, |open| &code[..open])
}

pub(super) fn quote(code: &str) -> String {
    let mut words = String::new();
    for word in code.split_whitespace().take(MAX_QUOTE) {
        words.push_str(if words.is_empty() { "" } else { " " });
        words.extend(
            word.chars()
                .take(MAX_QUOTE + 1)
                .map(|c| if c == '`' { '\'' } else { c }),
        );
    }
    match words.char_indices().nth(MAX_QUOTE) {
        Some((end, _)) => format!("`{}…`", &words[..end]),
        None => format!("`{words}`"),
    }
}
