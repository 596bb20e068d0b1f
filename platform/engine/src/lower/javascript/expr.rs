//! JavaScript's expressions.

use super::pattern::Declare;
use super::{JavaScript, unquoted};
use crate::ir::{Block, Call, Const, Expr, ExprKind, Item, Op, Shape, Stmt, Sym};
use crate::lower::literal;
use crate::lower::walk::{Walk, operator, unary};
use crate::syntax::Node;

const LAST_MATCH: &str = "<match>";

impl JavaScript<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" | "this" | "shorthand_property_identifier" => return self.name(node),
            "super" => ExprKind::Super(self.b.name("this")),
            "null" | "undefined" => ExprKind::Const(Const::Null),
            "true" | "false" => ExprKind::Const(Const::Bool(node.kind() == "true")),
            "number" => ExprKind::Const(literal::number(node.text())),
            "string" => {
                let text = node.text();
                return Expr::string(
                    span,
                    &literal::unescape(
                        text.get(1..text.len().saturating_sub(1))
                            .unwrap_or_default(),
                    ),
                );
            }
            "template_string" => ExprKind::Concat(self.template(node)),
            "regex" => {
                let flags = node.field_text("flags");
                let multiline = if flags.contains('m') { "(?m)" } else { "" };
                let pattern = format!("{multiline}{}", node.field_text("pattern"));
                ExprKind::Const(Const::Regex(pattern.into(), flags.contains('g')))
            }
            "member_expression" if self.reads_last_match && node.text().starts_with("RegExp.$") => {
                return self.b.read(span, LAST_MATCH);
            }
            "member_expression" => {
                return self
                    .part(node, "object")
                    .field(span, Sym::of(node.field_text("property")));
            }
            "subscript_expression" => {
                return self
                    .part(node, "object")
                    .index(span, self.part(node, "index"));
            }
            "call_expression" if self.reads_last_match => return self.noting_match(node),
            "call_expression" => return self.call(node),
            "new_expression" => {
                let callee = self.part(node, "constructor");
                let args = self.items(node.field("arguments"));
                ExprKind::Call(Box::new(Call {
                    callee,
                    args,
                    constructs: true,
                    fallback: None,
                }))
            }
            "parenthesized_expression"
            | "await_expression"
            | "non_null_expression"
            | "satisfies_expression"
            | "instantiation_expression"
            | "spread_element" => return self.expr_or_opaque(node.first(), span),
            "type_assertion" => return self.expr_or_opaque(node.children().last(), span),
            "as_expression" => {
                let value = self.expr_or_opaque(node.first(), span);
                return match node.children().nth(1) {
                    Some(declared) => value.cast(self.annotation(declared)),
                    None => value,
                };
            }
            "array" => ExprKind::Aggregate(Shape::List, self.items(Some(node))),
            "object" => ExprKind::Aggregate(
                Shape::Map,
                node.children().map(|entry| self.property(entry)).collect(),
            ),
            "arrow_function" | "function_expression" | "generator_function" => {
                return self.function_value(node);
            }
            "class" => return self.class(node, node.field_text("name")),
            "assignment_expression" => return self.assignment(node),
            "augmented_assignment_expression" => {
                return self.augmented(
                    node,
                    operator(node.field_text("operator").trim_end_matches('=')),
                );
            }
            "update_expression" => {
                return self
                    .part(node, "argument")
                    .assign(Expr::constant(span, Const::Number));
            }
            "binary_expression" => return self.binary(node, operator(node.field_text("operator"))),
            "unary_expression" => return self.unary(node),
            "ternary_expression" => {
                return self.ternary(node);
            }
            "sequence_expression" => {
                let mut parts: Vec<_> = node.children().map(|part| self.expr(part)).collect();
                let last = parts.pop().unwrap_or(Expr::opaque(span));
                return Expr::then(span, parts.into_iter().map(Stmt::Eval).collect(), last);
            }
            "yield_expression" => {
                let value = self.expr_or_opaque(node.first(), span);
                ExprKind::Yield(Box::new(if node.find("*").is_some() {
                    value.element()
                } else {
                    value
                }))
            }
            "jsx_element" | "jsx_self_closing_element" => return self.jsx(node),
            _ => ExprKind::Unknown(node.children().map(|child| self.expr(child)).collect()),
        };
        Expr::new(span, kind)
    }

    /// A named function expression can call itself by that name.
    fn function_value(&mut self, node: Node<'_>) -> Expr {
        let Some(name) = node.field("name") else {
            return self.function(node, "", None);
        };
        self.scoped(|this| {
            this.b.declare(name.text());
            let function = this.function(node, name.text(), None);
            this.b.read(name.span(), name.text()).assign(function)
        })
    }

    /// Constant text and substitutions in turn, beginning and ending with text.
    fn template(&mut self, node: Node<'_>) -> Vec<Expr> {
        let mut parts = Vec::new();
        let mut text = String::new();
        for child in node.children() {
            if child.kind() == "template_substitution" {
                parts.push(Expr::string(node.span(), &std::mem::take(&mut text)));
                parts.push(self.expr_or_opaque(child.first(), child.span()));
            } else {
                text.push_str(&literal::unescape(child.text()));
            }
        }
        parts.push(Expr::string(node.span(), &text));
        parts
    }

    /// A call, which if it matches a pattern also leaves the match in a variable.
    fn noting_match(&mut self, node: Node<'_>) -> Expr {
        let (span, call) = (node.span(), self.call(node));
        let (callee, list) = (node.field("function"), node.field("arguments"));
        let operands = [
            callee.and_then(|it| it.field("object")),
            list.and_then(Node::first),
        ];
        let [pattern, text] = match (callee.map(|it| it.field_text("property")), operands) {
            // They are lowered twice, so they must not hold further calls.
            _ if operands
                .iter()
                .flatten()
                .any(|it| it.kind() != "regex" && it.text().contains('(')) =>
            {
                return call;
            }
            (Some("test" | "exec"), [pattern, text]) | (Some("match"), [text, pattern]) => {
                [pattern, text].map(|it| self.expr_or_opaque(it, span))
            }
            _ => return call,
        };
        self.b.declare_hoisted(LAST_MATCH);
        let found = pattern
            .field(span, Sym::of("exec"))
            .call(span, vec![Item::Positional(text)]);
        Expr::then(
            span,
            vec![Stmt::assign(self.b.read(span, LAST_MATCH), found)],
            call,
        )
    }

    fn call(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let arguments = node.field("arguments");
        let callee = match (node.field_text("function"), arguments.and_then(Node::first)) {
            ("require" | "import", Some(name)) if name.kind() == "string" => {
                return self.imported(name);
            }
            ("$props", None) => return self.props(span),
            ("super", _) => self.super_constructor(span),
            ("import", _) => self.b.read(span, "require"),
            _ => self.part(node, "function"),
        };
        let Some(template) = arguments.filter(|list| list.kind() == "template_string") else {
            return callee.call(span, self.items(arguments));
        };
        // A tag receives the constant text apart from the values, which is what makes sql`…` safe.
        let (mut texts, mut args) = (Vec::new(), Vec::new());
        for (index, part) in self.template(template).into_iter().enumerate() {
            if index % 2 == 0 {
                &mut texts
            } else {
                &mut args
            }
            .push(Item::Positional(part));
        }
        args.insert(
            0,
            Item::Positional(Expr::new(
                template.span(),
                ExprKind::Aggregate(Shape::List, texts),
            )),
        );
        callee.call(span, args)
    }

    fn items(&mut self, list: Option<Node<'_>>) -> Vec<Item> {
        let item = |child: Node<'_>| match child.kind() {
            "spread_element" => Item::Spread(self.expr(child)),
            _ => Item::Positional(self.expr(child)),
        };
        list.into_iter()
            .flat_map(Node::children)
            .map(item)
            .collect()
    }

    fn property(&mut self, node: Node<'_>) -> Item {
        let key = node.field("key").or(node.field("name"));
        let name = key.map_or("", unquoted);
        let value = match (node.kind(), node.field("value")) {
            ("spread_element", _) => return Item::SpreadNamed(self.expr(node)),
            ("method_definition", _) => self.function(node, name, None),
            (_, Some(value)) => self.named_value(value, name),
            _ => return Item::Named(Sym::of(node.text()), self.expr(node)),
        };
        self.entry(key, value)
    }

    fn assignment(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let (Some(left), Some(right)) = (node.field("left"), node.field("right")) else {
            return Expr::opaque(span);
        };
        let value = self.named_value(right, left.field("property").unwrap_or(left).text());
        if !left.kind().ends_with("_pattern") {
            return self.expr(left).assign(value);
        }
        let mut out = Block::new();
        let held = self.b.hold(value, &mut out);
        self.bind(left, Expr::var(span, held), Declare::Nothing, &mut out);
        Expr::then(span, out, Expr::var(span, held))
    }

    fn unary(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let operand = self.part(node, "argument");
        match node.field_text("operator") {
            "typeof" => Expr::op(span, Op::TypeOf, [operand]),
            "delete" => Expr::op(span, Op::Delete, [operand]),
            "void" => Expr::then(
                span,
                vec![Stmt::Eval(operand)],
                Expr::constant(span, Const::Null),
            ),
            other => unary(span, other, operand),
        }
    }
}
