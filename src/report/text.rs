//! Text for a terminal: each finding as a compiler would show it, with its trace on the code.

use std::collections::BTreeMap;
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use goosy_protocol::{
    Explanation, Finding, FindingDetail, Outcome, RelPath, Scan, Severity, StepKind,
};

use super::style::{BOLD, GOOD, WARNING, prose};
use super::{Code, Report, summary, triage};
use crate::untrusted::line;

pub(super) fn report(report: &Report) -> String {
    let mut text = String::new();
    for finding in &report.findings {
        let advice = report.rule(finding).map(|rule| rule.remediation.as_str());
        text += &diagnostic(finding, &report.code, advice, Vec::new());
        text.push('\n');
    }
    let scan = &report.scan;
    let mut remark = |style: Style, label: &str, remark: String| {
        let _ = writeln!(text, "{style}{label}{style:#}: {}", line(&remark));
    };
    for fixed in &scan.fixed {
        remark(GOOD, "fixed", format!("{}: {}", fixed.path, fixed.title));
    }
    for warning in &scan.warnings {
        remark(WARNING, "warning", warning.clone());
    }
    for gap in scan.coverage.iter().flat_map(|it| &it.gaps) {
        remark(WARNING, "gap", format!("{}: {}", gap.path, gap.reason));
    }
    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text + &self::summary(report)
}

/// The few lines that close a report.
pub(crate) fn summary(report: &Report) -> String {
    let scan = &report.scan;
    let style = match scan.outcome {
        Some(Outcome::Clean) => GOOD,
        Some(Outcome::Incomplete) => WARNING,
        _ => BOLD,
    };
    let mut text = format!("{style}{}{style:#}\n", summary::headline(scan));
    for fact in report.facts() {
        let _ = writeln!(text, "  {}", line(&fact));
    }
    text
}

/// One line for each finding, and then the whole scan's result, which a filter may have hidden.
pub(crate) fn list(scan: &Scan, findings: &[Finding]) -> String {
    let mut text = String::new();
    for finding in findings {
        let style = style(finding.severity);
        let _ = writeln!(
            text,
            "{}  {style}{:8}{style:#}  {}:{}  {BOLD}{}{BOLD:#}{}",
            line(finding.id.as_str()),
            finding.severity,
            line(finding.path.as_str()),
            finding.line,
            line(&finding.title),
            String::from_iter(summary::opinions(finding).map(|it| format!(", {}", line(&it)))),
        );
    }
    let (id, listed) = (line(scan.scan_id.as_str()), findings.len());
    let _ = writeln!(
        text,
        "{listed} listed from scan {id}. {}",
        summary::headline(scan)
    );
    text
}

pub(crate) fn detail(detail: &FindingDetail) -> String {
    let finding = &detail.finding;
    let code = detail.snippet.iter().map(|snippet| {
        let code = Code::new(&snippet.text, snippet.start_line);
        (finding.path.clone(), code)
    });
    let references = detail.references.iter().map(|url| ("see", line(url)));
    let more = [
        ("impact", prose(&detail.impact)),
        ("owasp", line(&detail.owasp)),
    ];
    let more = more.into_iter().chain(references);
    diagnostic(
        finding,
        &code.collect(),
        Some(&detail.remediation),
        more.collect(),
    )
}

pub(crate) fn explanation(explained: &Explanation) -> String {
    let mut text = format!(
        "{BOLD}{}{BOLD:#}\n\n{}\n\n{BOLD}How to fix it{BOLD:#}\n\n{}\n",
        line(&explained.title),
        prose(&explained.explanation),
        prose(&explained.remediation),
    );
    if !explained.references.is_empty() {
        let _ = writeln!(text, "\n{BOLD}References{BOLD:#}\n");
    }
    for reference in &explained.references {
        let _ = writeln!(text, "{}", line(reference));
    }
    text
}

pub(crate) fn style(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Critical => AnsiColor::BrightMagenta,
        Severity::High => AnsiColor::BrightRed,
        Severity::Medium => AnsiColor::Yellow,
        Severity::Low | Severity::Info => AnsiColor::BrightCyan,
    };
    colour.on_default().bold()
}

