//! Data that one statement saves in a column, and that another reads back.
//!
//! Columns are told apart by name alone, and a statement's data is taken to go in any of them.

use std::sync::LazyLock;

use regex::Regex;

use super::args::Args;
use super::transfer::Transfer;
use crate::class::Classes;
use crate::domain::{Atom, Kind, Move, Obj, Value};
use crate::ir::{Shape, Span, Sym};
use crate::syntax::compiled;

/// Keeps the data that an `INSERT` or `UPDATE` is run with.
pub(super) fn save(run: &mut Transfer<'_>, statement: &Value, args: &Args<'_>) {
    let texts = run.memory.constants(statement);
    let columns: Vec<_> = texts
        .atoms()
        .iter()
        .filter_map(Atom::text)
        .flat_map(|text| {
            let table = table_of(text);
            let both = move |it| [Sym::of(it), column_field(table, Sym::of(it))];
            columns(text).flat_map(both).chain(table)
        })
        .collect();
    if columns.is_empty() {
        return;
    }
    let memory = &mut run.memory;
    let saved = memory.data_within(&args.all().chain([statement]).cloned().collect());
    let saved = saved.map_taints(|it| {
        memory
            .trails
            .moved(it, Move::Store, args.span)
            .without(Classes::EVERY - Classes::STORED)
    });
    for column in columns.into_iter().filter(|_| saved.is_tainted()) {
        memory.store(any_row(), column, saved.clone().or_unknown(), false);
    }
}

/// A row of a statement's result. One that lists its columns has them by position too.
pub(super) fn row(run: &mut Transfer<'_>, statement: &Value, span: Span) -> Value {
    static SELECT: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"(?i)^\s*select\s([\w\s,]+?)\sfrom\s+(?:(\w+)\s*(?:$|;|\s(?:where|order|group|limit)\s))?",
        )
    });
    let Some(select) = statement
        .atoms()
        .iter()
        .find_map(|atom| SELECT.captures(atom.text()?))
    else {
        return Value::unknown().or(&any_row().into());
    };
    let memory = &mut run.memory;
    let row = memory.literal(span, Shape::Map);
    let table = select
        .get(2)
        .filter(|_| statement.atoms().len() == 1)
        .map(|it| table_field(it.as_str()));
    for (name, position) in select[1]
        .split(',')
        .map(|name| Sym::of(name.trim()))
        .zip(0..)
    {
        let fields = table.map_or([name; 2], |_| {
            [table, None].map(|it| column_field(it, name))
        });
        let saved = Value::from_iter(
            fields
                .into_iter()
                .filter_map(|it| memory.load(any_row(), it)),
        )
        .or_unknown();
        memory.store(row, name, saved.clone(), true);
        memory.store(row, Sym::index(position), saved, true);
    }
    Value::unknown().or(&row.into())
}

/// The field of [`Kind::Row`] that has all that is saved in a table.
pub(crate) fn table_field(name: &str) -> Sym {
    Sym::of(&name.to_ascii_lowercase()).and(Sym::of("<table>").0)
}

/// The field that has what is saved in a column of this table, or of one whose name is not known.
fn column_field(table: Option<Sym>, column: Sym) -> Sym {
    column.and(table.unwrap_or(Sym::ANY).0)
}

fn table_of(statement: &str) -> Option<Sym> {
    static TABLE: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r#"(?i-u)^\s*(?:(?:insert|replace)[a-z\s]*?\sinto|update)\s+[`"\[]?(?:\w+\.)?(\w+)"#,
        )
    });
    Some(table_field(&TABLE.captures(statement)?[1]))
}

fn any_row() -> Obj {
    Obj::shared(Kind::Row)
}

fn columns(statement: &str) -> impl Iterator<Item = &str> {
    static WRITES: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"(?i)^\s*(?:(?:insert|replace)\s+into\s+[^\s(]+\s*\(([^)]*)|update\s+\S+\s+set\s([\s\S]*?)(?:\swhere\s|$))",
        )
    });
    let found = WRITES
        .captures(statement)
        .and_then(|found| found.get(1).or(found.get(2)));
    let items = found.into_iter().flat_map(|list| list.as_str().split(','));
    items
        .filter_map(|item| item.split('=').next())
        .map(|name| name.trim_matches(|c: char| c.is_whitespace() || "`\"".contains(c)))
}
