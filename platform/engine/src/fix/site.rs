//! A finding in its file's syntax, and the ways to look around it.

use goosy_protocol::{Finding, StepKind, TraceStep, fix};

use super::refusal::{Attempt, Refusal};
use super::shape::Call;
use crate::ir::Span;
use crate::syntax::{Node, Tree};
use crate::{Flaw, SourceFile};

const NO_PLACE: Refusal =
    "This stands in the middle of a statement, where no line can be put before it.";

pub(super) struct Site<'a> {
    pub(super) files: &'a [SourceFile],
    pub(super) file: &'a SourceFile,
    pub(super) tree: &'a Tree<'a>,
    pub(super) finding: &'a Finding,
    /// The finding's own bytes.
    pub(super) span: Span,
    /// The smallest node around them.
    pub(super) sink: Node<'a>,
    /// Whether `sink` calls one of the project's functions, which hands the text on to the real one.
    pub(super) is_handed_on: bool,
    trace: &'a [TraceStep],
}

impl<'a> Site<'a> {
    pub(super) fn new(
        files: &'a [SourceFile],
        file: &'a SourceFile,
        tree: &'a Tree<'a>,
        finding: &'a Finding,
        flaw: Option<&'a Flaw>,
    ) -> Option<Self> {
        let (start, end) = (
            (finding.line, finding.column),
            (finding.end_line, finding.end_column),
        );
        let span = span_in(file, start, end)?;
        Some(Self {
            sink: around(tree.root(), span).last()?,
            files,
            file,
            tree,
            finding,
            span,
            is_handed_on: flaw.is_some_and(|it| it.sink.is_some()),
            trace: flaw.map_or(&[], |it| &it.trace),
        })
    }

