//! What the rewrites that keep a path inside its folder have in common.

use super::refusal::{Attempt, Refusal};
use super::rewrite::Rewrite;
use super::shape::Call;
use super::site::Site;
use super::text::{self, Piece, Pieces, Reader};
use crate::syntax::Node;

pub(super) const NO_FOLDER: Refusal =
    "The code does not show which folder the path is meant to stay in.";

/// The argument that is built on a folder, and that folder. `joined` gives the parts that a call
/// joins into a path, if it does.
pub(super) fn locate<'a>(
    site: &Site<'a>,
    args: &[Node<'a>],
    joined: fn(&Call<'a>) -> Option<Vec<Node<'a>>>,
    reader: Reader,
) -> Attempt<(Node<'a>, Vec<Piece<'a>>)> {
    let folder_of = |path| {
        let built = site.definition(path)?.unparenthesized();
        let parts = Call::of(built).and_then(|call| joined(&call));
        match parts.as_deref() {
            Some(parts @ [_, _, ..]) => joined_folder(site, parts, reader),
            Some(&[only]) => folder(site, &reader(only)?),
            _ => folder(site, &reader(built)?),
        }
    };
    let path = site.traced_among(args).ok_or(NO_FOLDER)?;
    Ok((path, folder_of(path)?))
}

/// The folder of the path that `parts` are joined into, as one string.
pub(super) fn joined_folder<'a>(
    site: &Site<'a>,
    parts: &[Node<'a>],
    reader: Reader,
) -> Attempt<Vec<Piece<'a>>> {
    let (whole, rest) = leading(site, parts, reader)?;
    let mut pieces = Vec::new();
    for part in whole.iter().map(|part| reader(*part)).chain(rest.map(Ok)) {
        pieces.push_text(if pieces.is_empty() { "" } else { "/" });
        pieces.push_all(part?);
    }
    Ok(pieces)
}

/// Of the parts that are joined into a path, those before the first untrusted one, and the folder
/// that this one starts with, as in `"notes/" + name`.
pub(super) fn leading<'a, 'p>(
    site: &Site<'a>,
    parts: &'p [Node<'a>],
    reader: Reader,
) -> Attempt<(&'p [Node<'a>], Option<Vec<Piece<'a>>>)> {
    let untrusted = parts.iter().position(|part| site.is_traced(*part));
    match untrusted.unwrap_or(parts.len().saturating_sub(1)) {
        0 => Err(NO_FOLDER),
        count => {
            repeatable(parts[..count].iter().copied())?;
            let own = site
                .definition(parts[count])
                .and_then(reader)
                .and_then(|it| folder(site, &it));
            Ok((&parts[..count], own.ok()))
        }
    }
}

/// The check names the folder a second time, so that must give the same folder.
fn repeatable<'a>(parts: impl Iterator<Item = Node<'a>>) -> Attempt<()> {
    const PURE: &str = "Getenv Join Path String TempDir abspath cwd dirname expand_path expanduser \
        get getProperty getcwd getenv gettempdir home homedir join of realpath resolve str tmpdir";
    let calls = parts
        .flat_map(Node::subtree)
        .filter(|it| it.field("arguments").is_some());
    let is_pure = |call: Call<'_>| PURE.split(' ').any(|it| it == call.name().text());
    match calls.map(Call::of).all(|call| call.is_some_and(is_pure)) {
        true => Ok(()),
        false => Err(
            "The folder comes from a call, which a check would repeat. Keep it in a variable first.",
        ),
    }
}

/// Of a path built as a string, the pieces up to the last `/` before the first untrusted one.
pub(super) fn folder<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> Attempt<Vec<Piece<'a>>> {
    let is_untrusted =
        |piece: &Piece<'a>| matches!(piece, Piece::Value(it) if site.is_traced(it.node));
    let is_value = |piece: &Piece<'a>| matches!(piece, Piece::Value(_));
    let count = pieces
        .iter()
        .position(is_untrusted)
        .or(pieces.iter().rposition(is_value));
    let mut folder = pieces[..count.unwrap_or(0)].to_vec();
    let Some(Piece::Text(last)) = folder.pop() else {
        return Err(NO_FOLDER);
    };
    folder.push_text(last.rsplit_once('/').ok_or(NO_FOLDER)?.0);
    repeatable(text::values(&folder).map(|value| value.node))?;
    if folder.is_empty() {
        Err(NO_FOLDER)
    } else {
        Ok(folder)
    }
}

/// Puts `lines` before the sink's statement. They are given the name of a variable that holds
/// `path`; where there is none, `declare` makes one, and gives its name and its declaration.
pub(super) fn guard<'a>(
    site: &Site<'a>,
    rewrite: &mut Rewrite,
    path: Node<'a>,
    declare: impl FnOnce() -> (String, String),
    lines: impl FnOnce(&str, &str) -> Vec<String>,
) -> Attempt<()> {
    let statement = site.leading_statement(site.sink)?;
    let mut all = Vec::new();
    let mut name = path.text().to_owned();
    if !path.is_variable() {
        let declaration;
        (name, declaration) = declare();
        all.push(declaration);
        rewrite.replace(path, &name);
    }
    all.extend(lines(&name, site.indent_unit(statement)));
    rewrite.lines_before(site, statement, &all);
    Ok(())
}
