//! How many findings are open on each branch, over time. A tally outlasts its scan.

use goosy_protocol::{Finding, Kind, Manifest, Severity, Status, Target};
use sea_orm::ConnectionTrait;

use crate::error::Result;
use crate::store::catalog::Catalog;
use crate::store::tables::scan;
use crate::store::tables::tally::Model;
use crate::store::{now, tallies};

const KEPT_SECONDS: i64 = 400 * 24 * 3600;

/// Open findings by severity, least first.
pub(crate) type Counts = [u64; Severity::ALL.len()];

/// Notes a scan whose findings have just been stored. Only one of a whole workspace is counted.
pub(crate) async fn record(
    db: &impl ConnectionTrait,
    scan: &scan::Model,
    manifest: &Manifest,
    findings: &[Finding],
    has_gaps: bool,
) -> Result<()> {
    if manifest.target != Target::Workspace || manifest.baseline.is_some() || scan.aside {
        return Ok(());
    }
    let kinds = Vec::from_iter(manifest.kinds.iter().map(|kind| kind.as_str()));
    let last = tallies::last(db, scan.project_id, &manifest.stream.branch).await?;
    let next = Model {
        id: 0,
        project_id: scan.project_id,
        branch: manifest.stream.branch.clone(),
        default_branch: manifest.stream.default_branch,
        scan_id: scan.id,
        kinds: kinds.join(" "),
        counts: String::new(),
        has_gaps,
        scanned_at: scan.created_at,
        created_at: 0,
    };
    if (last.as_ref()).is_some_and(|last| last.standing() > next.standing()) {
        return Ok(());
    }
    let counts = count_open(findings.iter().map(|it| (it.severity, it.status)));
    follow(db, last, next, counts).await
}

/// Counts again on the branches whose tally is of a scan in which statuses have `changed`.
pub(crate) async fn recount(
    db: &impl ConnectionTrait,
    project_id: i64,
    changed: &[i64],
) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    for last in tallies::newest_of(db, project_id).await? {
        if changed.contains(&last.scan_id) {
            let counts = open_in(&Catalog::load(db, last.scan_id).await?);
            follow(db, Some(last.clone()), last, counts).await?;
        }
    }
    Ok(())
}

/// A row is added only where the counts change.
async fn follow(
    db: &impl ConnectionTrait,
    last: Option<Model>,
    mut next: Model,
    counts: Counts,
) -> Result<()> {
    next.counts = serde_json::to_string(&counts)?;
    if let Some(last) = last.filter(|last| last.counts == next.counts) {
        (next.id, next.created_at) = (last.id, last.created_at);
        return tallies::update(db, next).await;
    }
    next.created_at = now();
    tallies::delete_before(db, next.project_id, now() - KEPT_SECONDS).await?;
    tallies::insert(db, next).await
}

pub(super) fn open_in(catalog: &Catalog) -> Counts {
    let classes = catalog.positions().map(|at| catalog.class(at));
    count_open(classes.map(|it| (it.severity, it.status)))
}

fn count_open(findings: impl Iterator<Item = (Severity, Status)>) -> Counts {
    let mut counts = Counts::default();
    for (severity, status) in findings {
        counts[severity as usize] += u64::from(is_open(status));
    }
    counts
}

pub(super) fn is_open(status: Status) -> bool {
    !status.is_dismissed() && status != Status::Fixed
}

/// When a branch's counts changed, and to what, oldest first.
pub(crate) async fn series(db: &impl ConnectionTrait, of: &Model) -> Result<Vec<(i64, Counts)>> {
    let rows = tallies::counts_of_branch(db, of.project_id, &of.branch).await?;
    let point = |(at, counts): (i64, String)| Ok((at, serde_json::from_str(&counts)?));
    rows.into_iter().map(point).collect()
}

impl Model {
    pub(crate) fn sought(&self, kind: Kind) -> bool {
        self.kinds.split(' ').any(|it| it == kind.as_str())
    }

    /// The greater of two stands for a branch: the wider, and only then the newer. Where neither
    /// has all of the other's kinds, code counts for most and dependencies for least.
    fn standing(&self) -> ([bool; 3], i64) {
        let kinds = [Kind::Code, Kind::Secret, Kind::Dependency];
        (kinds.map(|kind| self.sought(kind)), self.scan_id)
    }
}
