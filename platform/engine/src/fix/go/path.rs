//! A check that a path stays inside its folder.

use super::{imports, string};
use crate::fix::containment;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::syntax::Node;

const NO_ANSWER: Refusal = "This is not a handler, so what it should return for a bad path cannot be \
    told. Open the file through an `os.Root` for its folder, or refuse a name that fails `filepath.IsLocal`.";

pub(super) fn contain<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let (path, folder) = containment::locate(site, &call.args, joined, string::read)?;
    let handler = site.scope(call.node);
    let mut parameters = handler
        .field("parameters")
        .into_iter()
        .flat_map(Node::children);
    let answer =
        parameters.find_map(
            |it| match (it.field("name")?.text(), it.field_text("type")) {
                (name, "http.ResponseWriter") => Some(format!(
                    "http.Error({name}, \"forbidden\", http.StatusForbidden)"
                )),
                (name, "*gin.Context") => Some(format!("{name}.AbortWithStatus(403)")),
                _ => None,
            },
        );
    let answer = answer
        .filter(|_| handler.field("result").is_none())
        .ok_or(NO_ANSWER)?;
    let mut rewrite = Rewrite::new(
        "A path that leads out of its folder by `..` is now answered with 403. Links are not \
         followed. `IsLocal` needs Go 1.20.",
    );
    let package = imports::package(site, &mut rewrite, "path/filepath")?;
    let declare = || {
        let name = site.fresh_name("checkedPath");
        let declaration = format!("{name} := {}", path.text());
        (name, declaration)
    };
    containment::guard(site, &mut rewrite, path, declare, |name, _| {
        let [inner, error] = ["relPath", "relErr"].map(|it| site.fresh_name(it));
        let folder = string::write(site, &folder);
        vec![
            format!("{inner}, {error} := {package}.Rel({folder}, {name})"),
            format!("if {error} != nil || !{package}.IsLocal({inner}) {{"),
            format!("\t{answer}"),
            "\treturn".to_owned(),
            "}".to_owned(),
        ]
    })?;
    Ok(rewrite)
}

fn joined<'a>(call: &Call<'a>) -> Option<Vec<Node<'a>>> {
    matches!(call.callee.text(), "filepath.Join" | "path.Join").then(|| call.args.clone())
}
