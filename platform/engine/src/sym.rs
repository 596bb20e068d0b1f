//! Names as numbers.

use serde::{Deserialize, Serialize};

/// A name, as its 64-bit FNV-1a hash.
///
/// Unlike an interned index it needs no shared table and does not depend on which thread saw the
/// name first, so everything ordered by it is the same in every run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Sym(#[serde(with = "postcard::fixint::le")] pub(crate) u64);

impl Sym {
    /// The key under which an object holds what was stored at keys that are not known.
    pub(crate) const ANY: Self = Self::of("<any>");
    /// The key under which shared state has all of an object's fields as one value.
    pub(crate) const EVERY: Self = Self::of("<every>");
    /// Stands for an object and everything in it, at any depth.
    pub(crate) const WITHIN: Self = Self::of("<within>");
    /// A value, as far as it is more than text, and so has keys.
    pub(crate) const MAP: Self = Self::of("<map>");
    /// All that is within a value, as far as that is an instance of one of the project's classes.
    pub(crate) const INSTANCE: Self = Self::of("<instance>");
    /// The maps whose entries an object was given, and that lookups go on to.
    pub(crate) const ENTRIES: Self = Self::of("<entries>");
    /// What iterating over an object gives.
    pub(crate) const ELEMENT: Self = Self::of("<element>");
    /// What has been appended to an input, which may be a list, a string builder or a string.
    pub(crate) const TAIL: Self = Self::of("<tail>");
    /// What a pointer points to.
    pub(crate) const POINTEE: Self = Self::of("<pointee>");
    /// In a function's frame, the function itself with what it captured.
    pub(crate) const OUTER: Self = Self::of("<outer>");
    /// A list's length, while it is known.
    pub(crate) const LEN: Self = Self::of("<len>");
    /// Where lookups go on when an object lacks a key: base classes, prototypes, re-exports.
    pub(crate) const BASES: Self = Self::of("<bases>");
    /// The keys of an object that are not constants.
    pub(crate) const KEYS: Self = Self::of("<keys>");
    /// How data is derived that is built into a string.
    pub(crate) const CONCAT: Self = Self::of("<concat>");
    /// The same for the parts between a string's slashes, and between its dots.
    pub(crate) const SLASHED: Self = Self::of("<slashed>");
    pub(crate) const DOTTED: Self = Self::of("<dotted>");
    /// The same for a string without its underscores or hyphens.
    pub(crate) const UNSPACED: Self = Self::of("<unspaced>");
    /// The names of the fields that a Go struct embeds.
    pub(crate) const EMBEDDED: Self = Self::of("<embedded>");
    /// The named argument that holds a Ruby block.
    pub(crate) const BLOCK: Self = Self::of("block");
    pub(crate) const DEFAULT: Self = Self::of("default");

    pub(crate) const fn of(name: &str) -> Self {
        let bytes = name.as_bytes();
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        let mut i = 0;
        while i < bytes.len() {
            hash = (hash ^ bytes[i] as u64).wrapping_mul(0x0100_0000_01b3);
            i += 1;
        }
        Self(hash)
    }

    /// Whether it is a key that the code names, and no position, local or note of the solver's.
    pub(crate) fn is_key(self) -> bool {
        const FIRST: Sym = Sym::of("0");
        !matches!(
            self,
            FIRST
                | Self::ANY
                | Self::ELEMENT
                | Self::ENTRIES
                | Self::KEYS
                | Self::TAIL
                | Self::POINTEE
                | Self::MAP
                | Self::INSTANCE
        ) && u32::try_from(self.0).is_err()
    }

    /// A name for this one together with a number.
    pub(crate) fn and(self, number: u64) -> Self {
        Self((self.0.rotate_left(23) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// The key under which a class has the method that runs when this field is stored.
    pub(crate) fn setter(self) -> Self {
        self.and(Self::of("<set>").0)
    }

    /// The key of a list slot. It equals the key of the same digits as a string.
    pub(crate) fn index(index: i64) -> Self {
        const DIGITS: &str = "0123456789";
        match usize::try_from(index) {
            Ok(digit @ 0..10) => Self::of(&DIGITS[digit..=digit]),
            _ => Self::of(&index.to_string()),
        }
    }
}
