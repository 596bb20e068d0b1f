//! Ruby's branches, loops, rescues and assignments.

use super::{Ruby, effect, nil};
use crate::ir::{Arm, Block, Const, Expr, Op, Span, Stmt, Sym, Var};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Ruby<'_> {
    pub(super) fn conditional(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let test = self.part(node, "condition");
        let test = if node.kind().starts_with("unless") {
            test.negated()
        } else {
            test
        };
        let [yes, no] = [
            node.field("consequence").or(node.field("body")),
            node.field("alternative"),
        ]
        .map(|branch| branch.map_or(nil(span), |branch| self.expr(branch)));
        Expr::select(span, test, yes, no)
    }

    pub(super) fn case(&mut self, node: Node<'_>) -> Expr {
        let (span, mut out) = (node.span(), Block::new());
        let subject = node
            .field("value")
            .map(|value| self.expr(value))
            .map(|value| self.b.hold(value, &mut out));
        let result = self.b.hold(nil(span), &mut out);
        let arm = |clause: Node<'_>| {
            let patterns = clause
                .fields("pattern")
                .filter(|pattern| pattern.kind() != ",");
            let mut body = Block::new();
            let test = match (clause.kind(), subject) {
                ("else", _) => None,
                ("in_clause", Some(subject)) => {
                    patterns.for_each(|pattern| {
                        self.destructure(pattern, Expr::var(span, subject), &mut body)
                    });
                    body.extend(self.stmts(clause.field("guard").and_then(Node::first)));
                    Some(Expr::opaque(span))
                }
                // `when` matches by `===`, which only for a plain constant means equality.
                (_, Some(subject)) if patterns_are_plain(clause) => {
                    self.is_any_of(subject, patterns.filter_map(Node::first))
                }
                (_, Some(_)) => {
                    let tried = self.stmts(patterns.filter_map(Node::first));
                    Some(Expr::then(span, tried, Expr::opaque(span)))
                }
                (_, None) => Some(Expr::op(
                    span,
                    Op::Or,
                    patterns.map(|test| self.inner(test)).collect::<Vec<_>>(),
                )),
            };
            let value = if clause.kind() == "else" {
                self.expr(clause)
            } else {
                self.part(clause, "body")
            };
            body.push(Stmt::assign(Expr::var(Span::default(), result), value));
            Arm { test, body }
        };
        let arms = node
            .children()
            .filter(|clause| matches!(clause.kind(), "when" | "in_clause" | "else"))
            .map(arm)
            .collect();
        out.push(Stmt::Branch {
            arms,
            falls_through: false,
        });
        Expr::then(span, out, Expr::var(span, result))
    }

    /// `value => pattern` and `value in pattern`.
    pub(super) fn one_line_match(&mut self, node: Node<'_>) -> Expr {
        let (value, mut out) = (self.part(node, "value"), Block::new());
        if let Some(pattern) = node.field("pattern") {
            self.destructure(pattern, value, &mut out);
        }
        Expr::then(node.span(), out, Expr::op(node.span(), Op::Test, []))
    }

    /// Binds the variables of a pattern.
    fn destructure(&mut self, pattern: Node<'_>, value: Expr, out: &mut Block) {
        let span = pattern.span();
        if pattern.kind() == "identifier" {
            return self.bind(pattern, value, out);
        }
        let held = self.b.hold(value, out);
        for part in pattern.children() {
            let whole = Expr::var(span, held);
            self.deeper(
                |this| match (pattern.kind(), part.field("key"), part.field("value")) {
                    (_, Some(key), Some(inner)) => {
                        this.destructure(inner, whole.field(span, Sym::of(key.text())), out)
                    }
                    (_, Some(key), None) => this.define(
                        key.text(),
                        key.span(),
                        whole.field(span, Sym::of(key.text())),
                        out,
                    ),
                    ("array_pattern" | "find_pattern", ..) => {
                        this.destructure(part, whole.element(), out)
                    }
                    _ => this.destructure(part, whole, out),
                },
            );
        }
    }

    pub(super) fn repeat(&mut self, node: Node<'_>) -> Expr {
        let (span, mut out) = (node.span(), Block::new());
        let outer = std::mem::replace(&mut self.in_block, false);
        if let Some(pattern) = node.field("pattern") {
            let items = self.expr_or_opaque(node.field("value").and_then(Node::first), span);
            self.each_loop(
                items,
                |this, items, out| this.bind(pattern, items().element(), out),
                node.field("body"),
                &mut out,
            );
        } else {
            let target = self.b.open_loop();
            let test = self.part(node, "condition");
            let test = target.exit_unless(if node.kind().starts_with("until") {
                test.negated()
            } else {
                test
            });
            let body = self.stmts(node.field("body"));
            out.push(self.b.close_loop(vec![test], body, Block::new()));
        }
        self.in_block = outer;
        effect(span, out)
    }

    pub(super) fn jump(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let stmt = match node.kind() {
            "break" if !self.in_block => self.b.break_to(None),
            "next" if !self.in_block => self.b.continue_to(None),
            _ => Some(match node.first() {
                Some(values) if values.children().count() > 1 => Stmt::Return(self.list(values)),
                values => self.returning(values.and_then(Node::first), span),
            }),
        };
        effect(span, stmt)
    }

    /// The body of a method, block or `begin`, with its `rescue`, `else` and `ensure`.
    pub(super) fn guarded(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let (clauses, statements): (Vec<_>, Vec<_>) = node
            .children()
            .partition(|part| matches!(part.kind(), "rescue" | "else" | "ensure"));
        let value = self.sequence(span, statements);
        if clauses.is_empty() {
            return value;
        }
        let result = self.b.temporary();
        let store = |value| Stmt::assign(Expr::var(Span::default(), result), value);
        let rescues = clauses
            .into_iter()
            .filter(|clause| clause.kind() == "rescue");
        let mut parts = self.attempt(vec![store(value)], rescues, |this, clause, caught: Var| {
            let mut body = Block::new();
            if let Some(name) = clause.field("variable").and_then(Node::first) {
                let is_general = matches!(
                    clause.field_text("exceptions"),
                    "" | "Exception" | "StandardError"
                );
                let value = this.caught(caught, name.span(), is_general);
                this.bind(name, value, &mut body);
            }
            body.push(store(this.part(clause, "body")));
            body
        });
        parts.success = Block::from_iter(node.find("else").map(|clause| store(self.expr(clause))));
        parts.finally = self.stmts(node.find("ensure"));
        Expr::then(span, vec![Stmt::Try(parts)], Expr::var(span, result))
    }

    /// Stores `value` in `target`, taking it apart where there are several.
    pub(super) fn bind(&mut self, target: Node<'_>, value: Expr, out: &mut Block) {
        let span = target.span();
        match target.kind() {
            "constant" => self.define_constant(target.text(), span, value, out),
            "left_assignment_list" | "destructured_left_assignment" | "destructured_parameter" => {
                let held = self.b.hold(value, out);
                for (part, position) in target.children().zip(0..) {
                    let (whole, at) = (
                        Expr::var(span, held),
                        Expr::constant(span, Const::Int(position)),
                    );
                    self.deeper(|this| {
                        match part.first().filter(|_| part.kind() == "rest_assignment") {
                            Some(rest) => {
                                this.bind(rest, Expr::op(span, Op::Slice, [whole, at]), out)
                            }
                            None => this.bind(part, whole.index(part.span(), at), out),
                        }
                    });
                }
            }
            _ => out.push(Stmt::assign(self.place(target), value)),
        }
    }

    pub(super) fn place(&mut self, target: Node<'_>) -> Expr {
        match target.kind() {
            "identifier" if !self.b.is_declared(target.text()) => _ = self.b.declare(target.text()),
            "global_variable" => self.b.declare_outer(target.text(), true),
            "call" => {
                return self
                    .part(target, "receiver")
                    .field(target.span(), Sym::of(target.field_text("method")));
            }
            _ => {}
        }
        self.expr(target)
    }
}

fn patterns_are_plain(clause: Node<'_>) -> bool {
    let mut values = clause.fields("pattern").filter_map(Node::first);
    values.all(|value| {
        matches!(
            value.kind(),
            "string" | "simple_symbol" | "integer" | "nil" | "true" | "false"
        )
    })
}
