//! Lowers Ruby, in which everything is an expression.
//!
//! An instance variable is a field of `self` named without its `@`, so that an attribute needs no
//! accessor. A block travels as the named argument `block`.

mod control;
mod definition;
mod expr;
mod macros;
mod method;

use super::Builder;
use super::walk::Walk;
use crate::ir::{Block, Const, Expr, Span, Stmt};
use crate::syntax::Node;
use method::{Home, Method};

const BLOCK: &str = "<block>";

pub(super) fn lower(builder: &mut Builder, root: Node<'_>) -> Block {
    Ruby {
        b: builder,
        class: None,
        home: Home::Global,
        method: Method::default(),
        in_block: false,
        takes_implicit: false,
    }
    .stmts(root.children())
}

struct Ruby<'b> {
    b: &'b mut Builder,
    /// The class whose body is being lowered, outside its methods.
    class: Option<definition::Class>,
    /// Where a `def` here puts its method.
    home: Home,
    /// The enclosing method, for `super`.
    method: Method,
    /// Whether the nearest function is a block, which `next` and `break` return from.
    in_block: bool,
    /// Whether it is a block without parameters, which has `it` and `_1`.
    takes_implicit: bool,
}

impl Walk for Ruby<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.b
    }

    fn lower_expr(&mut self, node: Node<'_>) -> Expr {
        self.expression(node)
    }

    fn lower_stmt(&mut self, node: Node<'_>, out: &mut Block) {
        out.push(Stmt::Eval(self.expression(node)));
    }
}

impl Ruby<'_> {
    /// Runs `nodes`, and gives the value of the last.
    fn sequence<'t>(&mut self, span: Span, nodes: impl IntoIterator<Item = Node<'t>>) -> Expr {
        let mut nodes: Vec<_> = nodes
            .into_iter()
            .filter(|node| node.kind() != "empty_statement")
            .collect();
        let last = nodes.pop();
        let before = self.stmts(nodes);
        let value = last.map_or(nil(span), |last| self.expr(last));
        if before.is_empty() {
            value
        } else {
            Expr::then(value.span, before, value)
        }
    }
}

fn nil(span: Span) -> Expr {
    Expr::constant(span, Const::Null)
}

/// A statement where a value is expected.
fn effect(span: Span, statements: impl IntoIterator<Item = Stmt>) -> Expr {
    Expr::then(span, statements.into_iter().collect(), nil(span))
}
