//! Calls that define methods or classes: delegation, aliases, scopes, `class_eval`, `Class.new`.

use super::definition::Class;
use super::{BLOCK, Home, Ruby, effect, nil};
use crate::ir::{
    Block, Call, Expr, ExprKind, FunctionKind, Item, Op, ParamKind, Span, Stmt, Sym, Var,
};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// A method that hands its arguments to a method of another object.
struct Delegate<'t> {
    name: String,
    /// A constant, or the name of an instance variable or method.
    target: Node<'t>,
    /// The symbol or string that names the target's method.
    method: Node<'t>,
}

impl Ruby<'_> {
    /// Lowers `call` if it defines something. `name` is its method's.
    pub(super) fn defining_call(&mut self, call: Node<'_>, name: &str) -> Option<Expr> {
        let (receiver, block) = (call.field("receiver"), call.field("block"));
        let arguments =
            || Vec::from_iter(call.field("arguments").into_iter().flat_map(Node::children));
        match (name, receiver.map(Node::text)) {
            ("class_eval" | "module_eval" | "class_exec" | "module_exec", Some(_)) => {
                Some(self.reopen(call, receiver?, block?, FunctionKind::Method))
            }
            ("instance_eval" | "instance_exec", Some(_)) if has_definition(block?) => {
                Some(self.reopen(call, receiver?, block?, FunctionKind::ClassMethod))
            }
            ("new", Some("Class" | "Module" | "Struct")) | ("define", Some("Data")) => {
                Some(self.class_without_name(call, block?, &arguments()))
            }
            _ if receiver.is_some() || matches!(self.home, Home::Global | Home::File) => None,
            ("define_method", _) => self.method_of_block(*arguments().first()?, block?),
            ("alias_method", _) => match arguments()[..] {
                [new, old] => self.alias_of(literal_name(new)?, literal_name(old)?, call.span()),
                _ => None,
            },
            ("scope", _) => match arguments()[..] {
                [name, body] if is_lambda(body) => Some(self.scope(literal_name(name)?, body)),
                _ => None,
            },
            _ if name.contains("delegat") => {
                let mut out = Block::new();
                for delegate in delegates(name, &arguments())? {
                    self.delegate(&delegate, &mut out);
                }
                Some(effect(call.span(), out))
            }
            _ => None,
        }
    }

    /// `target.class_eval do … end`, whose methods are the target's.
    fn reopen(
        &mut self,
        call: Node<'_>,
        target: Node<'_>,
        block: Node<'_>,
        kind: FunctionKind,
    ) -> Expr {
        let (span, mut out) = (call.span(), Block::new());
        let home = self.home_on(target, kind, &mut out);
        let args = self.items(call.field("arguments"));
        let body = self.with_home(home, |this| this.closure(block, block.field("parameters")));
        Expr::then(span, out, body.call(span, args))
    }

    /// `Class.new(Base) do … end`, or `Struct.new(:a, :b) do … end`.
    fn class_without_name(
        &mut self,
        call: Node<'_>,
        block: Node<'_>,
        arguments: &[Node<'_>],
    ) -> Expr {
        let (span, mut out) = (call.span(), Block::new());
        let (fields, bases): (Vec<Node<'_>>, Vec<_>) = (arguments.iter())
            .filter(|argument| argument.kind() != "pair")
            .partition(|argument| literal_name(**argument).is_some());
        let bases = bases.into_iter().map(|base| self.expr(base)).collect();
        let index = self.b.add_function("", span, FunctionKind::Class, None);
        let var = self
            .b
            .hold(Expr::new(span, ExprKind::Class(index, bases)), &mut out);
        self.b.share(var);
        let home = Home::Class(Class {
            index,
            var,
            views: None,
            is_singleton: false,
        });
        if !fields.is_empty() {
            let store = |ruby: &mut Self, this, field: Node<'_>| {
                let (name, span) = (literal_name(field).unwrap_or_default(), field.span());
                let value = ruby.add_param(name, span, ParamKind::Plain);
                Stmt::assign(Expr::var(span, this).field(span, Sym::of(name)), value)
            };
            let head = ("initialize", fields[0].span());
            let initialize =
                self.synthesize(head, FunctionKind::Method, Some(index), |ruby, this| {
                    fields
                        .iter()
                        .map(|&field| store(ruby, this, field))
                        .collect()
                });
            self.store_method(&home, head.0, initialize, &mut out);
        }
        self.scoped(|this| {
            this.define("self", Span::default(), Expr::var(span, var), &mut out);
            out.extend(this.with_home(home, |this| this.stmts(block.field("body"))));
        });
        Expr::then(span, out, Expr::var(span, var))
    }

    /// `define_method(:name) { … }`
    fn method_of_block(&mut self, name: Node<'_>, block: Node<'_>) -> Option<Expr> {
        let (name, home, mut out) = (literal_name(name)?, self.home.clone(), Block::new());
        let (kind, owner) = home.kind_and_owner();
        let function = self.b.add_function(name, block.span(), kind, owner);
        let method = self.fill_block(function, block, block.field("parameters"));
        self.store_method(&home, name, method, &mut out);
        Some(effect(block.span(), out))
    }

    pub(super) fn alias(&mut self, node: Node<'_>) -> Expr {
        let [new, old] = ["name", "alias"].map(|it| node.field_text(it).trim_start_matches(':'));
        (self.alias_of(new, old, node.span())).unwrap_or(nil(node.span()))
    }

    fn alias_of(&mut self, new: &str, old: &str, span: Span) -> Option<Expr> {
        let (Home::Class(Class { var, .. }) | Home::Object(var, _)) = self.home else {
            return None;
        };
        let [new, old] =
            [new, old].map(|it| Expr::var(span, var).field(Span::default(), Sym::of(it)));
        Some(effect(span, [Stmt::assign(new, old)]))
    }

    /// An Active Record scope. The relation that it gives also has the class's own methods.
    fn scope(&mut self, name: &str, lambda: Node<'_>) -> Expr {
        let (span, home, mut out) = (lambda.span(), self.home.clone(), Block::new());
        let body = self.expr(lambda);
        let body = self.b.hold(body, &mut out);
        self.b.share(body);
        let (_, owner) = home.kind_and_owner();
        let method = self.synthesize(
            (name, span),
            FunctionKind::ClassMethod,
            owner,
            |ruby, this| {
                let relation = Expr::var(span, body).call(span, ruby.take_any_arguments(span));
                vec![Stmt::Return(Expr::op(
                    span,
                    Op::Union,
                    [relation, Expr::var(span, this)],
                ))]
            },
        );
        self.store_method(&home, name, method, &mut out);
        effect(span, out)
    }

    fn delegate(&mut self, delegate: &Delegate<'_>, out: &mut Block) {
        let (span, home) = (delegate.method.span(), self.home.clone());
        let (kind, owner) = home.kind_and_owner();
        let name = literal_name(delegate.method).unwrap_or_default();
        let method = self.synthesize((&delegate.name, span), kind, owner, |ruby, this| {
            let call = Call {
                callee: ruby
                    .target(delegate.target, this)
                    .field(span, Sym::of(name)),
                args: ruby.take_any_arguments(span),
                constructs: false,
                // `delegate :params, to: :view` gives what `params` gives there.
                fallback: Some(ruby.b.global(name)),
            };
            vec![Stmt::Return(Expr::new(
                span,
                ExprKind::Call(Box::new(call)),
            ))]
        });
        self.store_method(&home, &delegate.name, method, out);
    }

    fn target(&mut self, target: Node<'_>, this: Var) -> Expr {
        let span = target.span();
        let Some(path) = literal_name(target) else {
            return self.expr(target);
        };
        let mut value = Expr::var(span, this);
        for part in path.splitn(4, '.').filter(|part| *part != "self") {
            value = match part.strip_prefix('@') {
                Some(field) => value.field(span, Sym::of(field.trim_start_matches('@'))),
                None if part.starts_with(char::is_uppercase) => {
                    self.b.read(span, part.rsplit(':').next().unwrap_or(part))
                }
                None => {
                    let call = Call {
                        callee: value.field(span, Sym::of(part)),
                        args: Vec::new(),
                        constructs: false,
                        fallback: Some(self.b.global(part)),
                    };
                    Expr::new(span, ExprKind::Call(Box::new(call)))
                }
            };
        }
        value
    }

    /// Gives the current function `*args, **options, &block`, and passes them on.
    fn take_any_arguments(&mut self, span: Span) -> Vec<Item> {
        let rest = self.add_param("*", span, ParamKind::Rest);
        let named = self.add_param("**", span, ParamKind::KeywordRest);
        self.add_block_param();
        let block = self.b.read(span, BLOCK);
        vec![
            Item::Spread(rest),
            Item::SpreadNamed(named),
            Item::Named(Sym::BLOCK, block),
        ]
    }
}

