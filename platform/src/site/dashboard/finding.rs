//! One finding's page: its path through the code, its fix, its history, and deciding on it.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, RawQuery};
use axum::response::{IntoResponse, Redirect};
use goosy_protocol::{
    ErrorCode, Finding, Fix, FixRequest, Memory, Rule, Scope, Status, StatusRequest,
};

use super::code::{self, Panel};
use super::filter::Filter;
use super::project::{self, PAGE_ROWS};
use super::timeline::{self, Happening};
use super::words::{self, label};
use super::{Reader, with_query};
use crate::app::App;
use crate::error::{Error, Result};
use crate::findings::history::Sighting;
use crate::findings::search;
use crate::findings::{explain, rules};
use crate::site::HOME;
use crate::site::page::{Frame, Page};
use crate::site::visitor::Posted;
use crate::store::tables::{self, scan};
use crate::store::{findings, overview};

#[derive(Template)]
#[template(path = "dashboard/finding.html")]
struct Detail<'a> {
    frame: &'a Frame<'a>,
    project: &'a str,
    finding: &'a Finding,
    rule: &'a Rule,
    references: Vec<String>,
    panels: Vec<Panel<'a>>,
    /// Absent until it is asked for.
    fix: Option<Result<Fix, String>>,
    /// Dismissals that are only a hint.
    alike: Vec<&'a Memory>,
    timeline: Vec<Happening>,
    choices: Vec<Status>,
    may_decide: bool,
    /// What was refused, so that it need not be typed again.
    draft: Option<StatusRequest>,
    places: Places,
}

/// Where the page's links and forms lead.
struct Places {
    own: String,
    fix: String,
    list: String,
    /// Where the branch has a later scan: this finding in it, or else its list.
    latest: Option<String>,
    previous: Option<String>,
    next: Option<String>,
    position: usize,
    total: usize,
}

/// What an address names.
struct Subject {
    project: tables::project::Model,
    scan: scan::Model,
    finding: Finding,
    /// In the scan's own order.
    position: i64,
    filter: Filter,
}

pub(super) async fn show(
    reader: Reader,
    Path(ids): Path<(String, String)>,
    RawQuery(query): RawQuery,
) -> Page {
    let subject = Subject::find(&reader, &ids, query.as_deref()).await?;
    page(&reader, &subject, None).await
}

pub(super) async fn decide(
    Extension(app): Extension<Arc<App>>,
    Path(ids): Path<(String, String)>,
    RawQuery(query): RawQuery,
    Posted(visitor, request): Posted<StatusRequest>,
) -> Page {
    let path = format!("{HOME}/{}/findings/{}", ids.0, ids.1);
    let typed = visitor.typed.clone();
    let answer = match Reader::admit(visitor, app, &with_query(&path, query.as_deref())).await {
        Ok(reader) => update(reader, ids, query, request).await,
        Err(way_in) => *way_in,
    };
    answer.map_err(|failure| failure.keeping(typed))
}

async fn update(
    reader: Reader,
    ids: (String, String),
    query: Option<String>,
    mut request: StatusRequest,
) -> Page {
    reader.member.identity.require(&[Scope::FindingsWrite])?;
    let (store, subject) = (
        &reader.app.store,
        Subject::find(&reader, &ids, query.as_deref()).await?,
    );
    request.reason = request.reason.replace("\r\n", "\n");
    let sighting = Sighting::of(store, &subject.scan, &subject.finding).await?;
    let updated = sighting.update(store, reader.member.id, request.clone());
    match updated.await {
        Ok(_) => {
            let own = subject.href(&reader, subject.finding.id.as_str());
            Ok(Redirect::to(&own).into_response())
        }
        Err(error) => page(&reader, &subject, Some((request, error))).await,
    }
}

async fn page(reader: &Reader, subject: &Subject, refused: Option<(StatusRequest, Error)>) -> Page {
    let (store, Subject { scan, finding, .. }) = (&reader.app.store, subject);
    let (sighting, texts) = Sighting::with_code(store, scan, finding).await?;
    let history = &sighting.history(store).await?;
    let is_proven = (history.verifications.iter()).any(|it| it.current && it.what.proves());
    let needs_proof = |status: &Status| matches!(status, Status::Verified | Status::Confirmed);
    let choices = finding.status.next().iter().copied();
    let rule = &rules::of(finding);
    let fix = match subject.filter.fix {
        Some(true) => Some(fix(reader, subject).await.map_err(Error::told_to_anyone)),
        _ => None,
    };
    let (draft, problem) = refused.unzip();
    let mut frame = reader.visitor.frame(problem);
    // Where there is a form, that has the text.
    if !finding.status.next().is_empty() {
        frame.unsaved = None;
    }
    let frame = &frame;
    let page = Detail {
        frame,
        project: words::title(&subject.project),
        finding,
        rule,
        references: explain::references(finding, rule),
        panels: code::panels(finding, &texts),
        fix,
        alike: history.memories.iter().filter(|it| !it.applies).collect(),
        timeline: timeline::of(history),
        choices: choices.filter(|it| is_proven || !needs_proof(it)).collect(),
        may_decide: (reader.member.identity.scopes).contains(&Scope::FindingsWrite),
        draft,
        places: subject.places(reader).await?,
    };
    super::show(frame, page)
}

