//! Escaping, for HTML that is built as a string.

use super::{imports, string};
use crate::fix::html;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::syntax::Node;

const NOT_TEXT: Refusal = "What is written here is bytes, a script or an address, and not HTML that \
    is built from text. Send data with its own content type, and leave a page's values to `html/template`.";

pub(super) fn escape<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let page = html::written_before(site, string::read, output)
        .into_values()
        .collect();
    let markup = html::read_after(site, page, output(call.node).ok_or(NOT_TEXT)?, string::read)?;
    let mut rewrite = Rewrite::new(html::NOTE);
    let package = imports::package(site, &mut rewrite, "html")?;
    for value in markup.values {
        let (before, after) = string::conversion(site, value);
        rewrite.wrap(
            value.node,
            format!("{package}.EscapeString({before}"),
            &format!("{after})"),
        );
    }
    Ok(rewrite)
}

/// The text that a call puts on the page.
fn output(node: Node<'_>) -> Option<Node<'_>> {
    let call = Call::of(node)?;
    let last = *call.args.last()?;
    match call.name().text() {
        "Fprintf" | "Fprint" | "Fprintln" => Some(node),
        "WriteString" | "HTML" => Some(last),
        "Write" | "Data" | "Body" => last
            .field("operand")
            .filter(|_| last.field_text("type") == "[]byte"),
        _ => None,
    }
}
