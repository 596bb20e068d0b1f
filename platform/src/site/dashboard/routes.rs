//! A project's routes, and what guards each.

use askama::Template;
use axum::extract::{Path, RawQuery};
use goosy_protocol::{Authentication, Gap, Route, Target, counted};

use super::Reader;
use super::filter::Filter;
use super::project::{self, PAGE_ROWS, RECENT_SCANS};
use super::words::{self, Moment, label};
use crate::error::Error;
use crate::site::HOME;
use crate::site::page::{Frame, Page};
use crate::store::routes::{self, RouteTable};
use crate::store::{overview, scans};

#[derive(Template)]
#[template(path = "dashboard/routes.html")]
struct Routes<'a> {
    frame: &'a Frame<'a>,
    title: &'a str,
    /// The project's page.
    href: String,
    filter: &'a Filter,
    branch: &'a str,
    at: Moment,
    /// The path that the scan was limited to.
    within: Option<String>,
    gaps: Vec<Gap>,
    /// Those on this page.
    routes: Vec<Route>,
    offset: usize,
    total: usize,
    previous: Option<String>,
    next: Option<String>,
}

pub(super) async fn show(
    reader: Reader,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
) -> Page {
    let filter = &Filter::parse(query.as_deref())?;
    let (store, project) = (&reader.app.store, &project::find(&reader, &id).await?);
    let branches = overview::branches(store, project.team_id, Some(project.id)).await?;
    let recent = overview::recent_scans(store, project, RECENT_SCANS).await?;
    let (scan, branch) = project::choose(&reader, project, filter, &branches, &recent).await?;
    let scan = scan.ok_or_else(|| {
        Error::not_found("no completed scan of this branch is kept; run `goosy-mcp scan`")
    })?;
    let RouteTable { mut routes, gaps } = routes::table(store, &scan).await?;
    let manifest = scans::shared_manifest(store, scan.id).await?;
    routes.retain(|route| matches(filter, route));

    let page = filter.page.unwrap_or(1).max(1);
    let (rows, total) = (PAGE_ROWS as usize, routes.len());
    let offset = (page as usize - 1).saturating_mul(rows);
    let turned = |page: u32| filter.but(|it| it.page = Some(page)).query();
    let frame = &reader.visitor.frame(None);
    let page = Routes {
        frame,
        title: words::title(project),
        href: reader.at(&format!("{HOME}/{}", project.id)),
        filter,
        branch: &branch,
        at: Moment(scan.created_at),
        within: manifest.and_then(|it| match &it.target {
            Target::Path(path) => Some(path.to_string()),
            Target::Workspace | Target::Snippet => None,
        }),
        gaps,
        routes: routes.into_iter().skip(offset).take(rows).collect(),
        offset,
        total,
        previous: (page > 1).then(|| turned(page - 1)),
        next: (offset.saturating_add(rows) < total).then(|| turned(page + 1)),
    };
    super::show(frame, page)
}

/// Each word of the search must be in something that the route's row shows.
fn matches(filter: &Filter, route: &Route) -> bool {
    let checks = Vec::from_iter(route.checks.iter().map(|it| it.kind.as_str()));
    let row = format!(
        "{} {} {}:{} {} {} {}",
        route.called_by(),
        route.route,
        route.path,
        route.line,
        route.symbol,
        checks.join(" "),
        route.reaches.join(" "),
    );
    let (row, words) = (row.to_lowercase(), filter.words().to_lowercase());
    (filter.authentication).is_none_or(|asked| asked == route.authentication)
        && words.split_whitespace().all(|word| row.contains(word))
}
