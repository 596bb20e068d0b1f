//! Signing in and out. A page that needs a member shows this form in its own place.

use std::time::Duration;

use askama::Template;
use axum::body::Bytes;
use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use goosy_protocol::ErrorCode;
use serde::{Deserialize, Serialize};

use super::page::{Frame, Page};
use super::peer::Peer;
use super::visitor::{Posted, Visitor};
use super::{Shared, Site};
use crate::accounts::attempts::{self, Limit};
use crate::accounts::oidc::Provider;
use crate::accounts::{passwords, users};
use crate::credential::{Credential, random_hex};
use crate::error::{Error, Result};
use crate::store::tables::user;

pub(super) const CALLBACK: &str = "/sign-in/oidc/callback";
/// Holds a flow's secret, and then the page to return to.
const FLOW: &str = "goosy_oidc";
/// With the flow's secret, a page's address must fit in a cookie.
const MAX_NEXT_BYTES: usize = 3000;
const FLOW_LIFETIME: Duration = Duration::from_secs(10 * 60);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    frame: &'a Frame<'a>,
    next: &'a str,
    name: &'a str,
    provider: Option<String>,
    has_local_users: bool,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    name: String,
    password: String,
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub(super) struct Destination {
    #[serde(default)]
    next: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Callback {
    #[serde(default)]
    state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
}

/// The form, which leads on to `next`.
pub(super) async fn ask(visitor: &Visitor, next: &str) -> Page {
    form(visitor, next, "", None).await
}

pub(super) async fn with_password(peer: Peer, Posted(visitor, given): Posted<Credentials>) -> Page {
    let (store, network) = (&visitor.shared.store, peer.network());
    match passwords::verify(store, &given.name, given.password.into(), &network).await {
        Ok(user) => enter(&visitor, &user, &given.next).await,
        Err(error) => form(&visitor, &given.next, &given.name, Some(error)).await,
    }
}

pub(super) async fn to_provider(
    visitor: Visitor,
    peer: Peer,
    Query(Destination { next }): Query<Destination>,
) -> Page {
    let Shared { site, store } = &visitor.shared;
    let flow = Credential::from(random_hex::<32>());
    let url = async {
        attempts::take(store, &Limit::starts("sign-in", &peer.network())).await?;
        site.provider()?.authorization(&flow, site.callback()).await
    };
    match url.await {
        Ok(url) => {
            let value = format!("{}{}", flow.expose(), local(&next));
            let cookie = site.set_cookie(FLOW, &value, FLOW_LIFETIME);
            Ok(([cookie], Redirect::to(url.as_str())).into_response())
        }
        Err(error) => form(&visitor, &next, "", Some(error)).await,
    }
}

/// A form that another site posts comes without the flow's cookie, so the browser is sent on to ask
/// again with it. Nothing else is done here, and nothing else in the form is believed.
pub(super) async fn from_providers_form(visitor: Visitor, form: Bytes) -> Redirect {
    let callback: Callback = serde_html_form::from_bytes(&form).unwrap_or_default();
    let query = serde_html_form::to_string(callback).unwrap_or_default();
    visitor.redirect(&format!("{CALLBACK}?{query}"))
}

pub(super) async fn from_provider(
    visitor: Visitor,
    peer: Peer,
    headers: HeaderMap,
    Query(Callback { state, code }): Query<Callback>,
) -> Page {
    let Shared { site, store } = &visitor.shared;
    let cookie = site.cookie(&headers, FLOW).unwrap_or_default();
    let (flow, next) = cookie.split_at(cookie.find('/').unwrap_or_default());
    let refused = |message| Error::new(ErrorCode::Forbidden, message);
    let user = async {
        let provider = site.provider()?;
        if flow.is_empty() {
            return Err(refused(
                "this sign-in has expired, or was not started in this browser; start again",
            ));
        }
        let code = code.ok_or_else(|| refused("the provider did not sign you in"))?;
        attempts::take(store, &Limit::starts("callback", &peer.network())).await?;
        let flow = Credential::from(flow.to_owned());
        let person = provider
            .identify(&flow, &state, code, site.callback())
            .await?;
        users::of_provider(store, &person, provider.team.as_deref()).await
    };
    let page = match user.await {
        Ok(user) => enter(&visitor, &user, next).await?,
        Err(error) => form(&visitor, next, "", Some(error)).await?,
    };
    let spent = site.set_cookie(FLOW, "", Duration::ZERO);
    Ok((AppendHeaders([spent]), page).into_response())
}

pub(super) async fn sign_out(Posted(visitor, Destination { next }): Posted<Destination>) -> Page {
    Ok(([visitor.sign_out().await?], visitor.redirect(local(&next))).into_response())
}

async fn enter(visitor: &Visitor, user: &user::Model, next: &str) -> Page {
    tracing::info!(user = user.name, "signed in");
    Ok((
        [visitor.sign_in(user.id).await?],
        visitor.redirect(local(next)),
    )
        .into_response())
}

async fn form(visitor: &Visitor, next: &str, name: &str, problem: Option<Error>) -> Page {
    let Shared { site, store } = &visitor.shared;
    let has_local_users = crate::store::users::any_has_password(store).await?;
    let frame = &visitor.frame(problem);
    let page = frame.show(SignIn {
        frame,
        next: local(next),
        name,
        provider: site.provider.as_ref().map(Provider::label),
        has_local_users,
    })?;
    Ok((visitor.first_cookie(), page).into_response())
}

/// `next`, if it can only be a page of this site.
fn local(next: &str) -> &str {
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"/?=_-&%+.*~:,@!$()[]".contains(byte);
    match next.as_bytes() {
        [b'/', b'a'..=b'z', rest @ ..]
            if rest.len() < MAX_NEXT_BYTES && rest.iter().all(is_plain) =>
        {
            next
        }
        _ => super::HOME,
    }
}

impl Site {
    fn provider(&self) -> Result<&Provider> {
        let provider = self.provider.as_ref();
        provider.ok_or_else(|| Error::not_found("this platform has no OpenID Connect provider"))
    }

    fn callback(&self) -> String {
        format!("{}{CALLBACK}", self.base())
    }
}
