//! Secrets that are known by their form, as listed in `data/signatures.toml`.
//!
//! A vectorised search finds the anchors; a signature's regex is compiled, and tried in place,
//! only where its anchor starts a word.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, Input, MatchKind};
use goosy_protocol::Severity;
use regex::bytes::Regex;
use serde::Deserialize;

use crate::files::Traits;
use crate::{Hit, name, pattern, rule_ids, value};

/// How much text one attempt may read, which keeps the whole search linear.
const LONGEST_TOKEN: usize = 16 * 1024;
/// How far the start of a token may be from an infix anchor.
const LONGEST_LEAD: usize = 40;
const NEAR: usize = 300;
/// The vectorised search gives way to a slower automaton when it has more anchors than this.
const ANCHORS_PER_SEARCH: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signature {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) severity: Severity,
    pattern: String,
    #[serde(default)]
    anchors: Vec<String>,
    #[serde(default)]
    infix: bool,
    #[serde(default)]
    names: Vec<String>,
    #[serde(default)]
    near: Vec<String>,
    companion: Option<String>,
    #[serde(default)]
    pub(crate) generic: bool,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: u32,
    signature: Vec<Signature>,
}

pub(crate) static SIGNATURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    let table: Table = toml::from_str(include_str!("../data/signatures.toml"))
        .expect("the built-in signatures are valid");
    assert_eq!(table.version, 1);
    table.signature
});

static SEARCHES: LazyLock<Vec<AhoCorasick>> = LazyLock::new(|| {
    let anchors = SIGNATURES.iter().flat_map(|signature| &signature.anchors);
    let mut stems: Vec<_> = anchors
        .map(|anchor| &anchor[..anchor.len().min(5)])
        .collect();
    // Stems of one length search faster together.
    stems.sort_by_key(|stem| (stem.len(), *stem));
    stems.dedup();
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst);
    let search = |stems| builder.build(stems).expect("the anchors are few and short");
    stems.chunks(ANCHORS_PER_SEARCH).map(search).collect()
});

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    let mut anchors = Vec::new();
    for search in SEARCHES.iter() {
        let mut from = 0;
        while let Some(anchor) = search.find(Input::new(text).range(from..)) {
            anchors.push(anchor.start());
            from = anchor.start() + 1;
        }
    }
    anchors.sort_unstable();

    let mut done = 0;
    for at in anchors {
        if at < done {
            continue;
        }
        let mut signatures = SIGNATURES.iter();
        let Some((signature, range)) = signatures.find_map(|s| Some((s, s.match_at(text, at)?)))
        else {
            continue;
        };
        done = range.end;
        if value::is_made_up(&text[range.clone()]) {
            continue;
        }
        let companion = signature.companion_near(text, &range);
        // A key's id, without its secret, is meant to be sent in links.
        let is_in_link = signature.companion.is_some()
            && companion.is_none()
            && is_query_value(&text[..range.start]);
        let rule = if is_in_link {
            rule_ids::UNREPORTED
        } else if signature.generic && file.sample {
            rule_ids::SAMPLE
        } else {
            &signature.id
        };
        hits.push(Hit::new(rule, range));
        hits.extend(companion);
    }
}

/// The rule for a value whose provider only its name gives away. `name` is in lower case,
/// without separators.
pub(crate) fn by_name(name: &str, value: &str) -> Option<&'static str> {
    let mut signatures = SIGNATURES.iter();
    let signature = signatures
        .find(|s| s.names.iter().any(|part| name.contains(part.as_str())) && s.is_all_of(value))?;
    Some(&signature.id)
}

impl Signature {
    fn regex(&self) -> &Regex {
        let end = if self.names.is_empty() { "" } else { "$" };
        let compile = || pattern::compile(&format!("^(?:{}){end}", self.pattern));
        self.regex.get_or_init(compile)
    }

    fn is_all_of(&self, value: &str) -> bool {
        self.regex().is_match(value.as_bytes())
            && value::is_random(value)
            && !value::is_made_up(value)
    }

    fn match_at(&self, text: &str, anchor: usize) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        let mut anchors = self.anchors.iter();
        anchors.find(|known| bytes[anchor..].starts_with(known.as_bytes()))?;
        let lead = bytes[..anchor].iter().rev().take(LONGEST_LEAD);
        let lead = lead.take_while(|byte| self.infix && byte.is_ascii_alphanumeric());
        let start = anchor - lead.count();
        if !starts_word(&bytes[..start]) {
            return None;
        }
        let window = &bytes[start..bytes.len().min(start + LONGEST_TOKEN)];
        let groups = self.regex().captures(window)?;
        let whole = groups.get_match();
        if window
            .get(whole.end())
            .is_some_and(u8::is_ascii_alphanumeric)
        {
            return None;
        }
        let secret = groups.get(1).unwrap_or(whole);
        let range = start + secret.start()..start + secret.end();
        let around = &text[surroundings(text, &range)];
        (self.near.is_empty() || self.near.iter().any(|word| around.contains(word.as_str())))
            .then_some(range)
    }

    fn companion_near(&self, text: &str, range: &Range<usize>) -> Option<Hit> {
        let id = self.companion.as_ref()?;
        let companion = SIGNATURES.iter().find(|other| other.id == *id)?;
        let around = surroundings(text, range);
        let mut start = around.start;
        let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte);
        for word in text.as_bytes()[around].split(is_separator) {
            let range = start..start + word.len();
            start = range.end + 1;
            // A commit id is as long as a key, but has one case only.
            if value::has_both_cases(word) && companion.is_all_of(&text[range.clone()]) {
                return Some(Hit::new(&companion.id, range));
            }
        }
        None
    }
}

fn surroundings(text: &str, range: &Range<usize>) -> Range<usize> {
    text.floor_char_boundary(range.start.saturating_sub(NEAR))
        ..text.ceil_char_boundary(range.end + NEAR)
}

/// Whether `before` ends with `?name=` or `&name=`, as a page or a link within a link has it too.
fn is_query_value(before: &str) -> bool {
    let name = ["=", "%3D"].iter().find_map(|it| before.strip_suffix(it));
    name.is_some_and(|before| {
        let start = name::start_before(before, before.len());
        ["?", "&", "&amp;", "%", "\\"]
            .iter()
            .any(|it| before[..start].ends_with(it))
    })
}

/// Whether a word can start after `before`: `\n` and `%20` end in a letter or digit too.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', high, low] if high.is_ascii_digit() && low.is_ascii_hexdigit() => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
