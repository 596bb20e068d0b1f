//! The `__init__` that dataclasses, attrs and `NamedTuple` write from a class's fields.

use super::Python;
use crate::ir::{Block, Expr, ExprKind, FunctionKind, Item, Op, ParamKind, Span, Stmt, Sym, Var};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// Bases that add no field.
const PLAIN_BASES: &[&str] = &[
    "object",
    "ABC",
    "Generic",
    "Protocol",
    "NamedTuple",
    "Exception",
];

#[derive(Clone)]
pub(super) struct Field {
    name: Box<str>,
    span: Span,
    is_keyword_only: bool,
    has_default: bool,
    /// An `InitVar`, which goes to `__post_init__` and is not stored.
    is_init_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Dataclass,
    /// A private field's parameter has no underscore.
    Attrs,
    /// Fields also have positions.
    Tuple,
}

impl Python<'_> {
    /// Defines `__init__` in the body of `class`, if it is a record without one of its own.
    pub(super) fn record_constructor(
        &mut self,
        class: Node<'_>,
        decorators: &[Node<'_>],
        held: Var,
        out: &mut Block,
    ) {
        let Some((style, options)) = style_of(class, decorators) else {
            return;
        };
        let own = own_fields(class, has_option(options, "kw_only", "True"));
        let inherited = self.inherited_fields(class);
        let mut fields = inherited.clone().unwrap_or_default();
        for (field, _) in &own {
            match fields.iter_mut().find(|it| it.name == field.name) {
                Some(overridden) => *overridden = field.clone(),
                None => fields.push(field.clone()),
            }
        }
        match inherited {
            Some(_) => self
                .records
                .insert(class.field_text("name").into(), fields.clone()),
            None => self.records.remove(class.field_text("name")),
        };
        if has_method(class, "__init__") || has_option(options, "init", "False") {
            return;
        }
        self.b.share(held);
        let (head, owner) = (
            class.field("name").unwrap_or(class).span(),
            self.class.take(),
        );
        let init = self.synthesize(
            ("__init__", head),
            FunctionKind::Method,
            owner,
            |python, this| {
                let mut body = Block::new();
                let rest = inherited
                    .is_none()
                    .then(|| python.pass_rest_to_base(head, this, &mut body));
                let mut init_only = Vec::new();
                for (field, position) in fields.iter().zip(0..) {
                    let written = own.iter().find(|(it, _)| it.name == field.name);
                    let value =
                        python.field_param(field, written.map(|it| it.1), style, held, rest);
                    let place = |key| Expr::var(field.span, this).field(field.span, key);
                    if field.is_init_only {
                        init_only.push(Item::Positional(Expr::var(field.span, value)));
                        continue;
                    }
                    let keys = [
                        Some(Sym::of(&field.name)),
                        (style == Style::Tuple).then(|| Sym::index(position)),
                    ];
                    for key in keys.into_iter().flatten() {
                        body.push(Stmt::assign(place(key), Expr::var(field.span, value)));
                    }
                }
                let after = if style == Style::Attrs {
                    "__attrs_post_init__"
                } else {
                    "__post_init__"
                };
                if has_method(class, after) || bases(class).any(|it| !PLAIN_BASES.contains(&it)) {
                    let method = Expr::var(head, this).field(head, Sym::of(after));
                    body.push(Stmt::Eval(method.call(head, init_only)));
                }
                // In the order in which Python has them written.
                python
                    .b
                    .function()
                    .params
                    .sort_by_key(|param| match param.kind {
                        ParamKind::Plain => 0,
                        ParamKind::Rest | ParamKind::All => 1,
                        ParamKind::KeywordOnly => 2,
                        ParamKind::KeywordRest => 3,
                    });
                body
            },
        );
        self.class = owner;
        self.define("__init__", Span::default(), init, out);
    }

    /// Nothing where a base is from another file, and so may have any fields.
    fn inherited_fields(&self, class: Node<'_>) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for base in bases(class).filter(|base| !PLAIN_BASES.contains(base)) {
            fields.splice(..0, self.records.get(base)?.iter().cloned());
        }
        Some(fields)
    }

    /// Takes `*args` and `**kwargs` for the base's `__init__`, and gives the first.
    fn pass_rest_to_base(&mut self, span: Span, this: Var, out: &mut Block) -> Var {
        let rest = self.add_param("<args>", Span::default(), ParamKind::Rest);
        let named = self.add_param("<kwargs>", Span::default(), ParamKind::KeywordRest);
        let base = Expr::new(span, ExprKind::Super(this)).field(span, Sym::of("__init__"));
        out.push(Stmt::Eval(
            base.call(span, vec![Item::Spread(rest), Item::SpreadNamed(named)]),
        ));
        self.b.name("<args>")
    }

    /// Adds a field's parameter. With `rest` its position is not known, so it may be any of those.
    fn field_param(
        &mut self,
        field: &Field,
        written: Option<Node<'_>>,
        style: Style,
        class: Var,
        rest: Option<Var>,
    ) -> Var {
        let span = field.span;
        let kind = match field.is_keyword_only || rest.is_some() {
            true => ParamKind::KeywordOnly,
            false => ParamKind::Plain,
        };
        // Under its own name it would hide a type or factory that is called the same.
        let mut param = self.declare_param(&format!("<{}>", field.name), span, kind);
        param.name = match style {
            Style::Attrs => field.name.trim_start_matches('_').into(),
            _ => field.name.clone(),
        };
        let options = written.and_then(field_options);
        let factory = option(options, "default_factory").or(option(options, "factory"));
        let default = match (factory, option(options, "default")) {
            (Some(factory), _) => Some(self.expr(factory).call(factory.span(), Vec::new())),
            (_, Some(value)) => Some(self.expr(value)),
            _ => (field.has_default)
                .then(|| Expr::var(span, class).field(span, Sym::of(&field.name))),
        };
        param.default = match rest.filter(|_| !field.is_keyword_only) {
            Some(rest) => {
                let any = [Expr::var(span, rest).element()].into_iter().chain(default);
                Some(Expr::op(span, Op::Union, Vec::from_iter(any)))
            }
            None => default,
        };
        let declared = written.and_then(|it| it.field("type"));
        param
            .annotations
            .extend(declared.map(|it| self.annotation(it)));
        let value = self.b.local(param.local);
        self.b.function().params.push(param);
        value
    }
}

