//! The browser behind a request: its cookie, who is signed in, and whether a form is its own.
//!
//! Every visitor has one random cookie, from which the forms' CSRF token derives. Signing in
//! replaces it with one that the store knows, so a value planted earlier is worth nothing.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, HeaderName, SET_COOKIE};
use axum::http::request::Parts;
use cookie::{Cookie, SameSite};
use goosy_protocol::{ErrorCode, Scope};
use sea_orm::DatabaseTransaction;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::PageError;
use super::{Shared, Site};
use crate::accounts::tokens::Family;
use crate::credential::{Credential, random_hex};
use crate::error::{Error, Result};
use crate::identity::{Identity, split_scopes};
use crate::store::tokens::{self, TokenKind, live};
use crate::store::{audit, seconds, users};

const SESSION: &str = "goosy_session";
const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);
const BROWSERS: [TokenKind; 2] = [TokenKind::Session, TokenKind::Guest];
const CSRF: &str = "goosy form token";

pub(super) type SetCookie = (HeaderName, String);

pub(super) struct Visitor {
    pub(super) shared: Shared,
    /// Someone who signed in.
    pub(super) member: Option<Member>,
    /// Someone who came by a link.
    guest: Option<Member>,
    cookie: Credential,
    /// Whether the browser has yet to be given `cookie`.
    is_new: bool,
    /// The reason in the form that it posts, for a page that refuses the form to give back.
    pub(super) typed: Option<String>,
}

#[derive(Clone)]
pub(super) struct Member {
    pub(crate) id: i64,
    pub(super) name: String,
    pub(super) team: String,
    pub(super) identity: Identity,
}

/// A form that one of this site's pages gave to this visitor.
pub(super) struct Posted<T>(pub(super) Visitor, pub(super) T);

impl Member {
    /// Whether it is the owner of an embedded platform, which has no accounts.
    pub(super) fn is_local(&self) -> bool {
        self.name == users::LOCAL
    }
}

impl Visitor {
    /// Whoever may read the dashboard.
    pub(super) fn reader(&self) -> Option<&Member> {
        self.member.as_ref().or(self.guest.as_ref())
    }

    pub(super) fn csrf_token(&self) -> String {
        self.cookie.derive(CSRF)
    }

    /// For a form to show later that this browser was shown `subject`.
    #[cfg(feature = "server")]
    pub(super) fn receipt(&self, subject: &str) -> String {
        let keyed = format!("{} {subject}", self.cookie.expose());
        Credential::from(keyed).derive("goosy form receipt")
    }

    /// What a page with a form must send to a first visitor.
    pub(super) fn first_cookie(&self) -> Option<[SetCookie; 1]> {
        let site = &self.shared.site;
        self.is_new
            .then(|| [site.set_cookie(SESSION, self.cookie.expose(), SESSION_LIFETIME)])
    }

    pub(super) async fn sign_in(&self, user_id: i64) -> Result<SetCookie> {
        let session = Family::new(user_id, "browser", &[]);
        self.admit(&session, TokenKind::Session, SESSION_LIFETIME)
            .await
    }

    /// Starts a session of `family`, in place of any that the browser has.
    pub(crate) async fn admit(
        &self,
        family: &Family,
        kind: TokenKind,
        stay: Duration,
    ) -> Result<SetCookie> {
        let Shared { site, store } = &self.shared;
        let action = match kind {
            TokenKind::Guest => "session.link",
            _ => "session.start",
        };
        let txn = store.write().await?;
        self.end_session(&txn).await?;
        let cookie = family.issue(&txn, kind, stay).await?;
        audit::record(&txn, Some(family.user_id), action, &family.id).await?;
        txn.commit().await?;
        Ok(site.set_cookie(SESSION, cookie.expose(), stay))
    }

    pub(super) async fn sign_out(&self) -> Result<SetCookie> {
        // A stranger has no session, and gets no lock.
        if self.reader().is_some() {
            let txn = self.shared.store.write().await?;
            self.end_session(&txn).await?;
            txn.commit().await?;
        }
        Ok(self.shared.site.set_cookie(SESSION, "", Duration::ZERO))
    }

    /// Ends the cookie alone: a guest's family is that of a login, which goes on.
    async fn end_session(&self, txn: &DatabaseTransaction) -> Result<()> {
        for kind in BROWSERS {
            if let Some(ended) = tokens::take(txn, self.cookie.digest(), kind).await? {
                audit::record(txn, Some(ended.user_id), "session.end", ended.family).await?;
            }
        }
        Ok(())
    }
}

