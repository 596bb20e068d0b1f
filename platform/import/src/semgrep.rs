//! The output of `semgrep --json`.

use goosy_protocol::{Confidence, Severity};
use serde_json::Value;

use crate::{Raw, Report, Span, confidence, cwe_in, list, number, rule_name, severity, text};

const TOOL: &str = "semgrep";

/// Bandit's JSON has `results` and `errors` too.
pub(crate) fn wrote(report: &Value, results: &[Value]) -> bool {
    report.get("metrics").is_none() && results.iter().all(|it| it["check_id"].is_string())
}

pub(crate) fn report(value: &Value) -> Report {
    let is_ignored = |result: &&Value| result["extra"]["is_ignored"] == true;
    let (ignored, results): (Vec<_>, Vec<_>) = list(&value["results"]).iter().partition(is_ignored);
    let errors = list(&value["errors"]).iter();
    let errors = errors.filter(|it| it["level"] == "error" || gave_up(text(&it["type"])));
    let words = |error: &Value| {
        [&error["message"], &error["long_msg"], &error["type"]]
            .into_iter()
            .find_map(Value::as_str)
            .map(str::to_owned)
    };
    let mut failures =
        Vec::from_iter(errors.map(|it| (TOOL.to_owned(), words(it).unwrap_or_default())));
    let scanned = value["paths"]["scanned"].as_array();
    if failures.is_empty() && results.is_empty() && scanned.is_some_and(Vec::is_empty) {
        failures.push((TOOL.to_owned(), crate::NO_FILE.to_owned()));
    }
    // One that it could not parse is listed too.
    let is_whole = |path: &&Value| list(&value["errors"]).iter().all(|it| it["path"] != **path);
    let whole = |all: &Vec<Value>| {
        Vec::from_iter(all.iter().filter(is_whole).map(|it| text(it).to_owned()))
    };
    Report {
        scanned: scanned.map(whole),
        tools: Vec::from_iter(failures.is_empty().then(|| TOOL.to_owned())),
        results: results.into_iter().map(result).collect(),
        failures,
        suppressed: ignored.len(),
    }
}

/// Whether an error of this type left a file unfinished. To Semgrep that is only a warning.
pub(crate) fn gave_up(kind: &str) -> bool {
    const KINDS: [&str; 8] = [
        "Fatal error",
        "Internal matching error",
        "OOM during interfile analysis",
        "Out of memory",
        "Stack overflow",
        "Timeout",
        "Timeout during interfile analysis",
        "Too many matches",
    ];
    KINDS.contains(&kind)
}

pub(crate) fn result(value: &Value) -> Raw {
    let (extra, mut trace) = (&value["extra"], Vec::new());
    for (key, note) in [
        ("taint_source", "the data comes from here"),
        ("intermediate_vars", "it is passed on"),
        ("taint_sink", "it is used here"),
    ] {
        places(&extra["dataflow_trace"][key], &mut |span| {
            trace.push((span, note.to_owned()))
        });
    }
    // Without an account, Semgrep writes this in place of the code.
    let quoted = extra["lines"]
        .as_str()
        .filter(|lines| *lines != "requires login");
    Raw {
        tool: TOOL.to_owned(),
        rule_id: rule_name(TOOL, text(&value["check_id"])).to_owned(),
        message: text(&extra["message"]).to_owned(),
        severity: severity(&extra["severity"]).unwrap_or(Severity::Medium),
        confidence: confidence(text(&extra["metadata"]["confidence"]))
            .unwrap_or(Confidence::Medium),
        cwe: cwe_in(&extra["metadata"]["cwe"]),
        span: span(value),
        trace,
        quoted: quoted.map(str::to_owned),
    }
}

/// Every location in a part of a trace, whose calls nest.
fn places(value: &Value, found: &mut impl FnMut(Span)) {
    match value {
        Value::Array(parts) => parts.iter().for_each(|part| places(part, found)),
        Value::Object(_) if value["path"].is_string() => found(span(value)),
        Value::Object(_) => places(&value["location"], found),
        _ => {}
    }
}

fn span(value: &Value) -> Span {
    Span {
        path: text(&value["path"]).to_owned(),
        line: number(&value["start"]["line"]),
        end_line: number(&value["end"]["line"]),
        column: number(&value["start"]["col"]),
        end_column: number(&value["end"]["col"]),
    }
}
