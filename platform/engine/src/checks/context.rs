//! What the text around data, or a text that data is tested against, means for each class.

use std::sync::LazyLock;

use regex::Regex;

use crate::flow::{Atom, HOLE, Value};
use crate::models::{Ascii, Classes, OPTION_PROGRAMS};
use crate::syntax::compiled;

/// The classes ruled out for data that does not hold this text.
pub(crate) fn harmless_without(text: &str) -> Classes {
    match text {
        ".." | "../" => Classes::PATH,
        "//" => Classes::REDIRECT,
        _ if text.len() == 1 => Classes::harmless_without(Ascii::of(text)) - Classes::NOSQL,
        _ => Classes::NONE,
    }
}

/// The classes ruled out for data that is none of these values.
pub(crate) fn denied_by(values: &Value) -> Classes {
    match values.may(|atom| matches!(atom, Atom::Str(text) if &**text == "__proto__")) {
        true => Classes::PROTOTYPE,
        false => Classes::NONE,
    }
}

/// The classes ruled out where data does not start with `prefix`, and where it does. `confined` is
/// what knowing its folder rules out.
pub(crate) fn prefix_verdicts(prefix: Option<&Atom>, confined: Classes) -> [Classes; 2] {
    match prefix {
        Some(Atom::Str(text)) if text.starts_with("..") => [confined, Classes::NONE],
        Some(Atom::Str(text)) if &**text == "//" => [Classes::REDIRECT, Classes::NONE],
        Some(Atom::Str(text)) if text.starts_with('-') => [Classes::OPTION, Classes::NONE],
        Some(Atom::Str(text)) if &**text == "/" => [Classes::NONE; 2],
        Some(Atom::Str(text) | Atom::Text(text)) if !fixes_host(text) => [Classes::NONE, confined],
        _ => [Classes::NONE, confined | Classes::HOST],
    }
}

/// Whether an address that starts so leads to the same host whatever follows.
pub(crate) fn fixes_host(start: &str) -> bool {
    let authority = start
        .split_once("://")
        .map(|(_, rest)| rest)
        .or(start.strip_prefix("//"));
    match (authority, start.strip_prefix('/')) {
        (Some(rest), _) => rest.trim_start_matches('/').contains(['/', '?', '#']),
        (None, Some(path)) => {
            path.starts_with(|c| c != '\\' && c != HOLE) || path.contains(['/', '?', '#'])
        }
        (None, None) => start.contains(['/', '?', '#']) && !start.ends_with(":/"),
    }
}

/// Whether SQL that starts so goes on with a value outside quotes.
pub(crate) fn expects_value(start: &str) -> bool {
    static ENDING: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?i-u)([=<>(,]|\b(by|limit|offset))\s*$"));
    start
        .trim_end()
        .ends_with(['=', '<', '>', '(', ',', 'y', 'Y', 't', 'T'])
        && start.matches(['\'', '"']).count().is_multiple_of(2)
        && ENDING.is_match(start)
        && shape(start).meets(Classes::SQL)
}

/// Whether markup that starts so goes on within an attribute's value.
pub(crate) fn is_in_attribute(start: &str) -> bool {
    let tag = start.rsplit('>').next().unwrap_or(start);
    let is_open = |opening, quote| {
        tag.rsplit_once(opening)
            .is_some_and(|it| !it.1.contains(quote))
    };
    is_open("=\"", '"') || (tag.contains('<') && is_open("='", '\''))
}

/// The classes in whose language a text reads.
pub(crate) fn shape(text: &str) -> Classes {
    static SQL: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(?is-u)\b(select\s[[:ascii:]]*\sfrom\s|insert\s+(or\s+\w+\s+)?into\s|update\s+[!-~\x01]+\s+set\s|delete\s+from\s",
            r"|(drop|create|alter|truncate)\s+table\s|order\s+by\s|(where|and|or)\s+[\w.\x01]+\s*(=|<|>|like\s|in\s*\())",
        ))
    });
    static HTML: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?-u)</?[a-zA-Z][a-zA-Z0-9]*[\s/>]"));
    let when = |pattern: &Regex, class, needed| {
        if (text.contains(needed) || text.contains(['\n', '\t'])) && pattern.is_match(text) {
            class
        } else {
            Classes::NONE
        }
    };
    let is_program = |it| {
        text.strip_prefix(it)
            .is_some_and(|rest: &str| rest.starts_with(' '))
    };
    let is_word = text.bytes().take(9).any(|it| it == b' ');
    let command = match is_word && OPTION_PROGRAMS.split('|').any(is_program) {
        true => Classes::COMMAND,
        false => Classes::NONE,
    };
    when(&SQL, Classes::SQL, ' ') | when(&HTML, Classes::XSS, '<') | command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_fixed_only_once_it_has_ended() {
        for start in [
            "https://a.example/",
            "https://a.example?q=",
            "/users/",
            "/go?to=",
            "\u{1}/v1/",
            "docs/",
        ] {
            assert!(fixes_host(start), "{start}");
        }
        for start in [
            "",
            "/",
            "//",
            "https://",
            "https://a.example",
            "https://\u{1}",
            "/\\",
            "\u{1}",
            "https:/",
        ] {
            assert!(!fixes_host(start), "{start}");
        }
    }
}
