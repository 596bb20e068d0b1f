//! The dashboard: a team's projects, their findings, and what models cost.
//!
//! A handler learns who is reading only from [`Reader`]. Whatever a repository, a person or a model
//! wrote reaches a page through a template's escaping, and through nothing else.

mod bulk;
mod chart;
mod code;
mod filter;
mod finding;
pub(super) mod link;
mod local;
mod project;
mod projects;
mod routes;
mod selection;
mod spend;
mod syntax;
mod timeline;
mod words;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

pub use self::local::Dashboard;
use super::error::PageError;
use super::page::{self, Frame, Notice, Page};
use super::visitor::{Member, Visitor};
use super::{HOME, Shared};
use crate::app::App;
use crate::config::Deployment;
use crate::error::Error;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The pages, and the assets that all pages share.
pub(super) fn pages() -> Router<Shared> {
    let script = include_str!("../../../templates/dashboard/dashboard.js");
    let style = include_str!("../../../templates/dashboard/dashboard.css");
    Router::new()
        .route(link::PATH, get(link::enter))
        .route(HOME, get(projects::show))
        .route("/projects/{project}", get(project::show).post(bulk::decide))
        .route(
            "/projects/{project}/findings/{id}",
            get(finding::show).post(finding::decide),
        )
        .route("/projects/{project}/routes", get(routes::show))
        .route("/spend", get(spend::show))
        .route("/assets/dashboard.js", page::asset(page::SCRIPT, script))
        .route("/assets/dashboard.css", page::asset(page::STYLE, style))
        .merge(page::assets())
}

/// Someone who is signed in, or who came by a link.
struct Reader {
    visitor: Visitor,
    member: Member,
    app: Arc<App>,
}

impl Reader {
    /// Anyone else gets the way in, which leads on to `next`.
    async fn admit(visitor: Visitor, app: Arc<App>, next: &str) -> Result<Self, Box<Page>> {
        let Some(member) = visitor.reader().cloned() else {
            return Err(Box::new(way_in(&visitor, &app, next).await));
        };
        let admitted = app.throttle.admit(member.identity.team_id).await;
        admitted.map_err(|error| Box::new(Err(error.into())))?;
        Ok(Self {
            visitor,
            member,
            app,
        })
    }

    fn team_id(&self) -> i64 {
        self.member.identity.team_id
    }

    /// The address of a page of this site.
    fn at(&self, path: &str) -> String {
        format!("{}{path}", self.visitor.shared.site.prefix())
    }
}

impl FromRequestParts<Shared> for Reader {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, shared: &Shared) -> Result<Self, Response> {
        let visitor = Visitor::from_request_parts(parts, shared).await;
        let visitor = visitor.map_err(IntoResponse::into_response)?;
        let app = parts.extensions.get().cloned();
        let app = app.ok_or_else(|| PageError::from(Error::internal("the pages have no platform")));
        let app = app.map_err(IntoResponse::into_response)?;
        let next = parts.uri.path_and_query().map_or(HOME, |it| it.as_str());
        let admitted = Self::admit(visitor, app, next).await;
        admitted.map_err(|page| page.into_response())
    }
}

#[cfg_attr(not(feature = "server"), expect(unused_variables))]
async fn way_in(visitor: &Visitor, app: &App, next: &str) -> Page {
    if app.config.deployment == Deployment::Served {
        #[cfg(feature = "server")]
        return super::sign_in::ask(visitor, next).await;
    }
    let frame = &visitor.frame(None);
    let notice = frame.show(Notice {
        frame,
        is_good: false,
        title: "This browser needs a link",
        text: "Press Enter where goosy-mcp dashboard runs, and open the link that it prints.",
    });
    Ok((StatusCode::FORBIDDEN, notice?).into_response())
}

/// `path` with a request's own query.
fn with_query(path: &str, query: Option<&str>) -> String {
    query.map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"))
}

fn show(frame: &Frame<'_>, page: impl Template) -> Page {
    Ok(([(CONTENT_SECURITY_POLICY, POLICY)], frame.show(page)?).into_response())
}
