//! Python's functions, classes and type annotations.

use rustc_hash::FxHashMap;

use super::{Python, RECEIVER};
use crate::ir::{Block, Expr, ExprKind, FunctionKind, Item, Op, Param, ParamKind, Stmt, Sym};
use crate::lower::builder::ScopeKind;
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Python<'_> {
    /// Decorators are called for what they register, and the name keeps the undecorated function:
    /// one wrapper often serves hundreds of functions, which following it would merge.
    pub(super) fn definition(&mut self, node: Node<'_>, decorators: &[Node<'_>], out: &mut Block) {
        let Some(name) = node.field("name") else {
            return;
        };
        let last_words: Vec<_> = decorators
            .iter()
            .filter_map(|d| d.text().rsplit('.').next())
            .collect();
        let value = match node.kind() {
            "class_definition" => self.class(node, decorators, out),
            _ => self.function(node, self.function_kind(&last_words)),
        };
        self.b
            .lead_from(&value, decorators.first().unwrap_or(&node).span().start);
        let held = self.b.hold(value, out);
        for decorator in decorators.iter().rev() {
            let span = decorator.span();
            let argument = Item::Positional(Expr::var(name.span(), held));
            out.push(Stmt::Eval(self.expr(*decorator).call(span, vec![argument])));
        }
        if last_words.contains(&"setter") {
            self.b.declare_setter(name.text(), held, out);
        } else if !last_words
            .iter()
            .any(|word| matches!(*word, "deleter" | "overload"))
        {
            self.bind(name, Expr::var(name.span(), held), out);
        }
    }

    fn function_kind(&self, decorators: &[&str]) -> FunctionKind {
        let has = |name| decorators.contains(&name);
        if self.class.is_none() || has("staticmethod") {
            FunctionKind::Plain
        } else if has("classmethod") {
            FunctionKind::ClassMethod
        } else if has("property") || has("cached_property") {
            FunctionKind::Getter
        } else {
            FunctionKind::Method
        }
    }

    /// Lowers a `def` or a `lambda`.
    pub(super) fn function(&mut self, node: Node<'_>, kind: FunctionKind) -> Expr {
        let owner = self.class.take();
        let function = self
            .b
            .add_function(node.field_text("name"), node.span(), kind, owner);
        self.b.open_function(function);
        let mut params = self.params(node.field("parameters"));
        let mut body = Block::new();
        if kind != FunctionKind::Plain && params.first().is_some_and(|p| p.kind == ParamKind::Plain)
        {
            let this = params.remove(0).local;
            self.b.function().this = Some(this);
            self.b.declare(RECEIVER);
            let receiver = self.b.read(Default::default(), RECEIVER);
            body.push(Stmt::assign(
                receiver,
                Expr::var(node.span(), self.b.local(this)),
            ));
        }
        self.b.function().params = params;
        match node.kind() {
            "lambda" => body.push(Stmt::Return(
                self.expr_or_opaque(node.field("body"), node.span()),
            )),
            _ => body.extend(self.block(node.field("body"))),
        }
        self.b.close_function(body);
        self.class = owner;
        Expr::new(node.span(), ExprKind::Closure(function))
    }

    fn params(&mut self, list: Option<Node<'_>>) -> Vec<Param> {
        let mut params = Vec::new();
        let mut plain = ParamKind::Plain;
        for node in list.into_iter().flat_map(Node::children) {
            let head = match node.kind() {
                "typed_parameter" => node.first().unwrap_or(node),
                _ => node.field("name").unwrap_or(node),
            };
            let kind = match head.kind() {
                "list_splat_pattern" => ParamKind::Rest,
                "dictionary_splat_pattern" => ParamKind::KeywordRest,
                _ => plain,
            };
            if matches!(head.kind(), "list_splat_pattern" | "keyword_separator") {
                plain = ParamKind::KeywordOnly;
            }
            if head.kind().ends_with("separator") {
                continue;
            }
            let name = head.first().unwrap_or(head);
            params.push(Param {
                name: name.text().into(),
                span: name.span(),
                local: self
                    .b
                    .declare(name.text())
                    .unwrap_or_else(|| self.b.new_local()),
                kind,
                default: node.field("value").map(|value| self.expr(value)),
                annotations: Vec::from_iter(
                    node.field("type").map(|declared| self.annotation(declared)),
                ),
            });
        }
        params
    }

    fn class(&mut self, node: Node<'_>, decorators: &[Node<'_>], out: &mut Block) -> Expr {
        let span = node.span();
        let bases = (node
            .field("superclasses")
            .into_iter()
            .flat_map(Node::children))
        .filter(|base| base.kind() != "keyword_argument")
        .map(|base| self.annotation(base))
        .collect();
        let class = self.b.add_function(
            node.field_text("name"),
            span,
            FunctionKind::Class,
            self.class,
        );
        let held = self
            .b
            .hold(Expr::new(span, ExprKind::Class(class, bases)), out);
        let outer = self.class.replace(class);
        self.b.open_scope(ScopeKind::ClassBody);
        out.extend(self.block(node.field("body")));
        self.record_constructor(node, decorators, held, out);
        let statements = node.field("body").into_iter().flat_map(Node::children);
        let written: FxHashMap<_, _> = statements
            .filter_map(|statement| statement.first()?.field("left"))
            .map(|name| (Sym::of(name.text()), name.span()))
            .collect();
        for (name, member) in self.b.declared() {
            let at = written.get(&name).copied().unwrap_or_default();
            let place = Expr::var(span, held).field(at, name);
            out.push(Stmt::assign(place, Expr::var(span, member)));
        }
        self.b.close_scope();
        self.class = outer;
        Expr::var(span, held)
    }

    /// The types that an annotation allows: wrappers such as `Optional` are seen through.
    pub(super) fn annotation(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        if !self.b.descend() {
            return Expr::opaque(span);
        }
        let mut union = |parts: &mut dyn Iterator<Item = Node<'_>>| {
            Expr::op(
                span,
                Op::Union,
                parts.map(|part| self.annotation(part)).collect::<Vec<_>>(),
            )
        };
        let declared = match (node.kind(), node.first()) {
            ("type", Some(inner)) => self.annotation(inner),
            ("union_type" | "binary_operator", _) => union(&mut node.children()),
            ("generic_type" | "subscript", Some(head)) => match head.text().rsplit('.').next() {
                Some(name) if is_seen_through(name, node.text()) => {
                    match node.find("type_parameter") {
                        Some(arguments) => union(&mut arguments.children()),
                        None => union(&mut node.fields("subscript")),
                    }
                }
                _ => self.annotation(head),
            },
            ("member_type", Some(base)) => {
                let name = node.children().last().map_or("", Node::text);
                self.annotation(base).field(span, Sym::of(name))
            }
            ("string", _) => self
                .b
                .read(span, node.find("string_content").map_or("", Node::text)),
            _ => self.expr(node),
        };
        self.b.ascend();
        declared
    }
}

/// Whether a generic type allows what its arguments do. `written` is all of it.
fn is_seen_through(name: &str, written: &str) -> bool {
    match name {
        "Optional" | "Union" | "Annotated" | "Final" | "ClassVar" | "Mapped" => true,
        // Aliases of `Annotated` that say which part of a request a parameter is.
        "Query" | "Path" | "Form" | "Body" | "Header" | "FromQuery" | "FromPath" => true,
        // A list of numbers carries no more than one does.
        "list" | "List" | "set" | "Set" | "Sequence" => {
            (["[int]", "[float]", "UUID]"].iter()).any(|it| written.ends_with(it))
        }
        _ => false,
    }
}
