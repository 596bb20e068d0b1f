//! Bound parameters, for Active Record and the sqlite3 and pg gems.

use std::sync::LazyLock;

use regex::Regex;

use super::string;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::sql::{self, MIXED, NOT_A_VALUE, Parameter, Style, UNKNOWN_DRIVER};
use crate::fix::text::{self, pattern};
use crate::syntax::Node;

/// How a method is given a statement's parameters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Passing {
    /// `where(text, a)`
    Following,
    /// `find_by_sql([text, a])`
    Together,
    /// `execute(sanitize_sql_array([text, a]))`
    Sanitized,
    /// `execute(text, [a])`
    Sqlite,
    /// `exec_params(text, [a])`
    Postgres,
    Unknown,
}

pub(super) fn bind<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let name = call.name().text();
    let is_connection = call
        .receiver()
        .is_some_and(|it| it.text().ends_with(".connection"));
    let passing = match name {
        "where" | "not" | "having" | "find_by" | "delete_by" | "destroy_by" => Passing::Following,
        "find_by_sql" | "count_by_sql" | "update_all" | "exists?" => Passing::Together,
        _ if is_connection => Passing::Sanitized,
        "execute" | "exec" | "query" => driver(site)?,
        _ => return Err(NOT_A_VALUE),
    };
    // The text and its parameters, which may come in one array.
    let (items, passing) = match (passing, &call.args[..]) {
        (Passing::Following | Passing::Together, [array]) if array.kind() == "array" => {
            (array.children().collect(), Passing::Following)
        }
        (Passing::Following, args)
        | (
            Passing::Together | Passing::Sanitized | Passing::Sqlite | Passing::Postgres,
            args @ [_],
        ) => (args.to_vec(), passing),
        (Passing::Unknown, _) => return Err(UNKNOWN_DRIVER),
        _ => return Err(MIXED),
    };
    let (&query, existing): (&Node<'a>, _) = items.split_first().ok_or(UNKNOWN_DRIVER)?;
    let (built, place) = site.rewritable(query)?;
    let style = if passing == Passing::Postgres {
        Style::Dollar
    } else {
        Style::Question
    };
    let is_whole =
        name.ends_with("_sql") || !matches!(passing, Passing::Following | Passing::Together);
    let bind = if is_whole { sql::bind } else { sql::bind_part };
    let statement = bind(site, &string::read(built)?, style, existing.len())?;
    let values = statement
        .parameters
        .iter()
        .map(|parameter| match parameter {
            Parameter::Existing(index) => existing[*index].text().to_owned(),
            Parameter::Count(it) => format!("Integer({})", it.node.text()),
            Parameter::Value(it) | Parameter::Bare(it) => text::operand(it.node),
            Parameter::Text(pieces) => string::write(pieces),
        });
    let values = Vec::from_iter(values).join(", ");
    let mut rewrite = Rewrite::new(sql::NOTE);
    let mut text = string::write(&statement.pieces);
    if !place.is(query.unparenthesized()) {
        rewrite.replace(place, std::mem::replace(&mut text, query.text().to_owned()));
    }
    if passing == Passing::Postgres {
        rewrite.replace(call.name(), "exec_params");
    }
    let arguments = match passing {
        Passing::Following => format!("{text}, {values}"),
        Passing::Together => format!("[{text}, {values}]"),
        Passing::Sanitized => format!("ActiveRecord::Base.sanitize_sql_array([{text}, {values}])"),
        _ => format!("{text}, [{values}]"),
    };
    rewrite.splice(
        query.span().start,
        existing.last().unwrap_or(&query).span().end,
        arguments,
    );
    Ok(rewrite)
}

fn driver(site: &Site<'_>) -> Attempt<Passing> {
    static MODULES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(SQLite3|PG|Mysql2|Sequel|ActiveRecord)(?:::|\.)"));
    sql::driver(site, &MODULES, |module| match module {
        "SQLite3" => Some(Passing::Sqlite),
        "PG" => Some(Passing::Postgres),
        _ => Some(Passing::Unknown),
    })
}
