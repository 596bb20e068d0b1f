//! A decision as a workspace's file keeps it. It covers what a stored one would.

use goosy_protocol::{Entry, Finding, Pin, SavedDecision, Status};

use super::checks::{Check, Index};
use super::{Reach, Seen, are_among};
use crate::findings::trace::{Code, Digest};

/// Who decided what.
pub(crate) struct Ruling {
    pub(crate) status: Status,
    pub(crate) reason: String,
    pub(crate) by: String,
    pub(crate) at: String,
}

impl Ruling {
    /// For a false positive, `code` has the project's source, and `index` is of that.
    pub(crate) fn on(
        &self,
        finding: &Finding,
        pinned: Vec<Pin>,
        code: &Code,
        index: &Index,
    ) -> SavedDecision {
        let (fingerprint, is_excused) = (
            finding.fingerprint.clone(),
            self.status == Status::FalsePositive,
        );
        let checks = is_excused.then(|| index.checks_of(finding));
        SavedDecision {
            path: finding.path.clone(),
            line: finding.line,
            rule_id: finding.rule_id.clone(),
            title: finding.title.clone(),
            status: self.status,
            reason: self.reason.clone(),
            by: self.by.clone(),
            at: self.at.clone(),
            kind: finding.kind,
            shape: fingerprint.shape,
            scope: fingerprint.scope,
            ordinal: fingerprint.ordinal,
            twins: fingerprint.twins,
            sources: fingerprint.sources,
            digest: fingerprint.digest,
            tool: fingerprint.tool,
            commit: fingerprint.commit,
            trace: is_excused.then(|| Digest::of(finding, code).into_code()),
            checks: checks.iter().flatten().map(Check::to_string).collect(),
            pinned,
        }
    }
}

/// What keeps a decision on `finding` from passing to another of `alike`, which have its scope. A
/// file lists only the decided findings, so a later scan cannot tell that the other is an old one.
pub(crate) fn pins(finding: &Finding, alike: &[Entry]) -> Vec<Pin> {
    let own = &finding.fingerprint;
    let others = alike.iter().filter(|other| other.id != finding.id);
    let others = others.filter(|other| are_among(&other.fingerprint.sources, &own.sources));
    let pins = others.filter_map(|other| match other.path == finding.path {
        true => Some(Pin::Sink),
        false => (other.fingerprint.shape == own.shape).then_some(Pin::Path),
    });
    Vec::from_iter(std::collections::BTreeSet::from_iter(pins))
}

/// Whether `finding` is still what the author of `decision` saw.
pub(crate) fn covers(
    decision: &SavedDecision,
    finding: &Finding,
    code: &Code,
    index: &Index,
) -> bool {
    let sink = finding.fingerprint.sink.as_ref();
    let reach =
        match sink.is_some_and(|it| (&it.path, &it.shape) == (&decision.path, &decision.shape)) {
            true => Reach::Sink,
            false if !decision.status.is_dismissed() => return true,
            false => Reach::Own,
        };
    let seen = [Seen {
        sources: decision.sources.clone(),
        secret: decision.digest.clone(),
        twins: decision.twins,
        ..Seen::default()
    }];
    let has_same_code = || {
        (decision.trace.as_ref()).is_some_and(|trace| Digest::of(finding, code).matches(trace))
            && index.holds(&Vec::from_iter(Check::all_of(decision)), finding)
    };
    !Seen::covering(&seen, finding, reach).is_empty()
        && (decision.status != Status::FalsePositive || has_same_code())
}
