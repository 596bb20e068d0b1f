//! Stored data is untrusted only where a user can write it.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::{Kind, Move};
use crate::flow::table_field;
use crate::ir::FunctionKind;
use crate::link::{FuncId, Program};
use crate::resolve::Cell;
use crate::solve::{Solved, Trail};
use crate::syntax::compiled;

/// Whether a function reads only tables that the project's own statements fill, with nothing of a
/// request's. A table that a class is named after may be written through that class.
pub(super) fn reads_only_trusted(
    program: &Program<'_>,
    solved: &Solved<'_>,
    function: FuncId,
) -> bool {
    static READ: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#"(?i-u)\b(?:from|join)\s+[`"]?(?:\w+\.)?(\w+)"#));
    let code = program.code(program.site_of(function));
    let query = code
        .to_ascii_lowercase()
        .find("select")
        .map_or(String::new(), |at| code[at..].to_ascii_lowercase());
    let tables = Vec::from_iter(READ.captures_iter(&query).filter_map(|it| it.get(1)));
    let is_trusted = |table: &str| {
        let insert = compiled(&format!(r#"(?i-u)\binsert\s+into\s+[`"]?{table}\b"#));
        let is_mapped = |id| {
            let (class, plain) = (program.function(id), table.replace('_', ""));
            class.kind == FunctionKind::Class
                && class.name.len() > 2
                && plain.contains(&class.name.to_ascii_lowercase())
        };
        !solved.is_written(Cell::Field(Kind::Row, table_field(table)))
            && program
                .files
                .iter()
                .any(|it| !it.is_test && insert.is_match(it.text))
            && !program.functions().any(is_mapped)
    };
    !tables.is_empty() && tables.iter().all(|it| is_trusted(it.as_str()))
}

/// Whether a flow reads a column that the record's class fills in itself with what some function
/// gives, as it does the rendered form of another column.
pub(super) fn is_computed(program: &Program<'_>, trail: &Trail) -> bool {
    static FILLED: LazyLock<Regex> = LazyLock::new(|| {
        compiled(r"(?m-u)(?:\bself\.|\$this->)(\w+) *= *([\w$>.:-]+)(\([\w$>.:, -]*\))?;?\r?$")
    });
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let words = |site| program.text(site).split(move |c| !is_word(c));
    let columns = trail.steps().filter(|it| it.kind == Move::Part);
    let Some(column) = columns
        .filter_map(|it| words(it.site).next_back())
        .next_back()
    else {
        return false;
    };
    let is_named = |id: &FuncId| {
        let class = program.function(*id);
        class.kind == FunctionKind::Class && words(trail.origin()).any(|it| *it == *class.name)
    };
    program.functions().filter(is_named).any(|class| {
        let code = program.text(program.site_of(class));
        let mut fillings = FILLED
            .captures_iter(code)
            .filter(|it| it[1] == *column)
            .peekable();
        let is_call = |it: regex::Captures<'_>| {
            let reads_itself = it[0]
                .split(|c| !is_word(c))
                .filter(|it| *it == column)
                .count()
                > 1;
            !reads_itself && (it.get(3).is_some() || code.contains(&format!("def {}", &it[2])))
        };
        fillings.peek().is_some() && fillings.all(is_call)
    })
}
