//! The rewrites for Ruby.

mod command;
mod html;
mod path;
mod redirect;
mod setting;
mod sql;
mod string;

use goosy_protocol::Kind;

use super::refusal::Attempt;
use super::rewrite::Rewrite;
use super::shape::Call;
use super::site::Site;
use super::{NO_REWRITE, options, secret, text};

pub(super) fn rewrite(site: &Site<'_>) -> Attempt<Rewrite> {
    match site.rule() {
        _ if site.finding.kind == Kind::Secret => from_environment(site),
        "sql-injection" => sql::bind(site, &site.call()?),
        _ if options::is_about_one(site, string::read) => options::end_in_list(site, string::read),
        "command-injection" => command::separate_arguments(site),
        "xss" => html::escape(site),
        "unsafe-deserialization" => setting::safe_yaml(&site.call()?),
        "open-redirect" => redirect::confine(site),
        "path-traversal" => path::contain(site, &site.call()?),
        "tls-verification-disabled" => setting::verify_tls(site),
        "jwt-verification-disabled" => setting::verify_jwt(&site.call()?),
        "insecure-cookie" => setting::cookie_flags(site),
        "autoescape-disabled" => setting::escape_json(site),
        "insecure-randomness" => setting::secure_random(site),
        _ => Err(NO_REWRITE),
    }
}

fn from_environment(site: &Site<'_>) -> Attempt<Rewrite> {
    let literal = secret::literal(site)?;
    let (node, name) = secret::place(site, literal);
    let read = format!(
        "ENV.fetch({})",
        text::quoted(&name, text::quote_of(literal))
    );
    Ok(secret::moved(Rewrite::default(), node, &read, &name))
}

/// Loads a standard library, unless the file does.
fn require(site: &Site<'_>, rewrite: &mut Rewrite, library: &str) {
    let root = site.tree.root();
    let calls = root.children().filter_map(Call::of);
    let requires = Vec::from_iter(calls.filter(|it| it.callee.text() == "require"));
    if requires
        .iter()
        .any(|it| it.list.text().trim_matches(['"', '\'', '(', ')']) == library)
    {
        return;
    }
    let first = root.first().unwrap_or(root);
    let (quote, gap) = match requires.first() {
        Some(other) => (
            text::quote_of(other.list),
            if other.node.is(first) { "" } else { "\n" },
        ),
        None => ('"', "\n"),
    };
    rewrite.insert(
        site.above(first),
        format!("require {}\n{gap}", text::quoted(library, quote)),
    );
}
