//! PHP's expressions.

use super::Php;
use crate::ir::{Arm, Block, Const, Expr, ExprKind, Item, Op, Shape, Span, Stmt, Sym};
use crate::lower::literal;
use crate::lower::walk::{Walk, operator, unary};
use crate::syntax::Node;

impl Php<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "variable_name" => return self.variable(span, node.text()),
            "name" | "qualified_name" | "relative_scope" => return self.named(span, node.text()),
            "null" => ExprKind::Const(Const::Null),
            "boolean" => ExprKind::Const(Const::Bool(node.text().eq_ignore_ascii_case("true"))),
            "integer" | "float" => ExprKind::Const(literal::number(node.text())),
            "string" => {
                return Expr::string(
                    span,
                    &literal::within(node.text(), 1)
                        .replace("\\'", "'")
                        .replace("\\\\", "\\"),
                );
            }
            "nowdoc" => return Expr::string(span, node.field_text("value")),
            "encapsed_string" | "heredoc" => {
                return self.interpolated(node.field("value").unwrap_or(node));
            }
            "shell_command_expression" => {
                let command = self.interpolated(node);
                return self.intrinsic("shell_exec", span, [command]);
            }
            "parenthesized_expression"
            | "error_suppression_expression"
            | "by_ref"
            | "variadic_unpacking" => return self.inner(node),
            "clone_expression" => return self.clone_with(node),
            "member_access_expression"
            | "nullsafe_member_access_expression"
            | "scoped_property_access_expression" => return self.member(node),
            "class_constant_access_expression" => {
                let (class, name) = (
                    self.inner(node),
                    node.children().last().map_or("", Node::text),
                );
                return if name == "class" {
                    class
                } else {
                    class.field(span, Sym::of(name))
                };
            }
            "subscript_expression" => {
                let key = match node.children().nth(1) {
                    // `"$row[name]"` has no quotes.
                    Some(word)
                        if word.kind() == "name" && word.text().contains(char::is_lowercase) =>
                    {
                        Expr::string(span, word.text())
                    }
                    key => self.expr_or_opaque(key, span),
                };
                return self.inner(node).index(span, key);
            }
            "dynamic_variable_name" => {
                return Expr::op(span, Op::Globals, []).index(span, self.inner(node));
            }
            "array_creation_expression" => return self.array(node),
            "function_call_expression" => return self.call(node),
            "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression" => {
                let callee = self.member(node);
                return self.applied(callee, node);
            }
            "object_creation_expression" => {
                let class = node.find("anonymous_class");
                return self.inner(node).call(
                    span,
                    self.arguments(class.unwrap_or(node).find("arguments")),
                );
            }
            "anonymous_class" => return self.class(node),
            "anonymous_function" | "arrow_function" => return self.function(node, None),
            "assignment_expression" | "reference_assignment_expression" => {
                return self.assignment(node);
            }
            "augmented_assignment_expression" => {
                return match node.field_text("operator").trim_end_matches('=') {
                    "." => {
                        let joined = ExprKind::Concat(vec![
                            self.part(node, "left"),
                            self.part(node, "right"),
                        ]);
                        self.part(node, "left").assign(Expr::new(span, joined))
                    }
                    op => self.augmented(node, arithmetic(op)),
                };
            }
            "update_expression" => {
                return self
                    .part(node, "argument")
                    .assign(Expr::constant(span, Const::Number));
            }
            "binary_expression" => {
                match node.field_text("operator").to_ascii_lowercase().as_str() {
                    "." => ExprKind::Concat(
                        node.operands()
                            .into_iter()
                            .map(|part| self.expr(part))
                            .collect(),
                    ),
                    "|>" => return self.pipe(node),
                    op => return self.binary(node, arithmetic(op)),
                }
            }
            "unary_op_expression" => {
                return unary(
                    span,
                    node.field_text("operator"),
                    self.part(node, "argument"),
                );
            }
            "cast_expression" => match node.field_text("type").to_ascii_lowercase().as_str() {
                "array" | "object" => return self.part(node, "value"),
                "string" | "binary" => ExprKind::Concat(vec![self.part(node, "value")]),
                _ => ExprKind::Op(Op::Numeric, vec![self.part(node, "value")]),
            },
            "conditional_expression" => match node.field("body") {
                Some(yes) => {
                    return Expr::select(
                        span,
                        self.part(node, "condition"),
                        self.expr(yes),
                        self.part(node, "alternative"),
                    );
                }
                None => ExprKind::Op(
                    Op::Or,
                    vec![self.part(node, "condition"), self.part(node, "alternative")],
                ),
            },
            "match_expression" => return self.match_value(node),
            "throw_expression" => {
                return Expr::then(
                    span,
                    vec![Stmt::Throw(self.inner(node))],
                    Expr::opaque(span),
                );
            }
            "print_intrinsic" => return self.call_with("echo", node),
            "include_expression"
            | "include_once_expression"
            | "require_expression"
            | "require_once_expression" => {
                return self.call_with("include", node);
            }
            "yield_expression" => {
                let yielded = node.first().and_then(|first| {
                    if first.kind() == "array_element_initializer" {
                        first.children().last()
                    } else {
                        Some(first)
                    }
                });
                let value = self.expr_or_opaque(yielded, span);
                ExprKind::Yield(Box::new(if node.text().starts_with("yield from") {
                    value.element()
                } else {
                    value
                }))
            }
            _ => self.not_understood(node),
        };
        Expr::new(span, kind)
    }

    /// Syntax that acts as a call of the built-in function `name`.
    pub(super) fn call_with(&mut self, name: &str, node: Node<'_>) -> Expr {
        let argument = node.first().map(|value| self.expr(value));
        self.intrinsic(name, node.span(), argument)
    }

    fn interpolated(&mut self, node: Node<'_>) -> Expr {
        let part = |part: Node<'_>| match part.kind() {
            "string_content" | "escape_sequence" => {
                Expr::string(part.span(), &literal::unescape(part.text()))
            }
            "dynamic_variable_name" if part.find("name").is_some() => {
                self.variable(part.span(), &part.text().replace(['{', '}'], ""))
            }
            _ => self.expr(part),
        };
        Expr::new(
            node.span(),
            ExprKind::Concat(node.children().map(part).collect()),
        )
    }

    /// `object->name` or `Class::name`, whether read or called.
    fn member(&mut self, node: Node<'_>) -> Expr {
        let Some(name) = node.field("name") else {
            return Expr::opaque(node.span());
        };
        let span = Span {
            start: node.span().start,
            end: name.span().end,
        };
        let is_static = node.kind() == "scoped_property_access_expression";
        let base = match node.field("object").or(node.field("scope")) {
            Some(parent) if parent.text() == "parent" => {
                Expr::new(span, ExprKind::Super(self.b.name("$this")))
            }
            base => self.expr_or_opaque(base, span),
        };
        match name.kind() == "name" || is_static {
            true => base.field(span, Sym::of(name.text().trim_start_matches('$'))),
            false => base.index(span, self.expr(name)),
        }
    }

    fn call(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let Some(function) = node.field("function") else {
            return Expr::opaque(span);
        };
        let name = function
            .text()
            .trim_start_matches('\\')
            .to_ascii_lowercase();
        let values = || {
            node.field("arguments")
                .into_iter()
                .flat_map(Node::children)
                .filter_map(Node::first)
        };
        let quoted =
            |node: &Node<'_>| node.kind().ends_with("string") && !node.text().contains('$');
        match name.as_str() {
            "compact" => {
                let entry = |name: Node<'_>| {
                    let name = literal::within(name.text(), 1);
                    Item::Named(Sym::of(name), self.variable(span, &format!("${name}")))
                };
                return Expr::new(
                    span,
                    ExprKind::Aggregate(Shape::Map, values().filter(quoted).map(entry).collect()),
                );
            }
            "extract"
                if !self.functions.is_empty()
                    && let Some(map) = values().next() =>
            {
                return self.extract(map, span);
            }
            "define" if let Some(constant) = values().next().filter(quoted) => {
                let (value, mut out) = (self.expr_or_opaque(values().nth(1), span), Block::new());
                self.publish(literal::within(constant.text(), 1), span, value, &mut out);
                return Expr::then(span, out, Expr::opaque(span));
            }
            _ => {}
        }
        let callee = match function.kind() {
            "name" | "qualified_name" if !name.contains('\\') => {
                self.b.read(function.span(), &name)
            }
            _ => self.expr(function),
        };
        self.applied(callee, node)
    }

    /// Within a function, `extract` gives a value to the variables that have had none so far.
    fn extract(&mut self, map: Node<'_>, span: Span) -> Expr {
        let (map, mut out) = (self.expr(map), Block::new());
        let map = self.b.hold(map, &mut out);
        let names = self.functions.last().map(|it| it.extractable.clone());
        for name in names.unwrap_or_default() {
            let is_global = self.functions.iter().any(|it| it.globals.contains(&name));
            if !self.b.is_local(&name) && !is_global {
                let value = Expr::var(span, map).field(span, Sym::of(&name[1..]));
                out.push(Stmt::assign(self.variable(Span::default(), &name), value));
            }
        }
        Expr::then(
            span,
            out,
            self.intrinsic("extract", span, [Expr::var(span, map)]),
        )
    }

    /// `value |> f(...)` is `f(value)`.
    fn pipe(&mut self, node: Node<'_>) -> Expr {
        let (span, mut out) = (node.span(), Block::new());
        let mut stages = node.operands().into_iter();
        let mut value = self.expr_or_opaque(stages.next(), span);
        for stage in stages {
            // Each result is held, so that a long pipe does not nest.
            let argument = Expr::var(value.span, self.b.hold(value, &mut out));
            let callee = match stage.kind() {
                "string" | "encapsed_string" if !stage.text().contains(['$', ':']) => {
                    let name = literal::within(stage.text(), 1).to_ascii_lowercase();
                    self.named(stage.span(), &name)
                }
                _ => self.expr(stage),
            };
            let so_far = Span {
                end: stage.span().end,
                ..span
            };
            value = callee.call(so_far, vec![Item::Positional(argument)]);
        }
        Expr::then(span, out, value)
    }

    /// A clone stands for its original. `clone($a, ['b' => $c])` may also have other values.
    fn clone_with(&mut self, node: Node<'_>) -> Expr {
        let Some(list) = node.field("arguments") else {
            return self.inner(node);
        };
        let (span, mut out) = (node.span(), Block::new());
        let mut values = list.children().map(|argument| argument.children().last());
        let object = self.expr_or_opaque(values.next().flatten(), span);
        let object = self.b.hold(object, &mut out);
        let changes = values.next().flatten().map(|changes| self.expr(changes));
        let changes = match changes {
            Some(Expr {
                kind: ExprKind::Aggregate(_, items),
                ..
            }) => items,
            other => Vec::from_iter(other.map(Item::Spread)),
        };
        for change in changes {
            let (key, value) = match change {
                Item::Keyed(key, value) => (key, value),
                Item::Spread(all) => (Expr::opaque(span), all.element()),
                _ => continue,
            };
            let store = Stmt::assign(Expr::var(span, object).index(span, key), value);
            out.push(Stmt::when(Expr::opaque(span), vec![store]));
        }
        Expr::then(span, out, Expr::var(span, object))
    }

    /// `f(...)` is the function itself.
    fn applied(&mut self, callee: Expr, call: Node<'_>) -> Expr {
        match call.field("arguments") {
            Some(list) if list.find("variadic_placeholder").is_some() => callee,
            list => callee.call(call.span(), self.arguments(list)),
        }
    }

    pub(super) fn arguments(&mut self, list: Option<Node<'_>>) -> Vec<Item> {
        let item = |argument: Node<'_>| {
            let value = self.expr_or_opaque(argument.children().last(), argument.span());
            match argument.field("name") {
                Some(name) => Item::Named(Sym::of(name.text()), value),
                None if argument.find("variadic_unpacking").is_some() => Item::Spread(value),
                None => Item::Positional(value),
            }
        };
        list.into_iter()
            .flat_map(Node::children)
            .map(item)
            .collect()
    }

    fn array(&mut self, node: Node<'_>) -> Expr {
        let item = |element: Node<'_>| match element.children().collect::<Vec<_>>()[..] {
            [key, value] => Item::Keyed(self.expr(key), self.expr(value)),
            [all] if all.kind() == "variadic_unpacking" => Item::Spread(self.expr(all)),
            _ => Item::Positional(self.inner(element)),
        };
        let items: Vec<_> = node.children().map(item).collect();
        let shape = if items.iter().any(|item| matches!(item, Item::Keyed(..))) {
            Shape::Map
        } else {
            Shape::List
        };
        Expr::new(node.span(), ExprKind::Aggregate(shape, items))
    }

    fn assignment(&mut self, node: Node<'_>) -> Expr {
        let (span, value) = (node.span(), self.part(node, "right"));
        match node.field("left") {
            Some(left) if left.kind() == "list_literal" || left.text().ends_with("[]") => {
                let mut out = Block::new();
                self.bind(left, value, &mut out);
                Expr::then(span, out, Expr::opaque(span))
            }
            left => self.expr_or_opaque(left, span).assign(value),
        }
    }

    fn match_value(&mut self, node: Node<'_>) -> Expr {
        let (span, mut out) = (node.span(), Block::new());
        let subject = self.part(node, "condition");
        let (subject, result) = (self.b.hold(subject, &mut out), self.b.temporary());
        let arm = |case: Node<'_>| Arm {
            test: self.is_any_of(
                subject,
                case.field("conditional_expressions")
                    .into_iter()
                    .flat_map(Node::children),
            ),
            body: vec![Stmt::assign(
                Expr::var(Span::default(), result),
                self.part(case, "return_expression"),
            )],
        };
        let arms = node
            .field("body")
            .into_iter()
            .flat_map(Node::children)
            .map(arm)
            .collect();
        out.push(Stmt::Branch {
            arms,
            falls_through: false,
        });
        Expr::then(span, out, Expr::var(span, result))
    }
}

/// `+` adds numbers and joins arrays, never strings.
fn arithmetic(text: &str) -> Op {
    if text == "+" { Op::Sum } else { operator(text) }
}
