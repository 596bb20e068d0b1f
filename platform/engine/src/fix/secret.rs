//! Which literal holds a secret, and what to call its environment variable.

use super::refusal::{Attempt, Refusal};
use super::rewrite::Rewrite;
use super::site::{Site, numbered};
use super::text::pattern;
use crate::syntax::Node;

const NO_LITERAL: Refusal = "The secret is not a plain string that the code uses as a value.";
pub(super) const CONSTANT: Refusal = "The secret stands where the language allows only a constant. \
    Read the environment where the value is used, or in a constructor.";
const COMPARED: Refusal = "The secret is compared with something, and an unset variable would be equal \
    to missing input. Read it once at start-up, and refuse to start without it.";
/// The most of a literal that may be other than the secret, as in an address with a password.
const MAX_SURROUNDING_BYTES: usize = 200;

/// The string around the secret.
pub(super) fn literal<'a>(site: &Site<'a>) -> Attempt<Node<'a>> {
    let mut outward = std::iter::once(site.sink).chain(site.ancestors(site.sink));
    let literal = outward.find(|it| it.is_string());
    let literal = literal.ok_or(NO_LITERAL)?;
    let parent = site.parent(literal).ok_or(NO_LITERAL)?;
    let is_text = |part: Node<'_>| {
        ["string", "escape"]
            .iter()
            .any(|it| part.kind().contains(it))
    };
    let is_plain = literal.children().all(is_text)
        && literal.text().len() <= site.span.text(&site.file.text).len() + MAX_SURROUNDING_BYTES;
    // Lines of other text around it would have to move to the variable too.
    let around = literal.text().replace(site.span.text(&site.file.text), "");
    let is_plain = is_plain && (site.rule().contains("private-key") || !around.contains("\\n"));
    let is_value = !site.is_discarded(literal)
        && parent.field("key").is_none_or(|key| !key.is(literal))
        && !matches!(
            parent.kind(),
            "concatenated_string"
                | "chained_string"
                | "switch_label"
                | "jsx_attribute"
                | "literal_type"
                | "case_pattern"
        );
    (is_plain && is_value).then_some(literal).ok_or(NO_LITERAL)
}

/// A name that the project reads from the environment nowhere yet.
pub(super) fn variable(site: &Site<'_>) -> String {
    /// The shell sets these.
    const SET_ALREADY: [&str; 4] = ["PWD", "PATH", "HOME", "USER"];
    let given = site.finding.symbol.as_deref();
    let given = given.unwrap_or(site.rule().trim_start_matches("hardcoded-"));
    let (mut name, mut previous) = (String::new(), '_');
    for c in given.chars() {
        let starts_word = c.is_ascii_uppercase() && previous.is_ascii_lowercase();
        name.extend(starts_word.then_some('_'));
        name.push(if c.is_ascii_alphanumeric() {
            c.to_ascii_uppercase()
        } else {
            '_'
        });
        previous = c;
    }
    let mut name = name.trim_matches('_').to_owned();
    if SET_ALREADY.contains(&&*name) || !name.starts_with(char::is_alphabetic) {
        name.insert_str(0, "APP_");
    }
    numbered(&name, |name| {
        let read = pattern(&format!(
            r#"(?i:env|environ|environ\.get|env\.fetch)[.\[(]\s*["']?{name}\b"#
        ));
        site.files.iter().any(|file| read.is_match(&file.text))
    })
}

/// What to replace, and the variable to read there. As the default of a variable, the secret goes
/// and the variable stays.
pub(super) fn place<'a>(site: &Site<'a>, literal: Node<'a>) -> (Node<'a>, String) {
    let read = pattern(
        r#"^(?:getenv|env|\$_ENV|ENV(?:\.fetch)?|System\.getenv\(\)\.getOrDefault)[(\[]\s*["'](\w+)["']\s*(?:[)\]]\s*(?:\?:|\?\?|\|\|)|,)\s*$"#,
    );
    let with_default = site.ancestors(literal).take(3).find_map(|outer| {
        let (before, after) = outer.text().split_once(literal.text())?;
        let name = read
            .captures(before)
            .filter(|_| matches!(after.trim(), "" | ")"))?;
        Some((outer, name[1].to_owned()))
    });
    with_default.unwrap_or_else(|| (literal, variable(site)))
}

/// For a language in which an unset variable reads as empty.
pub(super) fn is_not_compared<'a>(site: &Site<'a>, literal: Node<'a>) -> Attempt<()> {
    let operator = site.parent(literal).map(|it| it.field_text("operator"));
    match operator {
        Some("==" | "===" | "!=" | "!==") => Err(COMPARED),
        _ => Ok(()),
    }
}

/// Puts `read`, which reads the environment variable `name`, in place of `node`.
pub(super) fn moved(mut rewrite: Rewrite, node: Node<'_>, read: &str, name: &str) -> Rewrite {
    rewrite.add_note(&format!(
        "The string that holds the secret becomes `{read}`. Revoke the secret, which stays in the \
         history, and set {name} to the whole string, with a new one, wherever this code runs."
    ));
    rewrite.replace(node, read);
    rewrite
}
