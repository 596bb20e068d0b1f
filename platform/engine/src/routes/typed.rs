//! What a route and a declared type leave of the data that a library gives to a parameter.

use crate::class::Classes;
use crate::domain::{Atom, Cleared, Flags, Value};
use crate::flow::{Args, Transfer};
use crate::ir::{Expr, Param, Span, Sym};
use crate::models::{Effect, Entry, How};
use crate::resolve::{Cell, Edge};

/// How the attributes start that map a part of the request to a parameter.
const MAPPING: [&str; 3] = ["MapQuery", "MapRequest", "MapUpload"];

/// What a route lets through for one of its parameters.
#[derive(PartialEq, Eq)]
pub(super) enum Part {
    /// A number, a UUID or a slug.
    Scalar,
    /// Anything but a slash.
    Segment,
}

impl Part {
    pub(super) fn of(route: &str, name: &str) -> Option<Self> {
        let has = |forms: &[&str]| {
            forms
                .iter()
                .any(|form| route.contains(&form.replace('#', name)))
        };
        match () {
            () if !route.contains(name) => None,
            () if has(&[
                "<int:#>",
                "<float:#>",
                "<uuid:#>",
                "<slug:#>",
                r"<#>\d+)",
                "<#>[0-9]+)",
                "{#:int}",
                "{#:float}",
                "{#:uuid}",
            ]) =>
            {
                Some(Self::Scalar)
            }
            () if has(&["?P<#>"]) => has(&["<#>[^/]+)"]).then_some(Self::Segment),
            () => has(&["{#}", "{#:str}", "<#>", "<str:#>", "<string:#>"]).then_some(Self::Segment),
        }
    }
}

/// What a parameter gets where the library converts `value` to its declared type.
pub(super) fn converted<'p>(
    run: &mut Transfer<'p>,
    entry: &Entry,
    value: Value,
    param: &'p Param,
) -> Value {
    let (models, text, span) = (run.memory.view.models, run.memory.file.text, param.span);
    let mut types = Value::default();
    for annotation in &param.annotations {
        let declared = run.eval(annotation);
        if names_the_user(annotation.span.text(text), declared.may(Atom::is_function)) {
            return Value::default();
        }
        types.join(&declared);
    }
    let declared = evaluate(run, &param.default).or(&types);
    let memory = &mut run.memory;
    let instances = memory.declared_values(&types.those(|atom| !atom.is_object()), span);
    let is_injection = |name| matches!(&models.rows(name).effect, Some(Effect::Flow(flow)) if flow.how == How::Inject);
    if declared.libraries().any(is_injection) {
        // An injected value travels in a list, so that its atoms are not taken for types.
        let injected = memory.any_value(&declared.those(Atom::is_object), span);
        return injected
            .or(&instances.those(Atom::is_reference))
            .or_unknown();
    }
    let constraint = memory.of_type(
        &declared
            .those(|it| matches!(it, Atom::Regex(..)))
            .or(&instances),
    );
    if constraint.is_number {
        return Value::scalar();
    }
    if instances.may(Atom::is_library) {
        return instances;
    }
    let instances =
        memory.own_instances(&instances.those(|it| !matches!(it, Atom::Regex(..))), span);
    let is_class = |it: &Expr| {
        let name = it.span.text(text).trim_start_matches(['?', '\\']);
        name.starts_with(char::is_uppercase)
    };
    let is_injected = match attribute(text, span) {
        Some(written) => !MAPPING.iter().any(|it| written.contains(it)),
        None => param.annotations.iter().any(is_class),
    };
    if entry.injects && is_injected {
        return instances.or_unknown();
    }
    // Where types are the compiler's, their constraints are checked only on request.
    let asks = param
        .annotations
        .iter()
        .any(|it| it.span.text(text).contains("Valid"));
    let is_unchecked = memory.file.traits().enforces_types && !asks;
    let value = value.map_taints(|it| constraint.applied(it));
    let value = value
        .touch_taints(|it| it.flags.set(Flags::UNVALIDATED, is_unchecked))
        .or(&instances);
    run_validators(run, &value, span);
    value
}

/// The `#[…]` that stands before the parameter at `span`.
fn attribute(text: &str, span: Span) -> Option<&str> {
    let is_of_type = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_\\?".contains(c);
    let before = text
        .get(..span.start as usize)?
        .trim_end_matches(is_of_type);
    before.strip_suffix(']')?.rsplit("#[").next()
}

/// Goes on as if the methods that check the fields of an instance's class had passed them.
fn run_validators(run: &mut Transfer<'_>, data: &Value, span: Span) {
    let view = run.memory.view;
    for instance in data.objects() {
        for method in run.memory.methods_of(instance.kind).closures() {
            let field = |role: &Atom| match role {
                Atom::Entry(entry, Some(field)) if view.models.handler(*entry).row.validator => {
                    Some(Sym::of(field))
                }
                _ => None,
            };
            for name in view
                .read(Cell::Entry(method.id))
                .into_iter()
                .flat_map(Value::atoms)
                .filter_map(field)
            {
                run.ledger.edges.push((method.id, Edge::Mentions));
                let given = run.memory.field(data, name, span);
                let args = Args::new(span, [given.clone()]);
                let passed = run.maybe(|run| run.call_value(&Atom::Func(method).into(), &args));
                let left = run.memory.data_within(&passed);
                let left = left
                    .taints()
                    .iter()
                    .fold(Classes::NONE, |all, it| all | it.classes);
                run.assume(&Cleared::of(
                    &given,
                    Classes::ALL - left,
                    &run.memory.trails,
                ));
            }
        }
    }
}

/// Whether an annotation such as `@CurrentUser` has the framework supply who is signed in. One of
/// the project's classes must be named as a user: an `AuthenticationRequest` is input.
fn names_the_user(annotation: &str, is_class: bool) -> bool {
    let name = annotation.trim_start_matches('@');
    let starts = [
        "Current",
        "Authenticat",
        "AuthUser",
        "LoggedIn",
        "SessionAttribute",
    ];
    starts.iter().any(|start| name.starts_with(start))
        && (!is_class
            || ["User", "Principal", "Account", "Authentication"]
                .iter()
                .any(|end| name.ends_with(end)))
}

pub(super) fn evaluate<'p>(
    run: &mut Transfer<'p>,
    exprs: impl IntoIterator<Item = &'p Expr>,
) -> Value {
    exprs.into_iter().map(|expr| run.eval(expr)).collect()
}
