//! The classes of harm that untrusted data can do, and the characters that each needs.

use std::ops::{BitAnd, BitOr, Sub};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

struct Class {
    name: &'static str,
    /// Data that can hold none of these is harmless.
    hazards: &'static str,
    /// Data from which all of these were removed or escaped is harmless.
    keys: &'static str,
}

const fn class(name: &'static str, hazards: &'static str, keys: &'static str) -> Class {
    Class {
        name,
        hazards,
        keys,
    }
}

const CLASSES: &[Class] = &[
    class("sql", "'\"\\;()=", "'"),
    // Operator injection needs an object, so any string is free of it.
    class("nosql", "", ""),
    class("command", ";|&$`<>()\n'\"", ";|&$`"),
    class("code", "()[]`'\";=", "(`="),
    class("xss", "<>\"'", "<"),
    class("ssrf", "/:@.", "/:@."),
    class("path", "/\\", "/"),
    class("redirect", "/\\:@.", "/:@."),
    class("deserialization", "(!:=+", "(!:=+"),
    class("template", "{<#$", "{"),
    class("xpath", "'\"[]|()", "'"),
    class("ldap", "*()\\", "*()"),
    class("xxe", "<&%", "<"),
    class("regex", "*+{(", "*+("),
    class("header", "\r\n", "\n"),
    class("log", "\r\n", "\n"),
    class("prototype", "_c", "_c"),
    class("trust", "<'\";/", "<'\""),
    // Setting fields that were not meant to be set needs a whole map.
    class("fields", "", ""),
];

/// Classes that only some sources have, and that `all` leaves alone: an uploaded file whose type
/// was not checked, a predictable number, an exception, a password that was not hashed, and an
/// identity or card number that was not encrypted.
const MARKS: &[&str] = &["upload", "random", "error", "password", "personal"];

/// A set of classes. In a model, their names with spaces between, or `all`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Classes(u32);

impl Classes {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self((1 << CLASSES.len()) - 1);
    pub(crate) const NOSQL: Self = Self::named("nosql");
    pub(crate) const SQL: Self = Self::named("sql");
    pub(crate) const XSS: Self = Self::named("xss");
    pub(crate) const PATH: Self = Self::named("path");
    pub(crate) const REDIRECT: Self = Self::named("redirect");
    pub(crate) const PROTOTYPE: Self = Self::named("prototype");
    pub(crate) const UPLOAD: Self = Self(1 << CLASSES.len());
    pub(crate) const RANDOM: Self = Self(2 << CLASSES.len());
    pub(crate) const PASSWORD: Self = Self(8 << CLASSES.len());
    pub(crate) const PERSONAL: Self = Self(16 << CLASSES.len());
    /// The classes in whose languages code builds statements to run.
    pub(crate) const STATEMENT: Self =
        Self(Self::SQL.0 | Self::named("command").0 | Self::named("code").0);
    /// What a record from the database is taken to be able to do.
    pub(crate) const STORED: Self =
        Self(Self::XSS.0 | Self::named("code").0 | Self::named("template").0);
    /// The classes that turn on which host an address names.
    pub(crate) const HOST: Self = Self(Self::named("ssrf").0 | Self::REDIRECT.0);

    const fn named(name: &str) -> Self {
        let mut index = 0;
        while !CLASSES[index].name.eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(1 << index)
    }

    pub(crate) fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub(crate) fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    fn those(test: impl Fn(&Class) -> bool) -> Self {
        Self(
            CLASSES
                .iter()
                .zip(0..)
                .filter(|(class, _)| test(class))
                .map(|(_, bit)| 1 << bit)
                .sum(),
        )
    }

    /// The classes that a string made only of `allowed` cannot trigger.
    pub(crate) fn harmless_within(allowed: Ascii) -> Self {
        Self::those(|class| Ascii::of(class.hazards).0 & allowed.0 == 0)
    }

    /// The classes that a string without any of `removed` cannot trigger.
    pub(crate) fn harmless_without(removed: Ascii) -> Self {
        Self::those(|class| Ascii::of(class.keys).0 & !removed.0 == 0)
    }
}

impl TryFrom<String> for Classes {
    type Error = String;

    fn try_from(names: String) -> Result<Self, String> {
        let known = || {
            CLASSES
                .iter()
                .map(|class| class.name)
                .chain(MARKS.iter().copied())
        };
        names.split_whitespace().try_fold(Self::NONE, |set, name| {
            match known().position(|known| known == name) {
                Some(bit) => Ok(set | Self(1 << bit)),
                None if name == "all" => Ok(set | Self::ALL),
                None => Err(format!(
                    "`{name}` is not a class; use all, {}",
                    known().collect::<Vec<_>>().join(", ")
                )),
            }
        })
    }
}

impl BitOr for Classes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Classes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Classes {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// A set of ASCII characters, one bit each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ascii(pub(crate) u128);

impl Ascii {
    pub(crate) fn of(text: &str) -> Self {
        text.chars().collect()
    }
}

impl FromIterator<char> for Ascii {
    fn from_iter<I: IntoIterator<Item = char>>(chars: I) -> Self {
        Self(
            chars
                .into_iter()
                .filter(char::is_ascii)
                .fold(0, |set, c| set | 1 << c as u32),
        )
    }
}

/// A model names its classes; what the engine saves has their bits.
impl<'de> Deserialize<'de> for Classes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match from.is_human_readable() {
            true => String::deserialize(from)?
                .try_into()
                .map_err(D::Error::custom),
            false => u32::deserialize(from).map(Self),
        }
    }
}
