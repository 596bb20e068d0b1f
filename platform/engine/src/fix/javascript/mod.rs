//! The rewrites for JavaScript and TypeScript.

mod builder;
mod command;
mod html;
mod imports;
mod loader;
mod path;
mod redirect;
mod secret;
mod setting;
mod sql;
mod string;

use goosy_protocol::Kind;

use super::refusal::Attempt;
use super::rewrite::Rewrite;
use super::site::Site;
use super::{NO_REWRITE, options};
use crate::files::Dialect;

pub(super) fn rewrite(site: &Site<'_>) -> Attempt<Rewrite> {
    match site.rule() {
        _ if site.finding.kind == Kind::Secret => secret::from_environment(site),
        "sql-injection" => sql::bind(site, &site.call()?),
        _ if options::is_about_one(site, string::read) => options::end_in_list(site, string::read),
        "command-injection" => command::without_shell(site, &site.call()?),
        "code-injection" => loader::parse_for_eval(site, &site.call()?),
        "unsafe-deserialization" => loader::parse_for_unserialize(&site.call()?),
        "xxe" => setting::no_entities(site),
        "xss" => html::escape(site),
        "open-redirect" => redirect::confine(site),
        "path-traversal" => path::contain(site, &site.call()?),
        "tls-verification-disabled" => setting::verify_tls(site),
        "insecure-cookie" => setting::cookie_flags(site, &site.call()?),
        "autoescape-disabled" => setting::autoescape(site),
        "insecure-randomness" => setting::secure_random(&site.call()?),
        _ => Err(NO_REWRITE),
    }
}

fn is_typed(site: &Site<'_>) -> bool {
    Dialect::of(&site.file.path) != Some(Dialect::JavaScript)
}

/// What ends a statement in this file.
fn semicolon(site: &Site<'_>) -> &'static str {
    let lines = site.file.text.lines();
    if lines.map(str::trim_end).any(|line| line.ends_with(';')) {
        ";"
    } else {
        ""
    }
}
