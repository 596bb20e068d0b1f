//! From a variable at a sink back to the expression that it was given.

use std::sync::LazyLock;

use regex::Regex;

use super::refusal::{Attempt, Refusal};
use super::rewrite::Rewrite;
use super::shape::{Call, assigned, written};
use super::site::Site;
use super::text::pattern;
use crate::SourceFile;
use crate::ir::Span;
use crate::syntax::Node;

const ELSEWHERE: Refusal = "The value is put together in several steps, or in another function, \
    so there is no one place to rewrite.";

impl<'a> Site<'a> {
    /// The expression that `node` stands for: itself or, for a variable, what it was last assigned.
    /// Every variable in that expression still has the same value at `node`.
    pub(super) fn definition(&self, node: Node<'a>) -> Attempt<Node<'a>> {
        let node = node.unparenthesized();
        if !node.is_variable() {
            return Ok(node);
        }
        let (block, value) = self.last_assignment(node).ok_or(ELSEWHERE)?;
        if value.mentions(node.text()).next().is_some() {
            return Err(ELSEWHERE);
        }
        // A loop can run what follows the use before it runs the use again.
        let mut outer = self.ancestors(node).take_while(|it| !it.is(block));
        let is_loop = |it: &Node<'_>| {
            ["for", "enhanced_for", "while", "until", "do_"]
                .iter()
                .any(|kind| it.kind().starts_with(kind))
        };
        let end = outer
            .by_ref()
            .filter(is_loop)
            .last()
            .unwrap_or(node)
            .span()
            .end;
        let between = Span {
            start: value.span().end,
            end,
        };
        let targets = block.subtree().filter_map(written);
        let mut targets = targets
            .filter(|target| between.contains(target.span()))
            .flat_map(Node::subtree);
        let matters = |name: &str| name == node.text() || value.mentions(name).next().is_some();
        match targets.any(|target| matters(target.text())) {
            true => Err(ELSEWHERE),
            false => Ok(value),
        }
    }

    /// Like [`Self::definition`], where nothing but `node` and logging reads the variable's value,
    /// so that it may be given another.
    pub(super) fn sole_definition(&self, node: Node<'a>) -> Attempt<Node<'a>> {
        let (node, value) = (node.unparenthesized(), self.definition(node)?);
        if value.is(node) {
            return Ok(value);
        }
        let reads_it = |other: Node<'a>| {
            let own = self.last_assignment(other);
            let has_own = own.is_some_and(|(_, own)| own.span().start > value.span().start);
            other.span().start > value.span().end
                && !(other.is(node) || self.is_assigned(other) || has_own || self.is_logged(other))
        };
        match self.scope(node).mentions(node.text()).any(reads_it) {
            true => Err(
                "The variable that holds this text is used elsewhere too, and a rewrite would change it there.",
            ),
            false => Ok(value),
        }
    }

    /// The expression that `node` stands for, and the node to replace with a rewrite of it: that
    /// expression or, where other code needs it as it is, `node`.
    pub(super) fn rewritable(&self, node: Node<'a>) -> Attempt<(Node<'a>, Node<'a>)> {
        match self.sole_definition(node) {
            Ok(value) => Ok((value, value)),
            Err(why) => {
                let value = self.definition(node)?;
                is_repeatable(value).then_some((value, node)).ok_or(why)
            }
        }
    }

