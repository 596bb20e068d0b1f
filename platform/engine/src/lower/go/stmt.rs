//! Go's statements.

use super::definition::several;
use super::{Go, PANIC};
use crate::ir::{Arm, Block, Const, Expr, Item, Op, Span, Stmt, Sym, Try};
use crate::lower::walk::{Walk, operator};
use crate::syntax::Node;

impl Go<'_> {
    pub(super) fn statement(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        let label = || node.first().map(|label| Sym::of(label.text()));
        match node.kind() {
            "import_declaration"
            | "import_spec_list"
            | "type_declaration"
            | "const_declaration"
            | "var_declaration"
            | "var_spec_list"
            | "expression_statement"
            | "ERROR" => out.extend(self.stmts(node.children())),
            "import_spec" => self.import(node, out),
            "type_spec" | "type_alias" => self.type_spec(node, out),
            "method_declaration" => self.method(node, out),
            "function_declaration" => {
                let function = self.function(node, node.field_text("name"));
                self.define(node.field_text("name"), span, function, out);
            }
            "block" => out.extend(self.scoped(|this| this.stmts(node.children()))),
            "statement_list" => self.sequence(&node.children().collect::<Vec<_>>(), out),
            "var_spec" | "const_spec" => self.variables(node, out),
            "short_var_declaration" | "assignment_statement" | "receive_statement" => {
                self.assignment(node, out)
            }
            "inc_statement" | "dec_statement" => out.push(Stmt::assign(
                self.inner(node),
                Expr::constant(span, Const::Number),
            )),
            "send_statement" => {
                let (channel, value) = (self.part(node, "channel"), self.part(node, "value"));
                out.push(Stmt::assign(channel.index(span, Expr::opaque(span)), value));
            }
            "return_statement" => {
                let values = node
                    .first()
                    .map(|list| list.children().map(|value| self.expr(value)).collect());
                out.push(Stmt::Return(values.map_or_else(
                    || self.named_results(span),
                    |values| several(span, values),
                )));
            }
            "if_statement" => out.push(
                self.scoped(|this| this.if_chain(node, |clause| clause.field("alternative"))),
            ),
            "for_statement" => self.scoped(|this| this.repeat(node, out)),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                self.scoped(|this| this.switch(node, out))
            }
            "break_statement" => out.extend(self.b.break_to(label())),
            "continue_statement" => out.extend(self.b.continue_to(label())),
            "labeled_statement" => {
                self.b.open_breakable(label());
                let body = self.stmts(node.children().skip(1));
                out.push(self.b.close_breakable(body));
            }
            "package_clause" | "empty_statement" | "fallthrough_statement" | "goto_statement" => {}
            _ => out.push(Stmt::Eval(self.expr(node))),
        }
    }

    /// What follows a `defer` is the body of a `try`. A goroutine may run at once or at the end.
    fn sequence(&mut self, nodes: &[Node<'_>], out: &mut Block) {
        /// Later ones in a list share the last `finally`, since each level doubles the work.
        const MAX_POSTPONED: usize = 3;
        let mut open = Vec::<(Block, Block, bool)>::new();
        let mut current = Block::new();
        for &node in nodes {
            let call = node
                .first()
                .filter(|_| matches!(node.kind(), "defer_statement" | "go_statement"));
            match call {
                Some(call)
                    if call
                        .field("function")
                        .is_some_and(|callee| !is_routine(callee)) =>
                {
                    let recovers =
                        call.text().contains("recover()") && self.b.declare(PANIC).is_some();
                    let callee = call
                        .field("function")
                        .filter(|callee| callee.kind() == "func_literal")
                        .map(|callee| self.expr(callee));
                    let callee = callee.map(|callee| self.b.hold(callee, &mut current));
                    let args: Vec<_> = call
                        .field("arguments")
                        .into_iter()
                        .flat_map(Node::children)
                        .map(|arg| self.expr(arg))
                        .collect();
                    let args: Vec<_> = args
                        .into_iter()
                        .map(|arg| (arg.span, self.b.hold(arg, &mut current)))
                        .collect();
                    let mut run = || {
                        let callee = callee.map_or_else(
                            || self.part(call, "function"),
                            |held| Expr::var(call.span(), held),
                        );
                        Stmt::Eval(
                            callee.call(
                                call.span(),
                                args.iter()
                                    .map(|&(span, held)| Item::Positional(Expr::var(span, held)))
                                    .collect(),
                            ),
                        )
                    };
                    current.extend((node.kind() == "go_statement").then(&mut run));
                    match open.get_mut(MAX_POSTPONED - 1) {
                        Some((_, last, any_recovers)) => {
                            last.push(Stmt::when(Expr::opaque(call.span()), vec![run()]));
                            *any_recovers |= recovers;
                        }
                        None => open.push((std::mem::take(&mut current), vec![run()], recovers)),
                    }
                }
                _ => self.stmt(call.unwrap_or(node), &mut current),
            }
        }
        while let Some((mut before, last, recovers)) = open.pop() {
            let handler = recovers.then(|| (self.b.name(PANIC), Block::new()));
            before.push(Stmt::Try(Box::new(Try {
                body: current,
                success: Block::new(),
                handler,
                finally: last.into_iter().rev().collect(),
            })));
            current = before;
        }
        out.append(&mut current);
    }

    fn variables(&mut self, spec: Node<'_>, out: &mut Block) {
        let names: Vec<_> = spec
            .fields("name")
            .filter(|name| name.kind() != ",")
            .collect();
        let values = match (spec.field("value"), spec.field("type")) {
            (Some(values), _) => self.values(&names, values, out),
            (None, Some(declared)) => names.iter().map(|_| self.zero(declared)).collect(),
            (None, None) => names
                .iter()
                .map(|name| Expr::constant(name.span(), Const::Number))
                .collect(),
        };
        self.store(&names, values, true, out);
    }

    fn assignment(&mut self, node: Node<'_>, out: &mut Block) {
        let targets: Vec<_> = node
            .field("left")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let Some(right) = node.field("right") else {
            return;
        };
        match node.field_text("operator").trim_end_matches('=') {
            "" if targets.is_empty() => out.push(Stmt::Eval(self.expr(right))),
            "" => {
                let values = self.values(&targets, right, out);
                self.store(&targets, values, node.find(":=").is_some(), out);
            }
            op => out.push(Stmt::Eval(self.augmented(node, operator(op)))),
        }
    }

    /// One value for each target, all worked out before any is stored.
    fn values(&mut self, targets: &[Node<'_>], right: Node<'_>, out: &mut Block) -> Vec<Expr> {
        let nodes: Vec<_> = if right.kind() == "expression_list" {
            right.children().collect()
        } else {
            vec![right]
        };
        let mut values: Vec<_> = nodes.into_iter().map(|node| self.expr(node)).collect();
        if targets.len() == 1 {
            return values;
        }
        let held: Vec<_> = values
            .drain(..)
            .map(|value| (value.span, self.b.hold(value, out)))
            .collect();
        let [(span, all)] = held[..] else {
            return held
                .into_iter()
                .map(|(span, var)| Expr::var(span, var))
                .collect();
        };
        let nth = |(target, position): (&Node<'_>, i64)| {
            let is_status = position > 0 && names_status(target.text());
            Expr::op(
                span,
                if is_status { Op::Status } else { Op::Nth },
                [
                    Expr::var(span, all),
                    Expr::constant(span, Const::Int(position)),
                ],
            )
        };
        targets.iter().zip(0..).map(nth).collect()
    }

    fn store(&mut self, targets: &[Node<'_>], values: Vec<Expr>, declares: bool, out: &mut Block) {
        // In `url := url.Parse(s)` the right side means the package, so a name that hides another
        // starts a scope, which ends with the block.
        if declares && targets.iter().any(|target| self.b.hides(target.text())) {
            self.b.extend_scope();
        }
        for (target, value) in targets.iter().zip(values) {
            match target.text() {
                "_" => out.push(Stmt::Eval(value)),
                name if declares => self.define(name, target.span(), value, out),
                _ => out.push(Stmt::assign(self.expr(*target), value)),
            }
        }
    }

    fn repeat(&mut self, node: Node<'_>, out: &mut Block) {
        let clause = node.first().filter(|clause| clause.kind() != "block");
        match clause {
            Some(clause) if clause.kind() == "range_clause" => {
                let targets: Vec<_> = clause
                    .field("left")
                    .into_iter()
                    .flat_map(Node::children)
                    .collect();
                let items = self.part(clause, "right");
                let bind = |this: &mut Self, items: &dyn Fn() -> Expr, out: &mut Block| {
                    let values = vec![
                        Expr::op(clause.span(), Op::Key, [items()]),
                        items().element(),
                    ];
                    this.store(&targets, values, clause.find(":=").is_some(), out);
                };
                self.each_loop(items, bind, node.field("body"), out);
            }
            Some(clause) if clause.kind() == "for_clause" => {
                out.extend(self.stmts(clause.field("initializer")));
                out.push(self.while_loop(
                    clause.field("condition"),
                    false,
                    node.field("body"),
                    clause.field("update"),
                ));
            }
            test => out.push(self.while_loop(test, false, node.field("body"), None)),
        }
    }

    fn switch(&mut self, node: Node<'_>, out: &mut Block) {
        out.extend(self.stmts(node.field("initializer")));
        let subject = node
            .field("value")
            .map(|value| self.expr(value))
            .map(|value| self.b.hold(value, out));
        if let (Some(alias), Some(subject)) = (node.field("alias"), subject) {
            self.define(
                alias.text(),
                Span::default(),
                Expr::var(alias.span(), subject),
                out,
            );
        }
        self.b.open_breakable(None);
        let arm = |case: Node<'_>| {
            let values = case.field("value").into_iter().flat_map(Node::children);
            let test = match (case.kind(), subject) {
                ("default_case", _) => None,
                ("expression_case", Some(subject)) => self.is_any_of(subject, values),
                ("expression_case", None) => Some(Expr::op(
                    case.span(),
                    Op::Or,
                    values.map(|value| self.expr(value)).collect::<Vec<_>>(),
                )),
                _ => Some(Expr::opaque(case.span())),
            };
            let list = case.find("statement_list");
            let mut body =
                self.scoped(|this| this.stmts(case.field("communication").into_iter().chain(list)));
            body.extend(self.b.break_to(None).filter(|_| {
                list.and_then(|list| list.find("fallthrough_statement"))
                    .is_none()
            }));
            Arm { test, body }
        };
        let arms = node
            .children()
            .filter(|case| case.kind().ends_with("_case"))
            .map(arm)
            .collect();
        out.push(self.b.close_breakable(vec![Stmt::Branch {
            arms,
            falls_through: true,
        }]));
    }
}

/// Whether a deferred call only releases something, so that when it runs does not matter.
fn is_routine(callee: Node<'_>) -> bool {
    matches!(
        callee.field("field").unwrap_or(callee).text(),
        "Close" | "Unlock" | "RUnlock" | "Done" | "Stop" | "Rollback" | "cancel"
    )
}

/// Whether a variable that takes a later result of a call is named as an error or a flag is.
fn names_status(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.len() == 1
        || name.contains("err")
        || name.ends_with("ok")
        || ["ok", "found", "exist", "has", "is", "present", "valid"]
            .iter()
            .any(|it| name.starts_with(it))
}
