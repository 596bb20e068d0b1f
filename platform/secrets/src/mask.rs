//! Overwrites secrets, character for character.

use std::ops::Range;

use goosy_protocol::mask::{KEY_MASK, MASK};

use crate::quote;

/// The byte ranges to overwrite: in order, and apart from each other.
pub(crate) struct Mask {
    ranges: Vec<Range<usize>>,
    filler: char,
}

impl Mask {
    pub(crate) fn of(mut ranges: Vec<Range<usize>>) -> Self {
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self {
            ranges,
            filler: MASK,
        }
    }

    pub(crate) fn of_keys(ranges: Vec<Range<usize>>) -> Self {
        Self {
            filler: KEY_MASK,
            ..Self::of(ranges)
        }
    }

    pub(crate) fn touches(&self, range: &Range<usize>) -> bool {
        let next = (self.ranges).partition_point(|masked| masked.end <= range.start);
        (self.ranges.get(next)).is_some_and(|masked| masked.start < range.end)
    }

    pub(crate) fn apply(&self, text: &str) -> String {
        Self::apply_all(text, &[self])
    }

    /// Where two of `masks` overlap, the one that starts first is used, or else the earlier.
    pub(crate) fn apply_all(text: &str, masks: &[&Self]) -> String {
        let ranges = masks
            .iter()
            .flat_map(|it| it.ranges.iter().map(|range| (range, it.filler)));
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort_by_key(|(range, _)| range.start);
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (range, filler) in ranges {
            let (start, end) = (range.start.max(copied), range.end.max(copied));
            masked.push_str(&text[copied..start]);
            let mut rest = &text[start..end];
            while let Some(first) = rest.chars().next() {
                let length = spared(rest);
                match length {
                    0 => masked.push(filler),
                    _ => masked.push_str(&rest[..length]),
                }
                rest = &rest[length.max(first.len_utf8())..];
            }
            copied = end;
        }
        masked + &text[copied..]
    }
}

/// Whether nothing is left but a mask and what masking spares.
pub(crate) fn is_masked(value: &str) -> bool {
    is_all(value, MASK) || is_all(value, KEY_MASK)
}

pub(crate) fn is_all(mut rest: &str, filler: char) -> bool {
    while let Some(first) = rest.chars().next() {
        match spared(rest) {
            0 if first == filler => rest = &rest[1..],
            0 => return false,
            length => rest = &rest[length..],
        }
    }
    true
}

/// How many bytes at the start of `text` are syntax that masking keeps. A numeric escape such
/// as `\xec` is not: it spells out part of the value.
fn spared(text: &str) -> usize {
    match *text.as_bytes() {
        [b'\\', next, ..] if quote::is_quote(next) || b"nrt\\/".contains(&next) => 2,
        [first, ..] if quote::is_quote(first) || b"\r\n".contains(&first) => 1,
        _ => 0,
    }
}
