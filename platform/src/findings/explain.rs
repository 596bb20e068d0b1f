//! A finding for a reader: its code, and prose about its own flow. No model is involved.

use goosy_protocol::{
    Confidence, Explanation, Finding, Kind, RelPath, Rule, Snippet, StepKind, TraceStep, shortened,
};

use super::rules::is_dropped_check;
use crate::dependencies::words;

const CONTEXT_LINES: u32 = 3;
const MAX_SNIPPET_LINES: u32 = 20;
const MAX_LINE_CHARS: usize = 400;
/// Of a longer flow, the first and last steps are told.
const STEPS_AT_EACH_END: usize = 4;

/// The lines of `text` around a finding.
pub(crate) fn snippet(finding: &Finding, text: &str) -> Option<Snippet> {
    let start_line = finding.line.saturating_sub(CONTEXT_LINES).max(1);
    let end_line = finding.end_line.saturating_add(CONTEXT_LINES);
    let count = (end_line.saturating_sub(start_line) + 1).min(MAX_SNIPPET_LINES);
    let lines = text
        .lines()
        .skip(start_line as usize - 1)
        .take(count as usize);
    let lines: Vec<_> = lines.map(|line| shortened(line, MAX_LINE_CHARS)).collect();
    (!lines.is_empty()).then(|| Snippet {
        start_line,
        text: lines.join("\n"),
    })
}

pub(crate) fn explain(finding: &Finding, rule: &Rule) -> Explanation {
    let paragraphs = [
        opening(finding),
        flow(&finding.trace),
        rule.impact.clone(),
        standing(finding),
    ];
    let paragraphs = paragraphs.iter().map(|paragraph| paragraph.trim());
    let paragraphs: Vec<_> = paragraphs.filter(|text| !text.is_empty()).collect();
    Explanation {
        finding_id: finding.id.clone(),
        title: finding.title.clone(),
        explanation: paragraphs.join("\n\n"),
        remediation: rule.remediation.clone(),
        references: references(finding, rule),
        model_note: None,
    }
}

pub(crate) fn references(finding: &Finding, rule: &Rule) -> Vec<String> {
    let own = finding.dependency.as_deref().map(words::reference);
    own.into_iter().chain(rule.references.clone()).collect()
}

fn opening(finding: &Finding) -> String {
    let within = match (&finding.symbol, finding.kind) {
        (Some(symbol), Kind::Code) => format!(", in `{symbol}`"),
        _ => String::new(),
    };
    let Finding {
        title, path, line, ..
    } = finding;
    format!(
        "{title} at {path}:{line}{within}. {}",
        sentence(&finding.message)
    )
}

/// Lists the trace in order, naming a file only where the data enters it.
fn flow(trace: &[TraceStep]) -> String {
    if !trace.iter().any(|step| step.kind == StepKind::Source) {
        return String::new();
    }
    let untold = STEPS_AT_EACH_END..trace.len().saturating_sub(STEPS_AT_EACH_END);
    let mut lines = Vec::new();
    let mut file: Option<&RelPath> = None;
    for (index, step) in trace.iter().enumerate() {
        // What the analysis assumed is what a reader must check.
        if untold.len() > 1 && untold.contains(&index) && !is_assumed(step) {
            lines.extend((lines.last().is_none_or(|it| it != "- …")).then(|| "- …".to_owned()));
            continue;
        }
        lines.push(match file.replace(&step.path) {
            Some(previous) if *previous == step.path => {
                format!("- line {}: {}", step.line, step.note)
            }
            _ => format!("- {}:{}: {}", step.path, step.line, step.note),
        });
    }
    lines.join("\n")
}

fn is_assumed(step: &TraceStep) -> bool {
    step.note.contains("assumed to pass")
}

/// How far to believe the finding, and what to look at before acting on it.
fn standing(finding: &Finding) -> String {
    let Finding {
        severity,
        confidence,
        ..
    } = finding;
    let source = finding
        .trace
        .iter()
        .find(|step| step.kind == StepKind::Source);
    let advice = match (finding.kind, source, confidence) {
        _ if let Some(dependency) = &finding.dependency => words::standing(dependency),
        _ if let Some(it) = &finding.source => format!(
            "It was reported by {} under the rule {}, and goosy's own analysis did not find it.",
            it.tool, it.rule_id
        ),
        _ if is_dropped_check(finding) => "The edit may be in another file than the handler, such as a router or middleware. Only a diff scan reports this, so settle it before the change is merged.".to_owned(),
        (Kind::Secret, ..) => "The scan did not keep the value or try it, so it cannot say whether it still works. If this file was ever committed or shared, deleting the line is not enough: the value must be revoked.".to_owned(),
        (_, None, _) => "No untrusted data is needed for this: the code is unsafe as it is written.".to_owned(),
        (_, Some(source), Confidence::High) => format!(
            "It can be exploited by anyone who controls the value at {}:{}.",
            source.path, source.line
        ),
        (_, Some(_), _) if finding.trace.iter().any(is_assumed) => "Check whether the function that has no model passes the data on unchanged.".to_owned(),
        (_, Some(source), _) => format!(
            "Check whether an attacker controls the value at {}:{}, and whether one request can take the whole path.",
            source.path, source.line
        ),
    };
    let reach = match finding.unauthenticated {
        true => " It is reachable with no sign-in.",
        false => "",
    };
    format!("The severity is {severity} and the confidence {confidence}.{reach} {advice}")
}

fn sentence(text: &str) -> String {
    match text.trim_end() {
        "" => String::new(),
        text if text.ends_with(['.', '!', '?']) => text.to_owned(),
        text => format!("{text}."),
    }
}
