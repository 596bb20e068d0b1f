//! PHP's statements.

use super::Php;
use crate::ir::{Arm, Block, Const, Expr, Op, Span, Stmt, Sym};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Php<'_> {
    pub(super) fn statement(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        match node.kind() {
            "expression_statement"
                if std::mem::take(&mut self.echoes) || node.code_before().ends_with("<?=") =>
            {
                self.echo(node, out);
                // The grammar was shown a semicolon for this comma.
                self.echoes = node.text().ends_with(',');
            }
            "echo_statement" => self.echo(node, out),
            "expression_statement"
            | "compound_statement"
            | "colon_block"
            | "declare_statement"
            | "function_static_declaration"
            | "sequence_expression"
            | "ERROR" => {
                out.extend(self.stmts(node.children()));
            }
            "namespace_definition" => {
                self.b.namespace = node.field_text("name").replace('\\', ".").into();
                out.extend(
                    node.field("body")
                        .map(|body| self.hoisted(body))
                        .unwrap_or_default(),
                );
            }
            "namespace_use_declaration" => self.import(node, out),
            "function_definition" => {
                let function = self.function(node, None);
                self.publish(
                    &node.field_text("name").to_ascii_lowercase(),
                    span,
                    function,
                    out,
                );
            }
            "class_declaration"
            | "interface_declaration"
            | "trait_declaration"
            | "enum_declaration" => {
                let class = self.class(node);
                self.publish(node.field_text("name"), span, class, out);
            }
            "const_declaration" => node
                .children()
                .filter(|part| part.kind() == "const_element")
                .for_each(|element| {
                    let value = self.expr_or_opaque(element.children().nth(1), span);
                    self.publish(element.first().map_or("", Node::text), span, value, out);
                }),
            "global_declaration" => {
                let names = node.children().map(|name| name.text().into());
                self.functions
                    .last_mut()
                    .into_iter()
                    .zip([names])
                    .for_each(|(function, names)| function.globals.extend(names));
            }
            "unset_statement" => node.children().for_each(|place| {
                let place = self.expr(place);
                out.push(Stmt::Eval(Expr::op(span, Op::Delete, [place])));
            }),
            "return_statement" => out.push(self.returning(node.first(), span)),
            "exit_statement" => out.push(Stmt::Eval(self.call_with("exit", node))),
            "if_statement" => {
                let arm = |clause: Node<'_>| Arm {
                    test: clause.field("condition").map(|test| self.expr(test)),
                    body: self.stmts(clause.field("body")),
                };
                let arms = std::iter::once(node)
                    .chain(node.fields("alternative"))
                    .map(arm)
                    .collect();
                out.push(Stmt::Branch {
                    arms,
                    falls_through: false,
                });
            }
            "while_statement" | "do_statement" | "for_statement" | "foreach_statement"
            | "switch_statement" => {
                self.loops += 1;
                self.b.open_breakable(Some(Sym::index(self.loops.into())));
                let mut body = Block::new();
                self.breakable(node, &mut body);
                out.push(self.b.close_breakable(body));
                self.loops -= 1;
            }
            "break_statement" | "continue_statement" => {
                let levels: u32 = node
                    .first()
                    .and_then(|count| count.text().parse().ok())
                    .unwrap_or(1);
                let name = Some(Sym::index(
                    self.loops.saturating_sub(levels.max(1) - 1).into(),
                ));
                let next = (node.kind() == "continue_statement")
                    .then(|| self.b.continue_to(name))
                    .flatten();
                out.extend(next.or_else(|| self.b.break_to(name)));
            }
            "try_statement" => out.push(self.try_statement(node)),
            "text"
            | "php_tag"
            | "php_end_tag"
            | "empty_statement"
            | "declare_directive"
            | "goto_statement"
            | "named_label_statement" => {}
            // It keeps its value between calls, so it may hold something else.
            "static_variable_declaration" => {
                let values = [self.part(node, "value"), Expr::opaque(span)];
                let place = self.part(node, "name");
                out.push(Stmt::assign(place, Expr::op(span, Op::Union, values)));
            }
            _ => out.push(Stmt::Eval(self.expr(node))),
        }
    }

    fn echo(&mut self, node: Node<'_>, out: &mut Block) {
        let mut values = Vec::new();
        let mut pending: Vec<_> = node.children().collect();
        while let Some(value) = pending.pop() {
            match value.kind() {
                "sequence_expression" => pending.extend(value.children()),
                _ => values.push(self.expr(value)),
            }
        }
        out.push(Stmt::Eval(self.intrinsic("echo", node.span(), values)));
    }

    fn breakable(&mut self, node: Node<'_>, out: &mut Block) {
        match node.kind() {
            "switch_statement" => {
                let subject = self.part(node, "condition");
                let subject = self.b.hold(subject, out);
                let arm = |case: Node<'_>| Arm {
                    test: self.is_any_of(subject, case.field("value")),
                    body: self.stmts(
                        case.children()
                            .skip(usize::from(case.field("value").is_some())),
                    ),
                };
                let arms = node
                    .field("body")
                    .into_iter()
                    .flat_map(Node::children)
                    .map(arm)
                    .collect();
                out.push(Stmt::Branch {
                    arms,
                    falls_through: true,
                });
            }
            "foreach_statement" => {
                let mut parts = node.children();
                let (items, target) =
                    (self.expr_or_opaque(parts.next(), node.span()), parts.next());
                let bind = |this: &mut Self, items: &dyn Fn() -> Expr, out: &mut Block| {
                    let pair = target.filter(|target| target.kind() == "pair");
                    if let Some(key) = pair.and_then(Node::first) {
                        this.bind(key, Expr::op(key.span(), Op::Key, [items()]), out);
                    }
                    let value = pair.map_or(target, |pair| pair.children().last());
                    value
                        .into_iter()
                        .for_each(|value| this.bind(value, items().element(), out));
                };
                self.each_loop(items, bind, parts, out);
            }
            kind => {
                out.extend(self.stmts(node.field("initialize")));
                out.push(self.while_loop(
                    node.field("condition"),
                    kind == "do_statement",
                    node.fields("body"),
                    node.field("update"),
                ));
            }
        }
    }

    /// Stores `value` in `target`, taking it apart where the target is a list.
    pub(super) fn bind(&mut self, target: Node<'_>, value: Expr, out: &mut Block) {
        let span = target.span();
        if target.kind() == "subscript_expression" && target.children().count() == 1 {
            let list = self.inner(target);
            return out.push(Stmt::Eval(self.intrinsic(
                "array_push",
                span,
                [list, value],
            )));
        }
        if target.kind() != "list_literal" {
            return out.push(Stmt::assign(self.expr(target), value));
        }
        let held = self.b.hold(value, out);
        let (mut position, mut key) = (0, None);
        let tokens: Vec<_> = target
            .tokens()
            .filter(|token| !matches!(token.kind(), "list" | "=>"))
            .collect();
        for (at, &token) in tokens.iter().enumerate() {
            if token.kind() == "," {
                position += 1;
            } else if tokens.get(at + 1).is_some_and(|next| next.kind() != ",") {
                key = Some(self.expr(token));
            } else {
                let key = key
                    .take()
                    .unwrap_or(Expr::constant(span, Const::Int(position)));
                self.deeper(|this| {
                    this.bind(token, Expr::var(span, held).index(token.span(), key), out)
                });
            }
        }
    }

    fn try_statement(&mut self, node: Node<'_>) -> Stmt {
        let body = self.stmts(node.field("body"));
        let clauses = node
            .children()
            .filter(|clause| clause.kind() == "catch_clause");
        let mut parts = self.attempt(body, clauses, |this, clause, caught| {
            let is_general = matches!(
                clause.field_text("type").trim_start_matches('\\'),
                "Exception" | "Throwable" | "PDOException"
            );
            let mut body = Block::from_iter(clause.field("name").map(|name| {
                Stmt::assign(
                    this.variable(Span::default(), name.text()),
                    this.caught(caught, name.span(), is_general),
                )
            }));
            body.extend(this.stmts(clause.field("body")));
            body
        });
        parts.finally = self.stmts(
            node.find("finally_clause")
                .and_then(|clause| clause.field("body")),
        );
        Stmt::Try(parts)
    }
}
