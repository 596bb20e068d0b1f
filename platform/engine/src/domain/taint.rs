//! Data that may be untrusted: where it came from and what it can still do.
//!
//! A taint from a source is untrusted data. A taint from an input stands for whatever data the
//! caller has there, and records what has been done to it since; [`Taint::then`] applies that record
//! to the caller's data.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use goosy_protocol::{Confidence, Mode};
use serde::{Deserialize, Serialize};

use super::input::PathId;
use crate::class::{Ascii, Classes, Removed};
use crate::ir::Sym;
use crate::models::{Holds, Models, Name, Source};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Taint {
    pub(crate) origin: Origin,
    /// Follows from how it was derived: `req.query.id` is the same data wherever it is read. It is
    /// odd for the data of an input.
    #[serde(with = "postcard::fixint::le")]
    pub(crate) id: u64,
    /// Its latest step. In a summary, the name of its steps in the function's evidence.
    pub(crate) trail: u32,
    /// What it can still do.
    pub(crate) classes: Classes,
    /// What it could do again if it were decoded.
    pub(crate) escaped: Classes,
    /// Of an input: what it can do if the caller had only escaped that.
    pub(crate) restored: Classes,
    /// The classes in whose language the text around it reads.
    pub(crate) shaped: Classes,
    /// The characters that replacements have taken out of it.
    pub(crate) removed: Removed,
    pub(crate) flags: Flags,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Origin {
    Input(PathId),
    /// A model's source, and a digest of the place where it is read.
    Source(Name, u32),
    /// The callers of a function that nothing in the workspace calls.
    UnknownCaller(u32),
    /// Those who call a published package: a function of it, or the constructor that fills a field.
    PackageUser {
        place: u32,
        is_field: bool,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Flags(u32);

bitflags::bitflags! {
    impl Flags: u32 {
        /// It is the input itself, so its fields are the input's.
        const EXACT = 1;
        /// It is much the same text as the input, so a check of either holds for both.
        const SAME = 1 << 1;
        /// It is a request's whole map of values, not one of them.
        const WHOLE = 1 << 2;
        /// It is a path with `..` resolved.
        const NORMALIZED = 1 << 3;
        /// Other text comes before it.
        const PREFIXED = 1 << 4;
        /// It has been joined with other text.
        const BUILT = 1 << 5;
        /// Its escaping holds only between quotes.
        const NEEDS_QUOTES = 1 << 6;
        /// It has been put outside quotes.
        const UNQUOTED = 1 << 7;
        /// The value is not this data, but a member that it picked.
        const CHOSE = 1 << 8;
        /// A function that is neither in the project nor modelled is assumed to pass it on.
        const GUESSED = 1 << 9;
        /// Such a function's name says that it makes data harmless.
        const REASSURED = 1 << 10;
        /// It went through state that functions share.
        const SHARED = 1 << 11;
        /// A limit joined it with something else.
        const WIDENED = 1 << 12;
        /// Its source is not always hostile.
        const UNSURE = 1 << 13;
        /// A call is taken to reach a method only because of that method's name.
        const BY_NAME = 1 << 14;
        /// A library gave it to the current function as a parameter.
        const GIVEN = 1 << 15;
        /// A limit lost which part of a large object it is in, so it is taken to be in all.
        const BLURRED = 1 << 16;
        /// It is followed however many guesses it rests on, as in a deep scan.
        const AUDITED = 1 << 17;
        /// It was given to each of a call's many targets, or for all fields of one's input.
        const SPREAD = 1 << 18;
        /// It was joined with its reader after that had been summarized.
        const LATE = 1 << 19;
        /// It was the key by which an unknown function looked a record up.
        const KEY = 1 << 20;
        /// It was converted to a class without a check of that class's constraints.
        const UNVALIDATED = 1 << 21;
        /// It has been put in the value of a tag's attribute.
        const IN_TAG = 1 << 22;
        /// Only its tags were removed, so it is harmless in HTML only outside a tag.
        const TAGLESS = 1 << 23;
        /// It was read from another field than any that it was known to be under.
        const MISREAD = 1 << 24;
        /// Once its object's fields are joined: the groups of keys that it was surely not under.
        const NOT_UNDER = 0x7f << 25;
        }
}

impl Origin {
    pub(crate) fn source(self, models: &Models) -> Option<&Source> {
        match self {
            Self::Source(name, _) => models.rows(name).source.as_deref(),
            _ => None,
        }
    }

    /// A phrase such as "the query string".
    pub(crate) fn what(self, models: &Models) -> &str {
        self.source(models)
            .map_or("a caller outside the scanned code", |source| &source.what)
    }
}

impl Flags {
    /// The group of a key, as one bit of [`Self::NOT_UNDER`]. None where the key is not known.
    pub(crate) fn of_key(name: Sym) -> Self {
        match name.is_key() {
            true => Self(1 << (25 + (name.0 >> 16) % 7)),
            false => Self::empty(),
        }
    }

    /// Each of these lowers confidence.
    pub(crate) const DOUBTS: Self = Self::GUESSED
        .union(Self::REASSURED)
        .union(Self::SHARED)
        .union(Self::WIDENED)
        .union(Self::UNSURE)
        .union(Self::BY_NAME)
        .union(Self::BLURRED);
    /// Those of them that say what a flow rests on.
    const GUESSES: Self = Self::DOUBTS.difference(Self::WIDENED);
    /// Data with one of these can do more. With any other it can do less, or other things.
    const HARMS: Self = Self::BUILT
        .union(Self::NEEDS_QUOTES)
        .union(Self::UNQUOTED)
        .union(Self::UNVALIDATED)
        .union(Self::IN_TAG);
    /// Data that differs in these reaches different sinks, and is never joined.
    pub(crate) const FORM: Self = Self::WHOLE.union(Self::CHOSE);
}

impl Taint {
    pub(crate) fn from_source(source: &Source, origin: Origin, id: u64) -> Self {
        let classes = match source.holds {
            Holds::Stored => Classes::STORED - source.safe,
            Holds::Objects => (Classes::ALL - source.safe) | source.adds,
            _ => (Classes::ALL - Classes::STRUCTURAL - source.safe) | source.adds,
        };
        let mut flags = Flags::empty();
        flags.set(
            Flags::WHOLE,
            matches!(source.holds, Holds::Texts | Holds::Objects),
        );
        flags.set(
            Flags::UNSURE,
            source.confidence.is_some_and(|it| it < Confidence::High),
        );
        let is_free_text = classes.meets(Classes::SQL);
        Self {
            origin,
            id: id & !1,
            trail: 0,
            classes,
            escaped: if is_free_text {
                Classes::LATENT - classes
            } else {
                Classes::NONE
            },
            restored: Classes::NONE,
            shaped: Classes::NONE,
            removed: Removed::default(),
            flags,
        }
    }

    pub(crate) fn from_input(path: PathId, trail: u32) -> Self {
        Self {
            origin: Origin::Input(path),
            id: path.identity(),
            trail,
            classes: Classes::EVERY,
            escaped: Classes::NONE,
            restored: Classes::NONE,
            shaped: Classes::NONE,
            removed: Removed::default(),
            flags: Flags::EXACT | Flags::SAME,
        }
    }

    pub(crate) fn path(&self) -> Option<PathId> {
        match self.origin {
            Origin::Input(path) => Some(path),
            _ => None,
        }
    }

    /// The input that it is, unchanged.
    pub(crate) fn exact_path(&self) -> Option<PathId> {
        self.path().filter(|_| self.has(Flags::EXACT))
    }

    pub(crate) fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub(crate) fn with(mut self, flags: Flags) -> Self {
        self.flags |= flags;
        self
    }

    pub(crate) fn lacking(mut self, flags: Flags) -> Self {
        self.flags -= flags;
        self
    }

    /// How many kinds of guess its flow rests on. Being widened alone is not one of them.
    pub(crate) fn guesses(&self) -> u8 {
        let kinds = self.flags & (Flags::BY_NAME | Flags::SHARED | Flags::BLURRED);
        kinds.bits().count_ones() as u8 + u8::from(self.has(Flags::GUESSED | Flags::UNSURE))
    }

    /// Orders taints from the surest on.
    fn doubt(&self) -> (u8, bool, u32) {
        let guesses = self.flags & Flags::GUESSES;
        if guesses.is_empty() {
            return (0, false, 0);
        }
        let is_weak = self.has(Flags::BLURRED | Flags::REASSURED);
        (self.guesses(), is_weak, guesses.bits())
    }

    pub(crate) fn is_followed(&self) -> bool {
        // Which of many targets is called is a guess too, though alone it costs only as a limit does.
        let is_scattered =
            self.has(Flags::SPREAD) && !self.has(Flags::BLURRED) && self.guesses() > 0;
        (self.guesses() < 2 && !is_scattered) || self.has(Flags::AUDITED)
    }

    /// Whether it would be followed after one more.
    pub(crate) fn admits_guess(&self) -> bool {
        self.guesses() == 0 || self.has(Flags::AUDITED)
    }

    pub(crate) fn in_mode(mut self, mode: Mode) -> Self {
        self.flags.set(Flags::AUDITED, mode == Mode::Deep);
        self
    }

    /// Whether it can no longer be part of a flaw.
    pub(crate) fn is_spent(&self) -> bool {
        let left = self.classes | (self.escaped - Classes::LATENT);
        match self.origin {
            _ if !self.is_followed() => true,
            Origin::Input(_) => !left.meets(Classes::ALL),
            _ => left.is_empty(),
        }
    }

    pub(crate) fn is_same_data(&self, other: &Self) -> bool {
        let form = |taint: &Self| taint.flags & (Flags::FORM | Flags::EXACT);
        self.id == other.id
            && (self.classes, self.origin) == (other.classes, other.origin)
            && form(self) == form(other)
    }

    /// Whether one taint can stand for both.
    pub(crate) fn is_joinable(&self, other: &Self) -> bool {
        let kind = |taint: &Self| {
            let marks = taint.classes - Classes::ALL - Classes::LATENT;
            let marks = taint
                .path()
                .is_none()
                .then(|| (taint.classes.meets(Classes::ALL), marks));
            // Sure data must not lend its confidence to what only a guess brought here.
            let is_guess = taint.has(Flags::GUESSED | Flags::UNSURE | Flags::BY_NAME);
            let apart = Flags::FORM | Flags::EXACT | Flags::SHARED | Flags::BLURRED | Flags::LATE;
            let is_widened = taint.path().is_none() && taint.has(Flags::WIDENED);
            (marks, is_guess, is_widened, taint.flags & apart)
        };
        kind(self) == kind(other)
    }

    /// Whether it is at least as dangerous.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let has = |own: Classes, others: Classes| (others - own).is_empty();
        has(self.classes, other.classes)
            && has(self.classes | self.escaped, other.escaped)
            && has(self.restored, other.restored)
            && has(self.shaped, other.shaped)
            && self.removed.common(other.removed) == self.removed
            && (other.flags & Flags::HARMS)
                .difference(self.flags)
                .is_empty()
            && (self.flags - Flags::HARMS - Flags::GUESSES)
                .difference(other.flags)
                .is_empty()
            && self.doubt() <= other.doubt()
            && !(self.flags ^ other.flags).intersects(Flags::FORM)
    }

    fn effect(&self) -> ([Classes; 4], Removed, Flags) {
        (
            [self.classes, self.escaped, self.restored, self.shaped],
            self.removed,
            self.flags,
        )
    }

    /// A taint at least as dangerous as either, with the origin and steps of the worse.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        let harm = |taint: &Self| {
            let doubts = (taint.doubt(), taint.has(Flags::WIDENED));
            ((taint.classes & Classes::ALL).count(), Reverse(doubts))
        };
        // Two different guesses do not make a sure flow.
        let surer = if other.doubt() < self.doubt() {
            other
        } else {
            self
        };
        let classes = self.classes | other.classes;
        Self {
            classes,
            escaped: (self.escaped | other.escaped) - classes,
            restored: self.restored | other.restored,
            shaped: self.shaped | other.shaped,
            removed: self.removed.common(other.removed),
            flags: (self.flags & other.flags)
                | ((self.flags | other.flags) & Flags::HARMS)
                | (surer.flags & Flags::GUESSES),
            ..*if harm(other) > harm(self) {
                other
            } else {
                self
            }
        }
    }

    /// This data, once a callee has done to it what `done` records of an input.
    pub(crate) fn then(&self, done: &Self) -> Self {
        let present = self.classes | self.escaped;
        let mut kept = done.classes;
        if self.has(Flags::NORMALIZED) && !kept.meets(Classes::UNCONFINED) {
            kept = kept - Classes::PATH;
        }
        let mut restored = done.restored;
        if self.needs_quotes() && done.has(Flags::UNQUOTED) {
            restored = restored | (Classes::SQL & kept);
        }
        if self.has(Flags::TAGLESS) && done.has(Flags::IN_TAG) {
            restored = restored | (Classes::XSS & kept);
        }
        let classes = (self.classes & kept) | (self.escaped & restored);
        let mut flags = self.flags | (done.flags - Flags::EXACT - Flags::SAME - Flags::NOT_UNDER);
        if !done.has(Flags::EXACT) {
            flags -= Flags::EXACT | (Flags::WHOLE - done.flags) | Flags::NOT_UNDER;
            flags |= done.flags & Flags::NOT_UNDER;
        }
        if !kept.meets(Classes::XSS) && !done.has(Flags::TAGLESS) {
            flags -= Flags::TAGLESS;
        }
        if !kept.meets(Classes::SQL) && !done.has(Flags::NEEDS_QUOTES) {
            flags -= Flags::NEEDS_QUOTES;
        }
        if !done.has(Flags::SAME) {
            flags -= Flags::SAME | (Flags::NORMALIZED - done.flags);
        }
        let result = Self {
            classes,
            escaped: (present & (kept | done.escaped)) - classes,
            restored: match self.origin {
                Origin::Input(_) => (self.restored & kept) | (present & restored),
                _ => Classes::NONE,
            },
            shaped: self.shaped | done.shaped,
            flags,
            ..*self
        };
        match self.has(Flags::CHOSE) && !done.has(Flags::EXACT) {
            true => result.without(Classes::EVERY),
            false => result.removing(done.removed),
        }
    }

    /// Whether it is harmless in SQL only if it is put between quotes. Text before it may open them.
    pub(crate) fn needs_quotes(&self) -> bool {
        self.has(Flags::NEEDS_QUOTES) && !self.has(Flags::PREFIXED)
    }

    /// Rules these classes out for good.
    pub(crate) fn without(self, classes: Classes) -> Self {
        let mut taint = self.escaping(classes & Classes::LATENT);
        let gone = classes - Classes::LATENT;
        (taint.classes, taint.escaped) = (taint.classes - gone, taint.escaped - gone);
        taint.restored = taint.restored - gone;
        taint
    }

    /// Rules these classes out until it is decoded.
    pub(crate) fn escaping(mut self, classes: Classes) -> Self {
        self.escaped = self.escaped | (self.classes & classes);
        self.classes = self.classes - classes;
        self.restored = self.restored - classes;
        self
    }

    /// Undoes the escaping of these classes.
    pub(crate) fn restoring(mut self, classes: Classes) -> Self {
        self.classes = self.classes | (self.escaped & classes);
        self.escaped = self.escaped - classes;
        if self.path().is_some() {
            self.restored = self.restored | (self.classes & classes);
        }
        self
    }

    /// Once it has been put in the value of a tag's attribute.
    pub(crate) fn in_tag(mut self) -> Self {
        if self.has(Flags::TAGLESS) {
            self.classes = self.classes | (self.escaped & Classes::XSS);
        }
        if self.path().is_some() {
            self.with(Flags::IN_TAG)
        } else {
            self
        }
    }

    /// As a field of what it is in. That a record holds the key that found it is one more guess.
    pub(crate) fn as_field(self) -> Self {
        if self.has(Flags::KEY) {
            self.with(Flags::BLURRED)
        } else {
            self
        }
    }

    /// As the data of a whole object, within which it was under keys of these groups.
    pub(crate) fn under(mut self, keys: Flags) -> Self {
        match self.has(Flags::NOT_UNDER) {
            true => self.flags -= keys,
            // The keys of a request's own map are its sender's.
            false if keys.is_empty() || self.has(Flags::WHOLE | Flags::EXACT) => {}
            false => self.flags |= Flags::NOT_UNDER - keys,
        }
        self
    }

    /// Once a field has been read of the object whose fields were joined.
    pub(crate) fn read_as(mut self, name: Sym) -> Self {
        let key = Flags::of_key(name);
        if self.has(key) {
            self.flags |= Flags::MISREAD;
        } else if self.has(Flags::NOT_UNDER) && !key.is_empty() {
            self.flags -= Flags::NOT_UNDER | Flags::MISREAD;
        }
        self
    }

    /// As a string, which holds no objects.
    pub(crate) fn as_text(self) -> Self {
        self.escaping(Classes::STRUCTURAL).lacking(Flags::NOT_UNDER)
    }

    /// What a number that is computed from it keeps, if anything.
    pub(crate) fn as_number(&self) -> Option<Self> {
        let classes = self.classes & Classes::NUMERIC;
        (self.path().is_none() && !classes.is_empty()).then_some(Self {
            classes,
            escaped: Classes::NONE,
            ..*self
        })
    }

    /// Once every one of these characters has been replaced.
    pub(crate) fn removing(mut self, characters: Removed) -> Self {
        if characters == Removed::default() {
            return self;
        }
        let had_markup = self.classes.meets(Classes::XSS) || self.has(Flags::TAGLESS);
        self.removed = self.removed.and(characters);
        let harmless = self.removed.harmless();
        if had_markup && harmless.meets(Classes::XSS) {
            self.flags.set(
                Flags::TAGLESS,
                !self.removed.has(Removed::of(Ascii::of("\""))),
            );
        }
        if harmless.meets(Classes::SQL)
            && (self.classes.meets(Classes::SQL) || self.has(Flags::NEEDS_QUOTES))
        {
            let is_word = self.removed.has(Removed::of(Ascii::of("(=")));
            self.flags.set(Flags::NEEDS_QUOTES, !is_word);
        }
        self.escaping(harmless)
    }
}

