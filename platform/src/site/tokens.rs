//! The page on which a person makes CI tokens, and revokes those and their logins.

use askama::Template;
use axum::response::{IntoResponse, Redirect};
use goosy_protocol::Scope;
use serde::Deserialize;

use super::page::{Frame, Page, Power};
use super::sign_in;
use super::visitor::{Posted, Visitor};
use crate::accounts::tokens::{self, DAY, day};
use crate::credential::{Credential, random_hex};
use crate::error::Error;
use crate::store::tables::token;
use crate::store::tokens::{TokenKind, list};

const PATH: &str = "/tokens";

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens<'a> {
    frame: &'a Frame<'a>,
    api_base: &'a str,
    /// Shown this once.
    created: Option<Credential>,
    draft: Draft,
    nonce: String,
    powers: Vec<Power>,
    ci: Vec<Row>,
    logins: Vec<Row>,
}

struct Row {
    id: String,
    name: String,
    scopes: String,
    used: String,
    expires: String,
}

#[derive(Deserialize)]
pub(super) struct Draft {
    name: String,
    days: u32,
    /// Tells one showing of the form from the next, so that a reload is known.
    nonce: Option<String>,
    #[serde(default, rename = "scope")]
    scopes: Vec<Scope>,
}

#[derive(Deserialize)]
pub(super) struct Revocation {
    id: String,
}

pub(super) async fn home(visitor: Visitor) -> Redirect {
    visitor.redirect(super::HOME)
}

pub(super) async fn show(visitor: Visitor) -> Page {
    page(&visitor, Draft::default(), None, None).await
}

pub(super) async fn create(Posted(visitor, draft): Posted<Draft>) -> Page {
    let Some(member) = &visitor.member else {
        return sign_in::ask(&visitor, PATH).await;
    };
    let (store, lifetime) = (&visitor.shared.store, DAY * draft.days);
    let id = draft.nonce.as_ref().map(|nonce| {
        let hash = blake3::hash(format!("{} {nonce}", member.id).as_bytes());
        hash.to_hex()[..16].to_owned()
    });
    match tokens::create(store, member.id, &draft.name, &draft.scopes, lifetime, id).await {
        Ok(token) => {
            tracing::info!(user = member.name, "a CI token was created");
            page(&visitor, Draft::default(), Some(token), None).await
        }
        Err(error) => page(&visitor, draft, None, Some(error)).await,
    }
}

pub(super) async fn revoke(Posted(visitor, Revocation { id }): Posted<Revocation>) -> Page {
    if let Some(member) = &visitor.member
        && tokens::revoke(&visitor.shared.store.db, &id, Some(member.id)).await?
    {
        tracing::info!(user = member.name, id, "a token was revoked");
    }
    Ok(visitor.redirect(PATH).into_response())
}

async fn page(
    visitor: &Visitor,
    draft: Draft,
    created: Option<Credential>,
    problem: Option<Error>,
) -> Page {
    let Some(member) = &visitor.member else {
        return sign_in::ask(visitor, PATH).await;
    };
    let all = list(&visitor.shared.store, Some(member.id)).await?;
    let (ci, logins): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|token| token.kind == TokenKind::Ci.as_str());
    let frame = &visitor.frame(problem);
    frame.show(Tokens {
        frame,
        api_base: visitor.shared.site.base(),
        created,
        draft,
        nonce: random_hex::<16>(),
        powers: Scope::ALL.iter().copied().map(Power::from).collect(),
        ci: ci.into_iter().map(Row::from).collect(),
        logins: logins.into_iter().map(Row::from).collect(),
    })
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            name: String::new(),
            days: 90,
            nonce: None,
            scopes: vec![Scope::ScanRead, Scope::ScanWrite],
        }
    }
}

impl From<token::Model> for Row {
    fn from(token: token::Model) -> Self {
        Self {
            used: tokens::last_use(&token).map_or("never".to_owned(), day),
            expires: day(token.expires_at),
            id: token.family,
            name: token.name,
            scopes: token.scopes,
        }
    }
}
