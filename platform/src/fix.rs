//! The fix for a stored finding: which text it is made for, and how it is put to the caller.
//!
//! An engine process writes the rewrite, or else a model does, and the engine checks it. Asking
//! for a fix moves no baseline.

use std::collections::HashSet;

use goosy_engine::Proposal;
use goosy_protocol::mask::holds_mask;
use goosy_protocol::{Edit, Finding, Fix, FixRequest, Kind, Manifest, ModelNote, Target, fix};
use goosy_triage::Case;
use tokio::task::spawn_blocking;

use crate::config::Deployment;
use crate::dependencies::{self, Sources};
use crate::error::{Error, Result, stale};
use crate::findings::unmasked::Unmasked;
use crate::findings::{rules, trace};
use crate::scans::engine::{Engines, FixOrder, Job};
use crate::selection;
use crate::store::tables::scan;
use crate::store::{Store, blobs, scans};
use crate::triage::Session;

const NOT_READ: &str = "Only source files whose code was analysed, and whose names give their language, are rewritten.";
const ROTATE: &str = "No edit takes a secret out of an earlier commit. Revoke it and issue another, then dismiss this finding with that reason. Rewriting the history is enough only if the commit was never pushed.";

/// What a fix is made and checked with.
pub(crate) struct Fixer<'a> {
    pub(crate) store: &'a Store,
    pub(crate) engines: &'a Engines,
    pub(crate) advisories: &'a Sources,
    pub(crate) deployment: Deployment,
}

pub(crate) async fn fix(
    fixer: &Fixer<'_>,
    scan: &scan::Model,
    finding: Finding,
    request: FixRequest,
    session: Option<Session>,
) -> Result<Fix> {
    let manifest = scans::manifest(fixer.store, scan.id).await?;
    let manifest = manifest.ok_or_else(|| stale("its scan's files are no longer kept"))?;
    let mut answer = Fix {
        finding_id: finding.id.clone(),
        path: finding.path.clone(),
        diff: None,
        edits: Vec::new(),
        verified: false,
        command: None,
        guidance: String::new(),
        snippet: manifest.target == Target::Snippet,
        model_note: None,
    };
    if let Some(dependency) = &finding.dependency {
        return dependencies::fix(
            fixer.advisories,
            scan.team_id,
            &manifest,
            dependency,
            request,
            answer,
        )
        .await;
    }
    if finding.commit.is_some() {
        answer.guidance = ROTATE.to_owned();
        return Ok(answer);
    }
    let remediation = rules::of(&finding).remediation.clone();
    if crate::findings::rules::is_dropped_check(&finding) {
        answer.guidance = format!("{} {remediation}", finding.message);
        return Ok(answer);
    }
    let mut files = selection::code_files(&manifest, &manifest.files);
    let file = files.find(|file| file.path == finding.path);
    let Some(file) = file.filter(|file| !manifest.scripts.contains_key(&file.path)) else {
        answer.guidance = format!("{NOT_READ} {remediation}");
        return Ok(answer);
    };
    if !answer.snippet && request.blake3.is_some_and(|hash| hash != file.blake3) {
        return Err(stale(&format!("{} has changed since the scan", file.path)));
    }
    let texts = blobs::load(
        fixer.store,
        scan.team_id,
        std::slice::from_ref(&file.blake3),
    )
    .await?;
    let scanned = texts.into_values().next();
    let scanned = scanned.ok_or_else(|| stale("its scan's files are no longer kept"))?;
    let mut order = match request.text {
        Some(text) => spawn_blocking(move || follow(finding, &scanned, &text)).await??,
        None => FixOrder {
            finding,
            text: scanned,
            edits: None,
        },
    };
    let mut proposal = match &order.finding.source {
        Some(source) => Proposal::Refused(format!(
            "Only {} reports this, so there is no built-in rewrite.",
            source.tool
        )),
        None => propose(fixer, scan, &manifest, &order).await?,
    };
    let is_open = matches!(proposal, Proposal::Refused(_)) && order.finding.kind == Kind::Code;
    if let Some(session) = session.filter(|_| is_open) {
        let (checked, note) = by_model(fixer, scan, &manifest, &mut order, session).await?;
        (proposal, answer.model_note) = (checked.unwrap_or(proposal), Some(note));
    }
    match proposal {
        Proposal::Gone => return Err(stale("the code no longer has it")),
        Proposal::Refused(why) => answer.guidance = format!("{why} {remediation}"),
        Proposal::Verified { edits, note } => {
            let unmasked = Unmasked::of(fixer.store, scan, &manifest).await?;
            answer.diff = diff(&order, &edits, &unmasked);
            answer.verified = order.finding.source.is_none();
            (answer.edits, answer.guidance) = (edits, note);
        }
    }
    Ok(answer)
}

