//! A string that code builds, as its fixed parts and the values between them.

use std::sync::LazyLock;

use regex::Regex;

use super::refusal::{Attempt, Refusal};
use crate::syntax::Node;

pub(super) const OPAQUE: Refusal = "The text is built in a way that cannot be taken apart.";

#[derive(Clone)]
pub(super) enum Piece<'a> {
    /// With its escapes resolved. No two are neighbours.
    Text(String),
    Value(Value<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) node: Node<'a>,
    pub(super) form: Form,
}

/// What the way in which a value is put into a string shows it to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    Number,
    /// By `%s`: text, bytes, or something that can say what its text is.
    Characters,
    Anything,
}

impl<'a> Piece<'a> {
    pub(super) fn value(node: Node<'a>, form: Form) -> Self {
        Self::Value(Value { node, form })
    }
}

/// Reads one language's ways of building strings.
pub(super) type Reader = for<'a> fn(Node<'a>) -> Attempt<Vec<Piece<'a>>>;

pub(super) trait Pieces<'a> {
    fn push_text(&mut self, text: &str);
    fn push_all(&mut self, pieces: Vec<Piece<'a>>);
}

impl<'a> Pieces<'a> for Vec<Piece<'a>> {
    fn push_text(&mut self, text: &str) {
        match self.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.push(Piece::Text(text.to_owned())),
        }
    }

    fn push_all(&mut self, pieces: Vec<Piece<'a>>) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => self.push_text(&text),
                value => self.push(value),
            }
        }
    }
}

/// What `parts` make, one after another.
pub(super) fn concatenated<'a>(
    parts: impl IntoIterator<Item = Node<'a>>,
    reader: Reader,
) -> Attempt<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    for part in parts {
        pieces.push_all(reader(part)?);
    }
    Ok(pieces)
}

/// An expression that puts `pieces` together with the operator `joint`.
pub(super) fn joined<'a>(
    pieces: &[Piece<'a>],
    joint: &str,
    literal: impl Fn(&str) -> String,
    value: impl Fn(Value<'a>) -> String,
) -> String {
    let parts = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => literal(text),
        Piece::Value(it) => value(*it),
    });
    match pieces {
        [] => literal(""),
        _ => Vec::from_iter(parts).join(joint),
    }
}

/// The code of `node`, such that no operator or `.` beside it takes a part of it.
pub(super) fn operand(node: Node<'_>) -> String {
    const LOOSE: [&str; 7] = [
        "binary",
        "ternary",
        "conditional",
        "assignment",
        "unary",
        "cast",
        "range",
    ];
    match LOOSE.iter().any(|kind| node.kind().contains(kind)) {
        true => format!("({})", node.text()),
        false => node.text().to_owned(),
    }
}

/// The fixed parts alone.
pub(super) fn fixed(pieces: &[Piece<'_>]) -> String {
    let texts = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => text.as_str(),
        Piece::Value(_) => "",
    });
    texts.collect()
}

pub(super) fn values<'a>(pieces: &[Piece<'a>]) -> impl Iterator<Item = Value<'a>> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Text(_) => None,
        Piece::Value(value) => Some(*value),
    })
}

/// Whether an expression looks as if it quotes, escapes or joins: its result is then syntax of the
/// text around it, and not one plain value.
pub(super) fn makes_syntax(code: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(quote|escape|join|literal|repr|replace|implode|addslashes)\w*\(|\.(join|inspect|shellescape|shelljoin|gsub)\b",
        )
    });
    static HARMLESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(path|File|root)\.join\(|unquote|unescape"));
    CALL.is_match(&HARMLESS.replace_all(code, ""))
}

/// The meaning of a literal's content. An escape that languages read differently is refused.
pub(super) fn unescape(written: &str) -> Attempt<String> {
    let written = written.replace("\r\n", "\n");
    let (mut text, mut chars) = (String::new(), written.chars());
    while let Some(c) = chars.next() {
        text.extend(match (c == '\\').then(|| chars.next()) {
            None => Some(c),
            Some(Some('\n')) => None,
            Some(Some('n')) => Some('\n'),
            Some(Some('r')) => Some('\r'),
            Some(Some('t')) => Some('\t'),
            Some(Some(c @ ('\\' | '\'' | '"'))) => Some(c),
            Some(_) => return Err(OPAQUE),
        });
    }
    Ok(text)
}

/// `text` as the content of a literal that `quote` delimits.
pub(super) fn escape(text: &str, quote: char, keeps_lines: bool) -> String {
    let text = text.replace('\\', "\\\\").replace('\r', "\\r");
    let text = text.replace(quote, &format!("\\{quote}"));
    match keeps_lines {
        true => text,
        false => text.replace('\n', "\\n").replace('\t', "\\t"),
    }
}

/// A one-line literal in double quotes.
pub(super) fn double_quoted(text: &str) -> String {
    format!("\"{}\"", escape(text, '"', false))
}

/// A one-line literal, in the quotes of `like` unless the others need fewer escapes.
pub(super) fn quoted(text: &str, like: char) -> String {
    let other = if like == '"' { '\'' } else { '"' };
    let quote = if text.contains(like) && !text.contains(other) {
        other
    } else {
        like
    };
    format!("{quote}{}{quote}", escape(text, quote, false))
}

/// The kind of quote that comes first in `node`.
pub(super) fn quote_of(node: Node<'_>) -> char {
    node.text()
        .chars()
        .find(|c| matches!(c, '"' | '\''))
        .unwrap_or('"')
}

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
