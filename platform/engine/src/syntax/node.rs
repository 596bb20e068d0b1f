//! Moving about a [`Tree`].

use super::{Entry, NONE, Tree};
use crate::ir::Span;

/// A place in a [`Tree`].
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) tree: &'a Tree<'a>,
    pub(super) index: u32,
}

impl<'a> Node<'a> {
    pub(super) fn entry(self) -> &'a Entry {
        &self.tree.nodes[self.index as usize]
    }

    pub(crate) fn kind(self) -> &'static str {
        self.entry().kind
    }

    pub(crate) fn span(self) -> Span {
        self.entry().span
    }

    pub(crate) fn text(self) -> &'a str {
        self.span().text(self.tree.source)
    }

    /// The file's text up to this node.
    pub(crate) fn before(self) -> &'a str {
        Span {
            start: 0,
            end: self.span().start,
        }
        .text(self.tree.source)
    }

    /// The file's text after this node.
    pub(crate) fn after(self) -> &'a str {
        self.tree
            .source
            .get(self.span().end as usize..)
            .unwrap_or_default()
    }

    /// The text before it, without the spaces and comments at its end.
    pub(crate) fn code_before(self) -> &'a str {
        self.tree.code_before(self.span().start as usize)
    }

    /// The body of the heredoc that this node opens.
    pub(crate) fn heredoc(self) -> Option<Self> {
        let [openings, bodies] = &self.tree.heredocs;
        Some(Self {
            index: *bodies.get(openings.binary_search(&self.index).ok()?)?,
            ..self
        })
    }

    /// The children, with keywords, operators and commas.
    pub(crate) fn tokens(self) -> impl Iterator<Item = Self> {
        let at = move |index| (index != NONE).then_some(Self { index, ..self });
        std::iter::successors(at(self.entry().first_child), move |node| {
            at(node.entry().next_sibling)
        })
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.tokens().filter(|node| node.entry().named)
    }

    pub(crate) fn first(self) -> Option<Self> {
        self.children().next()
    }

    pub(crate) fn fields(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.tokens().filter(move |node| node.entry().field == name)
    }

    pub(crate) fn field(self, name: &'static str) -> Option<Self> {
        self.fields(name).next()
    }

    /// The text of a field, or nothing.
    pub(crate) fn field_text(self, name: &'static str) -> &'a str {
        self.field(name).map_or("", Self::text)
    }

    /// The first child or keyword of a kind.
    pub(crate) fn find(self, kind: &str) -> Option<Self> {
        self.tokens().find(|node| node.kind() == kind)
    }

    /// The operands of `a + b + c`, found without recursion: such a chain can be very long.
    pub(crate) fn operands(self) -> Vec<Self> {
        let operator = self.field_text("operator");
        let mut operands = Vec::new();
        let mut rest = Some(self);
        while let Some(node) = rest {
            if node.kind() != self.kind() || node.field_text("operator") != operator {
                operands.push(node);
                break;
            }
            operands.extend(node.field("right"));
            rest = node.field("left");
        }
        operands.reverse();
        operands
    }
}
