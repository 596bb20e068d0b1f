//! Parses a file, and copies the result into a flat tree that is cheap to walk.

mod grammar;
mod node;
mod respell;

use std::cell::RefCell;
use std::ops::ControlFlow;

use crate::files::{Dialect, Language};
use crate::ir::Span;
use grammar::{Grammar, Kind, Role};
pub(crate) use node::Node;
use respell::Spelling;

/// The parser reports progress every hundred operations. Ordinary code takes under one operation
/// a byte; only error recovery gone astray comes near this many.
const MAX_OPERATIONS_PER_BYTE: usize = 50;
const NONE: u32 = u32::MAX;

/// A file's syntax, without its comments and punctuation.
pub(crate) struct Tree<'a> {
    source: &'a str,
    nodes: Vec<Entry>,
    /// The openings and the bodies of Ruby's heredocs. A body is no node's child: it lies wherever
    /// its opening's line happens to end.
    heredocs: [Vec<u32>; 2],
    pub(crate) comments: Vec<Span>,
    /// The outermost stretches that did not parse, and the places where a token was missing.
    pub(crate) errors: Vec<Span>,
}

struct Entry {
    kind: &'static str,
    field: &'static str,
    span: Span,
    named: bool,
    first_child: u32,
    next_sibling: u32,
}

impl<'a> Tree<'a> {
    /// Gives `None` where parsing exceeds its budget.
    pub(crate) fn parse(dialect: Dialect, source: &'a str) -> Option<Self> {
        let tree = Self::read(dialect, source, &Spelling::plain(source))?;
        Some(respell::mend(dialect, tree))
    }

    /// Parses the code of a page, whose markup is blank. Errors are usual there, and are left.
    pub(crate) fn parse_embedded(dialect: Dialect, code: &'a str) -> Option<Self> {
        Self::read(dialect, code, &Spelling::squeezed(code))
    }

