//! Scans and their manifests. Every lookup for a caller names the team.

use std::sync::Arc;

use goosy_protocol::{
    Coverage, Entry, ErrorCode, FailOn, FixedFinding, Manifest, Mode, Outcome, Progress, Scan,
    State, Summary,
};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::tables::{manifest, project, scan, stream};
use super::{Store, now, unpack, usage};
use crate::error::{Error, Result};
use crate::identity::Identity;

/// A scan that is to be queued.
pub(crate) struct NewScan<'a> {
    pub(crate) public_id: String,
    pub(crate) caller: &'a Identity,
    pub(crate) manifest: &'a Manifest,
    /// The manifest, packed.
    pub(crate) data: Vec<u8>,
    pub(crate) mode: Mode,
    pub(crate) aside: bool,
    /// The embedded platform that alone may run it.
    pub(crate) runner: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) request_hash: String,
}

/// Adds its project and stream too, if they are new. `txn` holds the lock on the team's uploads.
pub(crate) async fn insert(txn: &DatabaseTransaction, new: NewScan<'_>) -> Result<scan::Model> {
    let stream = stream_of(txn, new.caller.team_id, new.manifest, new.mode).await?;
    let scan = scan::ActiveModel {
        public_id: Set(new.public_id),
        team_id: Set(new.caller.team_id),
        user_id: Set(new.caller.user_id),
        project_id: Set(stream.project_id),
        stream_id: Set(stream.id),
        mode: Set(new.mode.to_string()),
        aside: Set(new.aside),
        state: Set(State::Queued.to_string()),
        embedded: Set(new.runner.is_some()),
        runner: Set(new.runner),
        losses: Set(0),
        idempotency_key: Set(new.idempotency_key),
        request_hash: Set(new.request_hash),
        files_done: Set(0),
        files_total: Set(0),
        created_at: Set(now()),
        ..Default::default()
    };
    let scan = scan.insert(txn).await?;
    usage::add(txn, &scan, new.data.len()).await?;
    let row = manifest::ActiveModel {
        scan_id: Set(scan.id),
        data: Set(new.data),
    };
    let insert = manifest::Entity::insert(row);
    insert.exec_without_returning(txn).await?;
    Ok(scan)
}

async fn stream_of(
    db: &impl ConnectionTrait,
    team_id: i64,
    manifest: &Manifest,
    mode: Mode,
) -> Result<stream::Model> {
    let known = project_named(team_id, &manifest.project).one(db).await?;
    let project = match known {
        Some(project) => project,
        None => {
            let project = project::ActiveModel {
                team_id: Set(team_id),
                name: Set(manifest.project.clone()),
                ..Default::default()
            };
            project.insert(db).await?
        }
    };
    let known = stream::Entity::find()
        .filter(stream::Column::ProjectId.eq(project.id))
        .filter(stream::Column::Checkout.eq(&manifest.stream.checkout))
        .filter(stream::Column::Branch.eq(&manifest.stream.branch))
        .filter(stream::Column::Mode.eq(mode.as_str()));
    if let Some(stream) = known.one(db).await? {
        return Ok(stream);
    }
    let stream = stream::ActiveModel {
        project_id: Set(project.id),
        checkout: Set(manifest.stream.checkout.clone()),
        branch: Set(manifest.stream.branch.clone()),
        mode: Set(mode.to_string()),
        ..Default::default()
    };
    Ok(stream.insert(db).await?)
}

pub(crate) async fn get(store: &Store, team_id: i64, id: &str) -> Result<scan::Model> {
    let query = of_team(team_id).filter(scan::Column::PublicId.eq(id));
    query.one(&store.db).await?.ok_or_else(|| {
        Error::not_found(format!(
            "there is no scan {id:?}; old scans are removed, so scan again"
        ))
    })
}

/// The newest scan in any state, so that a failure is never hidden behind an older success.
pub(crate) async fn latest(
    store: &Store,
    team_id: i64,
    project: &str,
    checkout: Option<&str>,
) -> Result<scan::Model> {
    let query = of_team(team_id)
        .filter(scan::Column::ProjectId.in_subquery(project_id(team_id, project)))
        .filter(scan::Column::Aside.eq(false))
        .apply_if(checkout, |query, checkout| {
            query.filter(scan::Column::StreamId.in_subquery(stream_ids(checkout)))
        })
        .order_by_desc(scan::Column::Id);
    let scan = query.one(&store.db).await?;
    scan.ok_or_else(|| Error::not_found("this workspace has no scan yet; scan it first"))
}

/// The manifest of a scan, unless that has been pruned.
pub(crate) async fn manifest(store: &Store, scan_id: i64) -> Result<Option<Manifest>> {
    let row = manifest::Entity::find_by_id(scan_id).one(&store.db).await?;
    row.map(|row| unpack(&row.data)).transpose()
}

/// The manifest that was last decoded for a reader, with the hash of its row.
pub(super) type LastRead = Mutex<Option<(blake3::Hash, Arc<Manifest>)>>;

