//! A check that a path stays inside its folder.

use super::{imports, semicolon, string};
use crate::fix::containment::{self, NO_FOLDER};
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::syntax::Node;

const NO_WAY_OUT: Refusal =
    "There is no response here to refuse with, and an exception could end the process.";

pub(super) fn contain<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let argument = *call.args.first().ok_or(NO_FOLDER)?;
    let end = semicolon(site);
    let (refusal, outcome) = match response(site) {
        Some(response) => (
            vec![
                format!("{response}.statusCode = 403{end}"),
                format!("return {response}.end(){end}"),
            ],
            "is answered with 403",
        ),
        // Its callers must expect an exception already, for a file that is missing.
        None if call.name().text().ends_with("Sync")
            || site
                .parent(call.node)
                .is_some_and(|it| it.kind() == "await_expression") =>
        {
            let message = string::quoted(site, "the path leads out of its folder");
            (vec![format!("throw new Error({message}){end}")], "throws")
        }
        None => return Err(NO_WAY_OUT),
    };
    let mut rewrite = Rewrite::new(format!(
        "A path that leads out of its folder, by `..` or as an absolute path, now {outcome}. \
         Symbolic links inside the folder are still followed."
    ));
    let path = imports::module(site, &mut rewrite, "path");
    let declare = || {
        let name = site.fresh_name("checkedPath");
        let declaration = format!("const {name} = {}{end}", argument.text());
        (name, declaration)
    };
    let folder = folder(site, argument, &path)?;
    containment::guard(site, &mut rewrite, argument, declare, |name, unit| {
        let (given, folder) = (
            format!("{path}.resolve({name})"),
            format!("{path}.resolve({folder})"),
        );
        let mut test = format!("!{given}.startsWith({folder} + {path}.sep)");
        if call.name().text().starts_with("readdir") {
            test = format!("{given} !== {folder} && {test}");
        }
        let body = refusal.iter().map(|line| format!("{unit}{line}"));
        [format!("if ({test}) {{")]
            .into_iter()
            .chain(body)
            .chain(["}".into()])
            .collect()
    })?;
    Ok(rewrite)
}

/// The arguments that `path.resolve` makes the folder of, on which `path` is built.
fn folder<'a>(site: &Site<'a>, path: Node<'a>, module: &str) -> Attempt<String> {
    let built = site.definition(path)?.unparenthesized();
    let Some(call) = Call::of(built).filter(|it| matches!(it.name().text(), "join" | "resolve"))
    else {
        return Ok(string::write(
            site,
            &containment::folder(site, &string::read(built)?)?,
        ));
    };
    let (parts, rest) = containment::leading(site, &call.args, string::read)?;
    let rest = rest.map(|it| string::write(site, &it));
    let list = Vec::from_iter(parts.iter().map(|it| it.text()).chain(rest.as_deref())).join(", ");
    // `resolve` would start anew at a part such as "/uploads", which `join` appends.
    let is_relative = |it: &Node<'_>| it.kind() == "string" && !it.text()[1..].starts_with('/');
    Ok(
        match call.name().text() == "join"
            && (rest.is_some() || !parts[1..].iter().all(is_relative))
        {
            true => format!("{module}.join({list})"),
            false => list,
        },
    )
}

/// The name of the HTTP response that the sink's handler was given.
fn response<'a>(site: &Site<'a>) -> Option<&'a str> {
    let mut lists = site
        .ancestors(site.sink)
        .filter_map(|it| it.field("parameters"));
    lists.find_map(|list| {
        let second = list.children().nth(1)?;
        Some(second.field("pattern").unwrap_or(second).text())
            .filter(|name| matches!(*name, "res" | "response"))
    })
}
