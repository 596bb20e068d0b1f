//! The decisions that a workspace keeps in its own file: making them from a stored scan, and
//! applying them to one that is being completed. They change no status in the project.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use goosy_protocol::{
    Change, Entry, FileEntry, Finding, Manifest, Pin, SaveRequest, SavedDecision, Status, Target,
};

use super::conclusion::Conclusion;
use super::decision::checks::{Check, Index};
use super::decision::is_same_secret;
use super::decision::saved::{self, Ruling};
use super::history::{Names, Sighting};
use super::trace::{self, Code};
use super::{covering, seen};
use crate::error::{Error, Result};
use crate::store::tables::{finding, scan};
use crate::store::{Store, baselines, findings, now, scans, time};

/// What a workspace is to keep, for a decision that `user_id` makes on findings of `scan`.
pub(crate) async fn describe(
    store: &Store,
    scan: &scan::Model,
    user_id: i64,
    request: SaveRequest,
) -> Result<Vec<SavedDecision>> {
    let (status, scan_id) = (request.status, &scan.public_id);
    if !status.can_be_saved() {
        return Err(Error::invalid(format!(
            "{status} cannot be saved; triaged, false_positive and suppressed can"
        )));
    }
    let manifest = scans::shared_manifest(store, scan.id).await?;
    let manifest =
        manifest.filter(|it| it.project == request.project && it.target != Target::Snippet);
    let manifest = manifest.ok_or_else(|| {
        Error::invalid(format!(
            "the scan {scan_id} is not of this workspace; scan it, or name the right one with --root"
        ))
    })?;
    let ruling = Ruling {
        status,
        reason: Sighting::reason(&request.reason)?,
        by: Names::default().of(store, Some(user_id)).await?,
        at: time(now()),
    };
    let rows = findings::all(&store.db, scan).await?;
    let by_id = HashMap::<_, _>::from_iter(rows.iter().map(|row| (&*row.finding_id, row)));
    let chosen = request.finding_ids.iter().map(|id| {
        let missing = || {
            Error::not_found(format!(
                "the scan {scan_id} has no finding {:?}",
                id.as_str()
            ))
        };
        by_id.get(id.as_str()).ok_or_else(missing)?.view()
    });
    let chosen = chosen.collect::<Result<Vec<_>>>()?;
    let (mut index, mut code) = (Arc::new(Index::of(&Code::new())), Code::new());
    if status == Status::FalsePositive {
        index = seen::index(store, scan, &manifest).await?;
        code = trace::code(store, scan.team_id, &manifest, &chosen).await?;
    }
    let known = by_scope(store, scan, &manifest, &rows).await?;
    let describe = |finding: &Finding| {
        let alike = known
            .as_ref()
            .and_then(|it| it.get(&finding.fingerprint.scope));
        let pinned = alike.map_or(Pin::ALL.to_vec(), |alike| saved::pins(finding, alike));
        ruling.on(finding, pinned, &code, &index)
    };
    Ok(chosen.iter().map(describe).collect())
}

/// The workspace's findings by their scope. A scan that lists only some has the rest from its
/// stream's baseline, and gives None without one.
async fn by_scope(
    store: &Store,
    scan: &scan::Model,
    manifest: &Manifest,
    rows: &[finding::Model],
) -> Result<Option<HashMap<String, Vec<Entry>>>> {
    let listed = rows.iter().map(|row| serde_json::from_str(&row.body));
    let mut entries: Vec<Entry> = listed.collect::<Result<_, _>>()?;
    if manifest.baseline.is_some() || manifest.target != Target::Workspace {
        let Some(row) = baselines::of_stream(&store.db, scan.stream_id).await? else {
            return Ok(None);
        };
        entries.extend(row.entries()?);
    }
    let mut all = HashMap::<_, Vec<_>>::new();
    for entry in entries {
        all.entry(entry.fingerprint.scope.clone())
            .or_default()
            .push(entry);
    }
    Ok(Some(all))
}

/// Gives each finding the status of the saved decision that covers it. A diff lists one whose
/// dismissal the change ends, though its base has the finding too.
pub(crate) async fn apply(
    store: &Store,
    team_id: i64,
    manifest: &Manifest,
    conclusion: &mut Conclusion,
) -> Result<()> {
    if manifest.decisions.is_empty() {
        return Ok(());
    }
    // Where a merge has left two with one key, the first is the one that was paired.
    let by_key = manifest.decisions.iter().rev().map(|it| (it.key(), it));
    let by_key = HashMap::<_, _>::from_iter(by_key);
    let decision_of = |finding: &Finding| by_key.get(&finding.saved.as_ref()?.key).copied();

    let (mut excused, mut checks) = (Vec::new(), Vec::new());
    for finding in conclusion.findings.iter().chain(&conclusion.unlisted) {
        if let Some(decision) = decision_of(finding).filter(|it| it.status == Status::FalsePositive)
        {
            excused.push(finding);
            checks.extend(Check::all_of(decision));
        }
    }
    let code = covering::code(store, team_id, manifest, excused, &checks).await?;
    let index = Index::of(&code);
    for finding in (conclusion.findings.iter_mut()).chain(&mut conclusion.unlisted) {
        let Some(decision) = decision_of(finding) else {
            continue;
        };
        // The base of a diff was read with this scan's key, and did not have this value.
        let digest = &finding.fingerprint.digest;
        let is_another_secret = manifest.baseline.is_some()
            && finding.change == Change::New
            && digest.is_some()
            && is_same_secret(digest, &decision.digest) != Some(true);
        let covers = !is_another_secret && saved::covers(decision, finding, &code, &index);
        if let Some(matched) = finding.saved.as_mut().filter(|_| covers) {
            (matched.covers, finding.status) = (true, decision.status);
        }
    }

    // One that had lapsed before the change is no fault of it.
    let version = |file: &FileEntry| (file.path.clone(), file.blake3.clone());
    let [own, base] = [&manifest.files, manifest.base_files()]
        .map(|files| HashSet::<_>::from_iter(files.iter().map(version)));
    let touched = HashSet::<_>::from_iter(own.symmetric_difference(&base).map(|it| &it.0));
    let is_ended = |finding: &mut Finding| {
        let lapsed = decision_of(finding)
            .filter(|it| it.status.is_dismissed() && it.status != finding.status);
        lapsed.is_some_and(|decision| {
            let mut paths = (finding.trace.iter().map(|step| &step.path)).chain([&finding.path]);
            paths.any(|path| touched.contains(path))
                || Check::all_of(decision).any(|check| touched.contains(&check.path))
        })
    };
    for finding in Vec::from_iter(conclusion.unlisted.extract_if(.., is_ended)) {
        conclusion.resurface(finding);
    }
    Ok(())
}
