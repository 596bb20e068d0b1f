//! What people decide and find out about one finding, and reading that back.

use std::collections::HashMap;

use goosy_protocol::{
    DECISIONS_FILE, Event, Finding, History, MAX_REASON_CHARS, Memory, Recorded, RelPath, Status,
    StatusRequest, StatusUpdate, Verification,
};
use sea_orm::{ConnectionTrait, DatabaseTransaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::decision::Seen;
use super::seen;
use super::tallies;
use super::trace::{self, Digest};
use super::unmasked::Unmasked;
use crate::error::{Error, Result};
use crate::store::decisions::{self, Scans, Shift};
use crate::store::events::{self, VERDICT, VERIFICATION};
use crate::store::tables::{decision, event, record, scan};
use crate::store::{Lock, Store, audit, findings, now, scans, time, users};

/// The most events, and records of each kind, that are shown.
const SHOWN: u64 = 100;
const SHOWN_MEMORIES: u64 = 10;
/// A dismissal holds for this many versions of its code, as on several branches.
const MAX_TRACES: usize = 16;

/// A finding as one scan saw it.
pub(crate) struct Sighting<'a> {
    pub(crate) scan: &'a scan::Model,
    pub(crate) finding: &'a Finding,
    pub(crate) digest: Digest,
}

impl<'a> Sighting<'a> {
    pub(crate) async fn of(
        store: &Store,
        scan: &'a scan::Model,
        finding: &'a Finding,
    ) -> Result<Self> {
        let code = match scans::shared_manifest(store, scan.id).await? {
            Some(manifest) => trace::code_at_hand(store, scan.team_id, &manifest, finding).await?,
            None => trace::Code::new(),
        };
        Ok(Self::in_code(scan, finding, &code))
    }

    fn in_code(scan: &'a scan::Model, finding: &'a Finding, code: &trace::Code) -> Self {
        Self {
            scan,
            finding,
            digest: Digest::of(finding, code),
        }
    }

    /// Also gives the files on its trace, fit to be shown.
    pub(crate) async fn with_code(
        store: &Store,
        scan: &'a scan::Model,
        finding: &'a Finding,
    ) -> Result<(Self, trace::Code)> {
        let of = |code: &trace::Code| Self::in_code(scan, finding, code);
        let Some(manifest) = scans::shared_manifest(store, scan.id).await? else {
            return Ok((of(&trace::Code::new()), trace::Code::new()));
        };
        let code = trace::code_at_hand(store, scan.team_id, &manifest, finding).await?;
        let unmasked = Unmasked::of(store, scan, &manifest).await?;
        Ok((of(&code), unmasked.hide_in(code)))
    }

    /// Changes the status, if the table of transitions and the evidence allow it.
    pub(crate) async fn update(
        &self,
        store: &Store,
        user_id: i64,
        request: StatusRequest,
    ) -> Result<StatusUpdate> {
        let (to, reason) = (request.status, Self::reason(&request.reason)?);
        let seen = seen::now(store, self.scan, self.finding, to).await?;
        let txn = store
            .write_under(Lock::Project(self.scan.project_id))
            .await?;
        let from = self.status(&txn).await?;
        // A client whose answer was lost asks again.
        let is_repeated = from == to
            && (self.events(&txn, 1).await?.pop())
                .is_some_and(|last| last.user_id == Some(user_id) && last.reason == reason);
        if !is_repeated {
            self.permit(&txn, from, to).await?;
            self.decide(&txn, user_id, [from, to], reason, seen).await?;
            let detail = format!("{} from {from} to {to}", self.finding.id);
            audit::record(&txn, Some(user_id), "finding.status", detail).await?;
        }
        let event = self.events(&txn, 1).await?.pop();
        let event = event.ok_or_else(|| Error::internal("the change left no event"))?;
        txn.commit().await?;
        Ok(StatusUpdate {
            finding_id: self.finding.id.clone(),
            status: to,
            event: Names::default().event(store, event).await?,
        })
    }

