//! PHP's namespaces, functions and classes.

use super::{Function, Php};
use crate::ir::{
    Block, Const, Expr, ExprKind, FunctionKind, Item, Op, ParamKind, Span, Stmt, Sym, Var,
};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// A hook of the property with this name.
#[derive(Clone, Copy)]
enum Hook<'t> {
    Get(&'t str),
    Set(&'t str),
}

impl Php<'_> {
    /// Imports, functions and classes take effect before the statements around them.
    pub(super) fn hoisted(&mut self, list: Node<'_>) -> Block {
        let is_hoisted = |node: &Node<'_>| {
            matches!(
                node.kind(),
                "namespace_use_declaration"
                    | "function_definition"
                    | "class_declaration"
                    | "interface_declaration"
                    | "trait_declaration"
            )
        };
        let (first, rest): (Vec<_>, Vec<_>) = list.children().partition(is_hoisted);
        self.stmts(first.into_iter().chain(rest))
    }

    pub(super) fn import(&mut self, node: Node<'_>, out: &mut Block) {
        let prefix = node.find("namespace_name").map_or("", Node::text);
        for clause in node
            .field("body")
            .unwrap_or(node)
            .children()
            .filter(|clause| clause.kind() == "namespace_use_clause")
        {
            let path = format!("{prefix}\\{}", clause.first().map_or("", Node::text));
            let parts: Vec<_> = path.split('\\').filter(|part| !part.is_empty()).collect();
            let Some(name) = clause
                .field("alias")
                .map(Node::text)
                .or(parts.last().copied().filter(|_| parts.len() > 1))
            else {
                continue;
            };
            let value = self.qualified(clause.span(), parts);
            self.define(name, clause.span(), value, out);
            self.b.keep_private(name);
        }
    }

    /// Defines a function, class or constant, which is global wherever it is written.
    pub(super) fn publish(&mut self, name: &str, span: Span, value: Expr, out: &mut Block) {
        self.b.declare_outer(name, true);
        out.push(Stmt::assign(self.b.read(span, name), value));
    }

    pub(super) fn function(&mut self, node: Node<'_>, owner: Option<u32>) -> Expr {
        self.function_or_hook(node, owner, None)
    }

    fn function_or_hook(
        &mut self,
        node: Node<'_>,
        owner: Option<u32>,
        hook: Option<Hook<'_>>,
    ) -> Expr {
        let span = node.span();
        let mut context = Function::default();
        for used in node
            .find("anonymous_function_use_clause")
            .into_iter()
            .flat_map(Node::children)
        {
            let name = used.text().trim_start_matches('&');
            self.variable(span, name);
            context.used.push(name.into());
        }
        let is_method = owner.is_some() && node.find("static_modifier").is_none();
        let kind = match hook {
            Some(Hook::Get(_)) => FunctionKind::Getter,
            _ if is_method => FunctionKind::Method,
            _ => FunctionKind::Plain,
        };
        let name = match hook {
            Some(Hook::Get(property) | Hook::Set(property)) => property,
            None => node.field_text("name"),
        };
        let function = self.b.add_function(name, span, kind, owner);
        self.b.open_function(function);
        if is_method {
            self.b.function().this = self.b.declare("$this");
        }
        let mut body = Block::new();
        for declaration in node
            .field("parameters")
            .into_iter()
            .flat_map(Node::children)
        {
            let Some(name) = declaration.field("name") else {
                continue;
            };
            let kind = if declaration.kind() == "variadic_parameter" {
                ParamKind::Rest
            } else {
                ParamKind::Plain
            };
            let mut param =
                self.declare_param(name.text().trim_start_matches('&'), name.span(), kind);
            param.name = name.text().trim_start_matches(['&', '$']).into();
            let is_reference = declaration.field("reference_modifier").is_some();
            self.b
                .function()
                .references
                .extend(is_reference.then_some(param.local));
            param.default = declaration
                .field("default_value")
                .map(|value| self.expr(value));
            param.annotations.extend(
                declaration
                    .field("type")
                    .map(|declared| self.type_of(declared)),
            );
            if declaration.kind() == "property_promotion_parameter" {
                let place = self
                    .b
                    .read(span, "$this")
                    .field(name.span(), Sym::of(&param.name));
                body.push(Stmt::assign(
                    place,
                    Expr::var(name.span(), self.b.local(param.local)),
                ));
            }
            self.b.function().params.push(param);
        }
        if matches!(hook, Some(Hook::Set(_))) && node.field("parameters").is_none() {
            self.add_param("$value", Span::default(), ParamKind::Plain);
        }
        let params = self.b.function().params.iter();
        context.own = (node.kind() == "arrow_function").then(|| {
            params
                .map(|param| format!("${}", param.name).into())
                .collect()
        });
        if node.text().contains("extract(") {
            let is_end = |c: char| !c.is_alphanumeric() && c != '_';
            let names = node
                .text()
                .split('$')
                .skip(1)
                .filter_map(|it| it.split(is_end).next());
            let names = names.filter(|it| it.starts_with(char::is_lowercase) && *it != "this");
            context.extractable = names.map(|it| format!("${it}").into()).collect();
            context.extractable.sort_unstable();
            context.extractable.dedup();
        }
        self.functions.push(context);
        match node.field("body") {
            Some(block) if block.kind() == "compound_statement" => {
                body.extend(self.stmts(block.children()))
            }
            Some(value) if matches!(hook, Some(Hook::Set(_))) => {
                let place = self.b.read(span, "$this").field(span, Sym::of(name));
                body.push(Stmt::assign(place, self.expr(value)));
            }
            Some(value) => body.push(Stmt::Return(self.expr(value))),
            None => {}
        }
        self.functions.pop();
        self.b.close_function(body);
        Expr::new(span, ExprKind::Closure(function))
    }

    fn type_of(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let one = |name: &str| match name.trim().trim_start_matches('?') {
            "int" | "float" | "bool" => Expr::constant(span, Const::Number),
            "null" => Expr::constant(span, Const::Null),
            "string" | "array" | "mixed" => Expr::opaque(span),
            name => self.named(span, name),
        };
        Expr::op(
            span,
            Op::Union,
            node.text().split(['|', '&']).map(one).collect::<Vec<_>>(),
        )
    }

    /// Stores the hooks of a property on its class, as a getter and a setter.
    fn hooks(&mut self, property: Node<'_>, (class, held): (u32, Var), out: &mut Block) {
        let Some(list) = property.find("property_hook_list") else {
            return;
        };
        let element = property.find("property_element").unwrap_or(property);
        let name = element.field_text("name").trim_start_matches(['&', '$']);
        for node in list.children().filter(|hook| hook.field("body").is_some()) {
            let span = node.span();
            let member = |key| Expr::var(span, held).field(Span::default(), key);
            let is_set = node
                .find("name")
                .is_some_and(|it| it.text().eq_ignore_ascii_case("set"));
            let (hook, key) = match is_set {
                true => (Hook::Set(name), Sym::of(name).setter()),
                false => (Hook::Get(name), Sym::of(name)),
            };
            let function = self.function_or_hook(node, Some(class), Some(hook));
            out.push(Stmt::assign(member(key), function));
        }
    }

    pub(super) fn class(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let members: Vec<_> = node
            .field("body")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let traits = members
            .iter()
            .copied()
            .filter(|member| member.kind() == "use_declaration");
        let lists = traits
            .chain(node.find("base_clause"))
            .chain(node.find("class_interface_clause"));
        let bases = lists
            .flat_map(Node::children)
            .filter(|base| base.kind() != "use_list")
            .map(|base| self.named(base.span(), base.text()))
            .collect();
        let class = self
            .b
            .add_function(node.field_text("name"), span, FunctionKind::Class, None);
        let mut out = Block::new();
        let held = self
            .b
            .hold(Expr::new(span, ExprKind::Class(class, bases)), &mut out);
        self.b.share(held);
        self.classes.push(held);
        let place = |name: &str| {
            Expr::var(span, held).field(Span::default(), Sym::of(name.trim_start_matches('$')))
        };
        let (methods, others): (Vec<_>, Vec<_>) = members
            .into_iter()
            .partition(|member| member.kind() == "method_declaration");
        for member in others {
            for element in member
                .children()
                .filter(|part| part.kind().ends_with("_element"))
                .chain((member.kind() == "enum_case").then_some(member))
            {
                let mut parts = element.children();
                let (name, mut value) = (
                    parts.next().map_or("", Node::text),
                    self.expr_or_opaque(parts.next(), element.span()),
                );
                if let Some(declared) = member.field("type") {
                    value = value.cast(self.type_of(declared));
                }
                out.push(Stmt::assign(place(name), value));
            }
            self.hooks(member, (class, held), &mut out);
        }
        for member in methods {
            for promoted in member
                .field("parameters")
                .into_iter()
                .flat_map(Node::children)
            {
                self.hooks(promoted, (class, held), &mut out);
            }
            let method = self.function(member, Some(class));
            let method = self.b.hold(method, &mut out);
            self.attributes(member, method, &mut out);
            out.push(Stmt::assign(
                place(member.field_text("name")),
                Expr::var(span, method),
            ));
        }
        self.attributes(node, held, &mut out);
        self.classes.pop();
        Expr::then(span, out, Expr::var(span, held))
    }

    /// Calls each attribute of a declaration with what it declares, as a decorator is.
    fn attributes(&mut self, declaration: Node<'_>, held: Var, out: &mut Block) {
        let groups = declaration
            .field("attributes")
            .into_iter()
            .flat_map(Node::children);
        for attribute in groups.flat_map(Node::children) {
            let at = attribute.span();
            let made = self
                .inner(attribute)
                .call(at, self.arguments(attribute.field("parameters")));
            out.push(Stmt::Eval(
                made.call(at, vec![Item::Positional(Expr::var(at, held))]),
            ));
        }
    }
}
