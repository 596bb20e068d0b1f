//! SARIF 2.1.0, within the limits that GitHub's code scanning sets on an upload.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use goosy_protocol::{Finding, Rule, Severity, StepKind, TraceStep};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use serde_sarif::sarif::{
    ArtifactLocation, CodeFlow, Invocation, Location, Message, MultiformatMessageString,
    Notification, PhysicalLocation, PropertyBag, Region, ReportingConfiguration,
    ReportingDescriptor, Result as SarifResult, ResultLevel, Run, Sarif, Suppression, ThreadFlow,
    ThreadFlowLocation, ToolComponent,
};

use super::Report;
use crate::untrusted;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const MAX_RESULTS: usize = 25_000;
const MAX_FLOW_STEPS: usize = 1_000;
const MAX_TAGS: usize = 20;
const MAX_DESCRIPTION_CHARS: usize = 1_024;

const RESERVED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) fn log(report: &Report) -> Sarif {
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let dropped = findings.len().saturating_sub(MAX_RESULTS);
    findings.truncate(MAX_RESULTS);

    // GitHub rates an alert by its rule, so a rule takes the severity of its worst finding.
    let mut worst: BTreeMap<&str, &Finding> = BTreeMap::new();
    for finding in &findings {
        worst.entry(&finding.rule_id).or_insert(finding);
    }
    let rules = worst
        .values()
        .map(|finding| descriptor(finding, report.rule(finding)));
    let driver = ToolComponent::builder()
        .name("goosy-mcp")
        .semantic_version(env!("CARGO_PKG_VERSION"))
        .rules(rules.collect::<Vec<_>>());
    let gate = bag([("gate", json!(report.scan.gate))]);
    let run = Run::builder()
        .properties(PropertyBag::builder().additional_properties(gate).build())
        .tool(driver.build())
        .column_kind(Value::from("unicodeCodePoints"))
        .invocations(vec![invocation(report, dropped)])
        .results(findings.into_iter().map(result).collect::<Vec<_>>());
    Sarif::builder()
        .schema(SCHEMA)
        .version(Value::from("2.1.0"))
        .runs(vec![run.build()])
        .build()
}

fn descriptor(worst: &Finding, rule: Option<&Rule>) -> ReportingDescriptor {
    let text = |text: &str| MultiformatMessageString::builder().text(text).build();
    let brief = |long: &str| text(&untrusted::clip(long, MAX_DESCRIPTION_CHARS));
    let title = rule.map_or(&worst.title, |rule| &rule.title);
    let help = rule.map_or(title.clone(), |rule| {
        let parts = [&rule.impact, &rule.remediation, &rule.references.join("\n")];
        parts.map(String::as_str).join("\n\n").trim().to_owned()
    });
    let cwe: BTreeSet<_> = rule.map_or(&worst.cwe, |rule| &rule.cwe).iter().collect();
    let tags = cwe
        .into_iter()
        .map(|cwe| format!("external/cwe/cwe-{cwe:03}"));
    let tags = std::iter::once("security".to_owned())
        .chain(tags)
        .take(MAX_TAGS);
    let score = match worst.severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "2.0",
        Severity::Info => "0.1",
    };
    let properties = PropertyBag::builder()
        .tags(tags.collect::<Vec<_>>())
        .additional_properties(bag([
            ("security-severity", json!(score)),
            ("precision", json!(worst.confidence)),
        ]));
    let configuration = ReportingConfiguration::builder().level(json!(level(worst.severity)));
    let mut descriptor = ReportingDescriptor::builder()
        .id(&worst.rule_id)
        .short_description(brief(title))
        .full_description(brief(rule.map_or(title, |rule| &rule.description)))
        .help(text(&help))
        .default_configuration(configuration.build())
        .properties(properties.build())
        .build();
    descriptor.help_uri = rule.and_then(|rule| rule.references.first().cloned());
    descriptor
}

