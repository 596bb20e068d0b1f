//! What a published package must not do with its callers' values.

use std::sync::LazyLock;

use regex::Regex;

use crate::class::Classes;
use crate::domain::{Flags, Move, Taint};
use crate::link::Program;
use crate::models::Sink;
use crate::solve::Trail;
use crate::syntax::compiled;

/// A package with this many entry points is an application, whatever its manifest says.
pub(super) const APPLICATION_ENTRIES: usize = 5;

/// How many calls down from a public function its parameters are followed.
pub(super) const CALLS: usize = 4;

/// Whether a caller who passes only data is harmed here. One who passes a command means it to be run.
pub(super) fn is_flaw(
    program: &Program<'_>,
    sink: &Sink,
    taint: &Taint,
    is_field: bool,
    trail: &Trail,
) -> bool {
    static IS_TO_RUN: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(?i-u)(cmd|command(_?line)?|code|script|expr(ession)?|source|src|program|exec(utable)?",
            r"|bin(ary)?|shell|arg[sv]|arguments|flags|template|body|stmt|statement|editor|pager)s?$",
        ))
    });
    let class = sink.class();
    let reads = trail
        .steps()
        .filter(|it| matches!(it.kind, Move::Source | Move::Part));
    let mut names = reads.map(|it| program.text(it.site).trim_end_matches([']', '"', '\'']));
    let is_built =
        (taint.has(Flags::BUILT) || (is_field && class == Classes::CODE)) && !sink.leading;
    class.meets(Classes::LIBRARY)
        && taint.guesses() == 0
        && match class {
            Classes::COMMAND | Classes::CODE => is_built && !names.any(|it| IS_TO_RUN.is_match(it)),
            Classes::OPTION => !names.any(|it| IS_TO_RUN.is_match(it)),
            // A loader of the language's own objects is what its callers ask for.
            Classes::DESERIALIZATION => sink.confidence.is_some(),
            _ => true,
        }
}
