//! Passwords and keys that only their place among a library call's arguments marks as such.

use std::cell::LazyCell;
use std::ops::Range;

use crate::files::{Syntax, Traits};
use crate::name::{self, Role};
use crate::pair::judge::judge;
use crate::pattern::Pattern;
use crate::regions::Regions;
use crate::value::{self, Shape};
use crate::{Hit, literal, mask, rules};

/// How much of a call is read.
const LONGEST_CALL: usize = 2048;
/// How many names of keys are looked up in one file.
const MAX_LOOKUPS: usize = 16;

/// Each group's name ends in the index of the argument.
static CALL: Pattern = Pattern::new(
    r"(?x)(?:
      (?<key0> hmac\.new | AES\.new | Fernet | NewCipher | SignedString | HMAC(?:256|384|512)
        | setSigningKey | hmacShaKeyFor | SecretKeySpec | Hashids | cookieParser )
    | (?<key1> (?:jwt|JWT|jsonwebtoken)(?:\.|::)(?:sign|verify|encode|decode) | hmac\.New
        | create(?:Hmac|Cipheriv|Decipheriv) | signWith )
    | (?<key2> openssl_(?:en|de)crypt | hash_hmac )
    | (?<password1> (?:Basic|Digest)Auth | basic_auth | PasswordAuthentication | UserPassword
        | (?:UsernamePassword|Plain)Credentials | NetworkCredential | auth\ ?=\ ? | \.login
        | simple_bind(?:_s)? | [Ss]tore\.load )
    | (?<password2> getConnection | mysqli?_connect | new\ \\?(?:mysqli|PDO|Sequelize) | PlainAuth
        | ldap_bind | ftp_login )
    )\(",
);
const PLACES: [(&str, Role, usize); 5] = [
    ("key0", Role::SigningKey, 0),
    ("key1", Role::SigningKey, 1),
    ("key2", Role::SigningKey, 2),
    ("password1", Role::Password, 1),
    ("password2", Role::Password, 2),
];
static KEYWORD: Pattern = Pattern::new(r"^(\w+) *[=:] *");
/// A literal, perhaps turned into bytes.
static OPENING: Pattern =
    Pattern::new(r#"^(?:(?:Buffer\.from|\[\]byte|bytes|new Key)\( *)?(?:[bru\\]|rb|br)?["'`]"#);
static CLOSING: Pattern = Pattern::new(
    r#"^\\?["'`]{1,3}(?:(?:, *["'\w.-]+)? *\)|\.(?:getBytes|toCharArray|encode)\([^()]*\))?;?$"#,
);

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    let (mut names, mut read) = (Vec::new(), 0);
    let regions = LazyCell::new(|| Regions::of(text, file.format));
    let calls = (file.syntax != Syntax::Settings).then(|| CALL.captures_iter(text.as_bytes()));
    for groups in calls.into_iter().flatten() {
        let call = groups.get_match();
        let place = PLACES.iter().find(|it| groups.name(it.0).is_some());
        let Some(&(_, role, index)) = place.filter(|_| call.start() >= read) else {
            continue;
        };
        let arguments = split(text, call.end());
        if arguments.is_empty() {
            // Calls that never close are not each read to the limit.
            read =
                call.end() + LONGEST_CALL / 2 * usize::from(!text[call.end()..].starts_with(')'));
        }
        let by_keyword = arguments.iter().find(|it| keyword(text, it) == Some("key"));
        let by_place = arguments
            .get(index)
            .filter(|it| keyword(text, it).is_none());
        let Some(argument) = by_keyword.or(by_place).cloned() else {
            continue;
        };
        match (role, literal(text, argument.clone())) {
            (Role::SigningKey, Some(range)) => {
                // It only shuffles ids.
                let is_salt = call.as_bytes().starts_with(b"Hashids");
                // A message or a comment that shows how to make the call.
                let is_shown = matches!(
                    value::shape(&text[range.clone()]),
                    Shape::Placeholder | Shape::Words
                ) && regions.is_text(&call.range());
                hits.extend(key(text, range, file, !is_salt && !is_shown));
            }
            (Role::SigningKey, None) if names.len() < MAX_LOOKUPS => {
                names.extend(variable(text, argument).filter(|it| !names.contains(it)));
            }
            (_, Some(range)) => {
                let loose = call.as_bytes().starts_with(b".login") || file.syntax == Syntax::Prose;
                let rule = judge("password", role, &text[range.clone()], loose, file);
                hits.extend(rule.map(|rule| Hit::new(rule, range)));
            }
            (_, None) => {}
        }
    }
    for range in names.into_iter().flat_map(|name| constants(text, name)) {
        hits.extend(key(text, range, file, false));
    }
}

