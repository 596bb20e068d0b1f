//! A secret, read from the environment.

use super::names;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::secret;
use crate::fix::shape::assigned;
use crate::fix::site::Site;
use crate::fix::text::pattern;

pub(super) fn from_environment(site: &Site<'_>) -> Attempt<Rewrite> {
    let literal = secret::literal(site)?;
    let field = site
        .ancestors(literal)
        .filter(|it| site.scope(*it).is(site.tree.root()))
        .find_map(assigned)
        .map(|(name, _)| regex::escape(name.text()));
    let is_needed_as_constant = field.is_some_and(|name| {
        let used = pattern(&format!(r"(@\w+\([^)]*|case [\w.]*)\b{name}\b"));
        site.files.iter().any(|file| used.is_match(&file.text))
    });
    if is_needed_as_constant
        || site
            .ancestors(literal)
            .any(|it| it.kind().starts_with("annotation"))
    {
        return Err(secret::CONSTANT);
    }
    let (node, name) = secret::place(site, literal);
    let mut rewrite = Rewrite::default();
    let objects = names::class(site, &mut rewrite, "java.util.Objects");
    let read = format!(r#"{objects}.requireNonNull(System.getenv("{name}"), "{name}")"#);
    Ok(secret::moved(rewrite, node, &read, &name))
}
