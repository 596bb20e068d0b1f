//! Takes out of the store the keys that only the engine could tell.
//!
//! A file that holds one is stored again under the hash of its masked text, and every scan of the
//! project is pointed at that.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use goosy_protocol::{Finding, Manifest, RelPath};

use crate::error::Result;
use crate::findings::seen;
use crate::findings::trace::{self, Code};
use crate::store::tables::scan;
use crate::store::{self, Lock, Store, blobs, bucket, findings, queue, scans};

/// The values of keys, by the file that they are written in.
type Keys = BTreeMap<RelPath, BTreeSet<String>>;

/// Masks the keys of `findings`, which `scan` has. Says whether any was still to be masked.
pub(crate) async fn mask(
    store: &Store,
    scan: &scan::Model,
    manifest: &Manifest,
    findings: &[Finding],
) -> Result<bool> {
    let (mut keys, mut project) = (Keys::new(), None);
    for finding in findings {
        let own = trace::code_at_hand(store, scan.team_id, manifest, finding).await?;
        if !note(finding, &own, &mut keys) {
            if project.is_none() {
                project = Some(seen::sources(store, scan.team_id, manifest).await?);
            }
            note(finding, project.as_ref().unwrap_or(&own), &mut keys);
        }
    }
    if !keys.is_empty() {
        replace(store, scan, &keys).await?;
    }
    Ok(!keys.is_empty())
}

/// Does the same for the scans that were stored before keys were masked.
pub(crate) async fn mask_earlier(store: &Store) -> Result<()> {
    for scan in scans::with_clear_keys(store).await? {
        let rows = findings::of_rule(store, scan.id, goosy_secrets::KEY_RULE).await?;
        let findings = rows.iter().map(|row| row.view());
        let findings: Vec<_> = findings.collect::<Result<_>>()?;
        if let Some(manifest) = scans::manifest(store, scan.id).await? {
            mask(store, &scan, &manifest, &findings).await?;
            store.dir.forget_engine_caches(std::time::Duration::ZERO)?;
        }
        scans::mark_keys_masked(store, scan.id).await?;
    }
    Ok(())
}

/// Says whether `code` shows the key of `finding`, masked or not.
fn note(finding: &Finding, code: &Code, keys: &mut Keys) -> bool {
    let files = code.iter().map(|(path, text)| (path, text.as_str()));
    let literals = goosy_secrets::key_literals(finding, &files.collect());
    for (path, range) in literals.iter().flatten() {
        let value = code[*path][range.clone()].to_owned();
        keys.entry((*path).clone()).or_default().insert(value);
    }
    literals.is_some()
}

async fn replace(store: &Store, of: &scan::Model, keys: &Keys) -> Result<()> {
    let team_id = of.team_id;
    // By its hash, each version of those files that has been met, and what takes its place.
    let mut versions = HashMap::<String, Option<String>>::new();
    for scan_id in scans::ids_in_project(store, of.project_id).await? {
        let Some(mut manifest) = scans::manifest(store, scan_id).await? else {
            continue;
        };
        let mut texts = store::Texts::new();
        for file in manifest
            .all_files_mut()
            .filter(|file| keys.contains_key(&file.path))
        {
            if !versions.contains_key(&file.blake3) {
                let text = blobs::load_files(store, team_id, vec![&*file]).await?;
                let masked = text.values().find_map(|it| masked(it, &keys[&file.path]));
                versions.insert(file.blake3.clone(), masked);
            }
            if let Some(text) = &versions[&file.blake3] {
                file.blake3 = blake3::hash(text.as_bytes()).to_string();
                file.size = text.len() as u64;
                texts.insert(file.blake3.clone(), text.clone());
            }
        }
        if !texts.is_empty() {
            rewrite(store, team_id, scan_id, &manifest, texts).await?;
        }
    }
    versions.retain(|_, masked| masked.is_some());
    forget(store, of, versions.into_keys().collect()).await
}

/// `text` without the strings that are one of `values`, if it has any.
fn masked(text: &str, values: &BTreeSet<String>) -> Option<String> {
    let found = values.iter().flat_map(|it| text.match_indices(it.as_str()));
    let is_string = |&(at, value): &(usize, &str)| {
        let quotes = ['"', '\'', '`'];
        text[..at].ends_with(quotes) && text[at + value.len()..].starts_with(quotes)
    };
    let ranges = Vec::from_iter(found.filter(is_string).map(|(at, it)| at..at + it.len()));
    (!ranges.is_empty()).then(|| goosy_secrets::mask_keys(text, ranges))
}

async fn rewrite(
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
