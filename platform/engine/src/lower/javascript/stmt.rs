//! JavaScript's statements.

use super::JavaScript;
use super::pattern::Declare;
use crate::ir::{Arm, Block, Const, Expr, ExprKind, Item, Op, Shape, Stmt, Sym, Try};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl JavaScript<'_> {
    /// Imports and function declarations take effect before the statements around them.
    pub(super) fn statements<'t>(
        &mut self,
        nodes: impl Iterator<Item = Node<'t>>,
        out: &mut Block,
    ) {
        let is_hoisted = |node: &Node<'_>| {
            let kind = node.field("declaration").unwrap_or(*node).kind();
            matches!(
                kind,
                "import_statement" | "function_declaration" | "generator_function_declaration"
            )
        };
        let (hoisted, rest): (Vec<_>, Vec<_>) = nodes.partition(is_hoisted);
        for node in hoisted.into_iter().chain(rest) {
            self.stmt(node, out);
        }
    }

    fn block(&mut self, node: Option<Node<'_>>) -> Block {
        self.stmts(node)
    }

    pub(super) fn statement(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        let label = || node.field("label").map(|label| Sym::of(label.text()));
        match node.kind() {
            "expression_statement" => node.children().for_each(|child| self.stmt(child, out)),
            "statement_block" => self.scoped(|this| this.statements(node.children(), out)),
            "lexical_declaration" | "using_declaration" => {
                self.declaration(node, Declare::Block, out)
            }
            "variable_declaration" => self.declaration(node, Declare::Function, out),
            "function_declaration" | "generator_function_declaration" => {
                let name = node.field_text("name");
                self.b.declare_hoisted(name);
                let function = self.function(node, name, None);
                out.push(Stmt::assign(self.b.read(span, name), function));
            }
            "class_declaration" | "abstract_class_declaration" => {
                let name = node.field_text("name");
                let class = self.class(node, name);
                self.define(name, span, class, out);
            }
            "enum_declaration" => self.enumeration(node, out),
            "internal_module" | "module" => self.namespace(node, out),
            "import_statement" => self.import(node, out),
            "export_statement" => self.export(node, out),
            "return_statement" => {
                let value = node.first().map(|value| self.expr(value));
                out.push(Stmt::Return(
                    value.unwrap_or(Expr::constant(span, Const::Null)),
                ));
            }
            "throw_statement" => out.push(Stmt::Throw(self.expr_or_opaque(node.first(), span))),
            "if_statement" => {
                out.push(self.if_chain(node, |clause| clause.field("alternative")?.first()))
            }
            "switch_statement" => self.scoped(|this| this.switch(node, out)),
            "while_statement" | "do_statement" | "for_statement" => {
                self.scoped(|this| this.repeat(node, out))
            }
            "for_in_statement" => self.scoped(|this| this.for_each(node, out)),
            "break_statement" => out.extend(self.b.break_to(label())),
            "continue_statement" => out.extend(self.b.continue_to(label())),
            "labeled_statement" => {
                self.b.open_breakable(label());
                let body = self.block(node.field("body"));
                out.push(self.b.close_breakable(body));
            }
            "try_statement" => out.push(self.try_statement(node)),
            "with_statement" | "ERROR" => self.statements(node.children(), out),
            "empty_statement"
            | "debugger_statement"
            | "hash_bang_line"
            | "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature" => {}
            "import_alias" => {
                if let (Some(name), Some(path)) = (node.first(), node.children().nth(1)) {
                    let value = self.dotted(path);
                    self.define(name.text(), name.span(), value, out);
                }
            }
            _ => out.push(Stmt::Eval(self.expr(node))),
        }
    }

    fn declaration(&mut self, node: Node<'_>, declare: Declare, out: &mut Block) {
        for declarator in node.children() {
            let Some(name) = declarator.field("name") else {
                continue;
            };
            let mut value = match declarator.field("value") {
                Some(value) => self.named_value(value, name.text()),
                // `var x;` leaves an earlier value alone.
                None if declare == Declare::Function => self.b.read(name.span(), name.text()),
                None => Expr::constant(name.span(), Const::Null),
            };
            if let Some(declared) = declarator.field("type") {
                value = value.cast(self.annotation(declared));
            }
            self.bind(name, value, declare, out);
        }
    }

    fn enumeration(&mut self, node: Node<'_>, out: &mut Block) {
        let member = |member: Node<'_>| {
            let name = super::unquoted(member.field("name").unwrap_or(member));
            let value = member.field("value").map(|value| self.expr(value));
            Item::Named(
                Sym::of(name),
                value.unwrap_or(Expr::constant(member.span(), Const::Number)),
            )
        };
        let members = node
            .field("body")
            .into_iter()
            .flat_map(Node::children)
            .map(member)
            .collect();
        let object = Expr::new(node.span(), ExprKind::Aggregate(Shape::Map, members));
        self.define(node.field_text("name"), node.span(), object, out);
    }

    fn switch(&mut self, node: Node<'_>, out: &mut Block) {
        let subject = self.part(node, "value");
        let subject = self.b.hold(subject, out);
        self.b.open_breakable(None);
        let arm = |case: Node<'_>| {
            let test = case.field("value").map(|value| {
                Expr::op(
                    value.span(),
                    Op::Eq,
                    [Expr::var(value.span(), subject), self.expr(value)],
                )
            });
            let mut body = Block::new();
            self.statements(case.fields("body"), &mut body);
            Arm { test, body }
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

    fn repeat(&mut self, node: Node<'_>, out: &mut Block) {
        out.extend(self.block(node.field("initializer")));
        let condition = (node.field("condition"))
            .map(|test| {
                if test.kind() == "expression_statement" {
                    test.first().unwrap_or(test)
                } else {
                    test
                }
            })
            .filter(|test| !matches!(test.kind(), "empty_statement" | ";"));
        out.push(self.while_loop(
            condition,
            node.kind() == "do_statement",
            node.field("body"),
            node.field("increment"),
        ));
    }

    fn for_each(&mut self, node: Node<'_>, out: &mut Block) {
        let items = self.part(node, "right");
        let declare = match node.field_text("kind") {
            "" => Declare::Nothing,
            "var" => Declare::Function,
            _ => Declare::Block,
        };
        let bind = |this: &mut Self, items: &dyn Fn() -> Expr, out: &mut Block| {
            let Some(left) = node.field("left") else {
                return;
            };
            let item = if node.field_text("operator") == "in" {
                Expr::op(items().span, Op::Key, [items()])
            } else {
                items().element()
            };
            this.bind(left, item, declare, out);
        };
        self.each_loop(items, bind, node.field("body"), out);
    }

    fn try_statement(&mut self, node: Node<'_>) -> Stmt {
        let body = self.block(node.field("body"));
        let handler = node.field("handler").map(|clause| {
            self.scoped(|this| {
                let caught = this.b.temporary();
                let mut body = Block::new();
                if let Some(name) = clause.field("parameter") {
                    let value = this.caught(caught, name.span(), true);
                    this.bind(name, value, Declare::Block, &mut body);
                }
                body.extend(this.block(clause.field("body")));
                (caught, body)
            })
        });
        let finally = self.block(
            node.field("finalizer")
                .and_then(|clause| clause.field("body")),
        );
        Stmt::Try(Box::new(Try {
            body,
            success: Block::new(),
            handler,
            finally,
        }))
    }
}
