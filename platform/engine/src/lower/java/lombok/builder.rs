//! `@Builder` and `@SuperBuilder`: a class with a method for each field, and one that builds.

use super::{all_arguments, has_default, option, prefixed};
use crate::ir::{
    Block, Const, Expr, ExprKind, FunctionKind, Item, ParamKind, Shape, Span, Stmt, Sym, Var,
};
use crate::lower::java::definition::{Definition, Field, annotation};
use crate::lower::java::{CONSTRUCTOR, Java};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// The member of a class that is its builder, for the builder of a subclass to extend.
const BUILDER: &str = "<builder>";
/// The method of a `@SuperBuilder` that stores what it was given in an instance.
const FILL: &str = "<fill>";

/// One annotation that asks for a builder.
struct Builder<'a, 't> {
    class: &'a Definition<'t>,
    annotation: Node<'t>,
    /// The class's fields, or the parameters of the constructor or method that was annotated.
    fields: Vec<Field<'t>>,
    /// The static method that builds, where that is not a constructor.
    method: Option<&'t str>,
    /// Whether it also has the fields of its class's bases.
    inherits: bool,
}

impl Java<'_> {
    pub(super) fn builders(
        &mut self,
        class: &Definition<'_>,
        members: &mut Vec<(String, Expr)>,
        out: &mut Block,
    ) {
        for builder in builders_of(class) {
            let (span, owner) = (builder.annotation.span(), Some(class.index));
            let var = self.builder_class(&builder, out);
            let make = || Expr::var(span, var).call(span, Vec::new());
            let name = builder.option("builderMethodName").unwrap_or("builder");
            let start = self.synthesize((name, span), FunctionKind::Plain, owner, |_, _| {
                vec![Stmt::Return(make())]
            });
            members.extend((!class.has_method(name, 0)).then(|| (name.into(), start)));
            members.push((BUILDER.into(), Expr::var(span, var)));
            if builder.option("toBuilder") == Some("true") {
                let head = ("toBuilder", span);
                let copy = self.synthesize(head, FunctionKind::Method, owner, |java, this| {
                    let mut body = Block::new();
                    let made = java.b.hold(make(), &mut body);
                    let copy = |&it| Stmt::assign(slot(made, it), class.place_of(it, this));
                    body.extend(builder.fields.iter().map(copy));
                    body.push(Stmt::Return(Expr::var(span, made)));
                    body
                });
                members.push((head.0.into(), copy));
            }
        }
    }

    /// Makes the builder's class, and gives the variable that holds it.
    fn builder_class(&mut self, builder: &Builder<'_, '_>, out: &mut Block) -> Var {
        let (class, span) = (builder.class, builder.annotation.span());
        let usual = format!("{}Builder", class.node.field_text("name"));
        let name = builder.option("builderClassName").unwrap_or(&usual);
        // What the programmer wrote of the builder is a class of its own here, and a base.
        let written = (class.members_of_kind("class_declaration"))
            .find(|inner| inner.field_text("name") == name)
            .map(|inner| Definition::new(inner, inner.field("body"), class.index, class.var));
        let mut bases = Vec::from_iter(written.as_ref().map(|_| class.member(name)));
        if let Some(base) = builder.base() {
            bases.push(self.type_of(base).field(span, Sym::of(BUILDER)));
        }
        let index = self.b.add_function(name, span, FunctionKind::Class, None);
        let var = self
            .b
            .hold(Expr::new(span, ExprKind::Class(index, bases)), out);
        self.b.share(var);
        let mut add =
            |java: &mut Self, name: &str, count, body: &dyn Fn(&mut Self, Var) -> Block| {
                if !written
                    .as_ref()
                    .is_some_and(|it| it.has_method(name, count))
                {
                    let method =
                        java.synthesize((name, span), FunctionKind::Method, Some(index), body);
                    let place = Expr::var(span, var).field(Span::default(), Sym::of(name));
                    out.push(Stmt::assign(place, method));
                }
            };
        add(self, CONSTRUCTOR, 0, &|java, this| {
            java.builder_defaults(builder, this)
        });
        let prefix = builder.option("setterPrefix").unwrap_or_default();
        for &field in &builder.fields {
            let chained = |this, store| vec![store, Stmt::Return(Expr::var(span, this))];
            let name = prefixed(prefix, field.name());
            let Some(one) = singular(field) else {
                add(self, &name, 1, &|java, this| {
                    chained(
                        this,
                        Stmt::assign(slot(this, field), java.field_param(field)),
                    )
                });
                continue;
            };
            let [add_one, add_all] = if is_map(field) {
                ["put", "putAll"]
            } else {
                ["add", "addAll"]
            };
            for (name, method) in [(prefixed(prefix, &one), add_one), (name, add_all)] {
                let params = &["<key>", "<value>"][usize::from(method != "put")..];
                add(self, &name, params.len(), &|java, this| {
                    let args = (params.iter()).map(|it| {
                        Item::Positional(java.add_param(it, field.span(), ParamKind::Plain))
                    });
                    let callee = slot(this, field).field(field.span(), Sym::of(method));
                    chained(this, Stmt::Eval(callee.call(field.span(), args.collect())))
                });
            }
        }
        if builder.inherits {
            add(self, FILL, 1, &|java, this| {
                java.builder_fill(builder, this)
            });
        }
        let build = builder.option("buildMethodName").unwrap_or("build");
        add(self, build, 0, &|java, this| {
            java.builder_build(builder, this)
        });
        if written.is_none() {
            out.push(Stmt::assign(class.member(name), Expr::var(span, var)));
        }
        var
    }

    fn builder_defaults(&mut self, builder: &Builder<'_, '_>, this: Var) -> Block {
        let mut body = Block::from_iter(builder.call_base(this, CONSTRUCTOR, Vec::new()));
        for &field in &builder.fields {
            let shape = if is_map(field) {
                Shape::Map
            } else {
                Shape::List
            };
            let value = match singular(field) {
                Some(_) => Some(Expr::new(
                    field.span(),
                    ExprKind::Aggregate(shape, Vec::new()),
                )),
                None => has_default(field)
                    .then(|| self.initial_value(field))
                    .flatten(),
            };
            let value = value.unwrap_or(Expr::constant(field.span(), Const::Null));
            body.push(Stmt::assign(slot(this, field), value));
        }
        body.push(Stmt::Return(Expr::constant(Span::default(), Const::Null)));
        body
    }

    fn builder_fill(&mut self, builder: &Builder<'_, '_>, this: Var) -> Block {
        let span = builder.annotation.span();
        let made = self.add_param("<made>", span, ParamKind::Plain);
        let mut body =
            Block::from_iter(builder.call_base(this, FILL, vec![Item::Positional(made)]));
        for &field in &builder.fields {
            body.push(Stmt::assign(
                field.of(self.b.read(span, "<made>")),
                slot(this, field),
            ));
        }
        body
    }

    fn builder_build(&mut self, builder: &Builder<'_, '_>, this: Var) -> Block {
        let (class, span) = (builder.class, builder.annotation.span());
        let callee = builder
            .method
            .map_or(Expr::var(span, class.var), |it| class.member(it));
        if !builder.inherits {
            let args = builder
                .fields
                .iter()
                .map(|&it| Item::Positional(slot(this, it)));
            return vec![Stmt::Return(callee.call(span, args.collect()))];
        }
        let mut body = Block::new();
        let made = self.b.hold(callee.call(span, Vec::new()), &mut body);
        let fill = Expr::var(span, this).field(span, Sym::of(FILL));
        body.push(Stmt::Eval(
            fill.call(span, vec![Item::Positional(Expr::var(span, made))]),
        ));
        body.push(Stmt::Return(Expr::var(span, made)));
        body
    }
}

