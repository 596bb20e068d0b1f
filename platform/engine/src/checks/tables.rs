//! Stored data is untrusted only where a user can write it.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::Kind;
use crate::flow::table_field;
use crate::ir::FunctionKind;
use crate::link::{FuncId, Program};
use crate::resolve::Cell;
use crate::solve::Solved;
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
