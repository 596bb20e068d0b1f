//! Reads and writes Python's strings: literals, f-strings, `+`, `%` and `format`.

use std::sync::LazyLock;

use regex::Regex;

use crate::fix::refusal::Attempt;
use crate::fix::shape::Call;
use crate::fix::text::{self, Form, OPAQUE, Piece, Pieces, Value, pattern};
use crate::syntax::Node;

pub(super) fn read(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let node = node.unparenthesized();
    let format = Call::of(node).filter(|call| call.name().text() == "format");
    let template = format.as_ref().and_then(|call| call.callee.field("object"));
    match (node.kind(), node.field_text("operator")) {
        ("string", _) => literal(node),
        ("concatenated_string", _) => join(node.children()),
        ("binary_operator", "+") if has_literal(node) => join(node.operands().into_iter()),
        ("binary_operator", "%") if has_literal(node) => percent(node),
        _ => match format.zip(template) {
            Some((call, template)) => braces(&call, template),
            None => Ok(vec![Piece::Value(Value {
                node,
                form: Form::Text,
            })]),
        },
    }
}

/// Without one, `a + b` may well be arithmetic.
fn has_literal(operation: Node<'_>) -> bool {
    let is_text = |it: Node<'_>| it.unparenthesized().kind().ends_with("string");
    let is_formatted = |it: Node<'_>| it.field("left").is_some_and(is_text);
    operation
        .operands()
        .into_iter()
        .any(|it| is_text(it) || is_formatted(it))
}

fn join<'a>(parts: impl Iterator<Item = Node<'a>>) -> Attempt<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    for part in parts {
        pieces.push_all(read(part)?);
    }
    Ok(pieces)
}

fn literal(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let prefix = node.first().ok_or(OPAQUE)?.text().to_ascii_lowercase();
    let mut pieces = Vec::new();
    for part in node.children() {
        match part.kind() {
            _ if prefix.contains(['b', 't']) => return Err(OPAQUE),
            "string_content" => {
                let mut content = part.text().replace("\r\n", "\n");
                if prefix.contains('f') {
                    content = content.replace("{{", "{").replace("}}", "}");
                }
                pieces.push_text(&if prefix.contains('r') {
                    content
                } else {
                    text::unescape(&content)?
                });
            }
            "interpolation" => {
                let value = part.field("expression").ok_or(OPAQUE)?;
                if part.text()[1..part.text().len() - 1].trim() != value.text() {
                    return Err(OPAQUE);
                }
                pieces.push(converted(value));
            }
            _ => {}
        }
    }
    Ok(pieces)
}

fn converted(node: Node<'_>) -> Piece<'_> {
    Piece::Value(Value {
        node,
        form: Form::Anything,
    })
}

/// `template` with each match of `hole` replaced by what `fill` gives for it.
fn fill<'a>(
    template: Node<'a>,
    hole: &Regex,
    mut fill: impl FnMut(&str) -> Option<Piece<'a>>,
) -> Attempt<Vec<Piece<'a>>> {
    let [Piece::Text(template)] = &read(template)?[..] else {
        return Err(OPAQUE);
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in hole.find_iter(template) {
        pieces.push_text(&template[done..found.start()]);
        pieces.push_all(vec![fill(found.as_str()).ok_or(OPAQUE)?]);
        done = found.end();
    }
    pieces.push_text(&template[done..]);
    Ok(pieces)
}

fn percent(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    static HOLE: LazyLock<Regex> = LazyLock::new(|| pattern("%.?"));
    let right = node.field("right").ok_or(OPAQUE)?.unparenthesized();
    let values = if right.kind() == "tuple" {
        Vec::from_iter(right.children())
    } else {
        vec![right]
    };
    let mut values = values.into_iter();
    let pieces = fill(
        node.field("left").ok_or(OPAQUE)?,
        &HOLE,
        |hole| match hole {
            "%%" => Some(Piece::Text("%".into())),
            "%s" => values.next().map(converted),
            "%d" => values.next().map(|node| {
                Piece::Value(Value {
                    node,
                    form: Form::Number,
                })
            }),
            _ => None,
        },
    )?;
    values.next().map_or(Ok(pieces), |_| Err(OPAQUE))
}

fn braces<'a>(call: &Call<'a>, template: Node<'a>) -> Attempt<Vec<Piece<'a>>> {
    static HOLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{|\}\}|\{[^{}]*\}"));
    let mut unnumbered = call.args.iter().copied();
    fill(template, &HOLE, |hole| {
        let name = &hole[1..hole.len() - 1];
        let value = match (hole, name.parse::<usize>()) {
            ("{{" | "}}", _) => return Some(Piece::Text(hole[..1].into())),
            ("{}", _) => unnumbered.next(),
            (_, Ok(index)) => call.args.get(index).copied(),
            _ => call.keyword(name)?.field("value"),
        };
        value.map(converted)
    })
}

/// An expression for `pieces` as one string, in the quotes of `like` where it can.
pub(super) fn write(pieces: &[Piece<'_>], like: Node<'_>) -> String {
    write_through(pieces, like, None)
}

/// The same, with the text of each value passed through `function`.
pub(super) fn write_through(
    pieces: &[Piece<'_>],
    like: Node<'_>,
    function: Option<&str>,
) -> String {
    let code = |value: &Value<'_>| match function {
        Some(function) => format!("{function}(str({}))", value.node.text()),
        None => value.node.text().to_owned(),
    };
    let quote = text::quote_of(like);
    let is_long = text::fixed(pieces).contains('\n') && like.text().contains('\n');
    let is_simple = |value: Value<'_>| {
        value
            .node
            .text()
            .chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    let text = |text: &str| match is_long {
        true => format!("\"\"\"{}\"\"\"", text::escape(text, '"', true)),
        false => text::quoted(text, quote),
    };
    let values = text::values(pieces).count();
    if values == 0 {
        return text(&text::fixed(pieces));
    }
    if values < pieces.len() && text::values(pieces).all(is_simple) {
        let parts = pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.replace('{', "{{").replace('}', "}}"),
            Piece::Value(value) => format!("{{{}}}", code(value)),
        });
        return format!("f{}", text(&String::from_iter(parts)));
    }
    let parts = pieces.iter().map(|piece| match piece {
        Piece::Text(fixed) => text(fixed),
        Piece::Value(value) if function.is_some() => code(value),
        Piece::Value(value) if value.form != Form::Text => format!("str({})", value.node.text()),
        Piece::Value(value) if pieces.len() > 1 && binds_loosely(value.node) => {
            format!("({})", value.node.text())
        }
        Piece::Value(value) => value.node.text().to_owned(),
    });
    Vec::from_iter(parts).join(" + ")
}

fn binds_loosely(node: Node<'_>) -> bool {
    !matches!(
        node.kind(),
        "identifier" | "attribute" | "subscript" | "call"
    )
}
