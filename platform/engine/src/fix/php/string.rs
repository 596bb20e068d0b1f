//! Reads and writes PHP's strings: literals, interpolation, `.` and `sprintf`.

use std::sync::LazyLock;

use regex::Regex;

use crate::fix::printf;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::text::{self, Form, OPAQUE, Piece, Pieces, pattern};
use crate::syntax::Node;

pub(super) fn read(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let node = node.unparenthesized();
    let mut pieces = Vec::new();
    match (node.kind(), Call::of(node)) {
        ("string" | "encapsed_string" | "shell_command_expression", _) => {
            for part in node.children() {
                match (part.kind(), part.text()) {
                    ("string_content", text) => pieces.push_text(&text.replace("\r\n", "\n")),
                    ("escape_sequence", "\\$") => pieces.push_text("$"),
                    ("escape_sequence", text) => pieces.push_text(&text::unescape(text)?),
                    ("dynamic_variable_name", _) => return Err(OPAQUE),
                    _ => pieces.push(Piece::value(part, Form::Anything)),
                }
            }
        }
        ("heredoc" | "nowdoc", _) => return Err(OPAQUE),
        ("binary_expression", _) if node.field_text("operator") == "." => {
            return text::concatenated(node.operands(), read);
        }
        ("echo_statement" | "sequence_expression", _) => {
            return text::concatenated(node.children(), read);
        }
        (_, Some(call))
            if matches!(call.callee.text(), "sprintf" | "printf") && !call.args.is_empty() =>
        {
            return printf::read(call.args[0], &call.args[1..], read);
        }
        ("cast_expression", _) if node.field_text("type").starts_with("int") => {
            pieces.push(Piece::value(node, Form::Number))
        }
        _ => pieces.push(Piece::value(node, Form::Anything)),
    }
    Ok(pieces)
}

/// An expression for `pieces`, in the quotes of `like`, with `function` called on each value.
pub(super) fn write<'a>(
    site: &Site<'a>,
    pieces: &[Piece<'a>],
    like: Node<'a>,
    function: Option<&str>,
) -> String {
    static INTERPOLATES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$([^\d\s])"));
    let literal = |text: &str| match text::quote_of(like) == '\'' && !text.contains(['\'', '\r']) {
        true => format!("'{}'", text::escape(text, '\'', true)),
        false => format!(
            "\"{}\"",
            INTERPOLATES.replace_all(&text::escape(text, '"', true), r"\$$$1")
        ),
    };
    text::joined(pieces, " . ", literal, |value| match function {
        Some(function) if value.form != Form::Number => {
            format!("{function}({})", code(site, value.node))
        }
        _ if value.node.kind() == "subscript_expression" => code(site, value.node),
        _ if value.form == Form::Number => number(value.node),
        _ => text::operand(value.node),
    })
}

/// What `%d` makes of `node`.
pub(super) fn number(node: Node<'_>) -> String {
    match node.kind() {
        "cast_expression" | "integer" => node.text().to_owned(),
        _ => format!("(int) {}", text::operand(node)),
    }
}

/// The code of a value, for outside a string. Inside one, `$a[key]` has no quotes.
pub(super) fn code<'a>(site: &Site<'a>, node: Node<'a>) -> String {
    let is_interpolated = site
        .parent(node)
        .is_some_and(|it| it.is_string() || it.kind() == "shell_command_expression");
    let is_simple =
        is_interpolated && node.kind() == "subscript_expression" && !node.before().ends_with('{');
    match (node.first(), node.children().nth(1)) {
        (Some(array), Some(key)) if is_simple && key.kind() == "name" => {
            format!("{}['{}']", array.text(), key.text())
        }
        _ => node.text().to_owned(),
    }
}

/// Puts a call around a value, and takes it out of the string that it may stand in.
pub(super) fn wrap<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    node: Node<'a>,
    before: &str,
    after: &str,
) {
    let Some(string) = site
        .parent(node)
        .filter(|it| it.kind() == "encapsed_string")
    else {
        let (open, close) = if before.ends_with(' ') && text::operand(node) != node.text() {
            ("(", ")")
        } else {
            ("", "")
        };
        return rewrite.wrap(node, format!("{before}{open}"), &format!("{close}{after}"));
    };
    let braces = u32::from(node.before().ends_with('{'));
    let (start, end) = (node.span().start - braces, node.span().end + braces);
    let (is_first, is_last) = (
        start == string.span().start + 1,
        end + 1 == string.span().end,
    );
    let (close, open) = (
        if is_first { "" } else { "\" . " },
        if is_last { "" } else { " . \"" },
    );
    let text = format!("{close}{before}{}{after}{open}", code(site, node));
    rewrite.splice(start - u32::from(is_first), end + u32::from(is_last), text);
}
