//! What a class's declaration says, before any of it is lowered.

use super::{annotations, has_modifier};
use crate::ir::{Expr, FunctionKind, Span, Sym, Var};
use crate::syntax::Node;

pub(super) struct Definition<'t> {
    pub(super) node: Node<'t>,
    /// Among the module's functions.
    pub(super) index: u32,
    /// Holds the class itself.
    pub(super) var: Var,
    pub(super) members: Vec<Node<'t>>,
    /// With a record's components.
    pub(super) fields: Vec<Field<'t>>,
    is_all_static: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'t> {
    /// Has the type and the modifiers, which several fields may share.
    pub(super) declaration: Node<'t>,
    /// Has the name and the initial value.
    pub(super) declarator: Node<'t>,
    pub(super) is_static: bool,
}

impl<'t> Definition<'t> {
    pub(super) fn new(node: Node<'t>, body: Option<Node<'t>>, index: u32, var: Var) -> Self {
        let lists = [
            body,
            body.and_then(|body| body.find("enum_body_declarations")),
        ];
        let mut class = Self {
            node,
            index,
            var,
            members: lists
                .into_iter()
                .flatten()
                .flat_map(Node::children)
                .collect(),
            fields: Vec::new(),
            is_all_static: annotation(node, "UtilityClass").is_some(),
        };
        let components = node
            .field("parameters")
            .into_iter()
            .flat_map(Node::children);
        let components = components.map(|it| (it, it.find("variable_declarator").unwrap_or(it)));
        let declared = (class.members.iter())
            .flat_map(|&member| member.fields("declarator").map(move |one| (member, one)));
        let field = |(declaration, declarator)| Field {
            declaration,
            declarator,
            is_static: class.is_static(declaration),
        };
        class.fields = components.chain(declared).map(field).collect();
        class
    }

    pub(super) fn is_static(&self, member: Node<'_>) -> bool {
        self.is_all_static
            || member.kind() == "constant_declaration"
            || has_modifier(member, "static")
    }

    pub(super) fn members_of_kind(&self, kind: &str) -> impl Iterator<Item = Node<'t>> {
        self.members
            .iter()
            .copied()
            .filter(move |it| it.kind() == kind)
    }

    pub(super) fn instance_fields(&self) -> impl Iterator<Item = Field<'t>> {
        self.fields.iter().copied().filter(|field| !field.is_static)
    }

    /// Whether it has a method of this name with this many parameters.
    pub(super) fn has_method(&self, name: &str, count: usize) -> bool {
        self.members_of_kind("method_declaration").any(|method| {
            method.field_text("name") == name
                && (method.field("parameters")).is_some_and(|all| all.children().count() == count)
        })
    }

    /// A member of the class itself.
    pub(super) fn member(&self, name: &str) -> Expr {
        Expr::var(self.node.span(), self.var).field(Span::default(), Sym::of(name))
    }

    /// A field, as a method with this receiver sees it.
    pub(super) fn place_of(&self, field: Field<'_>, this: Var) -> Expr {
        field.of(Expr::var(
            field.span(),
            if field.is_static { self.var } else { this },
        ))
    }
}

impl<'t> Field<'t> {
    pub(super) fn name(self) -> &'t str {
        self.declarator.field_text("name")
    }

    pub(super) fn span(self) -> Span {
        self.declarator.span()
    }

    /// Its type, unless brackets or dots after that make it an array.
    pub(super) fn declared(self) -> Option<Node<'t>> {
        let is_array = self.declarator.field("dimensions").is_some()
            || self.declaration.kind() == "spread_parameter";
        self.declaration.field("type").filter(|_| !is_array)
    }

    pub(super) fn of(self, object: Expr) -> Expr {
        object.field(self.span(), Sym::of(self.name()))
    }

    pub(super) fn accessor_kind(self) -> FunctionKind {
        match self.is_static {
            true => FunctionKind::Plain,
            false => FunctionKind::Method,
        }
    }
}

pub(super) fn annotation<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    annotations(node).find(|it| {
        let written = it.field_text("name");
        match written.rsplit_once('.') {
            Some((package, last)) => last == name && package.starts_with("lombok"),
            None => written == name,
        }
    })
}
