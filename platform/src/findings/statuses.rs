//! What a scan does to the statuses of its project's findings.

use std::collections::{BTreeSet, HashMap};

use goosy_protocol::{Finding, FindingId, Manifest, Status};
use sea_orm::DatabaseTransaction;

use super::conclusion::Conclusion;
use super::covering::{self, Claim};
use super::decision::checks::Index;
use super::decision::{Reach, Seen};
use super::seen;
use crate::error::Result;
use crate::store::decisions::{self, Scans, Shift, shift};
use crate::store::tables::decision::Model;
use crate::store::tables::scan;
use crate::store::{Store, events, now, time};

/// The change that `scan` makes to the status of the finding `id`.
fn by_scan(scan: &scan::Model, id: &str, [from, to]: [Status; 2], what: &str) -> Shift {
    let to = Model {
        project_id: scan.project_id,
        finding_id: id.to_owned(),
        status: to.to_string(),
        reason: format!("{what} in {}", scan.public_id),
        user_id: None,
        decided_at: now(),
        shape: None,
        rule_id: None,
        path: None,
        traces: None,
        seen: None,
    };
    Shift { from, to }
}

/// What a scan's findings do to the decisions.
#[derive(Default)]
pub(crate) struct Applied {
    /// The findings that their dismissal no longer covers, each with that status.
    lapsed: Vec<(String, Status)>,
    /// The rows to write, each with the id that it was decided under.
    carried: Vec<(FindingId, Model)>,
}

/// A project's decisions, as a scan that is being completed finds them.
pub(crate) struct Decisions<'a> {
    txn: &'a DatabaseTransaction,
    scan: &'a scan::Model,
    by_id: HashMap<String, Model>,
}

impl<'a> Decisions<'a> {
    pub(crate) async fn load(txn: &'a DatabaseTransaction, scan: &'a scan::Model) -> Result<Self> {
        let rows = decisions::of_project(txn, scan.project_id)
            .await?
            .into_iter();
        let by_id = rows.map(|row| (row.finding_id.clone(), row)).collect();
        Ok(Self { txn, scan, by_id })
    }

    /// Copies rather than moves: other branches still have the finding under its old id.
    pub(crate) async fn carry(&self, conclusion: &Conclusion, applied: &Applied) -> Result<()> {
        for (old, new) in &conclusion.renamed {
            events::copy(self.txn, self.scan.project_id, old, new).await?;
        }
        for (old, row) in &applied.carried {
            let new = row.finding_id.clone().into();
            events::copy(self.txn, self.scan.project_id, old, &new).await?;
            decisions::replace(self.txn, [row]).await?;
        }
        Ok(())
    }

    /// Gives each finding its status. One whose dismissal has lapsed is new again in this scan: a
    /// diff lists it, though its base has it too.
    pub(crate) async fn apply(
        &mut self,
        store: &Store,
        manifest: &Manifest,
        conclusion: &mut Conclusion,
    ) -> Result<Applied> {
        let claims = covering::claims(conclusion, |id| self.stands(id));
        self.recover(store, &claims).await?;
        let (mut excused, mut checks) = (Vec::new(), Vec::new());
        for claim in &claims {
            let decisions = claim.ids.iter().map(|id| &self.by_id[id]);
            let decisions = decisions.filter(|it| it.status == Status::FalsePositive.as_str());
            for decision in decisions {
                excused.push(&*claim.finding);
                checks.extend(decision.seen()?.into_iter().flat_map(|seen| seen.checks));
            }
        }
        let code = covering::code(store, self.scan.team_id, manifest, excused, &checks).await?;
        let (index, mut applied) = (Index::of(&code), Applied::default());
        for claim in claims {
            let mut granted = Vec::new();
            for id in &claim.ids {
                let row = claim.granted(&self.by_id[id], &code, &index)?;
                granted.extend(row.map(|row| (id.clone().into(), row)));
            }
            match granted.into_iter().max_by_key(|(_, row)| row.decided_at) {
                Some((id, row)) => {
                    if !row.yields_to_file(claim.finding) {
                        claim.finding.status = row.status.parse()?;
                    }
                    if self.by_id.get(&row.finding_id) != Some(&row) {
                        applied.carried.push((id, row));
                    }
                }
                None if claim.reach == Reach::Own => {
                    let status = self.by_id[&claim.ids[0]].status.parse()?;
                    applied.lapsed.push((claim.finding.id.to_string(), status));
                }
                None => {}
            }
        }
        let all = conclusion.findings.iter().chain(&conclusion.unlisted);
        let by_file = all.filter(|finding| finding.is_dismissed_by_file());
        conclusion.report.summary.dismissed_by_file = by_file.count() as u32;
        for finding in std::mem::take(&mut conclusion.unlisted) {
            let has_lapsed = (applied.lapsed.iter()).any(|(id, _)| id == finding.id.as_str());
            if has_lapsed && !finding.is_dismissed_by_file() {
                conclusion.resurface(finding);
            }
        }
        Ok(applied)
    }

