//! Secrets that another scanner points at, and that no detector here knows.
//!
//! Scanners give a whole call, a whole line or columns that are slightly off, so what is masked is
//! whatever could be a value there. Code is spared, since the engine must still find its flaws.

use std::ops::Range;
use std::sync::LazyLock;

use goosy_protocol::RelPath;
use goosy_protocol::mask::holds_mask;
use regex::Regex;

use crate::files::{Syntax, Traits};
use crate::literal::Quotes;
use crate::mask::Mask;
use crate::quote::is_quote;
use crate::regions::Regions;
use crate::{Known, value};

/// Shorter unquoted words with a digit are names, such as `sha256`.
const SHORTEST_BARE: usize = 8;
/// Of a result that is longer, the start is masked.
const MAX_LINES: usize = 200;

/// The bytes of `text` that may be the value of a secret reported at `span`, whose lines and
/// columns count from 1. A column of 0 is unknown.
pub fn reported_in(path: &RelPath, text: &str, span: Range<(u32, u32)>) -> Vec<Range<usize>> {
    let starts = text
        .split_inclusive('\n')
        .scan(0, |at, line| Some(std::mem::replace(at, *at + line.len())));
    let numbered = (1..=span.end.0).zip(starts.zip(text.lines()));
    let own = numbered.filter(|(number, _)| *number >= span.start.0);
    let of_line = |(number, (at, line)): (u32, (usize, &str))| {
        let column = |(on, column): (u32, u32)| column.checked_sub(1).filter(|_| on == number);
        let (start, end) = (
            column(span.start).unwrap_or(0),
            column(span.end).unwrap_or(u32::MAX),
        );
        let found = reported_values(path, line, start as usize..end as usize);
        found.into_iter().map(move |it| at + it.start..at + it.end)
    };
    own.take(MAX_LINES).flat_map(of_line).collect()
}

/// The bytes of `line` that may be the value of a secret reported at `columns`, which count
/// characters from 0. Where nothing there can be one, the rest of the line is taken.
pub fn reported_values(path: &RelPath, line: &str, columns: Range<usize>) -> Vec<Range<usize>> {
    let byte = |column| {
        line.char_indices()
            .nth(column)
            .map_or(line.len(), |it| it.0)
    };
    let span = byte(columns.start)..byte(columns.end);
    let is_code = Traits::of(path).syntax == Syntax::Code;
    let is_php = path.extension() == Some("php");
    let all = candidates(line, is_code);
    let meets = |value: &&Range<usize>| value.start <= span.end && span.start <= value.end;
    let met = Vec::from_iter(all.iter().filter(meets).cloned());
    let mut values = if met.is_empty() { all } else { met };
    // Exact columns hold even where a stray quote earlier on the line misleads the search.
    let is_edge = |at: Option<usize>| {
        at.and_then(|at| line.as_bytes().get(at))
            .is_some_and(|it| is_quote(*it))
    };
    let inside = span.start + 1..span.end.saturating_sub(1);
    let is_string = |it: &Range<usize>| {
        let is_one = line
            .get(it.clone())
            .is_some_and(|it| !it.bytes().any(is_quote));
        is_one && is_edge(it.start.checked_sub(1)) && is_edge(Some(it.end))
    };
    values.extend([inside, span.clone()].into_iter().find(is_string));
    // The secret is most likely the one that is masked already, so only what could be another goes.
    if values.iter().any(|it| holds_mask(&line[it.clone()])) {
        values.retain(|it| it.len() >= SHORTEST_BARE && !line[it.clone()].contains(' '));
    }
    let pieces = values
        .into_iter()
        .flat_map(|it| around_interpolations(line, it, is_php));
    pieces.filter(|piece| !piece.is_empty()).collect()
}

/// `text` with `values` masked, and those that look generated wherever else they occur.
pub fn mask_values(text: &str, values: impl IntoIterator<Item = Range<usize>>) -> String {
    let fitting = values
        .into_iter()
        .filter(|it| text.get(it.clone()).is_some());
    let mut ranges = Vec::from_iter(fitting);
    let written = ranges.iter().map(|it| &text[it.clone()]);
    let known = Known::new(written.filter(|it| value::is_random(it)).map(str::to_owned));
    let (file, regions) = (Traits::PROSE, Regions::default());
    ranges.extend(
        known
            .iter()
            .flat_map(|it| it.echoes(text, file, || &regions)),
    );
    Mask::of(ranges).apply(text)
}

/// The insides of strings that are not keys, and the unquoted words that are not code.
fn candidates(line: &str, is_code: bool) -> Vec<Range<usize>> {
    let (mut quotes, mut found) = (Quotes::new(line), Vec::new());
    let ends_word = |c: char| c.is_whitespace() || (is_code && "()[]{}<>,;=:.".contains(c));
    let indent = line.len() - line.trim_start().len();
    let (mut at, mut is_prose) = (0, !is_code);
    while let Some(first) = line[at..].chars().next() {
        let rest = &line[at..];
        if first.is_ascii() && is_quote(first as u8) && quotes.open_at(at + 1).is_some() {
            let closes = |end: &usize| quotes.open_at(end + 1).is_none();
            let end = (at + 1..line.len()).find(closes).unwrap_or(line.len());
            let after = line.get(end + 1..).unwrap_or_default();
            found.extend((!after.starts_with(':') || after.len() == 1).then_some(at + 1..end));
            at = line.len() - after.len();
            continue;
        }
        is_prose |= ["#", "//", "/*", "<!--"]
            .iter()
            .any(|it| rest.starts_with(it));
        let stops = |c: char| match is_prose {
            true => c.is_whitespace() || c == '"',
            false => ends_word(c) || (c.is_ascii() && is_quote(c as u8)),
        };
        let word = &rest[..rest.find(stops).unwrap_or(rest.len())];
        let is_key = at == indent && word.len() < rest.trim_end().len();
        let is_generated = word.len() >= SHORTEST_BARE
            && word.contains(|c: char| c.is_ascii_digit())
            && !rest[word.len()..].starts_with(['(', '.', '[']);
        let is_value = match is_prose {
            true => word.contains(char::is_alphanumeric) && (!is_key || word.contains('=')),
            false => is_generated,
        };
        found.extend(is_value.then_some(at..at + word.len()));
        at += word.len().max(first.len_utf8());
    }
    found
}

/// Only a string whose quotes and prefix allow them has any.
fn around_interpolations(line: &str, value: Range<usize>, is_php: bool) -> Vec<Range<usize>> {
    static HOLES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"\{[^{}]*\}",
            r"\{\$[^{}]*\}|\$[A-Za-z_][\w>\[\]-]*",
            r"[$#]\{[^{}]*\}",
            r"\{\d*\}|%[sdvq]\b",
        ]
        .map(|pattern| Regex::new(pattern).expect("it is valid"))
    });
    let [formatted, php, template, placeholder] = &*HOLES;
    let holes = match line.as_bytes()[..value.start] {
        [.., b'f' | b'F', b'"' | b'\''] => formatted,
        [.., b'"'] if is_php => php,
        [.., b'"' | b'`'] if template.is_match(&line[value.clone()]) => template,
        _ => placeholder,
    };
    let (mut pieces, mut start) = (Vec::new(), value.start);
    for hole in holes.find_iter(&line[value.clone()]) {
        pieces.push(start..value.start + hole.start());
        start = value.start + hole.end();
    }
    pieces.push(start..value.end);
    pieces
}
