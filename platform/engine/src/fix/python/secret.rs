//! A secret, read from the environment.

use super::imports;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{secret, text};

pub(super) fn from_environment(site: &Site<'_>) -> Attempt<Rewrite> {
    let literal = secret::literal(site)?;
    // As the default of a variable, the secret goes and the variable stays.
    let alternative = site
        .parent(literal)
        .filter(|it| it.field_text("operator") == "or");
    let outer = alternative.or_else(|| site.ancestors(literal).find(|it| it.kind() == "call"));
    let variable = outer.and_then(|outer| {
        let call = Call::of(outer.field("left").unwrap_or(outer))?;
        let key = call
            .args
            .first()
            .filter(|it| it.kind() == "string" && !it.is(literal))?;
        let reads = matches!(
            &*imports::resolve(site, call.callee),
            "os.getenv" | "os.environ.get"
        );
        reads.then(|| (outer, key.text().trim_matches(['"', '\'']).to_owned()))
    });
    let (node, name) = variable.unwrap_or_else(|| (literal, secret::variable(site)));
    let mut rewrite = Rewrite::default();
    let environ = imports::name(site, &mut rewrite, "os", "environ");
    let is_bytes = literal
        .first()
        .is_some_and(|it| it.text().contains(['b', 'B']));
    let key = text::quoted(&name, text::quote_of(literal));
    let read = format!(
        "{environ}[{key}]{}",
        if is_bytes { ".encode()" } else { "" }
    );
    Ok(secret::moved(rewrite, node, &read, &name))
}
