//! Go's imports, types and functions.

use super::Go;
use crate::ir::{
    Block, Const, Expr, ExprKind, FunctionKind, Item, Op, Param, ParamKind, Shape, Span, Stmt, Sym,
};
use crate::lower::literal;
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Go<'_> {
    pub(super) fn import(&mut self, spec: Node<'_>, out: &mut Block) {
        let path = literal::within(spec.field_text("path"), 1);
        let import = self.b.import(path);
        let name = match spec.field_text("name") {
            "." => return self.b.wildcard_imports.push(import),
            "" => package_name(path),
            name => name,
        };
        self.define(
            name,
            spec.span(),
            Expr::new(spec.span(), ExprKind::Import(import)),
            out,
        );
        self.b.keep_private(name);
    }

    /// The class or library type that a type names, through any pointer. A number is any number.
    pub(super) fn type_of(&mut self, node: Node<'_>) -> Expr {
        let span = node.span();
        let name = base_name(node);
        if is_number(name) {
            return Expr::constant(span, Const::Number);
        }
        if name.is_empty()
            || !name
                .chars()
                .all(|c| c.is_alphanumeric() || "_.".contains(c))
        {
            return Expr::opaque(span);
        }
        let mut parts = name.split('.');
        self.b
            .read(span, parts.next().unwrap_or_default())
            .path(span, parts)
    }

    /// What a variable of this type holds before it is assigned.
    pub(super) fn zero(&mut self, declared: Node<'_>) -> Expr {
        let span = declared.span();
        let empty = |shape| Expr::new(span, ExprKind::Aggregate(shape, Vec::new()));
        match declared.kind() {
            "slice_type" => empty(Shape::List),
            "array_type" => Expr::new(
                span,
                ExprKind::Aggregate(
                    Shape::List,
                    vec![Item::Spread(Expr::constant(span, Const::Null))],
                ),
            ),
            "map_type" | "struct_type" => empty(Shape::Map),
            "channel_type" => empty(Shape::Queue),
            // No decoder fills in a pattern, so it is what the program assigns and nothing else.
            "pointer_type" if declared.text() == "*regexp.Regexp" => {
                Expr::constant(span, Const::Null).cast(self.type_of(declared))
            }
            "pointer_type" => Expr::opaque(span).cast(self.type_of(declared)),
            _ if is_number(declared.text()) => Expr::constant(span, Const::Number),
            "type_identifier" | "qualified_type" | "generic_type"
                if !matches!(declared.text(), "string" | "error" | "any") =>
            {
                self.type_of(declared).call(span, Vec::new())
            }
            _ => Expr::opaque(span),
        }
    }

    pub(super) fn type_spec(&mut self, spec: Node<'_>, out: &mut Block) {
        let (name, span) = (spec.field_text("name"), spec.span());
        let Some(declared) = spec.field("type") else {
            return;
        };
        if spec.kind() == "type_alias" || declared.kind() == "interface_type" {
            let value = self.type_of(declared);
            return self.define(name, span, value, out);
        }
        let list = declared
            .first()
            .filter(|_| declared.kind() == "struct_type");
        let mut fields = Vec::new();
        let mut embedded = Vec::new();
        for field in list.into_iter().flat_map(Node::children) {
            let Some(of) = field.field("type") else {
                continue;
            };
            fields.extend(field.fields("name").map(|name| (name.text(), of)));
            if field.field("name").is_none() {
                embedded.push((base_name(of).rsplit('.').next().unwrap_or_default(), of));
                fields.extend(embedded.last());
            }
        }
        let bases = embedded.iter().map(|&(_, of)| self.type_of(of)).collect();
        let class = self.b.add_function(name, span, FunctionKind::Class, None);
        self.define(
            name,
            span,
            Expr::new(span, ExprKind::Class(class, bases)),
            out,
        );
        let mut members = vec![(
            Sym::of("constructor"),
            self.constructor(declared, class, &fields),
        )];
        for &(name, of) in &fields {
            members.push((
                Sym::of(name),
                Expr::opaque(of.span()).cast(self.type_of(of)),
            ));
        }
        if !embedded.is_empty() {
            let names: Vec<_> = embedded
                .iter()
                .map(|&(name, _)| Expr::string(span, name))
                .collect();
            members.push((Sym::EMBEDDED, Expr::op(span, Op::Union, names)));
        }
        for (key, value) in members {
            out.push(Stmt::assign(
                self.b.read(span, name).field(Span::default(), key),
                value,
            ));
        }
    }

    /// Takes a struct's fields; for any other type, gives back what is converted or listed.
    fn constructor(&mut self, declared: Node<'_>, class: u32, fields: &[(&str, Node<'_>)]) -> Expr {
        let span = declared.span();
        let function = self
            .b
            .add_function("constructor", span, FunctionKind::Method, Some(class));
        self.b.open_function(function);
        self.b.function().this = self.b.declare("<this>");
        let mut body = Block::new();
        for &(name, of) in fields {
            // Not declared by name: a field may be named as its own type is.
            let (local, default) = match is_closed(of) {
                true => (
                    self.b.new_local(),
                    Some(Expr::constant(span, Const::Number)),
                ),
                false => (self.b.new_local(), Some(self.zero(of))),
            };
            let param = Param {
                name: name.into(),
                span: Span::default(),
                local,
                kind: ParamKind::Plain,
                default,
                annotations: Vec::new(),
            };
            self.b.function().params.push(param);
            let place = self
                .b
                .read(span, "<this>")
                .field(Span::default(), Sym::of(name));
            body.push(Stmt::assign(place, Expr::var(span, self.b.local(local))));
        }
        let result = if declared.kind() == "struct_type" {
            Expr::constant(Span::default(), Const::Null)
        } else {
            let is_list = matches!(declared.kind(), "slice_type" | "array_type");
            let mut first = self.declare_param("<value>", Span::default(), ParamKind::Plain);
            first.default = Some(self.zero(declared));
            self.b.function().params = vec![
                first,
                self.declare_param("<all>", Span::default(), ParamKind::All),
            ];
            let names = if is_list {
                &["<value>", "<all>"][..]
            } else {
                &["<value>"]
            };
            Expr::op(
                Span::default(),
                Op::Union,
                names
                    .iter()
                    .map(|name| self.b.read(span, name))
                    .collect::<Vec<_>>(),
            )
        };
        body.push(Stmt::Return(result));
        self.b.close_function(body);
        Expr::new(span, ExprKind::Closure(function))
    }

    pub(super) fn method(&mut self, node: Node<'_>, out: &mut Block) {
        let Some(owner) = node
            .field("receiver")
            .and_then(Node::first)
            .and_then(|receiver| receiver.field("type"))
        else {
            return;
        };
        let name = node.field_text("name");
        let method = self.function(node, &format!("{}.{name}", base_name(owner)));
        out.push(Stmt::assign(
            self.type_of(owner).field(Span::default(), Sym::of(name)),
            method,
        ));
    }

    pub(super) fn function(&mut self, node: Node<'_>, name: &str) -> Expr {
        let span = node.span();
        let function = self.b.add_function(name, span, FunctionKind::Plain, None);
        // Types are named before the parameters exist: `func f(url *url.URL)`.
        self.b.open_function(function);
        let declarations: Vec<_> = node
            .field("parameters")
            .into_iter()
            .flat_map(Node::children)
            .collect();
        let mut params = Vec::new();
        for declaration in &declarations {
            for name in declaration
                .fields("name")
                .map(Some)
                .chain(declaration.field("name").is_none().then_some(None))
            {
                let is_rest = declaration.kind() == "variadic_parameter_declaration";
                params.push((
                    name,
                    is_rest,
                    declaration
                        .field("type")
                        .filter(|_| !is_rest)
                        .map(|of| self.type_of(of)),
                ));
            }
        }
        let receiver = node.field("receiver").and_then(Node::first);
        let receiver = receiver.and_then(|receiver| {
            Some((
                receiver.field("name")?,
                self.type_of(receiver.field("type")?),
            ))
        });
        let results = node
            .field("result")
            .filter(|result| result.kind() == "parameter_list");
        let results: Vec<_> = results
            .into_iter()
            .flat_map(Node::children)
            .flat_map(|result| {
                result
                    .fields("name")
                    .zip(result.field("type").into_iter().cycle())
            })
            .collect();
        let zeros: Vec<_> = results.iter().map(|&(_, of)| self.zero(of)).collect();
        let body = self.scoped(|this| {
            let mut body = Block::new();
            for (name, is_rest, declared) in params {
                let kind = if is_rest {
                    ParamKind::Rest
                } else {
                    ParamKind::Plain
                };
                let mut param = this.declare_param(
                    name.map_or("_", Node::text),
                    name.map_or(span, Node::span),
                    kind,
                );
                param.annotations.extend(declared);
                this.b.function().params.push(param);
            }
            if let Some((name, owner)) = receiver {
                this.b.function().this = this.b.declare(name.text());
                let value = this.b.read(name.span(), name.text()).cast(owner);
                this.define(name.text(), Span::default(), value, &mut body);
            }
            results.iter().zip(zeros).for_each(|((name, _), zero)| {
                this.define(name.text(), name.span(), zero, &mut body)
            });
            let outer = std::mem::replace(
                &mut this.results,
                results.iter().map(|(name, _)| name.text().into()).collect(),
            );
            body.extend(this.stmts(node.field("body")));
            // Reached after a deferred function has recovered.
            body.extend(
                (!results.is_empty()).then(|| Stmt::Return(this.named_results(Span::default()))),
            );
            this.results = outer;
            body
        });
        self.b.close_function(body);
        Expr::new(span, ExprKind::Closure(function))
    }

    pub(super) fn named_results(&mut self, span: Span) -> Expr {
        let values = self
            .results
            .iter()
            .map(|name| self.b.read(span, name))
            .collect();
        several(span, values)
    }
}

