//! Whether the value of a telling name is reported, only masked, or left as it is.

use crate::files::{Syntax, Traits};
use crate::name::{self, Role};
use crate::value::{self, Shape};
use crate::{rule_ids, rules, signature};

/// What schemas, forms and settings say of a password, in the place of one.
const KEYWORDS: &[&str] = &[
    "auto",
    "boolean",
    "bytes",
    "default",
    "disabled",
    "empty",
    "enabled",
    "false",
    "hidden",
    "inherit",
    "invalid",
    "masked",
    "missing",
    "none",
    "null",
    "number",
    "optional",
    "prompt",
    "random",
    "read",
    "required",
    "string",
    "text",
    "true",
    "undefined",
    "unknown",
    "value",
    "varchar",
    "write",
];

/// Words of messages and hints, which few passphrases have.
const MESSAGE_WORDS: &[&str] = &[
    "a",
    "an",
    "and",
    "are",
    "at",
    "be",
    "can",
    "cannot",
    "characters",
    "chars",
    "de",
    "do",
    "does",
    "for",
    "from",
    "has",
    "if",
    "in",
    "invalid",
    "is",
    "length",
    "max",
    "min",
    "must",
    "new",
    "no",
    "not",
    "of",
    "on",
    "or",
    "please",
    "required",
    "should",
    "the",
    "to",
    "too",
    "was",
    "will",
    "with",
    "wrong",
];

/// The rule, which is [`rule_ids::UNREPORTED`] for what may well be harmless.
pub(crate) fn judge(
    name: &str,
    role: Role,
    value: &str,
    loose: bool,
    file: Traits,
) -> Option<&'static str> {
    let flat: String = name::words(name).collect();
    if let Some(rule) = signature::by_name(&flat, value) {
        return Some(rule);
    }
    if value.len() < 3 || !value.contains(char::is_alphanumeric) {
        return None;
    }
    let shape = match role {
        Role::Password => value::shape_as_password(value),
        _ => value::shape(value),
    };
    let is_plain = matches!(shape, Shape::Words | Shape::Prose | Shape::Placeholder);
    // `PASSWORD = "password"` and `secretKey: api-key` name a thing.
    let flat_value: String = name::words(value).collect();
    let is_label = KEYWORDS.contains(&flat_value.as_str())
        || flat.ends_with(&flat_value) && name::role(value).is_some()
        || flat_value == flat
        || (file.syntax != Syntax::Code && matches!(name, "secret" | "secretKey"));
    if shape == Shape::Reference || is_plain && is_label {
        return None;
    }
    match rule(&flat, role, shape, value).filter(|_| !is_plain || !(loose || file.sample)) {
        Some(_) if file.translation && shape != Shape::Random => Some(rule_ids::UNREPORTED),
        Some(_) if is_stand_in(name, role, value) => Some(rule_ids::UNREPORTED),
        Some(_) if file.sample => Some(rule_ids::SAMPLE),
        None if file.translation && shape == Shape::Prose => None,
        None => may_be_one(role, shape, value, loose).then_some(rule_ids::UNREPORTED),
        rule => rule,
    }
}

fn rule(name: &str, role: Role, shape: Shape, value: &str) -> Option<&'static str> {
    Some(match (role, shape) {
        (Role::SigningKey, Shape::Placeholder) => rules::PLACEHOLDER_KEY,
        (Role::SigningKey, Shape::Prose) if is_sentence(value) => return None,
        (Role::SigningKey, Shape::Words) if is_capitalised(value) => return None,
        (Role::SigningKey, _) => rules::SIGNING_KEY,
        (Role::Password, Shape::Random) => rules::PASSWORD,
        (Role::Password, Shape::Mixed) if value.len() >= 6 => rules::PASSWORD,
        (Role::Password, Shape::Words) if is_one_word(value) => rules::WEAK_PASSWORD,
        (Role::Password, Shape::Prose) if name.ends_with("passphrase") && !is_sentence(value) => {
            rules::PASSWORD
        }
        (Role::Password, Shape::Prose) if is_passphrase(value) => rules::PASSWORD,
        (Role::Token, Shape::Random) => rules::TOKEN,
        _ => return None,
    })
}

/// Whether it only stands where a secret would: the mark of a hidden one, a list of made-up names,
/// or another notation.
fn is_stand_in(name: &str, role: Role, value: &str) -> bool {
    let is_mark = |word: &str| matches!(word, "filtered" | "hidden" | "masked" | "redacted");
    let is_numbered = |part: &str| {
        let stem = part.trim_end_matches(|c: char| c.is_ascii_digit());
        stem.ends_with("key") || stem.ends_with("token")
    };
    name::words(name).next().is_some_and(|it| it == "redacted")
        || is_mark(
            &value
                .trim_matches(|c| "*-_#[]<>".contains(c))
                .to_ascii_lowercase(),
        )
        || (role == Role::Token && value.contains(',') && value.split(',').all(is_numbered))
        || value::is_notation(value)
}

/// Masking what is no secret costs little, and sending one that is cannot be undone.
fn may_be_one(role: Role, shape: Shape, value: &str, loose: bool) -> bool {
    let is_caption = value::names_a_credential(value) && is_sentence(value);
    match (role, shape) {
        (Role::Token, Shape::Mixed) => value.len() >= 12 && value::is_mixed(value),
        (Role::Token, _) => false,
        // Two capitals within a word are not how labels and settings are spelled.
        (_, Shape::Words) if loose => {
            value.contains(char::is_lowercase) && value.matches(char::is_uppercase).count() > 2
        }
        (_, Shape::Words) => value.len() >= 8 && !(is_caption && is_capitalised(value)),
        (_, Shape::Prose) => !loose && !is_caption && !value.contains(['%', '{', '<', '=']),
        (_, Shape::Placeholder) => !value::is_made_up(value) && value::is_mixed(value),
        _ => false,
    }
}

fn is_sentence(value: &str) -> bool {
    !value.starts_with(|c: char| c.is_ascii_lowercase()) || value.ends_with(['.', ':', '?'])
}

fn is_passphrase(value: &str) -> bool {
    let is_made = !is_sentence(value) && value.split(' ').count() > 2;
    value.is_ascii()
        && (is_made || value.split(' ').any(value::is_mixed))
        && !value.contains([',', '=', '(', '|', '<'])
        && !(value.split(' ')).any(|word| word == "key" || name::role(word).is_some())
        && !(value.split(' ')).any(|word| MESSAGE_WORDS.contains(&&*word.to_ascii_lowercase()))
}

/// As a label or an enum's value is: `Secret`, `Geheimnis`.
fn is_capitalised(value: &str) -> bool {
    let mut letters = value.trim_end_matches([':', '*']).chars();
    letters.next().is_some_and(char::is_uppercase) && letters.all(char::is_lowercase)
}

fn is_one_word(value: &str) -> bool {
    value.len() >= 4
        && value.bytes().all(|byte| byte.is_ascii_lowercase())
        && !value::names_a_credential(value)
}
