//! SARIF 2.1.

use std::collections::HashMap;

use goosy_protocol::{Confidence, Severity};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{Raw, Report, Span, confidence, cwe_in, list, number, rule_name, severity, text};

pub(crate) fn report(runs: &[Value]) -> Report {
    let mut report = Report::default();
    for value in runs {
        let run = Run::new(value);
        for result in list(&value["results"]) {
            let is_flaw = !matches!(
                text(&result["kind"]),
                "pass" | "notApplicable" | "informational"
            );
            let is_accepted = |it: &Value| matches!(text(&it["status"]), "" | "accepted");
            if list(&result["suppressions"]).iter().any(is_accepted) {
                report.suppressed += 1;
            } else if is_flaw && result["baselineState"] != "absent" {
                report.results.push(run.result(result));
            }
        }
        match failures(value) {
            failures if failures.is_empty() => report.tools.push(run.tool),
            failures => report
                .failures
                .extend(failures.into_iter().map(|why| (run.tool.clone(), why))),
        }
    }
    report
}

fn failures(run: &Value) -> Vec<String> {
    let mut failures = Vec::new();
    for invocation in list(&run["invocations"]) {
        let notices = [
            "toolExecutionNotifications",
            "toolConfigurationNotifications",
        ];
        let notices = notices.iter().flat_map(|key| list(&invocation[key]));
        let errors = notices.filter(|notice| {
            notice["level"] == "error" || crate::semgrep::gave_up(text(&notice["descriptor"]["id"]))
        });
        failures.extend(errors.map(|notice| text(&notice["message"]["text"]).to_owned()));
        if failures.is_empty() && invocation["executionSuccessful"] == false {
            failures.push("its run did not succeed".to_owned());
        }
    }
    // By the standard, a run that found nothing has an empty list, and one that failed has none.
    if failures.is_empty() && !run["results"].is_array() {
        failures.push("its run has no list of results".to_owned());
    }
    failures
}

/// One scanner's run, which its results refer to.
pub(crate) struct Run<'a> {
    value: &'a Value,
    tool: String,
    rules: HashMap<&'a str, &'a Value>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(value: &'a Value) -> Self {
        let tool = &value["tool"];
        let name = text(&tool["driver"]["name"]).split_whitespace().next();
        let components = list(&tool["extensions"]).iter().chain([&tool["driver"]]);
        let rules = components.flat_map(|component| list(&component["rules"]));
        Self {
            value,
            tool: name.unwrap_or("sarif").to_lowercase(),
            rules: rules.map(|rule| (text(&rule["id"]), rule)).collect(),
        }
    }

    pub(crate) fn result(&self, result: &Value) -> Raw {
        let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
        let by_index = || {
            self.value["tool"]["driver"]["rules"]
                .get(result["ruleIndex"].as_f64().filter(|it| *it >= 0.0)? as usize)
        };
        let rule = id
            .and_then(|id| self.rules.get(id).copied())
            .or_else(by_index);
        let rule = rule.unwrap_or(&Value::Null);
        let (own, general) = (&result["properties"], &rule["properties"]);

        let mut cwe = Vec::from_iter(
            [own, general]
                .iter()
                .flat_map(|it| [&it["cwe"], &it["tags"]])
                .flat_map(cwe_in),
        );
        let related = list(&rule["relationships"]).iter().map(|it| &it["target"]);
        for taxon in list(&result["taxa"]).iter().chain(related) {
            let is_cwe = text(&taxon["toolComponent"]["name"]).eq_ignore_ascii_case("cwe");
            cwe.extend(cwe_in(&taxon["id"]));
            cwe.extend(Some(number(&taxon["id"])).filter(|&id| is_cwe && id > 0));
        }
        // Semgrep gives every rule the precision very-high, and its real confidence as a tag.
        let tagged = list(&general["tags"])
            .iter()
            .filter_map(|tag| text(tag).strip_suffix(" CONFIDENCE"));
        let precision = Some(text(&general["precision"])).filter(|_| self.tool != "semgrep");
        let stated = [&own["issue_confidence"], &own["confidence"]].map(text);
        let mut confidences = stated.into_iter().chain(tagged).chain(precision);
        let levels = [
            &own["issue_severity"],
            &result["level"],
            &rule["defaultConfiguration"]["level"],
        ];

        let location = &result["locations"][0];
        let steps = list(&result["codeFlows"][0]["threadFlows"][0]["locations"]).iter();
        let step = |step: &Value| {
            (
                self.span(&step["location"]),
                message(&step["location"]["message"], rule),
            )
        };
        let quoted = location["physicalLocation"]["region"]["snippet"]["text"].as_str();
        Raw {
            tool: self.tool.clone(),
            rule_id: rule_name(&self.tool, id.unwrap_or(text(&rule["id"]))).to_owned(),
            message: message(&result["message"], rule),
            severity: (rated(own).or_else(|| rated(general)))
                .or_else(|| levels.into_iter().find_map(severity))
                .unwrap_or(Severity::Medium),
            confidence: confidences
                .find_map(confidence)
                .unwrap_or(Confidence::Medium),
            cwe,
            span: self.span(location),
            trace: steps.map(step).collect(),
            quoted: quoted.map(str::to_owned),
        }
    }

    fn span(&self, location: &Value) -> Span {
        let (place, region) = (
            &location["physicalLocation"],
            &location["physicalLocation"]["region"],
        );
        let mut artifact = &place["artifactLocation"];
        if let Some(index) = artifact["index"]
            .as_f64()
            .filter(|it| *it >= 0.0)
            .filter(|_| artifact["uri"].is_null())
        {
            artifact = &self.value["artifacts"][index as usize]["location"];
        }
        let mut uri = text(&artifact["uri"]).to_owned();
        // A base may have a base. The bound ends a circle of them.
        for _ in 0..8 {
            if uri.is_empty() || uri.starts_with('/') || uri.contains(":/") {
                break;
            }
            artifact = &self.value["originalUriBaseIds"][text(&artifact["uriBaseId"])];
            if let Some(base) = artifact["uri"].as_str().filter(|base| !base.is_empty()) {
                uri = format!("{}/{uri}", base.strip_suffix('/').unwrap_or(base));
            }
        }
        let path = uri
            .strip_prefix("file://")
            .or(uri.strip_prefix("file:"))
            .unwrap_or(&uri);
        Span {
            path: percent_decode_str(path).decode_utf8_lossy().into_owned(),
            line: number(&region["startLine"]),
            end_line: number(&region["endLine"]),
            column: number(&region["startColumn"]),
            end_column: number(&region["endColumn"]),
        }
    }
}

