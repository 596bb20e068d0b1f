//! The rewrites for PHP.

mod command;
mod html;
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
        "command-injection" => command::quote_arguments(site),
        "xss" => html::escape(site),
        "unsafe-deserialization" => setting::no_classes(site, &site.call()?),
        "xxe" => setting::no_entities(&site.call()?),
        "open-redirect" => redirect::confine(site),
        "path-traversal" => path::contain(site, &site.call()?),
        "tls-verification-disabled" => setting::verify_tls(&site.call()?),
        "insecure-cookie" => setting::cookie_flags(site, &site.call()?),
        "debug-enabled" => setting::debug_off(&site.call()?),
        "autoescape-disabled" => setting::autoescape(site),
        "insecure-randomness" => setting::secure_random(&site.call()?),
        _ => Err(NO_REWRITE),
    }
}
