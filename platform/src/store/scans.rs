//! Accepting scans and finding them again. Every lookup names the team.

use std::sync::Arc;

use goosy_protocol::{ErrorCode, FailOn, Manifest, Mode, Outcome, Progress, Scan, State, Target};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::SelectStatement;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait,
};
use tokio::sync::Mutex;

use super::tables::{manifest, project, scan, stream};
use super::{Lock, Store, audit, blobs, bucket, now, queue, quotas, usage};
use crate::caller::Identity;
use crate::config::Config;
use crate::credential::random_hex;
use crate::error::{Error, Result};
use crate::ingest::{self, Upload};
use crate::results::Report;

/// A checked upload, and how it is to be run.
pub(crate) struct Submission {
    pub(crate) upload: Upload,
    pub(crate) mode: Mode,
    pub(crate) idempotency_key: Option<String>,
    /// The embedded platform that alone may run it.
    pub(crate) runner: Option<String>,
}

/// Stores a scan with its files, or nothing. A repeated key gives the scan that it made before.
pub(crate) async fn accept(
    store: &Store,
    caller: &Identity,
    submission: Submission,
    config: &Config,
) -> Result<scan::Model> {
    let Upload {
        manifest,
        mut texts,
    } = submission.upload;
    let json = serde_json::to_vec(&manifest)?;
    let request_hash = format!("{}:{}", submission.mode, blake3::hash(&json));
    let data = zstd::encode_all(json.as_slice(), 1)?;

    let (team_id, key) = (caller.team_id, submission.idempotency_key.as_deref());
    let (wanted, grace) = (
        ingest::wanted_hashes(&manifest),
        config.retention.blob_grace,
    );
    let mut objects = bucket::Objects::new();
    // Objects are written before the lock is taken, and only for a scan that looks acceptable.
    if store.bucket.is_some()
        && earlier(&store.db, team_id, key, &request_hash)
            .await?
            .is_none()
    {
        let lacking = blobs::lacking(&store.db, team_id, wanted.clone(), grace).await?;
        let new = lacking
            .iter()
            .filter_map(|hash| Some((&**hash, &**texts.get(hash)?)));
        let new = Vec::from_iter(new);
        let bytes = data.len() + new.iter().map(|it| it.1.len()).sum::<usize>();
        quotas::check(&store.db, team_id, &config.quotas, bytes as u64).await?;
        objects = bucket::put(store, team_id, &new).await?;
    }

    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    if let Some(scan) = earlier(&txn, team_id, key, &request_hash).await? {
        return Ok(scan);
    }
    let mut sizes = blobs::hold(&txn, team_id, &wanted, grace).await?;
    let mut new = blobs::Texts::new();
    for hash in wanted.into_iter().filter(|hash| !sizes.contains_key(*hash)) {
        let text = texts.remove(hash);
        let text = text.ok_or_else(|| ingest::not_uploaded(&manifest, hash))?;
        new.insert(hash.to_owned(), text);
    }
    sizes.extend(new.iter().map(|it| (it.0.clone(), it.1.len() as u64)));
    ingest::confirm_sizes(&manifest, &sizes)?;
    let bytes = data.len() + new.values().map(String::len).sum::<usize>();
    quotas::admit(&txn, team_id, &config.quotas, bytes as u64).await?;
    blobs::insert(&txn, team_id, &new, objects).await?;

    let stream = stream_of(&txn, caller.team_id, &manifest, submission.mode).await?;
    let scan = scan::ActiveModel {
        public_id: Set(format!("scan_{}", random_hex::<8>())),
        team_id: Set(caller.team_id),
        user_id: Set(caller.user_id),
        project_id: Set(stream.project_id),
        stream_id: Set(stream.id),
        mode: Set(submission.mode.to_string()),
        aside: Set(manifest.target == Target::Snippet
            || manifest.for_routes
            || manifest.baseline.as_ref().is_some_and(|it| it.unattended)),
        state: Set(State::Queued.to_string()),
        embedded: Set(submission.runner.is_some()),
        runner: Set(submission.runner),
        losses: Set(0),
        idempotency_key: Set(submission.idempotency_key),
        request_hash: Set(request_hash),
        files_done: Set(0),
        files_total: Set(0),
        created_at: Set(now()),
        ..Default::default()
    };
    let scan = scan.insert(&txn).await?;
    usage::add(&txn, &scan, data.len()).await?;
    let row = manifest::ActiveModel {
        scan_id: Set(scan.id),
        data: Set(data),
    };
    let insert = manifest::Entity::insert(row);
    insert.exec_without_returning(&txn).await?;
    if !scan.embedded {
        queue::announce(store, &txn, scan.id).await?;
        let detail = format!("{} of {}", scan.public_id, manifest.project);
        audit::record(&txn, Some(caller.user_id), "scan.start", detail).await?;
    }
    txn.commit().await?;
    if scan.embedded {
        store.fresh.put(team_id, new);
        store.checkpoint_later(bytes);
    }
    Ok(scan)
}

/// The scan that an idempotency key has made.
async fn earlier(
    db: &impl ConnectionTrait,
    team_id: i64,
    key: Option<&str>,
    request_hash: &str,
) -> Result<Option<scan::Model>> {
    let Some(key) = key else { return Ok(None) };
    let earlier = of_team(team_id).filter(scan::Column::IdempotencyKey.eq(key));
    match earlier.one(db).await? {
        Some(scan) if scan.request_hash != request_hash => Err(Error::invalid(
            "this Idempotency-Key was used for a different scan; send a new one",
        )),
        earlier => Ok(earlier),
    }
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

    /// The scan without its gate, which [`super::gate::view`] adds.
    pub(crate) fn view(self) -> Result<Scan> {
        Ok(self.view_with_fail_on()?.0)
    }

    pub(super) fn view_with_fail_on(self) -> Result<(Scan, FailOn)> {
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
