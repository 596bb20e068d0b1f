//! What a variable's or setting's name says about its value.

use std::ops::Range;

/// Longer names are data, not names.
pub(crate) const LONGEST: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Chosen by a person, so any text may be one.
    Password,
    /// Signs or encrypts. Even a phrase is a flaw here, since the program runs with it.
    SigningKey,
    /// Issued by a service, so it looks generated.
    Token,
}

/// Before the last word, these make a name that of a label, flag, hash or public value.
const NOT_SECRET: &[&str] = &[
    "change",
    "confirm",
    "continuation",
    "dummy",
    "empty",
    "encrypted",
    "enter",
    "err",
    "error",
    "example",
    "fake",
    "forgot",
    "has",
    "hashed",
    "hide",
    "incorrect",
    "invalid",
    "is",
    "label",
    "lbl",
    "missing",
    "mock",
    "msg",
    "next",
    "page",
    "placeholder",
    "public",
    "publishable",
    "repeat",
    "require",
    "reset",
    "sample",
    "show",
    "site",
    "toggle",
    "wrong",
];
const SIGNING: &[&str] = &[
    "aes",
    "cipher",
    "crypt",
    "crypto",
    "encrypt",
    "encryption",
    "fernet",
    "hmac",
    "jwt",
    "secret",
    "sign",
    "signing",
];
const SIGNED: &[&str] = &[
    "app", "auth", "cookie", "csrf", "nextauth", "refresh", "session", "token",
];
const ISSUED: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "client",
    "consumer",
    "licence",
    "license",
    "master",
    "private",
    "role",
    "service",
    "subscription",
];
/// These may follow the telling word without changing what the value is.
const SUFFIXES: &[&str] = &[
    "base",
    "hex",
    "live",
    "prod",
    "production",
    "staging",
    "value",
];

pub(crate) fn role(name: &str) -> Option<Role> {
    let words: Vec<_> = words(name).collect();
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    while words.pop_if(|word| SUFFIXES.contains(word)).is_some() {}
    let (&last, before) = words.split_last()?;
    if before.iter().any(|word| NOT_SECRET.contains(word)) {
        return None;
    }
    let previous = before.last().copied().unwrap_or_default();
    let signing = SIGNING.contains(&previous);
    match last {
        "passwd" | "pwd" | "passphrase" | "requirepass" => Some(Role::Password),
        // A bare `pass` is as often a test's result or a compiler's stage.
        "pass" if !before.is_empty() && !matches!(previous, "first" | "second" | "render") => {
            Some(Role::Password)
        }
        "pw" if !before.is_empty() => Some(Role::Password),
        "secretkey" | "jwtsecret" => Some(Role::SigningKey),
        "secret" if before.is_empty() || signing || SIGNED.contains(&previous) => {
            Some(Role::SigningKey)
        }
        "key" if signing => Some(Role::SigningKey),
        "key" if ISSUED.contains(&previous) => Some(Role::Token),
        "pass" | "auth" | "apikey" | "accesskey" | "credential" | "credentials" => {
            Some(Role::Token)
        }
        _ if last.ends_with("password") => Some(Role::Password),
        _ if last.ends_with("secret") || last.ends_with("token") => Some(Role::Token),
        _ => None,
    }
}

/// The lower-cased words of `snake_case`, `camelCase`, `APIKey` or a phrase.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|c: char| !c.is_ascii_alphabetic());
    runs.flat_map(|mut run| {
        std::iter::from_fn(move || {
            let bytes = run.as_bytes();
            let starts_word = |&at: &usize| {
                bytes[at].is_ascii_uppercase()
                    && (bytes[at - 1].is_ascii_lowercase()
                        || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
            };
            let (word, rest) = run.split_at((1..run.len()).find(starts_word).unwrap_or(run.len()));
            run = rest;
            (!word.is_empty()).then(|| word.to_ascii_lowercase())
        })
    })
}

pub(crate) fn is_part(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Where the name starts that ends at `end`.
pub(crate) fn start_before(text: &str, end: usize) -> usize {
    let before = text.as_bytes()[..end].iter().rev().take(LONGEST + 1);
    end - before.take_while(|&&byte| is_part(byte)).count()
}

/// Where the dotted qualifiers start that stand before a name at `start`.
pub(crate) fn qualified_start(text: &str, start: usize) -> usize {
    let before = &text.as_bytes()[..start];
    let part = |byte: &&u8| is_part(**byte) || **byte == b'.';
    start - before.iter().rev().take(LONGEST).take_while(part).count()
}

/// The name in `name = "…` whose value holds the byte at `at`.
pub(crate) fn bound_at(text: &str, at: usize) -> Option<Range<usize>> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let from = text.floor_char_boundary(at.saturating_sub(4 * LONGEST));
    let before = &text[from..at];
    let line = before.rfind('\n').map_or(0, |end| end + 1);
    let before = match before[line..].rfind(QUOTES) {
        Some(quote) if !before.trim_end().ends_with([':', '=']) => &before[..line + quote],
        // The user part of a bare URL.
        _ => match before[line..].find("://") {
            Some(scheme) => before[..line + scheme].trim_end_matches(char::is_alphanumeric),
            None => before,
        },
    };
    let before = before.trim_end_matches(QUOTES).trim_end();
    let before = before.strip_suffix([':', '='])?;
    let end = from + before.trim_end_matches([' ', ':', ']', '"', '\'']).len();
    let start = start_before(text, end);
    (1..=LONGEST).contains(&(end - start)).then_some(start..end)
}