    /// Parses `spelling`, and gives spans of `source`.
    fn read(dialect: Dialect, source: &'a str, spelling: &Spelling<'_>) -> Option<Self> {
        let bytes = spelling.bytes();
        thread_local!(static PARSER: RefCell<tree_sitter::Parser> = RefCell::default());
        let grammar = Grammar::of(dialect);
        let mut budget = 1000 + source.len() * MAX_OPERATIONS_PER_BYTE / 100;
        let mut spend = |_: &tree_sitter::ParseState| {
            budget = budget.saturating_sub(1);
            if budget == 0 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let parsed = PARSER.with_borrow_mut(|parser| {
            parser.set_language(&grammar.language).ok()?;
            parser.parse_with_options(
                &mut |offset, _| bytes.get(offset..).unwrap_or_default(),
                None,
                Some(tree_sitter::ParseOptions::new().progress_callback(&mut spend)),
            )
        })?;
        let mut tree = Self {
            source,
            nodes: Vec::new(),
            heredocs: Default::default(),
            comments: Vec::new(),
            errors: Vec::new(),
        };
        tree.copy(&parsed, grammar);
        spelling.restore_spans(&mut tree);
        Some(tree)
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node {
            tree: self,
            index: 0,
        }
    }

    /// In the order of their starts.
    fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len() as u32).map(|index| Node { tree: self, index })
    }

    /// The text up to an offset, without the spaces and comments at its end.
    fn code_before(&self, offset: usize) -> &'a str {
        let mut code = self.source.get(..offset).unwrap_or_default().trim_end();
        let earlier = self
            .comments
            .partition_point(|it| (it.start as usize) < offset);
        for comment in self.comments[..earlier].iter().rev() {
            if (comment.end as usize) < code.len() {
                break;
            }
            code = code
                .get(..comment.start as usize)
                .unwrap_or(code)
                .trim_end();
        }
        code
    }

    /// How much of the file did not parse. A missing token counts as one byte.
    pub(crate) fn broken_bytes(&self) -> usize {
        let length = |span: &Span| (span.end - span.start).max(1) as usize;
        self.errors.iter().map(length).sum()
    }

    /// The first function or class whose head is part of a syntax error. Its body is then left out,
    /// or has no parameters or base, and so none of their data.
    pub(crate) fn lost_definition(&self, language: Language) -> Option<Span> {
        self.errors.first()?;
        let keyword = match language {
            Language::Go => Some("func"),
            Language::Python | Language::Ruby => Some("def"),
            Language::Java => None,
            _ => Some("function"),
        };
        let is_keyword = |node: &Node<'_>| Some(node.text()) == keyword;
        let is_head = |node: &Node<'_>| {
            is_keyword(node)
                || matches!(node.kind(), "class" if !node.entry().named)
                || matches!(
                    node.kind(),
                    "formal_parameters" | "parameters" | "parameter_list"
                )
        };
        let is_in_error = |span: Span| {
            let next = self.errors.partition_point(|it| it.start <= span.start);
            self.errors[..next]
                .last()
                .is_some_and(|it| it.contains(span))
        };
        // The keyword was taken for a name, though the function's own follows it.
        let is_misread = |node: &Node<'_>| {
            let after = self.source.get(node.span().end as usize..);
            let name = after.and_then(|after| after.strip_prefix(' '));
            node.kind().ends_with("identifier")
                && is_keyword(node)
                && name.is_some_and(|it| {
                    it.starts_with(|c: char| c.is_alphabetic() || "_(".contains(c))
                })
        };
        let lost = self
            .nodes()
            .find(|node| is_misread(node) || (is_head(node) && is_in_error(node.span())));
        lost.map(Node::span)
    }

    /// Each move of the cursor is costly, so it makes none that would fail.
    fn copy(&mut self, parsed: &tree_sitter::Tree, grammar: &'static Grammar) {
        let broken = parsed.root_node().has_error();
        self.nodes.reserve(parsed.root_node().descendant_count());
        let mut cursor = parsed.walk();
        let mut open: Vec<Open> = Vec::new();
        loop {
            let node = cursor.node();
            let span = Span {
                start: node.start_byte() as u32,
                end: node.end_byte() as u32,
            };
            if broken
                && (node.is_error() || node.is_missing())
                && self.errors.last().is_none_or(|outer| !outer.contains(span))
            {
                self.errors.push(span);
            }
            let kind = grammar.kind(node.kind_id());
            let field = match kind.role {
                Role::Comment | Role::Dropped => "",
                _ => grammar.field(cursor.field_id()),
            };
            match kind.role {
                Role::Comment => self.comments.push(span),
                Role::Dropped => {}
                Role::Separator if field.is_empty() => {}
                _ => {
                    let index = self.add(kind, field, span, open.last_mut());
                    let left = node.child_count() as usize;
                    if left > 0 && cursor.goto_first_child() {
                        open.push(Open {
                            index,
                            latest: NONE,
                            left,
                        });
                        continue;
                    }
                }
            }
            loop {
                let Some(parent) = open.last_mut() else {
                    return;
                };
                parent.left -= 1;
                if parent.left > 0 && cursor.goto_next_sibling() {
                    break;
                }
                cursor.goto_parent();
                open.pop();
            }
        }
    }

    fn add(
        &mut self,
        kind: &'static Kind,
        field: &'static str,
        span: Span,
        parent: Option<&mut Open>,
    ) -> u32 {
        let index = self.nodes.len() as u32;
        self.nodes.push(Entry {
            kind: &kind.name,
            field,
            span,
            named: kind.is_named,
            first_child: NONE,
            next_sibling: NONE,
        });
        if kind.role == Role::HeredocOpening {
            self.heredocs[0].push(index);
        }
        if kind.role == Role::HeredocBody && field.is_empty() {
            self.heredocs[1].push(index);
        } else if let Some(parent) = parent {
            match std::mem::replace(&mut parent.latest, index) {
                NONE => self.nodes[parent.index as usize].first_child = index,
                previous => self.nodes[previous as usize].next_sibling = index,
            }
        }
        index
    }
}

/// A node whose children are being copied.
struct Open {
    index: u32,
    latest: u32,
    /// How many are not yet done.
    left: usize,
}

/// A regular expression that is written in the engine.
pub(crate) fn compiled(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is a constant")
}
