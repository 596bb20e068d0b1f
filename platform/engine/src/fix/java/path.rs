//! A check that a path stays inside its folder.

use super::{names, string};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{containment, text};
use crate::syntax::Node;

pub(super) fn contain<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let mut rewrite = Rewrite::new(
        "A path that leads out of its folder by `..` or as an absolute path now throws \
         `SecurityException`. Catch that to answer with a 403 or 404. Links are not followed. \
         `Path.of` needs Java 11.",
    );
    let class = names::class(site, &mut rewrite, "java.nio.file.Path");
    let check = |path: &str, folder: &str, unit: &str| {
        let whole = ".toAbsolutePath().normalize()";
        vec![
            format!("if (!{class}.of({path}){whole}.startsWith({class}.of({folder}){whole})) {{"),
            format!("{unit}throw new SecurityException(\"the path leads out of its folder\");"),
            "}".to_owned(),
        ]
    };
    if let ("File" | "java.io.File", &[folder, child]) = (call.callee.text(), &call.args[..]) {
        let inside = containment::joined_folder(site, &call.args, string::read)?;
        let (name, statement) = (
            site.fresh_name("checkedPath"),
            site.leading_statement(call.node)?,
        );
        let mut lines = vec![format!(
            "String {name} = {} + \"/\" + {};",
            text::operand(folder),
            text::operand(child)
        )];
        lines.extend(check(
            &name,
            &string::write(site, &inside),
            site.indent_unit(statement),
        ));
        rewrite.lines_before(site, statement, &lines);
        rewrite.replace(call.list, format!("({name})"));
        return Ok(rewrite);
    }
    let args = Vec::from_iter(call.args.iter().copied().map(unconverted));
    let (path, folder) = containment::locate(site, &args, joined, string::read)?;
    let is_text = names::is_text(site, path) || path.kind() == "binary_expression";
    let declare = || {
        let name = site.fresh_name("checkedPath");
        let declaration = format!(
            "{} {name} = {};",
            if is_text { "String" } else { "var" },
            path.text()
        );
        (name, declaration)
    };
    containment::guard(site, &mut rewrite, path, declare, |name, unit| {
        let path = if is_text {
            name.to_owned()
        } else {
            format!("{name}.toString()")
        };
        check(&path, &string::write(site, &folder), unit)
    })?;
    Ok(rewrite)
}

/// The path of which `node` is only another form.
fn unconverted(node: Node<'_>) -> Node<'_> {
    let inner = |node: &Node<'_>| {
        [
            "toUri",
            "toURL",
            "toFile",
            "toString",
            "normalize",
            "toAbsolutePath",
        ]
        .contains(&node.field_text("name"))
    };
    let forms = std::iter::successors(Some(node), |it| it.object().filter(|_| inner(it)));
    forms.last().unwrap_or(node)
}

fn joined<'a>(call: &Call<'a>) -> Option<Vec<Node<'a>>> {
    let receiver = call.receiver()?;
    match (receiver.text().rsplit('.').next()?, call.name().text()) {
        ("Paths", "get") | ("Path", "of") => Some(call.args.clone()),
        (_, "resolve") => Some([&[receiver], &call.args[..]].concat()),
        _ => None,
    }
}