impl<'t> Builder<'_, 't> {
    fn option(&self, key: &str) -> Option<&'t str> {
        option(Some(self.annotation), key)
    }

    fn base(&self) -> Option<Node<'t>> {
        self.class
            .node
            .field("superclass")?
            .first()
            .filter(|_| self.inherits)
    }

    fn call_base(&self, this: Var, method: &str, args: Vec<Item>) -> Option<Stmt> {
        let span = self.base()?.span();
        let callee = Expr::new(span, ExprKind::Super(this)).field(span, Sym::of(method));
        Some(Stmt::Eval(callee.call(span, args)))
    }
}

fn builders_of<'a, 't>(class: &'a Definition<'t>) -> Vec<Builder<'a, 't>> {
    let of_class = [("Builder", false), ("SuperBuilder", true)].map(|(name, inherits)| {
        Some(Builder {
            class,
            annotation: annotation(class.node, name)?,
            fields: all_arguments(class),
            method: None,
            inherits,
        })
    });
    let of_members = class.members.iter().filter_map(|&member| {
        let annotation = annotation(member, "Builder")?;
        let field = |declaration| Field {
            declaration,
            declarator: declaration,
            is_static: false,
        };
        let fields = match member.kind() {
            "compact_constructor_declaration" => all_arguments(class),
            "record_declaration" => return None,
            _ => member.field("parameters")?.children().map(field).collect(),
        };
        let method = (member.kind() == "method_declaration").then(|| member.field_text("name"));
        Some(Builder {
            class,
            annotation,
            fields,
            method,
            inherits: false,
        })
    });
    of_class.into_iter().flatten().chain(of_members).collect()
}

/// Where a builder keeps a field's value. Methods that the programmer adds use the same name.
fn slot(builder: Var, field: Field<'_>) -> Expr {
    field.of(Expr::var(field.span(), builder))
}

fn is_map(field: Field<'_>) -> bool {
    let declared = field.declaration.field_text("type");
    declared
        .split('<')
        .next()
        .is_some_and(|name| name.ends_with("Map"))
}

/// With `@Singular`, the name of the method that adds one element.
fn singular(field: Field<'_>) -> Option<String> {
    const ENDINGS: &[(&str, &str)] = &[
        ("ies", "y"),
        ("sses", "ss"),
        ("uses", "us"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("children", "child"),
        ("s", ""),
    ];
    let given = option(Some(annotation(field.declaration, "Singular")?), "value");
    given.map(str::to_owned).or_else(|| {
        let cut = |(plural, one): &(&str, &str)| {
            Some(field.name().strip_suffix(plural)?.to_owned() + one)
        };
        ENDINGS.iter().find_map(cut)
    })
}
