//! Python's expressions.

use super::{Python, RECEIVER};
use crate::ir::{
    Block, Const, Expr, ExprKind, FunctionKind, Item, Op, Shape, Span, Stmt, Sym, Var,
};
use crate::lower::builder::ScopeKind;
use crate::lower::literal;
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Python<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" => ExprKind::Var(self.b.name(node.text())),
            "none" => ExprKind::Const(Const::Null),
            "true" | "false" => ExprKind::Const(Const::Bool(node.kind() == "true")),
            "integer" | "float" => ExprKind::Const(literal::number(node.text())),
            "string" | "concatenated_string" => return self.string(node),
            "attribute" => {
                return self
                    .part(node, "object")
                    .field(span, Sym::of(node.field_text("attribute")));
            }
            "subscript" => return self.subscript(node),
            "call" => return self.call(node),
            "parenthesized_expression" | "await" | "list_splat" => {
                return self.expr_or_opaque(node.first(), span);
            }
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" => {
                ExprKind::Aggregate(Shape::List, self.items(node))
            }
            "dictionary" => ExprKind::Aggregate(Shape::Map, self.items(node)),
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => {
                return self.comprehension(node);
            }
            "binary_operator" | "boolean_operator" => {
                let operands = node
                    .operands()
                    .into_iter()
                    .map(|operand| self.expr(operand))
                    .collect();
                ExprKind::Op(operator(node.field_text("operator")), operands)
            }
            "augmented_assignment" => {
                let op = operator(node.field_text("operator").trim_end_matches('='));
                if let Some(name) = node
                    .field("left")
                    .filter(|left| left.kind() == "identifier")
                {
                    self.b.declare(name.text());
                }
                let value = Expr::op(
                    span,
                    op,
                    [self.part(node, "left"), self.part(node, "right")],
                );
                return self.part(node, "left").assign(value);
            }
            "named_expression" => {
                self.b.declare_hoisted(node.field_text("name"));
                return self.part(node, "name").assign(self.part(node, "value"));
            }
            "comparison_operator" => return self.comparison(node),
            "not_operator" => ExprKind::Op(Op::Not, vec![self.part(node, "argument")]),
            "unary_operator" => {
                let op = if node.field_text("operator") == "-" {
                    Op::Sub
                } else {
                    Op::Numeric
                };
                ExprKind::Op(
                    op,
                    vec![
                        Expr::constant(span, Const::Int(0)),
                        self.part(node, "argument"),
                    ],
                )
            }
            "conditional_expression" => {
                let mut parts = node.children();
                let [yes, test, no] = [(); 3].map(|()| self.expr_or_opaque(parts.next(), span));
                return Expr::select(span, test, yes, no);
            }
            "lambda" => return self.function(node, FunctionKind::Plain),
            "yield" => {
                let value = self.expr_or_opaque(node.first(), span);
                ExprKind::Yield(Box::new(if node.find("from").is_some() {
                    value.element()
                } else {
                    value
                }))
            }
            "dotted_name" => {
                let mut names = node.children();
                let first = self.expr_or_opaque(names.next(), span);
                return first.path(span, names.map(Node::text));
            }
            _ => ExprKind::Unknown(node.children().map(|child| self.expr(child)).collect()),
        };
        Expr::new(span, kind)
    }

    fn subscript(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        // An alias of a type, which annotations then name.
        if matches!(
            node.field_text("value").rsplit('.').next(),
            Some("Annotated" | "Literal" | "Optional" | "Union")
        ) {
            return self.annotation(node);
        }
        let base = self.part(node, "value");
        match node.fields("subscript").collect::<Vec<_>>()[..] {
            [key] if key.kind() != "slice" => base.index(span, self.expr(key)),
            [bounds] => Expr::op(span, Op::Slice, [self.after([bounds], base)]),
            _ => base.index(
                span,
                self.after(node.fields("subscript"), Expr::opaque(span)),
            ),
        }
    }

    fn call(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        if node.field_text("function") == "super" {
            return Expr::new(span, ExprKind::Super(self.b.name(RECEIVER)));
        }
        let callee = self.part(node, "function");
        let args = match node.field("arguments") {
            Some(list) if list.kind() == "argument_list" => self.items(list),
            generator => vec![Item::Positional(self.expr_or_opaque(generator, span))],
        };
        callee.call(span, args)
    }

    fn items(&mut self, node: Node<'_>) -> Vec<Item> {
        let item = |child: Node<'_>| match child.kind() {
            "keyword_argument" => {
                Item::Named(Sym::of(child.field_text("name")), self.part(child, "value"))
            }
            "pair" => Item::Keyed(self.part(child, "key"), self.part(child, "value")),
            "list_splat" => Item::Spread(self.expr(child)),
            "dictionary_splat" => {
                Item::SpreadNamed(self.expr_or_opaque(child.first(), child.span()))
            }
            // The grammar was not shown this star.
            _ if child.before().ends_with('*') => Item::Spread(self.expr(child)),
            _ => Item::Positional(self.expr(child)),
        };
        node.children().map(item).collect()
    }

    fn comparison(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let operands: Vec<_> = node.children().map(|operand| self.expr(operand)).collect();
        let operator = node.field("operators").map_or("", Node::kind);
        let op = match operator {
            _ if operands.len() != 2 => return Expr::op(span, Op::Test, operands),
            "==" | "is" | "!=" | "<>" | "is not" => Op::Eq,
            "in" | "not in" => Op::In,
            "<" | ">=" => Op::Less,
            ">" | "<=" => Op::Greater,
            _ => Op::Test,
        };
        let test = Expr::op(span, op, operands);
        if matches!(operator, "!=" | "<>" | "is not" | "not in" | ">=" | "<=") {
            test.negated()
        } else {
            test
        }
    }

    fn string(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let pieces: Vec<_> = if node.kind() == "string" {
            vec![node]
        } else {
            node.children().collect()
        };
        let mut parts = Vec::new();
        let mut text = String::new();
        for piece in pieces {
            let prefix = piece.first().map_or("", Node::text);
            for child in piece.children() {
                match child.kind() {
                    "string_content" if prefix.contains(['r', 'R']) => text.push_str(child.text()),
                    "string_content" => text.push_str(&literal::unescape(child.text())),
                    "interpolation" => {
                        parts.push(Expr::string(span, &std::mem::take(&mut text)));
                        let value = self.part(child, "expression");
                        parts.push(self.after(child.field("format_specifier"), value));
                    }
                    _ => {}
                }
            }
        }
        let last = Expr::string(span, &text);
        if parts.is_empty() {
            return last;
        }
        parts.push(last);
        Expr::new(span, ExprKind::Concat(parts))
    }

    /// One pass of the clauses stands for all: the result is a collection of unknown length.
    fn comprehension(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let is_map = node.kind() == "dictionary_comprehension";
        let shape = if is_map { Shape::Map } else { Shape::List };
        let mut out = Block::new();
        let unknown_length = vec![Item::Spread(Expr::constant(span, Const::Null))];
        let result = self.b.hold(
            Expr::new(span, ExprKind::Aggregate(shape, unknown_length)),
            &mut out,
        );
        self.b.open_breakable(None);
        let is_filtered = node.children().any(|it| it.kind() == "if_clause");
        let mut scopes = 0;
        let mut steps = Block::new();
        for clause in node.children().skip(1) {
            let test = match clause.field("left") {
                Some(target) => {
                    let items = self.part(clause, "right");
                    // In `for x in x`, the collection is still the outer `x`.
                    self.b.open_scope(ScopeKind::Block);
                    scopes += 1;
                    let element = match is_filtered {
                        true => Expr::op(span, Op::Picked, [items.element()]),
                        false => items.element(),
                    };
                    self.bind(target, element, &mut steps);
                    Expr::opaque(span)
                }
                None => self.expr_or_opaque(clause.first(), span),
            };
            steps.push(Stmt::when(
                test.negated(),
                Block::from_iter(self.b.break_to(None)),
            ));
        }
        if let Some(body) = node.field("body") {
            steps.push(self.collect(result, body, is_map));
        }
        out.push(self.b.close_breakable(steps));
        (0..scopes).for_each(|_| self.b.close_scope());
        Expr::then(span, out, Expr::var(span, result))
    }

    fn collect(&mut self, result: Var, body: Node<'_>, is_map: bool) -> Stmt {
        let span = body.span();
        let (key, value) = match is_map {
            true => (self.part(body, "key"), self.part(body, "value")),
            false => (Expr::opaque(span), self.expr(body)),
        };
        Stmt::assign(Expr::var(span, result).index(Span::default(), key), value)
    }
}

fn operator(text: &str) -> Op {
    match text {
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "/" => Op::Div,
        "%" => Op::Mod,
        "|" => Op::Union,
        "&" => Op::Common,
        "and" => Op::And,
        "or" => Op::Or,
        _ => Op::Numeric,
    }
}
