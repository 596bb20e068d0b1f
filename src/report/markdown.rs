//! Markdown for a pull request or a job summary. Scanned text cannot add markup, links or mentions.

use std::fmt::Write;

use goosy_protocol::{Finding, RelPath};

use super::{Report, summary, triage};
use crate::untrusted;

const CODE_WIDTH: usize = 200;

pub(super) fn report(report: &Report) -> String {
    let scan = &report.scan;
    let mut text = format!("# Security scan\n\n**{}**\n\n", summary::headline(scan));
    let facts = scan
        .gate
        .map(summary::gate)
        .into_iter()
        .chain(report.facts());
    bullets(&mut text, facts.map(|fact| prose(&fact)));

    if !report.findings.is_empty() {
        text += "| Severity | Finding | Where |\n|---|---|---|\n";
        for finding in &report.findings {
            // In a table a bar ends the cell even inside a code span.
            let place = place(&finding.path, finding.line).replace('|', "\\|");
            let _ = writeln!(
                text,
                "| {} | {} | {place} |",
                finding.severity,
                prose(&finding.title)
            );
        }
        text += "\n## Findings\n\n";
    }
    for finding in &report.findings {
        section(&mut text, report, finding);
    }

    let gaps = scan.coverage.iter().flat_map(|it| &it.gaps);
    let about = |path: &str, what: &str| format!("{}: {}", code(path), prose(what));
    let lists: [(_, Vec<_>); 3] = [
        (
            "Not analysed",
            gaps.map(|gap| about(&gap.path, &gap.reason)).collect(),
        ),
        (
            "Warnings",
            scan.warnings.iter().map(|it| prose(it)).collect(),
        ),
        (
            "Fixed",
            scan.fixed
                .iter()
                .map(|it| about(it.path.as_str(), &it.title))
                .collect(),
        ),
    ];
    for (heading, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        let _ = writeln!(text, "## {heading}\n");
        bullets(&mut text, items.into_iter());
    }
    text.truncate(text.trim_end().len());
    text + "\n"
}

fn section(text: &mut String, report: &Report, finding: &Finding) {
    let _ = writeln!(
        text,
        "### {} at {}\n\n{} severity, {}. Rule {}, id {}.\n\n{}\n",
        prose(&finding.title),
        place(&finding.path, finding.line),
        finding.severity,
        prose(&summary::particulars(finding)),
        code(&finding.rule_id),
        code(finding.id.as_str()),
        prose(&finding.message),
    );
    if let Some(line) = report
        .code
        .get(&finding.path)
        .filter(|_| finding.can_be_quoted())
        .and_then(|it| it.line(finding.line))
    {
        let line = untrusted::window(line, finding.column as usize, CODE_WIDTH);
        let fence = fence(&line, 3);
        let _ = writeln!(text, "{fence}\n{}\n{fence}\n", line.trim());
    }
    for (index, step) in finding.trace.iter().enumerate() {
        let place = place(&step.path, step.line);
        let _ = writeln!(text, "{}. {place}: {}", index + 1, prose(&step.note));
    }
    if !finding.trace.is_empty() {
        text.push('\n');
    }
    if let Some(opinion) = &finding.triage {
        let _ = writeln!(text, "**Model:** {}\n", prose(&triage::opinion(opinion)));
    }
    if let Some(rule) = report.rule(finding) {
        let _ = writeln!(
            text,
            "**Fix:** {}\n",
            prose(&rule.remediation.replace('\n', " "))
        );
    }
}

fn bullets(text: &mut String, items: impl Iterator<Item = String>) {
    for item in items {
        let _ = writeln!(text, "- {item}");
    }
    text.push('\n');
}

pub(super) fn place(path: &RelPath, line: u32) -> String {
    code(&format!("{path}:{line}"))
}

/// More backticks than any run of them in `text`.
pub(super) fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

pub(super) fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", untrusted::line(text))
}

/// A sentence in which backticks set off code, and nothing else has a meaning.
pub(super) fn prose(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    // Two spans side by side would merge their backticks, and an odd backtick closes nothing.
    let inner = parts.get(1..parts.len() - 1).unwrap_or_default();
    if parts.len().is_multiple_of(2) || inner.iter().any(|part| part.is_empty()) {
        return escape(text);
    }
    let part = |(index, part): (usize, &&str)| match index % 2 {
        0 => escape(part),
        _ => code(part),
    };
    parts.iter().enumerate().map(part).collect()
}

fn escape(text: &str) -> String {
    // GitHub finds mentions, references and bare addresses after it has undone escapes. A word
    // joiner breaks them without showing.
    const JOINER: &str = "&#8288;";
    let mut escaped = String::new();
    for c in untrusted::line(text).chars() {
        if "\\`*_[]<>&|~#!$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        if matches!(c, '@' | '#') {
            escaped += JOINER;
        }
    }
    escaped
        .replace("://", &format!(":{JOINER}//"))
        .replace("www.", &format!("www{JOINER}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scanned_text_stays_text() {
        for (text, expected) in [
            ("`a[0]` reaches <img>", "`a[0]` reaches \\<img\\>"),
            ("odd ` [x](y)", "odd \\` \\[x\\](y)"),
            ("`a``<b>`", "\\`a\\`\\`\\<b\\>\\`"),
            ("@team https://x", "@&#8288;team https:&#8288;//x"),
            ("a\n# b", "a␊\\#&#8288; b"),
        ] {
            assert_eq!(prose(text), expected);
        }
        assert_eq!(code("a``b"), "``` a``b ```");
    }
}
