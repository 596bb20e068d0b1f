//! Lowers PHP.
//!
//! Functions, classes and constants are the variables of the top level. The script's own
//! variables are fields of one object, which the files that it includes share.

mod definition;
mod expr;
mod stmt;

use super::Builder;
use super::walk::Walk;
use crate::ir::{Block, Expr, Op, Span, Sym, Var};
use crate::syntax::Node;

pub(super) fn lower(builder: &mut Builder, root: Node<'_>) -> Block {
    Php {
        b: builder,
        functions: Vec::new(),
        classes: Vec::new(),
        loops: 0,
        echoes: false,
    }
    .hoisted(root)
}

struct Php<'b> {
    b: &'b mut Builder,
    /// The functions around the code being lowered, innermost last.
    functions: Vec<Function>,
    /// The variables that hold the classes around it.
    classes: Vec<Var>,
    /// How many loops and switches enclose it, for `break 2`.
    loops: u32,
    /// Whether the next statement is one more value of a `<?=` tag.
    echoes: bool,
}

#[derive(Default)]
struct Function {
    /// The variables that it declares `global`.
    globals: Vec<Box<str>>,
    /// The variables that a closure takes from around it.
    used: Vec<Box<str>>,
    /// For an arrow function, which takes all others from around it, its parameters.
    own: Option<Vec<Box<str>>>,
    /// If it calls `extract`, every variable that it mentions.
    extractable: Vec<Box<str>>,
}

impl Walk for Php<'_> {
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

impl Php<'_> {
    /// `name` has its `$`.
    fn variable(&mut self, span: Span, name: &str) -> Expr {
        let bare = name.trim_start_matches('$');
        let has = |names: &[Box<str>]| names.iter().any(|listed| **listed == *name);
        let takes = |function: &Function| {
            has(&function.used) || function.own.as_ref().is_some_and(|own| !has(own))
        };
        let owner = self.functions.iter().rposition(|function| !takes(function));
        match (bare, owner) {
            ("GLOBALS", _) => Expr::op(span, Op::Globals, []),
            (
                "_GET" | "_POST" | "_REQUEST" | "_COOKIE" | "_FILES" | "_SERVER" | "_SESSION"
                | "_ENV",
                _,
            ) => self.b.read(span, bare),
            (_, Some(owner)) if !has(&self.functions[owner].globals) => {
                if owner + 1 == self.functions.len() && bare != "this" {
                    self.b.declare_hoisted(name);
                }
                self.b.read(span, name)
            }
            _ => Expr::op(span, Op::Globals, []).field(span, Sym::of(bare)),
        }
    }

    /// A class, function or constant, by a name that may have namespaces.
    fn named(&mut self, span: Span, name: &str) -> Expr {
        let mut parts = name.trim_start_matches('\\').split('\\');
        match (name, self.classes.last()) {
            ("self" | "static", Some(&class)) => Expr::var(span, class),
            _ if name.starts_with('\\') && name[1..].contains('\\') => self.qualified(span, parts),
            _ => self
                .b
                .read(span, parts.next().unwrap_or_default())
                .path(span, parts),
        }
    }
}