/// The way that it came does not count.
impl PartialEq for Taint {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.origin) == (other.id, other.origin) && self.effect() == other.effect()
    }
}

impl Eq for Taint {}

impl Hash for Taint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.id, self.origin, self.effect()).hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Root;

    fn untrusted() -> Taint {
        Taint::from_source(&Source::default(), Origin::UnknownCaller(0), 2)
    }

    fn input() -> Taint {
        Taint::from_input(Root::Param(0).path(), 0)
    }

    #[test]
    fn what_a_callee_does_to_an_input_is_what_it_would_do_to_the_data() {
        let steps: [fn(Taint) -> Taint; 5] = [
            |taint| taint.escaping(Classes::XSS | Classes::SQL),
            |taint| taint.restoring(Classes::XSS),
            |taint| taint.without(Classes::XSS),
            |taint| taint.restoring(Classes::STRUCTURAL),
            Taint::as_text,
        ];
        for (before, first, second) in steps.iter().flat_map(|a| {
            steps
                .iter()
                .flat_map(move |b| steps.into_iter().map(move |c| (a, b, c)))
        }) {
            let data = before(untrusted());
            let direct = second(first(data));
            assert_eq!(data.then(&second(first(input()))), direct);
            assert_eq!(data.then(&first(input()).then(&second(input()))), direct);
        }
    }

    #[test]
    fn a_join_is_no_surer_than_the_surer() {
        let [shared, blurred] = [Flags::SHARED, Flags::BLURRED].map(|it| untrusted().with(it));
        assert_eq!(
            [shared.joined(&blurred), blurred.joined(&shared)],
            [shared; 2]
        );
        assert!(shared.covers(&blurred) && !blurred.covers(&shared));
        assert_eq!(shared.joined(&untrusted()), untrusted());
    }

    #[test]
    fn a_join_can_do_what_either_can() {
        let (a, b) = (
            untrusted().without(Classes::SQL),
            untrusted().with(Flags::GUESSED),
        );
        let both = a.joined(&b);
        assert!(both.covers(&a) && both.covers(&b) && !a.covers(&b) && !b.covers(&a));
    }
}