/// A place to underline.
struct Mark<'a> {
    kind: AnnotationKind,
    path: &'a RelPath,
    line: u32,
    column: u32,
    /// None where the span runs past its line, of which only the first is shown.
    end_column: Option<u32>,
    label: Option<String>,
}

/// The sink, then the other steps of the trace, numbered in the order that the data takes.
fn marks(finding: &Finding) -> Vec<Mark<'_>> {
    let end = |line, end_line, column: u32| (line == end_line && column > 0).then_some(column);
    let mut marks = vec![Mark {
        kind: AnnotationKind::Primary,
        path: &finding.path,
        line: finding.line,
        column: finding.column,
        end_column: end(finding.line, finding.end_line, finding.end_column),
        label: None,
    }];
    for (index, step) in finding.trace.iter().enumerate() {
        let label = Some(match finding.trace.len() {
            1 => line(&step.note),
            _ => format!("{}. {}", index + 1, line(&step.note)),
        });
        let at_sink = step.path == finding.path && step.line == finding.line;
        if step.kind == StepKind::Sink && at_sink && marks[0].label.is_none() {
            marks[0].label = label;
            continue;
        }
        marks.push(Mark {
            kind: AnnotationKind::Context,
            path: &step.path,
            line: step.line,
            column: step.column,
            end_column: end(step.line, step.end_line, step.end_column),
            label,
        });
    }
    marks
}

fn diagnostic(
    finding: &Finding,
    code: &BTreeMap<RelPath, Code>,
    advice: Option<&str>,
    more: Vec<(&'static str, String)>,
) -> String {
    let in_view = |mark: &Mark<'_>| {
        let code = code.get(mark.path).filter(|_| finding.can_be_quoted());
        code.is_some_and(|it| it.line(mark.line).is_some())
    };
    let (mut shown, unseen): (Vec<_>, Vec<_>) = marks(finding).into_iter().partition(in_view);

    let mut elements: Vec<Element<'_>> = Vec::new();
    let mut notes = Vec::new();
    for mark in unseen {
        let path = line(mark.path.as_str());
        if let Some(label) = &mark.label {
            notes.push(("trace", format!("{label} ({path}:{})", mark.line)));
        }
        if mark.kind == AnnotationKind::Primary {
            let origin = Origin::path(path).line(mark.line as usize);
            elements.push(origin.char_column(mark.column.max(1) as usize).into());
        }
    }
    while let Some(path) = shown.first().map(|mark| mark.path) {
        let marks: Vec<_> = shown.extract_if(.., |mark| mark.path == path).collect();
        elements.extend(code.get(path).and_then(|code| snippet(path, code, marks)));
    }

    notes.push(("note", line(&finding.message)));
    notes.extend(
        finding
            .triage
            .iter()
            .map(|it| ("model", prose(&line(&triage::opinion(it))))),
    );
    notes.extend(advice.map(|advice| ("help", prose(advice))));
    notes.extend(more);
    let id = line(finding.id.as_str());
    notes.push(("id", format!("{id} ({})", summary::particulars(finding))));
    let notes = notes.into_iter().filter(|(_, text)| !text.is_empty());
    elements.extend(notes.map(|(name, text)| Level::NOTE.with_name(name).message(text).into()));

    let level = Level::ERROR.with_name(finding.severity.as_str());
    let title = level
        .primary_title(line(&finding.title))
        .id(line(&finding.rule_id));
    let renderer = Renderer::styled().error(style(finding.severity));
    renderer.render(&[title.elements(elements)]) + "\n"
}

fn snippet<'a>(path: &RelPath, code: &'a Code, marks: Vec<Mark<'_>>) -> Option<Element<'a>> {
    let lines = || marks.iter().map(|mark| mark.line);
    let first = lines().min()?;
    let (source, base) = code.lines(first, lines().max()?)?;
    let annotations = marks.into_iter().filter_map(|mark| {
        let span = code.span(mark.line, mark.column, mark.end_column)?;
        Some(
            mark.kind
                .span(span.start - base..span.end - base)
                .label(mark.label),
        )
    });
    let snippet = Snippet::source(source).line_start(first as usize);
    Some(
        snippet
            .path(line(path.as_str()))
            .annotations(annotations)
            .into(),
    )
}
