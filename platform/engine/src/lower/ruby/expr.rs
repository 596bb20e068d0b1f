//! Ruby's expressions and calls.

use super::{BLOCK, Ruby, effect, nil};
use crate::ir::{
    Block, Call, Const, Expr, ExprKind, FunctionKind, Item, Op, ParamKind, Shape, Span, Stmt, Sym,
};
use crate::lower::literal;
use crate::lower::walk::{Walk, operator, unary};
use crate::syntax::Node;

impl Ruby<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" if !self.b.is_declared(node.text()) => {
                if matches!(node.text(), "raise" | "fail") {
                    return effect(span, [Stmt::Throw(Expr::opaque(span))]);
                }
                return (self.implicit_param(node))
                    .unwrap_or_else(|| self.own_call(span, node, Vec::new()));
            }
            "identifier" | "constant" | "global_variable" | "self" => {
                ExprKind::Var(self.b.name(node.text()))
            }
            "instance_variable" | "class_variable" => {
                return self
                    .b
                    .read(span, "self")
                    .field(span, Sym::of(node.text().trim_start_matches('@')));
            }
            "scope_resolution" => return self.scoped_constant(node),
            "nil" | "empty_statement" | "uninterpreted" | "undef" => return nil(span),
            "alias" => return self.alias(node),
            "true" | "false" => ExprKind::Const(Const::Bool(node.kind() == "true")),
            "integer" | "float" => ExprKind::Const(literal::number(node.text())),
            "simple_symbol" | "hash_key_symbol" => {
                return Expr::string(span, node.text().trim_start_matches(':'));
            }
            "string" | "bare_string" | "bare_symbol" | "delimited_symbol" | "chained_string" => {
                return self.interpolated(node);
            }
            "heredoc_beginning" => {
                return node
                    .heredoc()
                    .map_or(Expr::opaque(span), |body| self.interpolated(body));
            }
            "subshell" => {
                let command = self.interpolated(node);
                return self.intrinsic("<shell>", span, [command]);
            }
            "regex" if node.find("interpolation").is_some() => {
                let pattern = self.interpolated(node);
                return self.intrinsic("<regex>", span, [pattern]);
            }
            // `^` and `$` always match at each line.
            "regex" => ExprKind::Const(Const::Regex(
                format!(
                    "(?m){}",
                    node.children().map(Node::text).collect::<String>()
                )
                .into(),
                true,
            )),
            "array" | "string_array" | "symbol_array" | "right_assignment_list" => {
                return self.list(node);
            }
            "hash" => ExprKind::Aggregate(Shape::Map, self.items(Some(node))),
            "element_reference" => {
                let (object, key) = (self.part(node, "object"), node.children().nth(1));
                return match key.filter(|key| key.kind() != "range" && node.children().count() == 2)
                {
                    Some(key) => object.index(span, self.expr(key)),
                    None => Expr::op(
                        span,
                        Op::Slice,
                        [self.after(node.children().skip(1), object)],
                    ),
                };
            }
            "call" => return self.call(node),
            "super" => return self.super_method(span).call(span, self.own_arguments(span)),
            "yield" => {
                return self
                    .b
                    .read(span, BLOCK)
                    .call(span, self.items(node.first()));
            }
            "lambda" => {
                return self.closure(node.field("body").unwrap_or(node), node.field("parameters"));
            }
            "method" | "singleton_method" => return self.method(node),
            "class" | "module" | "singleton_class" => return self.class(node),
            "assignment" => return self.assignment(node),
            "operator_assignment" => {
                let [place, current] = [(); 2].map(|()| {
                    node.field("left")
                        .map_or(Expr::opaque(span), |left| self.place(left))
                });
                let op = operator(node.field_text("operator").trim_end_matches('='));
                return place.assign(Expr::op(span, op, [current, self.part(node, "right")]));
            }
            "binary" => return self.operation(node),
            "unary" => {
                return unary(
                    span,
                    node.field_text("operator"),
                    self.part(node, "operand"),
                );
            }
            "conditional" => return self.ternary(node),
            "if" | "unless" | "elsif" | "if_modifier" | "unless_modifier" => {
                return self.conditional(node);
            }
            "case" | "case_match" => return self.case(node),
            "match_pattern" | "test_pattern" => return self.one_line_match(node),
            "while" | "until" | "while_modifier" | "until_modifier" | "for" => {
                return self.repeat(node);
            }
            "return" | "break" | "next" => return self.jump(node),
            "begin" | "body_statement" => return self.guarded(node),
            "rescue_modifier" => ExprKind::Op(
                Op::Union,
                vec![self.part(node, "body"), self.part(node, "handler")],
            ),
            "parenthesized_statements"
            | "then"
            | "else"
            | "do"
            | "ensure"
            | "block_body"
            | "interpolation"
            | "splat_argument"
            | "ERROR" => {
                return self.sequence(span, node.children());
            }
            _ => self.not_understood(node),
        };
        Expr::new(span, kind)
    }

    fn interpolated(&mut self, node: Node<'_>) -> Expr {
        let part = |part: Node<'_>| match part.kind() {
            "interpolation" | "string" => self.expr(part),
            "heredoc_end" => Expr::string(part.span(), ""),
            _ => Expr::string(part.span(), &literal::unescape(part.text())),
        };
        Expr::new(
            node.span(),
            ExprKind::Concat(node.children().map(part).collect()),
        )
    }

    pub(super) fn list(&mut self, node: Node<'_>) -> Expr {
        Expr::new(
            node.span(),
            ExprKind::Aggregate(Shape::List, self.items(Some(node))),
        )
    }

    pub(super) fn items(&mut self, list: Option<Node<'_>>) -> Vec<Item> {
        let item = |node: Node<'_>| match (node.kind(), node.field("key")) {
            (_, Some(key)) => {
                let name = key.text().trim_matches([':', '"', '\'']);
                let value = node
                    .field("value")
                    .map(|value| self.expr(value))
                    .unwrap_or_else(|| self.b.read(key.span(), name));
                match key.kind().ends_with("symbol")
                    || (key.kind() == "string" && key.find("interpolation").is_none())
                {
                    true => Item::Named(Sym::of(name), value),
                    false => Item::Keyed(self.expr(key), value),
                }
            }
            ("splat_argument" | "forward_argument", _) => Item::Spread(self.passed_on(node)),
            ("hash_splat_argument", _) => Item::SpreadNamed(self.passed_on(node)),
            ("block_argument", _) => Item::Named(Sym::BLOCK, self.block_argument(node)),
            _ => Item::Positional(self.expr(node)),
        };
        let nodes = list.into_iter().flat_map(Node::children);
        let mut items: Vec<_> = nodes.map(item).collect();
        if let Some(all) = list.and_then(|list| list.find("forward_argument")) {
            items.push(Item::SpreadNamed(self.b.read(all.span(), "**")));
            items.push(Item::Named(Sym::BLOCK, self.b.read(all.span(), BLOCK)));
        }
        items
    }

    /// What follows `*` or `**`, or else the parameter without a name that it stands for.
    fn passed_on(&mut self, node: Node<'_>) -> Expr {
        match node.first() {
            Some(value) => self.expr(value),
            None => self.b.read(node.span(), node.text()),
        }
    }

    /// `&:name` calls that method of its argument.
    fn block_argument(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let Some(symbol) = node.find("simple_symbol") else {
            return match node.first() {
                Some(value) => self.expr(value),
                None => self.b.read(span, BLOCK),
            };
        };
        let function = self.b.add_function("", span, FunctionKind::Plain, None);
        self.b.open_function(function);
        self.b.function().params =
            vec![self.declare_param("<each>", Span::default(), ParamKind::Plain)];
        let call = self
            .b
            .read(span, "<each>")
            .field(span, Sym::of(&symbol.text()[1..]))
            .call(span, Vec::new());
        self.b.close_function(vec![Stmt::Return(call)]);
        Expr::new(span, ExprKind::Closure(function))
    }

    fn call(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let method = node.field("method");
        let name = method.map_or("call", Node::text);
        if let Some(defined) = self.defining_call(node, name) {
            return defined;
        }
        let receiver = node.field("receiver").map(|receiver| self.expr(receiver));
        let mut args = match node.field("arguments") {
            None if receiver.is_none() && name == "super" => self.own_arguments(span),
            list => self.items(list),
        };
        if let Some(block) = node.field("block") {
            args.retain(|arg| !matches!(arg, Item::Named(Sym::BLOCK, _)) || name != "super");
            let home = self.home_in_block_of(name);
            let closure =
                self.with_home(home, |this| this.closure(block, block.field("parameters")));
            if matches!(name, "lambda" | "proc")
                || (name == "new" && node.field_text("receiver") == "Proc")
            {
                return closure;
            }
            args.push(Item::Named(Sym::BLOCK, closure));
        }
        let callee_span = Span {
            start: span.start,
            end: method.map_or(span, Node::span).end,
        };
        match (receiver, method) {
            (Some(receiver), _) => receiver.field(callee_span, Sym::of(name)).call(span, args),
            (None, _) if name == "super" => self.super_method(callee_span).call(span, args),
            (None, _) if matches!(name, "raise" | "fail") => effect(
                span,
                [Stmt::Throw(
                    Expr::new(span, ExprKind::Aggregate(Shape::List, args)).element(),
                )],
            ),
            (None, Some(method)) => self.own_call(span, method, args),
            (None, None) => Expr::opaque(span),
        }
    }

    /// A call without a receiver: a method of `self`, or else a global function.
    fn own_call(&mut self, span: Span, name: Node<'_>, args: Vec<Item>) -> Expr {
        let callee = self
            .b
            .read(name.span(), "self")
            .field(name.span(), Sym::of(name.text()));
        let fallback = Some(self.b.global(name.text()));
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

    fn super_method(&mut self, span: Span) -> Expr {
        Expr::new(span, ExprKind::Super(self.b.name("self")))
            .field(span, Sym::of(&self.method.name))
    }

    fn assignment(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let Some(left) = node.field("left") else {
            return Expr::opaque(span);
        };
        // What a template's output was rewritten to.
        if let Some((_, name)) = [("$o", "<output>"), ("$r", "raw")]
            .iter()
            .find(|it| it.0 == left.text())
        {
            let value = self.part(node, "right");
            return self.intrinsic(name, span, [value]);
        }
        if !matches!(left.kind(), "constant" | "left_assignment_list") {
            return self.place(left).assign(self.part(node, "right"));
        }
        let (value, mut out) = (self.part(node, "right"), Block::new());
        self.bind(left, value, &mut out);
        effect(span, out)
    }

    fn operation(&mut self, node: Node<'_>) -> Expr {
        let (span, text) = (node.span(), node.field_text("operator"));
        if !matches!(text, "<<" | "=~" | "!~" | "===") {
            return self.binary(node, operator(text));
        }
        let (left, right) = (self.part(node, "left"), self.part(node, "right"));
        let call = left
            .field(span, Sym::of(if text == "<<" { "<<" } else { "=~" }))
            .call(span, vec![Item::Positional(right)]);
        if text == "!~" { call.negated() } else { call }
    }
}
