//! A scan's result in sentences, the same in every format.

use goosy_protocol::{
    Change, DECISIONS_FILE, FailOn, Finding, GateResult, Kind, Scan, Source, Status, counted,
};

use crate::untrusted;

/// What was found. It never reads as clean when there are gaps.
pub(super) fn headline(scan: &Scan) -> String {
    let summary = scan.summary.clone().unwrap_or_default();
    let severities = summary
        .by_severity
        .iter()
        .rev()
        .filter(|&(_, &count)| count > 0);
    let severities = join(severities.map(|(severity, count)| format!("{count} {severity}")));
    let gaps = scan.coverage.as_ref().map_or(0, |it| it.gaps.len());
    let noun = summary
        .compared_with
        .as_ref()
        .map_or("finding", |_| "new finding");
    let total = counted(summary.total as usize, noun);
    match (summary.total, gaps) {
        (0, 0) => format!("No {noun}s"),
        (0, _) => format!(
            "Incomplete: {}, and no {noun}s in the rest",
            counted(gaps, "gap")
        ),
        (_, 0) => format!("{total}: {severities}"),
        (_, _) => format!(
            "{total}: {severities}; incomplete, with {}",
            counted(gaps, "gap")
        ),
    }
}

/// Whether a build fails, and why.
pub(super) fn gate(gate: GateResult) -> String {
    let findings = counted(gate.findings as usize, "finding");
    match (gate.fail_on, gate.fails) {
        _ if gate.incomplete => "The gate fails: the scan has gaps".into(),
        (FailOn::Never, _) => "The gate passes: no finding is set to fail it".into(),
        (least, true) => format!("The gate fails: {findings} of {least} severity or above"),
        (least, false) => format!("The gate passes: it is set at {least} severity"),
    }
}

/// What was compared, looked at and left out.
pub(super) fn facts(scan: &Scan) -> Vec<String> {
    let summary = scan.summary.clone().unwrap_or_default();
    let mut facts = Vec::new();
    if summary.compared_with.is_some() || summary.unchanged + summary.fixed > 0 {
        let earlier = untrusted::line(summary.compared_with.as_deref().unwrap_or("the last scan"));
        facts.push(format!(
            "Since {earlier}: {} new, {} unchanged, {} fixed",
            summary.new, summary.unchanged, summary.fixed
        ));
    }
    if summary.suppressed > 0 {
        let hidden = counted(summary.suppressed as usize, "finding");
        facts.push(format!(
            "Suppressed by the workspace's comments or configuration: {hidden}"
        ));
    }
    if summary.dismissed_by_file > 0 {
        let dismissed = counted(summary.dismissed_by_file as usize, "finding");
        facts.push(format!("Dismissed by {DECISIONS_FILE}: {dismissed}"));
    }
    let Some(coverage) = &scan.coverage else {
        return facts;
    };
    let analysed = counted(coverage.files_analyzed as usize, "file");
    let entries = coverage.entry_points.map_or_else(String::new, |found| {
        format!(", with {}", counted(found as usize, "entry point"))
    });
    facts.push(format!(
        "Analysed {analysed} in {} mode{entries}",
        scan.mode
    ));
    if let Some(count @ 1..) = coverage.commits {
        let commits = counted(count as usize, "commit");
        facts.push(format!("Searched {commits} for secrets"));
    }
    if let Some(checked) = &coverage.dependencies
        && let Some(source) = &checked.source
    {
        let packages = counted(checked.packages as usize, "package");
        facts.push(format!("Checked {packages} against {source}"));
    }
    let unsought = Kind::ALL
        .iter()
        .filter(|kind| !coverage.kinds.contains(kind));
    let excluded = coverage.excluded.iter();
    let excluded =
        excluded.map(|(why, count)| format!("{count} {}", why.as_str().replace('_', " ")));
    let unsupported = coverage.unsupported.iter();
    let lists = [
        ("Kinds not sought", join(unsought.map(Kind::to_string))),
        ("Left out", join(excluded)),
        (
            "In unsupported languages",
            join(unsupported.map(|(extension, count)| format!("{count} {extension}"))),
        ),
    ];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    facts.extend(lists.map(|(name, list)| format!("{name}: {list}")));
    facts
}

/// A finding's particulars, after its id.
pub(super) fn particulars(finding: &Finding) -> String {
    let cwe = finding.cwe.iter().map(|cwe| format!("CWE-{cwe}"));
    let rest = [
        Some(format!("{} confidence", finding.confidence)),
        (finding.change == Change::New).then(|| "new".into()),
        finding
            .newly_suppressed
            .then(|| "suppressed by this change, which does not count".into()),
    ];
    join(
        cwe.chain(rest.into_iter().flatten())
            .chain(opinions(finding)),
    )
}

/// What sets a finding apart from its like: who can reach it, and what others have said of it.
pub(super) fn opinions(finding: &Finding) -> impl Iterator<Item = String> {
    let name = |it: &Source| untrusted::line(&format!("{} {}", it.tool, it.rule_id));
    let others = join(finding.also_reported_by.iter().map(name));
    let opinions = [
        finding
            .unauthenticated
            .then(|| "reachable with no sign-in".into()),
        (finding.commit.as_ref()).map(|it| format!("in commit {:.12}", untrusted::line(it))),
        finding
            .source
            .as_ref()
            .map(|it| format!("from {}", name(it))),
        (!others.is_empty()).then(|| format!("also from {others}")),
        (finding.status != Status::New).then(|| format!("marked {}", finding.status)),
        finding
            .fixed_at
            .as_ref()
            .map(|at| format!("gone since {}", untrusted::line(at))),
        (finding.saved.as_ref())
            .filter(|it| !it.covers && !finding.status.is_dismissed())
            .map(|_| "changed since its decision was saved".into()),
        finding
            .triage
            .as_ref()
            .map(|it| format!("model: {}", it.verdict)),
    ];
    opinions.into_iter().flatten()
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
