//! A `PreparedStatement` in place of a `Statement`, and the lines that set its parameters.

use std::sync::LazyLock;

use regex::Regex;

use super::{names, string};
use crate::fix::UNUSUAL;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::{Call, assigned};
use crate::fix::site::Site;
use crate::fix::sql::{self, MIXED, NOT_A_VALUE, Parameter, Statement, Style};
use crate::fix::text::{self, pattern};
use crate::syntax::Node;

const PREPARED: &str = "java.sql.PreparedStatement";
const SHARED: Refusal = "The `Statement` is made elsewhere or runs other SQL too. Make a \
    `PreparedStatement` for this query with `prepareStatement`, put `?` for each value, and set them.";

/// For `prepareStatement`, given text with values in it.
pub(super) fn add_parameters<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    call: &Call<'a>,
) -> Attempt<()> {
    let (built, place) = site.rewritable(call.args[0])?;
    let pieces = string::read(built)?;
    let existing = text::fixed(&pieces).matches('?').count();
    let statement = sql::bind(site, &pieces, Style::Question, existing)?;
    // The lines that set the others go by their numbers.
    if !statement.parameters[..existing]
        .iter()
        .all(|it| matches!(it, Parameter::Existing(_)))
    {
        return Err(MIXED);
    }
    rewrite.replace(place, string::write_like(site, &statement.pieces, built));
    let holder = site.parent(call.node).ok_or(UNUSUAL)?;
    let (variable, _) = assigned(holder).ok_or(UNUSUAL)?;
    let lines = setters(site, variable.text(), &statement);
    if holder.kind() != "resource" {
        let statement = site
            .statement(holder)
            .filter(|it| site.parent(holder).is_some_and(|own| own.is(*it)));
        return rewrite.lines_after(site, statement.ok_or(UNUSUAL)?, &lines);
    }
    let list = site.parent(holder).ok_or(UNUSUAL)?;
    let user = list.mentions(variable.text()).nth(1);
    match user.and_then(|it| site.ancestors(it).find(|it| it.kind() == "resource")) {
        Some(user) => move_into_body(site, rewrite, user, lines, user.text()),
        None => start_body(site, rewrite, list, &lines),
    }
}

/// For a `Statement` that runs text with values in it.
pub(super) fn prepare<'a>(site: &Site<'a>, rewrite: &mut Rewrite, call: &Call<'a>) -> Attempt<()> {
    let (Some(receiver), &[query]) = (call.receiver(), &call.args[..]) else {
        return Err(SHARED);
    };
    if let Some(creation) = Call::of(receiver).filter(|it| it.name().text() == "createStatement") {
        return prepare_in_chain(site, rewrite, call, &creation);
    }
    let (declaration, creation) = creation(site, receiver)?;
    let built = site.definition(query)?;
    let statement = sql::bind(site, &string::read(built)?, Style::Question, 0)?;
    let mut text = string::write_like(site, &statement.pieces, built);
    let is_ready = built.span().end <= creation.node.span().start
        && site
            .statement(built)
            .and_then(|it| site.parent(it))
            .is_some_and(|block| block.span().contains(creation.node.span()));
    if is_ready && site.sole_definition(query).is_ok() {
        rewrite.replace(built, std::mem::replace(&mut text, query.text().to_owned()));
    } else if text::values(&statement.pieces).next().is_some() {
        return Err(NOT_A_VALUE);
    } else {
        site.take_definition(rewrite, query)?;
    }
    rewrite.replace(creation.name(), "prepareStatement");
    let comma = if creation.args.is_empty() { "" } else { ", " };
    let first = creation
        .args
        .first()
        .map_or(creation.list.span().start + 1, |it| it.span().start);
    rewrite.insert(first, format!("{text}{comma}"));
    let class = declaration.field("type").ok_or(UNUSUAL)?;
    match class.text() {
        "var" => {}
        "java.sql.Statement" => rewrite.replace(class, PREPARED),
        _ => {
            let name = names::class(site, rewrite, PREPARED);
            rewrite.replace(class, name);
            names::forget(site, rewrite, "java.sql.Statement");
        }
    }
    let lines = setters(site, receiver.text(), &statement);
    if let Some(resource) = site.parent(call.node).filter(|it| it.kind() == "resource") {
        let emptied = resource.text().replace(call.list.text(), "()");
        return move_into_body(site, rewrite, resource, lines, &emptied);
    }
    rewrite.lines_before(site, site.leading_statement(call.node)?, &lines);
    rewrite.replace(call.list, "()");
    Ok(())
}

