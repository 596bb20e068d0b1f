//! The rules of a SARIF log. GitHub titles and rates an alert by its rule, not by its result.

use std::collections::{BTreeMap, BTreeSet};

use goosy_protocol::{Finding, Rule, Severity};
use percent_encoding::utf8_percent_encode;

use super::RESERVED_IN_PATH;
use super::format::{Message, ReportingConfiguration, ReportingDescriptor, RuleProperties};
use crate::report::{Report, check_name};
use crate::untrusted;

const MAX_TAGS: usize = 20;
const MAX_DESCRIPTION_CHARS: usize = 1_024;

/// The rules of `findings`, which come worst first. A rule takes the severity of its worst finding.
pub(super) fn of<'a>(report: &Report, findings: &[&'a Finding]) -> Vec<ReportingDescriptor<'a>> {
    let mut worst = BTreeMap::new();
    for &finding in findings {
        worst.entry(check_name(finding)).or_insert(finding);
    }
    let describe = |finding| descriptor(finding, report.rule(finding));
    worst.into_values().map(describe).collect()
}

fn descriptor<'a>(worst: &'a Finding, rule: Option<&Rule>) -> ReportingDescriptor<'a> {
    let brief = |long: &str| Message {
        text: untrusted::clip(long, MAX_DESCRIPTION_CHARS).into_owned(),
    };
    let (title, cwe, references) = match (&worst.dependency, rule) {
        (Some(dependency), _) => {
            let id = utf8_percent_encode(&dependency.advisory_id, RESERVED_IN_PATH);
            let page = format!("https://osv.dev/vulnerability/{id}");
            // One advisory may be about several packages and versions.
            let affected = format!("{} {}: ", dependency.package, dependency.version);
            let summary = worst.title.strip_prefix(&affected).unwrap_or(&worst.title);
            (summary, &worst.cwe, vec![page])
        }
        (None, Some(rule)) => (rule.title.as_str(), &rule.cwe, rule.references.clone()),
        (None, None) => (worst.title.as_str(), &worst.cwe, Vec::new()),
    };
    let help = rule.map_or(title.to_owned(), |rule| {
        let parts = [&rule.impact, &rule.remediation, &references.join("\n")];
        parts.map(String::as_str).join("\n\n").trim().to_owned()
    });
    let cwe = BTreeSet::from_iter(cwe).into_iter();
    let tags = std::iter::once("security".to_owned())
        .chain(cwe.map(|cwe| format!("external/cwe/cwe-{cwe:03}")))
        .take(MAX_TAGS);
    ReportingDescriptor {
        id: check_name(worst),
        short_description: brief(title),
        full_description: brief(rule.map_or(title, |rule| &rule.description)),
        help: Message { text: help },
        help_uri: references.into_iter().next(),
        default_configuration: ReportingConfiguration {
            level: worst.severity.into(),
        },
        properties: RuleProperties {
            tags: tags.collect(),
            security_severity: score(worst),
            precision: worst.confidence,
        },
    }
}

/// A number that GitHub turns back into the finding's severity: an advisory's own, where that does.
fn score(finding: &Finding) -> String {
    let (band, usual) = match finding.severity {
        Severity::Critical => (9.0..=10.0, 9.5),
        Severity::High => (7.0..=8.9, 8.0),
        Severity::Medium => (4.0..=6.9, 5.5),
        Severity::Low => (0.1..=3.9, 2.0),
        Severity::Info => (0.1..=0.1, 0.1),
    };
    let dependency = finding.dependency.as_ref();
    let own = dependency.and_then(|it| it.rating.cvss_score.as_ref()?.parse::<f64>().ok());
    format!("{:.1}", own.filter(|it| band.contains(it)).unwrap_or(usual))
}
