//! Which decision, if any, covers each finding of a scan that is being completed.

use std::collections::{BTreeSet, HashMap, HashSet};

use goosy_protocol::{Finding, FindingId, Manifest, Status};

use super::conclusion::Conclusion;
use super::decision::checks::{Check, Index};
use super::decision::{Reach, Seen};
use super::seen;
use super::trace::{self, Code, Digest};
use crate::error::Result;
use crate::store::tables::decision::Model;
use crate::store::{Store, blobs};

/// A finding, and the ids under which something was decided about it.
pub(super) struct Claim<'a> {
    pub(super) finding: &'a mut Finding,
    pub(crate) ids: Vec<String>,
    pub(super) reach: Reach,
}

/// The findings that a decision may cover. `stands` says whether an id has one.
pub(super) fn claims(conclusion: &mut Conclusion, stands: impl Fn(&str) -> bool) -> Vec<Claim<'_>> {
    let renamed = conclusion.renamed.iter();
    let former: HashMap<_, _> = renamed.map(|(old, new)| (new, old)).collect();
    // A sink added above a like one gets that one's id, and must not get its excuse.
    let given_up: HashSet<_> = former.values().copied().collect();
    let standing = |id: &FindingId| stands(id.as_str()).then(|| id.to_string());
    let mut claims = Vec::new();
    for finding in (conclusion.findings.iter_mut()).chain(&mut conclusion.unlisted) {
        let own = Some(&finding.id).filter(|id| !given_up.contains(id));
        let ids = former.get(&finding.id).copied().into_iter().chain(own);
        let (mut ids, mut reach) = (Vec::from_iter(ids.filter_map(standing)), Reach::Own);
        if let Some(sink) = finding.fingerprint.sink.as_ref().filter(|_| ids.is_empty()) {
            (ids, reach) = (Vec::from_iter(standing(&sink.id)), Reach::Sink);
        }
        if !ids.is_empty() {
            claims.push(Claim {
                finding,
                ids,
                reach,
            });
        }
    }
    claims
}

/// The files that `excused` findings pass through, and those with their decisions' `checks`.
pub(super) async fn code(
    store: &Store,
    team_id: i64,
    manifest: &Manifest,
    excused: Vec<&Finding>,
    checks: &[Check],
) -> Result<Code> {
    let mut code = trace::code(store, team_id, manifest, excused).await?;
    let paths = BTreeSet::from_iter(checks.iter().map(|check| &check.path));
    let files = manifest.files.iter().filter(|it| paths.contains(&it.path));
    code.extend(blobs::load_files(store, team_id, files.collect()).await?);
    let index = Index::of(&code);
    if checks.iter().any(|check| index.has_left(check)) {
        code.extend(seen::sources(store, team_id, manifest).await?);
    }
    Ok(code)
}

impl Claim<'_> {
    /// `decision` as it is to be stored for this finding, if it covers it.
    pub(super) fn granted(
        &self,
        decision: &Model,
        code: &Code,
        index: &Index,
    ) -> Result<Option<Model>> {
        let (finding, status) = (&*self.finding, decision.status.parse::<Status>()?);
        let mut granted = Model {
            finding_id: finding.id.to_string(),
            ..decision.clone()
        };
        if self.reach == Reach::Own && !status.is_dismissed() {
            return Ok(Some(granted));
        }
        let all = decision.seen()?;
        let mut covering = Seen::covering(&all, finding, self.reach);
        let digest = (status == Status::FalsePositive).then(|| Digest::of(finding, code));
        if let Some(digest) = &digest {
            let is_same = decision.traces().any(|trace| digest.matches(trace));
            covering.retain(|seen| match is_same {
                true => index.holds(&seen.checks, finding),
                false => seen.has_passages_in(code) && index.has_all(&seen.checks),
            });
        }
        let Some(seen) = covering.first() else {
            return Ok(None);
        };
        // From here on it is held to this finding's own sources and trace.
        if self.reach == Reach::Sink || seen.has_passages() {
            let mut own = Seen::of(&finding.fingerprint);
            if !seen.checks.is_empty() {
                own.checks = index.carried_to(&seen.checks, finding);
            }
            granted.seen = Some(serde_json::to_string(&[own])?);
            granted.shape = Some(finding.fingerprint.shape.clone());
            granted.path = Some(finding.path.to_string());
            let earlier = decision.traces().map(str::to_owned);
            granted.traces = digest.map(|digest| {
                Vec::from_iter([digest.to_string()].into_iter().chain(earlier)).join(" ")
            });
        }
        Ok(Some(granted))
    }
}
