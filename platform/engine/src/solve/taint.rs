//! Untrusted data: where it came from and what it can still do.
//!
//! Each piece of data has an identity, which follows from how it was derived: `req.query.id` is
//! the same data wherever it is read.

use std::sync::Arc;

use goosy_protocol::Confidence;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::digest;
use super::naming::mark_of;
use crate::ir::Sym;
use crate::link::Site;
use crate::models::{Ascii, Classes, Holds, Models, Name, Source};

const MAX_TRAIL: u8 = 96;
/// At this much doubt a flow is a guess.
pub(crate) const MAX_DOUBT: u8 = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Taint {
    pub(crate) trail: Arc<Trail>,
    /// The trail's, at hand.
    pub(super) id: u64,
    /// What it can still do.
    pub(super) classes: Classes,
    /// What it could do again if it were decoded.
    pub(super) escaped: Classes,
    /// The characters that replacements have taken out of it.
    pub(super) removed: Ascii,
    /// The classes in whose language the text around it reads.
    pub(super) shaped: Classes,
    /// How many guesses its path rests on.
    pub(super) doubt: u8,
    /// Whether it is a request's whole map of values, not one of them.
    pub(super) whole: bool,
    /// Whether other text comes before it.
    pub(super) prefixed: bool,
    /// Whether it is a path with `..` resolved.
    pub(super) normalized: bool,
    /// Whether it has been joined with other text.
    pub(super) built: bool,
    /// Whether its escaping holds only between quotes.
    pub(super) needs_quotes: bool,
    /// Whether it has come through a call whose other arguments were forgotten.
    pub(super) relayed: bool,
}

/// The latest step of a piece of data, and through `parent` all earlier ones.
#[derive(Debug)]
pub(crate) struct Trail {
    id: u64,
    /// What derived this identity from the one before.
    pub(super) derivation: u64,
    pub(crate) step: Move,
    pub(crate) site: Site,
    pub(crate) parent: Option<Arc<Trail>>,
    /// The latest step of the data that this was made from.
    made_from: Option<Arc<Trail>>,
    pub(crate) source: Provenance,
    pub(crate) origin: Site,
    pub(crate) length: u8,
}

/// What is needed of a model's source once data has come from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// Absent for the callers of a function that nothing in the workspace calls.
    name: Option<Name>,
    pub(super) local: bool,
    pub(super) claimed: bool,
    pub(super) is_unlikely: bool,
    pub(super) is_address: bool,
}

impl Provenance {
    pub(super) fn is_unknown_caller(self) -> bool {
        self.name.is_none()
    }

    /// A phrase such as "the query string".
    pub(crate) fn what(self, models: &Models) -> &str {
        let source = self.name.and_then(|name| models.rows(name).source.as_ref());
        source.map_or("a caller outside the scanned code", |source| &source.what)
    }
}

