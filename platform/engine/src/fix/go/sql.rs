//! Bound parameters, for `database/sql`, sqlx, pgx and GORM.

use std::sync::LazyLock;

use regex::Regex;

use super::string;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::sql::{self, COUNT, MIXED, Parameter, Style, UNKNOWN_DRIVER};
use crate::fix::text::{self, Form, pattern};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Driver {
    Postgres,
    MySql,
    Sqlite,
    /// Takes `?` for any database.
    Gorm,
    Other,
}

pub(super) fn bind<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let name = call.name().text();
    // These take a condition after the record.
    let is_finder = matches!(name, "First" | "Last" | "Take" | "Find" | "Delete");
    let is_gorms = is_finder || matches!(name, "Raw" | "Where" | "Or" | "Not" | "Having" | "Joins");
    let driver = driver(site, is_gorms)?;
    let has_context = call
        .args
        .first()
        .is_some_and(|it| it.text().ends_with("ctx") || it.text().contains("ontext"));
    let index = match (name.trim_end_matches("Context"), driver) {
        (_, Driver::Other) => return Err(UNKNOWN_DRIVER),
        (_, Driver::Gorm) if is_gorms || name == "Exec" => usize::from(is_finder),
        (_, Driver::Gorm) => return Err(UNKNOWN_DRIVER),
        ("Query" | "QueryRow" | "Exec" | "Queryx" | "QueryRowx" | "MustExec", _) => {
            usize::from(has_context || name.ends_with("Context"))
        }
        ("Get" | "Select", _) => 1 + usize::from(name.ends_with("Context")),
        _ => return Err(UNKNOWN_DRIVER),
    };
    let (&query, existing) = call
        .args
        .get(index..)
        .and_then(<[_]>::split_first)
        .ok_or(UNKNOWN_DRIVER)?;
    if is_finder && existing.is_empty() && is_key(site, query) {
        let mut rewrite = Rewrite::new(
            "The value is now bound as a parameter. Check that the primary key's column is `id`.",
        );
        rewrite.insert(query.span().start, r#""id = ?", "#);
        return Ok(rewrite);
    }
    let (built, place) = site.rewritable(query)?;
    let pieces = string::read(built)?;
    let style = if driver == Driver::Postgres {
        Style::Dollar
    } else {
        Style::Question
    };
    if text::fixed(&pieces).contains("$1") != (style == Style::Dollar && !existing.is_empty()) {
        return Err(MIXED);
    }
    let bind = if is_gorms && name != "Raw" {
        sql::bind_part
    } else {
        sql::bind
    };
    let statement = bind(site, &pieces, style, existing.len())?;
    let mut values = String::new();
    for parameter in &statement.parameters {
        values += ", ";
        values += &match parameter {
            Parameter::Existing(index) => existing[*index].text().to_owned(),
            Parameter::Count(it)
                if it.form != Form::Number && matches!(driver, Driver::MySql | Driver::Gorm) =>
            {
                return Err(COUNT);
            }
            Parameter::Text(pieces) => string::write(site, pieces),
            Parameter::Value(it) | Parameter::Bare(it) | Parameter::Count(it) => {
                it.node.text().to_owned()
            }
        };
    }
    let mut rewrite = Rewrite::new(sql::NOTE);
    rewrite.replace(place, string::write(site, &statement.pieces));
    rewrite.splice(
        query.span().end,
        existing.last().unwrap_or(&query).span().end,
        values,
    );
    Ok(rewrite)
}

/// Whether it is one value that is named as an id. GORM takes such a string for SQL, unless it is
/// all digits.
fn is_key<'a>(site: &Site<'a>, value: Node<'a>) -> bool {
    static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\bid|_id|Id|ID)(Str|Param)?\W*$"));
    let pieces = site.definition(value).and_then(string::read);
    ID.is_match(value.text()) && pieces.ok().is_none_or(|it| it.len() == 1)
}

fn driver(site: &Site<'_>, only_gorm: bool) -> Attempt<Driver> {
    static IMPORTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)^\s*(?:import\s+)?(?:\w+\s+)?"(\w+\.\w+/[\w./-]+)""#));
    sql::driver(site, &IMPORTS, |path| {
        let has = |parts: &[&str]| parts.iter().any(|part| path.contains(part));
        match () {
            () if has(&["gorm.io/gorm", "jinzhu/gorm"]) => Some(Driver::Gorm),
            () if only_gorm => None,
            () if has(&["lib/pq", "jackc/pgx"]) => Some(Driver::Postgres),
            () if has(&["go-sql-driver/mysql"]) => Some(Driver::MySql),
            () if has(&["go-sqlite", "modernc.org/sqlite"]) => Some(Driver::Sqlite),
            () => has(&["go-mssqldb", "godror", "go-ora"]).then_some(Driver::Other),
        }
    })
}