fn result(finding: &Finding) -> SarifResult {
    let text = if finding.message.is_empty() {
        &finding.title
    } else {
        &finding.message
    };
    let region = region(
        [finding.line, finding.end_line],
        [finding.column, finding.end_column],
    );
    // GitHub tracks an alert by this one key. The id survives the edits that a line's hash does not.
    let fingerprints = ["primaryLocationLineHash", "goosyFindingId/v1"]
        .map(|key| (key.to_owned(), finding.id.to_string()));
    let mut properties = bag([
        ("severity", json!(finding.severity)),
        ("confidence", json!(finding.confidence)),
        ("source", json!(finding.source.as_ref().map(|it| &it.tool))),
        ("triage", json!(finding.triage)),
    ]);
    properties.retain(|_, value| !value.is_null());
    let properties = PropertyBag::builder().additional_properties(properties);
    let mut result = SarifResult::builder()
        .rule_id(&finding.rule_id)
        .level(level(finding.severity))
        .message(message(text))
        .locations(vec![location(finding.path.as_str(), Some(region))])
        .partial_fingerprints(BTreeMap::from(fingerprints))
        .properties(properties.build())
        .build();
    if !finding.trace.is_empty() {
        result.code_flows = Some(vec![code_flow(&finding.trace)]);
    }
    if finding.status.is_dismissed() {
        let suppression = Suppression::builder()
            .kind(json!("external"))
            .status(json!("accepted"));
        result.suppressions = Some(vec![suppression.build()]);
    }
    result
}

fn code_flow(trace: &[TraceStep]) -> CodeFlow {
    let last = trace.len() - 1;
    let kept = |&(index, _): &(usize, &TraceStep)| index < MAX_FLOW_STEPS - 1 || index == last;
    let steps = trace.iter().enumerate().filter(kept).map(|(_, step)| {
        let region = region([step.line, step.end_line], [step.column, step.end_column]);
        let mut location = location(step.path.as_str(), Some(region));
        location.message = Some(message(&step.note));
        let importance = match step.kind {
            StepKind::Source | StepKind::Sink => "essential",
            StepKind::Flow | StepKind::Call | StepKind::Return => "important",
        };
        ThreadFlowLocation::builder()
            .location(location)
            .importance(json!(importance))
            .build()
    });
    let flow = ThreadFlow::builder().locations(steps.collect::<Vec<_>>());
    CodeFlow::builder().thread_flows(vec![flow.build()]).build()
}

/// What was not looked at, so that an empty list of results is not taken for a clean one.
fn invocation(report: &Report, dropped: usize) -> Invocation {
    let notice = |level: &str, text: &str| {
        Notification::builder()
            .level(json!(level))
            .message(message(text))
            .build()
    };
    let scan = &report.scan;
    let mut notices = Vec::new();
    for gap in scan.coverage.iter().flat_map(|it| &it.gaps) {
        let mut notice = notice(
            "error",
            &format!("Not analysed: {}: {}", gap.path, gap.reason),
        );
        notice.locations = (gap.path != ".").then(|| vec![location(&gap.path, None)]);
        notices.push(notice);
    }
    if dropped > 0 {
        let text = format!(
            "GitHub accepts {MAX_RESULTS} results, so the {dropped} least severe are left out. \
             --format json lists them all."
        );
        tracing::warn!("{text}");
        notices.push(notice("error", &text));
    }
    // By the standard, a notification of level `error` means that the run did not succeed.
    let complete = notices.is_empty();
    notices.extend(scan.warnings.iter().map(|text| notice("warning", text)));
    notices.extend(report.facts().iter().map(|text| notice("note", text)));
    Invocation::builder()
        .execution_successful(complete)
        .tool_execution_notifications(notices)
        .build()
}

fn location(path: &str, region: Option<Region>) -> Location {
    let artifact = ArtifactLocation::builder()
        .uri(utf8_percent_encode(path, RESERVED_IN_PATH).to_string())
        .uri_base_id("%SRCROOT%");
    let mut physical = PhysicalLocation::builder()
        .artifact_location(artifact.build())
        .build();
    physical.region = region;
    Location::builder().physical_location(physical).build()
}

fn region([line, end_line]: [u32; 2], [column, end_column]: [u32; 2]) -> Region {
    let line = line.max(1);
    let mut region = Region::builder()
        .start_line(line)
        .end_line(end_line.max(line))
        .build();
    let known = |column: u32| (column > 0).then_some(column.into());
    (region.start_column, region.end_column) = (known(column), known(end_column));
    region
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
fn message(text: &str) -> Message {
    let mut escaped = String::new();
    for c in untrusted::line(text).chars() {
        match c {
            '[' | ']' | '\\' => escaped.push('\\'),
            '{' | '}' => escaped.push(c),
            _ => {}
        }
        escaped.push(c);
    }
    Message::builder().text(escaped).build()
}

fn level(severity: Severity) -> ResultLevel {
    match severity {
        Severity::Critical | Severity::High => ResultLevel::Error,
        Severity::Medium => ResultLevel::Warning,
        Severity::Low | Severity::Info => ResultLevel::Note,
    }
}

fn bag<const N: usize>(entries: [(&str, Value); N]) -> BTreeMap<String, Value> {
    entries.map(|(key, value)| (key.to_owned(), value)).into()
}
