//! Reads and writes JavaScript's strings: literals, templates and `+`.

use crate::fix::refusal::Attempt;
use crate::fix::site::Site;
use crate::fix::text::{self, Form, OPAQUE, Piece, Pieces, Value};
use crate::syntax::Node;

pub(super) fn read(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let node = node.unparenthesized();
    let mut pieces = Vec::new();
    let value = |node| {
        Piece::Value(Value {
            node,
            form: Form::Anything,
        })
    };
    let is_text = |it: &Node<'_>| it.unparenthesized().kind().ends_with("string");
    match (node.kind(), node.field_text("operator")) {
        ("string" | "template_string", _) => {
            for part in node.children() {
                match part.kind() {
                    "template_substitution" => pieces.push(value(part.first().ok_or(OPAQUE)?)),
                    _ if matches!(part.text(), "\\`" | "\\$") => {
                        pieces.push_text(&part.text()[1..])
                    }
                    _ => pieces.push_text(&text::unescape(part.text())?),
                }
            }
        }
        // Before the first string, `+` may be arithmetic.
        ("binary_expression", "+") if node.operands().iter().take(2).any(is_text) => {
            for operand in node.operands() {
                pieces.push_all(read(operand)?);
            }
        }
        _ => pieces.push(value(node)),
    }
    Ok(pieces)
}

/// An expression for `pieces` as one string.
pub(super) fn write(site: &Site<'_>, pieces: &[Piece<'_>]) -> String {
    let fixed = text::fixed(pieces);
    match pieces {
        [Piece::Value(value)] => format!("String({})", value.node.text()),
        [] | [Piece::Text(_)] if !fixed.contains('\n') => quoted(site, &fixed),
        _ => {
            let parts = pieces.iter().map(|piece| match piece {
                Piece::Text(text) => in_template(text),
                Piece::Value(value) => format!("${{{}}}", value.node.text()),
            });
            format!("`{}`", String::from_iter(parts))
        }
    }
}

/// `text` as it is written between backticks.
pub(super) fn in_template(text: &str) -> String {
    text::escape(text, '`', true).replace("${", "\\${")
}

/// A literal in the quotes of the file's first one.
pub(super) fn quoted(site: &Site<'_>, text: &str) -> String {
    let first = site.tree.root().subtree().find(|it| it.kind() == "string");
    text::quoted(text, first.map_or('"', text::quote_of))
}
