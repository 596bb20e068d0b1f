//! Escaping, for HTML that is built as a string.

use super::{imports, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::text::Form;
use crate::fix::{UNUSUAL, html};
use crate::syntax::Node;

pub(super) fn escape(site: &Site<'_>) -> Attempt<Rewrite> {
    let markup = html::read(site, body(site).ok_or(UNUSUAL)?, string::read)?;
    let mut rewrite = Rewrite::new(html::NOTE);
    // MarkupSafe's would not do: adding a plain string to its result escapes that string too.
    let escape = imports::name(site, &mut rewrite, "html", "escape");
    for value in markup.values {
        match value.form == Form::Text {
            true => rewrite.wrap(value.node, format!("{escape}("), ")"),
            false => rewrite.wrap(value.node, format!("{escape}(str("), "))"),
        }
    }
    Ok(rewrite)
}

/// The string that is returned, or given to a response.
fn body<'a>(site: &Site<'a>) -> Option<Node<'a>> {
    let is_response = |call: &Call<'_>| {
        let name = call.name().text();
        name.to_ascii_lowercase().ends_with("response")
            || ["Markup", "mark_safe", "write"].contains(&name)
    };
    let mut body = site.sink.unparenthesized();
    if let Some(call) = Call::of(body).filter(is_response) {
        let keyword = call.keyword("content").or(call.keyword("response"));
        body = call
            .args
            .first()
            .copied()
            .or_else(|| keyword?.field("value"))?;
    }
    if matches!(body.kind(), "expression_list" | "tuple") {
        body = body.first()?;
    }
    match Call::of(body).filter(|call| call.name().text() == "encode") {
        Some(encode) => encode.callee.field("object"),
        None => Some(body),
    }
}
