//! The members that Lombok's annotations add to a class. A member that is written stays as it is.

mod builder;

use super::definition::{Definition, Field, annotation};
use super::{CONSTRUCTOR, Java, annotations, has_modifier};
use crate::ir::{Block, Expr, FunctionKind, Item, ParamKind, Span, Stmt};
use crate::lower::literal;
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// The field that `@Slf4j` and its relatives add.
pub(super) const LOGGER: &str = "log";

/// A constructor that takes these fields, and the name of any static method that calls it.
type Constructor<'t> = (Vec<Field<'t>>, Option<&'t str>);

impl Java<'_> {
    pub(super) fn lombok_members(
        &mut self,
        class: &Definition<'_>,
        out: &mut Block,
    ) -> Vec<(String, Expr)> {
        let mut members = Vec::new();
        if let Some((span, factory)) = logger(class.node) {
            let made = self
                .qualified(span, factory.split('.'))
                .call(span, Vec::new());
            members.push((LOGGER.into(), made));
        }
        for (fields, factory) in constructors(class) {
            members.push((CONSTRUCTOR.into(), self.constructor(class, &fields)));
            members.extend(factory.map(|name| (name.into(), self.factory(class, &fields, name))));
        }
        for &field in &class.fields {
            self.accessors(class, field, &mut members);
        }
        self.builders(class, &mut members, out);
        members
    }

    fn accessors(
        &mut self,
        class: &Definition<'_>,
        field: Field<'_>,
        out: &mut Vec<(String, Expr)>,
    ) {
        // What a field says overrides what its class says of all that are not static.
        let find = |names: &[&str], shorthands: &[&str]| {
            let own = names
                .iter()
                .find_map(|name| annotation(field.declaration, name));
            let mut all = names.iter().chain(shorthands).filter(|_| !field.is_static);
            own.or_else(|| all.find_map(|name| annotation(class.node, name)))
        };
        let asks = |names, shorthands| {
            find(names, shorthands).is_some_and(|it| !it.field_text("arguments").contains("NONE"))
        };
        let style = find(&["Accessors"], &[]);
        let is_fluent = option(style, "fluent") == Some("true");
        let chains = option(style, "chain").map_or(is_fluent, |chain| chain == "true");
        let (name, is_flag) = (
            unprefixed(field.name(), style),
            field.declaration.field_text("type") == "boolean",
        );
        let stem = (name.strip_prefix("is"))
            .filter(|rest| is_flag && rest.starts_with(char::is_uppercase))
            .unwrap_or(name);
        let named = |verb| match is_fluent {
            true => with_initial(name, char::to_ascii_lowercase),
            false => prefixed(verb, stem),
        };
        if asks(&["Getter"], &["Data", "Value"])
            && let name = named(if is_flag { "is" } else { "get" })
            && !class.has_method(&name, 0)
        {
            out.push((name.clone(), self.getter(class, field, &name)));
        }
        if asks(&["Setter"], &["Data"])
            && let name = named("set")
            && !class.has_method(&name, 1)
        {
            out.push((name.clone(), self.setter(class, field, &name, chains)));
        }
        if asks(&["With", "Wither"], &[])
            && let name = prefixed("with", stem)
            && !class.has_method(&name, 1)
        {
            out.push((name.clone(), self.wither(class, field, &name)));
        }
    }

    fn setter(
        &mut self,
        class: &Definition<'_>,
        field: Field<'_>,
        name: &str,
        chains: bool,
    ) -> Expr {
        let (span, owner) = (field.span(), Some(class.index));
        self.synthesize((name, span), field.accessor_kind(), owner, |java, this| {
            let value = java.field_param(field);
            let mut body = vec![Stmt::assign(class.place_of(field, this), value)];
            body.extend(chains.then(|| Stmt::Return(Expr::var(span, this))));
            body
        })
    }

    /// Makes a copy with another value for one field.
    fn wither(&mut self, class: &Definition<'_>, changed: Field<'_>, name: &str) -> Expr {
        let (span, owner) = (changed.span(), Some(class.index));
        self.synthesize((name, span), FunctionKind::Method, owner, |java, this| {
            let value = |field: Field<'_>| match field.name() == changed.name() {
                true => java.field_param(field),
                false => class.place_of(field, this),
            };
            let args = all_arguments(class)
                .into_iter()
                .map(value)
                .map(Item::Positional);
            vec![Stmt::Return(
                Expr::var(span, class.var).call(span, args.collect()),
            )]
        })
    }

    fn factory(&mut self, class: &Definition<'_>, fields: &[Field<'_>], name: &str) -> Expr {
        let span = class.node.field("name").unwrap_or(class.node).span();
        self.synthesize(
            (name, span),
            FunctionKind::Plain,
            Some(class.index),
            |java, _| {
                let args = fields
                    .iter()
                    .map(|&it| Item::Positional(java.field_param(it)));
                vec![Stmt::Return(
                    Expr::var(span, class.var).call(span, args.collect()),
                )]
            },
        )
    }

    /// Adds a parameter with a field's name and type, and reads it.
    fn field_param(&mut self, field: Field<'_>) -> Expr {
        let mut param = self.declare_param(field.name(), field.span(), ParamKind::Plain);
        param
            .annotations
            .extend(field.declared().map(|it| self.type_of(it)));
        self.b.function().params.push(param);
        self.b.read(field.span(), field.name())
    }
}