impl FromRequestParts<Shared> for Visitor {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, shared: &Shared) -> Result<Self, PageError> {
        let sent = shared.site.cookie(&parts.headers, SESSION);
        let is_new = sent.is_none();
        let cookie = Credential::from(sent.unwrap_or_else(random_hex::<32>));
        let (mut member, mut guest) = (None, None);
        if let Some(token) = live(&shared.store.db, cookie.digest(), &BROWSERS).await? {
            let (user, team) = users::with_team(&shared.store, token.user_id).await?;
            let (seat, scopes) = match token.kind == TokenKind::Guest.as_str() {
                true => (
                    &mut guest,
                    split_scopes(&token.scopes).map_err(Error::from)?,
                ),
                false => (&mut member, Scope::ALL.to_vec()),
            };
            *seat = (!user.disabled).then_some(Member {
                id: user.id,
                name: user.name,
                team: team.name,
                identity: Identity {
                    user_id: user.id,
                    team_id: team.id,
                    scopes,
                    expires_at: Some(token.expires_at),
                },
            });
        }
        Ok(Self {
            shared: shared.clone(),
            member,
            guest,
            cookie,
            is_new,
            typed: None,
        })
    }
}

impl<T: DeserializeOwned> FromRequest<Shared> for Posted<T> {
    type Rejection = PageError;

    async fn from_request(request: Request, shared: &Shared) -> Result<Self, PageError> {
        #[derive(Deserialize)]
        struct Guard {
            csrf: String,
        }
        #[derive(Deserialize)]
        struct Typed {
            reason: String,
        }
        let (mut parts, body) = request.into_parts();
        let mut visitor = Visitor::from_request_parts(&mut parts, shared).await?;
        // Another port of this host can read or plant the cookie, but cannot forge this header.
        let sender = parts.headers.get("sec-fetch-site");
        let is_ours = sender.is_none_or(|sender| sender == "same-origin" || sender == "none");
        let body = Bytes::from_request(Request::from_parts(parts, body), shared).await;
        let body = body.map_err(|_| Error::too_large("the form is too large"))?;
        // Another site's words are not shown as the visitor's own.
        let typed = serde_html_form::from_bytes::<Typed>(&body)
            .ok()
            .filter(|_| is_ours);
        visitor.typed = typed.map(|it| it.reason).filter(|it| !it.trim().is_empty());
        let refuse = |error: Error| PageError::from(error).keeping(visitor.typed.clone());
        let guard = serde_html_form::from_bytes::<Guard>(&body);
        if !(is_ours && guard.is_ok_and(|guard| visitor.cookie.derives(CSRF, &guard.csrf))) {
            let base = shared.site.base();
            let message = format!(
                "this form has expired or came from another site; open {base} and try again, with cookies allowed"
            );
            return Err(refuse(Error::new(ErrorCode::Forbidden, message)));
        }
        let fields = serde_html_form::from_bytes(&body);
        let fields = fields
            .map_err(|why| refuse(Error::invalid(format!("the form is not valid: {why}"))))?;
        Ok(Self(visitor, fields))
    }
}

impl Site {
    pub(super) fn cookie(&self, headers: &HeaderMap, name: &str) -> Option<String> {
        let name = self.cookie_name(name);
        let lines = headers.get_all(COOKIE).iter();
        // Lossy, since other programs on the same host may set any bytes.
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
        let cookie = cookies.find(|cookie| cookie.name() == name && !cookie.value().is_empty())?;
        Some(cookie.value().to_owned())
    }

    /// `Lax`, since a link from a terminal or from the provider must arrive with its cookie.
    pub(super) fn set_cookie(&self, name: &str, value: &str, lifetime: Duration) -> SetCookie {
        // A `__Host-` cookie must have the root as its path.
        let path = Some(self.prefix()).filter(|path| !path.is_empty() && !self.is_secure());
        let cookie = Cookie::build((self.cookie_name(name), value))
            .path(path.unwrap_or("/"))
            .http_only(true)
            .secure(self.is_secure())
            .same_site(SameSite::Lax)
            .max_age(cookie::time::Duration::seconds(seconds(lifetime)));
        (SET_COOKIE, cookie.to_string())
    }

    /// With `__Host-`, no sibling domain and no plain-HTTP answer can set it.
    fn cookie_name(&self, name: &str) -> String {
        format!("{}{name}", if self.is_secure() { "__Host-" } else { "" })
    }
}