/// A trail's source, and its steps from the first on, each with its identity and derivation.
type Flattened = (Provenance, Vec<(u64, u64, Move, Site)>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Move {
    Source,
    /// A field or element of it is read.
    Part,
    Store,
    Build,
    /// A modelled function makes something from it.
    Through,
    /// A function that is neither in the project nor modelled is assumed to.
    Guess,
    Call,
    /// It arrives in a parameter.
    Enter,
    Return,
}

impl PartialEq for Taint {
    fn eq(&self, other: &Self) -> bool {
        let fields = |t: &Self| {
            (
                t.id,
                t.classes,
                t.escaped,
                t.removed,
                t.shaped,
                t.doubt,
                t.whole,
                t.prefixed,
                t.normalized,
                t.built,
                (t.needs_quotes, t.relayed),
            )
        };
        fields(self) == fields(other)
    }
}

impl Eq for Taint {}

impl Taint {
    pub(super) fn new(source: &Source, name: Option<Name>, id: u64, site: Site) -> Self {
        let nested = if source.holds == Holds::Objects {
            Classes::NONE
        } else {
            Classes::NOSQL
        };
        let provenance = Provenance {
            name,
            local: source.local,
            claimed: source.claimed,
            is_address: source.holds == Holds::Address,
            is_unlikely: source.confidence == Some(Confidence::Low),
        };
        Self {
            trail: Arc::new(Trail::start(provenance, id, site)),
            id,
            classes: if source.holds == Holds::Stored {
                Classes::STORED - source.safe
            } else {
                (Classes::ALL - nested - source.safe) | source.adds
            },
            escaped: Classes::NONE,
            removed: Ascii::default(),
            shaped: Classes::NONE,
            doubt: u8::from(
                source
                    .confidence
                    .is_some_and(|confidence| confidence < Confidence::High),
            ),
            whole: matches!(source.holds, Holds::Texts | Holds::Objects),
            prefixed: false,
            normalized: false,
            built: false,
            needs_quotes: false,
            relayed: false,
        }
    }

    /// Gives data fresh from its source another identity.
    pub(super) fn renamed(&self, id: u64) -> Self {
        Self {
            trail: Arc::new(Trail::start(self.trail.source, id, self.trail.site)),
            id,
            ..*self
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        (self.classes | self.escaped).is_empty()
    }

    pub(super) fn is_same_data(&self, other: &Self) -> bool {
        self.id == other.id && self.classes == other.classes
    }

    pub(super) fn is_like_guess(&self, other: &Self) -> bool {
        (self.doubt > 0 || self.relayed)
            && (self.doubt, self.relayed, self.classes)
                == (other.doubt, other.relayed, other.classes)
    }

    pub(super) fn has_same_origin(&self, other: &Self) -> bool {
        self.trail.origin == other.trail.origin
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        (other.classes - self.classes).is_empty() && self.doubt <= other.doubt
    }

    /// A taint at least as dangerous as either.
    pub(super) fn merged(&self, other: &Self) -> Self {
        let harm = |taint: &Self| {
            (
                (taint.classes & Classes::ALL).count(),
                MAX_DOUBT - taint.doubt,
            )
        };
        let worse = harm(other) > harm(self);
        Self {
            trail: if worse { &other.trail } else { &self.trail }.clone(),
            id: if worse { other.id } else { self.id },
            classes: self.classes | other.classes,
            escaped: self.escaped | other.escaped,
            removed: Ascii(self.removed.0 & other.removed.0),
            shaped: self.shaped | other.shaped,
            doubt: self.doubt.min(other.doubt),
            whole: self.whole && other.whole,
            prefixed: self.prefixed && other.prefixed,
            normalized: self.normalized && other.normalized,
            built: self.built || other.built,
            needs_quotes: self.needs_quotes || other.needs_quotes,
            relayed: self.relayed && other.relayed,
        }
    }

    /// The same data, one step further on.
    pub(super) fn moved(&self, step: Move, site: Site) -> Self {
        if site.span.end == 0 || self.trail.length >= MAX_TRAIL {
            return self.clone();
        }
        self.extended(step, site, self.id, self.trail.derivation)
    }

    /// New data made from this. Making it the same way twice gives the same identity.
    pub(super) fn derived(&self, step: Move, site: Site, derivation: u64) -> Self {
        let repeats = step != Move::Part && derivation == self.trail.derivation;
        let id = if repeats {
            self.id
        } else {
            digest(&(self.id, derivation))
        };
        Self {
            whole: false,
            normalized: false,
            ..self.extended(step, site, id, derivation)
        }
    }

    pub(super) fn part(&self, site: Site, key: Sym) -> Self {
        self.derived(Move::Part, site, key.0).under(key)
    }

    /// Gives a request's data the mark that its key calls for.
    pub(super) fn under(mut self, key: Sym) -> Self {
        if self.classes.meets(Classes::SQL) {
            self.classes = self.classes | mark_of(key);
        }
        self
    }

    fn extended(&self, step: Move, site: Site, id: u64, derivation: u64) -> Self {
        let trail = &self.trail;
        // A full trail gives up its latest step, so that its length stays bounded.
        let parent = trail
            .parent
            .as_ref()
            .filter(|_| trail.length >= MAX_TRAIL)
            .unwrap_or(trail);
        Self {
            trail: Arc::new(parent.then(id, derivation, step, site)),
            id,
            ..*self
        }
    }

    pub(super) fn doubted(mut self, doubt: u8) -> Self {
        self.doubt = (self.doubt + doubt).min(MAX_DOUBT);
        self
    }

    pub(super) fn without(mut self, classes: Classes) -> Self {
        self.classes = self.classes - classes;
        self.escaped = self.escaped - classes;
        self
    }

    pub(super) fn escaping(mut self, classes: Classes) -> Self {
        self.escaped = self.escaped | (self.classes & (classes - Classes::NOSQL));
        self.classes = self.classes - classes;
        self
    }
}

impl Trail {
    fn start(source: Provenance, id: u64, site: Site) -> Self {
        Self {
            id,
            derivation: 0,
            step: Move::Source,
            site,
            parent: None,
            made_from: None,
            source,
            origin: site,
            length: 0,
        }
    }

    fn then(self: &Arc<Self>, id: u64, derivation: u64, step: Move, site: Site) -> Self {
        Self {
            id,
            derivation,
            step,
            site,
            parent: Some(self.clone()),
            made_from: if id == self.id {
                self.made_from.clone()
            } else {
                Some(self.clone())
            },
            source: self.source,
            origin: self.origin,
            length: self.length + 1,
        }
    }

    pub(super) fn flattened(&self) -> Flattened {
        let steps = self
            .steps()
            .map(|it| (it.id, it.derivation, it.step, it.site));
        let mut steps: Vec<_> = steps.collect();
        steps.reverse();
        (self.source, steps)
    }

    /// This data's identity, and those of what it was made from.
    pub(super) fn identities(&self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(self), |trail| trail.made_from.as_deref()).map(|trail| trail.id)
    }

    /// This step and those before it, latest first.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |trail| trail.parent.as_deref())
    }
}

impl Serialize for Trail {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.flattened().serialize(to)
    }
}

impl<'de> Deserialize<'de> for Trail {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (source, steps) = Flattened::deserialize(from)?;
        let add = |before: Option<Self>, (id, derivation, step, site)| match before {
            Some(before) => Some(Arc::new(before).then(id, derivation, step, site)),
            None => Some(Self::start(source, id, site)),
        };
        let trail = steps.into_iter().fold(None, add);
        trail.ok_or_else(|| serde::de::Error::custom("a trail has no steps"))
    }
}