/// `security-severity`, in the bands of CVSS or in a word.
fn rated(properties: &Value) -> Option<Severity> {
    let rating = &properties["security-severity"];
    match rating.as_f64().or_else(|| text(rating).parse().ok()) {
        Some(9.0..) => Some(Severity::Critical),
        Some(7.0..) => Some(Severity::High),
        Some(4.0..) => Some(Severity::Medium),
        Some(0.1..) => Some(Severity::Low),
        _ => severity(rating),
    }
}

/// A message's own text or its rule's, with its arguments filled in.
fn message(message: &Value, rule: &Value) -> String {
    const MAX_ARGUMENTS: usize = 10;
    const MAX_BYTES: usize = 16 << 10;
    let template = &rule["messageStrings"][text(&message["id"])]["text"];
    let mut filled = message["text"]
        .as_str()
        .unwrap_or(text(template))
        .to_owned();
    for (index, argument) in list(&message["arguments"])
        .iter()
        .take(MAX_ARGUMENTS)
        .enumerate()
    {
        if filled.len() + text(argument).len() < MAX_BYTES {
            filled = filled.replacen(&format!("{{{index}}}"), text(argument), MAX_ARGUMENTS);
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_may_refer_to_its_rule_message_and_file_and_spell_its_numbers_loosely() {
        let rule = json!({ "id": "js/sql", "messageStrings": { "m": { "text": "Uses {0}." } },
            "properties": { "security-severity": "9.1", "precision": "very-high" },
            "relationships": [{ "target": { "id": "89", "toolComponent": { "name": "CWE" } } }] });
        let place = json!({ "physicalLocation": { "artifactLocation": { "index": 0.0 },
            "region": { "startLine": 7.0, "endLine": "8" } } });
        let run = json!({
            "tool": { "driver": { "name": "Tool", "rules": [rule] } },
            "originalUriBaseIds": { "SRC": { "uri": "src/", "uriBaseId": "TOP" }, "TOP": { "uri": "file:///ci/" } },
            "artifacts": [{ "location": { "uri": "a%20b.js", "uriBaseId": "SRC" } }],
            "results": [
                { "ruleIndex": 0.0, "message": { "id": "m", "arguments": ["name"] }, "locations": [place],
                  "codeFlows": [{ "threadFlows": [{ "locations": [{ "location": place }] }] }] },
                { "kind": "pass" }, { "baselineState": "absent" },
            ],
        });
        let [result] = &report(&[run]).results[..] else {
            panic!("one result is a flaw");
        };
        assert_eq!(
            [&result.rule_id, &result.message, &result.span.path],
            ["js/sql", "Uses name.", "/ci/src/a b.js"]
        );
        assert_eq!(
            [
                result.span.line,
                result.span.end_line,
                result.trace[0].0.line
            ],
            [7, 8, 7]
        );
        assert_eq!(
            (result.severity, result.confidence),
            (Severity::Critical, Confidence::High)
        );
        assert_eq!(result.cwe, [89]);
    }
}
