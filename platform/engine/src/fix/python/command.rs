//! A list of arguments in place of a shell's command line, or else quoting for the shell.

use super::{imports, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, shell};
use crate::syntax::Node;

pub(super) fn without_shell<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    if site.is_handed_on || call.name().text() == "create_subprocess_shell" {
        return quote(site, site.traced_among(&call.args).ok_or(UNUSUAL)?);
    }
    let keyword = call.keyword("args").and_then(|it| it.field("value"));
    let command = call.args.first().copied().or(keyword).ok_or(UNUSUAL)?;
    let built = site.sole_definition(command)?.unparenthesized();
    let words = shell::words(site, &string::read(built)?)?;
    let words = Vec::from_iter(words.iter().map(|word| string::write(word, built)));
    let mut rewrite = Rewrite::new(shell::NOTE);
    rewrite.replace(built, format!("[{}]", words.join(", ")));

    if let Some(shell) = call
        .keyword("shell")
        .filter(|_| call.keyword("executable").is_none())
    {
        rewrite.remove_argument(call.list, shell)?;
        return Ok(rewrite);
    }
    let is_alone = call.list.children().count() == 1;
    let reading = site.ancestors(call.node).nth(1).and_then(Call::of);
    let reading = reading.filter(|it| it.name().text() == "read" && it.args.is_empty());
    match (&*imports::resolve(site, call.callee), reading) {
        ("os.system", _) if is_alone => {
            let function = imports::name(site, &mut rewrite, "subprocess", "call");
            rewrite.replace(call.callee, function);
            if !site.is_discarded(call.node) {
                rewrite.add_note(
                    "The result is now the exit code, not a wait status; 0 still means success.",
                );
            }
        }
        ("os.popen", Some(reading)) if is_alone => {
            let run = imports::name(site, &mut rewrite, "subprocess", "run");
            let module = run.strip_suffix(".run").ok_or(UNUSUAL)?;
            rewrite.append(site, call.list, &format!("stdout={module}.PIPE, text=True"));
            rewrite.splice(call.node.span().end, reading.node.span().end, ".stdout");
            rewrite.replace(call.callee, run);
        }
        ("subprocess.getoutput", _) if is_alone => {
            let module = call.callee.field("object").ok_or(UNUSUAL)?.text();
            rewrite.replace(call.name(), "run");
            let options = format!("stdout={module}.PIPE, stderr={module}.STDOUT, text=True");
            rewrite.append(site, call.list, &options);
            rewrite.insert(call.node.span().end, r#".stdout.removesuffix("\n")"#);
        }
        _ => return Err(UNUSUAL),
    }
    Ok(rewrite)
}

fn quote<'a>(site: &Site<'a>, command: Node<'a>) -> Attempt<Rewrite> {
    let (built, place) = site.rewritable(command)?;
    let pieces = shell::quotable(site, &string::read(built)?)?;
    let mut rewrite = Rewrite::new(shell::QUOTED_NOTE);
    rewrite.add_note("This quoting does not hold in the shells of Windows.");
    let quote = imports::name(site, &mut rewrite, "shlex", "quote");
    rewrite.replace(place, string::write_through(&pieces, built, Some(&quote)));
    Ok(rewrite)
}
