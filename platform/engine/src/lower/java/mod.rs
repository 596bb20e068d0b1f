//! Lowers Java.
//!
//! A file's classes are the variables of its top level, and their members are stored on them.

mod class;
mod definition;
mod expr;
mod lombok;
mod method;
mod mybatis;
mod stmt;

use rustc_hash::FxHashMap;

use super::Builder;
use super::walk::Walk;
use crate::ir::{Block, Const, Expr, Span, Var};
use crate::syntax::Node;

const CONSTRUCTOR: &str = "constructor";

pub(super) fn lower(builder: &mut Builder, root: Node<'_>) -> Block {
    let mut java = Java {
        b: builder,
        classes: Vec::new(),
        result_types: Vec::new(),
        switches: Vec::new(),
    };
    let mut out = Block::new();
    java.declarations(root.children(), None, &mut out);
    out
}

struct Java<'b> {
    b: &'b mut Builder,
    /// The classes around the code being lowered, innermost last.
    classes: Vec<Class>,
    /// For each enclosing method, the variable that holds its declared result type.
    result_types: Vec<Option<Var>>,
    /// For each enclosing `switch` expression, the variable that `yield` stores in.
    switches: Vec<Var>,
}

struct Class {
    name: Box<str>,
    /// The classes in it whose instances belong to one of its own.
    inner: Vec<Box<str>>,
    /// Holds the class itself.
    var: Var,
    /// Its fields and methods, each with whether it is static.
    fields: FxHashMap<Box<str>, bool>,
    methods: FxHashMap<Box<str>, bool>,
}

impl Walk for Java<'_> {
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

impl Java<'_> {
    /// A dotted name, whose first part is a class, a variable or the start of a package's name.
    fn dotted(&mut self, span: Span, name: &str) -> Expr {
        let mut parts = name.split('.').map(str::trim);
        self.b
            .read(span, parts.next().unwrap_or_default())
            .path(span, parts)
    }

    /// The class that a type names. A number or boolean is any number.
    fn type_of(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let name = node.text().split('<').next().unwrap_or_default();
        match node.kind() {
            "integral_type" if matches!(name, "char" | "byte") => Expr::opaque(span),
            "integral_type" | "floating_point_type" | "boolean_type" => {
                Expr::constant(span, Const::Number)
            }
            "generic_type" | "array_type" if holds_numbers(node.text()) => {
                Expr::constant(span, Const::Number)
            }
            "type_identifier" | "scoped_type_identifier" | "generic_type"
                if !matches!(name, "var" | "val") =>
            {
                self.dotted(span, name)
            }
            _ => Expr::opaque(span),
        }
    }

    fn typed(&mut self, value: Expr, declared: Option<Node<'_>>) -> Expr {
        match declared {
            Some(declared) if declared.text() != "String" => value.cast(self.type_of(declared)),
            _ => value,
        }
    }
}

fn modifiers(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.find("modifiers").into_iter().flat_map(Node::children)
}

/// Whether a type is that of a list of numbers or the like, which can carry no more than one can.
fn holds_numbers(written: &str) -> bool {
    let element = match written.trim_end_matches('>').split_once('<') {
        Some(("List" | "Set" | "Collection" | "Iterable" | "Optional", element)) => element,
        _ => written.trim_end_matches("[]"),
    };
    matches!(element, "Long" | "Integer" | "UUID" | "long" | "int")
}

/// The annotations on a declaration.
fn annotations(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    modifiers(node).filter(|it| it.kind().ends_with("annotation"))
}

fn has_modifier(node: Node<'_>, word: &str) -> bool {
    modifiers(node).any(|it| it.text() == word)
}
