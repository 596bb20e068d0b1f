//! Parses a file, and copies the result into a flat tree that is cheap to walk.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::{LazyLock, OnceLock};

use crate::files::{Dialect, Language};
use crate::ir::Span;

/// The parser reports progress every hundred operations. Ordinary code takes under one operation
/// a byte; only error recovery gone astray comes near this many.
const MAX_OPERATIONS_PER_BYTE: usize = 50;
const NONE: u32 = u32::MAX;

/// A call of Go's `new` whose argument reads as a type.
static NEW_TYPE: LazyLock<regex::Regex> = LazyLock::new(|| {
    compiled(r"^new\(\s*(?:[\[*<]|(?:map|chan|struct|func|interface)\b|[\pL_]\w*(?:\.\w+)?\s*\))")
});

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
        // A lone carriage return ends a line, and so a comment; some grammars would read on past it.
        let mut bytes = Cow::Borrowed(source.as_bytes());
        for (at, _) in source.match_indices('\r') {
            if bytes.get(at + 1) != Some(&b'\n') {
                bytes.to_mut()[at] = b'\n';
            }
        }
        let tree = Self::read(dialect, source, &bytes)?;
        if dialect != Dialect::Go || tree.errors.is_empty() {
            return Some(tree);
        }
        // Go's `new` takes a value since 1.26, and the grammar only a type. Under another name it
        // is an ordinary call.
        for (at, _) in source.match_indices("new(") {
            if !NEW_TYPE.is_match(&source[at..source.floor_char_boundary(at + 200)]) {
                bytes.to_mut()[at] = b'_';
            }
        }
        match bytes == source.as_bytes() {
            true => Some(tree),
            false => Self::read(dialect, source, &bytes),
        }
    }

    /// `bytes` are what the grammar sees, each in the place of one of `source`.
    fn read(dialect: Dialect, source: &'a str, bytes: &[u8]) -> Option<Self> {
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
        Some(tree)
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node {
            tree: self,
            index: 0,
        }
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
        let mut nodes = (0..self.nodes.len() as u32).map(|index| Node { tree: self, index });
        let lost =
            nodes.find(|node| is_misread(node) || (is_head(node) && is_in_error(node.span())));
        lost.map(Node::span)
    }

    fn copy(&mut self, parsed: &tree_sitter::Tree, grammar: &'static Grammar) {
        let broken = parsed.root_node().has_error();
        let mut cursor = parsed.walk();
        // Each open node, with its latest child.
        let mut open: Vec<(u32, u32)> = Vec::new();
        loop {
            let node = cursor.node();
            let span = Span {
                start: node.start_byte() as u32,
                end: node.end_byte() as u32,
            };
            let (kind, named) = grammar.kind(node.kind_id());
            let field = cursor
                .field_id()
                .map_or("", |id| &grammar.fields[usize::from(id.get())]);
            if broken
                && (node.is_error() || node.is_missing())
                && self.errors.last().is_none_or(|outer| !outer.contains(span))
            {
                self.errors.push(span);
            }
            if matches!(
                kind,
                "comment" | "html_comment" | "line_comment" | "block_comment"
            ) {
                self.comments.push(span);
            } else if !matches!(kind, "line_continuation" | "text_interpolation")
                && (named || !field.is_empty() || !is_punctuation(kind))
            {
                let index = self.nodes.len() as u32;
                self.nodes.push(Entry {
                    kind,
                    field,
                    span,
                    named,
                    first_child: NONE,
                    next_sibling: NONE,
                });
                if kind == "heredoc_beginning" {
                    self.heredocs[0].push(index);
                }
                if kind == "heredoc_body" && field.is_empty() {
                    self.heredocs[1].push(index);
                } else if let Some((parent, latest)) = open.last_mut() {
                    match std::mem::replace(latest, index) {
                        NONE => self.nodes[*parent as usize].first_child = index,
                        previous => self.nodes[previous as usize].next_sibling = index,
                    }
                }
                if cursor.goto_first_child() {
                    open.push((index, NONE));
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                open.pop();
            }
        }
    }
}

/// A regular expression that is written in the engine.
pub(crate) fn compiled(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is a constant")
}

fn is_punctuation(kind: &str) -> bool {
    matches!(
        kind,
        "(" | ")" | "{" | "}" | "[" | "]" | "." | ";" | ":" | "=" | "\"" | "'"
    )
}

/// A place in a [`Tree`].
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: &'a Tree<'a>,
    index: u32,
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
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

/// A grammar with its names copied out, since each lookup in it measures and checks a C string.
struct Grammar {
    language: tree_sitter::Language,
    kinds: Vec<(String, bool)>,
    fields: Vec<String>,
}

impl Grammar {
    fn of(dialect: Dialect) -> &'static Self {
        static GRAMMARS: [OnceLock<Grammar>; 8] = [const { OnceLock::new() }; 8];
        GRAMMARS[dialect as usize].get_or_init(|| {
            let language = tree_sitter::Language::new(match dialect {
                Dialect::Python => tree_sitter_python::LANGUAGE,
                Dialect::JavaScript => tree_sitter_javascript::LANGUAGE,
                Dialect::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
                Dialect::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
                Dialect::Java => tree_sitter_java::LANGUAGE,
                Dialect::Go => tree_sitter_go::LANGUAGE,
                Dialect::Php => tree_sitter_php::LANGUAGE_PHP,
                Dialect::Ruby => tree_sitter_ruby::LANGUAGE,
            });
            let name = |name: Option<&str>| name.unwrap_or_default().to_owned();
            let kinds = (0..language.node_kind_count() as u16)
                .map(|id| {
                    (
                        name(language.node_kind_for_id(id)),
                        language.node_kind_is_named(id),
                    )
                })
                .collect();
            let fields = (0..=language.field_count() as u16)
                .map(|id| name(language.field_name_for_id(id)))
                .collect();
            Self {
                language,
                kinds,
                fields,
            }
        })
    }

    fn kind(&self, id: u16) -> (&str, bool) {
        self.kinds
            .get(usize::from(id))
            .map_or(("ERROR", true), |(name, named)| (name, *named))
    }
}
