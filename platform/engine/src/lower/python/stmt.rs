//! Python's statements.

use super::Python;
use crate::ir::{Arm, Block, Const, Expr, ExprKind, Item, Op, Stmt, Sym};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Python<'_> {
    pub(super) fn block(&mut self, node: Option<Node<'_>>) -> Block {
        self.stmts(node.into_iter().flat_map(Node::children))
    }

    pub(super) fn statement(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        match node.kind() {
            "expression_statement" => {
                for child in node.children() {
                    match child.kind() {
                        "assignment" => self.assignment(child, out),
                        "string" if child.find("interpolation").is_none() => {
                            self.b.docstrings.push(span)
                        }
                        _ => out.push(Stmt::Eval(self.expr(child))),
                    }
                }
            }
            "return_statement" => {
                let value = node.first().map(|value| self.expr(value));
                out.push(Stmt::Return(
                    value.unwrap_or(Expr::constant(span, Const::Null)),
                ));
            }
            "raise_statement" => {
                let thrown = self.expr_or_opaque(node.first(), span);
                out.push(Stmt::Throw(self.after(node.field("cause"), thrown)));
            }
            "assert_statement" => {
                let test = self.expr_or_opaque(node.first(), span);
                let thrown = self.after(node.children().skip(1), Expr::opaque(span));
                out.push(Stmt::when(test.negated(), vec![Stmt::Throw(thrown)]));
            }
            "delete_statement" => {
                let place = self.expr_or_opaque(node.first(), span);
                out.push(Stmt::Eval(Expr::op(span, Op::Delete, [place])));
            }
            "exec_statement" => {
                let code = self.expr_or_opaque(node.field("code"), span);
                out.push(Stmt::Eval(
                    self.b
                        .read(span, "exec")
                        .call(span, vec![Item::Positional(code)]),
                ));
            }
            "if_statement" => out.push(self.branch(node)),
            "while_statement" | "for_statement" => self.repeat(node, out),
            "break_statement" => out.extend(self.b.break_to(None)),
            "continue_statement" => out.extend(self.b.continue_to(None)),
            "try_statement" => out.push(self.try_statement(node)),
            "with_statement" => self.with(node, out),
            "match_statement" => self.match_statement(node, out),
            "function_definition" | "class_definition" => self.definition(node, &[], out),
            "decorated_definition" => {
                let decorators: Vec<_> = node
                    .children()
                    .filter(|c| c.kind() == "decorator")
                    .filter_map(Node::first)
                    .collect();
                if let Some(definition) = node.field("definition") {
                    self.definition(definition, &decorators, out);
                }
            }
            "import_statement" => node.fields("name").for_each(|name| self.import(name, out)),
            "import_from_statement" => self.import_from(node, out),
            "global_statement" | "nonlocal_statement" => {
                for name in node.children() {
                    self.b
                        .declare_outer(name.text(), node.kind() == "global_statement");
                }
            }
            "pass_statement" | "future_import_statement" | "type_alias_statement" => {}
            "ERROR" | "block" => out.extend(self.block(Some(node))),
            _ => out.push(Stmt::Eval(self.expr(node))),
        }
    }

    fn assignment(&mut self, node: Node<'_>, out: &mut Block) {
        let mut targets = Vec::from_iter(node.field("left"));
        let mut right = node.field("right");
        while let Some(inner) = right.filter(|right| right.kind() == "assignment") {
            targets.extend(inner.field("left"));
            right = inner.field("right");
        }
        let mut value = self.expr_or_opaque(right, node.span());
        if let Some(declared) = node.field("type") {
            value = value.cast(self.annotation(declared));
        }
        if let [target] = targets[..] {
            return self.bind(target, value, out);
        }
        let held = self.b.hold(value, out);
        for target in targets {
            self.bind(target, Expr::var(target.span(), held), out);
        }
    }

    fn branch(&mut self, node: Node<'_>) -> Stmt {
        let arm = |clause: Node<'_>| Arm {
            test: clause.field("condition").map(|test| self.expr(test)),
            body: self.block(clause.field("consequence").or(clause.field("body"))),
        };
        let arms = std::iter::once(node)
            .chain(node.fields("alternative"))
            .map(arm)
            .collect();
        Stmt::Branch {
            arms,
            falls_through: false,
        }
    }

    fn repeat(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        let otherwise = self.block(
            node.field("alternative")
                .and_then(|clause| clause.field("body")),
        );
        let items = node.field("right").map(|items| {
            let value = self.expr(items);
            Expr::var(items.span(), self.b.hold(value, out))
        });
        let target = self.b.open_loop();
        let test = self.expr_or_opaque(node.field("condition"), span);
        let mut ended = otherwise;
        ended.push(Stmt::Exit(target.end));
        let mut before = vec![Stmt::when(test.negated(), ended)];
        if let (Some(left), Some(items)) = (node.field("left"), items) {
            self.bind(left, items.element(), &mut before);
        }
        let body = self.block(node.field("body"));
        out.push(self.b.close_loop(before, body, Block::new()));
    }

    fn try_statement(&mut self, node: Node<'_>) -> Stmt {
        let body = self.block(node.field("body"));
        let clauses = node
            .children()
            .filter(|clause| clause.kind() == "except_clause");
        let mut parts = self.attempt(body, clauses, |this, clause, caught| {
            let mut body = Block::new();
            if let Some(alias) = clause
                .field("alias")
                .or_else(|| clause.field("value")?.field("alias"))
            {
                let class = clause
                    .field_text("value")
                    .split_whitespace()
                    .next()
                    .unwrap_or_default();
                let value = this.caught(
                    caught,
                    alias.span(),
                    matches!(class, "Exception" | "BaseException") || class.ends_with(".Error"),
                );
                this.bind(alias, value, &mut body);
            }
            body.extend(this.block(clause.find("block")));
            body
        });
        parts.success = self.block(
            node.find("else_clause")
                .and_then(|clause| clause.field("body")),
        );
        parts.finally = self.block(node.find("finally_clause").and_then(Node::first));
        Stmt::Try(parts)
    }

    fn with(&mut self, node: Node<'_>, out: &mut Block) {
        let items = node
            .find("with_clause")
            .into_iter()
            .flat_map(Node::children);
        for mut item in items.filter_map(|item| item.field("value")) {
            if item.kind() == "parenthesized_expression" {
                item = item.first().unwrap_or(item);
            }
            let span = item.span();
            let Some(alias) = item.field("alias") else {
                out.push(Stmt::Eval(self.expr(item)));
                continue;
            };
            let manager = self.expr_or_opaque(item.first(), span);
            let entered = manager
                .field(span, Sym::of("__enter__"))
                .call(span, Vec::new());
            self.bind(alias, entered, out);
        }
        // A manager may swallow what its body throws, so the code after it stays reachable.
        let body = self.block(node.field("body"));
        if matches!(body.last(), Some(Stmt::Throw(_))) {
            out.push(Stmt::when(Expr::opaque(node.span()), body));
        } else {
            out.extend(body);
        }
    }

    /// `import a.b` binds `a`; `import a.b as c` binds `c` to `a.b`.
    fn import(&mut self, name: Node<'_>, out: &mut Block) {
        let (specifier, bound) = match (name.field("name"), name.field("alias")) {
            (Some(module), Some(alias)) => (module, alias),
            _ => {
                self.b.imported_names.push(name.text().into());
                name.first()
                    .map_or((name, name), |package| (package, package))
            }
        };
        let module = Expr::new(
            name.span(),
            ExprKind::Import(self.b.import(specifier.text())),
        );
        self.bind(bound, module, out);
    }

    fn import_from(&mut self, node: Node<'_>, out: &mut Block) {
        let from = node.field_text("module_name");
        let import = self.b.import(from);
        let dot = if from.ends_with('.') { "" } else { "." };
        if node.find("wildcard_import").is_some() {
            self.b.wildcard_imports.push(import);
        }
        for item in node.fields("name") {
            let name = item.field("name").unwrap_or(item);
            (self.b.imported_names).push([from, dot, name.text()].concat().into());
            let module = Expr::new(item.span(), ExprKind::Import(import));
            let bound = item.field("alias").or(name.first()).unwrap_or(name);
            self.bind(bound, module.field(item.span(), Sym::of(name.text())), out);
        }
    }
}
