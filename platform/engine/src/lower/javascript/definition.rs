//! JavaScript's functions and classes, and TypeScript's annotations.

use super::pattern::Declare;
use super::{JavaScript, unquoted};
use crate::ir::{
    Block, Const, Expr, ExprKind, FunctionKind, Item, Op, Param, ParamKind, Span, Stmt, Sym, Var,
};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl JavaScript<'_> {
    /// Lowers a value that is about to be stored under `name`. An anonymous function takes it.
    pub(super) fn named_value(&mut self, node: Node<'_>, name: &str) -> Expr {
        if !matches!(
            node.kind(),
            "arrow_function" | "function_expression" | "class"
        ) || node.field("name").is_some()
        {
            return self.expr(node);
        }
        if !self.b.descend() {
            return Expr::opaque(node.span());
        }
        let value = if node.kind() == "class" {
            self.class(node, name)
        } else {
            self.function(node, name, None)
        };
        self.b.ascend();
        value
    }

    pub(super) fn function(&mut self, node: Node<'_>, name: &str, owner: Option<u32>) -> Expr {
        self.function_with_fields(node, name, owner, &[])
    }

    /// Lowers a function that begins by initialising `fields`. Given a class without a
    /// constructor as `node`, it makes the default one.
    fn function_with_fields(
        &mut self,
        node: Node<'_>,
        name: &str,
        owner: Option<u32>,
        fields: &[Node<'_>],
    ) -> Expr {
        let span = node.span();
        let kind = match owner {
            _ if node.find("get").is_some() => FunctionKind::Getter,
            None => FunctionKind::Plain,
            Some(_) if node.find("static").is_some() => FunctionKind::ClassMethod,
            Some(_) => FunctionKind::Method,
        };
        let function = self.b.add_function(name, span, kind, owner);
        self.b.open_function(function);
        let mut out = Block::new();
        let list = node
            .field("parameters")
            .into_iter()
            .flat_map(Node::children);
        let mut params: Vec<_> = list
            .chain(node.field("parameter"))
            .filter_map(|param| self.param(param, &mut out))
            .collect();
        let body = node.field("body");
        let is_default_constructor = body.is_some_and(|body| body.kind() == "class_body");
        if node.kind() != "arrow_function" {
            self.b.function().this = self.b.declare("this");
            if is_default_constructor || node.text().contains("arguments") {
                params.push(self.declare_param("arguments", span, ParamKind::All));
            }
        }
        self.b.function().params = params;
        for field in fields {
            let this = self.b.read(span, "this");
            self.field(*field, this, &mut out);
        }
        match body {
            Some(_) if is_default_constructor => {
                let all = Item::Spread(self.b.read(span, "arguments"));
                out.push(Stmt::Eval(
                    self.super_constructor(span).call(span, vec![all]),
                ));
            }
            Some(body) if body.kind() == "statement_block" => {
                self.statements(body.children(), &mut out)
            }
            _ => out.push(Stmt::Return(self.expr_or_opaque(body, span))),
        }
        self.b.close_function(out);
        Expr::new(span, ExprKind::Closure(function))
    }

    pub(super) fn super_constructor(&mut self, span: Span) -> Expr {
        Expr::new(span, ExprKind::Super(self.b.name("this"))).field(span, Sym::of("constructor"))
    }

    fn param(&mut self, node: Node<'_>, out: &mut Block) -> Option<Param> {
        let mut target = node.field("pattern").or(node.field("left")).unwrap_or(node);
        let mut kind = ParamKind::Plain;
        match target.kind() {
            "this" => return None,
            "rest_pattern" => (target, kind) = (target.first()?, ParamKind::Rest),
            _ => {}
        }
        let span = target.span();
        let mut param = self.declare_param(target.text(), span, kind);
        param.default = node
            .field("value")
            .or(node.field("right"))
            .map(|value| self.expr(value));
        param
            .annotations
            .extend(node.field("type").map(|declared| self.annotation(declared)));
        param.annotations.extend(
            node.fields("decorator")
                .filter_map(Node::first)
                .map(|d| self.expr(d)),
        );
        let value = Expr::var(span, self.b.local(param.local));
        if target.kind() != "identifier" {
            self.bind(target, value, Declare::Block, out);
        } else if node
            .find("accessibility_modifier")
            .or(node.find("readonly"))
            .is_some()
        {
            // `constructor(private db: Db)` also declares a field.
            out.push(Stmt::assign(
                self.b
                    .read(span, "this")
                    .field(span, Sym::of(target.text())),
                value,
            ));
        }
        Some(param)
    }

    fn field(&mut self, field: Node<'_>, object: Expr, out: &mut Block) {
        let Some(key) = field.field("property").or(field.field("name")) else {
            return;
        };
        let mut value = match field.field("value") {
            Some(value) => self.named_value(value, unquoted(key)),
            None => Expr::opaque(key.span()),
        };
        if let Some(declared) = field.field("type") {
            value = value.cast(self.annotation(declared));
        }
        out.push(Stmt::assign(self.member(object, key.span(), key), value));
    }

    pub(super) fn class(&mut self, node: Node<'_>, name: &str) -> Expr {
        let span = node.span();
        let heritage = node.find("class_heritage").and_then(Node::first);
        let base = heritage
            .filter(|h| h.kind() != "implements_clause")
            .map(|h| {
                h.field("value")
                    .filter(|_| h.kind() == "extends_clause")
                    .unwrap_or(h)
            });
        let bases = Vec::from_iter(base.map(|base| self.expr(base)));
        let class = self.b.add_function(name, span, FunctionKind::Class, None);
        let mut out = Block::new();
        let held = self.scoped(|this| {
            let held = this
                .b
                .hold(Expr::new(span, ExprKind::Class(class, bases)), &mut out);
            this.define(name, span, Expr::var(span, held), &mut out);
            this.members(node, class, held, &mut out);
            held
        });
        self.decorate(node, |_| Expr::var(span, held), &mut out);
        Expr::then(span, out, Expr::var(span, held))
    }

    fn members(&mut self, node: Node<'_>, class: u32, held: Var, out: &mut Block) {
        let members: Vec<_> = node
            .field("body")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let is_field = |member: &Node<'_>| member.kind().ends_with("field_definition");
        let fields: Vec<_> = members
            .iter()
            .copied()
            .filter(|m| is_field(m) && m.find("static").is_none())
            .collect();
        let is_constructor =
            |m: &Node<'_>| m.kind() == "method_definition" && m.field_text("name") == "constructor";
        let written = members.iter().copied().find(is_constructor);
        let object = |span| Expr::var(span, held);
        if written.is_some() || !fields.is_empty() {
            let made = self.function_with_fields(
                written.unwrap_or(node),
                "constructor",
                Some(class),
                &fields,
            );
            out.push(Stmt::assign(
                object(made.span).field(Span::default(), Sym::of("constructor")),
                made,
            ));
        }
        // TypeScript's grammar puts a method's decorators before it, not within it.
        let mut decorators = Vec::new();
        for member in members {
            let span = member.span();
            match (member.kind(), member.field("name")) {
                ("decorator", _) => {
                    decorators.push(member);
                    continue;
                }
                ("method_definition", Some(key)) if !is_constructor(&member) => {
                    let method = self.function(member, unquoted(key), Some(class));
                    self.b
                        .lead_from(&method, decorators.first().unwrap_or(&member).span().start);
                    let method = self.b.hold(method, out);
                    decorators.extend(member.fields("decorator"));
                    self.apply(&decorators, |_| Expr::var(span, method), out);
                    let place = match member.find("set") {
                        Some(_) => {
                            object(span).field(Span::default(), Sym::of(unquoted(key)).setter())
                        }
                        None => self.member(object(span), Span::default(), key),
                    };
                    out.push(Stmt::assign(place, Expr::var(span, method)));
                }
                ("class_static_block", _) => self.statements(member.field("body").into_iter(), out),
                _ if is_field(&member) && member.find("static").is_some() => {
                    self.field(member, object(span), out)
                }
                _ => {}
            }
            decorators.clear();
        }
    }

    /// Calls each decorator of `node` with the decorated value.
    pub(super) fn decorate(
        &mut self,
        node: Node<'_>,
        value: impl Fn(&mut Self) -> Expr,
        out: &mut Block,
    ) {
        self.apply(&node.fields("decorator").collect::<Vec<_>>(), value, out);
    }

    fn apply(
        &mut self,
        decorators: &[Node<'_>],
        value: impl Fn(&mut Self) -> Expr,
        out: &mut Block,
    ) {
        for decorator in decorators.iter().filter_map(|decorator| decorator.first()) {
            let argument = Item::Positional(value(self));
            out.push(Stmt::Eval(
                self.expr(decorator).call(decorator.span(), vec![argument]),
            ));
        }
    }

    /// A name such as `a.b.C`, where the grammar has no expression.
    pub(super) fn dotted(&mut self, node: Node<'_>) -> Expr {
        let mut parts = node.text().split('.');
        let first = parts.next().unwrap_or_default().trim();
        self.b.read(node.span(), first).path(node.span(), parts)
    }

    /// The classes that a type names. Types are not checked at run time, so `number` says nothing.
    pub(super) fn annotation(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let mut named = Vec::new();
        let mut pending = vec![node];
        while let Some(part) = pending.pop() {
            match part.kind() {
                "type_identifier" => named.push(self.name(part)),
                "nested_type_identifier" => {
                    let module = part.field("module").map(|module| match module.kind() {
                        "identifier" => self.name(module),
                        _ => self.dotted(module),
                    });
                    let name = Sym::of(part.field_text("name"));
                    named.extend(module.map(|module| module.field(span, name)));
                }
                // `import("a").B`
                "member_expression" => named.push(self.expr(part)),
                "generic_type" => pending.extend(part.field("name")),
                "type_annotation" | "union_type" | "intersection_type" | "parenthesized_type" => {
                    pending.extend(part.children());
                }
                _ => {}
            }
        }
        named.push(Expr::constant(span, Const::Null));
        Expr::op(span, Op::Union, named)
    }
}
