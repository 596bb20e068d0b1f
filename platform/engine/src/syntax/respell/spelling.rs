//! The text that a grammar is given for a file, and the way back from its offsets to the file's.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::{Tree, compiled};

/// What stands in place of each range of a file. No two ranges overlap; an empty one is an insertion.
#[derive(Default)]
pub(super) struct Edits(BTreeMap<(usize, usize), Cow<'static, str>>);

impl Edits {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Does nothing where an earlier edit has some of the range.
    pub(super) fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'static, str>>) {
        let before = self.0.range(..(range.end, range.end)).next_back();
        if before.is_none_or(|(&(_, end), _)| end <= range.start) {
            self.0
                .entry((range.start, range.end))
                .or_insert_with(|| text.into());
        }
    }
}

pub(in crate::syntax) struct Spelling<'a> {
    bytes: Cow<'a, [u8]>,
    /// Each edit's range in `bytes`, and in the file.
    moves: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Spelling<'a> {
    pub(in crate::syntax) fn plain(source: &'a str) -> Self {
        // A lone carriage return ends a line, and so a comment; some grammars would read on past it.
        let mut bytes = Cow::Borrowed(source.as_bytes());
        for (at, _) in source.match_indices('\r') {
            if bytes.get(at + 1) != Some(&b'\n') {
                bytes.to_mut()[at] = b'\n';
            }
        }
        let moves = Vec::new();
        Self { bytes, moves }
    }

    /// With one space for each long run of them, which a lexer would walk byte by byte.
    pub(in crate::syntax) fn squeezed(source: &'a str) -> Self {
        static SPACES: LazyLock<Regex> = LazyLock::new(|| compiled(" {16,}"));
        let mut edits = Edits::default();
        for run in SPACES.find_iter(source) {
            edits.replace(run.range(), " ");
        }
        Self::edited(source, &edits)
    }

    pub(super) fn edited(source: &'a str, edits: &Edits) -> Self {
        let plain = Self::plain(source).bytes;
        let (mut bytes, mut moves, mut copied) = (Vec::new(), Vec::new(), 0);
        for (&(start, end), text) in &edits.0 {
            bytes.extend(&plain[copied..start]);
            moves.push((bytes.len()..bytes.len() + text.len(), start..end));
            bytes.extend(text.as_bytes());
            copied = end;
        }
        bytes.extend(&plain[copied..]);
        let bytes = bytes.into();
        Self { bytes, moves }
    }

    pub(in crate::syntax) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Makes the spans of a tree of this text spans of the file.
    pub(in crate::syntax) fn restore_spans(&self, tree: &mut Tree<'_>) {
        if self.moves.is_empty() {
            return;
        }
        let nodes = tree.nodes.iter_mut().map(|node| &mut node.span);
        for span in nodes.chain(&mut tree.comments).chain(&mut tree.errors) {
            span.start = self.in_file(span.start as usize) as u32;
            span.end = self.in_file(span.end as usize) as u32;
        }
    }

    fn in_file(&self, offset: usize) -> usize {
        let begun = self.moves.partition_point(|(new, _)| new.start < offset);
        match self.moves[..begun].last() {
            Some((new, old)) => old.end + offset.saturating_sub(new.end),
            None => offset,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_lead_back_to_the_file() {
        let mut edits = Edits::default();
        edits.replace(2..6, "x");
        edits.replace(7..7, "((");
        edits.replace(4..8, "overlaps");
        edits.replace(3..3, "within");
        let spelling = Spelling::edited("a long b", &edits);
        assert_eq!(spelling.bytes(), b"a x ((b");
        let offsets = [0, 2, 3, 4, 6, 7].map(|offset| spelling.in_file(offset));
        assert_eq!(offsets, [0, 2, 6, 7, 7, 8]);
    }
}