    /// Records what was seen for the claimed decisions that lack it. One whose finding is in no
    /// stored scan is taken to be about that finding as it is now, but not about its callers.
    async fn recover(&mut self, from: &Store, claims: &[Claim<'_>]) -> Result<()> {
        let ids = BTreeSet::from_iter(claims.iter().flat_map(|claim| &claim.ids));
        let decisions = ids.into_iter().map(|id| &self.by_id[id]);
        let lacking = |it: &&Model| it.seen.is_none() && it.status != Status::New.as_str();
        let lacking = Vec::from_iter(decisions.filter(lacking));
        let mut found = seen::recover(from, self.txn, self.scan.team_id, &lacking).await?;
        for claim in claims.iter().filter(|claim| claim.reach == Reach::Own) {
            for decision in lacking
                .iter()
                .filter(|it| claim.ids.contains(&it.finding_id))
            {
                let seen = found.entry(decision.finding_id.clone());
                seen.or_insert_with(|| Seen::of(&claim.finding.fingerprint));
            }
        }
        for (id, seen) in found {
            if let Some(decision) = self.by_id.get_mut(&id) {
                decision.seen = Some(serde_json::to_string(&[seen])?);
                decisions::replace(self.txn, [&*decision]).await?;
            }
        }
        Ok(())
    }

    /// What a full scan of the default branch decides: what is gone is fixed, and what has come
    /// back or lapsed is reopened. A dismissal outlasts its finding, should the code come back.
    /// Gives the stored scans that this changes.
    pub(crate) async fn settle(
        &self,
        branch: &str,
        conclusion: &Conclusion,
        applied: &Applied,
    ) -> Result<Vec<i64>> {
        use Status::{FalsePositive, Fixed, New};
        let status = |id: &str| self.by_id.get(id).map_or(Ok(New), |it| it.status.parse());
        let (mut fixes, mut shifts) = (Vec::new(), Vec::new());
        for id in conclusion.report.fixed.iter().map(|gone| gone.id.as_str()) {
            let from = status(id)?;
            if from != Fixed && !from.is_dismissed() {
                fixes.push(by_scan(self.scan, id, [from, Fixed], "gone"));
            }
        }
        for finding in conclusion.findings.iter().filter(|it| it.status == New) {
            let id = finding.id.as_str();
            if status(id)? == Fixed {
                shifts.push(by_scan(self.scan, id, [Fixed, New], "reopened: it is back"));
            }
        }
        for (id, from) in &applied.lapsed {
            let what = match from {
                FalsePositive => "reopened: the code on its trace has changed",
                _ => "reopened: it is no longer what was accepted",
            };
            shifts.push(by_scan(self.scan, id, [*from, New], what));
        }
        // Another branch that has the flaw still has it.
        let earlier = Scans::Before {
            scan: self.scan,
            branch,
        };
        let mut changed = shift(self.txn, &fixes, earlier).await?;
        changed.extend(shift(self.txn, &shifts, Scans::All).await?);
        Ok(changed)
    }

    /// Leaves out `fixed`, which no finding that a scan has just seen can be.
    fn stands(&self, id: &str) -> bool {
        let decision = self.by_id.get(id);
        decision.is_some_and(|it| it.status != Status::Fixed.as_str())
    }
}

impl Model {
    /// Of a stored and a saved decision that both cover `finding`, a person's later one holds.
    fn yields_to_file(&self, finding: &Finding) -> bool {
        let saved = finding.saved.as_ref().filter(|saved| saved.covers);
        saved.is_some_and(|saved| self.user_id.is_none() || time(self.decided_at) < saved.at)
    }

    pub(super) fn seen(&self) -> Result<Vec<Seen>> {
        Ok(serde_json::from_str(self.seen.as_deref().unwrap_or("[]"))?)
    }

    pub(super) fn traces(&self) -> impl Iterator<Item = &str> {
        self.traces.iter().flat_map(|all| all.split(' '))
    }
}
