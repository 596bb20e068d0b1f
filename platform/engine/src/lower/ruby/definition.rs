//! Ruby's classes, modules and constants.

use super::{Home, Ruby, effect};
use crate::ir::{Block, Expr, ExprKind, FunctionKind, Op, Span, Stmt, Sym, Var};
use crate::lower::builder::ScopeKind;
use crate::lower::walk::Walk;
use crate::syntax::Node;

#[derive(Clone)]
pub(super) struct Class {
    pub(super) index: u32,
    pub(super) var: Var,
    /// For a controller, the folder of its views.
    pub(super) views: Option<String>,
    /// Whether this is the body of `class << self`.
    pub(super) is_singleton: bool,
}

impl Ruby<'_> {
    /// A constant is known everywhere by its last name, and also as a member of its class.
    pub(super) fn define_constant(&mut self, name: &str, span: Span, value: Expr, out: &mut Block) {
        self.b.declare_outer(name, true);
        out.push(Stmt::assign(self.b.read(span, name), value));
        if let Some(class) = &self.class {
            out.push(Stmt::assign(
                Expr::var(span, class.var).field(Span::default(), Sym::of(name)),
                self.b.read(span, name),
            ));
        }
    }

    pub(super) fn class(&mut self, node: Node<'_>) -> Expr {
        let (span, mut out) = (node.span(), Block::new());
        let members: Vec<_> = node
            .field("body")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let other = node.field("value").filter(|object| object.kind() != "self");
        if let Some(object) = other.or(node.field("value").filter(|_| self.class.is_none())) {
            let home = self.home_on(object, FunctionKind::ClassMethod, &mut out);
            out.extend(self.with_home(home, |this| this.stmts(members)));
            return effect(span, out);
        }
        let class = if node.kind() == "singleton_class" {
            self.class.clone().map(|class| Class {
                is_singleton: true,
                ..class
            })
        } else {
            let name = node
                .field_text("name")
                .rsplit(':')
                .next()
                .unwrap_or_default();
            let is_mixin = |call: &&Node<'_>| {
                matches!(call.field_text("method"), "include" | "extend" | "prepend")
            };
            let mixins = members
                .iter()
                .filter(is_mixin)
                .filter_map(|call| call.field("arguments"))
                .flat_map(Node::children);
            let bases = mixins
                .chain(node.field("superclass").and_then(Node::first))
                .map(|base| self.expr(base))
                .collect();
            let index = self.b.add_function(name, span, FunctionKind::Class, None);
            let var = self
                .b
                .hold(Expr::new(span, ExprKind::Class(index, bases)), &mut out);
            self.b.share(var);
            self.define_constant(name, span, Expr::var(span, var), &mut out);
            Some(Class {
                index,
                var,
                views: name.strip_suffix("Controller").map(snake_case),
                is_singleton: false,
            })
        };
        self.b.open_scope(ScopeKind::Block);
        if let Some(class) = &class {
            self.define(
                "self",
                Span::default(),
                Expr::var(span, class.var),
                &mut out,
            );
        }
        let home = class.clone().map_or(Home::Global, Home::Class);
        let outer = std::mem::replace(&mut self.class, class);
        out.extend(self.with_home(home, |this| this.stmts(members)));
        self.class = outer;
        self.b.close_scope();
        effect(span, out)
    }

    /// `A::B` is a library's member, or the project's `B` in whichever file that was defined.
    pub(super) fn scoped_constant(&mut self, node: Node<'_>) -> Expr {
        let (span, name) = (node.span(), node.field_text("name"));
        let anywhere = self.b.read(span, name);
        match node.field("scope") {
            Some(scope) => Expr::op(
                span,
                Op::FirstKnown,
                [self.expr(scope).field(span, Sym::of(name)), anywhere],
            ),
            None => anywhere,
        }
    }
}

fn snake_case(name: &str) -> String {
    let letters = name.char_indices().flat_map(|(at, c)| {
        (at > 0 && c.is_uppercase())
            .then_some('_')
            .into_iter()
            .chain(c.to_lowercase())
    });
    letters.collect()
}
