//! One tree for YAML, JSON, TOML, HCL and properties, in which each value knows its place.

use std::ops::Range;
use std::sync::Arc;

use goosy_protocol::reading::Configuration;

use crate::SourceFile;

/// Bytes of a file.
pub(super) type Span = Range<usize>;

/// A place within a longer text is given as that whole text, since each is found by a search.
const MAX_SEARCHED_BYTES: usize = 64 << 10;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub(super) value: Value,
    pub(super) span: Span,
    /// Where its key starts, or it itself if it has none.
    pub(super) start: usize,
}

/// An alias shares its anchor's value.
#[derive(Debug, Clone)]
pub(super) enum Value {
    Absent,
    /// Any scalar.
    Text(Arc<str>),
    /// An expression of HCL, as it is written.
    Computed(Arc<str>),
    List(Arc<[Node]>),
    /// A key may come several times, as HCL's blocks do.
    Map(Arc<[(Arc<str>, Node)]>),
}

static ABSENT: Node = Node {
    value: Value::Absent,
    span: 0..0,
    start: 0,
};

impl Node {
    pub(super) fn new(value: Value, span: Span) -> Self {
        let start = span.start;
        Self { value, span, start }
    }

    pub(super) fn keyed_at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    pub(super) fn exists(&self) -> bool {
        !matches!(self.value, Value::Absent)
    }

    /// The value of `key`, which is absent if there is none.
    pub(super) fn get(&self, key: &str) -> &Self {
        let found = self.entries().find(|(name, _)| *name == key);
        found.map_or(&ABSENT, |(_, node)| node)
    }

    /// Follows keys with dots between.
    pub(super) fn at(&self, path: &str) -> &Self {
        path.split('.').fold(self, Self::get)
    }

    /// The first of `keys` that it has.
    pub(super) fn first_of(&self, keys: &[&str]) -> &Self {
        let mut values = keys.iter().map(|key| self.at(key));
        values.find(|it| it.exists()).unwrap_or(&ABSENT)
    }

    /// The items of every value of `key`.
    pub(super) fn all<'n>(&'n self, key: &'n str) -> impl Iterator<Item = &'n Self> {
        let values = self.entries().filter(move |(name, _)| *name == key);
        values.flat_map(|(_, node)| node.items())
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = match &self.value {
            Value::Map(entries) => &entries[..],
            _ => &[],
        };
        entries.iter().map(|(key, node)| (&**key, node))
    }

    /// Most formats let one value stand for a list of it.
    pub(super) fn items(&self) -> &[Self] {
        match &self.value {
            Value::Absent => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Empty unless it is a scalar.
    pub(super) fn text(&self) -> &str {
        match &self.value {
            Value::Text(text) => text,
            _ => "",
        }
    }

    /// Its items' texts, as the words of a command.
    pub(super) fn words(&self) -> String {
        Vec::from_iter(self.items().iter().map(Self::text)).join(" ")
    }

    pub(super) fn is_true(&self) -> bool {
        ["true", "yes", "on"].iter().any(|it| self.is(it))
    }

    pub(super) fn is_false(&self) -> bool {
        ["false", "no", "off"].iter().any(|it| self.is(it))
    }

    pub(super) fn is(&self, word: &str) -> bool {
        self.text().eq_ignore_ascii_case(word)
    }

    /// From its key to its end. An alias's key may come after its value.
    pub(super) fn place(&self) -> Span {
        self.start..self.span.end.max(self.start)
    }

    /// Where `part` of its text is in `file`, in which quotes and indentation have moved it.
    pub(super) fn locate(&self, file: &str, part: Span) -> Span {
        let (text, written) = (self.text(), file.get(self.span.clone()).unwrap_or_default());
        let whole = text.get(part.clone()).unwrap_or_default();
        let first_word = whole.split_whitespace().next().unwrap_or_default();
        let find = |needle: &str| {
            let earlier = text[..part.start].matches(needle).count();
            let at = self.span.start + written.match_indices(needle).nth(earlier)?.0;
            Some(at..at + needle.len())
        };
        if first_word.is_empty() || text.len() > MAX_SEARCHED_BYTES {
            return self.span.clone();
        }
        let first_line = whole.lines().next().unwrap_or_default();
        let found = find(first_line).or_else(|| find(first_word));
        found.unwrap_or(self.span.clone())
    }
}

/// Of lists and maps within each other. A deeper file is a gap.
pub(super) const MAX_DEPTH: usize = 64;

pub(super) struct Document<'f> {
    pub(super) file: &'f SourceFile,
    pub(super) kind: Configuration,
    /// One for each document of a YAML stream. None where the format is no tree.
    pub(super) roots: Vec<Node>,
}