fn key(text: &str, range: Range<usize>, file: Traits, reports: bool) -> Option<Hit> {
    let written = &text[range.clone()];
    if !may_be_a_key(written) {
        return None;
    }
    let rule = match value::shape(written) {
        _ if !reports => rules::UNREPORTED,
        Shape::Random | Shape::Mixed if file.sample => rules::SAMPLE,
        _ if file.sample => rules::UNREPORTED,
        Shape::Placeholder | Shape::Reference => rules::PLACEHOLDER_KEY,
        _ => rules::SIGNING_KEY,
    };
    Some(Hit {
        is_key: true,
        ..Hit::new(rule, range)
    })
}

pub(crate) fn may_be_a_key(written: &str) -> bool {
    !mask::is_masked(written) && !written.starts_with("-----") && !value::is_interpolated(written)
}

/// Whether [`find`] reads the calls of this method.
pub(crate) fn takes_a_key(method: &str) -> bool {
    method == "setSigningKey"
}

/// The arguments or entries within the bracket that opens just before `start`. None if it does not
/// close.
pub(crate) fn split(text: &str, start: usize) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut all, mut from, mut at) = (Vec::new(), start, start);
    let (mut depth, mut open) = (0, None::<(u8, bool)>);
    let closing = literal::closing(bytes[start - 1]);
    while at < bytes.len().min(start + LONGEST_CALL) {
        // In a notebook, the code's own quotes are escaped.
        let is_escaped = bytes[at] == b'\\' && at + 1 < bytes.len();
        at += usize::from(is_escaped);
        match (bytes[at], open) {
            (byte, Some(quote)) => open = open.filter(|_| (byte, is_escaped) != quote),
            (byte, None) if literal::is_quote(byte) => open = Some((byte, is_escaped)),
            (b'(' | b'[' | b'{', None) => depth += 1,
            (b')' | b']' | b'}', None) if depth > 0 => depth -= 1,
            (end, None) if depth == 0 && (end == b',' || end == closing) => {
                let argument = text[from..at].trim_start();
                let first = at - argument.len();
                all.extend(
                    (!argument.is_empty()).then(|| first..first + argument.trim_end().len()),
                );
                if end == closing {
                    return all;
                }
                from = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    Vec::new()
}

/// The `name` of `name=value`.
pub(crate) fn keyword<'a>(text: &'a str, argument: &Range<usize>) -> Option<&'a str> {
    let argument = &text[argument.clone()];
    let found = KEYWORD.captures(argument.as_bytes())?;
    let is_scoped = argument[found.get_match().end()..].starts_with([':', '=', '>']);
    (!is_scoped).then(|| Some(&argument[found.get(1)?.range()]))?
}

fn without_keyword(text: &str, argument: Range<usize>) -> Range<usize> {
    let found = keyword(text, &argument).and(KEYWORD.find(text[argument.clone()].as_bytes()));
    argument.start + found.map_or(0, |it| it.end())..argument.end
}

/// The inside of the literal that is the whole of `argument`.
pub(crate) fn literal(text: &str, argument: Range<usize>) -> Option<Range<usize>> {
    let (bytes, argument) = (text.as_bytes(), without_keyword(text, argument));
    let opening = OPENING.find(&bytes[argument.clone()])?;
    let range = literal::inside(text, argument.start + opening.end() - 1, None)?;
    CLOSING
        .is_match(bytes.get(range.end..argument.end)?)
        .then_some(range)
}

/// The last name in an argument such as `KEY`, `self.key` or `[]byte(key)`.
pub(crate) fn variable(text: &str, argument: Range<usize>) -> Option<&str> {
    let written = &text[without_keyword(text, argument)];
    let converted = [".getBytes(", ".encode("].map(|it| written.split_once(it));
    let written = converted
        .into_iter()
        .flatten()
        .next()
        .map_or(written, |it| it.0);
    let written = written.trim_end_matches([')', ']', '"', '\'']);
    let name = &written[name::start_before(written, written.len())..];
    (!name.is_empty()).then_some(name)
}

/// The literals that `text` assigns to `name`.
pub(crate) fn constants(text: &str, name: &str) -> Vec<Range<usize>> {
    static OPERATOR: Pattern = Pattern::new(r#"^["']?(?:(?::? [\w\[\]]+)? *:?=>?|:|, )\s{0,40}"#);
    let assigned = text.match_indices(name).filter_map(|(at, _)| {
        let (bytes, end) = (text.as_bytes(), at + name.len());
        let before = &text[..at];
        let is_whole = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let operator = OPERATOR.find(&bytes[end..]).filter(|_| is_whole)?;
        let is_defined = before
            .trim_end_matches(['"', '\'', ' '])
            .ends_with("define(");
        if operator.as_bytes().contains(&b',') && !is_defined {
            return None;
        }
        let start = end + operator.end();
        let quote = start + OPENING.find(&bytes[start..])?.end() - 1;
        literal::quoted(text, quote, None)
    });
    assigned.collect()
}
