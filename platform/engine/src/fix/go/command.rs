//! A program and its arguments, in place of a shell with a script.

use super::string;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::shell;
use crate::fix::site::Site;

pub(super) fn without_shell<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    if site.is_handed_on {
        return Err(shell::HANDED_ON);
    }
    let args = match (call.name().text(), &call.args[..]) {
        ("Command", args) | ("CommandContext", [_, args @ ..]) => args,
        _ => return Err(shell::RUNS_ARGUMENTS),
    };
    let script = shell::script(args)?;
    let mut rewrite = Rewrite::new(shell::NOTE);
    let pieces = string::read(site.take_definition(&mut rewrite, script)?)?;
    let words = shell::words(site, &pieces)?;
    let words = Vec::from_iter(words.iter().map(|word| string::write(site, word)));
    rewrite.splice(args[0].span().start, script.span().end, words.join(", "));
    Ok(rewrite)
}
