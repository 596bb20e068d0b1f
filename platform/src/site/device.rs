//! The page on which a person approves or denies a client's login.

use askama::Template;
use axum::extract::Query;
use serde::Deserialize;

use super::page::{Frame, Notice, Page, Power};
use super::peer::Peer;
use super::sign_in;
use super::visitor::{Member, Posted, Visitor};
use crate::accounts::device::{self, UserCode};
use crate::error::Error;
use crate::identity::split_scopes;

#[derive(Template)]
#[template(path = "device_code.html")]
struct Entry<'a> {
    frame: &'a Frame<'a>,
    typed: &'a str,
}

#[derive(Template)]
#[template(path = "device_approval.html")]
struct Approval<'a> {
    frame: &'a Frame<'a>,
    member: &'a Member,
    code: UserCode,
    receipt: String,
    powers: Vec<Power>,
    requester: &'a str,
    /// Usual on a remote machine, and also the mark of a phishing link.
    is_elsewhere: bool,
}

#[derive(Deserialize)]
pub(super) struct Typed {
    #[serde(default)]
    user_code: String,
}

#[derive(Deserialize)]
pub(super) struct Decision {
    user_code: String,
    decision: Choice,
    #[serde(default)]
    receipt: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approve,
    Deny,
}

/// Changes nothing, even with a code: only a posted form decides.
pub(super) async fn show(
    visitor: Visitor,
    peer: Peer,
    Query(Typed { user_code }): Query<Typed>,
) -> Page {
    let Some(member) = &visitor.member else {
        return sign_in_first(&visitor, &user_code).await;
    };
    if user_code.is_empty() {
        return entry(&visitor, "", None);
    }
    let found = async {
        let code = UserCode::parse(&user_code)?;
        let grant = device::find(&visitor.shared.store, member.id, &code).await?;
        Ok((code, split_scopes(&grant.scopes)?, grant.requester))
    };
    let (code, scopes, requester) = match found.await {
        Ok(found) => found,
        Err(error) => return entry(&visitor, &user_code, Some(error)),
    };
    let frame = &visitor.frame(None);
    frame.show(Approval {
        frame,
        member,
        receipt: visitor.receipt(&code.to_string()),
        code,
        powers: scopes.into_iter().map(Power::from).collect(),
        is_elsewhere: requester.parse().map(|ip| Peer(ip).network()) != Ok(peer.network()),
        requester: &requester,
    })
}

pub(super) async fn decide(Posted(visitor, form): Posted<Decision>) -> Page {
    let Some(member) = &visitor.member else {
        return sign_in_first(&visitor, &form.user_code).await;
    };
    let approved = form.decision == Choice::Approve;
    let code = UserCode::parse(&form.user_code)?;
    let was_shown = form.receipt == visitor.receipt(&code.to_string());
    if let Err(error) =
        device::decide(&visitor.shared.store, member.id, &code, approved, was_shown).await
    {
        return entry(&visitor, &form.user_code, Some(error));
    }
    tracing::info!(user = member.name, approved, "a login was decided");
    let (title, text) = match approved {
        true => (
            "You are logged in",
            "You can close this page and go back to your terminal or agent.",
        ),
        false => (
            "Login denied",
            "The device was given no access. You can close this page.",
        ),
    };
    let frame = &visitor.frame(None);
    frame.show(Notice {
        frame,
        is_good: approved,
        title,
        text,
    })
}

async fn sign_in_first(visitor: &Visitor, typed: &str) -> Page {
    let query = UserCode::parse(typed).map(|code| format!("?user_code={code}"));
    sign_in::ask(visitor, &format!("/device{}", query.unwrap_or_default())).await
}

fn entry(visitor: &Visitor, typed: &str, problem: Option<Error>) -> Page {
    let frame = &visitor.frame(problem);
    frame.show(Entry { frame, typed })
}
