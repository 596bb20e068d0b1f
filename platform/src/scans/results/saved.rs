//! Which finding each of a workspace's saved decisions is about. Whether it still covers that
//! finding is for [`crate::decision`] to say.

use goosy_protocol::{Confidence, Entry, Fingerprint, Pin, SavedDecision, SavedMatch, Severity};

use super::compare::{self, Visibility};
use super::identify::Observation;
use crate::findings::decision;

/// Notes on each of `observations` the decision about it, pairing them as two scans' findings are.
/// `current` has their entries. Gives the number of decisions whose findings are gone.
pub(super) fn pair(
    decisions: &[SavedDecision],
    observations: &mut [Observation],
    current: &[Entry],
    visibility: &impl Visibility,
) -> usize {
    if decisions.is_empty() {
        return 0;
    }
    let earlier = Vec::from_iter(decisions.iter().enumerate().map(entry));
    let comparison = compare::compare(&earlier, current, visibility);
    for (Observation { finding, .. }, old) in observations.iter_mut().zip(comparison.former) {
        let index = old.and_then(|old| old.id.as_str().parse::<usize>().ok());
        let Some(decision) = index.and_then(|index| decisions.get(index)) else {
            continue;
        };
        let now = &finding.fingerprint;
        let holds = |pin: &Pin| match pin {
            Pin::Path => finding.path == decision.path,
            Pin::Sink => {
                now.shape == decision.shape && decision::are_among(&decision.sources, &now.sources)
            }
        };
        finding.saved = decision.pinned.iter().all(holds).then(|| {
            Box::new(SavedMatch {
                key: decision.key(),
                status: decision.status,
                reason: decision.reason.clone(),
                by: decision.by.clone(),
                at: decision.at.clone(),
                covers: false,
            })
        });
    }
    comparison.fixed.len()
}

/// The decision's finding, with the decision's index for an id. Pairing reads no rating.
fn entry((index, decision): (usize, &SavedDecision)) -> Entry {
    Entry {
        id: index.to_string().into(),
        kind: decision.kind,
        title: decision.title.clone(),
        path: decision.path.clone(),
        line: decision.line,
        severity: Severity::Info,
        confidence: Confidence::Low,
        fingerprint: Fingerprint {
            shape: decision.shape.clone(),
            scope: decision.scope.clone(),
            ordinal: decision.ordinal,
            sources: decision.sources.clone(),
            digest: decision.digest.clone(),
            tool: decision.tool.clone(),
            commit: decision.commit.clone(),
            ..Fingerprint::default()
        },
        suppressed: false,
    }
}
