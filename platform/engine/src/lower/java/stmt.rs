//! Java's statements.

use super::class::is_class;
use super::{CONSTRUCTOR, Java};
use crate::ir::{Arm, Block, Const, Expr, ExprKind, Op, Span, Stmt, Sym, Var};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// Names a `switch` expression, for `yield` to leave.
const SWITCH: Sym = Sym::of("<switch>");

impl Java<'_> {
    pub(super) fn statement(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        let label = || node.first().map(|label| Sym::of(label.text()));
        match node.kind() {
            "package_declaration" => {
                self.b.namespace = node.children().last().map_or("", Node::text).into()
            }
            "block" | "synchronized_statement" => {
                out.extend(self.scoped(|this| this.stmts(node.children())))
            }
            "expression_statement" | "ERROR" => out.extend(self.stmts(node.children())),
            "local_variable_declaration" => node
                .fields("declarator")
                .for_each(|one| self.variable(one, node.field("type"), out)),
            "resource" if node.field("name").is_some() => {
                self.variable(node, node.field("type"), out)
            }
            _ if is_class(&node) => self.declarations([node].into_iter(), None, out),
            "return_statement" => out.push(match (node.first(), self.result_types.last()) {
                (Some(value), Some(&Some(declared))) => {
                    Stmt::Return(self.expr(value).cast(Expr::var(span, declared)))
                }
                (value, _) => self.returning(value, span),
            }),
            "throw_statement" => out.push(Stmt::Throw(self.inner(node))),
            "if_statement" => out.push(self.if_chain(node, |clause| clause.field("alternative"))),
            "while_statement" | "do_statement" | "for_statement" => self.scoped(|this| {
                out.extend(this.stmts(node.fields("init")));
                let test_last = node.kind() == "do_statement";
                out.push(this.while_loop(
                    node.field("condition"),
                    test_last,
                    node.field("body"),
                    node.fields("update"),
                ));
            }),
            "enhanced_for_statement" => self.scoped(|this| {
                let items = this.part(node, "value");
                let bind = |this: &mut Self, items: &dyn Fn() -> Expr, out: &mut Block| {
                    let value = this.typed(items().element(), node.field("type"));
                    this.define(
                        node.field_text("name"),
                        node.field("name").unwrap_or(node).span(),
                        value,
                        out,
                    );
                };
                this.each_loop(items, bind, node.field("body"), out);
            }),
            "switch_expression" => self.scoped(|this| this.switch(node, None, out)),
            "yield_statement" => {
                let value = self.inner(node);
                out.extend(
                    self.switches
                        .last()
                        .map(|&result| Stmt::assign(Expr::var(Span::default(), result), value)),
                );
                out.extend(self.b.break_to(Some(SWITCH)));
            }
            "break_statement" => out.extend(self.b.break_to(label())),
            "continue_statement" => out.extend(self.b.continue_to(label())),
            "labeled_statement" => {
                self.b.open_breakable(label());
                let body = self.stmts(node.children().skip(1));
                out.push(self.b.close_breakable(body));
            }
            "try_statement" | "try_with_resources_statement" => {
                out.push(self.scoped(|this| this.try_statement(node)))
            }
            "explicit_constructor_invocation" => {
                let this = self.b.name("this");
                let receiver = if node.field_text("constructor") == "super" {
                    ExprKind::Super(this)
                } else {
                    ExprKind::Var(this)
                };
                let constructor = Expr::new(span, receiver).field(span, Sym::of(CONSTRUCTOR));
                out.push(Stmt::Eval(constructor.call(span, self.arguments(node))));
            }
            "method_declaration" => self.declarations([node].into_iter(), None, out),
            "annotation_type_declaration" | "module_declaration" => {}
            _ => out.push(Stmt::Eval(self.expr(node))),
        }
    }

    fn variable(&mut self, declarator: Node<'_>, declared: Option<Node<'_>>, out: &mut Block) {
        let Some(name) = declarator.field("name") else {
            return;
        };
        let value = declarator
            .field("value")
            .map_or(Expr::constant(name.span(), Const::Null), |value| {
                self.expr(value)
            });
        // `int a[]` is no number.
        let value = self.typed(
            value,
            declared.filter(|_| declarator.field("dimensions").is_none()),
        );
        self.define(name.text(), name.span(), value, out);
    }

    pub(super) fn switch_value(&mut self, node: Node<'_>) -> Expr {
        let result = self.b.temporary();
        let mut body = Block::new();
        self.switches.push(result);
        self.b.open_breakable(Some(SWITCH));
        self.scoped(|this| this.switch(node, Some(result), &mut body));
        self.switches.pop();
        Expr::then(
            node.span(),
            vec![self.b.close_breakable(body)],
            Expr::var(node.span(), result),
        )
    }

    fn switch(&mut self, node: Node<'_>, result: Option<Var>, out: &mut Block) {
        let subject = self.part(node, "condition");
        let subject = self.b.hold(subject, out);
        self.b.open_breakable(None);
        let arm = |case: Node<'_>| {
            let (labels, statements): (Vec<_>, Vec<_>) = case
                .children()
                .partition(|child| child.kind() == "switch_label");
            let is_default = labels
                .iter()
                .any(|label| label.tokens().any(|token| token.text() == "default"));
            let parts = || labels.iter().flat_map(|label| label.children());
            let (patterns, values): (Vec<_>, Vec<_>) = parts()
                .filter(|part| part.kind() != "guard")
                .partition(|part| part.kind() == "pattern");
            let mut body = Block::new();
            patterns
                .iter()
                .filter_map(|pattern| pattern.first())
                .for_each(|pattern| self.bind(pattern, subject, &mut body));
            let test = self
                .is_any_of(subject, values)
                .or(patterns.first().map(|pattern| Expr::opaque(pattern.span())));
            // The names are bound before the guard is tried.
            let guard = parts().find(|part| part.kind() == "guard");
            let test = match (test, guard) {
                (Some(test), Some(guard)) => {
                    let both = Expr::op(guard.span(), Op::And, [test, self.inner(guard)]);
                    Some(Expr::then(guard.span(), std::mem::take(&mut body), both))
                }
                (test, _) => test,
            };
            match (case.kind(), &statements[..], result) {
                ("switch_rule", [value], Some(result))
                    if value.kind() == "expression_statement" =>
                {
                    body.push(Stmt::assign(
                        Expr::var(Span::default(), result),
                        self.inner(*value),
                    ));
                }
                _ => body.extend(self.stmts(statements)),
            }
            body.extend(
                self.b
                    .break_to(None)
                    .filter(|_| case.kind() == "switch_rule"),
            );
            Arm {
                test: test.filter(|_| !is_default),
                body,
            }
        };
        let arms = node
            .field("body")
            .into_iter()
            .flat_map(Node::children)
            .map(arm)
            .collect();
        out.push(self.b.close_breakable(vec![Stmt::Branch {
            arms,
            falls_through: true,
        }]));
    }

    /// Binds the names in a type or record pattern. A record's components may be any of its fields.
    pub(super) fn bind(&mut self, pattern: Node<'_>, subject: Var, out: &mut Block) {
        let mut pending = vec![(pattern, Expr::var(pattern.span(), subject))];
        while let Some((pattern, value)) = pending.pop() {
            match (
                pattern.kind(),
                pattern.find("record_pattern_body"),
                pattern.children().last(),
            ) {
                (_, Some(body), _) => {
                    let held = self.b.hold(value, out);
                    pending.extend(
                        body.children()
                            .map(|part| (part, Expr::var(part.span(), held).element())),
                    );
                }
                ("type_pattern" | "record_pattern_component", _, Some(name)) => {
                    let value = self.typed(
                        value,
                        pattern.children().find(|it| it.kind() != "modifiers"),
                    );
                    self.define(name.text(), name.span(), value, out);
                }
                _ => {}
            }
        }
    }

    pub(super) fn instance_test(&mut self, node: Node<'_>) -> Expr {
        let (span, mut out) = (node.span(), Block::new());
        let subject = self.part(node, "left");
        let subject = self.b.hold(subject, &mut out);
        if let Some(name) = node.field("name") {
            let value = self.typed(Expr::var(span, subject), node.field("right"));
            self.define(name.text(), name.span(), value, &mut out);
        }
        node.field("pattern")
            .into_iter()
            .for_each(|pattern| self.bind(pattern, subject, &mut out));
        Expr::then(span, out, Expr::op(span, Op::Test, []))
    }

    fn try_statement(&mut self, node: Node<'_>) -> Stmt {
        let body = self.stmts(
            node.field("resources")
                .into_iter()
                .flat_map(Node::children)
                .chain(node.field("body")),
        );
        let clauses = node
            .children()
            .filter(|clause| clause.kind() == "catch_clause");
        let mut parts = self.attempt(body, clauses, |this, clause, caught| {
            this.scoped(|this| {
                let mut body = Block::new();
                if let Some(param) = clause.first() {
                    let types = param.find("catch_type").map_or("", Node::text);
                    let is_general =
                        matches!(types, "Exception" | "Throwable" | "RuntimeException")
                            || types.contains("SQL");
                    let value = this.caught(caught, param.span(), is_general);
                    this.define(param.field_text("name"), Span::default(), value, &mut body);
                }
                body.extend(this.stmts(clause.field("body")));
                body
            })
        });
        parts.finally = self.stmts(node.find("finally_clause").and_then(Node::first));
        Stmt::Try(parts)
    }
}
