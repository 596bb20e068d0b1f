//! Text in place of markup where there is no markup, and else escaping.

use super::{imports, is_typed, semicolon, string};
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::{Call, assigned};
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, html};

const FUNCTION: &str = "escapeHtml";
const WHOLE_BODY: Refusal = "The whole body is untrusted, and may be an object or markup. If it is \
    text, send it as `text/plain`; if it is data, as JSON.";

pub(super) fn escape(site: &Site<'_>) -> Attempt<Rewrite> {
    let call = Call::of(site.sink);
    let (name, body) = match &call {
        Some(call) => (
            call.name(),
            call.args
                .get(usize::from(call.name().text() == "insertAdjacentHTML"))
                .copied(),
        ),
        None => {
            let assignment = site.parent(site.sink).ok_or(UNUSUAL)?;
            let value = assigned(assignment)
                .map(|(_, value)| value)
                .or(assignment.field("right"));
            (site.sink.member().ok_or(UNUSUAL)?, value)
        }
    };
    let body = body.ok_or(UNUSUAL)?;
    let markup = html::read(site, body, string::read)?;
    let is_appended = site
        .parent(site.sink)
        .is_some_and(|it| it.kind() == "augmented_assignment_expression");
    let is_all_text = !markup.has_tags && !markup.has_fragments && !is_appended;
    let as_text = match name.text() {
        "innerHTML" => Some("textContent"),
        "insertAdjacentHTML" => Some("insertAdjacentText"),
        "html" => Some("text"),
        _ => None,
    };
    if let Some(as_text) = as_text.filter(|_| is_all_text) {
        let mut rewrite =
            Rewrite::new("The value is now set as text, so markup in it shows as it is written.");
        rewrite.replace(name, as_text);
        return Ok(rewrite);
    }
    if name.text() == "send"
        && markup.values.iter().any(|it| it.node.is(body))
        && !body.kind().ends_with("string")
    {
        return Err(WHOLE_BODY);
    }
    let mut rewrite = Rewrite::new(html::NOTE);
    let function = function(site, &mut rewrite);
    for value in markup.values {
        rewrite.wrap(value.node, format!("{function}("), ")");
    }
    Ok(rewrite)
}

/// The name of a function that escapes HTML. Neither Node nor browsers have one, so it may be added.
fn function(site: &Site<'_>, rewrite: &mut Rewrite) -> String {
    let imported = imports::bindings(site).find(|it| it.module == "escape-html");
    if let Some(binding) = imported {
        return binding.name.text().to_owned();
    }
    let mut declared = site.tree.root().children().filter(|it| it.is_function());
    if declared.any(|it| it.field_text("name") == FUNCTION) {
        return FUNCTION.to_owned();
    }
    let name = site.fresh_name(FUNCTION);
    let signature = if is_typed(site) {
        "(value: unknown): string"
    } else {
        "(value)"
    };
    let body = r#"return String(value).replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`)"#;
    let (unit, end) = (site.indent_unit(site.sink), semicolon(site));
    let declaration = format!("function {name}{signature} {{\n{unit}{body}{end}\n}}\n");
    match imports::after_imports(site) {
        (at, true) => rewrite.insert(at, format!("\n{declaration}")),
        (at, false) => rewrite.insert(at, format!("{declaration}\n")),
    }
    name
}
