//! Bound parameters, for node-postgres, MySQL's and SQLite's drivers, Sequelize and Knex.

use std::sync::LazyLock;

use regex::Regex;

use super::{builder, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::sql::{self, MIXED, Parameter, Style, UNKNOWN_DRIVER};
use crate::fix::text::{self, pattern};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Driver {
    Postgres,
    MySql,
    /// Takes parameters with the statement.
    Sqlite,
    /// Takes them when a prepared statement is run.
    PreparingSqlite,
    Sequelize,
    Knex,
    Other,
}

pub(super) fn bind<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let name = call.name().text();
    let uses = |package| site.files.iter().any(|file| file.text.contains(package));
    let driver = match name {
        _ if builder::has_tag(site, call) => return builder::into_tag(site, call),
        "where" | "andWhere" | "orWhere" | "having" | "andHaving" | "orHaving"
            if uses("typeorm") =>
        {
            return builder::bind_by_name(site, call);
        }
        _ if (name == "raw" || name.ends_with("Raw")) && uses("knex") => Driver::Knex,
        _ => driver(site)?,
    };
    let (&query, rest) = call.args.split_first().ok_or(UNKNOWN_DRIVER)?;
    let run = site.ancestors(call.node).nth(1).and_then(Call::of);
    let run = run.filter(|it| matches!(it.name().text(), "run" | "get" | "all" | "iterate"));
    let (given, existing) = match (driver, name, rest.first(), &run) {
        (Driver::Knex, _, Some(given), _) if given.kind() != "array" => return Err(MIXED),
        (Driver::PreparingSqlite, "prepare", None, Some(run)) => (None, run.args.clone()),
        (Driver::Postgres | Driver::MySql, "query" | "execute", given, _)
        | (Driver::Knex, _, given, _)
        | (Driver::Sqlite, "run" | "get" | "all" | "each", given, _) => {
            let given = given.copied().filter(|it| it.kind() == "array");
            (
                given,
                Vec::from_iter(given.iter().flat_map(|it| it.children())),
            )
        }
        (Driver::Sequelize, "query", ..) => (None, Vec::new()),
        _ => return Err(UNKNOWN_DRIVER),
    };
    let built = site.sole_definition(query)?.unparenthesized();
    let pieces = string::read(built)?;
    let is_numbered = text::fixed(&pieces).contains("$1");
    if existing.iter().any(|it| it.kind() == "spread_element") || is_numbered && existing.is_empty()
    {
        return Err(MIXED);
    }
    let style = if driver == Driver::Postgres {
        Style::Dollar
    } else {
        Style::Question
    };
    let bind = match driver {
        Driver::Knex => sql::bind_part,
        _ => sql::bind,
    };
    let statement = bind(site, &pieces, style, existing.len())?;
    let mut rewrite = Rewrite::new(sql::NOTE);
    rewrite.replace(built, string::write(site, &statement.pieces));

    let parameters = statement
        .parameters
        .iter()
        .map(|parameter| match parameter {
            Parameter::Existing(index) => existing[*index].text().to_owned(),
            Parameter::Count(value) => format!("Number({})", value.node.text()),
            // MySQL's drivers would expand an object or an array from the request into SQL.
            Parameter::Value(value) | Parameter::Bare(value)
                if matches!(driver, Driver::MySql | Driver::Sequelize | Driver::Knex) =>
            {
                format!("String({})", value.node.text())
            }
            Parameter::Value(value) | Parameter::Bare(value) => value.node.text().to_owned(),
            Parameter::Text(pieces) => string::write(site, pieces),
        });
    let parameters = Vec::from_iter(parameters).join(", ");
    let mut after_query = |text: String| rewrite.insert(query.span().end, format!(", {text}"));
    let has_own = |options: Node<'_>| {
        ["replacements", "bind", "..."]
            .iter()
            .any(|it| options.text().contains(it))
    };
    match (driver, given, rest.first(), run) {
        (Driver::PreparingSqlite, _, _, Some(run)) => {
            rewrite.replace(run.list, format!("({parameters})"))
        }
        (Driver::Sequelize, _, None, _) => {
            after_query(format!("{{ replacements: [{parameters}] }}"))
        }
        (Driver::Sequelize, _, Some(&options), _)
            if options.kind() == "object" && !has_own(options) =>
        {
            rewrite.append(site, options, &format!("replacements: [{parameters}]"));
        }
        (Driver::Sequelize, ..) => return Err(MIXED),
        (_, Some(given), ..) => rewrite.replace(given, format!("[{parameters}]")),
        _ => after_query(format!("[{parameters}]")),
    }
    Ok(rewrite)
}

fn driver(site: &Site<'_>) -> Attempt<Driver> {
    static IMPORTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:require\(|from)\s*["']([\w:/@-]+)["']"#));
    sql::driver(site, &IMPORTS, |module| match module {
        "pg" | "pg-promise" | "@electric-sql/pglite" => Some(Driver::Postgres),
        "@neondatabase/serverless" | "@vercel/postgres" => Some(Driver::Postgres),
        "mysql" | "mysql2" | "mysql2/promise" | "mariadb" => Some(Driver::MySql),
        "sqlite3" | "sqlite" => Some(Driver::Sqlite),
        "better-sqlite3" | "node:sqlite" => Some(Driver::PreparingSqlite),
        "sequelize" => Some(Driver::Sequelize),
        "knex" | "typeorm" | "mssql" | "oracledb" | "postgres" | "@prisma/client" => {
            Some(Driver::Other)
        }
        _ => None,
    })
}
