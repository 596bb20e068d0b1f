//! Lowers JavaScript, TypeScript and JSX.
//!
//! Both module systems become one: the top level fills `module.exports` and returns it.

mod component;
mod definition;
mod expr;
mod jsx;
mod module;
mod pattern;
mod stmt;

use super::Builder;
use super::walk::Walk;
use crate::ir::{Block, Expr};
use crate::syntax::Node;

pub(super) fn lower(builder: &mut Builder, root: Node<'_>) -> Block {
    JavaScript {
        b: builder,
        exports: Block::new(),
        exported_whole: Vec::new(),
        reads_last_match: root.text().contains("RegExp.$"),
    }
    .program(root)
}

struct JavaScript<'b> {
    b: &'b mut Builder,
    /// Stores of exported variables, which wait for the end of the file.
    exports: Block,
    /// The modules of each `export *`.
    exported_whole: Vec<Expr>,
    /// Whether the file has `RegExp.$1` or the like, which every match sets.
    reads_last_match: bool,
}

impl Walk for JavaScript<'_> {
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

/// The text of a name, or of a string without its quotes.
fn unquoted(node: Node<'_>) -> &str {
    node.text().trim_matches(['"', '\'', '`'])
}
