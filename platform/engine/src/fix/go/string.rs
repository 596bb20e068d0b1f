//! Reads and writes Go's strings: literals, `+` and `fmt`.

use std::sync::LazyLock;

use regex::Regex;

use crate::fix::printf;
use crate::fix::refusal::Attempt;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::text::{self, Form, OPAQUE, Piece, Pieces, Value, pattern};
use crate::syntax::Node;

pub(super) fn read(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let node = node.unparenthesized();
    let content = || {
        node.text()
            .get(1..node.text().len() - 1)
            .unwrap_or_default()
    };
    let mut pieces = Vec::new();
    let call = Call::of(node);
    match (
        node.kind(),
        call.as_ref().map(|it| (it.callee.text(), &it.args[..])),
    ) {
        ("interpreted_string_literal", _) => pieces.push_text(&text::unescape(content())?),
        ("raw_string_literal", _) => pieces.push_text(&content().replace('\r', "")),
        ("binary_expression", _) if node.field_text("operator") == "+" => {
            return text::concatenated(node.operands(), read);
        }
        (
            _,
            Some(
                ("fmt.Sprintf", [template, args @ ..]) | ("fmt.Fprintf", [_, template, args @ ..]),
            ),
        ) => {
            return printf::read(*template, args, read);
        }
        (_, Some(("fmt.Fprint" | "fmt.Fprintln", [_, args @ ..]))) => {
            for &arg in args {
                match &read(arg)?[..] {
                    [Piece::Value(_)] => pieces.push(Piece::value(arg, Form::Anything)),
                    built => pieces.push_all(built.to_vec()),
                }
            }
        }
        (_, None) if node.kind() == "call_expression" => return Err(OPAQUE),
        _ => pieces.push(Piece::value(node, Form::Text)),
    }
    Ok(pieces)
}

/// An expression for `pieces` as one `string`. Text of several lines stays so, where it can.
pub(super) fn write<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> String {
    let literal = |text: &str| match text.trim().contains('\n') && !text.contains(['`', '\r']) {
        true => format!("`{text}`"),
        false => text::double_quoted(text),
    };
    text::joined(pieces, " + ", literal, |value| {
        let (before, after) = conversion(site, value);
        format!("{before}{}{after}", value.node.text())
    })
}

/// What to put around a value to have a `string`. Where it is anything, `fmt` is in use already.
pub(super) fn conversion<'a>(site: &Site<'a>, value: Value<'a>) -> (&'static str, &'static str) {
    static GIVES_TEXT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\.((Post)?FormValue|PathValue|GetString|(Query\(\)|Header|Form)\.Get|(Default)?(Query|PostForm)|(Query)?Param)\("[^()]*\)$|\.URL\.Path$|^string\([^()]*\)$"#,
        )
    });
    let node = value.node;
    let assigned = site.assignments(node);
    let is_parameter = |function: Node<'a>| {
        let mut parameters = function
            .field("parameters")
            .into_iter()
            .flat_map(Node::children);
        parameters.any(|it| {
            it.kind() == "parameter_declaration"
                && it.field_text("type") == "string"
                && it.fields("name").any(|name| name.text() == node.text())
        })
    };
    let is_text = match &assigned[..] {
        [] => GIVES_TEXT.is_match(node.text()) || is_parameter(site.scope(node)),
        all => all
            .iter()
            .all(|it| it.is_string() || GIVES_TEXT.is_match(it.text())),
    };
    match value.form {
        _ if is_text => ("", ""),
        Form::Text => ("", ""),
        Form::Characters => ("fmt.Sprintf(\"%s\", ", ")"),
        Form::Number | Form::Anything => ("fmt.Sprint(", ")"),
    }
}
