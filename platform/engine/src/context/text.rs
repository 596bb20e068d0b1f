//! What the text around data, or a text that data is tested against, means for each class.

use std::sync::LazyLock;

use regex::Regex;

use super::weak::Weakness;
use crate::class::{Ascii, Classes};
use crate::domain::{Atom, HOLE, Value};
use crate::models::OPTION_PROGRAMS;
use crate::syntax::compiled;

/// The classes ruled out for data that does not hold this text.
pub(crate) fn harmless_without(text: &str) -> Classes {
    match text {
        ".." | "../" => Classes::DOTS,
        "//" => Classes::REDIRECT,
        _ if text.len() == 1 => Classes::harmless_without(Ascii::of(text)) - Classes::NOSQL,
        _ => Classes::NONE,
    }
}

/// The classes ruled out for data that is none of these values.
pub(crate) fn denied_by(values: &Value) -> Classes {
    let denied = values.atoms().iter().map(|atom| match atom {
        Atom::Str(text) if &**text == "__proto__" => Classes::PROTOTYPE,
        Atom::Str(text) if &**text == ".." => Classes::PARENT,
        _ => Classes::NONE,
    });
    denied.fold(Classes::NONE, |all, it| all | it)
}

/// The classes ruled out for a character that is one of these. Another test may let dots through.
pub(crate) fn harmless_among(letters: &str) -> Classes {
    let harmless = Classes::harmless_within(Ascii::of(letters));
    match letters.contains(['/', '\\']) {
        true => harmless - Classes::PATH,
        false => harmless,
    }
}

/// The classes ruled out where data does not start with `prefix` and where it does, and how that
/// check falls short. `confined` is what knowing its folder rules out, and `is_by_name` says that
/// the test compares the whole names of folders.
pub(crate) fn prefix_verdicts(
    prefix: &str,
    confined: Classes,
    is_by_name: bool,
) -> ([Classes; 2], Option<Weakness>) {
    let failed = match prefix {
        _ if prefix.starts_with("..") => confined,
        _ if prefix.starts_with('-') => Classes::OPTION,
        "//" => Classes::REDIRECT,
        "/" => Classes::ABSOLUTE,
        _ => Classes::NONE,
    };
    if !failed.is_empty() {
        return (
            [failed, Classes::NONE],
            (prefix == "/").then_some(Weakness::Slash),
        );
    }
    let ends_name = is_by_name || prefix.ends_with(['/', '\\', HOLE]);
    let (folder, host) = (
        if ends_name { confined } else { Classes::NONE },
        if fixes_host(prefix) {
            Classes::HOST
        } else {
            Classes::NONE
        },
    );
    let weakness = match prefix.contains("://") {
        true => host.is_empty().then_some(Weakness::HostPrefix),
        false => (!ends_name && prefix.contains('/')).then_some(Weakness::FolderPrefix),
    };
    ([Classes::NONE, folder | host], weakness)
}

/// The classes ruled out where data ends with one of `suffixes`, and how that check falls short.
pub(crate) fn suffix_verdict(suffixes: &Value, is_of_host: bool) -> (Classes, Option<Weakness>) {
    let is_open = suffixes.may(|it| {
        it.text()
            .is_some_and(|text| !text.starts_with('.') || is_shared_domain(text))
    });
    match (is_of_host, is_open) {
        (true, false) => (Classes::HOST, None),
        (true, true) => (Classes::NONE, Some(Weakness::HostSuffix)),
        (false, _) => (Classes::UPLOAD, None),
    }
}

/// Whether anyone can have a host whose name ends so, as in the commonest hosting services.
pub(crate) fn is_shared_domain(suffix: &str) -> bool {
    static SHARED: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(?-u)^\.((co|com|net|org)\.[a-z]{2}|(amazonaws|appspot|herokuapp)\.com|",
            r"(azurewebsites|cloudfront)\.net|(netlify|run|vercel|web)\.app|(pages|workers)\.dev|github\.io)$"
        ))
    });
    SHARED.is_match(suffix)
}

/// Whether the code at the end of `before` stands in a page, within an attribute's value.
pub(crate) fn prints_into_attribute(before: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(200))..];
    let tag = ["<?", "<%"].iter().filter_map(|it| near.rfind(it)).max();
    tag.is_some_and(|at| !near[at..].contains([';', '>']) && is_in_attribute(&near[..at]))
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
        LazyLock::new(|| compiled(r"(?i-u)([=<>(,`]|\b(by|limit|offset))\s*$"));
    start
        .trim_end()
        .ends_with(['=', '<', '>', '(', ',', '`', 'y', 'Y', 't', 'T'])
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

/// Whether markup that starts so goes on with an attribute's value that has no quotes.
pub(crate) fn lacks_attribute_quotes(start: &str) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r#"(?-u)<[a-z]\w*(\s+[\w-]+(=("[ !#-~\x01]*"|'[ -&(-~\x01]*'|[\w\x01]+))?)*\s+[\w-]+=$"#,
        )
    });
    start.ends_with('=') && TAG.is_match(start)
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
