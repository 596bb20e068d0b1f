//! Reads the arguments of a call: where each is, and whether it is a literal or a variable.

use std::ops::Range;

use crate::pattern::Pattern;
use crate::{literal, name, quote};

/// How much of a call is read.
pub(crate) const LONGEST_CALL: usize = 2048;

static KEYWORD: Pattern = Pattern::new(r"^(\w+) *[=:] *");

/// A literal, perhaps turned into bytes.
static OPENING: Pattern =
    Pattern::new(r#"^(?:(?:Buffer\.from|\[\]byte|bytes|new Key)\( *)?(?:[bru\\]|rb|br)?["'`]"#);

static CLOSING: Pattern = Pattern::new(
    r#"^\\?["'`]{1,3}(?:(?:, *["'\w.-]+)? *\)|\.(?:getBytes|toCharArray|encode)\([^()]*\))?;?$"#,
);

/// Whether [`find`] reads the calls of this method.
pub(crate) fn takes_a_key(method: &str) -> bool {
    method == "setSigningKey"
}

/// The arguments or entries within the bracket that opens just before `start`. None if it does not
/// close.
pub(crate) fn split(text: &str, start: usize) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut all, mut from, mut at) = (Vec::new(), start, start);
    let (mut depth, mut open) = (0, None::<(u8, bool)>);
    let closing = literal::closing(bytes[start - 1]);
    while at < bytes.len().min(start + LONGEST_CALL) {
        // In a notebook, the code's own quotes are escaped.
        let is_escaped = bytes[at] == b'\\' && at + 1 < bytes.len();
        at += usize::from(is_escaped);
        match (bytes[at], open) {
            (byte, Some(quote)) => open = open.filter(|_| (byte, is_escaped) != quote),
            (byte, None) if quote::is_quote(byte) => open = Some((byte, is_escaped)),
            (b'(' | b'[' | b'{', None) => depth += 1,
            (b')' | b']' | b'}', None) if depth > 0 => depth -= 1,
            (end, None) if depth == 0 && (end == b',' || end == closing) => {
                let argument = text[from..at].trim_start();
                let first = at - argument.len();
                all.extend(
                    (!argument.is_empty()).then(|| first..first + argument.trim_end().len()),
                );
                if end == closing {
                    return all;
                }
                from = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    Vec::new()
}

/// The `name` of `name=value`.
pub(crate) fn keyword<'a>(text: &'a str, argument: &Range<usize>) -> Option<&'a str> {
    let argument = &text[argument.clone()];
    let found = KEYWORD.captures(argument.as_bytes())?;
    let is_scoped = argument[found.get_match().end()..].starts_with([':', '=', '>']);
    (!is_scoped).then(|| Some(&argument[found.get(1)?.range()]))?
}

fn without_keyword(text: &str, argument: Range<usize>) -> Range<usize> {
    let found = keyword(text, &argument).and(KEYWORD.find(text[argument.clone()].as_bytes()));
    argument.start + found.map_or(0, |it| it.end())..argument.end
}

/// The inside of the literal that is the whole of `argument`.
pub(crate) fn literal(text: &str, argument: Range<usize>) -> Option<Range<usize>> {
    let (bytes, argument) = (text.as_bytes(), without_keyword(text, argument));
    let opening = OPENING.find(&bytes[argument.clone()])?;
    let range = literal::inside(text, argument.start + opening.end() - 1, None)?;
    CLOSING
        .is_match(bytes.get(range.end..argument.end)?)
        .then_some(range)
}

/// The last name in an argument such as `KEY`, `self.key` or `[]byte(key)`.
pub(crate) fn variable(text: &str, argument: Range<usize>) -> Option<&str> {
    let written = &text[without_keyword(text, argument)];
    let converted = [".getBytes(", ".encode("].map(|it| written.split_once(it));
    let written = converted
        .into_iter()
        .flatten()
        .next()
        .map_or(written, |it| it.0);
    let written = written.trim_end_matches([')', ']', '"', '\'']);
    let name = &written[name::start_before(written, written.len())..];
    (!name.is_empty()).then_some(name)
}

/// The literals that `text` assigns to `name`.
pub(crate) fn constants(text: &str, name: &str) -> Vec<Range<usize>> {
    let values = assigned(text, name).into_iter();
    values.filter_map(|start| literal_at(text, start)).collect()
}

/// The inside of the literal that starts at `start`.
pub(crate) fn literal_at(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = start + OPENING.find(&text.as_bytes()[start..])?.end() - 1;
    literal::quoted(text, quote, None)
}

/// Where each value starts that `text` assigns to `name`.
pub(crate) fn assigned(text: &str, name: &str) -> Vec<usize> {
    static OPERATOR: Pattern = Pattern::new(r#"^["']?(?:(?::? [\w\[\]]+)? *:?=>?|:|, )\s{0,40}"#);
    let assigned = text.match_indices(name).filter_map(|(at, _)| {
        let (bytes, end) = (text.as_bytes(), at + name.len());
        let before = &text[..at];
        let is_whole = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let operator = OPERATOR.find(&bytes[end..]).filter(|_| is_whole)?;
        let is_defined = before
            .trim_end_matches(['"', '\'', ' '])
            .ends_with("define(");
        if operator.as_bytes().contains(&b',') && !is_defined {
            return None;
        }
        Some(end + operator.end())
    });
    assigned.collect()
}