    /// Keeps a verification. One that proves an open finding moves it on to `verified`.
    pub(crate) async fn verify(
        &self,
        store: &Store,
        user_id: i64,
        result: &Verification,
    ) -> Result<()> {
        use Status::{New, Triaged, Verified};
        let txn = store
            .write_under(Lock::Project(self.scan.project_id))
            .await?;
        self.record(&txn, user_id, VERIFICATION, result).await?;
        let detail = format!("{}: {}", self.finding.id, result.status);
        audit::record(&txn, Some(user_id), "finding.verify", detail).await?;
        for step in [[New, Triaged], [Triaged, Verified]] {
            if result.proves() && self.status(&txn).await? == step[0] {
                let reason = "a proof of concept reproduced it".to_owned();
                let seen = Seen::of(&self.finding.fingerprint);
                self.decide(&txn, user_id, step, reason, seen).await?;
            }
        }
        Ok(txn.commit().await?)
    }

    pub(crate) async fn history(&self, store: &Store) -> Result<History> {
        let mut names = Names::default();
        let mut history = History {
            verdicts: self.recorded(store, &mut names, VERDICT).await?,
            verifications: self.recorded(store, &mut names, VERIFICATION).await?,
            ..History::default()
        };
        for row in self.events(&store.db, SHOWN).await? {
            history.events.push(names.event(store, row).await?);
        }
        if let Some(saved) = self
            .finding
            .saved
            .as_ref()
            .filter(|it| it.status.is_dismissed())
        {
            history.memories.push(Memory {
                finding_id: self.finding.id.clone(),
                path: self.finding.path.clone(),
                status: saved.status,
                reason: saved.reason.clone(),
                by: format!("{} in {DECISIONS_FILE}", saved.by),
                at: saved.at.clone(),
                applies: self.finding.is_dismissed_by_file(),
            });
        }
        let (project_id, finding) = (self.scan.project_id, self.finding);
        for row in decisions::dismissals_like(store, project_id, finding, SHOWN_MEMORIES).await? {
            let status = row.status.parse()?;
            history.memories.push(Memory {
                applies: row.finding_id == self.finding.id.as_str()
                    && status == self.finding.status,
                path: (row.path.and_then(|path| RelPath::new(path).ok()))
                    .unwrap_or_else(|| self.finding.path.clone()),
                finding_id: row.finding_id.into(),
                status,
                reason: row.reason,
                by: names.of(store, row.user_id).await?,
                at: time(row.decided_at),
            });
        }
        Ok(history)
    }

    pub(super) fn reason(text: &str) -> Result<String> {
        let text = text.trim();
        if !(1..=MAX_REASON_CHARS).contains(&text.chars().count()) || text.contains('\0') {
            return Err(Error::invalid(format!(
                "a change of status needs a reason, of 1 to {MAX_REASON_CHARS} characters and without NUL"
            )));
        }
        Ok(goosy_secrets::redact_prose(text))
    }

    /// Read again under the lock, since another caller may have changed it.
    async fn status(&self, txn: &DatabaseTransaction) -> Result<Status> {
        let row = findings::get(txn, self.scan, self.finding.id.as_str()).await?;
        Ok(row.status.parse()?)
    }

    async fn permit(&self, txn: &DatabaseTransaction, from: Status, to: Status) -> Result<()> {
        let refuse = |why: &str| {
            Err(Error::invalid(format!(
                "the finding is {from}, and cannot become {to}: {why}"
            )))
        };
        if from == Status::Fixed || to == Status::Fixed {
            return refuse("only a full scan of the default branch says whether it is fixed");
        }
        if !from.next().contains(&to) {
            let next = Vec::from_iter(from.next().iter().map(|it| it.as_str()));
            return refuse(&format!("from {from} it can go to {}", next.join(", ")));
        }
        if !matches!(to, Status::Verified | Status::Confirmed) {
            return Ok(());
        }
        for row in self.records(txn, VERIFICATION, None).await? {
            let result: Verification = serde_json::from_str(&row.body)?;
            if result.proves() && self.digest.matches(&row.trace) {
                return Ok(());
            }
        }
        refuse("that needs a verification that reproduced it in this code")
    }

