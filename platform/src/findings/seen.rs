//! Reads what the author of a decision saw from the stored scans.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use goosy_engine::FileKind;
use goosy_protocol::{Entry, FileEntry, Finding, Fingerprint, Kind, Manifest, Status};
use sea_orm::{
    ColumnTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};
use tokio::sync::Mutex;

use super::decision::Seen;
use super::decision::checks::Index;
use super::trace::{self, Code};
use crate::error::Result;
use crate::store::tables::{baseline, decision, finding, scan, stream};
use crate::store::{Store, blobs, scans};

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
        let id = &decision.finding_id;
        let Some(row) = decided_row(txn, decision).await? else {
            let seen = in_a_baseline(txn, decision).await?;
            all.extend(seen.map(|seen| (id.clone(), seen)));
            continue;
        };
        let neighbours = finding::Entity::find()
            .filter(finding::Column::ScanId.eq(row.scan_id))
            .filter(finding::Column::Path.eq(&row.path));
        let neighbours = neighbours.all(txn).await?;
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

/// The finding in the last scan before the decision, or else in the first that is left.
async fn decided_row(
    txn: &DatabaseTransaction,
    decision: &decision::Model,
) -> Result<Option<finding::Model>> {
    use finding::Column::{FindingId, ProjectId, ScanId};
    let rows = finding::Entity::find()
        .filter(ProjectId.eq(decision.project_id))
        .filter(FindingId.eq(&decision.finding_id));
    let before = scan::Entity::find()
        .select_only()
        .column(scan::Column::Id)
        .filter(scan::Column::ProjectId.eq(decision.project_id))
        .filter(scan::Column::CreatedAt.lte(decision.decided_at));
    let last = rows.clone().filter(ScanId.in_subquery(before.into_query()));
    Ok(match last.order_by_desc(ScanId).one(txn).await? {
        None => rows.order_by_asc(ScanId).one(txn).await?,
        row => row,
    })
}

async fn in_a_baseline(
    txn: &DatabaseTransaction,
    decision: &decision::Model,
) -> Result<Option<Seen>> {
    let streams = stream::Entity::find()
        .select_only()
        .column(stream::Column::Id)
        .filter(stream::Column::ProjectId.eq(decision.project_id));
    let row = baseline::Entity::find()
        .filter(baseline::Column::StreamId.in_subquery(streams.into_query()))
        .filter(baseline::Column::Entries.contains(format!("\"id\":\"{}\"", decision.finding_id)))
        .order_by_asc(baseline::Column::ScanId);
    let Some(row) = row.one(txn).await? else {
        return Ok(None);
    };
    let entries: Vec<Entry> = serde_json::from_str(&row.entries)?;
    Ok(among(&entries, &decision.finding_id))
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