fn prepare_in_chain<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    call: &Call<'a>,
    creation: &Call<'a>,
) -> Attempt<()> {
    let query = call.args[0];
    let (built, place) = site.rewritable(query)?;
    let statement = sql::bind(site, &string::read(built)?, Style::Question, 0)?;
    let mut text = string::write_like(site, &statement.pieces, built);
    if !place.is(query.unparenthesized()) {
        rewrite.replace(place, std::mem::replace(&mut text, query.text().to_owned()));
    }
    let options = String::from_iter(creation.args.iter().map(|it| format!(", {}", it.text())));
    let connection = creation.receiver().ok_or(UNUSUAL)?.text();
    let (class, name) = (
        names::class(site, rewrite, PREPARED),
        site.fresh_name("statement"),
    );
    let mut lines = vec![format!(
        "{class} {name} = {connection}.prepareStatement({text}{options});"
    )];
    lines.extend(setters(site, &name, &statement));
    rewrite.lines_before(site, site.leading_statement(call.node)?, &lines);
    rewrite.replace(call.node, format!("{name}.{}()", call.name().text()));
    Ok(())
}

/// The declaration of a local `Statement` and the call that makes it, if it runs nothing else.
fn creation<'a>(site: &Site<'a>, variable: Node<'a>) -> Attempt<(Node<'a>, Call<'a>)> {
    let declaration = names::declaration(site, variable)
        .filter(|it| {
            matches!(it.kind(), "local_variable_declaration" | "resource")
                && it.fields("declarator").count() < 2
        })
        .ok_or(SHARED)?;
    let is_same =
        |it: &Node<'a>| names::declaration(site, *it).is_some_and(|it| it.is(declaration));
    let mut made = Vec::new();
    for other in site
        .scope(variable)
        .mentions(variable.text())
        .filter(is_same)
    {
        let parent = site.parent(other).ok_or(UNUSUAL)?;
        let runs_nothing = |call: Call<'_>| {
            let name = call.name().text();
            let is_own = call.receiver().is_some_and(|it| it.is(other));
            name.starts_with("close")
                || is_own && (name.starts_with("get") || name.starts_with("set"))
        };
        match assigned(parent) {
            Some((name, value)) if name.is(other) => {
                made.extend((value.text() != "null").then_some(value))
            }
            _ if other.is(variable)
                || parent.kind() == "variable_declarator" && parent.field("value").is_none() => {}
            _ if parent.field_text("right") == "null" => {}
            _ if Call::of(parent)
                .or_else(|| Call::of(site.parent(parent)?))
                .is_some_and(runs_nothing) => {}
            _ => return Err(SHARED),
        }
    }
    match made[..] {
        [only] => Call::of(only)
            .filter(|it| it.name().text() == "createStatement")
            .map(|it| (declaration, it))
            .ok_or(SHARED),
        _ => Err(SHARED),
    }
}

fn setters<'a>(site: &Site<'a>, variable: &str, statement: &Statement<'a>) -> Vec<String> {
    let numbered = statement.parameters.iter().zip(1..);
    let new = numbered.filter(|(it, _)| !matches!(it, Parameter::Existing(_)));
    Vec::from_iter(new.map(|(parameter, number)| {
        let (class, value) = typed(site, parameter);
        format!("{variable}.set{class}({number}, {value});")
    }))
}

/// Parameters cannot be set among the resources of a `try`. A `ResultSet` need not be one of them,
/// since it is closed with its statement.
fn move_into_body<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    resource: Node<'a>,
    mut lines: Vec<String>,
    code: &str,
) -> Attempt<()> {
    let list = site.parent(resource).ok_or(UNUSUAL)?;
    let is_last = list.children().last().is_some_and(|it| it.is(resource));
    let statement = resource
        .field("value")
        .and_then(Node::object)
        .ok_or(UNUSUAL)?;
    if !is_last
        || !list
            .children()
            .any(|it| it.field_text("name") == statement.text())
    {
        return Err(UNUSUAL);
    }
    rewrite.remove_argument(list, resource)?;
    lines.push(format!("{code};"));
    start_body(site, rewrite, list, &lines)
}

fn start_body<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    resources: Node<'a>,
    lines: &[String],
) -> Attempt<()> {
    let first = site
        .parent(resources)
        .and_then(|it| it.field("body")?.first());
    rewrite.lines_before(site, site.leading_statement(first.ok_or(UNUSUAL)?)?, lines);
    Ok(())
}

/// The name of a new parameter's type among JDBC's setters, and its code.
pub(super) fn typed<'a>(site: &Site<'a>, parameter: &Parameter<'a>) -> (&'static str, String) {
    static WHOLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(id|count|num|number|year|page|age)\W*$"));
    match parameter {
        Parameter::Value(it) => ("String", string::as_text(site, it.node)),
        Parameter::Text(pieces) => ("String", string::write(site, pieces)),
        Parameter::Count(it) if names::is_text(site, it.node) => {
            ("Long", format!("Long.parseLong({})", it.node.text()))
        }
        Parameter::Bare(it) if names::is_text(site, it.node) => {
            match WHOLE.is_match(it.node.text()) {
                true => ("Long", format!("Long.parseLong({})", it.node.text())),
                false => (
                    "BigDecimal",
                    format!("new java.math.BigDecimal({})", it.node.text()),
                ),
            }
        }
        Parameter::Bare(it) | Parameter::Count(it) => ("Object", it.node.text().to_owned()),
        Parameter::Existing(_) => ("Object", String::new()),
    }
}