/// A model's rewrite, if it passes the rescan.
async fn by_model(
    fixer: &Fixer<'_>,
    scan: &scan::Model,
    manifest: &Manifest,
    order: &mut FixOrder,
    session: Session,
) -> Result<(Option<Proposal>, Box<ModelNote>)> {
    let finding = &order.finding;
    let mut code = trace::code(fixer.store, scan.team_id, manifest, [finding]).await?;
    code.insert(finding.path.clone(), order.text.clone());
    let code = Unmasked::of(fixer.store, scan, manifest)
        .await?
        .hide_in(code);
    let rule = &rules::of(finding);
    let (rewrite, mut note) = session
        .rewrite(&Case {
            finding,
            rule,
            code: &code,
        })
        .await?;
    let Some(rewrite) = rewrite else {
        return Ok((None, note));
    };
    order.edits = Some(rewrite.edits);
    let failure = match propose(fixer, scan, manifest, order).await? {
        Proposal::Verified { edits, note: rest } => {
            let unproven = order.finding.source.as_ref().map(|it| {
                format!(
                    " It parses and adds no finding; run {} again to see whether this one is gone.",
                    it.tool
                )
            });
            let guidance = format!(
                "{} wrote this change. A rescan cannot tell whether it keeps the program's behaviour, so review it.{}{rest}",
                note.model,
                unproven.unwrap_or_default(),
            );
            return Ok((
                Some(Proposal::Verified {
                    edits,
                    note: guidance,
                }),
                note,
            ));
        }
        Proposal::Gone => return Ok((Some(Proposal::Gone), note)),
        Proposal::Refused(why) => why,
    };
    (note.text, note.failure) = (None, Some(failure));
    Ok((None, note))
}

/// The finding where it is in `current`, if its own lines are as they were.
fn follow(mut finding: Finding, scanned: &str, current: &str) -> Result<FixOrder> {
    if current.contains('\0') {
        return Err(Error::invalid(
            "`text` holds NUL characters, and so is not text",
        ));
    }
    let text = goosy_secrets::redact(&finding.path, current)
        .text
        .into_owned();
    let line = |line| fix::follow_line(scanned, &text, line);
    (finding.line, finding.end_line) = line(finding.line)
        .zip(line(finding.end_line))
        .ok_or_else(|| stale("its code has changed since the scan"))?;
    for step in finding
        .trace
        .iter_mut()
        .filter(|step| step.path == finding.path)
    {
        let moved = line(step.line).zip(line(step.end_line));
        (step.line, step.end_line) = moved.unwrap_or((step.line, step.end_line));
    }
    Ok(FixOrder {
        finding,
        text,
        edits: None,
    })
}

async fn propose(
    fixer: &Fixer<'_>,
    scan: &scan::Model,
    manifest: &Manifest,
    order: &FixOrder,
) -> Result<Proposal> {
    // A file that brought the engine down during the scan would do so again.
    let gaps = scan.clone().view()?.coverage.unwrap_or_default().gaps;
    let mut left_out: HashSet<_> = gaps.iter().map(|gap| gap.path.as_str()).collect();
    let traced = order.finding.trace.iter().map(|step| &step.path);
    for path in traced.chain([&order.finding.path]) {
        left_out.remove(path.as_str());
    }
    let files = selection::code_files(manifest, &manifest.files)
        .filter(|file| !left_out.contains(file.path.as_str()));
    let job = Job {
        fix: Some(order),
        ..Job::new(fixer.store, fixer.deployment, scan, manifest)?
    };
    fixer.engines.propose(&job, &Vec::from_iter(files)).await
}

/// A diff of masked text would not apply to the real file, so none quotes a masked line.
fn diff(order: &FixOrder, edits: &[Edit], unmasked: &Unmasked) -> Option<String> {
    let FixOrder { finding, text, .. } = order;
    let after = fix::apply(text, edits).filter(|_| finding.kind != Kind::Secret)?;
    fix::diff(&finding.path, text, &after, |line| {
        !holds_mask(line) && !unmasked.has(line)
    })
}
