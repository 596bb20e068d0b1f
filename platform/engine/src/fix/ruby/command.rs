//! A list of arguments where a method takes one, and else quoting for the shell.

use super::{require, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, shell};
use crate::syntax::Node;

pub(super) fn separate_arguments(site: &Site<'_>) -> Attempt<Rewrite> {
    if site.sink.kind() == "subshell" {
        return quote(site, site.sink, site.sink, '`');
    }
    let call = site.call()?;
    if site.is_handed_on {
        let (built, place) = site.rewritable(site.traced_among(&call.args).ok_or(UNUSUAL)?)?;
        return quote(site, built, place, '"');
    }
    let args = Vec::from_iter(call.args.iter().copied().filter(|it| it.kind() != "pair"));
    let (first, script) = match (call.name().text(), &args[..]) {
        ("open", _) => {
            return Err(
                "`open` runs a name that starts with `|` as a command. Use `File.open` or `URI.open`.",
            );
        }
        ("popen", &[line, ..]) | (_, &[line]) => (line, line),
        _ => (*args.first().ok_or(UNUSUAL)?, shell::script(&args)?),
    };
    let mut rewrite = Rewrite::new(shell::NOTE);
    let words = shell::words(site, &string::read(site.definition(script)?)?);
    // Alone, a word is taken for a command line again.
    let Some(words) = words.ok().filter(|words| words.len() > 1) else {
        let (built, place) = site.rewritable(script)?;
        return quote(site, built, place, '"');
    };
    site.take_definition(&mut rewrite, script)?;
    let words = Vec::from_iter(words.iter().map(|word| string::write(word))).join(", ");
    let words = if call.name().text() == "popen" {
        format!("[{words}]")
    } else {
        words
    };
    rewrite.splice(first.span().start, script.span().end, words);
    Ok(rewrite)
}

fn quote<'a>(site: &Site<'a>, built: Node<'a>, place: Node<'a>, quote: char) -> Attempt<Rewrite> {
    let pieces = shell::quotable(site, &string::read(built)?)?;
    let content = string::content(&pieces, quote, |node| {
        format!("Shellwords.escape({})", node.text())
    });
    let mut rewrite = Rewrite::new(shell::QUOTED_NOTE);
    require(site, &mut rewrite, "shellwords");
    rewrite.replace(place, format!("{quote}{content}{quote}"));
    Ok(rewrite)
}
