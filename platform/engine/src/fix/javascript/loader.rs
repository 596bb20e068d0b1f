//! `JSON.parse` in place of readers that can run code.

use crate::fix::evaluation;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

pub(super) fn parse_for_eval<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    evaluation::reads_data(site, call, super::string::read)?;
    let mut rewrite = Rewrite::new(
        "`JSON.parse` reads the same numbers and JSON, and throws `SyntaxError` for anything else, \
         arithmetic and the empty string included.",
    );
    rewrite.replace(call.callee, "JSON.parse");
    Ok(rewrite)
}

/// node-serialize writes JSON, with functions as marked strings.
pub(super) fn parse_for_unserialize(call: &Call<'_>) -> Attempt<Rewrite> {
    if call.name().text() != "unserialize" || call.args.len() != 1 {
        return Err("This format is not JSON, so its writers would have to change too.");
    }
    let mut rewrite = Rewrite::new(
        "`JSON.parse` reads the same data, and leaves a serialized function as a string.",
    );
    rewrite.replace(call.callee, "JSON.parse");
    Ok(rewrite)
}
