//! Go's expressions.

use super::{Go, PANIC};
use crate::ir::{Const, Expr, ExprKind, Item, Op, Shape, Stmt, Sym};
use crate::lower::literal;
use crate::lower::walk::{Walk, operator, unary};
use crate::syntax::Node;

impl Go<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" => ExprKind::Var(self.b.name(node.text())),
            "nil" => ExprKind::Const(Const::Null),
            "true" | "false" => ExprKind::Const(Const::Bool(node.kind() == "true")),
            "int_literal" | "float_literal" | "imaginary_literal" | "iota" => {
                ExprKind::Const(literal::number(node.text()))
            }
            "raw_string_literal" => return Expr::string(span, literal::within(node.text(), 1)),
            "interpreted_string_literal" | "rune_literal" => {
                return Expr::string(span, &literal::unescape(literal::within(node.text(), 1)));
            }
            "parenthesized_expression"
            | "expression_list"
            | "literal_element"
            | "variadic_argument" => return self.inner(node),
            "selector_expression" => {
                return self
                    .part(node, "operand")
                    .field(span, Sym::of(node.field_text("field")));
            }
            "index_expression" => {
                return self
                    .part(node, "operand")
                    .index(span, self.part(node, "index"));
            }
            "slice_expression" => {
                let start = node
                    .field("start")
                    .filter(|_| node.field("end").is_none())
                    .map(|start| self.expr(start));
                let whole = self.part(node, "operand");
                let bounds = node.children().skip(1).filter(|_| start.is_none());
                let whole = self.after(bounds, whole);
                ExprKind::Op(Op::Slice, [whole].into_iter().chain(start).collect())
            }
            "type_assertion_expression" | "type_conversion_expression" => {
                let (value, declared) = (self.part(node, "operand"), node.field("type"));
                // The grammar reads a call of a generic function with one argument as a conversion.
                return match declared {
                    Some(function)
                        if function.kind() == "generic_type"
                            && node.kind() == "type_conversion_expression" =>
                    {
                        self.type_of(function)
                            .call(span, vec![Item::Positional(value)])
                    }
                    Some(declared) => value.cast(self.type_of(declared)),
                    None => value,
                };
            }
            "type_instantiation_expression"
            | "type_identifier"
            | "qualified_type"
            | "generic_type" => return self.type_of(node),
            "call_expression" => return self.call(node),
            "composite_literal" => {
                return self.composite(
                    node.field("type"),
                    node.field("body").unwrap_or(node),
                    span,
                );
            }
            "literal_value" => return self.composite(None, node, span),
            "func_literal" => return self.function(node, ""),
            "binary_expression" => return self.binary(node, operator(node.field_text("operator"))),
            "unary_expression" => {
                let operand = self.part(node, "operand");
                match node.field_text("operator") {
                    "&" => ExprKind::Op(Op::Address, vec![operand]),
                    "*" => ExprKind::Op(Op::Pointee, vec![operand]),
                    "<-" => return operand.element(),
                    other => return unary(span, other, operand),
                }
            }
            _ => self.not_understood(node),
        };
        Expr::new(span, kind)
    }

    /// What `new` points to: a type's zero, or a copy of a value. The grammar takes `a` and `a.b`
    /// for types, whatever they are.
    fn allocated(&mut self, argument: Node<'_>) -> Expr {
        let (span, mut path) = (argument.span(), argument.text().split('.'));
        let root = path.next().unwrap_or_default();
        match argument.kind() {
            "type_identifier" | "qualified_type" if self.b.is_local(root) => {
                let value = self.b.read(span, root).path(span, path);
                Expr::op(span, Op::Union, [value, self.zero(argument)])
            }
            kind if kind.ends_with("_type") || kind == "type_identifier" => self.zero(argument),
            _ => self.expr(argument),
        }
    }

    fn call(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let nodes: Vec<_> = node
            .field("arguments")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let name = Some(node.field_text("function"))
            .filter(|name| name.len() < 8 && !self.b.is_local(name));
        match (name, &nodes[..]) {
            (Some("new"), [argument]) => return self.allocated(*argument),
            (Some("make"), [declared, rest @ ..]) => {
                let is_filled = declared.kind() == "slice_type"
                    && rest.first().is_some_and(|length| length.text() != "0");
                let unknown_length = ExprKind::Aggregate(
                    Shape::List,
                    vec![Item::Spread(Expr::constant(span, Const::Null))],
                );
                let made = match is_filled {
                    true => Expr::new(span, unknown_length),
                    false => self.zero(*declared),
                };
                return self.after(rest.iter().copied(), made);
            }
            (Some("panic"), [value]) => {
                return Expr::then(
                    span,
                    vec![Stmt::Throw(self.expr(*value))],
                    Expr::opaque(span),
                );
            }
            (Some("recover"), []) => return self.b.read(span, PANIC),
            (Some("delete"), [map, key]) => {
                return Expr::op(
                    span,
                    Op::Delete,
                    [self.expr(*map).index(span, self.expr(*key))],
                );
            }
            _ => {}
        }
        let item = |(position, node): (usize, &Node<'_>)| match node.kind() == "variadic_argument"
            || (name == Some("append") && position == 0)
        {
            true => Item::Spread(self.expr(*node)),
            false => Item::Positional(self.expr(*node)),
        };
        let args = nodes.iter().enumerate().map(item).collect();
        if name == Some("append") {
            return Expr::new(span, ExprKind::Aggregate(Shape::List, args));
        }
        // `f[T](x)` and `handlers[name](x)` look alike.
        let callee = match node.field("function") {
            Some(indexed) if indexed.kind() == "index_expression" => Expr::op(
                span,
                Op::Union,
                [self.expr(indexed), self.part(indexed, "operand")],
            ),
            _ => self.part(node, "function"),
        };
        callee.call(span, args)
    }

    fn composite(
        &mut self,
        declared: Option<Node<'_>>,
        body: Node<'_>,
        span: crate::ir::Span,
    ) -> Expr {
        let kind = declared.map_or("", Node::kind);
        let inner_type =
            declared.and_then(|declared| declared.field("element").or(declared.field("value")));
        // Another package's fields start with a capital, so any other name is a map's key.
        let is_field = |name: &str| match kind {
            "map_type" => false,
            "qualified_type" => name.starts_with(char::is_uppercase),
            _ => true,
        };
        let mut has_keys = false;
        let mut items = Vec::new();
        for element in body.children() {
            let value = element.field("value").unwrap_or(element).first();
            let value = match value {
                Some(nested) if nested.kind() == "literal_value" => {
                    self.deeper(|this| this.composite(inner_type, nested, nested.span()))
                }
                _ => value.map(|value| self.expr(value)),
            };
            let value = value.unwrap_or(Expr::opaque(span));
            items.push(match element.field("key").and_then(Node::first) {
                Some(key) if key.kind() == "identifier" && is_field(key.text()) => {
                    Item::Named(Sym::of(key.text()), value)
                }
                Some(key) => {
                    has_keys = true;
                    Item::Keyed(self.expr(key), value)
                }
                None => Item::Positional(value),
            });
        }
        if let Some(fields) = declared
            .filter(|_| kind == "struct_type")
            .and_then(Node::first)
        {
            let names = fields
                .children()
                .flat_map(|field| field.fields("name"))
                .filter(|name| name.kind() != ",");
            let name = |(item, name): (Item, Node<'_>)| match item {
                Item::Positional(value) => Item::Named(Sym::of(name.text()), value),
                named => named,
            };
            items = items.into_iter().zip(names).map(name).collect();
        }
        let is_list = kind.contains("array")
            || kind == "slice_type"
            || (kind.is_empty() && matches!(items.first(), Some(Item::Positional(_))));
        match declared {
            Some(named)
                if matches!(
                    kind,
                    "type_identifier" | "qualified_type" | "generic_type" | "pointer_type"
                ) && !has_keys =>
            {
                self.type_of(named).call(span, items)
            }
            _ => Expr::new(
                span,
                ExprKind::Aggregate(if is_list { Shape::List } else { Shape::Map }, items),
            ),
        }
    }
}
