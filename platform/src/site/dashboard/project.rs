//! A project's page: its open findings over time, and those of one scan.

use askama::Template;
use axum::extract::{Path, RawQuery};
use goosy_protocol::{Change, Finding, Kind, Scan, Scope, Severity, Status, Target, counted};

use super::Reader;
use super::chart::Chart;
use super::filter::Filter;
use super::selection::Selection;
use super::words::{self, Moment, label};
use crate::error::{Error, Result};
use crate::findings::search::{self, Found};
use crate::findings::tallies;
use crate::site::HOME;
use crate::site::page::{Frame, Page};
use crate::store::tables::{project, scan, tally};
use crate::store::{now, overview, scans};

pub(super) const PAGE_ROWS: u64 = 50;
pub(super) const RECENT_SCANS: u64 = 8;
const SHOWN_BRANCHES: usize = 50;

#[derive(Template)]
#[template(path = "dashboard/project.html")]
struct Project<'a> {
    frame: &'a Frame<'a>,
    title: &'a str,
    href: String,
    filter: &'a Filter,
    branch: &'a str,
    branches: Vec<&'a str>,
    chart: Option<Chart>,
    /// Absent where the scan is no longer kept, or none has completed.
    listing: Option<Listing>,
    /// Why a scan that is newer than the listed one failed.
    failure: Option<&'a str>,
    recent: Vec<Recent<'a>>,
    /// Whether the list's findings can be selected, and decided on.
    may_decide: bool,
    /// What was refused, so that it need not be chosen and typed again.
    draft: &'a Selection,
}

/// One page of a scan's findings.
struct Listing {
    scan: Scan,
    at: Moment,
    /// How it is less than the branch's latest whole scan.
    caveats: Vec<String>,
    /// A severity, its open findings, and the address that shows or stops showing only those.
    tiles: Vec<(Severity, u64, String)>,
    findings: Vec<Finding>,
    /// What follows a finding's id in its address.
    query: String,
    total: u64,
    offset: u64,
    previous: Option<String>,
    next: Option<String>,
}

struct Recent<'a> {
    scan: Scan,
    open: u64,
    at: Moment,
    branch: &'a str,
}

pub(super) async fn show(
    reader: Reader,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
) -> Page {
    let filter = Filter::parse(query.as_deref())?;
    page(&reader, &id, &filter, &Selection::default(), None).await
}

pub(super) async fn page(
    reader: &Reader,
    id: &str,
    filter: &Filter,
    draft: &Selection,
    problem: Option<Error>,
) -> Page {
    let (store, project) = (&reader.app.store, &find(reader, id).await?);
    let branches = overview::branches(store, project.team_id, Some(project.id)).await?;
    let recent = overview::recent_scans(store, project, RECENT_SCANS).await?;
    let (scan, branch) = choose(reader, project, filter, &branches, &recent).await?;
    let tally = branches.iter().find(|it| it.branch == branch);
    let chart = match tally {
        Some(tally) => Chart::of_findings(&tallies::series(&store.db, tally).await?, now()),
        None => None,
    };
    let newest = recent.iter().find(|(_, other)| *other == branch);
    let newer = newest.filter(|(it, _)| scan.as_ref().is_none_or(|shown| it.id > shown.id));
    let href = reader.at(&format!("{HOME}/{}", project.id));
    let listed = scan.as_ref().map(|it| it.id);
    let listing = match scan {
        Some(scan) => Some(list(reader, scan, tally, filter).await?),
        None => None,
    };
    let mut names = Vec::from_iter(branches.iter().take(SHOWN_BRANCHES).map(|it| &*it.branch));
    if !names.contains(&&*branch) {
        names.push(&branch);
    }
    let mut rows = Vec::new();
    for (scan, branch) in &recent {
        let open = match listing.as_ref().filter(|_| listed == Some(scan.id)) {
            Some(listing) => listing.tiles.iter().map(|it| it.1).sum(),
            None => search::count_open(store, scan).await?,
        };
        let (at, scan) = (Moment(scan.created_at), scan.clone().view()?);
        rows.push(Recent {
            scan,
            open,
            at,
            branch,
        });
    }
    let may_decide = reader
        .member
        .identity
        .scopes
        .contains(&Scope::FindingsWrite)
        && filter.criteria()?.status != Some(Status::Fixed);
    let mut frame = reader.visitor.frame(problem);
    if may_decide && listing.as_ref().is_some_and(|it| !it.findings.is_empty()) {
        frame.unsaved = None;
    }
    let frame = &frame;
    let page = Project {
        frame,
        title: words::title(project),
        href,
        filter,
        branch: &branch,
        branches: names,
        chart,
        listing,
        failure: newer.and_then(|(it, _)| it.failure.as_deref()),
        recent: rows,
        may_decide,
        draft,
    };
    super::show(frame, page)
}

pub(super) async fn find(reader: &Reader, id: &str) -> Result<project::Model> {
    let id = id.parse().unwrap_or_default();
    overview::project(&reader.app.store, reader.team_id(), id).await
}

