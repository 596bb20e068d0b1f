//! Functions that a library calls because of what they are named, where they are or what they take.

use super::published::is_visible;
use crate::flow::Memory;
use crate::ir::{Const, ExprKind, Function, FunctionKind, Param, Stmt};
use crate::models::{Entry, Handler, Pattern};

/// Whether the current function is one that a row without `match` describes.
pub(super) fn follows(memory: &Memory<'_>, handler: &Handler) -> bool {
    let (row, function) = (&handler.row, memory.function);
    let is_named = |(names, param): (&String, &Param)| {
        names == "_" || names.split('|').any(|name| *name == *param.name)
    };
    // A snippet lacks its imports.
    let is_plain = || {
        memory.view.is_snippet()
            && row
                .named
                .first()
                .is_some_and(|names| names.contains("request"))
    };
    handler.language == memory.file.module.language
        && (function.kind == FunctionKind::TopLevel) == row.script.is_some()
        && function.params.len() >= row.named.len()
        && row.named.iter().zip(&function.params).all(is_named)
        && (row.called.0.is_empty() || row.called.0.iter().any(|name| **name == *function.name))
        && fits(memory, row)
        && (is_plain() || has_packages(memory, handler))
}

/// Whether the current function is all that a row asks of one, besides its parameters' names.
pub(super) fn fits(memory: &Memory<'_>, row: &Entry) -> bool {
    let (function, file) = (memory.function, memory.file);
    let has = |pattern: &Option<Pattern>, text| pattern.as_ref().is_none_or(|it| it.is_match(text));
    let has_type = |(pattern, param): (&Pattern, &Param)| {
        let declared = param.annotations.first();
        declared.is_some_and(|it| pattern.is_match(it.span.text(file.text)))
    };
    function.params.len() >= row.types.len()
        && row.arity.is_none_or(|most| function.params.len() <= most)
        && (row.directive.as_ref()).is_none_or(|it| has_directive(function, it))
        && (!row.operation || memory.view.is_operation(file.path.as_str(), &function.name))
        && row.types.iter().zip(&function.params).all(has_type)
        && has(&row.function, &function.name)
        && has(&row.file, file.path.as_str())
        && has(&row.script, file.text)
        && (!row.public || is_visible(file, function))
}

/// Whether a string stands alone in a function or at a file's top level, as `"use server"` does.
fn has_directive(function: &Function, directive: &str) -> bool {
    function.body.iter().any(|stmt| {
        matches!(stmt, Stmt::Eval(expr) if matches!(&expr.kind, ExprKind::Const(Const::Str(text)) if **text == *directive))
    })
}

pub(super) fn has_packages(memory: &Memory<'_>, handler: &Handler) -> bool {
    let needs = &handler.row.needs.0;
    needs.is_empty()
        || needs
            .iter()
            .any(|package| memory.view.imports(handler.language, package))
}
