//! What a component has besides its script: the calls that stand for its markup, and its page's data.

use super::JavaScript;
use crate::ir::{Block, Expr, ExprKind, Item, Op, Shape, Span, Sym};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// The modules beside a SvelteKit page whose `load` gives it its `data`.
const LOADERS: [&str; 3] = ["./+page.server", "./+page", "./+layout.server"];

/// Whether a statement stands for markup, which is written once the script has run.
pub(super) fn is_markup(statement: &Node<'_>) -> bool {
    (["$H(", "$V(", "$I("].iter()).any(|it| statement.text().starts_with(it))
}

impl JavaScript<'_> {
    pub(super) fn markup(&mut self, statement: Node<'_>, out: &mut Block) {
        let list = statement.first().and_then(|it| it.field("arguments"));
        let arguments = Vec::from_iter(list.into_iter().flat_map(Node::children));
        match (&statement.text()[..2], &arguments[..]) {
            ("$V", &[item, list]) | ("$I", &[list, item]) => {
                let element = self.expr(list).element();
                self.b.extend_scope();
                self.define(item.text(), item.span(), element, out);
            }
            _ => self.stmt(statement, out),
        }
    }

    pub(super) fn page_data(&mut self, span: Span) -> Expr {
        let load = |module| {
            let module = Expr::new(span, ExprKind::Import(self.b.import(module)));
            module.field(span, Sym::of("load")).call(span, Vec::new())
        };
        Expr::op(span, Op::Union, LOADERS.map(load))
    }

    /// What Svelte's `$props()` gives.
    pub(super) fn props(&mut self, span: Span) -> Expr {
        let data = Item::Named(Sym::of("data"), self.page_data(span));
        Expr::new(span, ExprKind::Aggregate(Shape::Map, vec![data]))
    }
}
