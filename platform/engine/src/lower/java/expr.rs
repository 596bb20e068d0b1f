//! Java's expressions, and what a bare name means in them.

use super::Java;
use crate::ir::{
    Block, Call, Const, Expr, ExprKind, FunctionKind, Item, Op, ParamKind, Shape, Span, Stmt, Sym,
};
use crate::lower::literal;
use crate::lower::walk::{Walk, operator, unary};
use crate::syntax::Node;

/// The field that holds the instance around an inner class's instance.
const OUTER: Sym = Sym::of("<outer>");

impl Java<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" => return self.name(node),
            "this" => ExprKind::Var(self.b.name("this")),
            "super" => ExprKind::Super(self.b.name("this")),
            "null_literal" => ExprKind::Const(Const::Null),
            "true" | "false" => ExprKind::Const(Const::Bool(node.kind() == "true")),
            "string_literal" | "character_literal" => {
                let quotes = if node.text().starts_with("\"\"\"") {
                    3
                } else {
                    1
                };
                return Expr::string(
                    span,
                    &literal::unescape(literal::within(node.text(), quotes)),
                );
            }
            "class_literal" => {
                return node
                    .first()
                    .map_or(Expr::opaque(span), |named| self.type_of(named));
            }
            kind if kind.ends_with("_literal") => {
                ExprKind::Const(literal::number(node.text().trim_end_matches(['l', 'L'])))
            }
            "type_identifier" | "scoped_type_identifier" | "generic_type" => {
                return self.type_of(node);
            }
            "parenthesized_expression" => return self.inner(node),
            "field_access" if self.starts_with_package(node.text()) => {
                return self.dotted(span, node.text());
            }
            "field_access" if node.field_text("field") == "this" => {
                let named = |class: &super::Class| {
                    (*class.name == *node.field_text("object")).then_some(false)
                };
                return self
                    .holder(span, named)
                    .unwrap_or_else(|| self.b.read(span, "this"));
            }
            // A field belongs to the instance, whichever class declares it.
            "field_access" if node.field_text("object") == "super" => {
                return self
                    .b
                    .read(span, "this")
                    .field(span, Sym::of(node.field_text("field")));
            }
            "field_access" => {
                return self
                    .part(node, "object")
                    .field(span, Sym::of(node.field_text("field")));
            }
            "array_access" => {
                return self
                    .part(node, "array")
                    .index(span, self.part(node, "index"));
            }
            "method_invocation" => return self.call(node),
            "object_creation_expression" => return self.creation(node),
            "array_creation_expression" if node.field("value").is_some() => {
                return self.part(node, "value");
            }
            "array_creation_expression" => {
                let list = |start, item| {
                    Expr::new(
                        Span { start, ..span },
                        ExprKind::Aggregate(Shape::List, vec![item]),
                    )
                };
                let sizes: Vec<_> = node
                    .fields("dimensions")
                    .map(|size| size.span().start)
                    .collect();
                // One row stands for all of them.
                let row = |inner, &start| {
                    list(
                        start,
                        Item::Spread(list(
                            start + 1,
                            Item::Positional(Expr::op(
                                span,
                                Op::Union,
                                [inner, Expr::opaque(span)],
                            )),
                        )),
                    )
                };
                let innermost = list(span.start, Item::Spread(Expr::constant(span, Const::Null)));
                let made = sizes.iter().skip(1).fold(innermost, row);
                return self.after(node.fields("dimensions"), made);
            }
            "array_initializer" | "element_value_array_initializer" => {
                ExprKind::Aggregate(Shape::List, self.positional(node.children()))
            }
            "cast_expression" => {
                let value = self.part(node, "value");
                return self.typed(value, node.field("type"));
            }
            "assignment_expression" => {
                return match node.field_text("operator").trim_end_matches('=') {
                    "" => self.part(node, "left").assign(self.part(node, "right")),
                    op => self.augmented(node, operator(op)),
                };
            }
            "update_expression" => {
                let changed = Expr::op(span, Op::Numeric, [self.inner(node)]);
                return self.inner(node).assign(changed);
            }
            "binary_expression" => return self.binary(node, operator(node.field_text("operator"))),
            "unary_expression" => {
                return unary(
                    span,
                    node.field_text("operator"),
                    self.part(node, "operand"),
                );
            }
            "ternary_expression" => return self.ternary(node),
            "instanceof_expression" => return self.instance_test(node),
            "switch_expression" => return self.switch_value(node),
            "lambda_expression" => return self.lambda(node),
            "method_reference" => return self.reference(node),
            "annotation" | "marker_annotation" => {
                return self
                    .dotted(
                        node.field("name").map_or(span, Node::span),
                        node.field_text("name"),
                    )
                    .call(span, self.arguments(node));
            }
            _ => self.not_understood(node),
        };
        Expr::new(span, kind)
    }

    /// Whether this is a plain dotted name such as `java.util.Locale`.
    fn starts_with_package(&self, text: &str) -> bool {
        const ROOTS: [&str; 9] = [
            "java", "javax", "jakarta", "org", "com", "net", "io", "edu", "dev",
        ];
        text.split_once('.')
            .is_some_and(|(head, _)| ROOTS.contains(&head.trim()) && !self.b.is_local(head))
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || c.is_whitespace() || "._$".contains(c))
    }

    /// A local, a field of a class around it, a class, or an inherited field.
    fn name(&mut self, node: Node<'_>) -> Expr {
        let (name, span) = (node.text(), node.span());
        if self.b.is_local(name) || self.classes.is_empty() {
            return self.b.read(span, name);
        }
        match self.holder(span, |class| class.fields.get(name).copied()) {
            Some(holder) => holder.field(span, Sym::of(name)),
            None if name.starts_with(char::is_lowercase) && !self.b.is_imported(name) => {
                self.b.read(span, "this").field(span, Sym::of(name))
            }
            None => self.b.read(span, name),
        }
    }

    /// The class or instance that has a member, given what says whether a class has it as static.
    fn holder(&mut self, span: Span, has: impl Fn(&super::Class) -> Option<bool>) -> Option<Expr> {
        let (index, is_static) = self
            .classes
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, class)| Some((index, has(class)?)))?;
        let receiver = self.receiver_name(index + 1);
        let class = Expr::var(span, self.classes[index].var);
        Some(if is_static {
            class
        } else if self.b.is_local(&receiver) {
            self.b.read(span, &receiver)
        } else {
            let outer = (index + 1..self.classes.len())
                .fold(self.b.read(span, "this"), |inner, _| {
                    inner.field(span, OUTER)
                });
            Expr::op(span, Op::FirstKnown, [outer, class])
        })
    }

    pub(super) fn arguments(&mut self, node: Node<'_>) -> Vec<Item> {
        let item = |child: Node<'_>| match child.kind() {
            "element_value_pair" => {
                Item::Named(Sym::of(child.field_text("key")), self.part(child, "value"))
            }
            _ => Item::Positional(self.expr(child)),
        };
        node.field("arguments")
            .into_iter()
            .flat_map(Node::children)
            .map(item)
            .collect()
    }

    fn call(&mut self, node: Node<'_>) -> Expr {
        let (span, name) = (node.span(), node.field_text("name"));
        let callee_span = Span {
            start: span.start,
            end: node.field("name").unwrap_or(node).span().end,
        };
        let written = node.field("object").map(|object| self.expr(object));
        let receiver =
            written.or_else(|| self.holder(callee_span, |class| class.methods.get(name).copied()));
        // It is inherited, or else imported.
        let fallback = receiver.is_none().then(|| self.b.name(name));
        let own_class = self
            .classes
            .last()
            .map(|class| class.var)
            .filter(|_| !self.b.is_local("this"));
        let receiver = receiver.unwrap_or_else(|| {
            Expr::var(
                callee_span,
                own_class.unwrap_or_else(|| self.b.name("this")),
            )
        });
        let (callee, args) = (
            receiver.field(callee_span, Sym::of(name)),
            self.arguments(node),
        );
        Expr::new(
            span,
            ExprKind::Call(Box::new(Call {
                callee,
                args,
                constructs: false,
                fallback,
            })),
        )
    }

    fn creation(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let (name, args) = (node.field_text("type"), self.arguments(node));
        let mut out = Block::new();
        let written = node
            .first()
            .filter(|first| first.span().start == span.start);
        let outer = written.map(|outer| self.expr(outer)).or_else(|| {
            self.holder(span, |class| {
                class
                    .inner
                    .iter()
                    .any(|inner| **inner == *name)
                    .then_some(false)
            })
        });
        let outer = outer.map(|outer| self.b.hold(outer, &mut out));
        let named = match outer {
            Some(outer) if written.is_some() => Expr::var(span, outer).field(span, Sym::of(name)),
            _ => self.part(node, "type"),
        };
        let Some(body) = node.find("class_body") else {
            let Some(outer) = outer else {
                return named.call(span, args);
            };
            let made = self.b.hold(named.call(span, args), &mut out);
            out.push(Stmt::assign(
                Expr::var(span, made).field(Span::default(), OUTER),
                Expr::var(span, outer),
            ));
            return Expr::then(span, out, Expr::var(span, made));
        };
        let class = self.b.add_function("", span, FunctionKind::Class, None);
        let var = self.class(node, Some(body), class, vec![named], &mut out);
        let made = Expr::var(span, var).call(span, args);
        // With one method it also serves as that function, as a lambda would.
        let methods: Vec<_> = body
            .children()
            .filter(|member| member.kind() == "method_declaration")
            .collect();
        let function = (methods.len() == 1)
            .then(|| Expr::var(span, var).field(span, Sym::of(methods[0].field_text("name"))));
        Expr::then(
            span,
            out,
            Expr::op(
                span,
                Op::Union,
                [made].into_iter().chain(function).collect::<Vec<_>>(),
            ),
        )
    }

    fn lambda(&mut self, node: Node<'_>) -> Expr {
        let function = self
            .b
            .add_function("", node.span(), FunctionKind::Plain, None);
        self.b.open_function(function);
        self.b.function().params = self.params(node.field("parameters"));
        self.result_types.push(None);
        let body = match node.field("body") {
            Some(block) if block.kind() == "block" => self.stmts([block]),
            value => vec![self.returning(value, node.span())],
        };
        self.result_types.pop();
        self.b.close_function(body);
        Expr::new(node.span(), ExprKind::Closure(function))
    }

    /// `Type::name` may take its receiver as its argument: `String::trim`.
    fn reference(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let name = node.text().rsplit(':').next().unwrap_or_default().trim();
        if name == "new" {
            return self.inner(node);
        }
        let is_type = node.text().starts_with(char::is_uppercase);
        let is_instance_method = is_type
            && ["get", "to", "trim", "strip"]
                .iter()
                .any(|start| name.starts_with(start));
        // `ALLOWED::contains` is a test of its argument.
        let is_test = name.starts_with("contains");
        if !is_instance_method && !is_test {
            return self.inner(node).field(span, Sym::of(name));
        }
        let function = self.b.add_function("", span, FunctionKind::Plain, None);
        self.b.open_function(function);
        self.b.function().params =
            vec![self.declare_param("<receiver>", Span::default(), ParamKind::Plain)];
        let given = self.b.read(span, "<receiver>");
        let (receiver, args) = match is_test {
            true => (self.inner(node), vec![Item::Positional(given)]),
            false => (given, Vec::new()),
        };
        let call = receiver.field(span, Sym::of(name)).call(span, args);
        self.b.close_function(vec![Stmt::Return(call)]);
        Expr::new(span, ExprKind::Closure(function))
    }
}
