//! A finding's status in its project. Every change goes through [`shift`], and so leaves an event.

use std::collections::{HashMap, HashSet};

use goosy_protocol::{Finding, Manifest, Status};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{Expr, ExprTrait as _, OnConflict};
use sea_orm::{
    ColumnTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, Iterable as _, QueryFilter,
    QuerySelect, QueryTrait,
};

use super::tables::decision::{Column, Entity, Model};
use super::tables::{event, finding, scan, stream};
use super::{BATCH, Store, catalog, history, now};
use crate::error::Result;
use crate::results::Conclusion;
use crate::trace::{self, Digest};

/// A decision, and the status that it replaces.
pub(super) struct Shift {
    pub(super) from: Status,
    pub(super) to: Model,
}

impl Shift {
    fn by_scan(scan: &scan::Model, id: &str, [from, to]: [Status; 2], what: &str) -> Self {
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
        };
        Self { from, to }
    }
}

/// Makes `shifts`, which are of one project, in the decisions and in the stored findings that
/// `reach` holds for. Gives the scans of those.
pub(super) async fn shift(
    txn: &DatabaseTransaction,
    shifts: &[Shift],
    reach: Option<Expr>,
) -> Result<Vec<i64>> {
    let mut updates = Vec::new();
    for batch in shifts.chunks(BATCH) {
        let events = batch.iter().map(|Shift { from, to }| event::ActiveModel {
            project_id: Set(to.project_id),
            finding_id: Set(to.finding_id.clone()),
            from_status: Set(from.to_string()),
            to_status: Set(to.status.clone()),
            reason: Set(to.reason.clone()),
            user_id: Set(to.user_id),
            created_at: Set(to.decided_at),
            ..Default::default()
        });
        let insert = event::Entity::insert_many(events);
        insert.exec_without_returning(txn).await?;

        let mut replace = OnConflict::columns([Column::ProjectId, Column::FindingId]);
        replace.update_columns(Column::iter().skip(2));
        let rows = batch.iter().map(|it| it.to.clone().into_active_model());
        let insert = Entity::insert_many(rows).on_conflict(replace);
        insert.exec_without_returning(txn).await?;

        for alike in batch.chunk_by(|a, b| a.to.status == b.to.status) {
            let ids = alike.iter().map(|it| &it.to.finding_id);
            let update = finding::Entity::update_many()
                .col_expr(finding::Column::Status, Expr::value(&alike[0].to.status))
                .filter(finding::Column::ProjectId.eq(alike[0].to.project_id))
                .filter(finding::Column::FindingId.is_in(ids))
                .apply_if(reach.clone(), QueryFilter::filter);
            updates.push(update);
        }
    }
    catalog::revise(txn, updates).await
}

/// A project's decisions, as a scan that is being completed finds them.
pub(super) struct Decisions<'a> {
    txn: &'a DatabaseTransaction,
    scan: &'a scan::Model,
    by_id: HashMap<String, Model>,
}

impl<'a> Decisions<'a> {
    pub(super) async fn load(txn: &'a DatabaseTransaction, scan: &'a scan::Model) -> Result<Self> {
        let of_project = Entity::find().filter(Column::ProjectId.eq(scan.project_id));
        let rows = of_project.all(txn).await?.into_iter();
        let by_id = rows.map(|row| (row.finding_id.clone(), row)).collect();
        Ok(Self { txn, scan, by_id })
    }

    /// Copies rather than moves: other branches still have the file under its old name.
    pub(super) async fn carry(&self, conclusion: &Conclusion) -> Result<()> {
        for (old, new) in &conclusion.renamed {
            history::copy(self.txn, self.scan.project_id, old, new).await?;
            if let Some(decision) = self.standing(old.as_str()) {
                let copy = Model {
                    finding_id: new.to_string(),
                    ..decision.clone()
                };
                let insert = Entity::insert(copy.into_active_model()).on_conflict_do_nothing();
                insert.exec_without_returning(self.txn).await?;
            }
        }
        Ok(())
    }