/// Where a class asks for a logger, and the method that makes it.
pub(super) fn logger(class: Node<'_>) -> Option<(Span, &'static str)> {
    const FACTORIES: &[(&str, &str)] = &[
        ("Slf4j", "org.slf4j.LoggerFactory.getLogger"),
        ("XSlf4j", "org.slf4j.LoggerFactory.getLogger"),
        ("Log", "java.util.logging.Logger.getLogger"),
        ("Log4j", "org.apache.log4j.Logger.getLogger"),
        ("Log4j2", "org.apache.logging.log4j.LogManager.getLogger"),
        ("CommonsLog", "org.apache.commons.logging.LogFactory.getLog"),
        ("JBossLog", "org.jboss.logging.Logger.getLogger"),
        (
            "Flogger",
            "com.google.common.flogger.FluentLogger.forEnclosingClass",
        ),
    ];
    let asked = |&(name, factory)| Some((annotation(class, name)?.span(), factory));
    FACTORIES.iter().find_map(asked)
}

pub(super) fn constructors<'t>(class: &Definition<'t>) -> Vec<Constructor<'t>> {
    let find = |name| annotation(class.node, name);
    let required = || {
        let is_required = |&field: &Field<'_>| {
            field.declarator.field("value").is_none()
                && (is_final(class, field) || annotation(field.declaration, "NonNull").is_some())
        };
        Vec::from_iter(class.instance_fields().filter(is_required))
    };
    let factory = |annotation, key| option(Some(annotation), key);
    let mut all = Vec::from_iter(
        [
            find("NoArgsConstructor").map(|it| (Vec::new(), factory(it, "staticName"))),
            find("RequiredArgsConstructor").map(|it| (required(), factory(it, "staticName"))),
            find("AllArgsConstructor").map(|it| (all_arguments(class), factory(it, "staticName"))),
        ]
        .into_iter()
        .flatten(),
    );
    // The others make one only for a class that has none.
    let has_own = class
        .members_of_kind("constructor_declaration")
        .next()
        .is_some()
        || class.node.kind() == "record_declaration";
    if all.is_empty() && !has_own {
        let whole = find("Value").or(find("Builder"));
        let whole = whole.map(|it| (all_arguments(class), factory(it, "staticConstructor")));
        let data = || find("Data").map(|it| (required(), factory(it, "staticConstructor")));
        all.extend(whole.or_else(data));
    }
    all
}

/// The fields that a constructor can set.
fn all_arguments<'t>(class: &Definition<'t>) -> Vec<Field<'t>> {
    let is_constant = |field: Field<'_>| {
        is_final(class, field) && field.declarator.field("value").is_some() && !has_default(field)
    };
    class
        .instance_fields()
        .filter(|&it| !is_constant(it))
        .collect()
}

fn is_final(class: &Definition<'_>, field: Field<'_>) -> bool {
    let all_are = annotation(class.node, "Value").is_some()
        || option(annotation(class.node, "FieldDefaults"), "makeFinal") == Some("true");
    has_modifier(field.declaration, "final")
        || (all_are && annotation(field.declaration, "NonFinal").is_none())
}

/// Whether it has `@Builder.Default`.
fn has_default(field: Field<'_>) -> bool {
    annotations(field.declaration).any(|it| it.field_text("name").ends_with("Default"))
}

/// The text of an annotation's argument, without quotes.
fn option<'t>(annotation: Option<Node<'t>>, key: &str) -> Option<&'t str> {
    let value = annotation?
        .field("arguments")?
        .children()
        .find_map(|argument| match argument.field("key") {
            Some(written) => argument.field("value").filter(|_| written.text() == key),
            None => (key == "value").then_some(argument),
        })?;
    Some(literal::within(
        value.text(),
        (value.kind() == "string_literal").into(),
    ))
}

/// A field's name without the prefix that `@Accessors` says it has.
fn unprefixed<'n>(name: &'n str, style: Option<Node<'_>>) -> &'n str {
    let mut prefixes = option(style, "prefix")
        .unwrap_or_default()
        .split(['{', '}', '"', ',', ' ']);
    let rest = prefixes.find_map(|prefix| name.strip_prefix(prefix).filter(|_| !prefix.is_empty()));
    rest.unwrap_or(name)
}

/// `getName` of `get` and `name`.
fn prefixed(verb: &str, name: &str) -> String {
    match verb {
        "" => name.to_owned(),
        _ => verb.to_owned() + &with_initial(name, char::to_ascii_uppercase),
    }
}

fn with_initial(name: &str, change: fn(&char) -> char) -> String {
    let mut letters = name.chars();
    letters.next().iter().map(change).chain(letters).collect()
}
