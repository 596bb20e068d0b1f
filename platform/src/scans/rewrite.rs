//! Takes secrets out of files that are stored already.
//!
//! Such a file is stored again under the hash of its masked text, and the project's scans are
//! pointed at that.

use std::collections::{BTreeMap, HashMap};

use goosy_protocol::{Manifest, RelPath};

use crate::error::Result;
use crate::store::tables::scan;
use crate::store::{self, Lock, Store, blobs, bucket, queue, scans};

/// Gives `masked` each version of the files in `secrets`, with what that has for its path, and stores
/// what it returns. That is done in `of`, and in its project's scans with an id above `after`.
/// Says whether any file changed.
pub(super) async fn files<T>(
    store: &Store,
    of: &scan::Model,
    after: i64,
    secrets: &BTreeMap<RelPath, T>,
    masked: fn(&str, &T) -> Option<String>,
) -> Result<bool> {
    let team_id = of.team_id;
    // By its hash, each version of those files that has been met, and what takes its place.
    let mut versions = HashMap::<String, Option<String>>::new();
    let ids = scans::ids_in_project(store, of.project_id)
        .await?
        .into_iter();
    for scan_id in ids.filter(|id| *id > after || *id == of.id) {
        let Some(mut manifest) = scans::manifest(store, scan_id).await? else {
            continue;
        };
        let mut texts = store::Texts::new();
        for file in manifest
            .all_files_mut()
            .filter(|file| secrets.contains_key(&file.path))
        {
            if !versions.contains_key(&file.blake3) {
                let text = blobs::load_files(store, team_id, vec![&*file]).await?;
                let masked = text
                    .values()
                    .find_map(|it| masked(it, &secrets[&file.path]));
                versions.insert(file.blake3.clone(), masked);
            }
            if let Some(text) = &versions[&file.blake3] {
                file.blake3 = blake3::hash(text.as_bytes()).to_string();
                file.size = text.len() as u64;
                texts.insert(file.blake3.clone(), text.clone());
            }
        }
        if !texts.is_empty() {
            replace(store, team_id, scan_id, &manifest, texts).await?;
        }
    }
    versions.retain(|_, masked| masked.is_some());
    if versions.is_empty() {
        return Ok(false);
    }
    forget(store, of, versions.into_keys().collect()).await?;
    Ok(true)
}

async fn replace(
    store: &Store,
    team_id: i64,
    scan_id: i64,
    manifest: &Manifest,
    mut texts: store::Texts,
) -> Result<()> {
    let data = store::pack(manifest)?;
    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    let hashes = texts.keys().map(String::as_str).collect();
    let held = blobs::hold(&txn, team_id, &hashes, std::time::Duration::ZERO).await?;
    texts.retain(|hash, _| !held.contains_key(hash));
    blobs::insert(&txn, team_id, &texts, bucket::Objects::new()).await?;
    scans::replace_manifest(&txn, scan_id, data).await?;
    Ok(txn.commit().await?)
}

/// Deletes the unmasked texts, and the flaws that were kept of diffs' bases, which quote them.
/// While another scan may be reading them, that is left to the sweep.
async fn forget(store: &Store, of: &scan::Model, hashes: Vec<String>) -> Result<()> {
    let txn = store.write_under(Lock::Uploads(of.team_id)).await?;
    let pending = queue::pending_ids(&txn, of.team_id).await?;
    if pending.iter().any(|id| *id != of.id) {
        return Ok(());
    }
    blobs::remove_with_derived(&txn, of.team_id, hashes).await?;
    txn.commit().await?;
    store.shrink().await
}
