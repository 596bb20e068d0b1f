//! Reads and writes Java's strings: literals, text blocks, `+` and formats.

use super::names;
use crate::fix::printf;
use crate::fix::refusal::Attempt;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::text::{self, Form, Piece, Pieces, Value};
use crate::syntax::Node;

/// A statement that was written over several lines is broken again after this many bytes.
const WIDTH: usize = 70;

pub(super) fn read(node: Node<'_>) -> Attempt<Vec<Piece<'_>>> {
    let node = node.unparenthesized();
    let is_literal = |it: &Node<'_>| it.unparenthesized().is_string();
    let mut pieces = Vec::new();
    match (node.kind(), Call::of(node)) {
        ("string_literal" | "character_literal", _) => pieces.push_text(&literal(node.text())?),
        // Before the first string, `+` may be arithmetic.
        ("binary_expression", _)
            if node.field_text("operator") == "+"
                && node.operands().iter().take(2).any(is_literal) =>
        {
            return text::concatenated(node.operands(), read);
        }
        (_, Some(call)) => match (call.name().text(), call.receiver(), &call.args[..]) {
            ("formatted", Some(template), args) => return printf::read(template, args, read),
            ("format" | "printf", _, [template, args @ ..]) if is_literal(template) => {
                return printf::read(*template, args, read);
            }
            _ => pieces.push(Piece::value(node, Form::Anything)),
        },
        _ => pieces.push(Piece::value(node, Form::Anything)),
    }
    Ok(pieces)
}

fn literal(written: &str) -> Attempt<String> {
    let Some(block) = written
        .strip_prefix("\"\"\"")
        .and_then(|it| it.strip_suffix("\"\"\""))
    else {
        return text::unescape(written.get(1..written.len() - 1).unwrap_or_default());
    };
    let lines = Vec::from_iter(block.split('\n').skip(1));
    let counted = lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .chain(lines.last());
    let indent = counted
        .map(|line| line.len() - line.trim_start().len())
        .min();
    let lines = lines.iter().map(|line| {
        line.get(indent.unwrap_or(0)..)
            .unwrap_or_default()
            .trim_end()
    });
    text::unescape(&Vec::from_iter(lines).join("\n"))
}

/// An expression for `pieces` as one `String`.
pub(super) fn write<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> String {
    let is_first = |node: Node<'a>| matches!(pieces, [Piece::Value(it)] | [Piece::Value(it), Piece::Value(_), ..] if it.node.is(node));
    let value = |it: Value<'a>| match is_first(it.node) {
        true => as_text(site, it.node),
        false => text::operand(it.node),
    };
    text::joined(pieces, " + ", text::double_quoted, value)
}

/// Like [`write`], over several lines if `like` has them.
pub(super) fn write_like<'a>(site: &Site<'a>, pieces: &[Piece<'a>], like: Node<'a>) -> String {
    let Some((_, last)) = like.text().rsplit_once('\n') else {
        return write(site, pieces);
    };
    let joint = format!("\n{}+ ", &last[..last.len() - last.trim_start().len()]);
    let broken = |whole: &str| {
        let mut lines = vec![String::new()];
        for word in whole.split_inclusive([' ', '\n']) {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() <= WIDTH && !line.ends_with('\n') => {
                    line.push_str(word)
                }
                _ => lines.push(word.to_owned()),
            }
        }
        Vec::from_iter(lines.iter().map(|line| text::double_quoted(line))).join(&joint)
    };
    text::joined(pieces, &joint, broken, |it| text::operand(it.node))
}

pub(super) fn as_text<'a>(site: &Site<'a>, node: Node<'a>) -> String {
    match names::is_text(site, node) {
        true => node.text().to_owned(),
        false => format!("String.valueOf({})", node.text()),
    }
}
