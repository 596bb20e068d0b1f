//! What the rewrites that keep a redirect on its own site have in common.
//!
//! A path is the site's own if it starts with one `/`. A browser reads `\` as `/` and drops tabs and
//! line breaks, so each check refuses those too.

use std::sync::LazyLock;

use regex::Regex;

use super::UNUSUAL;
use super::refusal::{Attempt, Refusal};
use super::rewrite::Rewrite;
use super::shape::Call;
use super::site::Site;
use super::text::{Piece, Reader, pattern};
use crate::syntax::Node;

const NOTE: &str = "Anything but a path on this site, such as `/orders?page=2`, now leads to `/`. \
    That includes a whole address, even this site's own.";
const MAY_LEAVE: Refusal = "This redirect seems meant to take a whole address, or a name that is no \
    path, so holding it to paths would break it. Compare the parsed host with a fixed list.";

/// Puts the `lines` before the sink's statement that leave a safe address in the variable `name`.
/// They are given that name, the untrusted address and one level of indentation.
pub(super) fn confine<'a>(
    site: &Site<'a>,
    reader: Reader,
    name: &str,
    lines: impl FnOnce(&mut Rewrite, &str, Node<'a>, &str) -> Attempt<Vec<String>>,
) -> Attempt<Rewrite> {
    let (address, statement) = (address(site, reader)?, site.leading_statement(site.sink)?);
    let (mut rewrite, name) = (Rewrite::new(NOTE), site.fresh_name(name));
    let lines = lines(&mut rewrite, &name, address, site.indent_unit(statement))?;
    rewrite.lines_before(site, statement, &lines);
    rewrite.replace(address, name);
    Ok(rewrite)
}

fn address<'a>(site: &Site<'a>, reader: Reader) -> Attempt<Node<'a>> {
    static LEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(redirect|location):\s*$"));
    static IS_WHOLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)referr?er|redirect_?uri|callback|https?:|\bUR[IL][.(]create|new URL|\.(url|href)$",
        )
    });
    static FALLBACK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:\|\||\?\?|\?:|\sor\s)\s*(\S+)"));
    static IS_PATH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(["'`][/"'`]|url_for|reverse|\w+_path\b)"#));
    let argument = match Call::of(site.sink) {
        // These take no bare path.
        Some(call)
            if call
                .receiver()
                .is_some_and(|it| matches!(it.text(), "Response" | "NextResponse")) =>
        {
            None
        }
        Some(call) => match call.args[..] {
            // Go's `http.Redirect`.
            [_, _, address, _] => Some(address),
            [first, address] if precedes_address(first) => Some(address),
            _ => call.args.first().copied(),
        },
        None if site.sink.kind() == "return_statement" => site.sink.first(),
        None => Some(site.sink).filter(|it| it.kind() == "binary_expression"),
    };
    let argument = argument.ok_or(UNUSUAL)?;
    let address = match &reader(argument)?[..] {
        [Piece::Text(lead), Piece::Value(value)] if LEAD.is_match(lead) => value.node,
        [Piece::Value(_)] => argument,
        _ => return Err(MAY_LEAVE),
    };
    let may_leave = |code: &&str| {
        let mut fallbacks = FALLBACK.captures_iter(code);
        IS_WHOLE.is_match(code) || fallbacks.any(|it| !IS_PATH.is_match(&it[1]))
    };
    let is_built = |it: Node<'a>| reader(it).is_ok_and(|pieces| pieces.len() > 1);
    match site.origins(address).iter().any(may_leave)
        || site.assignments(address).into_iter().any(is_built)
    {
        true => Err(MAY_LEAVE),
        false => Ok(address),
    }
}

/// Whether it is a status, or the header's name.
fn precedes_address(argument: Node<'_>) -> bool {
    let code = argument.text().trim_matches(['"', '\'']);
    code.parse::<u16>().is_ok() || code.contains("Status") || code.eq_ignore_ascii_case("location")
}