    /// Gives each finding its status. Returns the ids of the false positives whose code has
    /// changed, which are new again in this scan: a diff lists them, though its base has them too.
    pub(super) async fn apply(
        &self,
        store: &Store,
        manifest: &Manifest,
        conclusion: &mut Conclusion,
    ) -> Result<Vec<String>> {
        let renamed = conclusion.renamed.iter();
        let former: HashMap<_, _> = renamed.map(|(old, new)| (new, old)).collect();
        // A sink added above a like one gets that one's id, and must not get its excuse.
        let given_up: HashSet<_> = former.values().copied().collect();
        let mut excused: Vec<(&mut Finding, &Model)> = Vec::new();
        for finding in conclusion
            .findings
            .iter_mut()
            .chain(&mut conclusion.unlisted)
        {
            let own = Some(&finding.id).filter(|id| !given_up.contains(id));
            let mut ids = own.into_iter().chain(former.get(&finding.id).copied());
            if let Some(decision) = ids.find_map(|id| self.standing(id.as_str())) {
                finding.status = decision.status.parse()?;
                excused.extend(
                    (finding.status == Status::FalsePositive).then_some((finding, decision)),
                );
            }
        }
        let findings = Vec::from_iter(excused.iter().map(|(finding, _)| &**finding));
        let code = trace::code(store, self.scan.team_id, manifest, findings).await?;
        let mut lapsed = Vec::new();
        for (finding, decision) in excused {
            let digest = Digest::of(finding, &code);
            if !decision.traces().any(|trace| digest.matches(trace)) {
                finding.status = Status::New;
                lapsed.push(finding.id.to_string());
            }
        }
        for finding in std::mem::take(&mut conclusion.unlisted) {
            if lapsed.iter().any(|id| id == finding.id.as_str()) {
                conclusion.resurface(finding);
            }
        }
        Ok(lapsed)
    }

    /// What a full scan of the default branch decides: what is gone is fixed, and what has come
    /// back or `lapsed` is reopened. A dismissal outlasts its finding, should the code come back.
    /// Gives the stored scans that this changes.
    pub(super) async fn settle(
        &self,
        branch: &str,
        conclusion: &Conclusion,
        lapsed: &[String],
    ) -> Result<Vec<i64>> {
        use Status::{FalsePositive, Fixed, New};
        let status = |id: &str| self.by_id.get(id).map_or(Ok(New), |it| it.status.parse());
        let (mut fixes, mut shifts) = (Vec::new(), Vec::new());
        for id in conclusion.report.fixed.iter().map(|gone| gone.id.as_str()) {
            let from = status(id)?;
            if from != Fixed && !from.is_dismissed() {
                fixes.push(Shift::by_scan(self.scan, id, [from, Fixed], "gone"));
            }
        }
        for finding in conclusion.findings.iter().filter(|it| it.status == New) {
            let id = finding.id.as_str();
            if status(id)? == Fixed {
                shifts.push(Shift::by_scan(
                    self.scan,
                    id,
                    [Fixed, New],
                    "reopened: it is back",
                ));
            }
        }
        let what = "reopened: the code on its trace has changed";
        let reopen = |id: &String| Shift::by_scan(self.scan, id, [FalsePositive, New], what);
        shifts.extend(lapsed.iter().map(reopen));
        // Another branch that has the flaw still has it.
        let mut changed = shift(self.txn, &fixes, Some(self.in_earlier_scans_of(branch))).await?;
        changed.extend(shift(self.txn, &shifts, None).await?);
        Ok(changed)
    }

    fn in_earlier_scans_of(&self, branch: &str) -> Expr {
        let streams = stream::Entity::find()
            .select_only()
            .column(stream::Column::Id)
            .filter(stream::Column::ProjectId.eq(self.scan.project_id))
            .filter(stream::Column::Branch.eq(branch));
        // Asked of each row that has the id, since the branch may have far more scans.
        let own = Expr::col((finding::Entity, finding::Column::ScanId));
        let earlier = scan::Entity::find()
            .select_only()
            .column(scan::Column::Id)
            .filter(Expr::col((scan::Entity, scan::Column::Id)).eq(own))
            .filter(scan::Column::Id.lt(self.scan.id))
            .filter(scan::Column::StreamId.in_subquery(streams.into_query()));
        Expr::exists(earlier.into_query())
    }

    /// Leaves out `fixed`, which no finding that a scan has just seen can be.
    fn standing(&self, id: &str) -> Option<&Model> {
        let decision = self.by_id.get(id);
        decision.filter(|it| it.status != Status::Fixed.as_str())
    }
}

impl Model {
    pub(super) fn traces(&self) -> impl Iterator<Item = &str> {
        self.traces.iter().flat_map(|all| all.split(' '))
    }
}
