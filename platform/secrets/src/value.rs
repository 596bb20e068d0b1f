//! What a value looks like, whatever it is called.

use goosy_protocol::mask::MASK;

use crate::pattern::Pattern;
use crate::{mask, name};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Points at a value, or is derived from one: a variable, template, path, hash or mask.
    Reference,
    /// Asks to be replaced.
    Placeholder,
    /// Has spaces or is not in the Latin alphabet, as labels and messages are.
    Prose,
    /// Letters and separators only.
    Words,
    /// Letters with digits or symbols, as people make up passwords.
    Mixed,
    /// As a generator would make it.
    Random,
}

static INTERPOLATION: Pattern =
    Pattern::new(r"[$\#]\{[^{}]*\}|\{\{.*\}\}|\{%.*%\}|<%.*%>|<\?.*\?>|^\$\(.*\)$");

static REFERENCE: Pattern = Pattern::new(
    r#"(?x)
    # The names of variables and options.
      ^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d+|env:\w+)$ | ^:[a-z_]+$
    | ^__\w+__$ | ^@[\w.]+@$ | ^@[a-z]+/ | ^%env\( | ^%[sdvrq]$ | ^%\w+%$ | ^%[a-z_]+(?:\.[a-z_]+\d?)+%$
    | ^(?:process\.env|os\.environ|env|var|local|data|module|secrets|self|this|config|settings)\.
    | ^[A-Z]+[0-9]?(?:_[A-Z]+[0-9]{0,3})+$ | ^--?[a-z-]+$ | ^[a-z_-]+/[A-Z_]+$
    # The versions of packages, and the rules of validators.
    | ^(?:[\^~]|[<>]=?\ ?)\d+(?:\.[\dx]+)*(?:[-+]\w[\w.]*|\ .*)?$ | ^\d+\.\d+\.\d+(?:[-+].*)?$ | ^(?:npm|workspace):
    | ^[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[\w,]+)?)+$
    # Paths, addresses and selectors.
    | ^(?:~|\.\.?)/ | ^/[a-z_.-]{3,}(?:/|$) | ^[A-Za-z]:\\ | ^[a-z][a-z0-9+]*://
    | \.(?:pem|key|crt|json|txt|ya?ml|p12|pfx|jks|html?|[jt]sx?|py|png|svg)$ | ^[\#.][a-zA-Z_-]+$ | ^[a-z_/]+\#[a-z_]+$ | ^input\[
    | ^(?:arn|vault|ssm|env|file|secret): | ^unix:/ | ^urn:[\w-]+:
    # Password hashes and encrypted values.
    | ^\$(?:2[abxy]?|[156y]|argon2\w*|scrypt|pbkdf2[\w-]*|apr1|P|ANSIBLE_VAULT)[$;]
    | ^(?:pbkdf2|scrypt|argon2|bcrypt|sha\d+|md5)\w*[:$-] | ^\{(?:[a-z]{4,}\d*|[A-Z]{3,}\d*|MD5)\} | ^ENC[\[(] | ^EJ\[1: | ^encrypted:
    # Public by design: publishable keys and wallet addresses.
    | ^(?:pk_live_|pk_test_|pk\.eyJ|phc_|sb_publishable_|ssh-(?:rsa|ed25519)) | ^0x[0-9a-fA-F]{40}$
    # Regular expressions, and the first line of a key.
    | \(\?[=:!] | \[[aA0]-[zZ9] | ^-----
    "#,
);

/// Signs of templates, code, paths and patterns, which a generator's symbols also form by chance.
static LIKELY_REFERENCE: Pattern = Pattern::new(
    r#"(?x)
      \$\{ | \$\( | \{\{ | \{% | <% | \#\{ | %\(\w+\)s | \{[\w.]+\[$ | ^<.*>$ | ^\[.*\]$ | ^\{.*\}$
    | ^\{\w+\} | ^[\w.]+\(.*\)$ | \*/ | ^\^ .* \$$ | ^/[a-z_.-]+(?:/|$)
    "#,
);

/// The same, where a person may as well have put the brace or slash into a password.
static FIELD_OR_PATH: Pattern = Pattern::new(r#"\{[\w.\[\]'":!-]*\}|^[a-z_-]+(?:/[a-z0-9_.-]+)+$"#);

/// A system package's version, a resource's path, and an account with its password's hash.
static NOTATION: Pattern = Pattern::new(
    r"(?x)
      ^(?:\d:)?\d+\.\d+\.\d+[a-z~+-][a-z\d.~+-]*$
    | ^[A-Za-z_-]+(?:/[A-Za-z_.-]+)*/[a-z_.-]*(?:password|secret)[a-z_.-]*$
    | ^[\w.@-]+:\$(?:2[abxy]?|[156y]|apr1|argon2\w*)\$
    ",
);

const PLACEHOLDER_WORDS: &[&str] = &[
    "bar",
    "baz",
    "change",
    "dev",
    "development",
    "dummy",
    "enter",
    "fake",
    "fill",
    "fixme",
    "foo",
    "foobar",
    "insert",
    "mock",
    "paste",
    "put",
    "replace",
    "sample",
    "tbd",
    "test",
    "testing",
    "todo",
    "unset",
    "unused",
    "xxx",
    "your",
];

/// Telling even inside a longer run of letters.
const PLACEHOLDER_PARTS: &[&str] = &[
    "changeme",
    "changeit",
    "changethis",
    "example",
    "placeholder",
    "redacted",
    "replaceme",
    "notreal",
    "notareal",
    "yourapi",
    "yourkey",
    "yourpass",
    "yoursecret",
    "yourtoken",
    "xxxxx",
    "...",
    "…",
    "***",
    "•••",
    // The subject of the token that JWT tutorials show.
    "eyjzdwiioiixmjm0nty3odkw",
    // `Aladdin:open sesame`, from the specification of Basic authentication.
    "qwxhzgrpbjpvcgvuihnlc2ftzq",
];

pub(crate) fn shape(value: &str) -> Shape {
    match FIELD_OR_PATH.is_match(value.as_bytes()) && !is_scrambled(value) {
        true => Shape::Reference,
        false => shape_of_text(value),
    }
}

pub(crate) fn shape_as_password(value: &str) -> Shape {
    let outside = String::from_iter(value.split(['{', '}']).step_by(2));
    match is_mixed(&outside) && value.matches('/').count() < 2 {
        true => shape_of_text(value),
        false => shape(value),
    }
}

/// Whether it is written as something else is, though a person could choose it for a password.
pub(crate) fn is_notation(value: &str) -> bool {
    NOTATION.is_match(value.as_bytes())
}

pub(crate) fn is_interpolated(value: &str) -> bool {
    INTERPOLATION.is_match(value.as_bytes())
}

fn shape_of_text(value: &str) -> Shape {
    if mask::is_all(value, MASK)
        || is_interpolated(value)
        || REFERENCE.is_match(value.as_bytes())
        || (LIKELY_REFERENCE.is_match(value.as_bytes()) && !is_scrambled(value))
    {
        return Shape::Reference;
    }
    if is_made_up(value) {
        return Shape::Placeholder;
    }
    if is_random(value) {
        return Shape::Random;
    }
    if name::words(value).any(|word| PLACEHOLDER_WORDS.contains(&word.as_str())) {
        return Shape::Placeholder;
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    if value.contains(char::is_whitespace) || !(value.is_ascii() || has_digit) {
        Shape::Prose
    } else if value
        .trim_end_matches([':', '?', '*'])
        .bytes()
        .all(|byte| byte.is_ascii_alphabetic() || b"_-.:|".contains(&byte))
    {
        Shape::Words
    } else {
        Shape::Mixed
    }
}

/// Whether a value has letters and digits, and is long enough for a password.
pub(crate) fn is_mixed(value: &str) -> bool {
    value.len() >= 6
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// Whether digits, letters and symbols alternate in a value as they do in no name or expression.
pub(crate) fn is_scrambled(value: &str) -> bool {
    let runs = value.split(|c: char| !c.is_ascii_digit());
    let switches = switches(value.as_bytes());
    value.len() >= 12
        && !value.contains(char::is_whitespace)
        && runs.filter(|run| !run.is_empty()).count() >= 2
        && (switches * 3 >= value.len() || (switches >= 12 && switches * 4 >= value.len()))
}

/// Whether a value has the right form but was typed to show that form.
pub(crate) fn is_made_up(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let longest_run = |step: u8| {
        let runs = lower.as_bytes().chunk_by(|a, b| a.wrapping_add(step) == *b);
        runs.map(<[u8]>::len).max().unwrap_or(0)
    };
    // Long tokens encode structures, whose padding repeats; short values are weak passwords.
    let patterned = match value.len() {
        0..16 => longest_run(0) == value.len(),
        16..120 => longest_run(0) >= 8 || longest_run(1) >= 8,
        _ => longest_run(0) >= 40,
    };
    // A generator may put three like symbols in a row, or a few of one letter in both cases.
    let is_telling = |part: &&str| match *part {
        _ if !is_scrambled(value) => true,
        "xxxxx" => value.contains("xxxxx") || value.contains("XXXXX"),
        _ => part.len() > 3 || !part.is_ascii(),
    };
    patterned || (PLACEHOLDER_PARTS.iter()).any(|part| lower.contains(part) && is_telling(part))
}

/// Whether a value is long and varied, and switches between digits, cases and symbols more often
/// than words, versions and identifiers do.
pub(crate) fn is_random(value: &str) -> bool {
    if value.len() < 16 || !value.is_ascii() || value.contains(char::is_whitespace) {
        return false;
    }
    let bytes = value.as_bytes();
    let distinct = bytes.iter().fold(0_u128, |seen, byte| seen | 1 << byte);
    let switches = switches(bytes);
    // An identifier may well end in a number.
    let has_digit = bytes[..bytes.len() - 2].iter().any(u8::is_ascii_digit);
    let capitals = bytes
        .iter()
        .filter(|byte| byte.is_ascii_uppercase())
        .count();
    distinct.count_ones() >= 9
        && switches >= 4
        && switches * 7 >= bytes.len()
        && (has_digit || capitals * 10 >= bytes.len() * 3)
}

/// How often the kind of character changes. A capital that starts a word is no switch, nor is a
/// separator.
fn switches(bytes: &[u8]) -> usize {
    let class = |byte: u8| match byte {
        b'a'..=b'z' => 0,
        b'A'..=b'Z' => 1,
        b'0'..=b'9' => 2,
        _ => 3,
    };
    bytes
        .windows(2)
        .filter(|pair| !pair.iter().any(|byte| b"_-./:".contains(byte)))
        .map(|pair| (class(pair[0]), class(pair[1])))
        .filter(|&(before, after)| before != after && (before, after) != (1, 0))
        .count()
}

pub(crate) fn has_both_cases(bytes: &[u8]) -> bool {
    bytes.iter().any(u8::is_ascii_lowercase) && bytes.iter().any(u8::is_ascii_uppercase)
}

/// Whether a value reads as the name of a field, header or setting: `new-password`, `api_key`.
pub(crate) fn names_a_credential(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    ["pass", "pwd", "secret", "token", "key", "credential"]
        .iter()
        .any(|word| lower.contains(word))
}
