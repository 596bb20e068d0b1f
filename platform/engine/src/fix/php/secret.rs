//! A secret, read from the environment.

use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::secret;
use crate::fix::site::Site;

/// Where no function may be called.
const CONSTANT: [&str; 6] = [
    "const_element",
    "property_element",
    "formal_parameters",
    "static_variable_declaration",
    "attribute",
    "enum_case",
];

pub(super) fn from_environment(site: &Site<'_>) -> Attempt<Rewrite> {
    let literal = secret::literal(site)?;
    secret::is_not_compared(site, literal)?;
    if site
        .ancestors(literal)
        .any(|it| CONSTANT.contains(&it.kind()))
    {
        return Err(secret::CONSTANT);
    }
    let (node, name) = secret::place(site, literal);
    // Laravel's own function also reads its `.env`.
    let function = if node.text().starts_with("env(") {
        "env"
    } else {
        "getenv"
    };
    let mut rewrite = secret::moved(
        Rewrite::default(),
        node,
        &format!("{function}('{name}')"),
        &name,
    );
    rewrite.add_note("Unset, it reads as empty: refuse to start without it.");
    Ok(rewrite)
}