/// As [`manifest`], for a reader who may go through the scan's findings one by one.
pub(crate) async fn shared_manifest(store: &Store, scan_id: i64) -> Result<Option<Arc<Manifest>>> {
    let Some(row) = manifest::Entity::find_by_id(scan_id).one(&store.db).await? else {
        return Ok(None);
    };
    let hash = blake3::hash(&row.data);
    let last = store.last_read.lock().await.clone();
    let manifest = match last.filter(|(known, _)| *known == hash) {
        Some((_, manifest)) => manifest,
        None => Arc::new(unpack(&row.data)?),
    };
    *store.last_read.lock().await = Some((hash, manifest.clone()));
    Ok(Some(manifest))
}

/// `data` is the manifest, packed.
pub(crate) async fn replace_manifest(
    txn: &DatabaseTransaction,
    scan_id: i64,
    data: Vec<u8>,
) -> Result<()> {
    let update = manifest::Entity::update_many()
        .col_expr(manifest::Column::Data, Expr::value(data))
        .filter(manifest::Column::ScanId.eq(scan_id));
    update.exec(txn).await?;
    Ok(())
}

pub(crate) async fn with_key(
    db: &impl ConnectionTrait,
    team_id: i64,
    idempotency_key: &str,
) -> Result<Option<scan::Model>> {
    let query = of_team(team_id).filter(scan::Column::IdempotencyKey.eq(idempotency_key));
    Ok(query.one(db).await?)
}

pub(crate) async fn ids_in_project(store: &Store, project_id: i64) -> Result<Vec<i64>> {
    let ids = scan::Entity::find()
        .select_only()
        .column(scan::Column::Id)
        .filter(scan::Column::ProjectId.eq(project_id));
    Ok(ids.into_tuple().all(&store.db).await?)
}

pub(crate) async fn with_clear_keys(store: &Store) -> Result<Vec<scan::Model>> {
    let marked = scan::Entity::find().filter(scan::Column::HasClearKeys.eq(true));
    Ok(marked.all(&store.db).await?)
}

pub(crate) async fn mark_keys_masked(store: &Store, scan_id: i64) -> Result<()> {
    let update = scan::Entity::update_many()
        .col_expr(scan::Column::HasClearKeys, Expr::value(false))
        .filter(scan::Column::Id.eq(scan_id));
    update.exec(&store.writer).await?;
    Ok(())
}

pub(super) fn of_team(team_id: i64) -> sea_orm::Select<scan::Entity> {
    scan::Entity::find().filter(scan::Column::TeamId.eq(team_id))
}

pub(super) fn project_named(team_id: i64, name: &str) -> sea_orm::Select<project::Entity> {
    project::Entity::find()
        .filter(project::Column::TeamId.eq(team_id))
        .filter(project::Column::Name.eq(name))
}

pub(super) fn project_id(team_id: i64, name: &str) -> SelectStatement {
    let query = project_named(team_id, name).select_only();
    query.column(project::Column::Id).into_query()
}

pub(super) fn stream_ids(checkout: &str) -> SelectStatement {
    stream::Entity::find()
        .select_only()
        .column(stream::Column::Id)
        .filter(stream::Column::Checkout.eq(checkout))
        .into_query()
}

impl scan::Model {
    pub(crate) fn is_pending(&self) -> bool {
        matches!(self.state.parse(), Ok(State::Queued | State::Running))
    }

    /// Only a completed scan has findings.
    pub(crate) fn completed(self) -> Result<Self> {
        let id = &self.public_id;
        if self.is_pending() {
            let message = format!("the scan {id} is still {}; wait for it to end", self.state);
            return Err(Error::new(ErrorCode::ScanPending, message));
        }
        if let Some(failure) = &self.failure {
            let message =
                format!("the scan {id} failed, and says nothing about the code: {failure}");
            return Err(Error::new(ErrorCode::ScanFailed, message));
        }
        Ok(self)
    }

    /// The scan without its gate, which the API adds.
    pub(crate) fn view(self) -> Result<Scan> {
        Ok(self.view_with_fail_on()?.0)
    }

    pub(crate) fn view_with_fail_on(self) -> Result<(Scan, FailOn)> {
        let mut fail_on = FailOn::default();
        let state = self.state.parse()?;
        let count = |files: i64| files.try_into().unwrap_or_default();
        let mut scan = Scan {
            scan_id: self.public_id.into(),
            state,
            mode: self.mode.parse()?,
            findings_available: state == State::Completed,
            outcome: (state == State::Failed).then_some(Outcome::Failed),
            gate: None,
            summary: None,
            coverage: None,
            warnings: Vec::new(),
            fixed: Vec::new(),
            suppressed: Vec::new(),
            progress: (state == State::Running).then(|| Progress {
                done: count(self.files_done),
                total: count(self.files_total),
            }),
            failure: self.failure,
        };
        if let Some(json) = self.report {
            let report: Report = serde_json::from_str(&json)?;
            scan.outcome = Some(report.outcome);
            scan.summary = Some(report.summary);
            scan.coverage = Some(report.coverage);
            scan.warnings = report.warnings;
            scan.fixed = report.fixed;
            scan.suppressed = report.suppressed;
            fail_on = report.fail_on;
        }
        Ok((scan, fail_on))
    }
}

/// A result without its findings.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) outcome: Outcome,
    pub(crate) summary: Summary,
    pub(crate) coverage: Coverage,
    pub(crate) warnings: Vec<String>,
    pub(crate) fixed: Vec<FixedFinding>,
    pub(crate) suppressed: Vec<Entry>,
    #[serde(default)]
    pub(crate) fail_on: FailOn,
}
