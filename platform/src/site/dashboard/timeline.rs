//! A finding's decisions, verdicts and proofs as one list.

use std::cmp::Reverse;

use goosy_protocol::History;

use super::words::{Moment, label};

pub(super) struct Happening {
    pub(super) title: String,
    /// What a person, a model or a script said.
    pub(crate) text: String,
    pub(super) by: String,
    pub(super) at: Moment,
    /// Whether the code has changed since.
    pub(super) is_outdated: bool,
}

/// Newest first.
pub(super) fn of(history: &History) -> Vec<Happening> {
    let events = history.events.iter().map(|it| Happening {
        title: format!("{} → {}", label(it.from), label(it.to)),
        text: it.reason.clone(),
        by: it.by.clone(),
        at: Moment::parse(&it.at),
        is_outdated: false,
    });
    let verdicts = history.verdicts.iter().map(|it| Happening {
        title: format!("{}: {}", it.what.model, label(it.what.verdict)),
        text: it.what.reason.clone(),
        by: it.by.clone(),
        at: Moment::parse(&it.at),
        is_outdated: !it.current,
    });
    let proofs = history.verifications.iter().map(|it| Happening {
        title: format!("Proof of concept: {}", label(it.what.status)),
        text: it.what.evidence.clone(),
        by: it.by.clone(),
        at: Moment::parse(&it.at),
        is_outdated: !it.current,
    });
    let mut all = Vec::from_iter(events.chain(proofs).chain(verdicts));
    all.sort_by_key(|it| Reverse(it.at));
    all
}
