//! Bound parameters, for mysqli, PDO, SQLite3, PostgreSQL, Laravel, Doctrine and WordPress.

use std::sync::LazyLock;

use regex::Regex;

use super::string;
use crate::fix::UNUSUAL;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::{Call, assigned};
use crate::fix::site::Site;
use crate::fix::sql::{self, COUNT, MIXED, Parameter, Style, UNKNOWN_DRIVER};
use crate::fix::text::{Form, pattern};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Driver {
    MySqli,
    Pdo,
    Sqlite,
    Postgres,
    /// Takes a list after the statement, as Laravel and Doctrine's DBAL do.
    Listed,
    WordPress,
    Other,
}

pub(super) fn bind<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let (name, driver) = (call.name().text(), driver(site, call)?);
    // PDO's prepared statement gets its parameters later.
    let run = match (driver, name) {
        (Driver::Pdo, "prepare") => Some(execution(site, call)?),
        _ => None,
    };
    let (query, given) = match (driver, name, &call.args[..]) {
        (Driver::MySqli, "mysqli_query", &[_, query])
        | (Driver::MySqli | Driver::Sqlite | Driver::Pdo, "query", &[query])
        | (Driver::Sqlite | Driver::Pdo, "exec", &[query])
        | (Driver::Postgres, _, &[.., query])
        | (Driver::WordPress, _, &[query, ..])
        | (Driver::Listed, _, &[query]) => (query, None),
        (Driver::Listed, _, &[query, given]) => (query, Some(given)),
        (Driver::Pdo, "prepare", &[query]) => {
            (query, run.as_ref().and_then(|it| it.args.first().copied()))
        }
        _ => return Err(UNKNOWN_DRIVER),
    };
    let is_list = |it: Node<'_>| {
        it.kind() == "array_creation_expression"
            && !it.text().contains("=>")
            && !it.text().contains("...")
    };
    if !given.is_none_or(is_list) {
        return Err(MIXED);
    }
    let existing = Vec::from_iter(given.iter().flat_map(|it| it.children()));
    let (built, place) = site.rewritable(query)?;
    let style = match driver {
        Driver::Postgres => Style::Dollar,
        Driver::WordPress => Style::Percent,
        _ => Style::Question,
    };
    let bind = if name.ends_with("Raw") {
        sql::bind_part
    } else {
        sql::bind
    };
    let statement = bind(site, &string::read(built)?, style, existing.len())?;
    let mut values = Vec::new();
    for parameter in &statement.parameters {
        values.push(match parameter {
            Parameter::Existing(index) => existing[*index].text().to_owned(),
            // These put every value into the text, in quotes.
            Parameter::Count(_) if matches!(driver, Driver::Pdo | Driver::WordPress) => {
                return Err(COUNT);
            }
            Parameter::Count(it) => string::number(it.node),
            Parameter::Value(it) | Parameter::Bare(it) if it.form == Form::Number => {
                string::number(it.node)
            }
            Parameter::Value(it) | Parameter::Bare(it) => string::code(site, it.node),
            Parameter::Text(pieces) => string::write(site, pieces, built, None),
        });
    }
    let mut rewrite = Rewrite::new(sql::NOTE);
    let mut text = string::write(site, &statement.pieces, built, None);
    if !place.is(query.unparenthesized()) {
        rewrite.replace(place, std::mem::replace(&mut text, query.text().to_owned()));
    }
    let list = format!("[{}]", values.join(", "));
    match (driver, run) {
        (Driver::Pdo | Driver::Sqlite, None) => {
            prepare(site, &mut rewrite, call, driver, &text, &values)?
        }
        (_, Some(run)) => {
            rewrite.replace(query, text);
            rewrite.replace(run.list, format!("({list})"));
        }
        (Driver::WordPress, _) => {
            let wpdb = call.receiver().ok_or(UNUSUAL)?.text();
            rewrite.replace(
                query,
                format!("{wpdb}->prepare({text}, {})", values.join(", ")),
            );
        }
        _ => {
            rewrite.splice(
                query.span().start,
                given.unwrap_or(query).span().end,
                format!("{text}, {list}"),
            );
            if driver == Driver::MySqli {
                rewrite.replace(call.name(), name.replace("query", "execute_query"));
                rewrite.add_note("`execute_query` needs PHP 8.2, and gives numeric columns as numbers, not as strings.");
            } else if driver == Driver::Postgres {
                rewrite.replace(call.name(), "pg_query_params");
            }
        }
    }
    Ok(rewrite)
}

