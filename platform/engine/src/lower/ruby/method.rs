//! Ruby's methods and blocks, and the object on which a `def` lands.

use super::definition::Class;
use super::{BLOCK, Ruby, effect};
use crate::ir::{Block, Expr, ExprKind, FunctionKind, Item, ParamKind, Span, Stmt, Sym, Var};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// Where a `def` puts its method.
#[derive(Clone)]
pub(super) enum Home {
    /// Among the functions that all code sees.
    Global,
    /// Among those that only this file sees.
    File,
    Class(Class),
    /// On whatever this variable holds, as this kind of method.
    Object(Var, FunctionKind),
}

#[derive(Default)]
pub(super) struct Method {
    pub(super) name: Box<str>,
    /// The names of its parameters' variables, for a `super` that passes them on.
    params: Vec<(Box<str>, ParamKind)>,
}

impl Ruby<'_> {
    pub(super) fn with_home<T>(&mut self, home: Home, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.home, home);
        let lowered = lower(self);
        self.home = outer;
        lowered
    }

    pub(super) fn home_on(
        &mut self,
        object: Node<'_>,
        kind: FunctionKind,
        out: &mut Block,
    ) -> Home {
        let object = self.expr(object);
        let held = self.b.hold(object, out);
        self.b.share(held);
        Home::Object(held, kind)
    }

    /// RSpec runs a group's block in a class of its own.
    pub(super) fn home_in_block_of(&self, method: &str) -> Home {
        match (method, &self.home) {
            ("describe" | "feature" | "shared_examples" | "shared_context", Home::Global) => {
                Home::File
            }
            (_, home) => home.clone(),
        }
    }

    pub(super) fn method(&mut self, node: Node<'_>) -> Expr {
        let (span, name, mut out) = (node.span(), node.field_text("name"), Block::new());
        let home = match (node.field("object"), self.home.clone()) {
            (None, home) => home,
            (Some(object), Home::Class(class))
                if self.class.is_some() && object.kind() == "self" =>
            {
                Home::Class(Class {
                    is_singleton: true,
                    ..class
                })
            }
            (Some(object), Home::Object(var, _)) if object.kind() == "self" => {
                Home::Object(var, FunctionKind::ClassMethod)
            }
            (Some(object), home @ (Home::Global | Home::File)) if object.kind() == "self" => home,
            (Some(object), _) => self.home_on(object, FunctionKind::ClassMethod, &mut out),
        };
        let (kind, owner) = home.kind_and_owner();
        let function = self.b.add_function(name, span, kind, owner);
        self.b.open_function(function);
        self.b.seal_scope();
        self.b.function().this = self.b.declare("self");
        let outer = (
            self.class.take(),
            std::mem::replace(&mut self.in_block, false),
            std::mem::replace(&mut self.takes_implicit, false),
        );
        let (mut body, params) = self.params(node.field("parameters"));
        let around = std::mem::replace(
            &mut self.method,
            Method {
                name: name.into(),
                params,
            },
        );
        if self
            .b
            .function()
            .params
            .iter()
            .all(|param| &*param.name != "block")
        {
            self.add_block_param();
        }
        let mut result = self.part(node, "body");
        // An action that renders nothing itself shows the view of its name.
        if let Home::Class(Class {
            views: Some(views), ..
        }) = &home
        {
            let held = self.b.hold(result, &mut body);
            let args = [
                Expr::string(span, &format!("{views}/{name}")),
                self.b.read(span, "self"),
            ];
            let at = node.field("name").map_or(span, Node::span);
            body.push(Stmt::Eval(self.intrinsic("<view>", at, args)));
            result = Expr::var(Span::default(), held);
        }
        body.push(Stmt::Return(result));
        (self.class, self.in_block, self.takes_implicit) = outer;
        self.method = around;
        self.b.close_function(body);
        self.store_method(
            &home,
            name,
            Expr::new(span, ExprKind::Closure(function)),
            &mut out,
        );
        effect(span, out)
    }

    pub(super) fn store_method(&mut self, home: &Home, name: &str, method: Expr, out: &mut Block) {
        let span = method.span;
        let (Home::Class(Class { var, .. }) | Home::Object(var, _)) = *home else {
            if matches!(home, Home::File) {
                self.b.keep_private(name);
            }
            return self.define_constant(name, span, method, out);
        };
        let member = |key| Expr::var(span, var).field(Span::default(), key);
        out.push(Stmt::assign(member(Sym::of(name)), method));
        if let Some(field) = name
            .strip_suffix('=')
            .filter(|it| !it.ends_with(['=', '<', '>', '!', ']']))
        {
            out.push(Stmt::assign(
                member(Sym::of(field).setter()),
                member(Sym::of(name)),
            ));
        }
    }

    pub(super) fn add_block_param(&mut self) {
        let mut block = self.declare_param(BLOCK, Span::default(), ParamKind::KeywordOnly);
        block.name = "block".into();
        self.b.function().params.push(block);
    }

    /// What a bare `super` passes.
    pub(super) fn own_arguments(&mut self, span: Span) -> Vec<Item> {
        let item = |(name, kind): &(Box<str>, ParamKind)| {
            let value = self.b.read(span, name);
            match kind {
                ParamKind::Plain => Item::Positional(value),
                ParamKind::KeywordOnly => Item::Named(Sym::of(name), value),
                ParamKind::Rest | ParamKind::All => Item::Spread(value),
                ParamKind::KeywordRest => Item::SpreadNamed(value),
            }
        };
        let mut items = Vec::from_iter(self.method.params.iter().map(item));
        items.push(Item::Named(Sym::BLOCK, self.b.read(span, BLOCK)));
        items
    }

    /// A block or lambda. Several parameters take apart a single argument that is a list.
    pub(super) fn closure(&mut self, block: Node<'_>, parameters: Option<Node<'_>>) -> Expr {
        let function = self
            .b
            .add_function("", block.span(), FunctionKind::Plain, None);
        self.fill_block(function, block, parameters)
    }

    pub(super) fn fill_block(
        &mut self,
        function: u32,
        block: Node<'_>,
        parameters: Option<Node<'_>>,
    ) -> Expr {
        self.b.open_function(function);
        if self.b.function().kind != FunctionKind::Plain {
            self.b.function().this = self.b.declare("self");
        }
        let outer = (
            std::mem::replace(&mut self.in_block, true),
            std::mem::replace(&mut self.takes_implicit, parameters.is_none()),
        );
        let (mut body, _) = self.params(parameters);
        body.push(Stmt::Return(self.part(block, "body")));
        (self.in_block, self.takes_implicit) = outer;
        self.b.close_function(body);
        Expr::new(block.span(), ExprKind::Closure(function))
    }

    /// `it`, or `_1` to `_9`. A block has as many of them as it uses.
    pub(super) fn implicit_param(&mut self, name: Node<'_>) -> Option<Expr> {
        let position = match name.text().as_bytes() {
            _ if !self.takes_implicit => return None,
            b"it" => 0,
            [b'_', digit @ b'1'..=b'9'] => usize::from(digit - b'1'),
            _ => return None,
        };
        for added in self.b.function().params.len()..=position {
            self.add_param(&format!("<_{}>", added + 1), name.span(), ParamKind::Plain);
        }
        let local = self.b.function().params[position].local;
        Some(Expr::var(name.span(), self.b.local(local)))
    }

    /// Declares the current function's parameters. Gives the code that unpacks them, and all but
    /// the block.
    fn params(&mut self, list: Option<Node<'_>>) -> (Block, Vec<(Box<str>, ParamKind)>) {
        let (mut out, mut names) = (Block::new(), Vec::new());
        for node in list.into_iter().flat_map(Node::children) {
            let name = node.field("name").unwrap_or(node);
            let kind = match node.kind() {
                "splat_parameter" | "forward_parameter" => ParamKind::Rest,
                "hash_splat_parameter" => ParamKind::KeywordRest,
                "keyword_parameter" | "block_parameter" => ParamKind::KeywordOnly,
                "hash_splat_nil" => continue,
                _ => ParamKind::Plain,
            };
            let mut param = self.declare_param(name.text(), name.span(), kind);
            param.default = node.field("value").map(|value| self.expr(value));
            let value = Expr::var(name.span(), self.b.local(param.local));
            names.extend((node.kind() != "block_parameter").then(|| (param.name.clone(), kind)));
            match node.kind() {
                "block_parameter" => {
                    param.name = "block".into();
                    self.define(BLOCK, Span::default(), value, &mut out);
                }
                "destructured_parameter" => self.bind(node, value, &mut out),
                _ => {}
            }
            self.b.function().params.push(param);
            if node.kind() == "forward_parameter" {
                self.add_param("**", Span::default(), ParamKind::KeywordRest);
                names.push(("**".into(), ParamKind::KeywordRest));
            }
        }
        (out, names)
    }
}

impl Home {
    pub(super) fn kind_and_owner(&self) -> (FunctionKind, Option<u32>) {
        match self {
            Self::Global | Self::File => (FunctionKind::Plain, None),
            Self::Class(class) if class.is_singleton => {
                (FunctionKind::ClassMethod, Some(class.index))
            }
            Self::Class(class) => (FunctionKind::Method, Some(class.index)),
            Self::Object(_, kind) => (*kind, None),
        }
    }
}
