//! A check that a path stays inside its folder.

use super::{imports, string};
use crate::fix::containment::{self, NO_FOLDER};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::syntax::Node;

pub(super) fn contain<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let candidates = call
        .args
        .iter()
        .take(2)
        .copied()
        .chain(call.callee.field("object"));
    let mut found = candidates.filter_map(|path| Some((path, folder(site, path).ok()?)));
    let Some(first) = found.next() else {
        return Err(call
            .args
            .first()
            .and_then(|it| folder(site, *it).err())
            .unwrap_or(NO_FOLDER));
    };
    let is_traced =
        |(path, _): &(Node<'a>, _)| site.definition(*path).is_ok_and(|it| site.is_traced(it));
    let (path, folder) = if is_traced(&first) {
        first
    } else {
        found.find(is_traced).unwrap_or(first)
    };

    let mut rewrite = Rewrite::new(
        "A path that leads out of its folder, by `..`, as an absolute path or through a link, now \
         raises `PermissionError`. Catch that to answer with a 403 or 404.",
    );
    let class = imports::name(site, &mut rewrite, "pathlib", "Path");
    let declare = || {
        let name = site.fresh_name("checked_path");
        let declaration = format!("{name} = {}", path.unparenthesized().text());
        (name, declaration)
    };
    containment::guard(site, &mut rewrite, path, declare, |name, unit| {
        vec![
            format!(
                "if not {class}({name}).resolve().is_relative_to({class}({folder}).resolve()):"
            ),
            format!("{unit}raise PermissionError(\"the path leads out of its folder\")"),
        ]
    })?;
    Ok(rewrite)
}

/// The arguments that make a `Path` of the folder that `path` is built on.
fn folder<'a>(site: &Site<'a>, path: Node<'a>) -> Attempt<String> {
    let built = site.definition(path)?.unparenthesized();
    let parts = match Call::of(built).map(|call| (imports::resolve(site, call.callee), call)) {
        Some((name, call))
            if name == "os.path.join" || name == "pathlib.Path" && call.args.len() > 1 =>
        {
            call.args
        }
        Some((name, call))
            if ["abspath", "realpath", "normpath", ".Path"]
                .iter()
                .any(|it| name.ends_with(it)) =>
        {
            let inner = call.args.first().filter(|it| it.text() != path.text());
            return folder(site, *inner.ok_or(NO_FOLDER)?);
        }
        _ if built.field_text("operator") == "/" => built.operands(),
        _ => {
            return Ok(string::write(
                &containment::folder(site, &string::read(built)?)?,
                built,
            ));
        }
    };
    let (parts, rest) = containment::leading(site, &parts, string::read)?;
    let parts = parts.iter().map(|it| it.text().to_owned());
    Ok(Vec::from_iter(parts.chain(rest.map(|it| string::write(&it, built)))).join(", "))
}
