//! The walk that every language's lowering makes, and the constructs that they spell alike.

use super::builder::{Builder, ScopeKind};
use crate::ir::{
    Arm, Block, Const, Expr, ExprKind, FunctionKind, Item, Op, Param, ParamKind, Span, Stmt, Try,
    Var,
};
use crate::syntax::Node;

pub(super) trait Walk: Sized {
    fn builder(&mut self) -> &mut Builder;

    fn lower_expr(&mut self, node: Node<'_>) -> Expr;

    fn lower_stmt(&mut self, node: Node<'_>, out: &mut Block);

    /// Runs `lower` one level deeper, unless the syntax nests too deeply.
    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.builder().descend().then(|| {
            let lowered = lower(self);
            self.builder().ascend();
            lowered
        })
    }

    fn expr(&mut self, node: Node<'_>) -> Expr {
        self.deeper(|this| this.lower_expr(node))
            .unwrap_or_else(|| Expr::opaque(node.span()))
    }

    fn stmt(&mut self, node: Node<'_>, out: &mut Block) {
        self.deeper(|this| this.lower_stmt(node, out));
    }

    fn expr_or_opaque(&mut self, node: Option<Node<'_>>, span: Span) -> Expr {
        node.map_or(Expr::opaque(span), |node| self.expr(node))
    }

    fn part(&mut self, node: Node<'_>, field: &'static str) -> Expr {
        self.expr_or_opaque(node.field(field), node.span())
    }

    /// The first child, as for parentheses.
    fn inner(&mut self, node: Node<'_>) -> Expr {
        self.expr_or_opaque(node.first(), node.span())
    }

    fn not_understood(&mut self, node: Node<'_>) -> ExprKind {
        ExprKind::Unknown(node.children().map(|child| self.expr(child)).collect())
    }

    fn stmts<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) -> Block {
        let mut out = Block::new();
        nodes.into_iter().for_each(|node| self.stmt(node, &mut out));
        out
    }

