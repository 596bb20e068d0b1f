//! Models, their verdicts and their bills, in sentences.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use goosy_protocol::{Bill, Estimate, ModelList, ModelNote, Triage, TriageRun, Usd, counted};

use super::style::{BOLD, prose};
use crate::untrusted::line;

pub(crate) fn models(list: &ModelList) -> String {
    let width = list
        .models
        .iter()
        .map(|it| it.id.chars().count())
        .fold(5, usize::max)
        .min(60);
    let mut rows = vec![format!(
        "{:width$}  {:>10}  {:>10}  (for a million tokens)",
        "Model", "Input", "Output"
    )];
    for model in &list.models {
        let price = |price: Option<Usd>| price.map_or("-".to_owned(), |it| it.to_string());
        let source = model
            .price_source
            .map_or("not priced".to_owned(), |it| format!("from the {it}"));
        let reasoning = if model.reasoning { ", reasoning" } else { "" };
        let (input, output) = (
            price(model.input_per_million),
            price(model.output_per_million),
        );
        rows.push(format!(
            "{:width$}  {input:>10}  {output:>10}  {source}{reasoning}",
            model.id
        ));
    }
    if list.models.is_empty() {
        rows = vec!["No model is known.".to_owned()];
    }
    rows.extend(list.endpoint.iter().map(|host| format!("Endpoint: {host}")));
    rows.extend(warnings(&list.warnings));
    lines(rows)
}

pub(crate) fn estimate(estimate: &Estimate) -> String {
    lines(estimate_facts(estimate))
}

pub(super) fn estimate_facts(estimate: &Estimate) -> Vec<String> {
    let Estimate {
        model,
        cached,
        max_cost_usd,
        ..
    } = estimate;
    let findings = counted(estimate.n_findings as usize, "finding");
    let cost = match estimate.estimated_cost_usd.zip(estimate.worst_case_usd) {
        Some((likely, worst)) => {
            format!("about {likely}, and {worst} at worst; the cap is {max_cost_usd}")
        }
        None => "not priced".to_owned(),
    };
    let head = format!("Estimate for {findings} ({cached} cached) with {model}: {cost}");
    [head]
        .into_iter()
        .chain(warnings(&estimate.warnings))
        .collect()
}

/// One finding's verdict in full.
pub(crate) fn verdict(triage: &Triage) -> String {
    let mut text = format!(
        "{BOLD}{}{BOLD:#}\n{}\n",
        line(&heading(triage)),
        prose(&line(&triage.reason))
    );
    if let Some(fix) = &triage.fix {
        let _ = writeln!(text, "{}", prose(&line(&format!("Fix: {fix}"))));
    }
    text + &lines(bill(&triage.bill))
}

/// A verdict in a sentence or two.
pub(super) fn opinion(triage: &Triage) -> String {
    format!("{}: {}", heading(triage), triage.reason)
}

/// A run on the examples.
pub(crate) fn trial(run: &TriageRun, agreed: usize) -> String {
    let mut rows = vec![format!(
        "{:28}  {:14}  {:14}  Confidence",
        "Example", "Expected", "Verdict"
    )];
    for result in &run.results {
        let name = result.finding_id.as_ref().map_or("", |id| id.as_str());
        let expected = result.expected.map_or("", |it| it.as_str());
        let Triage {
            verdict,
            confidence,
            reason,
            ..
        } = &result.triage;
        let rest = confidence.map_or_else(|| format!("none: {reason}"), |it| it.to_string());
        rows.push(format!("{name:28}  {expected:14}  {verdict:14}  {rest}"));
    }
    rows.push(format!("Agrees on {agreed} of {}. The expected verdicts are model-labelled, and too few to measure accuracy", run.total));
    lines([rows, run_facts(run)].concat())
}

pub(super) fn run_facts(run: &TriageRun) -> Vec<String> {
    let verdicts = run
        .by_verdict
        .iter()
        .map(|(verdict, count)| format!(", {count} {verdict}"));
    let (model, verdicts) = (&run.model, String::from_iter(verdicts));
    let mut facts = vec![format!(
        "Asked {model} about {} of {}{verdicts}",
        run.done,
        counted(run.total as usize, "finding")
    )];
    facts.extend(bill(&run.bill));
    // Reasons differ in their numbers, and are grouped without those.
    let mut left_out = BTreeMap::<_, (&str, Vec<_>)>::new();
    for finding in &run.left_out {
        let kind = finding.reason.replace(|c: char| c.is_ascii_digit(), "");
        let group = left_out
            .entry(kind)
            .or_insert((&finding.reason, Vec::new()));
        group.1.push(finding.finding_id.as_str());
    }
    facts.extend(
        left_out
            .values()
            .map(|(why, ids)| format!("Not asked about {}: {why}", ids.join(", "))),
    );
    facts
}

/// What a model added, if one was asked.
pub(crate) fn note(note: Option<&ModelNote>) -> String {
    let Some(ModelNote {
        model,
        text,
        failure,
        bill: own,
    }) = note
    else {
        return String::new();
    };
    let nothing = || format!("Nothing: {}", failure.as_deref().unwrap_or_default());
    let text = prose(&line(&text.clone().unwrap_or_else(nothing)));
    format!(
        "\n{BOLD}From {}{BOLD:#}\n\n{text}\n\n{}",
        line(model),
        lines(bill(own))
    )
}

fn heading(triage: &Triage) -> String {
    let Triage { verdict, model, .. } = triage;
    let details = [
        triage.confidence.map(|it| format!("confidence {it}")),
        triage.severity.map(|it| format!("{it} severity")),
        Some(format!("by {model}")),
        (triage.stage > 1).then(|| "on escalation".to_owned()),
        triage
            .escalation_failed
            .then(|| "escalation failed".to_owned()),
    ];
    format!(
        "{verdict} ({})",
        Vec::from_iter(details.into_iter().flatten()).join(", ")
    )
}

fn bill(bill: &Bill) -> Vec<String> {
    let Bill {
        cost_usd,
        estimated_cost_usd,
        tokens,
        latency_ms,
        ..
    } = bill;
    let mut facts = vec![match bill.cached {
        true => format!("Cost: {cost_usd}, from the cache"),
        false => format!(
            "Cost: {cost_usd} (estimated {estimated_cost_usd}); {} tokens in, {} out; {latency_ms} ms",
            tokens.input, tokens.output
        ),
    }];
    facts.extend(
        bill.cost_assumed
            .then(|| "A request gave no usage, and counts at its worst case".to_owned()),
    );
    facts.extend(
        bill.store_error
            .iter()
            .map(|why| format!("warning: not stored: {why}")),
    );
    facts.extend(warnings(&bill.warnings));
    facts
}

fn warnings(all: &[String]) -> impl Iterator<Item = String> {
    all.iter().map(|warning| format!("warning: {warning}"))
}

fn lines(rows: Vec<String>) -> String {
    rows.iter().map(|row| line(row) + "\n").collect()
}
