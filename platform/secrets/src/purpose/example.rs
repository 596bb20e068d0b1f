//! Values that are shown to a reader: in manuals, API descriptions, comments and help texts.

use super::{Place, last_line};
use crate::literal::Quotes;
use crate::name;
use crate::pattern::Pattern;
use crate::regions::Regions;

/// Words that make the text which they name a help text.
const HELP: &[&str] = &[
    "desc",
    "description",
    "epilog",
    "example",
    "examples",
    "help",
    "markdown",
    "md",
    "usage",
];

/// Manuals and examples that the conventions of [`crate::files`] do not cover.
pub(super) fn is_manual(path: &str) -> bool {
    static MANUAL: Pattern = Pattern::new(
        r"(?x)
          (?:^|/)(?:docbkx|docbook|documentation|xdocs?)/.*\.(?:html?|xml)$
        | (?:^|/)(?:changelog|readme)(?:\.txt)?$
        | [_-]example\.\w+$
        ",
    );
    MANUAL.is_match(path.as_bytes())
}

/// Whether a file is, or has notes for, an OpenAPI description or a JSON schema.
pub(super) fn describes_api(text: &str) -> bool {
    static MARK: Pattern = Pattern::new(r"(?i)openapi|asyncapi|swagger|json-schema\.org");
    MARK.is_match(text.as_bytes())
}

/// Whether it is under a key that gives a schema's example.
pub(super) fn is_of_schema(place: &Place<'_>) -> bool {
    static KEY: Pattern = Pattern::new(r#"(?:^|[\s{(,])["']?(?:x-)?examples?["']? ?[:=]"#);
    let mut lines = place.heads().chain([place.lead()]);
    lines.any(|line| KEY.is_match(line.as_bytes()))
}

pub(super) fn is_shown(place: &Place<'_>, regions: &Regions) -> bool {
    regions.is_document(&place.range)
        || is_in_explanation(place)
        || is_in_listing(place, regions)
        || is_in_help_string(place, regions)
        || is_in_help_heredoc(place)
}

/// Whether it is in a comment that documents. Any other may be code that was set aside.
fn is_in_explanation(place: &Place<'_>) -> bool {
    static CUE: Pattern = Pattern::new(
        r"(?i)^\s*(?:///|//!|##$)|(?:^|[\s(@])(?:examples?(?:[\s:,]|$)|e\.g\.|usage:|format:|such as|for instance)",
    );
    let is_comment = |line: &&str| {
        let line = line.trim_start();
        ["#", "//", "-- ", "; "]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let lines = [place.lead()].into_iter().chain(place.above());
    (lines.take_while(is_comment)).any(|line| CUE.is_match(line.as_bytes()))
}

/// Whether it is in an element that shows code.
fn is_in_listing(place: &Place<'_>, regions: &Regions) -> bool {
    static TAG: Pattern = Pattern::new(r"<(/?)(?:pre|code|samp|programlisting)(?:\s[^<>]*)?>");
    let is_closing = |tag: &[u8]| tag.starts_with(b"</");
    let last = TAG.find_iter(place.before.as_bytes()).last();
    let Some(opening) = last.filter(|it| !is_closing(it.as_bytes())) else {
        return false;
    };
    let inside = &place.before[opening.end()..];
    let start = place.range.start - inside.len();
    // A program that prints the tags may run any code between them.
    let quote = Quotes::new(place.before).open_at(opening.start());
    let is_printed = quote.is_some_and(|it| inside.contains(char::from(it)))
        || (regions.text_around(&(start - 1..start))).is_some_and(|it| it.end < place.range.end)
        || ["<?", "<%", "{%", "@php"]
            .iter()
            .any(|it| inside.contains(it));
    let next = TAG.find(place.after.as_bytes());
    !is_printed && next.is_some_and(|it| is_closing(it.as_bytes()))
}

/// Whether it is a part of a string that is named as help: `epilog="…"`, `setHelp('…')`.
fn is_in_help_string(place: &Place<'_>, regions: &Regions) -> bool {
    let string = regions.text_around(&place.range);
    let length = string.map_or(0, |it| place.range.start - it.start);
    let Some(start) = place.before.len().checked_sub(length) else {
        return false;
    };
    let head = place.before[..start].strip_suffix(['"', '\'', '`']);
    let name = head.filter(|_| length > 0).map(last_line);
    let last = name.and_then(|it| name::words(it).filter(|word| word.len() > 1).last());
    last.is_some_and(|word| HELP.contains(&word.as_str()))
}

/// Whether it is in a heredoc that is named or starts as help, and goes to no file or program.
fn is_in_help_heredoc(place: &Place<'_>) -> bool {
    static OPENING: Pattern = Pattern::new(r#"<<[<~-]? ?["']?([A-Z_]{2,})\b"#);
    static REDIRECTED: Pattern = Pattern::new(r"\s>>? ?[^&\s]|\|");
    let Some(groups) = OPENING.captures_iter(place.before.as_bytes()).last() else {
        return false;
    };
    let (before, rest) = place.before.split_at(groups.get_match().start());
    let Some((opening, body)) = rest.split_once('\n') else {
        return false;
    };
    let head = format!("{}{opening}", last_line(before));
    let is_end = |line: &str| line.trim_start().as_bytes().starts_with(&groups[1]);
    let first = body.split_whitespace().next().unwrap_or_default();
    !body.lines().any(is_end)
        && !REDIRECTED.is_match(head.as_bytes())
        && (first.eq_ignore_ascii_case("usage:")
            || name::words(&head).any(|word| HELP.contains(&word.as_str())))
}
