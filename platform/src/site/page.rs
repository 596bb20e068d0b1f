//! What all pages share: their frame, their headers, their assets and the way they fail.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, RETRY_AFTER,
    STRICT_TRANSPORT_SECURITY, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use goosy_protocol::{ErrorCode, Scope};

use super::Shared;
use super::error::{PageError, Unsaved};
use super::visitor::{Member, Visitor};
use crate::error::Error;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";
pub(super) const STYLE: &str = "text/css; charset=utf-8";
pub(super) const SCRIPT: &str = "text/javascript; charset=utf-8";
const ASSET_CACHE: &str = "max-age=600";

pub(super) type Page = Result<Response, PageError>;

/// What `layout.html` needs.
pub(super) struct Frame<'a> {
    pub(super) prefix: &'a str,
    pub(super) member: Option<&'a Member>,
    pub(super) csrf: String,
    /// What was wrong with the last form.
    pub(super) problem: Option<String>,
    /// The reason in that form, unless the page puts it back in a form of its own.
    pub(super) unsaved: Option<String>,
    status: StatusCode,
}

/// A page that says one thing.
#[derive(Template)]
#[template(path = "notice.html")]
pub(super) struct Notice<'a> {
    pub(super) frame: &'a Frame<'a>,
    pub(super) is_good: bool,
    pub(super) title: &'a str,
    pub(crate) text: &'a str,
}

/// A scope, as a person is told of it.
pub(super) struct Power {
    pub(super) scope: Scope,
    pub(super) words: &'static str,
    /// Whether a usual login goes without it.
    pub(super) is_unusual: bool,
}

impl Visitor {
    pub(super) fn frame(&self, problem: Option<Error>) -> Frame<'_> {
        Frame {
            prefix: self.shared.site.prefix(),
            member: self.reader(),
            csrf: self.csrf_token(),
            unsaved: self.typed.clone(),
            status: problem
                .as_ref()
                .map_or(StatusCode::OK, Error::logged_status),
            problem: problem.map(|error| sentence(&error.told_to_anyone())),
        }
    }

    pub(super) fn redirect(&self, path: &str) -> Redirect {
        Redirect::to(&format!("{}{path}", self.shared.site.prefix()))
    }
}

impl Frame<'_> {
    pub(super) fn show(&self, page: impl Template) -> Page {
        let html = page.render();
        let html = html.map_err(|why| Error::internal(format!("cannot render a page: {why}")))?;
        Ok((self.status, Html(visible(&html))).into_response())
    }
}

impl From<Scope> for Power {
    fn from(scope: Scope) -> Self {
        let words = match scope {
            Scope::ScanRead => "Read your team's scans, findings and scanned code",
            Scope::ScanWrite => "Upload code and start scans",
            Scope::PatchWrite => "Ask for fixes to findings",
            Scope::ModelUse => "Use language models, at the platform's cost",
            Scope::FindingsWrite => "Dismiss findings and change their status",
            Scope::VerifyRun => "Run proofs of concept on the platform",
        };
        Self {
            scope,
            words,
            is_unusual: !Scope::LOGIN.contains(&scope),
        }
    }
}

impl Error {
    pub(super) fn logged_status(&self) -> StatusCode {
        if self.status().is_server_error() {
            tracing::error!(error = %self, "a request failed");
        }
        self.status()
    }

    /// These routes answer strangers, who learn nothing of the platform's insides.
    pub(super) fn told_to_anyone(self) -> String {
        match self.0.code {
            ErrorCode::Internal | ErrorCode::Unavailable => {
                "the platform could not do this just now; its log has the cause".to_owned()
            }
            _ => self.0.message,
        }
    }
}

pub(super) async fn finish(
    State(Shared { site, .. }): State<Shared>,
    mut response: Response,
) -> Response {
    if let Some(error) = response.extensions_mut().remove().map(Error) {
        let wait = error.0.retry_after_seconds;
        let frame = Frame {
            prefix: site.prefix(),
            member: None,
            csrf: String::new(),
            problem: None,
            unsaved: response
                .extensions_mut()
                .remove()
                .and_then(|Unsaved(text)| text),
            status: error.logged_status(),
        };
        let notice = Notice {
            frame: &frame,
            is_good: false,
            title: "That did not work",
            text: &sentence(&error.told_to_anyone()),
        };
        response = frame
            .show(notice)
            .map_err(|PageError(error, _)| error)
            .into_response();
        (response.headers_mut())
            .extend(wait.map(|seconds| (RETRY_AFTER, HeaderValue::from(seconds))));
    }
    let headers = response.headers_mut();
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_FRAME_OPTIONS, "DENY"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
        // An address here may hold a login's code.
        (REFERRER_POLICY, "no-referrer"),
    ] {
        let value = HeaderValue::from_static(value);
        headers.entry(name).or_insert(value);
    }
    if site.is_secure() {
        headers.insert(
            STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
    response
}

pub(super) fn assets() -> Router<Shared> {
    let style = asset(STYLE, include_str!("../../templates/style.css"));
    let icon = asset("image/svg+xml", include_str!("../../templates/icon.svg"));
    Router::new()
        .route("/assets/style.css", style)
        .route("/assets/icon.svg", icon)
}

pub(super) fn asset(kind: &'static str, text: &'static str) -> MethodRouter<Shared> {
    get(async move || ([(CONTENT_TYPE, kind), (CACHE_CONTROL, ASSET_CACHE)], text))
}

/// Spells out the characters that would hide or reorder the text around them.
fn visible(html: &str) -> String {
    let mut shown = String::with_capacity(html.len());
    for c in html.chars() {
        match c {
            '\t' | '\n' | '\r' | ' '..='~' => shown.push(c),
            ..='\u{9f}'
            | '\u{61c}'
            | '\u{200b}'
            | '\u{200e}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

fn sentence(message: &str) -> String {
    let mut chars = message.chars();
    let first = chars.next().into_iter().flat_map(char::to_uppercase);
    first.chain(chars).chain(['.']).collect()
}
