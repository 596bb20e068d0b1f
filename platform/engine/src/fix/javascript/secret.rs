//! A secret, read from the environment.

use super::is_typed;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::secret;
use crate::fix::site::Site;

const IN_BROWSER: Refusal = "This code may run in a browser, which has no environment and can keep no \
    secret. Move the call that needs it to a server.";

pub(super) fn from_environment(site: &Site<'_>) -> Attempt<Rewrite> {
    let literal = secret::literal(site)?;
    let is_for_node = ["require", "module", "exports", "process"]
        .iter()
        .any(|it| site.is_taken(it))
        || site
            .tree
            .root()
            .children()
            .any(|it| matches!(it.kind(), "import_statement" | "export_statement"));
    let has_page = ["window", "document"].iter().any(|it| site.is_taken(it))
        || site
            .tree
            .root()
            .subtree()
            .any(|it| it.kind().starts_with("jsx_"));
    if !is_for_node || has_page {
        return Err(IN_BROWSER);
    }
    secret::is_not_compared(site, literal)?;
    let parent = site.parent(literal).unwrap_or(literal);
    let variable = parent.field_text("left").strip_prefix("process.env.");
    let (node, name) = match (parent.field_text("operator"), variable) {
        // As the default of a variable, the secret goes and the variable stays.
        ("||" | "??", Some(name)) if !name.contains(' ') => (parent, name.to_owned()),
        _ => (literal, secret::variable(site)),
    };
    let read = format!(
        "process.env.{name}{}",
        if is_typed(site) { "!" } else { "" }
    );
    let mut rewrite = secret::moved(Rewrite::default(), node, &read, &name);
    rewrite.add_note("Unset, it is `undefined`: refuse to start without it.");
    Ok(rewrite)
}
