//! The classes of harm that untrusted data can do, and the characters that each needs.

use std::fmt;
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
    class("command", ";|&$`<>()\n'\"", ";|&$`\n"),
    class("code", "()[]`'\";=", "(`="),
    class("xss", "<>\"'", "<"),
    class("ssrf", "/:@.", "/:@."),
    // The three ways out of a folder, which a model names together as `path`: `../`, a path from
    // the root, and a name that is just `..`.
    class("traversal", "/\\", "/"),
    class("absolute", "/\\", "/"),
    class("parent", ".", "."),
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
    class("option", "-", "-"),
];

/// Classes that only some sources have, and that `all` leaves alone: an uploaded file whose type
/// was not checked, a predictable number, an exception, a password that was not hashed, and an
/// identity or card number that was not encrypted.
const MARKS: &[&str] = &["upload", "random", "error", "password", "personal"];

/// A set of classes. In a model, their names with spaces between, or `all`. `-name` takes one out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Classes(u32);

impl Classes {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self((1 << CLASSES.len()) - 1);
    pub(crate) const NOSQL: Self = Self::named("nosql");
    pub(crate) const SQL: Self = Self::named("sql");
    pub(crate) const XSS: Self = Self::named("xss");
    pub(crate) const TRAVERSAL: Self = Self::named("traversal");
    pub(crate) const ABSOLUTE: Self = Self::named("absolute");
    pub(crate) const PARENT: Self = Self::named("parent");
    /// The ways out of a folder that need dots.
    pub(crate) const DOTS: Self = Self(Self::TRAVERSAL.0 | Self::PARENT.0);
    pub(crate) const PATH: Self = Self(Self::DOTS.0 | Self::ABSOLUTE.0);
    pub(crate) const FIELDS: Self = Self::named("fields");
    pub(crate) const REDIRECT: Self = Self::named("redirect");
    pub(crate) const COMMAND: Self = Self::named("command");
    pub(crate) const CODE: Self = Self::named("code");
    pub(crate) const TEMPLATE: Self = Self::named("template");
    pub(crate) const OPTION: Self = Self::named("option");
    pub(crate) const DESERIALIZATION: Self = Self::named("deserialization");
    pub(crate) const PROTOTYPE: Self = Self::named("prototype");
    /// Every class and mark, and [`Self::UNCONFINED`]: all that an input may turn out to have.
    pub(crate) const EVERY: Self = Self((2 << (CLASSES.len() + MARKS.len())) - 1);
    /// Only an input has it, until a check that would confine it if it were a normalized path.
    pub(crate) const UNCONFINED: Self = Self(1 << (CLASSES.len() + MARKS.len()));
    /// The classes that need an object, so that no string can trigger them.
    pub(crate) const STRUCTURAL: Self = Self::NOSQL;
    /// The marks that a number keeps of what it was computed from.
    pub(crate) const NUMERIC: Self = Self::RANDOM;
    /// The marks that data gets from the key that it is read under.
    pub(crate) const KEYED: Self = Self(Self::PASSWORD.0 | Self::PERSONAL.0);
    /// What any free text may come to have, by being parsed or by its key.
    pub(crate) const LATENT: Self = Self(Self::STRUCTURAL.0 | Self::KEYED.0);
    pub(crate) const UPLOAD: Self = Self(1 << CLASSES.len());
    pub(crate) const RANDOM: Self = Self(2 << CLASSES.len());
    pub(crate) const PASSWORD: Self = Self(8 << CLASSES.len());
    pub(crate) const PERSONAL: Self = Self(16 << CLASSES.len());
    /// The classes in whose languages code builds statements to run.
    pub(crate) const STATEMENT: Self =
        Self(Self::SQL.0 | Self::named("command").0 | Self::named("code").0);
    /// What a record from the database is taken to be able to do.
    pub(crate) const STORED: Self = Self(Self::XSS.0 | Self::CODE.0 | Self::TEMPLATE.0);
    /// What it can do besides in a deep scan.
    pub(crate) const INDIRECT: Self = Self(
        Self::ALL.0
            & !(Self::NOSQL.0
                | Self::named("log").0
                | Self::named("trust").0
                | Self::named("fields").0),
    );
    /// The harms that a caller of a library does not expect of a value that it passes.
    pub(crate) const LIBRARY: Self = Self(
        Self::COMMAND.0
            | Self::CODE.0
            | Self::OPTION.0
            | Self::PROTOTYPE.0
            | Self::DESERIALIZATION.0
            | Self::named("xxe").0,
    );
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
        let found = CLASSES.iter().zip(0..).filter(|(class, _)| test(class));
        let found = Self(found.map(|(_, bit)| 1 << bit).sum());
        // `../` needs its dots as much as its slash.
        if found.meets(Self::PARENT) {
            found | Self::DOTS
        } else {
            found
        }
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
                None if name == "path" => Ok(set | Self::PATH),
                None if let Some(name) = name.strip_prefix('-') => {
                    Ok(set - name.to_owned().try_into()?)
                }
                None => Err(format!(
                    "`{name}` is not a class; use all, path, {}",
                    known().collect::<Vec<_>>().join(", ")
                )),
            }
        })
    }
}

/// As a model writes it.
impl fmt::Display for Classes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = CLASSES
            .iter()
            .map(|class| class.name)
            .chain(MARKS.iter().copied());
        let own = names
            .zip(0..)
            .filter(|(_, bit)| self.0 >> bit & 1 == 1)
            .map(|it| it.0);
        match *self {
            Self::ALL => out.write_str("all"),
            _ => out.write_str(&Vec::from_iter(own).join(" ")),
        }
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

/// What a value is known to lack: characters that some class needs, or a type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Removed(u32);

impl Removed {
    /// It is no string.
    pub(crate) const TEXT: Self = Self(1 << 30);
    /// It is no list or map.
    pub(crate) const STRUCTURE: Self = Self(1 << 31);

    const HAZARDS: &str = "'\"\\;()=|&$`<>\n\r[]/:@.!+{#*%_c-";

    fn hazards() -> impl Iterator<Item = (char, u32)> {
        Self::HAZARDS.chars().zip((0..).map(|bit| 1 << bit))
    }

    pub(crate) fn of(characters: Ascii) -> Self {
        let present = Self::hazards().filter(|&(c, _)| characters.0 >> c as u32 & 1 == 1);
        Self(present.map(|(_, bit)| bit).sum())
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn common(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(crate) fn has(self, other: Self) -> bool {
        self.common(other) == other
    }

    /// The classes that a value of any type cannot trigger without them.
    pub(crate) fn ruled_out(self) -> Classes {
        match self.has(Self::TEXT.and(Self::STRUCTURE)) {
            true => Classes::ALL,
            false => self.harmless() - Classes::STRUCTURAL - Classes::FIELDS,
        }
    }

    /// The classes that a string without them cannot trigger.
    pub(crate) fn harmless(self) -> Classes {
        let present = Self::hazards().filter(|(_, bit)| self.0 & bit != 0);
        let removed: Ascii = present.map(|(c, _)| c).collect();
        Classes::harmless_without(removed) | Classes::harmless_within(Ascii(!removed.0))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_that_a_class_needs_can_be_noted_as_removed() {
        let needed = CLASSES
            .iter()
            .flat_map(|it| it.hazards.chars().chain(it.keys.chars()));
        assert_eq!(needed.collect::<Ascii>(), Ascii::of(Removed::HAZARDS));
        assert!(Removed::HAZARDS.len() <= 32);
    }
}
