//! Tells an `eval` that reads data from one that is meant to run code.

use std::sync::LazyLock;

use regex::Regex;

use super::refusal::{Attempt, Refusal};
use super::shape::Call;
use super::site::Site;
use super::text::{self, Reader, pattern};

const RUNS_CODE: Refusal = "This seems meant to run code, and not just to read a value, so a reader \
    of data would break it. Parse the small language that you need, or look the operation up in a \
    fixed table.";

pub(super) fn reads_data<'a>(site: &Site<'a>, call: &Call<'a>, reader: Reader) -> Attempt<()> {
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| pattern("(?i)expr|formula|calc|math|equation|code|script|command|cmd"));
    let ("eval", &[argument]) = (call.callee.text(), &call.args[..]) else {
        return Err(RUNS_CODE);
    };
    let sources = Vec::from_iter(site.assignments(argument).into_iter().chain([argument]));
    let function = site.finding.symbol.as_deref().unwrap_or_default();
    let mut names = sources.iter().map(|it| it.text()).chain([function]);
    let is_built = |node: &_| !reader(*node).is_ok_and(|pieces| text::fixed(&pieces).is_empty());
    let runs_code = site.is_discarded(call.node)
        || names.any(|name| CODE.is_match(&name.replace("decode", "")))
        || sources.iter().any(is_built);
    if runs_code { Err(RUNS_CODE) } else { Ok(()) }
}
