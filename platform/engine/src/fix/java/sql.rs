//! Bound parameters, for JPA, jOOQ and Spring's clients. JDBC's own are in `jdbc`.

use super::jdbc::{self, typed};
use super::{names, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::sql::{self, MIXED, Parameter, Statement, Style, UNKNOWN_DRIVER};
use crate::fix::text::{self, Piece, pattern};
use crate::syntax::Node;

pub(super) fn bind<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let mut rewrite = Rewrite::new(sql::NOTE);
    rewrite.add_note("A strict database, such as PostgreSQL, does not take text for a number or a date: give such a value its column's type.");
    let class = call.receiver().map_or("", |it| class_of(site, it));
    match call.name().text() {
        "prepareStatement" | "prepareCall" => jdbc::add_parameters(site, &mut rewrite, call)?,
        _ if pattern(r"(?i)(^|^get|\.)jdbc(template|operations)$").is_match(class) => {
            with_arguments(
                site,
                &mut rewrite,
                call,
                before_parameters(call)?,
                sql::bind,
            )?
        }
        _ if matches!(class, "DSLContext" | "DSL") => {
            with_arguments(site, &mut rewrite, call, 1, sql::bind_part)?
        }
        "sql" if class.ends_with("DatabaseClient") => with_names(site, &mut rewrite, call, "bind")?,
        "sql" => with_names(site, &mut rewrite, call, "param")?,
        "execute" | "executeQuery" | "executeUpdate" | "executeLargeUpdate" => {
            jdbc::prepare(site, &mut rewrite, call)?
        }
        "createQuery" | "createNativeQuery" | "createSQLQuery" => {
            with_names(site, &mut rewrite, call, "setParameter")?
        }
        _ => return Err(UNKNOWN_DRIVER),
    }
    Ok(rewrite)
}

/// Its declared class or, where another file declares it, its name.
fn class_of<'a>(site: &Site<'a>, receiver: Node<'a>) -> &'a str {
    let name = receiver
        .member()
        .or(receiver.field("name"))
        .unwrap_or(receiver);
    names::declaration(site, name).map_or(name.text(), |it| it.field_text("type"))
}

/// For `JdbcTemplate`, what makes the result comes between the statement and its parameters.
fn before_parameters(call: &Call<'_>) -> Attempt<usize> {
    match (call.name().text(), call.args.get(1)) {
        ("query" | "queryForObject", _) => Ok(2),
        ("queryForList", Some(second)) if second.kind() == "class_literal" => Ok(2),
        ("queryForList" | "queryForMap" | "queryForRowSet" | "update", _) => Ok(1),
        _ => Err(UNKNOWN_DRIVER),
    }
}

/// For a method that takes the parameters after its `leading` arguments.
fn with_arguments<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    call: &Call<'a>,
    leading: usize,
    bind: fn(&Site<'a>, &[Piece<'a>], Style, usize) -> Attempt<Statement<'a>>,
) -> Attempt<()> {
    let (fixed, existing) = call.args.split_at_checked(leading).ok_or(UNKNOWN_DRIVER)?;
    let is_array = |it: &Node<'a>| {
        it.kind() == "array_creation_expression"
            || it.field_text("name") == "toArray"
            || names::declaration(site, *it).is_some_and(|it| it.field_text("type").contains('['))
    };
    if call.args.iter().any(is_array) {
        return Err(MIXED);
    }
    let (built, place) = site.rewritable(fixed[0])?;
    let statement = bind(site, &string::read(built)?, Style::Question, existing.len())?;
    rewrite.replace(place, string::write_like(site, &statement.pieces, built));
    let values = statement
        .parameters
        .iter()
        .map(|parameter| match parameter {
            Parameter::Existing(index) => format!(", {}", existing[*index].text()),
            new => format!(", {}", typed(site, new).1),
        });
    let end = |nodes: &[Node<'_>]| nodes.last().map_or(0, |it| it.span().end);
    rewrite.splice(end(fixed), end(&call.args), String::from_iter(values));
    Ok(())
}

/// For a query that is given each parameter by a call of `setter`.
fn with_names<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    call: &Call<'a>,
    setter: &str,
) -> Attempt<()> {
    let (built, place) = site.rewritable(*call.args.first().ok_or(UNKNOWN_DRIVER)?)?;
    let pieces = string::read(built)?;
    if text::fixed(&pieces).contains('?') {
        return Err(MIXED);
    }
    let statement = sql::bind(site, &pieces, Style::Named, 0)?;
    rewrite.replace(place, string::write_like(site, &statement.pieces, built));
    let setters = statement.parameters.iter().zip(sql::names(site));
    let setters = setters.map(|(it, name)| format!(".{setter}(\"{name}\", {})", typed(site, it).1));
    rewrite.insert(call.node.span().end, String::from_iter(setters));
    Ok(())
}
