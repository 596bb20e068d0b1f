//! Makes text from a scanned repository or a remote server safe to show.
//!
//! Such text could drive a terminal, start a line that a CI runner obeys, or reorder what a reader
//! sees. Each character that can do so is replaced by exactly one that cannot, so columns hold.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

/// `text` as a single line, with nothing invisible in it.
pub(crate) fn line(text: &str) -> String {
    text.chars().map(visible).collect()
}

/// `text` with its line feeds and tabs, and nothing else that is invisible.
pub(crate) fn block(text: &str) -> String {
    text.replace("\r\n", "\n")
        .chars()
        .map(|c| {
            if matches!(c, '\n' | '\t') {
                c
            } else {
                visible(c)
            }
        })
        .collect()
}

/// JSON text with the same meaning, in which whatever is invisible is an escape.
pub(crate) fn json(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, hidden) in text.match_indices(|c| !matches!(c, '\n' | ' '..='~') && visible(c) != c) {
        escaped.push_str(&text[copied..at]);
        copied = at + hidden.len();
        for unit in hidden.encode_utf16() {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped + &text[copied..]
}

/// At most `chars` characters of `text`, from its two ends: a path ends in its file's name, and a
/// message in its remedy.
pub(crate) fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    let count = text.chars().count();
    if count <= chars {
        return text.into();
    }
    let half = chars.saturating_sub(1) / 2;
    let (head, tail) = (text.chars().take(half), text.chars().skip(count - half));
    head.chain(['…']).chain(tail).collect()
}

/// About `chars` characters of `line`, among them the one at `column`.
pub(crate) fn window(line: &str, column: usize, chars: usize) -> String {
    let count = line.chars().count();
    let first = column
        .saturating_sub(chars / 4)
        .min(count.saturating_sub(chars));
    let before = (first > 0).then_some('…');
    let after = (first + chars < count).then_some('…');
    let shown = line.chars().skip(first).take(chars);
    before.into_iter().chain(shown).chain(after).collect()
}

/// A parser's complaint about TOML `text`, with its line. The parser's own display would quote that
/// line, which may hold a token.
pub(crate) fn toml_mistake(text: &str, span: Option<Range<usize>>, message: &str) -> String {
    let before = text.bytes().take(span.map_or(0, |span| span.start));
    let line = 1 + before.filter(|&byte| byte == b'\n').count();
    format!("line {line}: {}", message.trim_end())
}

fn visible(c: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\0'..='\x1f' => {
            char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        '\x7f' => '␡',
        '\u{80}'..='\u{9f}'
        // Direction marks, embeddings, overrides and isolates; line and paragraph separators.
        | '\u{61c}'
        | '\u{200e}'
        | '\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        // Zero-width spaces, and the tags that spell text which only a model can read.
        | '\u{200b}'
        | '\u{2060}'..='\u{2064}'
        | '\u{feff}'
        | '\u{e0000}'..='\u{e007f}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_its_columns_and_loses_its_controls() {
        assert_eq!(line("a\x1b[2J\n\u{9b}\u{202e}é中\u{e0041}"), "a␛[2J␊��é中�");
    }

    #[test]
    fn json_means_the_same_once_escaped() {
        let text = "é\u{9b}\u{202e}\u{e0041}\x1b\n";
        let escaped = json(&serde_json::to_string(text).unwrap());
        assert_eq!(escaped, r#""é\u009b\u202e\udb40\udc41\u001b\n""#);
        assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), text);
    }

    #[test]
    fn shortening_keeps_the_part_that_matters() {
        assert_eq!(clip("src/a/b/c/é.py", 9), "src/…é.py");
        assert_eq!(window("0123456789abcdef", 9, 4), "…89ab…");
        assert_eq!(window("0123", 4, 4), "0123");
    }

    #[test]
    fn a_block_keeps_lines_and_tabs() {
        assert_eq!(block("a\r\n\tb\rc\x0c\n"), "a\n\tb␍c␌\n");
    }
}
