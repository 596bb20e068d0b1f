//! The page that lists a team's projects, the worst first.

use std::cmp::Reverse;
use std::collections::HashMap;

use askama::Template;
use goosy_protocol::{Kind, Severity, State};

use super::Reader;
use super::words::{self, Moment};
use crate::error::Error;
use crate::site::HOME;
use crate::site::page::{Frame, Page};
use crate::store::overview;

#[derive(Template)]
#[template(path = "dashboard/projects.html")]
struct Projects<'a> {
    frame: &'a Frame<'a>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    href: String,
    title: &'a str,
    branch: &'a str,
    /// Absent where no scan was of the whole workspace.
    counts: Option<Vec<(Severity, u64)>>,
    scanned: Moment,
    /// Why the counts are not the whole truth.
    caveat: Option<&'static str>,
    /// The kinds that the counts say nothing of.
    unsought: Vec<&'static str>,
}

pub(super) async fn show(reader: Reader) -> Page {
    let (store, team_id) = (&reader.app.store, reader.team_id());
    let projects = overview::projects(store, team_id).await?;
    let activity = overview::activity(store, team_id).await?;
    let branches = overview::branches(store, team_id, None).await?;
    // Reversed, so that each project keeps its first.
    let leading = branches.iter().rev().map(|it| (it.project_id, it));
    let leading: HashMap<_, _> = leading.collect();
    let mut rows = Vec::new();
    for project in &projects {
        let (tally, last) = (leading.get(&project.id), activity.get(&project.id));
        let Some(scanned) = tally.map(|it| it.scanned_at).or(last.map(|it| it.1)) else {
            continue;
        };
        let counts = tally.map(|it| serde_json::from_str(&it.counts)).transpose();
        let has_failed = last.is_some_and(|(state, _)| state == State::Failed.as_str());
        let has_gaps = tally.is_some_and(|it| it.has_gaps);
        let is_unsought = |kind: &&Kind| tally.is_some_and(|it| !it.sought(**kind));
        let unsought = Kind::ALL.iter().filter(is_unsought);
        rows.push(Row {
            href: reader.at(&format!("{HOME}/{}", project.id)),
            title: words::title(project),
            branch: tally.map_or("", |it| &it.branch),
            counts: counts.map_err(Error::from)?.map(words::gravest_first),
            scanned: Moment(scanned),
            caveat: (has_failed.then_some("Last scan failed")).or(has_gaps.then_some("Incomplete")),
            unsought: unsought.map(|kind| kind.as_str()).collect(),
        });
    }
    rows.sort_by_cached_key(|row| (Reverse(row.counts.clone()), row.title));
    let frame = &reader.visitor.frame(None);
    super::show(frame, Projects { frame, rows })
}
