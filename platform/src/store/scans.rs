//! Finding scans again. Every lookup names the team.

use std::sync::Arc;

use goosy_protocol::{
    Coverage, Entry, ErrorCode, FailOn, FixedFinding, Manifest, Outcome, Progress, Scan, State,
    Summary,
};
use sea_orm::sea_query::SelectStatement;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::Store;
use super::tables::{manifest, project, scan, stream};
use crate::error::{Error, Result};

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
    row.map(|row| decode(&row.data)).transpose()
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
        None => Arc::new(decode(&row.data)?),
    };
    *store.last_read.lock().await = Some((hash, manifest.clone()));
    Ok(Some(manifest))
}

fn decode(data: &[u8]) -> Result<Manifest> {
    Ok(serde_json::from_slice(&zstd::decode_all(data)?)?)
}

pub(crate) fn of_team(team_id: i64) -> sea_orm::Select<scan::Entity> {
    scan::Entity::find().filter(scan::Column::TeamId.eq(team_id))
}

pub(crate) fn project_named(team_id: i64, name: &str) -> sea_orm::Select<project::Entity> {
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
