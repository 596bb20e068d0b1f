//! A list of arguments in place of a command line, or of a shell with a script.

use super::string;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, shell, text};

pub(super) fn without_shell<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    if site.is_handed_on {
        return Err(shell::HANDED_ON);
    }
    let mut rewrite = Rewrite::new(shell::NOTE);
    let first = *call.args.first().ok_or(UNUSUAL)?;
    let given = site.definition(first)?;
    let array =
        Some(given.field("value").unwrap_or(given)).filter(|it| it.kind() == "array_initializer");
    let is_line = array.is_none() && call.name().text() == "exec";
    let items = match array {
        Some(array) => site
            .sole_definition(first)
            .map(|_| Vec::from_iter(array.children()))?,
        None if is_line => vec![first],
        None => call.args.clone(),
    };
    let script = if is_line {
        first
    } else {
        shell::script(&items)?
    };
    let pieces = string::read(site.take_definition(&mut rewrite, script)?)?;
    // `exec` splits at blanks, and passes quotes on as they are.
    if is_line && text::fixed(&pieces).contains(['"', '\'']) {
        return Err(UNUSUAL);
    }
    let words = shell::words(site, &pieces)?;
    let words = Vec::from_iter(words.iter().map(|word| string::write(site, word))).join(", ");
    let words = if is_line {
        format!("new String[] {{{words}}}")
    } else {
        words
    };
    rewrite.splice(items[0].span().start, script.span().end, words);
    Ok(rewrite)
}
