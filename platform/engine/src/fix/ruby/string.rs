//! Reads and writes Ruby's strings: literals, interpolation, `+` and formats.

use crate::fix::printf;
use crate::fix::refusal::Attempt;
use crate::fix::shape::Call;
use crate::fix::text::{self, Form, OPAQUE, Piece, Pieces};
use crate::syntax::Node;

pub(super) fn read(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let node = node.unparenthesized();
    let mut pieces = Vec::new();
    match (node.kind(), node.field_text("operator"), Call::of(node)) {
        ("string" | "subshell", ..) => {
            for part in node.children() {
                match part.kind() {
                    "interpolation" => {
                        pieces.push(Piece::value(part.only().ok_or(OPAQUE)?, Form::Anything))
                    }
                    "escape_sequence" => pieces.push_text(&text::unescape(part.text())?),
                    // In single quotes, only some backslashes escape.
                    _ if part.text().contains('\\') => return Err(OPAQUE),
                    _ => pieces.push_text(&part.text().replace("\r\n", "\n")),
                }
            }
        }
        ("heredoc_beginning", ..) => return Err(OPAQUE),
        ("chained_string", ..) => return text::concatenated(node.children(), read),
        ("binary", "+", _) if node.operands().iter().any(|it| it.is_string()) => {
            return text::concatenated(node.operands(), read);
        }
        ("binary", "%", _) => {
            let (template, given) = node.field("left").zip(node.field("right")).ok_or(OPAQUE)?;
            let args = if given.kind() == "array" {
                given.children().collect()
            } else {
                vec![given]
            };
            return printf::read(template, &args, read);
        }
        (.., Some(call))
            if matches!(call.callee.text(), "format" | "sprintf")
                && call.receiver().is_none()
                && !call.args.is_empty() =>
        {
            return printf::read(call.args[0], &call.args[1..], read);
        }
        _ => pieces.push(Piece::value(node, Form::Text)),
    }
    Ok(pieces)
}

/// An expression for `pieces` as one string.
pub(super) fn write(pieces: &[Piece<'_>]) -> String {
    match pieces {
        [Piece::Value(value)] => as_text(value.node),
        _ => format!(
            "\"{}\"",
            content(pieces, '"', |node| node.text().to_owned())
        ),
    }
}

/// What stands between the quotes of a string with interpolation.
pub(super) fn content(
    pieces: &[Piece<'_>],
    quote: char,
    code: impl Fn(Node<'_>) -> String,
) -> String {
    let literal = |text: &str| {
        let text = text::escape(text, quote, true);
        text.replace("#{", "\\#{")
            .replace("#$", "\\#$")
            .replace("#@", "\\#@")
    };
    text::joined(pieces, "", literal, |value| {
        format!("#{{{}}}", code(value.node))
    })
}

/// A request's parameter may also be a list or a hash, which many methods take in another sense.
pub(super) fn as_text(node: Node<'_>) -> String {
    let is_command = node
        .field("arguments")
        .is_some_and(|it| !it.text().starts_with('('));
    match node.text() {
        code if is_command => format!("({code}).to_s"),
        code if node.field_text("method") == "to_s" => code.to_owned(),
        _ => format!("{}.to_s", text::operand(node)),
    }
}
