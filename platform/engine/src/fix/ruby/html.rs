//! Escaping, for HTML that is built as a string.

use super::{require, string};
use crate::fix::html;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

pub(super) fn escape(site: &Site<'_>) -> Attempt<Rewrite> {
    let body = match site.sink.field_text("method") {
        "html_safe" => site.sink.object(),
        "raw" => Call::of(site.sink).and_then(|it| it.args.first().copied()),
        _ => None,
    };
    let markup = html::read(site, body.unwrap_or(site.sink), string::read)?;
    let mut rewrite = Rewrite::new(html::NOTE);
    // Rails's `h` would not do: adding a plain string to its result escapes that string too.
    require(site, &mut rewrite, "cgi");
    for value in markup.values {
        rewrite.replace(
            value.node,
            format!("CGI.escapeHTML({})", string::as_text(value.node)),
        );
    }
    Ok(rewrite)
}