    pub(super) fn rule(&self) -> &'a str {
        &self.finding.rule_id
    }

    /// The call that the finding is about. In a chain over several lines, its span is only the end.
    pub(super) fn call(&self) -> Attempt<Call<'a>> {
        Call::of(self.sink).ok_or(super::UNUSUAL)
    }

    /// The one of `args` that brings the untrusted data, or else the first.
    pub(super) fn traced_among(&self, args: &[Node<'a>]) -> Option<Node<'a>> {
        let is_traced = |arg: &&Node<'a>| self.definition(**arg).is_ok_and(|it| self.is_traced(it));
        args.iter().find(is_traced).or(args.first()).copied()
    }

    /// The code of the call at which the trace ends.
    pub(super) fn last_call(&self) -> Option<&'a str> {
        let step = self.trace.last()?;
        let file = self.files.iter().find(|file| file.path == step.path)?;
        let (start, end) = ((step.line, step.column), (step.end_line, step.end_column));
        Some(span_in(file, start, end)?.text(&file.text))
    }

    /// The nodes around `node`, innermost first.
    pub(super) fn ancestors(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let outer = around(self.tree.root(), node.span()).take_while(|it| !it.is(node));
        Vec::from_iter(outer).into_iter().rev()
    }

    pub(super) fn parent(&self, node: Node<'a>) -> Option<Node<'a>> {
        self.ancestors(node).next()
    }

    /// The function around `node`, or the file.
    pub(super) fn scope(&self, node: Node<'a>) -> Node<'a> {
        let function = self.ancestors(node).find(|it| it.is_function());
        function.unwrap_or(self.tree.root())
    }

    /// The statement that holds `node` and stands directly in a block.
    pub(super) fn statement(&self, node: Node<'a>) -> Option<Node<'a>> {
        let inner = std::iter::once(node).chain(self.ancestors(node));
        let mut pairs = inner.zip(self.ancestors(node));
        Some(pairs.find(|(_, outer)| outer.is_block())?.0)
    }

    /// The statement that holds `node`, if a line before it would run exactly when `node` does.
    pub(super) fn leading_statement(&self, node: Node<'a>) -> Attempt<Node<'a>> {
        const CONDITIONAL: &str = "while until for do_ elif else comprehension generator \
            conditional ternary boolean binary modifier resource lambda arrow";
        let statement = self.statement(node).filter(|it| self.indent(*it).is_some());
        let statement = statement.ok_or(NO_PLACE)?;
        let mut inner = node;
        for outer in self.ancestors(node).take_while(|it| !it.is_block()) {
            let is = |name| outer.field(name).is_some_and(|it| it.is(inner));
            // The left of an operator always runs, and what a loop goes over is made once.
            let runs_once = outer.kind().starts_with("binary") && is("left")
                || outer.kind().ends_with("_statement") && (is("right") || is("value"))
                || outer.kind() == "foreach_statement"
                    && outer.first().is_some_and(|it| it.is(inner));
            let is_conditional = CONDITIONAL.split(' ').any(|it| outer.kind().contains(it));
            if is("consequence") || is("alternative") || is("body") || is_conditional && !runs_once
            {
                return Err(NO_PLACE);
            }
            inner = outer;
        }
        Ok(statement)
    }

    /// Whether nothing uses the value of `node`.
    pub(super) fn is_discarded(&self, node: Node<'a>) -> bool {
        let parent = self.parent(node);
        parent.is_some_and(|it| it.kind() == "expression_statement" || it.is_block())
    }

    /// Whether anything in the file has this name.
    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.tree.root().mentions(name).next().is_some()
    }

    /// `wanted`, or a variation that nothing in the file is called.
    pub(super) fn fresh_name(&self, wanted: &str) -> String {
        numbered(wanted, |name| self.is_taken(name))
    }

    /// Whether the untrusted data is known to pass through `node`.
    pub(super) fn is_traced(&self, node: Node<'a>) -> bool {
        let steps = self
            .steps()
            .filter(|(_, file, _)| file.path == self.file.path);
        let mut spans = steps.map(|(_, _, span)| span);
        spans.any(|span| {
            let root = std::iter::successors(Some(node), |it| it.object()).last();
            let assigned = root.map(|it| self.assignments(it)).unwrap_or_default();
            assigned
                .iter()
                .chain([&node])
                .any(|it| it.span().contains(span))
                || node.mentions(span.text(&self.file.text)).next().is_some()
        })
    }

    /// The whole string that `span` is built into, if it is. A trace may leave that step out.
    pub(super) fn expression_around(&self, span: Span) -> Span {
        let builds = |node: &Node<'_>| node.kind().contains("binary") || node.is_string();
        let nodes = Vec::from_iter(around(self.tree.root(), span));
        let within_statement = nodes.into_iter().rev().take_while(|it| !it.is_block());
        within_statement
            .filter(builds)
            .last()
            .map_or(span, Node::span)
    }

    /// The places that the data passes before the sink.
    pub(super) fn steps(&self) -> impl Iterator<Item = (StepKind, &'a SourceFile, Span)> {
        let steps = self.trace.iter().filter(|step| step.kind != StepKind::Sink);
        steps.filter_map(|step| {
            let file = self.files.iter().find(|file| file.path == step.path)?;
            let (start, end) = ((step.line, step.column), (step.end_line, step.end_column));
            Some((step.kind, file, span_in(file, start, end)?))
        })
    }

    /// Where the line that holds `offset` starts.
    pub(super) fn line_start(&self, offset: u32) -> u32 {
        let before = &self.file.text[..offset as usize];
        before.rfind('\n').map_or(0, |at| at as u32 + 1)
    }

    /// Where the line after `node` starts, if only a comment follows `node` on its own.
    pub(super) fn next_line(&self, node: Node<'a>) -> Option<u32> {
        let end = node.span().end;
        let (rest, _) = self.file.text[end as usize..].split_once('\n')?;
        let is_last = rest.trim().is_empty() || rest.trim_start().starts_with("//");
        is_last.then_some(end + rest.len() as u32 + 1)
    }

    /// The blanks before `node`, if nothing else precedes it on its line.
    pub(super) fn indent(&self, node: Node<'a>) -> Option<&'a str> {
        let end = node.span().start;
        let before = Span {
            start: self.line_start(end),
            end,
        }
        .text(&self.file.text);
        before.trim().is_empty().then_some(before)
    }

    /// One level of indentation, as the innermost block around `node` shows it.
    pub(super) fn indent_unit(&self, node: Node<'a>) -> &'a str {
        let lines = std::iter::once(node).chain(self.ancestors(node));
        let mut indents = lines.filter_map(|it| self.indent(it));
        let own = indents.next().unwrap_or_default();
        let outer = indents.find(|outer| outer.len() < own.len());
        outer
            .and_then(|outer| own.strip_prefix(outer))
            .unwrap_or("    ")
    }

    /// The start of the line of `node`, or of the comments directly above it. Comments that open
    /// the file, such as a shebang or a licence, stay where they are.
    pub(super) fn above(&self, node: Node<'a>) -> u32 {
        let own = self.line_start(node.span().start);
        let mut start = own;
        for comment in self.tree.comments.iter().rev().filter(|it| it.end <= own) {
            let line = self.line_start(comment.start);
            if line == comment.start
                && self.line_start(comment.end) == self.line_start(start.saturating_sub(1))
            {
                start = line;
            }
        }
        if start == 0 { own } else { start }
    }
}

/// `wanted`, or else the first of `wanted_2`, `wanted_3`… that is not taken.
pub(super) fn numbered(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}_{number}"));
    let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

fn span_in(file: &SourceFile, start: (u32, u32), end: (u32, u32)) -> Option<Span> {
    let offset = |(line, column)| Some(fix::offset(&file.text, line, column)? as u32);
    Some(Span {
        start: offset(start)?,
        end: offset(end)?,
    })
}

/// The nodes that hold `span`, outermost first.
fn around<'a>(root: Node<'a>, span: Span) -> impl Iterator<Item = Node<'a>> {
    let inner = move |node: &Node<'a>| node.children().find(|it| it.span().contains(span));
    std::iter::successors(Some(root), inner)
}
