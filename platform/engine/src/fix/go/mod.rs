//! The rewrites for Go.

mod command;
mod html;
mod imports;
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
    let mut rewrite = match site.rule() {
        _ if site.finding.kind == Kind::Secret => secret::from_environment(site),
        "sql-injection" => sql::bind(site, &site.call()?),
        _ if options::is_about_one(site, string::read) => options::end_in_list(site, string::read),
        "command-injection" => command::without_shell(site, &site.call()?),
        "xss" => html::escape(site, &site.call()?),
        "open-redirect" => redirect::confine(site),
        "path-traversal" => path::contain(site, &site.call()?),
        "tls-verification-disabled" => setting::verify_tls(site),
        "insecure-cookie" => setting::cookie_flags(site),
        "insecure-randomness" => setting::secure_random(site, &site.call()?),
        _ => Err(NO_REWRITE),
    }?;
    imports::remove_unused(site, &mut rewrite, "fmt")?;
    Ok(rewrite)
}
