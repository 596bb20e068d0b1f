//! The rewrites for Python.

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

pub(super) fn rewrite(site: &Site<'_>) -> Attempt<Rewrite> {
    match site.rule() {
        _ if site.finding.kind == Kind::Secret => secret::from_environment(site),
        "sql-injection" => sql::bind(site, &site.call()?),
        _ if options::is_about_one(site, string::read) => options::end_in_list(site, string::read),
        "command-injection" => command::without_shell(site, &site.call()?),
        "code-injection" => loader::literal_eval(site, &site.call()?),
        "unsafe-deserialization" | "unsafe-yaml-load" => loader::safe_yaml(site, &site.call()?),
        "xxe" => setting::no_entities(site),
        "xss" => html::escape(site),
        "open-redirect" => redirect::confine(site),
        "path-traversal" => path::contain(site, &site.call()?),
        "tls-verification-disabled" => setting::verify_tls(site),
        "jwt-verification-disabled" => setting::verify_jwt(site, &site.call()?),
        "insecure-cookie" => setting::cookie_flags(site),
        "debug-enabled" => setting::debug_off(site),
        "autoescape-disabled" => setting::autoescape(site),
        "insecure-randomness" => setting::system_random(site, &site.call()?),
        _ => Err(NO_REWRITE),
    }
}