    fn positional<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) -> Vec<Item> {
        nodes
            .into_iter()
            .map(|node| Item::Positional(self.expr(node)))
            .collect()
    }

    /// `value`, once the calls in `parts` have run. Their results do not matter, as with the bounds
    /// of a slice.
    fn after<'t>(&mut self, parts: impl IntoIterator<Item = Node<'t>>, value: Expr) -> Expr {
        let calls = parts.into_iter().filter(|part| part.text().contains('('));
        let before = Block::from_iter(calls.map(|part| Stmt::Eval(self.expr(part))));
        match before.is_empty() {
            true => value,
            false => Expr::then(value.span, before, value),
        }
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.builder().open_scope(ScopeKind::Block);
        let lowered = lower(self);
        self.builder().close_scope();
        lowered
    }

    fn define(&mut self, name: &str, span: Span, value: Expr, out: &mut Block) {
        self.builder().declare(name);
        out.push(Stmt::assign(self.builder().read(span, name), value));
    }

    fn declare_param(&mut self, name: &str, span: Span, kind: ParamKind) -> Param {
        let local = self
            .builder()
            .declare(name)
            .unwrap_or_else(|| self.builder().new_local());
        Param {
            name: name.into(),
            span,
            local,
            kind,
            default: None,
            annotations: Vec::new(),
        }
    }

    /// Adds a parameter to the current function, and reads it.
    fn add_param(&mut self, name: &str, span: Span, kind: ParamKind) -> Expr {
        let param = self.declare_param(name, span, kind);
        let value = Expr::var(span, self.builder().local(param.local));
        self.builder().function().params.push(param);
        value
    }

    /// Makes a function that the language or a library writes for the programmer. `body` is given
    /// the variable of its receiver.
    fn synthesize(
        &mut self,
        (name, span): (&str, Span),
        kind: FunctionKind,
        owner: Option<u32>,
        body: impl FnOnce(&mut Self, Var) -> Block,
    ) -> Expr {
        let function = self.builder().add_function(name, span, kind, owner);
        self.builder().open_function(function);
        let this = self.builder().new_local();
        self.builder().function().this = (kind != FunctionKind::Plain).then_some(this);
        let this = self.builder().local(this);
        let body = body(self, this);
        self.builder().close_function(body);
        Expr::new(span, ExprKind::Closure(function))
    }

    /// Calls a function that only the models define, for syntax that acts as one.
    fn intrinsic(&mut self, name: &str, span: Span, args: impl IntoIterator<Item = Expr>) -> Expr {
        self.builder()
            .read(span, name)
            .call(span, args.into_iter().map(Item::Positional).collect())
    }

    fn returning(&mut self, value: Option<Node<'_>>, span: Span) -> Stmt {
        Stmt::Return(value.map_or(Expr::constant(span, Const::Null), |value| self.expr(value)))
    }

    /// A node with the fields `left`, `operator` and `right`.
    fn binary(&mut self, node: Node<'_>, op: Op) -> Expr {
        let operands: Vec<_> = match op {
            Op::Eq | Op::Less | Op::Greater | Op::In => {
                vec![self.part(node, "left"), self.part(node, "right")]
            }
            _ => node
                .operands()
                .into_iter()
                .map(|operand| self.expr(operand))
                .collect(),
        };
        let result = Expr::op(node.span(), op, operands);
        if matches!(
            node.field_text("operator"),
            "!=" | "!==" | "<>" | ">=" | "<="
        ) {
            result.negated()
        } else {
            result
        }
    }

    /// `left op= right`
    fn augmented(&mut self, node: Node<'_>, op: Op) -> Expr {
        let value = Expr::op(
            node.span(),
            op,
            [self.part(node, "left"), self.part(node, "right")],
        );
        self.part(node, "left").assign(value)
    }

    fn ternary(&mut self, node: Node<'_>) -> Expr {
        let [test, yes, no] =
            ["condition", "consequence", "alternative"].map(|field| self.part(node, field));
        Expr::select(node.span(), test, yes, no)
    }

    /// An `if` with its chain of `else if`, which is found without recursion.
    fn if_chain<'t>(
        &mut self,
        node: Node<'t>,
        otherwise: impl Fn(Node<'t>) -> Option<Node<'t>>,
    ) -> Stmt {
        let mut arms = Vec::new();
        let mut next = Some(node);
        while let Some(clause) = next.filter(|clause| clause.kind() == node.kind()) {
            let before = self.stmts(clause.field("initializer"));
            let test = self.part(clause, "condition");
            let test = if before.is_empty() {
                test
            } else {
                Expr::then(test.span, before, test)
            };
            arms.push(Arm {
                test: Some(test),
                body: self.stmts(clause.field("consequence")),
            });
            next = otherwise(clause);
        }
        arms.extend(next.map(|rest| Arm {
            test: None,
            body: self.stmts([rest]),
        }));
        Stmt::Branch {
            arms,
            falls_through: false,
        }
    }

    /// A `while`, `for` or, with `test_last`, `do` loop.
    fn while_loop<'t>(
        &mut self,
        test: Option<Node<'t>>,
        test_last: bool,
        body: impl IntoIterator<Item = Node<'t>>,
        step: impl IntoIterator<Item = Node<'t>>,
    ) -> Stmt {
        let target = self.builder().open_loop();
        let test = Block::from_iter(test.map(|test| target.exit_unless(self.expr(test))));
        let (body, step) = (self.stmts(body), self.stmts(step));
        match test_last {
            true => self.builder().close_loop(Block::new(), body, test),
            false => self.builder().close_loop(test, body, step),
        }
    }

    /// A loop over `items`; `bind` is given the variable that holds them.
    fn each_loop<'t>(
        &mut self,
        items: Expr,
        bind: impl FnOnce(&mut Self, &dyn Fn() -> Expr, &mut Block),
        body: impl IntoIterator<Item = Node<'t>>,
        out: &mut Block,
    ) {
        let span = items.span;
        let held = self.builder().hold(items, out);
        let mut before = vec![self.builder().open_loop().exit_unless(Expr::opaque(span))];
        bind(self, &|| Expr::var(span, held), &mut before);
        let body = self.stmts(body);
        out.push(self.builder().close_loop(before, body, Block::new()));
    }

    /// Whether the subject equals any of `values`; nothing for a default case.
    fn is_any_of<'t>(
        &mut self,
        subject: Var,
        values: impl IntoIterator<Item = Node<'t>>,
    ) -> Option<Expr> {
        let equals = |value: Node<'_>| {
            Expr::op(
                value.span(),
                Op::Eq,
                [Expr::var(value.span(), subject), self.expr(value)],
            )
        };
        let tests: Vec<_> = values.into_iter().map(equals).collect();
        Some(Expr::op(tests.first()?.span, Op::Or, tests))
    }

    /// A `try` whose handlers are told apart by type, so that any of them may run, or none.
    fn attempt<'t>(
        &mut self,
        body: Block,
        clauses: impl IntoIterator<Item = Node<'t>>,
        mut handle: impl FnMut(&mut Self, Node<'t>, Var) -> Block,
    ) -> Box<Try> {
        let caught = self.builder().temporary();
        let arm = |clause: Node<'t>| Arm {
            test: Some(Expr::opaque(clause.span())),
            body: handle(self, clause, caught),
        };
        let mut arms: Vec<_> = clauses.into_iter().map(arm).collect();
        let handler = (!arms.is_empty()).then(|| {
            arms.push(Arm {
                test: None,
                body: vec![Stmt::Throw(Expr::var(Span::default(), caught))],
            });
            (
                caught,
                vec![Stmt::Branch {
                    arms,
                    falls_through: false,
                }],
            )
        });
        Box::new(Try {
            body,
            success: Block::new(),
            handler,
            finally: Block::new(),
        })
    }

    /// What a handler receives. One that catches everything may hold the program's inner details.
    fn caught(&mut self, caught: Var, span: Span, is_general: bool) -> Expr {
        let value = Expr::var(span, caught);
        if is_general {
            self.intrinsic("<caught>", span, [value])
        } else {
            value
        }
    }

    /// The member of the root namespace that a qualified name leads to.
    fn qualified<'n>(&mut self, span: Span, parts: impl IntoIterator<Item = &'n str>) -> Expr {
        let root = Expr::new(span, ExprKind::Import(self.builder().import("")));
        root.path(span, parts)
    }
}

/// The operators that the languages of C's family share.
pub(super) fn operator(text: &str) -> Op {
    match text {
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "/" => Op::Div,
        "%" => Op::Mod,
        "&&" | "and" => Op::And,
        "||" | "or" => Op::Or,
        "&" => Op::Both,
        "??" => Op::Coalesce,
        "==" | "===" | "!=" | "!==" | "<>" => Op::Eq,
        "<" | ">=" => Op::Less,
        ">" | "<=" => Op::Greater,
        "in" => Op::In,
        "instanceof" => Op::Test,
        _ => Op::Numeric,
    }
}

pub(super) fn unary(span: Span, operator: &str, operand: Expr) -> Expr {
    match operator {
        "!" | "not" => Expr::op(span, Op::Not, [operand]),
        "-" => Expr::op(
            span,
            Op::Sub,
            [Expr::constant(span, Const::Int(0)), operand],
        ),
        _ => Expr::op(span, Op::Numeric, [operand]),
    }
}
