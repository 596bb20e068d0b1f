//! A finding's history, for a terminal.

use goosy_protocol::{Event, History, Memory, Recorded, StatusUpdate};

use super::style::BOLD;
use crate::untrusted::line;

pub(crate) fn all(history: &History) -> String {
    let verdicts = history
        .verdicts
        .iter()
        .map(|it| recorded(it, &super::triage::opinion(&it.what)));
    let verifications = history.verifications.iter();
    let verifications =
        verifications.map(|it| recorded(it, &format!("{}: {}", it.what.status, it.what.evidence)));
    let sections: [(_, Vec<_>); _] = [
        ("History", history.events.iter().map(event).collect()),
        ("Verdicts", verdicts.collect()),
        ("Verifications", verifications.collect()),
        ("Remembered", history.memories.iter().map(memory).collect()),
    ];
    let sections = sections.iter().filter(|(_, rows)| !rows.is_empty());
    let section = |(title, rows): &(&str, Vec<String>)| {
        let rows = String::from_iter(rows.iter().map(|row| format!("  {}\n", line(row))));
        format!("\n{BOLD}{title}{BOLD:#}\n{rows}")
    };
    sections.map(section).collect()
}

pub(crate) fn update(update: &StatusUpdate) -> String {
    let StatusUpdate {
        finding_id,
        status,
        event,
    } = update;
    line(&format!(
        "{finding_id} is now {status}; it was {}.",
        event.from
    )) + "\n"
}

fn event(
    Event {
        from,
        to,
        reason,
        by,
        at,
    }: &Event,
) -> String {
    format!("{at}  {by}  {from} → {to}: {reason}")
}

fn recorded<T>(
    Recorded {
        at, by, current, ..
    }: &Recorded<T>,
    what: &str,
) -> String {
    let age = if *current { "" } else { " (of earlier code)" };
    format!("{at}  {by}  {what}{age}")
}

fn memory(memory: &Memory) -> String {
    let Memory {
        finding_id,
        path,
        status,
        reason,
        by,
        at,
        applies,
    } = memory;
    let force = if *applies {
        ""
    } else {
        " (does not apply here)"
    };
    format!("{at}  {by}  {finding_id} in {path} is {status}: {reason}{force}")
}
