//! One finding: as a row of a page, in full, and explained.

use std::borrow::Cow;

use goosy_protocol::{
    ApiError, Change, Confidence, Dependency, Explanation, Finding, FindingDetail, FindingId,
    History, Kind, ModelNote, ScanId, Severity, Snippet, Source, Status, TraceStep, Triage,
};
use serde::Serialize;

use super::{Allowance, Cutter, Reply, UNTRUSTED};
use crate::untrusted;

#[derive(Serialize)]
pub(super) struct Row<'a> {
    id: &'a FindingId,
    rule_id: &'a str,
    kind: Kind,
    title: Cow<'a, str>,
    severity: Severity,
    confidence: Confidence,
    cwe: &'a [u32],
    change: Change,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    newly_suppressed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unauthenticated: bool,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixed_at: Option<&'a str>,
    path: Cow<'a, str>,
    line: u32,
    end_line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<Cow<'a, str>>,
    message: Cow<'a, str>,
    trace: Vec<Step<'a>>,
    #[serde(flatten)]
    dependency: Option<Dependency>,
    #[serde(flatten)]
    source: Option<&'a Source>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    also_reported_by: &'a [Source],
    #[serde(skip_serializing_if = "Option::is_none")]
    triage: Option<Triage>,
}

#[derive(Serialize)]
struct Step<'a> {
    path: Cow<'a, str>,
    line: u32,
    note: Cow<'a, str>,
}

impl<'a> Row<'a> {
    /// Keeps at most `steps` steps of the trace, from its two ends.
    pub(crate) fn new(finding: &'a Finding, steps: usize, cutter: &mut Cutter) -> Self {
        let trace = &finding.trace;
        let tail = trace.len().saturating_sub(steps / 2);
        let kept = |&(index, _): &(usize, &TraceStep)| index < steps.div_ceil(2) || index >= tail;
        if trace.len() > steps {
            cutter.note(format!(
                "a longer trace shows {steps} steps, from its two ends"
            ));
        }
        let step = |(_, step): (usize, &'a TraceStep)| Step {
            path: cutter.text(step.path.as_str()),
            line: step.line,
            note: cutter.text(&step.note),
        };
        Self {
            trace: trace.iter().enumerate().filter(kept).map(step).collect(),
            id: &finding.id,
            rule_id: &finding.rule_id,
            kind: finding.kind,
            title: cutter.text(&finding.title),
            severity: finding.severity,
            confidence: finding.confidence,
            cwe: &finding.cwe,
            change: finding.change,
            fixed_at: finding.fixed_at.as_deref(),
            newly_suppressed: finding.newly_suppressed,
            unauthenticated: finding.unauthenticated,
            status: finding.status,
            path: cutter.text(finding.path.as_str()),
            line: finding.line,
            end_line: finding.end_line,
            commit: finding.commit.as_deref().map(|it| cutter.text(it)),
            message: cutter.text(&finding.message),
            source: finding.source.as_ref(),
            also_reported_by: cutter.list("also_reported_by", &finding.also_reported_by),
            triage: finding
                .triage
                .as_ref()
                .map(|it| super::triage::shortened(it, cutter)),
            dependency: finding
                .dependency
                .as_ref()
                .map(|it| super::advisory::dependency(it, cutter)),
        }
    }
}

pub(crate) fn detail(detail: &FindingDetail) -> Result<Reply, ApiError> {
    #[derive(Serialize)]
    struct Detail<'a> {
        untrusted: &'static str,
        scan_id: &'a ScanId,
        #[serde(flatten)]
        row: Row<'a>,
        column: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        symbol: Option<Cow<'a, str>>,
        snippet: Option<Snippet>,
        owasp: Cow<'a, str>,
        impact: Cow<'a, str>,
        remediation: Cow<'a, str>,
        references: Vec<Cow<'a, str>>,
        #[serde(flatten)]
        history: History,
        #[serde(skip_serializing_if = "Option::is_none")]
        cut: Option<String>,
    }

    let finding = &detail.finding;
    let rest = format!(
        "`goosy-mcp findings show {} --format json` prints it all.",
        finding.id
    );
    let allowance = Allowance {
        chars: 2000,
        items: 40,
    };
    allowance.fit(|allowance| {
        let mut cutter = Cutter::new(allowance);
        let snippet = detail.snippet.as_ref();
        Reply::new(&Detail {
            untrusted: UNTRUSTED,
            scan_id: &detail.scan_id,
            row: Row::new(finding, allowance.items.max(2), &mut cutter),
            column: finding.column,
            symbol: finding.symbol.as_deref().map(|name| cutter.text(name)),
            snippet: snippet.map(|snippet| around_sink(snippet, finding, &mut cutter)),
            owasp: cutter.text(&detail.owasp),
            impact: cutter.text(&detail.impact),
            remediation: cutter.text(&detail.remediation),
            references: cutter.texts("references", &detail.references),
            history: super::history::shortened(&detail.history, &mut cutter),
            cut: cutter.finish(&rest),
        })
    })
}

/// As much of `snippet` as is allowed. The sink stays in view, however long its line.
fn around_sink(snippet: &Snippet, finding: &Finding, cutter: &mut Cutter) -> Snippet {
    let lines: Vec<&str> = snippet.text.lines().collect();
    let sink = finding.line.saturating_sub(snippet.start_line) as usize;
    let count = cutter.allowance.items.max(1).min(lines.len());
    let first = sink.saturating_sub(count / 2).min(lines.len() - count);
    if count < lines.len() {
        cutter.note(format!("snippet: {count} of {} lines shown", lines.len()));
    }
    // No line of code is read usefully past this width, and one such line would crowd out the rest.
    let width = cutter.allowance.chars.min(400);
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate().skip(first).take(count) {
        let focus = if index == sink { finding.column } else { 0 };
        let shown = untrusted::window(line, focus as usize, width);
        cutter.clipped |= shown != *line;
        text.push_str(&shown);
        text.push('\n');
    }
    Snippet {
        start_line: snippet.start_line.saturating_add(first as u32),
        text,
    }
}

pub(crate) fn explanation(explained: &Explanation) -> Result<Reply, ApiError> {
    #[derive(Serialize)]
    struct Prose<'a> {
        untrusted: &'static str,
        finding_id: &'a FindingId,
        title: Cow<'a, str>,
        explanation: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        model_note: Option<Box<ModelNote>>,
        remediation: Cow<'a, str>,
        references: Vec<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cut: Option<String>,
    }

    let rest = format!(
        "`goosy-mcp explain {}` prints it all.",
        explained.finding_id
    );
    let allowance = Allowance {
        chars: 7500,
        items: 20,
    };
    allowance.fit(|allowance| {
        let mut cutter = Cutter::new(allowance);
        Reply::new(&Prose {
            untrusted: UNTRUSTED,
            finding_id: &explained.finding_id,
            title: cutter.text(&explained.title),
            explanation: cutter.text(&explained.explanation),
            model_note: super::triage::note(&explained.model_note, &mut cutter),
            remediation: cutter.text(&explained.remediation),
            references: cutter.texts("references", &explained.references),
            cut: cutter.finish(&rest),
        })
    })
}
