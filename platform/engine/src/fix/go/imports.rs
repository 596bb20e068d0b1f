//! Adds and removes imports. A Go file with one too many does not compile.

use crate::fix::UNUSUAL;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;
use crate::fix::text::pattern;
use crate::syntax::Node;

pub(super) struct Import<'a> {
    pub(super) path: &'a str,
    pub(super) name: &'a str,
    pub(super) node: Node<'a>,
}

pub(super) fn all<'a>(site: &Site<'a>) -> impl Iterator<Item = Import<'a>> {
    let declarations = site
        .tree
        .root()
        .children()
        .filter(|it| it.kind() == "import_declaration");
    let specs = declarations
        .flat_map(Node::subtree)
        .filter(|it| it.kind() == "import_spec");
    specs.map(|node| {
        let path = node.field_text("path").trim_matches(['"', '`']);
        let name = node.field("name").map_or(last_name(path), Node::text);
        Import { path, name, node }
    })
}

/// The name of the standard package `path`, which is imported if the file lacks it.
pub(super) fn package(site: &Site<'_>, rewrite: &mut Rewrite, path: &str) -> Attempt<String> {
    let is_hidden = |name: &str| {
        site.scope(site.sink)
            .mentions(name)
            .any(|it| !is_qualifier(site, it))
    };
    if let Some(known) =
        all(site).find(|it| it.path == path && it.name.len() > 1 && !is_hidden(it.name))
    {
        return Ok(known.name.to_owned());
    }
    let usual = last_name(path);
    let declared = pattern(&format!(r"(?m)^(func|var|const|type) {usual}\b"));
    let is_taken = site.is_taken(usual)
        || all(site).any(|it| it.name == usual)
        || package_files(site).any(|text| declared.is_match(text));
    let name = match path.split_once('/') {
        _ if !is_taken => usual.to_owned(),
        Some((family, _)) => site.fresh_name(&format!("{family}{usual}")),
        None => site.fresh_name(&format!("std{usual}")),
    };
    let spec = if is_taken {
        format!("{name} \"{path}\"")
    } else {
        format!("\"{path}\"")
    };
    // In the order that gofmt keeps.
    let standard = Vec::from_iter(all(site).filter(|it| !it.path.contains('.')));
    let next = standard.iter().find(|it| it.path > path);
    let neighbour = next
        .or(standard.last())
        .map(|it| it.node)
        .or(all(site).next().map(|it| it.node));
    let Some(neighbour) = neighbour else {
        let clause = site.tree.root().find("package_clause").ok_or(UNUSUAL)?;
        rewrite.insert(
            site.next_line(clause).ok_or(UNUSUAL)?,
            format!("\nimport {spec}\n"),
        );
        return Ok(name);
    };
    let line = own_line(site, neighbour);
    let spec = [if line.is(neighbour) {
        spec
    } else {
        format!("import {spec}")
    }];
    match next.is_some() || standard.is_empty() {
        true => rewrite.lines_before(site, site.indent(line).map(|_| line).ok_or(UNUSUAL)?, &spec),
        false => rewrite.lines_after(site, line, &spec)?,
    }
    Ok(name)
}

/// Removes the import of `path`, if the rewrite has done away with its last use.
pub(super) fn remove_unused(site: &Site<'_>, rewrite: &mut Rewrite, path: &str) -> Attempt<()> {
    match all(site).find(|it| it.path == path && it.name.len() > 1) {
        Some(import) if !rewrite.keeps(uses(site, import.name), &format!("{}.", import.name)) => {
            rewrite.remove_lines(site, own_line(site, import.node))
        }
        _ => Ok(()),
    }
}

/// The places where the code names this package.
pub(super) fn uses<'a>(site: &Site<'a>, name: &str) -> impl Iterator<Item = Node<'a>> {
    let owners = site
        .tree
        .root()
        .subtree()
        .filter_map(|it| it.object().or(it.field("package")));
    owners.filter(move |it| it.text() == name)
}

/// The texts of the files that share the site's declarations.
pub(super) fn package_files<'a>(site: &Site<'a>) -> impl Iterator<Item = &'a str> {
    let folder = |path: &'a str| path.rsplit_once('/').map(|it| it.0);
    let own = folder(site.file.path.as_str());
    let files = site
        .files
        .iter()
        .filter(move |it| it.path.extension() == Some("go") && folder(it.path.as_str()) == own);
    files.map(|it| &*it.text)
}

fn is_qualifier<'a>(site: &Site<'a>, node: Node<'a>) -> bool {
    site.parent(node)
        .is_some_and(|it| it.kind() == "selector_expression")
}

/// The import within a list, or else its whole declaration.
fn own_line<'a>(site: &Site<'a>, spec: Node<'a>) -> Node<'a> {
    site.parent(spec)
        .filter(|it| it.kind() == "import_declaration")
        .unwrap_or(spec)
}

fn last_name(path: &str) -> &str {
    let path = path.trim_end_matches("/v2");
    path.rsplit('/').next().unwrap_or(path)
}
