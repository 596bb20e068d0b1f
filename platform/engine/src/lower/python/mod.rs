//! Lowers Python.

mod definition;
mod expr;
mod pattern;
mod record;
mod stmt;

use rustc_hash::FxHashMap;

use super::Builder;
use super::walk::Walk;
use crate::ir::{Block, Expr};
use crate::syntax::Node;

/// The name under which `super()` finds a method's first parameter.
const RECEIVER: &str = "<self>";

pub(super) fn lower(builder: &mut Builder, root: Node<'_>) -> Block {
    Python {
        b: builder,
        class: None,
        records: FxHashMap::default(),
    }
    .block(Some(root))
}

struct Python<'b> {
    b: &'b mut Builder,
    /// The class whose body is being lowered, outside its methods.
    class: Option<u32>,
    /// The fields of the dataclasses so far whose every field is known, by class name.
    records: FxHashMap<Box<str>, Vec<record::Field>>,
}

impl Walk for Python<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.b
    }

    fn lower_expr(&mut self, node: Node<'_>) -> Expr {
        self.expression(node)
    }

    fn lower_stmt(&mut self, node: Node<'_>, out: &mut Block) {
        self.statement(node, out);
    }
}
