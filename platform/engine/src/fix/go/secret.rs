//! A secret, read from the environment.

use super::imports;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::secret;
use crate::fix::site::Site;

pub(super) fn from_environment(site: &Site<'_>) -> Attempt<Rewrite> {
    let literal = secret::literal(site)?;
    secret::is_not_compared(site, literal)?;
    let mut rewrite = Rewrite::default();
    if let Some(constant) = site
        .ancestors(literal)
        .find(|it| it.kind() == "const_declaration")
    {
        let name = constant.only().ok_or(secret::CONSTANT)?.field_text("name");
        let is_constant = |it| {
            site.ancestors(it)
                .any(|it| it.kind() == "const_declaration")
        };
        if site
            .tree
            .root()
            .mentions(name)
            .filter(|it| is_constant(*it))
            .count()
            > 1
        {
            return Err(secret::CONSTANT);
        }
        rewrite.replace(constant.find("const").ok_or(secret::CONSTANT)?, "var");
    }
    if site
        .parent(literal)
        .is_some_and(|it| it.kind() == "field_declaration")
    {
        return Err(secret::CONSTANT);
    }
    let name = secret::variable(site);
    let read = format!(
        "{}.Getenv(\"{name}\")",
        imports::package(site, &mut rewrite, "os")?
    );
    let mut rewrite = secret::moved(rewrite, literal, &read, &name);
    rewrite.add_note("Unset, it is empty: refuse to start without it.");
    Ok(rewrite)
}
