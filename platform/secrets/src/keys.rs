//! Keys that no detector here knows, in calls that the engine has reported as being given one.

use std::collections::BTreeMap;
use std::ops::Range;

use goosy_protocol::{Finding, RelPath};

use crate::alias::{self, Use};
use crate::argument_list;
use crate::arguments::may_be_a_key;
use crate::mask::{self, Mask};
use crate::pattern::Pattern;

/// The engine's rule for a constant key.
pub const KEY_RULE: &str = "hardcoded-key";

/// What else such calls are given.
static ALGORITHM: Pattern = Pattern::new(
    r"^(?i:(?:hmac-?)?(?:sha|md)[\d-]*|[hrep]s\d{3}|(?:aes|des|chacha)[\w/-]{0,24}|none|hex|utf-?8|base64)$",
);

/// Where the literals of `finding`'s key stand in `files`: in its call, or else where a name in
/// that call gets its value. Empty once they are masked, and none if `files` do not show them.
pub fn key_literals<'a>(
    finding: &Finding,
    files: &BTreeMap<&'a RelPath, &str>,
) -> Option<Vec<(&'a RelPath, Range<usize>)>> {
    let (&path, &text) = files.get_key_value(&finding.path)?;
    let offset = |line: u32, column: u32| {
        let lines = text
            .split_inclusive('\n')
            .take(line.saturating_sub(1) as usize);
        let start: usize = lines.map(str::len).sum();
        let before = text[start..]
            .chars()
            .take(column.saturating_sub(1) as usize);
        start + before.map(char::len_utf8).sum::<usize>()
    };
    let start = offset(finding.line, finding.column);
    let end = offset(finding.end_line, finding.end_column).max(start);
    // The last of a chain of calls is the one whose arguments end where the finding does.
    let mut calls = text[start..end]
        .match_indices('(')
        .map(|(at, _)| argument_list::split(text, start + at + 1));
    let closes = |last: &Range<usize>| {
        let rest = text.get(last.end..end).unwrap_or_default();
        rest.trim_start_matches([',', ' ', '\t', '\r', '\n']) == ")"
    };
    let all = calls.find(|all| all.last().is_some_and(closes));
    let all = all.unwrap_or_else(|| std::iter::once(start..end).collect());

    let is_open = |text: &str, it: &Range<usize>| !ALGORITHM.is_match(text[it.clone()].as_bytes());
    let literals = all
        .iter()
        .filter_map(|it| argument_list::literal(text, it.clone()));
    let mut found = Vec::from_iter(literals.filter(|it| is_open(text, it)).map(|it| (path, it)));
    let names = all
        .into_iter()
        .filter_map(|it| argument_list::variable(text, it));
    let uses = Vec::from_iter(names.map(|name| Use {
        path,
        name,
        is_member: text[start..end].contains(&format!(".{name}")),
    }));
    for is_far in [false, true] {
        if found.is_empty() {
            found = alias::literals(files, &uses, is_far);
            found.retain(|(path, it)| is_open(files[*path], it));
        }
    }
    let written = |(path, range): &(&RelPath, Range<usize>)| &files[*path][range.clone()];
    if found
        .iter()
        .any(|it| !it.1.is_empty() && mask::is_masked(written(it)))
    {
        return Some(Vec::new());
    }
    found.retain(|it| may_be_a_key(written(it)));
    (!found.is_empty()).then_some(found)
}

/// `text` with the `keys` in it masked.
pub fn mask_keys(text: &str, keys: impl IntoIterator<Item = Range<usize>>) -> String {
    let fitting = keys.into_iter().filter(|it| text.get(it.clone()).is_some());
    Mask::of_keys(fitting.collect()).apply(text)
}