async fn fix(reader: &Reader, Subject { scan, finding, .. }: &Subject) -> Result<Fix> {
    reader.member.identity.require(&[Scope::PatchWrite])?;
    let as_scanned = FixRequest::default();
    crate::fix::fix(&reader.app.fixer(), scan, finding.clone(), as_scanned, None).await
}

impl Subject {
    async fn find(reader: &Reader, ids: &(String, String), query: Option<&str>) -> Result<Self> {
        let (store, filter, id) = (&reader.app.store, Filter::parse(query)?, &ids.1);
        let project = project::find(reader, &ids.0).await?;
        if id.contains('\0') {
            return Err(Error::not_found("this project has no such finding"));
        }
        let scan = match &filter.scan {
            Some(scan_id) => project::scan_of(reader, &project, scan_id).await?,
            None => {
                let (caller, name) = (&reader.member.identity, Some(&*project.name));
                findings::latest_scan_with(store, caller, id, name, None).await?
            }
        };
        let row = findings::get(&store.db, &scan, id).await?;
        Ok(Self {
            finding: row.view()?,
            position: row.position,
            filter: filter.pinned(&scan),
            project,
            scan,
        })
    }

    fn href(&self, reader: &Reader, id: &str) -> String {
        let (project, query) = (self.project.id, self.filter.but(|_| {}).query());
        reader.at(&format!("{HOME}/{project}/findings/{id}{query}"))
    }

    async fn latest(&self, reader: &Reader) -> Result<Option<String>> {
        let (store, project) = (&reader.app.store, &self.project);
        let branch = overview::branch_of(store, &self.scan).await?;
        let branches = overview::branches(store, project.team_id, Some(project.id)).await?;
        let is_later =
            |it: &&tables::tally::Model| it.branch == branch && it.scan_id > self.scan.id;
        let Some(tally) = branches.iter().find(is_later) else {
            return Ok(None);
        };
        let Some(scan) = overview::scan(store, tally).await? else {
            return Ok(None);
        };
        let (id, query) = (
            self.finding.id.as_str(),
            Filter::default().pinned(&scan).query(),
        );
        let page = match findings::get(&store.db, &scan, id).await {
            Ok(_) => format!("/findings/{id}"),
            Err(error) if error.0.code == ErrorCode::NotFound => String::new(),
            Err(error) => return Err(error),
        };
        Ok(Some(
            reader.at(&format!("{HOME}/{}{page}{query}", project.id)),
        ))
    }

    async fn places(&self, reader: &Reader) -> Result<Places> {
        let (own, criteria) = (self.finding.id.as_str(), self.filter.criteria()?);
        let place = search::place(&reader.app.store, &self.scan, &criteria, self.position).await?;
        let page = Some(place.index as u32 / PAGE_ROWS as u32 + 1).filter(|page| *page > 1);
        let list = self.filter.but(|it| it.page = page).query();
        Ok(Places {
            own: self.href(reader, own),
            fix: format!("{}&fix=true#fix", self.href(reader, own)),
            list: reader.at(&format!("{HOME}/{}{list}#{own}", self.project.id)),
            latest: self.latest(reader).await?,
            previous: place.previous.map(|id| self.href(reader, &id)),
            next: place.next.map(|id| self.href(reader, &id)),
            position: place.index + 1,
            total: place.total,
        })
    }
}

/// A line of a diff, with its class.
fn diff_lines(diff: &str) -> impl Iterator<Item = (&'static str, &str)> {
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b' ') => "",
        _ => "hunk",
    };
    diff.lines().skip(2).map(move |line| (class(line), line))
}

/// What choosing a status means.
fn meaning(status: Status) -> &'static str {
    match status {
        Status::New => "Reopen it, with nothing decided",
        Status::Triaged => "Looked at; it stays open",
        Status::Verified => "A proof of concept reproduced it",
        Status::Confirmed => "Accept that proof",
        Status::FalsePositive => "No flaw, until its code changes",
        Status::Suppressed => "Accept the risk; it fails no build",
        Status::Fixed => "Gone from the default branch",
    }
}
