//! Data that one statement saves in a column, and that another reads back.
//!
//! Columns are told apart by name alone, and a statement's data is taken to go in any of them.

use std::sync::LazyLock;

use regex::Regex;

use super::args::Args;
use super::run::Run;
use super::taint::Move;
use super::value::{Atom, Obj, ObjKind, Value};
use crate::ir::Sym;
use crate::link::Site;
use crate::models::Classes;
use crate::syntax::compiled;

impl Run<'_> {
    /// Keeps the data that an `INSERT` or `UPDATE` is run with.
    pub(super) fn save(&mut self, statement: &Value, args: &Args<'_>) {
        let given: Value = args.all().chain([statement]).cloned().collect();
        let saved = self.deep_taints(&given).into_iter().map(|taint| {
            let lost = taint.classes - Classes::STORED;
            taint.moved(Move::Store, args.site).without(lost)
        });
        let saved = Value::unknown().with_taints(saved);
        for atom in statement.atoms().iter().filter(|_| saved.is_tainted()) {
            if let Atom::Str(text) | Atom::Text(text) = atom {
                columns(text).for_each(|column| {
                    self.store_field(any_row(), Sym::of(column), saved.clone(), false)
                });
            }
        }
    }

    /// A row of a statement's result. One that lists its columns has them by position too.
    pub(super) fn row(&mut self, statement: &Value, site: Site) -> Value {
        static SELECT: LazyLock<Regex> =
            LazyLock::new(|| compiled(r"(?i)^\s*select\s([\w\s,]+?)\sfrom\s"));
        let listed = statement.atoms().iter().find_map(|atom| match atom {
            Atom::Str(text) | Atom::Text(text) => SELECT.captures(text)?.get(1),
            _ => None,
        });
        let Some(listed) = listed else {
            return Value::unknown().or(&Atom::Object(any_row()).into());
        };
        let row = self.new_map(site);
        for (name, position) in listed
            .as_str()
            .split(',')
            .map(|name| Sym::of(name.trim()))
            .zip(0..)
        {
            let saved = self
                .load_field(any_row(), name)
                .unwrap_or_default()
                .or_unknown();
            self.store_field(row, name, saved.clone(), true);
            self.store_field(row, Sym::index(position), saved, true);
        }
        Value::unknown().or(&Atom::Object(row).into())
    }
}

fn any_row() -> Obj {
    Obj::shared(ObjKind::Row)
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
