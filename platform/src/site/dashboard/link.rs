//! One-time links, which let a token's holder into the dashboard without a password.
//!
//! The browser gets the token's scopes and no more. It belongs to the token's family, so it is shut
//! out when that is revoked, and it can neither make a token nor approve a login.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequestParts as _, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use goosy_protocol::{DashboardLink, ErrorCode, LinkRequest};
use serde::Deserialize;
use url::form_urlencoded::Serializer;

use crate::accounts::tokens::Family;
use crate::api::caller::{self, Caller, ScanRead};
use crate::api::envelope::Failure;
use crate::app::App;
use crate::credential::Credential;
use crate::error::{Error, Result};
use crate::site::page::{Notice, Page};
use crate::site::visitor::Visitor;
use crate::site::{HOME, Shared, Site};
use crate::store::tokens::{self, TokenKind, live};
use crate::store::{Store, now, overview};

pub(super) const PATH: &str = "/enter";
const LIFETIME: Duration = Duration::from_secs(5 * 60);
const STAY: Duration = Duration::from_secs(12 * 3600);

#[derive(Deserialize)]
pub(super) struct Entry {
    #[serde(default)]
    code: String,
    project: Option<i64>,
    branch: Option<String>,
}

/// Makes a link that opens the dashboard in one browser, once, with this token's scopes.
#[utoipa::path(
    post, path = "/api/v1/dashboard/link", operation_id = "dashboard_link",
    security(("token" = ["scan:read"])),
    params(LinkRequest), responses((status = OK, body = DashboardLink), Failure)
)]
pub(in crate::site) async fn create(
    State(Shared { site, store }): State<Shared>,
    Extension(app): Extension<Arc<App>>,
    Query(request): Query<LinkRequest>,
    mut parts: Parts,
) -> Result<Json<DashboardLink>> {
    let caller = Caller::<ScanRead>::from_request_parts(&mut parts, &app).await?;
    let gone = || Error::new(ErrorCode::AuthRequired, "the token has just expired");
    let digest = caller::bearer(&parts).ok_or_else(gone)?.digest();
    let token = live(&store.db, digest, &[TokenKind::Ci, TokenKind::Access]).await?;
    let family = Family::from(token.ok_or_else(gone)?);
    let link = issue(&site, &store, &family, caller.team_id, &request);
    Ok(Json(link.await?))
}

pub(super) async fn issue(
    site: &Site,
    store: &Store,
    family: &Family,
    team_id: i64,
    request: &LinkRequest,
) -> Result<DashboardLink> {
    let project = match &request.project {
        Some(name) => overview::project_named(store, team_id, name).await?,
        None => None,
    };
    let code = family.issue(&store.db, TokenKind::Link, LIFETIME).await?;
    let mut pairs = vec![("code", code.expose().to_owned())];
    if let Some(id) = project {
        pairs.push(("project", id.to_string()));
        pairs.extend(request.branch.clone().map(|branch| ("branch", branch)));
    }
    let query = Serializer::new(String::new()).extend_pairs(pairs).finish();
    Ok(DashboardLink {
        url: format!("{}{PATH}?{query}", site.base()),
        expires_in: LIFETIME.as_secs(),
    })
}

pub(super) async fn enter(
    visitor: Visitor,
    Extension(app): Extension<Arc<App>>,
    Query(entry): Query<Entry>,
) -> Page {
    let mut page = entry
        .project
        .map_or(HOME.into(), |id| format!("{HOME}/{id}"));
    if let Some(branch) = &entry.branch {
        page += "?";
        page += &Serializer::new(String::new())
            .append_pair("branch", branch)
            .finish();
    }
    let onward = visitor.redirect(&page);
    let (store, code) = (&app.store, Credential::from(entry.code));
    // Any site can send a browser here, and so would choose whose name its user acts under.
    let offered = live(&store.db, code.digest(), &[TokenKind::Link]).await?;
    if (visitor.reader().zip(offered)).is_some_and(|(reader, link)| reader.id != link.user_id) {
        let frame = &visitor.frame(None);
        let notice = frame.show(Notice {
            frame,
            is_good: false,
            title: "This link is another user's",
            text: "To use it, sign out and open it again.",
        });
        return Ok((StatusCode::FORBIDDEN, notice?).into_response());
    }
    let Some(link) = tokens::take(&store.db, code.digest(), TokenKind::Link).await? else {
        if visitor.reader().is_some() {
            return Ok(onward.into_response());
        }
        let message = "this link has been used or has expired; `goosy-mcp dashboard` makes another";
        return Err(Error::new(ErrorCode::Forbidden, message).into());
    };
    // Someone who is signed in has more than the link gives.
    if visitor.member.is_some() {
        return Ok(onward.into_response());
    }
    let ends = tokens::end_of_family(&store.db, &link.family).await?;
    let left = ends.map(|at| Duration::from_secs((at - now()).try_into().unwrap_or_default()));
    let stay = left.map_or(STAY, |left| left.min(STAY));
    let family = Family::from(link);
    let cookie = visitor.admit(&family, TokenKind::Guest, stay);
    Ok(([cookie.await?], onward).into_response())
}
