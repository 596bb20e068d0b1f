//! Passwords and keys that only their place among a library call's arguments marks as such.

use std::cell::LazyCell;
use std::ops::Range;

use crate::argument_list::{LONGEST_CALL, constants, keyword, literal, split, variable};
use crate::files::{Syntax, Traits};
use crate::name::Role;
use crate::pair::judge::judge;
use crate::pattern::Pattern;
use crate::regions::Regions;
use crate::value::{self, Shape};
use crate::{Hit, mask, rule_ids, rules};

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
        _ if !reports => rule_ids::UNREPORTED,
        Shape::Random | Shape::Mixed if file.sample => rule_ids::SAMPLE,
        _ if file.sample => rule_ids::UNREPORTED,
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
