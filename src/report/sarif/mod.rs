//! SARIF 2.1.0, as GitHub's code scanning reads it, and within its limits.

mod format;
mod rules;

use std::cmp::Reverse;

use goosy_protocol::{ApiError, Finding, Kind, StepKind, TraceStep, counted};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::format::{
    ArtifactLocation, AutomationDetails, CodeFlow, Fingerprints, Invocation, Level, Location, Log,
    Message, Notification, PhysicalLocation, Region, ResultObject, ResultProperties, Run,
    RunProperties, ThreadFlow, ThreadFlowLocation, Tool, ToolComponent,
};
use super::{Report, check_name, sentence, to_json};
use crate::untrusted;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const MAX_RESULTS: usize = 25_000;
const MAX_FLOW_STEPS: usize = 1_000;

const RESERVED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) fn report(report: &Report) -> Result<String, ApiError> {
    // GitHub reads no `suppressions`: only a result that is absent closes its alert.
    let mut findings: Vec<&Finding> = report.open_findings().collect();
    let dismissed = report.findings.len() - findings.len();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let dropped = findings.len().saturating_sub(MAX_RESULTS);
    findings.truncate(MAX_RESULTS);

    let driver = ToolComponent {
        name: "goosy-mcp",
        semantic_version: env!("CARGO_PKG_VERSION"),
        rules: rules::of(report, &findings),
    };
    to_json(&Log {
        schema: SCHEMA,
        version: "2.1.0",
        runs: [Run {
            tool: Tool { driver },
            automation_details: category(report).map(|id| AutomationDetails { id }),
            column_kind: "unicodeCodePoints",
            invocations: [invocation(report, dropped, dismissed)],
            results: findings.into_iter().map(result).collect(),
            properties: RunProperties {
                gate: report.scan.gate,
            },
        }],
    })
}

/// An upload closes every alert of its category that it lacks, so each way of narrowing a scan has a
/// category of its own. A full scan has none, and takes the uploader's.
fn category(report: &Report) -> Option<String> {
    let scan = &report.scan;
    let mut parts = Vec::new();
    if (scan.summary.as_ref()).is_some_and(|it| it.compared_with.is_some()) {
        parts.push("diff".to_owned());
    }
    let sought = |kind: &&Kind| scan.coverage.iter().any(|it| it.kinds.contains(kind));
    let kinds: Vec<_> = Kind::ALL
        .iter()
        .filter(sought)
        .map(Kind::to_string)
        .collect();
    if kinds.len() < Kind::ALL.len() {
        parts.push(format!("kinds:{}", kinds.join(",")));
    }
    if let Some(path) = report.extent.in_checkout(report.extent.target.as_deref()) {
        parts.push(format!("path:{path}"));
    }
    (!parts.is_empty()).then(|| format!("goosy/{}/", parts.join("/")))
}

fn result(finding: &Finding) -> ResultObject<'_> {
    let region = region(
        [finding.line, finding.end_line],
        [finding.column, finding.end_column],
    );
    ResultObject {
        rule_id: check_name(finding),
        level: finding.severity.into(),
        message: message(sentence(finding)),
        locations: [location(finding.path.as_str(), Some(region))],
        partial_fingerprints: Fingerprints { id: &finding.id },
        code_flows: (!finding.trace.is_empty()).then(|| [code_flow(&finding.trace)]),
        properties: ResultProperties {
            severity: finding.severity,
            confidence: finding.confidence,
            unauthenticated: finding.unauthenticated,
            source: finding.source.as_ref().map(|it| it.tool.as_str()),
            triage: finding.triage.as_deref(),
        },
    }
}

fn code_flow(trace: &[TraceStep]) -> CodeFlow {
    let last = trace.len() - 1;
    let kept = |&(index, _): &(usize, &TraceStep)| index < MAX_FLOW_STEPS - 1 || index == last;
    let steps = trace.iter().enumerate().filter(kept).map(|(_, step)| {
        let region = region([step.line, step.end_line], [step.column, step.end_column]);
        ThreadFlowLocation {
            location: Location {
                message: Some(message(&step.note)),
                ..location(step.path.as_str(), Some(region))
            },
            importance: match step.kind {
                StepKind::Source | StepKind::Sink => "essential",
                StepKind::Flow | StepKind::Call | StepKind::Return => "important",
            },
        }
    });
    CodeFlow {
        thread_flows: [ThreadFlow {
            locations: steps.collect(),
        }],
    }
}

/// What was not looked at or not listed, so that an empty list of results is not taken for a clean one.
fn invocation(report: &Report, dropped: usize, dismissed: usize) -> Invocation {
    let notice = |level, text: &str| Notification {
        level,
        message: message(text),
        locations: Vec::new(),
    };
    let mut notices = Vec::new();
    for gap in report.gaps() {
        let text = format!("Not analysed: {}: {}", gap.path, gap.reason);
        notices.push(Notification {
            locations: Vec::from_iter((gap.path != ".").then(|| location(&gap.path, None))),
            ..notice(Level::Error, &text)
        });
    }
    if dropped > 0 {
        let text = format!(
            "GitHub accepts {MAX_RESULTS} results, so the {dropped} least severe are left out. \
             --format json lists them all."
        );
        tracing::warn!("{text}");
        notices.push(notice(Level::Error, &text));
    }
    // By the standard, a notification of level `error` means that the run did not succeed.
    let execution_successful = notices.is_empty();
    let warnings = report.scan.warnings.iter();
    notices.extend(warnings.map(|text| notice(Level::Warning, text)));
    notices.extend(report.facts().iter().map(|text| notice(Level::Note, text)));
    if dismissed > 0 {
        let text = format!("Not listed: {}", counted(dismissed, "dismissed finding"));
        notices.push(notice(Level::Note, &text));
    }
    Invocation {
        execution_successful,
        tool_execution_notifications: notices,
    }
}

fn location(path: &str, region: Option<Region>) -> Location {
    let artifact_location = ArtifactLocation {
        uri: utf8_percent_encode(path, RESERVED_IN_PATH).to_string(),
        uri_base_id: "%SRCROOT%",
    };
    Location {
        physical_location: PhysicalLocation {
            artifact_location,
            region,
        },
        message: None,
    }
}

fn region([line, end_line]: [u32; 2], [column, end_column]: [u32; 2]) -> Region {
    let start_line = line.max(1);
    let known = |column: u32| (column > 0).then_some(column);
    Region {
        start_line,
        end_line: end_line.max(start_line),
        start_column: known(column),
        end_column: known(end_column),
    }
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
fn message(plain: &str) -> Message {
    let mut text = String::new();
    for c in untrusted::line(plain).chars() {
        match c {
            '[' | ']' | '\\' => text.push('\\'),
            '{' | '}' => text.push(c),
            _ => {}
        }
        text.push(c);
    }
    Message { text }
}