/// Nothing, one value, or a tuple.
pub(super) fn several(span: Span, mut values: Vec<Expr>) -> Expr {
    match values.len() {
        0 | 1 => values.pop().unwrap_or(Expr::constant(span, Const::Null)),
        _ => Expr::new(
            span,
            ExprKind::Aggregate(
                Shape::Tuple,
                values.into_iter().map(Item::Positional).collect(),
            ),
        ),
    }
}

/// A type's name without pointers and type arguments.
fn base_name(node: Node<'_>) -> &str {
    let text = node
        .text()
        .trim_start_matches(['*', '('])
        .trim_end_matches(')');
    if node.kind() == "map_type" {
        ""
    } else {
        text.split('[').next().unwrap_or_default()
    }
}

/// Whether a field's `binding` tag lets a request give it only what can carry no attack. `declared`
/// is the field's type.
fn is_closed(declared: Node<'_>) -> bool {
    const RULES: [&str; 9] = [
        "oneof",
        "eq",
        "alpha",
        "alphanum",
        "numeric",
        "number",
        "hexadecimal",
        "uuid",
        "uuid4",
    ];
    let line = declared.after().lines().next().unwrap_or_default();
    let tag = line
        .split_once("binding:\"")
        .and_then(|it| it.1.split('"').next());
    let mut rules = tag.into_iter().flat_map(|it| it.split(','));
    rules.any(|rule| !rule.contains('|') && RULES.contains(&rule.split('=').next().unwrap_or(rule)))
}

fn is_number(name: &str) -> bool {
    matches!(
        name.trim_end_matches(|c: char| c.is_ascii_digit()),
        "int" | "uint" | "float" | "complex" | "bool" | "uintptr"
    )
}

/// The name that a package has by convention: `yaml` for `gopkg.in/yaml.v3` or `…/go-yaml/v2`.
fn package_name(path: &str) -> &str {
    let last = path
        .rsplit('/')
        .find(|part| !crate::language::is_go_version(part))
        .unwrap_or(path);
    let name = last.trim_start_matches("go-").trim_end_matches("-go");
    name.split(['.', '-']).next().unwrap_or(name)
}