/// Prepares the statement on lines of its own.
fn prepare<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    call: &Call<'a>,
    driver: Driver,
    text: &str,
    values: &[String],
) -> Attempt<()> {
    let statement = site.leading_statement(call.node)?;
    let name = site.fresh_name("$statement");
    let mut lines = vec![format!(
        "{name} = {}->prepare({text});",
        call.receiver().ok_or(UNUSUAL)?.text()
    )];
    let run = format!("{name}->execute([{}])", values.join(", "));
    let result = match (driver, call.name().text()) {
        (Driver::Sqlite, _) => {
            let numbered = values.iter().zip(1..);
            lines.extend(numbered.map(|(value, n)| format!("{name}->bindValue({n}, {value});")));
            format!("{name}->execute()")
        }
        _ if site.is_discarded(call.node) => run,
        (_, method) => {
            lines.push(format!("{run};"));
            if method == "exec" {
                format!("{name}->rowCount()")
            } else {
                name
            }
        }
    };
    rewrite.lines_before(site, statement, &lines);
    rewrite.replace(call.node, result);
    Ok(())
}

/// The one call that runs what `prepare` gives, where nothing else binds to it.
fn execution<'a>(site: &Site<'a>, prepare: &Call<'a>) -> Attempt<Call<'a>> {
    let parent = site.parent(prepare.node).ok_or(UNUSUAL)?;
    let Some((variable, _)) = assigned(parent) else {
        return Call::of(parent)
            .filter(|it| it.name().text() == "execute")
            .ok_or(UNUSUAL);
    };
    let next = site.statement(parent).and_then(|own| {
        site.parent(own)?
            .children()
            .find(|it| it.span().start >= own.span().end)
    });
    let calls = site
        .scope(parent)
        .subtree()
        .filter(|it| it.span().start >= parent.span().end)
        .filter_map(Call::of);
    let own = calls.filter(|it| it.receiver().is_some_and(|it| it.text() == variable.text()));
    let mut binding =
        own.filter(|it| it.name().text() == "execute" || it.name().text().starts_with("bind"));
    // In the next statement, the values are still what they were.
    let run = binding.next().filter(|it| {
        it.name().text() == "execute"
            && next.is_some_and(|next| site.leading_statement(it.node).is_ok_and(|it| it.is(next)))
    });
    let is_reused = site.assignments(variable).len() == 1 && binding.next().is_some();
    run.filter(|_| !is_reused).ok_or(MIXED)
}

fn driver<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Driver> {
    static CLASSES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(PDO|mysqli|SQLite3|mysqli_connect|Doctrine)\b\s*[($\\]"));
    let known = |class: &str| match class {
        "PDO" => Some(Driver::Pdo),
        "SQLite3" => Some(Driver::Sqlite),
        "Doctrine" => Some(Driver::Other),
        _ => Some(Driver::MySqli),
    };
    let (name, receiver) = (call.name().text(), call.receiver());
    match (name, receiver.map(Node::text)) {
        ("mysqli_query", None) => Ok(Driver::MySqli),
        ("pg_query", None) => Ok(Driver::Postgres),
        ("mysql_query", None) => Err(
            "The `mysql_` functions cannot bind parameters, and left PHP with version 7. Move to mysqli or PDO.",
        ),
        (
            "select" | "selectOne" | "insert" | "update" | "delete" | "statement",
            Some("DB" | "\\DB"),
        ) => Ok(Driver::Listed),
        (_, Some(_)) if name.ends_with("Raw") => Ok(Driver::Listed),
        ("execute_query" | "executeQuery" | "executeStatement" | "fetchOne", Some(_)) => {
            Ok(Driver::Listed)
        }
        (_, Some(_)) if name.starts_with("fetch") && name.ends_with("Associative") => {
            Ok(Driver::Listed)
        }
        ("query" | "get_results" | "get_row" | "get_var" | "get_col", Some(it))
            if it.ends_with("wpdb") =>
        {
            Ok(Driver::WordPress)
        }
        (_, Some(_)) => {
            let made = receiver.map(|it| site.assignments(it)).unwrap_or_default();
            let own = made
                .iter()
                .find_map(|it| known(&CLASSES.captures(it.text())?[1]));
            own.map_or_else(|| sql::driver(site, &CLASSES, known), Ok)
        }
        _ => Err(UNKNOWN_DRIVER),
    }
}
