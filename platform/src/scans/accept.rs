//! Taking a checked upload in: its quotas, its files and its place in the queue.

use std::time::Duration;

use goosy_protocol::{Mode, Target};
use sea_orm::ConnectionTrait;

use super::ingest::{self, Upload};
use super::quotas;
use crate::config::Quotas;
use crate::credential::random_hex;
use crate::error::{Error, Result};
use crate::identity::Identity;
use crate::selection;
use crate::store::scans::{self, NewScan};
use crate::store::tables::scan;
use crate::store::{self, Lock, Store, audit, blobs, bucket, queue};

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
    quotas: &Quotas,
    grace: Duration,
) -> Result<scan::Model> {
    let Upload {
        manifest,
        mut texts,
    } = submission.upload;
    let json = serde_json::to_vec(&manifest)?;
    let request_hash = format!("{}:{}", submission.mode, blake3::hash(&json));
    let data = zstd::encode_all(json.as_slice(), 1)?;

    let (team_id, key) = (caller.team_id, submission.idempotency_key.as_deref());
    let wanted = selection::wanted_hashes(&manifest);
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
        quotas::check(&store.db, team_id, quotas, bytes as u64).await?;
        objects = bucket::put(store, team_id, &new).await?;
    }

    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    if let Some(scan) = earlier(&txn, team_id, key, &request_hash).await? {
        return Ok(scan);
    }
    let mut sizes = blobs::hold(&txn, team_id, &wanted, grace).await?;
    let mut new = store::Texts::new();
    for hash in wanted.into_iter().filter(|hash| !sizes.contains_key(*hash)) {
        let text = texts.remove(hash);
        let text = text.ok_or_else(|| ingest::not_uploaded(&manifest, hash))?;
        new.insert(hash.to_owned(), text);
    }
    sizes.extend(new.iter().map(|it| (it.0.clone(), it.1.len() as u64)));
    ingest::confirm_sizes(&manifest, &sizes)?;
    let bytes = data.len() + new.values().map(String::len).sum::<usize>();
    quotas::admit(&txn, team_id, quotas, bytes as u64).await?;
    blobs::insert(&txn, team_id, &new, objects).await?;

    let scan = NewScan {
        public_id: format!("scan_{}", random_hex::<8>()),
        caller,
        manifest: &manifest,
        data,
        mode: submission.mode,
        aside: manifest.target == Target::Snippet
            || manifest.for_routes
            || manifest.baseline.as_ref().is_some_and(|it| it.unattended),
        runner: submission.runner,
        idempotency_key: submission.idempotency_key,
        request_hash,
    };
    let scan = scans::insert(&txn, scan).await?;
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
    match scans::with_key(db, team_id, key).await? {
        Some(scan) if scan.request_hash != request_hash => Err(Error::invalid(
            "this Idempotency-Key was used for a different scan; send a new one",
        )),
        earlier => Ok(earlier),
    }
}
