//! Reads the literal after an operator, and knows when there is none.
//!
//! Mistaking code for a literal would mask it, and hide its flaws from the engine. The classic
//! case is `"… password='" + input + "'"`, where the quote closes a string and opens none.

use std::ops::Range;

use crate::quote::is_quote;

/// Longer values are data.
const LONGEST: usize = 1024;

/// Follows the quotes of the current line, moving only forwards.
pub(crate) struct Quotes<'a> {
    bytes: &'a [u8],
    at: usize,
    open: Option<u8>,
}

impl<'a> Quotes<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self {
            bytes: text.as_bytes(),
            at: 0,
            open: None,
        }
    }

    /// The quote that is open just before `to`.
    pub(crate) fn open_at(&mut self, to: usize) -> Option<u8> {
        let passed = self.bytes.get(self.at..to).unwrap_or_default();
        if let Some(end) = passed.iter().rposition(|&byte| byte == b'\n') {
            self.at += end + 1;
            self.open = None;
        }
        while self.at < to {
            let byte = self.bytes[self.at];
            match self.open {
                _ if byte == b'\\' => self.at += 1,
                Some(quote) if byte == quote => self.open = None,
                None if is_quote(byte) && !is_apostrophe(&self.bytes[..=self.at]) => {
                    self.open = Some(byte);
                }
                _ => {}
            }
            self.at += 1;
        }
        self.open
    }
}

/// The bracket that closes this one.
pub(crate) fn closing(bracket: u8) -> u8 {
    match bracket {
        b'[' => b']',
        b'{' => b'}',
        _ => b')',
    }
}

/// The inside of Ruby's `%q(…)`, `%Q{…}` or `%[…]` at `at`.
pub(crate) fn percent(text: &str, at: usize) -> Option<Range<usize>> {
    let (start, bracket) = match text.as_bytes()[at..] {
        [b'%', b'q' | b'Q', bracket, ..] => (at + 3, bracket),
        [b'%', bracket, ..] => (at + 2, bracket),
        _ => return None,
    };
    let line = text
        .as_bytes()
        .get(start..)
        .filter(|_| b"([{".contains(&bracket))?;
    let mut line = line.iter().take(LONGEST).take_while(|&&byte| byte != b'\n');
    Some(start..start + line.position(|&byte| byte == closing(bracket))?)
}

/// Tells `don't` from `b'…'`.
fn is_apostrophe(upto: &[u8]) -> bool {
    match upto {
        [.., first, second, b'\'']
            if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() =>
        {
            !matches!(&[*first, *second], b"rb" | b"br" | b"rf" | b"fr")
        }
        _ => false,
    }
}

/// The inside of the string that opens at `at`, within a string of `outer` quotes if any. A quote
/// that is escaped opens a string that another such quote closes.
pub(crate) fn inside(text: &str, at: usize, outer: Option<u8>) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let (quote, is_escaped) = (bytes[at], bytes[..at].ends_with(b"\\"));
    if outer == Some(quote) && !is_escaped {
        return None;
    }
    let is_triple = !is_escaped && bytes[at..].starts_with(&[quote; 3]);
    let start = at + if is_triple { 3 } else { 1 };
    let mut end = start;
    loop {
        match *bytes.get(end)? {
            b'\\' if is_escaped && bytes.get(end + 1) == Some(&quote) => break,
            byte if byte == quote && !is_escaped => break,
            byte if byte == b'\n' || byte == quote || Some(byte) == outer => return None,
            _ if end - start > LONGEST => return None,
            b'\\' if !matches!(bytes.get(end + 1), Some(b'\r' | b'\n')) => end += 2,
            _ => end += 1,
        }
    }
    Some(start..end)
}

/// As [`inside`], unless that is code, or only the start of a value.
pub(crate) fn quoted(text: &str, at: usize, outer: Option<u8>) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let Range { start, end } = inside(text, at, outer)?;
    let value = &text[start..end];
    // What lies between two strings, where a multi-line string has put `outer` wrong.
    let is_glue = value.starts_with([' ', ',', ')', ';', '"', '\'', '`'])
        || value.ends_with([' ', '(', ','])
        || ['+', '.']
            .iter()
            .any(|&op| value.starts_with(op) && value.ends_with(op));
    let is_glue = is_glue && (value.bytes().any(is_quote) || !crate::value::is_scrambled(value));
    let is_formatted = bytes[..at].ends_with(b"f") && value.contains('{');
    // `"Bearer " + token` and `"-".join(parts)` only start a value.
    let after = bytes[end + 1..].iter().take(8).find(|&&byte| byte != b' ');
    let is_prefix = matches!(after, Some(b'+' | b'%' | b'*')) && value.len() < 16
        || bytes[end + 1..].starts_with(b".join(");
    (!is_glue && !is_formatted && !is_prefix).then_some(start..end)
}

/// The unquoted value at `at`, which ends at white space or one of `stops`.
pub(crate) fn bare(text: &str, at: usize, stops: &[u8]) -> Option<Range<usize>> {
    let rest = text.as_bytes()[at..].iter().take(LONGEST + 1);
    let length = rest
        .take_while(|&&byte| {
            !byte.is_ascii_whitespace() && !is_quote(byte) && !stops.contains(&byte)
        })
        .count();
    (length <= LONGEST).then_some(at..at + length)
}

/// The unquoted value from `at` to the end of its line, or to a comment.
pub(crate) fn rest_of_line(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = &text[at..text.floor_char_boundary(at + 16 * LONGEST)];
    let line = rest.lines().next()?;
    let comments = [" #", "\t#", " ;"].map(|opener| line.find(opener));
    let value = &line[..comments.into_iter().flatten().min().unwrap_or(line.len())];
    let value = value.trim_end_matches([' ', '\t', '\r', '\\']);
    (!value.starts_with('#') || !text[..at].ends_with(' ')).then_some(at..at + value.len())
}

/// The text from `at` to the tag that closes its element.
pub(crate) fn element_text(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = &text[at..text.floor_char_boundary(at + LONGEST)];
    let (value, after) = match rest.strip_prefix("<![CDATA[") {
        Some(data) => data.split_once("]]>")?,
        None => rest.split_at(rest.find('<')?),
    };
    let start = at + rest.find(value.trim())?;
    let is_closed = after.starts_with("</") && !value.trim().contains('\n');
    is_closed.then_some(start..start + value.trim().len())
}