/// What one of Forwardable's macros, or Active Support's `delegate`, asks for.
fn delegates<'t>(name: &str, arguments: &[Node<'t>]) -> Option<Vec<Delegate<'t>>> {
    let each = |target: Node<'t>, methods: &[Node<'t>], prefix: &str| {
        let methods = methods.iter().flat_map(|&method| match method.kind() {
            "array" | "symbol_array" | "string_array" => method.children().collect(),
            "splat_argument" => method.children().flat_map(Node::children).collect(),
            _ => vec![method],
        });
        Vec::from_iter(methods.filter_map(|method| {
            let name = format!("{prefix}{}", literal_name(method)?);
            Some(Delegate {
                name,
                target,
                method,
            })
        }))
    };
    let option = |key: &str| {
        let is_key = |it: &&Node<'_>| it.field_text("key").trim_matches(':') == key;
        arguments.iter().find(is_key)?.field("value")
    };
    match (
        name.replace("instance_", "")
            .replace("single_", "")
            .as_str(),
        arguments,
    ) {
        ("def_delegator", &[target, method, alias]) => {
            let name = literal_name(alias)?.to_owned();
            Some(vec![Delegate {
                name,
                target,
                method,
            }])
        }
        ("def_delegator" | "def_delegators", [target, methods @ ..]) => {
            Some(each(*target, methods, ""))
        }
        ("delegate", _) if let Some(target) = option("to") => {
            let prefix = option("prefix").and_then(|prefix| match prefix.kind() {
                "true" => literal_name(target),
                _ => literal_name(prefix),
            });
            Some(each(
                target,
                arguments,
                &prefix.map(|it| format!("{it}_")).unwrap_or_default(),
            ))
        }
        ("delegate", pairs) => {
            let of_pair =
                |pair: &Node<'t>| Some(each(pair.field("value")?, &[pair.field("key")?], ""));
            let all: Option<Vec<_>> = pairs.iter().map(of_pair).collect();
            Some(all?.into_iter().flatten().collect())
        }
        _ => None,
    }
}

/// The text of a symbol or string in which nothing is filled in.
fn literal_name(node: Node<'_>) -> Option<&str> {
    let is_literal = node.kind().ends_with("symbol") || node.kind().ends_with("string");
    (is_literal && node.find("interpolation").is_none())
        .then(|| node.text().trim_matches([':', '"', '\'']))
}

fn is_lambda(node: Node<'_>) -> bool {
    node.kind() == "lambda"
        || matches!(node.field_text("method"), "lambda" | "proc") && node.field("block").is_some()
}

fn has_definition(block: Node<'_>) -> bool {
    block
        .field("body")
        .is_some_and(|body| body.find("method").is_some())
}
