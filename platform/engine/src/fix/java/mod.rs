//! The rewrites for Java.

mod command;
mod expression;
mod html;
mod jdbc;
mod names;
mod parser;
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
use super::{NO_REWRITE, mybatis, options};
pub(super) use html::escaper;

pub(super) fn rewrite(site: &Site<'_>) -> Attempt<Rewrite> {
    match site.rule() {
        _ if site.finding.kind == Kind::Secret => secret::from_environment(site),
        "sql-injection" => match mybatis::statement_of(site) {
            Some(statement) => mybatis::bind(statement),
            None => sql::bind(site, &site.call()?),
        },
        _ if options::is_about_one(site, string::read) => options::end_in_list(site, string::read),
        "command-injection" => command::without_shell(site, &site.call()?),
        "code-injection" => expression::restrict(site, &site.call()?),
        "xss" => html::escape(site),
        "xxe" => parser::no_doctype(site, &site.call()?),
        "unsafe-deserialization" => parser::safe_yaml(site, &site.call()?),
        "open-redirect" => redirect::confine(site),
        "path-traversal" => path::contain(site, &site.call()?),
        "tls-verification-disabled" => setting::verify_host(site),
        "insecure-cookie" => setting::cookie_flag(&site.call()?),
        "insecure-randomness" => setting::secure_random(site, &site.call()?),
        _ => Err(NO_REWRITE),
    }
}