/// The completed scan with this id, if it is of `project`.
pub(super) async fn scan_of(
    reader: &Reader,
    project: &project::Model,
    id: &str,
) -> Result<scan::Model> {
    let scan = scans::get(&reader.app.store, project.team_id, id).await?;
    match scan.project_id == project.id {
        true => scan.completed(),
        false => Err(Error::not_found("this project has no such scan")),
    }
}

/// The scan to list, and its branch: the one asked for, else the latest whole one of the branch
/// asked for, else of the leading branch, else the latest of any sort.
pub(super) async fn choose(
    reader: &Reader,
    project: &project::Model,
    filter: &Filter,
    branches: &[tally::Model],
    recent: &[(scan::Model, String)],
) -> Result<(Option<scan::Model>, String)> {
    let store = &reader.app.store;
    if let Some(id) = &filter.scan {
        let scan = scan_of(reader, project, id).await?;
        let branch = overview::branch_of(store, &scan).await?;
        return Ok((Some(scan), branch));
    }
    let is_asked = |it: &&tally::Model| filter.branch.as_deref() == Some(words::branch(&it.branch));
    if let Some(tally) = branches.iter().find(is_asked).or(branches.first()) {
        return Ok((overview::scan(store, tally).await?, tally.branch.clone()));
    }
    let completed = recent.iter().find(|(scan, _)| scan.report.is_some());
    let branch = completed.or(recent.first()).map(|it| it.1.clone());
    let scan = completed.map(|it| it.0.clone());
    Ok((scan, branch.unwrap_or_default()))
}

async fn list(
    reader: &Reader,
    row: scan::Model,
    tally: Option<&tally::Model>,
    filter: &Filter,
) -> Result<Listing> {
    let store = &reader.app.store;
    let page = filter.page.unwrap_or(1).max(1);
    let offset = u64::from(page - 1) * PAGE_ROWS;
    let window = [offset, PAGE_ROWS];
    let Found {
        findings,
        total,
        open,
    } = search::page(store, &row, &filter.criteria()?, window).await?;
    let tile = |(severity, count)| {
        let toggled = Some(severity).filter(|_| filter.severity != Some(severity));
        let query = filter.but(|it| it.severity = toggled).query();
        (severity, count, query)
    };
    let open = words::gravest_first(open);
    let turned = |page: u32| filter.but(|it| it.page = Some(page)).query();
    let scan = row.clone().view()?;
    let mut caveats = Vec::new();
    if tally.is_none_or(|tally| tally.scan_id != row.id) {
        let manifest = scans::shared_manifest(store, row.id).await?;
        let target = manifest.as_ref().map(|it| &it.target);
        let base = (scan.summary.as_ref()).and_then(|it| it.compared_with.as_ref());
        caveats.push(match (base, target) {
            (Some(base), _) => format!("This scan lists only what is new since {base}."),
            (None, Some(Target::Path(path))) => format!("This scan reports only on {path}."),
            _ => "This is not the branch's latest whole scan.".to_owned(),
        });
    }
    let sought = scan.coverage.as_ref().map_or(Kind::ALL, |it| &it.kinds);
    let unsought = Kind::ALL.iter().filter(|kind| !sought.contains(kind));
    caveats.extend(unsought.map(|kind| format!("This scan did not look for {kind} findings.")));
    let mut pinned = filter.but(|_| {}).pinned(&row);
    // A fixed finding is in an earlier scan than this.
    if filter.criteria()?.status == Some(Status::Fixed) {
        pinned.scan = None;
    }
    Ok(Listing {
        at: Moment(row.created_at),
        caveats,
        tiles: open.into_iter().map(tile).collect(),
        findings,
        query: pinned.query(),
        total,
        offset,
        previous: (page > 1).then(|| turned(page - 1)),
        next: (offset + PAGE_ROWS < total).then(|| turned(page + 1)),
        scan,
    })
}

impl Listing {
    fn has_sought_code(&self) -> bool {
        (self.scan.coverage.as_ref()).is_some_and(|it| it.kinds.contains(&Kind::Code))
    }

    /// In a first scan every finding is new, and saying so of each is noise.
    fn has_both_changes(&self) -> bool {
        (self.scan.summary.as_ref()).is_some_and(|it| it.new < it.total)
    }
}

/// A scan's findings in a few words. Where some are no longer open, it says how many are.
fn gist(Recent { scan, open, .. }: &Recent<'_>) -> String {
    let Some(summary) = &scan.summary else {
        return label(scan.state);
    };
    let mut parts = vec![match summary.compared_with {
        Some(_) => format!("Diff: {} new", summary.new),
        None => counted(summary.total as usize, "finding"),
    }];
    if summary.new > 0 && summary.compared_with.is_none() {
        parts.push(format!("{} new", summary.new));
    }
    parts.extend((*open < summary.total.into()).then(|| format!("{open} still open")));
    parts.extend((summary.fixed > 0).then(|| format!("{} fixed", summary.fixed)));
    let gaps = scan.coverage.as_ref().map_or(0, |it| it.gaps.len());
    parts.extend((gaps > 0).then(|| counted(gaps, "gap")));
    parts.join(", ")
}
