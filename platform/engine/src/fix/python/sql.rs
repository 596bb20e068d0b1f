//! Bound parameters, for the DB-API's drivers, asyncpg, Django and SQLAlchemy's `text`.

use std::sync::LazyLock;

use regex::Regex;

use super::{imports, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::sql::{self, MIXED, Parameter, Style, UNKNOWN_DRIVER};
use crate::fix::text::pattern;

pub(super) fn bind<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let mut rewrite = Rewrite::new(sql::NOTE);
    let callee = imports::resolve(site, call.callee);
    let style = match call.name().text() {
        _ if callee.ends_with(".text") => Style::Named,
        "RawSQL" => Style::Percent,
        "execute" | "raw" | "fetch" | "fetchrow" | "fetchval" => driver(site)?,
        "executescript" => {
            rewrite.replace(call.name(), "execute");
            rewrite.add_note("`executescript` takes none, so `execute` is called, which leaves a change to be committed.");
            Style::Question
        }
        _ => return Err(UNKNOWN_DRIVER),
    };
    let (query, given, existing) = match call.args[..] {
        _ if call.list.children().count() > call.args.len() => return Err(MIXED),
        [query, ref existing @ ..] if style == Style::Dollar => (query, None, existing.to_vec()),
        [query] => (query, None, Vec::new()),
        [query, given] if matches!(given.kind(), "tuple" | "list") => {
            (query, Some(given), given.children().collect())
        }
        _ => return Err(MIXED),
    };
    let bind = match style == Style::Named || call.name().text() == "RawSQL" {
        true => sql::bind_part,
        false => sql::bind,
    };
    let built = site.sole_definition(query)?.unparenthesized();
    let statement = bind(site, &string::read(built)?, style, existing.len())?;
    rewrite.replace(built, string::write(&statement.pieces, built));

    let parameters = statement
        .parameters
        .iter()
        .map(|parameter| match parameter {
            Parameter::Existing(index) => existing[*index].text().to_owned(),
            // asyncpg takes no text for a number.
            Parameter::Bare(value) if style == Style::Dollar => {
                format!("int({})", value.node.text())
            }
            Parameter::Value(value) | Parameter::Bare(value) => value.node.text().to_owned(),
            Parameter::Count(value) => format!("int({})", value.node.text()),
            Parameter::Text(pieces) => string::write(pieces, built),
        });
    if style == Style::Named {
        let named = parameters
            .zip(sql::names(site))
            .map(|(value, name)| format!("{name}={value}"));
        let named = Vec::from_iter(named).join(", ");
        rewrite.insert(call.node.span().end, format!(".bindparams({named})"));
        return Ok(rewrite);
    }
    if style == Style::Dollar {
        let new = Vec::from_iter(parameters.skip(existing.len()));
        rewrite.append(site, call.list, &new.join(", "));
        return Ok(rewrite);
    }
    let tuple = match &Vec::from_iter(parameters)[..] {
        [only] => format!("({only},)"),
        several => format!("({})", several.join(", ")),
    };
    match given {
        Some(given) => rewrite.replace(given, tuple),
        None => rewrite.append(site, call.list, &tuple),
    }
    Ok(rewrite)
}

fn driver(site: &Site<'_>) -> Attempt<Style> {
    static IMPORTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\s*(?:from|import)\s+([\w.]+(?:,\s*[\w.]+)*)"));
    let style = sql::driver(site, &IMPORTS, |module| match module.split('.').next()? {
        "sqlite3" | "aiosqlite" | "pyodbc" | "duckdb" => Some(Some(Style::Question)),
        "psycopg" | "psycopg2" | "aiopg" | "pymysql" | "MySQLdb" | "mysql" | "aiomysql"
        | "pymssql" | "flask_mysqldb" => Some(Some(Style::Percent)),
        "django" if module.starts_with("django.db") => Some(Some(Style::Percent)),
        "asyncpg" => Some(Some(Style::Dollar)),
        // These take their parameters in other ways.
        "sqlalchemy" | "flask_sqlalchemy" | "sqlmodel" | "databases" | "oracledb" | "cx_Oracle" => {
            Some(None)
        }
        _ => None,
    });
    style?.ok_or(UNKNOWN_DRIVER)
}
