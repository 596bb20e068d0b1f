//! Java's methods and constructors, and those that the language implies.

use super::definition::{Definition, Field};
use super::{CONSTRUCTOR, Java, annotations, lombok};
use crate::ir::{
    Block, Const, Expr, ExprKind, FunctionKind, Item, Param, ParamKind, Span, Stmt, Sym,
};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Java<'_> {
    /// Lowers a method or constructor, and calls each of its annotations with it.
    pub(super) fn annotated_method(
        &mut self,
        node: Node<'_>,
        name: &str,
        class: Option<&Definition<'_>>,
        out: &mut Block,
    ) -> Expr {
        let method = self.method(node, name, class);
        let held = self.b.hold(method, out);
        for annotation in annotations(node) {
            let method = Item::Positional(Expr::var(node.span(), held));
            out.push(Stmt::Eval(
                self.expr(annotation).call(annotation.span(), vec![method]),
            ));
        }
        Expr::var(node.span(), held)
    }

    fn method(&mut self, node: Node<'_>, name: &str, class: Option<&Definition<'_>>) -> Expr {
        let has_this = class.is_some_and(|class| !class.is_static(node));
        let owner = class.map(|class| class.index);
        self.function((name, node.span()), has_this, owner, |this, body| {
            this.b.function().params = this.params(node.field("parameters"));
            let Some(written) = node.field("body") else {
                class.inspect(|class| this.mapped_body(class, node, body));
                return;
            };
            if let Some(class) = class.filter(|_| node.kind() == "constructor_declaration") {
                if written.find("explicit_constructor_invocation").is_none() {
                    this.construct_base(class, Vec::new(), body);
                }
                this.initialize(class, body);
            }
            let declared = node
                .field("type")
                .filter(|declared| !matches!(declared.text(), "void" | "String"));
            let declared = declared.map(|declared| this.type_of(declared));
            let held = declared.map(|declared| this.b.hold(declared, body));
            this.result_types.push(held);
            body.extend(this.stmts(written.children()));
            this.result_types.pop();
            body.push(end_of_body());
        })
    }

    fn function(
        &mut self,
        (name, span): (&str, Span),
        has_this: bool,
        owner: Option<u32>,
        fill: impl FnOnce(&mut Self, &mut Block),
    ) -> Expr {
        let kind = match has_this {
            true => FunctionKind::Method,
            false => FunctionKind::Plain,
        };
        let function = self.b.add_function(name, span, kind, owner);
        self.b.open_function(function);
        let mut body = Block::new();
        if has_this {
            self.b.function().this = self.b.declare("this");
            let this = self.b.read(span, "this");
            let receiver = self.receiver_name(self.classes.len());
            self.define(&receiver, Span::default(), this, &mut body);
        }
        fill(self, &mut body);
        self.b.close_function(body);
        Expr::new(span, ExprKind::Closure(function))
    }

    /// The name under which code in nested classes finds the instance of the class at `depth`.
    pub(super) fn receiver_name(&self, depth: usize) -> String {
        format!("<this {depth}>")
    }

    /// The default constructor, or a record's canonical one and its accessors.
    pub(super) fn implied_members(&mut self, class: &Definition<'_>) -> Vec<(String, Expr)> {
        let mut members = Vec::new();
        let constructors = || class.members_of_kind("constructor_declaration");
        if class.node.kind() == "record_declaration" {
            let components = Vec::from_iter(class.instance_fields());
            if !constructors().any(|written| types_of(written).eq(types_of(class.node))) {
                members.push((CONSTRUCTOR.into(), self.constructor(class, &components)));
            }
            for field in components
                .iter()
                .filter(|it| !class.has_method(it.name(), 0))
            {
                members.push((
                    field.name().into(),
                    self.getter(class, *field, field.name()),
                ));
            }
        } else if constructors().next().is_none()
            && lombok::constructors(class).is_empty()
            && (class.instance_fields().next().is_some()
                || class.members_of_kind("block").next().is_some())
        {
            members.push((CONSTRUCTOR.into(), self.constructor(class, &[])));
        }
        members
    }

    /// A constructor that takes these fields in order.
    pub(super) fn constructor(&mut self, class: &Definition<'_>, fields: &[Field<'_>]) -> Expr {
        let span = class.node.span();
        self.function(
            (CONSTRUCTOR, span),
            true,
            Some(class.index),
            |this, body| {
                // A class without a name hands its arguments to its base.
                let all = (class.node.field("name").is_none())
                    .then(|| this.add_param("<all>", Span::default(), ParamKind::Rest));
                this.construct_base(class, Vec::from_iter(all.map(Item::Spread)), body);
                this.initialize(class, body);
                for field in fields {
                    let mut param =
                        this.declare_param(field.name(), field.span(), ParamKind::Plain);
                    param
                        .annotations
                        .extend(field.declared().map(|it| this.type_of(it)));
                    if field.declaration.kind() == "spread_parameter" {
                        param.kind = ParamKind::Rest;
                    }
                    this.b.function().params.push(param);
                }
                let compact = class.members_of_kind("compact_constructor_declaration");
                body.extend(this.stmts(compact.filter_map(|it| it.field("body"))));
                for field in fields {
                    let value = this.b.read(field.span(), field.name());
                    body.push(Stmt::assign(
                        field.of(this.b.read(field.span(), "this")),
                        value,
                    ));
                }
                body.push(end_of_body());
            },
        )
    }

    /// The `super()` that a constructor need not write.
    fn construct_base(&mut self, class: &Definition<'_>, args: Vec<Item>, out: &mut Block) {
        let named = class.node.field("superclass").map(Node::span);
        if let Some(span) = named.or((!args.is_empty()).then(|| class.node.span())) {
            let base = Expr::new(span, ExprKind::Super(self.b.name("this")));
            let constructor = base.field(span, Sym::of(CONSTRUCTOR));
            out.push(Stmt::Eval(constructor.call(span, args)));
        }
    }

    /// What a constructor does before its own body.
    fn initialize(&mut self, class: &Definition<'_>, out: &mut Block) {
        for field in class.instance_fields() {
            if let Some(value) = self.initial_value(field) {
                out.push(Stmt::assign(
                    field.of(self.b.read(field.span(), "this")),
                    value,
                ));
            }
        }
        out.extend(self.stmts(class.members_of_kind("block")));
    }

    pub(super) fn initial_value(&mut self, field: Field<'_>) -> Option<Expr> {
        let value = self.expr(field.declarator.field("value")?);
        Some(self.typed(value, field.declared()))
    }

    pub(super) fn getter(&mut self, class: &Definition<'_>, field: Field<'_>, name: &str) -> Expr {
        let (head, owner) = ((name, field.span()), Some(class.index));
        self.synthesize(head, field.accessor_kind(), owner, |_, this| {
            vec![Stmt::Return(class.place_of(field, this))]
        })
    }

    pub(super) fn params(&mut self, list: Option<Node<'_>>) -> Vec<Param> {
        let nodes: Vec<_> = match list {
            Some(only) if only.kind() == "identifier" => vec![only],
            _ => list
                .into_iter()
                .flat_map(Node::children)
                .filter(|node| node.kind() != "receiver_parameter")
                .collect(),
        };
        let param = |node: Node<'_>| {
            let rest = node.find("variable_declarator");
            let name = rest.unwrap_or(node).field("name").unwrap_or(node);
            let declared = node.field("type").filter(|_| rest.is_none());
            let mut param = self.declare_param(
                name.text(),
                name.span(),
                rest.map_or(ParamKind::Plain, |_| ParamKind::Rest),
            );
            param
                .annotations
                .extend(declared.map(|declared| self.type_of(declared)));
            param
                .annotations
                .extend(annotations(node).map(|annotation| self.expr(annotation)));
            param
        };
        nodes.into_iter().map(param).collect()
    }
}

/// An empty body is still a body: the method is not abstract.
fn end_of_body() -> Stmt {
    Stmt::Return(Expr::constant(Span::default(), Const::Null))
}

/// Of a constructor's parameters, or a record's components.
fn types_of(node: Node<'_>) -> impl Iterator<Item = &str> {
    let list = node
        .field("parameters")
        .into_iter()
        .flat_map(Node::children);
    list.map(|parameter| parameter.field_text("type"))
}
