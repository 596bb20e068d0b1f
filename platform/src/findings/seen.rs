//! Reads what the author of a decision saw from the stored scans.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use goosy_engine::FileKind;
use goosy_protocol::{Entry, FileEntry, Finding, Fingerprint, Kind, Manifest, Status};
use sea_orm::DatabaseTransaction;
use tokio::sync::Mutex;

use super::decision::Seen;
use super::decision::checks::Index;
use super::trace::{self, Code};
use crate::error::Result;
use crate::store::tables::{decision, scan};
use crate::store::{Store, baselines, blobs, findings, scans};

/// An index is as large as its project's source, so it is not kept for longer.
const INDEX_LIFETIME: Duration = Duration::from_secs(120);

/// The index that was last made, with its scan's public id, which no other scan of any store has.
static LAST_INDEX: Mutex<Option<(String, Arc<Index>)>> = Mutex::const_new(None);

/// What someone sees who gives `finding` of `scan` this `status`.
pub(super) async fn now(
    store: &Store,
    scan: &scan::Model,
    finding: &Finding,
    status: Status,
) -> Result<Seen> {
    let mut seen = Seen::of(&finding.fingerprint);
    if status == Status::FalsePositive
        && !finding.trace.is_empty()
        && let Some(manifest) = scans::shared_manifest(store, scan.id).await?
    {
        seen.checks = index(store, scan, &manifest).await?.checks_of(finding);
    }
    Ok(seen)
}

/// Of all the source of `scan`. It is made once for someone who decides on many of its findings.
pub(super) async fn index(
    store: &Store,
    scan: &scan::Model,
    manifest: &Manifest,
) -> Result<Arc<Index>> {
    let last = LAST_INDEX.lock().await.clone();
    if let Some((_, index)) = last.filter(|(id, _)| *id == scan.public_id) {
        return Ok(index);
    }
    let code = sources(store, scan.team_id, manifest).await?;
    let index = tokio::task::spawn_blocking(move || Arc::new(Index::of(&code))).await?;
    let id = scan.public_id.clone();
    *LAST_INDEX.lock().await = Some((id.clone(), index.clone()));
    tokio::spawn(async move {
        tokio::time::sleep(INDEX_LIFETIME).await;
        LAST_INDEX.lock().await.take_if(|(last, _)| *last == id);
    });
    Ok(index)
}

/// The source files that a scan stored.
pub(crate) async fn sources(store: &Store, team_id: i64, manifest: &Manifest) -> Result<Code> {
    let is_source =
        |file: &&FileEntry| crate::selection::kind_of(manifest, &file.path) == FileKind::Source;
    let files = manifest.files.iter().filter(is_source);
    blobs::load_files(store, team_id, files.collect()).await
}

/// By their findings' ids, what `decisions` that recorded nothing were made on, where that is
/// still stored.
pub(super) async fn recover(
    store: &Store,
    txn: &DatabaseTransaction,
    team_id: i64,
    decisions: &[&decision::Model],
) -> Result<BTreeMap<String, Seen>> {
    let (mut all, mut excused) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for decision in decisions {
        let (project_id, id) = (decision.project_id, &decision.finding_id);
        let Some(row) = findings::as_of(txn, project_id, id, decision.decided_at).await? else {
            if let Some(baseline) = baselines::oldest_with(txn, project_id, id).await? {
                all.extend(among(&baseline.entries()?, id).map(|seen| (id.clone(), seen)));
            }
            continue;
        };
        let neighbours = findings::in_file(txn, row.scan_id, &row.path).await?;
        let neighbours = neighbours.iter().map(|it| serde_json::from_str(&it.body));
        let neighbours: Vec<Entry> = neighbours.collect::<Result<_, _>>()?;
        all.extend(among(&neighbours, id).map(|seen| (id.clone(), seen)));
        if decision.status == Status::FalsePositive.as_str() {
            excused.entry(row.scan_id).or_default().push(row.view()?);
        }
    }
    for (scan_id, findings) in excused {
        let Some(manifest) = scans::manifest(store, scan_id).await? else {
            continue;
        };
        let mut code = sources(store, team_id, &manifest).await?;
        for finding in &findings {
            code.extend(trace::code_at_hand(store, team_id, &manifest, finding).await?);
        }
        // This version may mask more of the same code.
        for (path, text) in &mut code {
            *text = goosy_secrets::redact(path, text).text.into_owned();
        }
        let index = Index::of(&code);
        for finding in findings.iter().filter(|it| it.kind == Kind::Code) {
            if let Some(seen) = all.get_mut(finding.id.as_str()) {
                *seen = std::mem::take(seen).with_passages(finding, &code);
                seen.checks = index.checks_of(finding);
            }
        }
    }
    Ok(all)
}

/// The finding `id`, whose twins were not counted when `entries` were stored.
fn among(entries: &[Entry], id: &str) -> Option<Seen> {
    let own = entries.iter().find(|it| it.id.as_str() == id)?;
    let is_twin = |it: &&Entry| {
        let (one, other) = (&it.fingerprint, &own.fingerprint);
        (it.kind, &it.path, &one.shape, &one.sources)
            == (Kind::Code, &own.path, &other.shape, &other.sources)
            && it.id != own.id
    };
    Some(Seen::of(&Fingerprint {
        twins: entries.iter().filter(is_twin).count() as u32,
        ..own.fingerprint.clone()
    }))
}
