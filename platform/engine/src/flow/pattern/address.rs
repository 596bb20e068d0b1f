//! Whether a pattern leaves its subject no choice of host.

use regex_syntax::hir::{Hir, HirKind, Look};

use super::alphabet;
use crate::class::Ascii;
use crate::context;
use crate::domain::HOLE;

/// What ends a host, or makes a user's name of what came before.
const DELIMITERS: &str = "/\\?#@";

/// `pattern` is held to the start of an address or a host and, with `is_whole`, to its end.
pub(super) fn fixes_host(pattern: &Hir, is_whole: bool) -> bool {
    let mut start = String::new();
    if outline(pattern, &mut start) && is_whole {
        start.push('/');
    }
    let address = start.split_once("//").map_or(&*start, |it| it.1);
    let host = address.split(['/', '?', '#']).next().unwrap_or_default();
    let host = host
        .trim_end_matches(HOLE)
        .strip_suffix(':')
        .unwrap_or(host);
    // What is left open must be a name within a domain.
    let is_in_domain = |(_, domain): (&str, &str)| {
        domain.matches('.').count() > 1 && !context::is_shared_domain(domain)
    };
    context::fixes_host(&start) && host.rsplit_once(HOLE).is_none_or(is_in_domain)
}

/// Writes how every match starts, with a hole for each name that is open. Says whether that is all.
fn outline(pattern: &Hir, start: &mut String) -> bool {
    let letters = alphabet(pattern);
    let has_delimiter = letters.0 & Ascii::of(DELIMITERS).0 != 0;
    match pattern.kind() {
        HirKind::Literal(text) => *start += &String::from_utf8_lossy(&text.0),
        HirKind::Look(Look::End) => {
            start.push('/');
            return false;
        }
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Capture(_) | HirKind::Concat(_) => {
            return (pattern.kind().subs().iter()).all(|it| outline(it, start));
        }
        // An optional path leaves it to what follows to end the host.
        HirKind::Repetition(path) if has_delimiter && path.min == 0 => return ends_host(&path.sub),
        _ if has_delimiter => {
            start.extend(ends_host(pattern).then_some('/'));
            return false;
        }
        // Without it, a second slash may follow the first.
        HirKind::Repetition(name) if name.min == 0 && start == "/" => {}
        HirKind::Repetition(name) => return outline(&name.sub, start),
        HirKind::Alternation(options) if !is_open(pattern) => return outline(&options[0], start),
        _ => start.push(if is_open(pattern) { HOLE } else { 'a' }),
    }
    true
}

/// Whether it has a choice of characters, beyond their case.
fn is_open(pattern: &Hir) -> bool {
    match pattern.kind() {
        HirKind::Class(_) => alphabet(pattern).0.count_ones() > 2,
        kind => kind.subs().iter().any(is_open),
    }
}

fn ends_host(pattern: &Hir) -> bool {
    match pattern.kind() {
        HirKind::Look(look) => *look == Look::End,
        HirKind::Literal(text) => text.0.first().is_some_and(|it| b"/?#".contains(it)),
        HirKind::Class(_) => alphabet(pattern).0 & !Ascii::of("/?#").0 == 0,
        HirKind::Repetition(repeat) => repeat.min > 0 && ends_host(&repeat.sub),
        HirKind::Alternation(options) => options.iter().all(ends_host),
        kind => kind.subs().first().is_some_and(ends_host),
    }
}

#[cfg(test)]
mod tests {
    use crate::class::Classes;
    use crate::domain::Value;
    use crate::flow::pattern::verdicts;
    use crate::language::PLAIN;
    use crate::models::Test;

    #[test]
    fn a_pattern_fixes_a_host_that_it_names_to_its_end() {
        for (pattern, is_fixed) in [
            (r"^https://a\.example/", true),
            (r"(?i)^https?://(www\.)?a\.example(:\d+)?(/|$)", true),
            (r"^https://([a-z]+\.)*a\.example(/.*)?$", true),
            (r"^https://(a|b)\.(example|test)/.*", true),
            (r"^[a-z]+\.a\.example$", true),
            (r"^/orders/.+", true),
            (r"^https://a\.example", false),
            (r"^https://a\.example/?", false),
            (r"^https://a\.example(/.*)?", false),
            (r"^https://a.example/", false),
            (r"^https://.*\.a\.example/", false),
            (r"^https://[a-z]+\.example/", false),
            (r"^https://[a-z]*a\.example/", false),
            (r"^https://\d+\.\d+\.\d+\.\d+/", false),
            (r"^https://[\w.-]+\.amazonaws\.com/", false),
            (r"^https://[\w.-]+\.co\.uk/", false),
            (r"^/\w*(/.*)?$", false),
            (r"^https?://", false),
            (r"^/.*$", false),
            (r"https://a\.example/", false),
        ] {
            let [_, matched] = verdicts(&Value::text(pattern), Test::Search, &PLAIN);
            assert_eq!(matched.meets(Classes::HOST), is_fixed, "{pattern}");
        }
    }
}