/// What kind of record a class is, with the call that gives its options.
fn style_of<'t>(class: Node<'t>, decorators: &[Node<'t>]) -> Option<(Style, Option<Node<'t>>)> {
    let decorated = decorators.iter().find_map(|&decorator| {
        let style = match decorator.field("function").unwrap_or(decorator).text() {
            "attr.s" | "attr.attrs" | "attr.dataclass" => Style::Attrs,
            name => match last_word(name) {
                "dataclass" => Style::Dataclass,
                "define" | "frozen" | "mutable" => Style::Attrs,
                _ => return None,
            },
        };
        Some((style, Some(decorator)))
    });
    decorated.or_else(|| {
        bases(class)
            .any(|it| it == "NamedTuple")
            .then_some((Style::Tuple, None))
    })
}

/// The fields that a class's body declares, each with its assignment.
fn own_fields(class: Node<'_>, mut is_keyword_only: bool) -> Vec<(Field, Node<'_>)> {
    let mut fields = Vec::new();
    for assignment in members(class)
        .filter_map(Node::first)
        .filter(|it| it.kind() == "assignment")
    {
        let (options, declared) = (
            field_options(assignment),
            type_name(assignment.field_text("type")),
        );
        is_keyword_only |= declared == "KW_ONLY";
        let is_field = !matches!(declared, "KW_ONLY" | "ClassVar")
            && (!declared.is_empty() || options.is_some())
            && !has_option(options, "init", "False");
        if let Some(name) = assignment.field("left").filter(|_| is_field) {
            let field = Field {
                name: name.text().into(),
                span: name.span(),
                is_keyword_only: option(options, "kw_only")
                    .map_or(is_keyword_only, |it| it.text() == "True"),
                has_default: assignment.field("right").is_some(),
                is_init_only: declared == "InitVar",
            };
            fields.push((field, assignment));
        }
    }
    fields
}

/// The call of `field()` or the like that a field is given.
fn field_options(assignment: Node<'_>) -> Option<Node<'_>> {
    assignment.field("right").filter(|value| {
        matches!(
            last_word(value.field_text("function")),
            "field" | "Field" | "ib" | "attrib"
        )
    })
}

fn option<'t>(call: Option<Node<'t>>, name: &str) -> Option<Node<'t>> {
    let mut arguments = call?.field("arguments")?.children();
    arguments
        .find(|it| it.field_text("name") == name)?
        .field("value")
}

fn has_option(call: Option<Node<'_>>, name: &str, value: &str) -> bool {
    option(call, name).is_some_and(|it| it.text() == value)
}

fn members(class: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    class.field("body").into_iter().flat_map(Node::children)
}

fn has_method(class: Node<'_>, name: &str) -> bool {
    members(class).any(|it| it.field("definition").unwrap_or(it).field_text("name") == name)
}

fn bases(class: Node<'_>) -> impl Iterator<Item = &str> {
    let all = class
        .field("superclasses")
        .into_iter()
        .flat_map(Node::children);
    all.filter(|base| base.kind() != "keyword_argument")
        .map(|base| type_name(base.text()))
}

/// `ClassVar` of `typing.ClassVar[int]`.
fn type_name(text: &str) -> &str {
    last_word(text.split('[').next().unwrap_or_default())
}

fn last_word(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}