    async fn decide(
        &self,
        txn: &DatabaseTransaction,
        user_id: i64,
        [from, to]: [Status; 2],
        reason: String,
        seen: Seen,
    ) -> Result<()> {
        let Self {
            scan,
            finding,
            digest,
        } = self;
        let earlier = decisions::get(txn, scan.project_id, finding.id.as_str()).await?;
        // It was dismissed on one branch, and now is on another that has it otherwise.
        let earlier = earlier.filter(|it| it.status == to.as_str());
        let mut seen = vec![seen];
        seen.extend(earlier.as_ref().map_or(Ok(Vec::new()), |it| it.seen())?);
        seen.truncate(MAX_TRACES);
        let own = digest.to_string();
        let traces = earlier.iter().flat_map(decision::Model::traces);
        let traces = Vec::from_iter([&*own].into_iter().chain(traces).take(MAX_TRACES));
        let to = decision::Model {
            project_id: scan.project_id,
            finding_id: finding.id.to_string(),
            status: to.to_string(),
            reason,
            user_id: Some(user_id),
            decided_at: now(),
            shape: Some(finding.fingerprint.shape.clone()),
            rule_id: Some(finding.rule_id.clone()),
            path: Some(finding.path.to_string()),
            traces: (to == Status::FalsePositive).then(|| traces.join(" ")),
            seen: Some(serde_json::to_string(&seen)?),
        };
        // A decision on another branch leaves it fixed on the default one.
        let changed = decisions::shift(txn, &[Shift { from, to }], Scans::Unfixed).await?;
        tallies::recount(txn, scan.project_id, &changed).await
    }

    pub(crate) async fn record(
        &self,
        db: &impl ConnectionTrait,
        user_id: i64,
        kind: &str,
        what: &impl Serialize,
    ) -> Result<()> {
        let row = record::Model {
            id: 0,
            project_id: self.scan.project_id,
            finding_id: self.finding.id.to_string(),
            kind: kind.to_owned(),
            trace: self.digest.to_string(),
            body: serde_json::to_string(what)?,
            user_id,
            created_at: now(),
        };
        events::add_record(db, row).await
    }

    async fn recorded<T: DeserializeOwned>(
        &self,
        store: &Store,
        names: &mut Names,
        kind: &str,
    ) -> Result<Vec<Recorded<T>>> {
        let mut all = Vec::new();
        for row in self.records(&store.db, kind, Some(SHOWN)).await? {
            all.push(Recorded {
                what: serde_json::from_str(&row.body)?,
                by: names.of(store, Some(row.user_id)).await?,
                at: time(row.created_at),
                current: self.digest.matches(&row.trace),
            });
        }
        Ok(all)
    }

    /// The newest first.
    async fn events(&self, db: &impl ConnectionTrait, most: u64) -> Result<Vec<event::Model>> {
        events::changes(db, self.scan.project_id, &self.finding.id, most).await
    }

    /// The newest first.
    pub(crate) async fn records(
        &self,
        db: &impl ConnectionTrait,
        kind: &str,
        most: Option<u64>,
    ) -> Result<Vec<record::Model>> {
        events::records(db, self.scan.project_id, &self.finding.id, kind, most).await
    }
}

/// The users' names that have been looked up.
#[derive(Default)]
pub(super) struct Names(HashMap<i64, String>);

impl Names {
    pub(crate) async fn of(&mut self, store: &Store, user_id: Option<i64>) -> Result<String> {
        let Some(id) = user_id else {
            return Ok("(scan)".to_owned());
        };
        if let Some(name) = self.0.get(&id) {
            return Ok(name.clone());
        }
        let user = users::by_id(&store.db, id).await?;
        let name = user.map_or_else(|| "(removed)".to_owned(), |user| user.name);
        self.0.insert(id, name.clone());
        Ok(name)
    }

    async fn event(&mut self, store: &Store, row: event::Model) -> Result<Event> {
        Ok(Event {
            from: row.from_status.parse()?,
            to: row.to_status.parse()?,
            reason: row.reason,
            by: self.of(store, row.user_id).await?,
            at: time(row.created_at),
        })
    }
}
