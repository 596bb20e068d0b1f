//! Finds constructs in a file's text, where its tree cannot be trusted.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::spelling::{Edits, Spelling};
use crate::files::Dialect;
use crate::ir::Span;
use crate::syntax::Tree;

/// How many times over a search may read a file while it looks ahead. Past that it finds nothing
/// more, and the file keeps its errors.
const MAX_READINGS: usize = 8;
/// What even the shortest file may spend so, in bytes.
const MIN_ALLOWANCE: usize = 1 << 16;

/// A regular expression of ASCII, whose first group is the part to respell. Few files need any, so
/// it is compiled when first used.
pub(super) struct Pattern(&'static str, OnceLock<Regex>);

impl Pattern {
    pub(super) const fn new(pattern: &'static str) -> Self {
        Self(pattern, OnceLock::new())
    }

    fn regex(&self) -> &Regex {
        self.1.get_or_init(|| {
            let mut builder = RegexBuilder::new(self.0);
            let regex = builder.unicode(false).multi_line(true).crlf(true).build();
            regex.expect("the pattern is a constant")
        })
    }
}

pub(super) struct Search<'a> {
    pub(super) dialect: Dialect,
    pub(super) tree: &'a Tree<'a>,
    pub(super) source: &'a str,
    pub(super) edits: &'a mut Edits,
    /// Where to look, in order.
    suspects: Vec<Range<usize>>,
    /// What strings, regular expressions and markup hold, in order.
    texts: OnceCell<Vec<Span>>,
    allowance: Cell<usize>,
}

impl<'a> Search<'a> {
    /// Looks at the lines of each error, and at one more on each side.
    pub(super) fn near_errors(dialect: Dialect, tree: &'a Tree<'a>, edits: &'a mut Edits) -> Self {
        let (source, mut suspects) = (tree.source.as_bytes(), Vec::<Range<usize>>::new());
        let is_break = |&at: &usize| source[at] == b'\n';
        for error in tree.errors.iter().copied().map(range) {
            let covered = suspects.last().map_or(0, |last| last.end);
            if error.end >= covered && covered < source.len() {
                let start = (covered..error.start).rev().filter(is_break).nth(1);
                let end = (error.end..source.len()).filter(is_break).nth(1);
                suspects.push(start.unwrap_or(covered)..end.unwrap_or(source.len()));
            }
        }
        Self {
            dialect,
            tree,
            source: tree.source,
            edits,
            suspects,
            texts: OnceCell::new(),
            allowance: Cell::new(MIN_ALLOWANCE + source.len() * MAX_READINGS),
        }
    }

    pub(super) fn everywhere(dialect: Dialect, tree: &'a Tree<'a>, edits: &'a mut Edits) -> Self {
        Self {
            suspects: std::iter::once(0..tree.source.len()).collect(),
            ..Self::near_errors(dialect, tree, edits)
        }
    }

    pub(super) fn is_suspect(&self, part: &Range<usize>) -> bool {
        let next = self.suspects.partition_point(|it| it.end < part.start);
        self.suspects
            .get(next)
            .is_some_and(|it| it.start <= part.end)
    }

    /// The first group of each match that is near an error, and starts in code. One that started
    /// in a string could take in its end, and the code after that.
    pub(super) fn find(&self, pattern: &Pattern) -> Vec<Range<usize>> {
        let mut found = self.find_in_text(pattern);
        found.retain(|part| !self.is_in_text(part.start));
        found
    }

    /// The same, also within strings. What is replaced must not end one.
    pub(super) fn find_in_text(&self, pattern: &Pattern) -> Vec<Range<usize>> {
        let (mut found, mut from) = (Vec::new(), 0);
        while !self.suspects.is_empty()
            && from < self.source.len()
            && let Some(groups) = pattern.regex().captures_at(self.source.as_bytes(), from)
            && let Some(part) = groups.iter().skip(1).flatten().next()
            && self.spend(groups.get_match().len())
        {
            // What follows one part may be what leads to the next.
            from = part.end().max(groups.get_match().start() + 1);
            if self.is_suspect(&part.range()) && self.comment_at(part.start()).is_none() {
                found.push(part.range());
            }
        }
        found
    }

