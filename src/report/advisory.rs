//! An advisory, for a terminal.

use goosy_protocol::AdvisoryAnswer;

use super::style::{BOLD, prose};
use crate::untrusted::line;

pub(crate) fn advisory(answer: &AdvisoryAnswer) -> String {
    let Some(advisory) = &answer.advisory else {
        return line(&format!(
            "{} was not found in {}.",
            answer.query, answer.source
        )) + "\n";
    };
    let day = |time: &Option<String>| time.iter().flat_map(|it| it.chars().take(10)).collect();
    let cwe = Vec::from_iter(advisory.cwe.iter().map(|cwe| format!("CWE-{cwe}")));
    let facts = [
        ("Withdrawn", day(&advisory.withdrawn)),
        ("Also known as", advisory.aliases.join(", ")),
        (
            "Severity",
            format!("{} ({})", advisory.severity, advisory.rating.ground()),
        ),
        (
            "Vector",
            advisory.rating.cvss_vector.clone().unwrap_or_default(),
        ),
        ("Weakness", cwe.join(", ")),
        ("Published", day(&advisory.published)),
        ("From", answer.source.clone()),
    ];
    let facts = facts.iter().filter(|(_, value)| !value.is_empty());
    let affected = advisory.affected.iter().map(|it| {
        let fixed = match it.fixed_versions.is_empty() {
            true => "no fixed version is stated".to_owned(),
            false => format!("fixed in {}", it.fixed_versions.join(", ")),
        };
        format!(
            "{} ({}): {}; {fixed}",
            it.package,
            it.ecosystem,
            it.versions.join(" or ")
        )
    });
    let heading = line(&format!("{}: {}", advisory.id, advisory.summary));
    let sections = [
        (
            &*heading,
            lines(facts.map(|(name, value)| format!("{name}: {value}"))),
        ),
        ("Details", prose(advisory.details.trim())),
        ("Affected", lines(affected)),
        ("References", lines(advisory.references.iter().cloned())),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let sections = sections.map(|(title, body)| format!("{BOLD}{title}{BOLD:#}\n\n{body}\n"));
    Vec::from_iter(sections).join("\n")
}

fn lines(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(texts.map(|text| line(&text))).join("\n")
}
