//! Lowers templates and pages. Each becomes a top level that takes the template's context.
//!
//! Where a template embeds a programming language, `embedded` blanks the markup out and that
//! language's lowering reads the rest. The others have a few constructs that matter, which `markup`
//! finds.

mod blade;
mod directives;
pub(super) mod embedded;
pub(super) mod freemarker;
mod handlers;
mod indented;
pub(super) mod mapper;
pub(super) mod markup;
pub(super) mod smarty;

use std::sync::LazyLock;

use regex::Regex;

use crate::ir::Span;
use crate::syntax::compiled;

/// The comments of a page that could hide a finding, in any template language's spelling.
pub(super) fn comments(source: &str) -> Vec<Span> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        compiled(r"(<!--|<#--|##|\{#|\{\{!-*|\{\{--|<%#|<%--|//-?)\s*goosy:ignore.*")
    });
    COMMENT
        .find_iter(source)
        .map(|found| Span {
            start: found.start() as u32,
            end: found.end() as u32,
        })
        .collect()
}
