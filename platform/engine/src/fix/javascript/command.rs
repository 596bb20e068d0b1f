//! `execFile` and a list of arguments in place of `exec` and a command line.

use super::{imports, semicolon, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::{Call, assigned};
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, shell};
use crate::syntax::Node;

const MODULE: &str = "child_process";

pub(super) fn without_shell<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    if site.is_handed_on {
        return Err(shell::HANDED_ON);
    }
    let command = *call.args.first().ok_or(UNUSUAL)?;
    let built = site.sole_definition(command)?.unparenthesized();
    let words = shell::words(site, &string::read(built)?)?;
    let words = Vec::from_iter(words.iter().map(|word| string::write(site, word)));
    let (program, arguments) = (&words[0], format!("[{}]", words[1..].join(", ")));
    let mut rewrite = Rewrite::new(shell::NOTE);
    if built.is(command.unparenthesized()) {
        rewrite.replace(command, format!("{program}, {arguments}"));
    } else {
        rewrite.replace(built, arguments);
        rewrite.insert(command.span().start, format!("{program}, "));
    }

    let declared = promisified(site).find(|(name, _)| name.text() == call.callee.text());
    let callee = declared.as_ref().map_or(call.callee, |(_, it)| it.args[0]);
    let safe = match function(site, callee) {
        _ if site.settings().iter().any(|(name, _)| *name == "shell") => return Err(UNUSUAL),
        Some("exec") => "execFile",
        Some("execSync") => "execFileSync",
        _ => return Err(UNUSUAL),
    };
    let Some((name, promise)) = declared else {
        let safe = in_place_of(site, &mut rewrite, callee, safe, false);
        rewrite.replace(call.name(), safe);
        return Ok(rewrite);
    };
    let twin = promisified(site).find(|(_, it)| function(site, it.args[0]) == Some(safe));
    if let Some((twin, _)) = twin {
        rewrite.replace(call.callee, twin.text());
        return Ok(rewrite);
    }
    let statement = site.statement(name).ok_or(UNUSUAL)?;
    let is_used = site.tree.root().mentions(name.text()).count() > 2;
    let new = site.fresh_name("execFileAsync");
    let owner = callee.object().map(|it| format!("{}.", it.text()));
    let safe = owner.unwrap_or_default() + &in_place_of(site, &mut rewrite, callee, safe, is_used);
    if is_used {
        let (promisify, end) = (promise.callee.text(), semicolon(site));
        let line = format!("const {new} = {promisify}({safe}){end}");
        rewrite.lines_after(site, statement, &[line])?;
    } else {
        rewrite.replace(name, &new);
        rewrite.replace(callee, safe);
    }
    rewrite.replace(call.callee, new);
    Ok(rewrite)
}

/// Each `name = promisify(function)` at the top level.
fn promisified<'a>(site: &Site<'a>) -> impl Iterator<Item = (Node<'a>, Call<'a>)> {
    let declarators = site.tree.root().children().flat_map(Node::children);
    declarators
        .filter_map(assigned)
        .filter_map(|(name, value)| {
            let call = Call::of(value)?;
            (call.name().text() == "promisify" && call.args.len() == 1).then_some((name, call))
        })
}

/// Which of the module's functions `callee` is.
fn function<'a>(site: &Site<'a>, callee: Node<'a>) -> Option<&'a str> {
    let head = callee.object().unwrap_or(callee).text();
    let binding = imports::bindings(site).find(|it| it.module == MODULE && it.name.text() == head);
    let member = || callee.member().map(Node::text);
    match binding {
        Some(binding) => binding.member.or_else(member),
        None => member().filter(|_| head.contains(MODULE)),
    }
}

/// What to write for the last name of `callee`, so that it is the function `safe`. The old name
/// goes from the import, unless it `stays` where it is or something else uses it.
fn in_place_of<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    callee: Node<'a>,
    safe: &str,
    stays: bool,
) -> String {
    let of_module = || imports::bindings(site).filter(|it| it.module == MODULE);
    let imported = of_module().find(|it| it.member == Some(safe));
    let is_shorthand = |name: &Node<'a>| {
        let parent = site.parent(*name);
        name.kind().starts_with("shorthand")
            || parent.is_some_and(|it| it.kind() == "import_specifier" && it.span() == name.span())
    };
    let old = callee.text();
    let listed = of_module().map(|it| it.name).find(|it| it.text() == old);
    match (callee.object(), imported, listed.filter(is_shorthand)) {
        (Some(_), ..) => safe.to_owned(),
        (_, Some(imported), _) => imported.name.text().to_owned(),
        (_, _, Some(listed)) if !site.is_taken(safe) => {
            match stays || site.tree.root().mentions(old).count() > 2 {
                true => rewrite.replace(listed, format!("{old}, {safe}")),
                false => rewrite.replace(listed, safe),
            }
            safe.to_owned()
        }
        _ => format!("{}.{safe}", imports::module(site, rewrite, MODULE)),
    }
}