    /// The expression that `node` stands for, to be rewritten somewhere else. A variable that only
    /// `node` reads is removed.
    pub(super) fn take_definition(
        &self,
        rewrite: &mut Rewrite,
        node: Node<'a>,
    ) -> Attempt<Node<'a>> {
        let (node, value) = (node.unparenthesized(), self.definition(node)?);
        if value.is(node) {
            return Ok(value);
        }
        let others = self
            .scope(node)
            .mentions(node.text())
            .filter(|it| !it.is(node));
        let (targets, readers): (Vec<_>, Vec<_>) = others.partition(|it| self.is_assigned(*it));
        let statement = self.statement(value).ok_or(ELSEWHERE)?;
        match (targets.len(), readers.len()) {
            (1, 0) if statement.subtree().filter_map(assigned).count() == 1 => {
                rewrite.remove_lines(self, statement)?
            }
            (_, 1..) if is_repeatable(value) => {}
            _ => return Err(ELSEWHERE),
        }
        Ok(value)
    }

    fn is_assigned(&self, node: Node<'a>) -> bool {
        let mut assignments = self.ancestors(node).take(2).filter_map(assigned);
        assignments.any(|(name, _)| name.is(node))
    }

    /// Everything that is assigned or added to the variable `node` in its function, or else at the
    /// top of the file.
    pub(super) fn assignments(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let within = |scope: Node<'a>| {
            let pairs = scope
                .subtree()
                .filter(|it| written(*it).is_some_and(|name| name.text() == node.text()));
            let own = pairs.filter(|it| self.scope(*it).is(scope));
            Vec::from_iter(
                own.filter_map(|it| it.field("right").or(it.field("value")))
                    .map(Node::unlisted),
            )
        };
        let scopes = self
            .ancestors(node)
            .filter(|it| it.is_function())
            .chain([self.tree.root()]);
        scopes
            .map(within)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// The code that `value` is known to come from: itself, what it is assigned and, if the untrusted
    /// data passes through it, the trace up to there.
    pub(super) fn origins(&self, value: Node<'a>) -> Vec<&'a str> {
        let mut origins = Vec::from_iter(self.assignments(value).into_iter().map(Node::text));
        origins.push(value.text());
        if self.is_traced(value) {
            let is_own = |file: &SourceFile| file.path == self.file.path;
            let steps = self.steps().map(|(_, file, span)| {
                (
                    file,
                    if is_own(file) {
                        self.expression_around(span)
                    } else {
                        span
                    },
                )
            });
            let earlier =
                steps.take_while(|(file, span)| !is_own(file) || !span.contains(value.span()));
            origins.extend(earlier.map(|(file, span)| span.text(&file.text)));
        }
        origins
    }

    /// The nearest assignment that every path to `node` passes, with its block.
    fn last_assignment(&self, node: Node<'a>) -> Option<(Node<'a>, Node<'a>)> {
        let outer = self.ancestors(node).take_while(|it| !it.is_function());
        outer.filter(|it| it.is_block()).find_map(|block| {
            let earlier = block
                .children()
                .take_while(|it| it.span().end <= node.span().start);
            let parts = earlier
                .flat_map(|statement| std::iter::once(statement).chain(statement.children()));
            let direct = parts.filter(|part| {
                self.statement(*part)
                    .is_some_and(|it| it.is(*part) || is_simple(it))
            });
            let (_, value) = direct
                .filter_map(assigned)
                .filter(|(name, _)| name.text() == node.text())
                .last()?;
            Some((block, value))
        })
    }

    fn is_logged(&self, node: Node<'a>) -> bool {
        let call = self.ancestors(node).find_map(Call::of);
        call.is_some_and(|call| {
            let name = call.name().text().to_ascii_lowercase();
            let name = name.trim_end_matches("ln").trim_end_matches('f');
            self.is_discarded(call.node)
                && ["print", "log", "debug", "info", "warn", "warning", "error"].contains(&name)
                // A servlet prints its page.
                && (name != "print" || call.receiver().is_none_or(|it| ["System.out", "fmt", "log"].contains(&it.text())))
        })
    }
}

/// Whether the names of the calls in it say that making them twice does no harm.
fn is_repeatable(node: Node<'_>) -> bool {
    static PURE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([gG]et|to[A-Z_]|trim|s?format|[sS]printf|FormValue|Query$)"));
    let mut calls = node.subtree().filter_map(Call::of);
    calls.all(|call| PURE.is_match(call.name().text()))
}

fn is_simple(statement: Node<'_>) -> bool {
    matches!(
        statement.kind(),
        "expression_statement"
            | "lexical_declaration"
            | "variable_declaration"
            | "local_variable_declaration"
            | "var_declaration"
    )
}