    /// Replaces what each pattern finds with its text.
    pub(super) fn apply(&mut self, table: &[(Pattern, &'static str)]) {
        for (pattern, text) in table {
            for part in self.find(pattern) {
                self.edits.replace(part, *text);
            }
        }
    }

    /// Replaces what a pattern finds, also within strings.
    pub(super) fn apply_in_text(&mut self, pattern: &Pattern, text: &'static str) {
        for part in self.find_in_text(pattern) {
            self.edits.replace(part, text);
        }
    }

    pub(super) fn is_in_text(&self, at: usize) -> bool {
        let is_text = |kind: &str| {
            kind.ends_with("_content")
                || matches!(
                    kind,
                    "string_fragment" | "regex_pattern" | "jsx_text" | "nowdoc_string"
                )
        };
        let texts = self.texts.get_or_init(|| {
            let nodes = self.tree.nodes().filter(|node| is_text(node.kind()));
            nodes.map(|node| node.span()).collect()
        });
        span_at(texts, at).is_some()
    }

    pub(super) fn comment_at(&self, at: usize) -> Option<Range<usize>> {
        span_at(&self.tree.comments, at)
    }

    /// Each byte from `start` that is in no string or comment, with its offset and the number of
    /// brackets around it. A bracket is not around itself.
    pub(super) fn code(&self, start: usize) -> impl Iterator<Item = (usize, u8, usize)> {
        let (source, mut next, mut depth) = (self.source.as_bytes(), start, 0_usize);
        std::iter::from_fn(move || {
            loop {
                let (at, byte) = (next, *source.get(next)?);
                let skipped = match self.comment_at(at) {
                    Some(comment) => Some(comment.end),
                    None => b"\"'`".contains(&byte).then(|| string_end(source, at)),
                };
                next = skipped.unwrap_or(at + 1);
                self.spend(next - at).then_some(())?;
                if skipped.is_none() {
                    depth = depth.checked_sub(usize::from(b")]}".contains(&byte)))?;
                    let around = depth;
                    depth += usize::from(b"([{".contains(&byte));
                    return Some((at, byte, around));
                }
            }
        })
    }

    /// From the bracket at `open` to the end of its partner.
    pub(super) fn bracketed(&self, open: usize) -> Option<Range<usize>> {
        let (close, ..) = self.code(open).skip(1).find(|&(.., depth)| depth == 0)?;
        Some(open..close + 1)
    }

    /// The tree of a piece of code that the grammar reads as it stands.
    pub(super) fn parsed<'t>(&self, code: &'t str) -> Option<Tree<'t>> {
        self.spend(code.len()).then_some(())?;
        Tree::read(self.dialect, code, &Spelling::plain(code)).filter(|it| it.errors.is_empty())
    }

    /// Whether there is still time to read this many bytes.
    pub(super) fn spend(&self, bytes: usize) -> bool {
        let left = self.allowance.get().checked_sub(bytes);
        self.allowance.set(left.unwrap_or_default());
        left.is_some()
    }
}

pub(super) fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

/// The one of `spans`, which are in order, that has an offset.
fn span_at(spans: &[Span], at: usize) -> Option<Range<usize>> {
    let next = spans.partition_point(|span| span.end as usize <= at);
    Some(range(*spans.get(next)?)).filter(|span| span.contains(&at))
}

/// Where the string that opens at `start` ends.
fn string_end(source: &[u8], start: usize) -> usize {
    let triple = [source[start]; 3];
    let is_triple = source[start..].starts_with(&triple);
    let quote = &triple[..if is_triple { 3 } else { 1 }];
    let mut at = start + quote.len();
    while at < source.len() && !source[at..].starts_with(quote) {
        at += 1 + usize::from(source[at] == b'\\');
    }
    source.len().min(at + quote.len())
}
