//! The things that a value may be. Values are copied at nearly every step, so a copy of a set of
//! them allocates nothing.

use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::input::PathId;
use super::key::Key;
use super::object::{Ctx, Kind, Obj};
use crate::ir::Sym;
use crate::link::{FuncId, PackageId, SpaceId};
use crate::models::{HandlerId, Name};

/// One thing that a value may be.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Atom {
    Unknown,
    /// A library that has no model, or a member of one.
    Unmodelled,
    /// Some number, boolean or the like, which can carry no attack.
    Scalar,
    /// Something of which it is only known that it is not null, such as an error.
    Present,
    /// One of more constants than a value keeps.
    Several,
    /// One of more objects or functions than a cell of the table hands on. They are under this
    /// key, unless it is a member of such an object.
    Many(Option<Key>),
    Null,
    Bool(bool),
    Int(i64),
    Str(Arc<str>),
    /// A string of which only parts are known; see [`HOLE`].
    Text(Arc<str>),
    /// A pattern, and whether it replaces every match.
    Regex(Arc<str>, bool),
    /// Whatever the caller has at this access path, and whether that is surely a number.
    Input(PathId, bool),
    /// A function or a class.
    Func(Closure),
    /// A method, with the object that it was read from.
    Bound(FuncId, Obj),
    Object(Obj),
    Package(PackageId),
    Space(SpaceId),
    /// A pointer to the variable in this slot.
    Place(u32),
    /// With the route that it was made for, where it registers a handler.
    Library(Name, Option<Arc<str>>),
    /// Says that a function is called as this entry, for this route.
    Entry(HandlerId, Option<Arc<str>>),
    /// A function that stores its argument in this object: a promise's `resolve`.
    Collector(Obj),
    /// Any method of an instance of this class, which has too many to list.
    AnyMethod(FuncId),
    /// Says that a class has this member.
    Member(Sym),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Closure {
    pub(crate) id: FuncId,
    /// Which frame of the function around it holds what it captured. [`Ctx::SHARED`] means the
    /// one that the current function can see, if there is one.
    pub(crate) env: Ctx,
}

impl Atom {
    pub(crate) fn function(id: FuncId) -> Self {
        Self::Func(Closure {
            id,
            env: Ctx::SHARED,
        })
    }

    pub(crate) fn is_constant(&self) -> bool {
        matches!(
            self,
            Self::Null
                | Self::Bool(_)
                | Self::Int(_)
                | Self::Str(_)
                | Self::Text(_)
                | Self::Regex(..)
        )
    }

    /// Whether it is a particular thing that has members or can be called.
    pub(crate) fn is_reference(&self) -> bool {
        matches!(
            self,
            Self::Func(_)
                | Self::Bound(..)
                | Self::AnyMethod(_)
                | Self::Object(_)
                | Self::Package(_)
                | Self::Space(_)
                | Self::Place(_)
                | Self::Library(..)
                | Self::Entry(..)
                | Self::Collector(_)
                | Self::Member(_)
        )
    }

    /// Whether it says something about what a call on it may reach.
    pub(crate) fn is_telling(&self) -> bool {
        self.is_reference() || matches!(self, Self::Many(_) | Self::Unmodelled)
    }

    /// Whether a list or map that holds it is worth telling from others.
    pub(crate) fn is_definite(&self) -> bool {
        self.is_reference() || matches!(self, Self::Many(Some(_)))
    }

    pub(crate) fn is_many(&self) -> bool {
        matches!(self, Self::Many(_))
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(
            self,
            Self::Scalar | Self::Int(_) | Self::Bool(_) | Self::Input(_, true)
        )
    }

    pub(crate) fn is_function(&self) -> bool {
        matches!(self, Self::Func(_) | Self::Bound(..))
    }

    pub(crate) fn is_callable(&self) -> bool {
        self.is_function() || matches!(self, Self::Library(..) | Self::Collector(_))
    }

    pub(crate) fn is_library(&self) -> bool {
        matches!(self, Self::Library(..))
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub(crate) fn object(&self) -> Option<Obj> {
        match self {
            Self::Object(object) => Some(*object),
            _ => None,
        }
    }

    pub(crate) fn path(&self) -> Option<PathId> {
        match self {
            Self::Input(path, _) => Some(*path),
            _ => None,
        }
    }

    pub(crate) fn closure(&self) -> Option<Closure> {
        match *self {
            Self::Func(closure) => Some(closure),
            Self::Bound(id, _) => Some(Closure {
                id,
                env: Ctx::SHARED,
            }),
            _ => None,
        }
    }

    /// For an instance, any of its class.
    pub(crate) fn anywhere(&self) -> Self {
        match self {
            Self::Object(Obj {
                kind: Kind::Instance(class, _),
                ..
            }) => Self::Object(Obj::shared(Kind::Instance(*class, 0))),
            _ => self.clone(),
        }
    }

    /// What is known of its text.
    pub(crate) fn text(&self) -> Option<&Arc<str>> {
        match self {
            Self::Str(text) | Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Objects are left undecided: in some languages an empty one is falsy.
    pub(crate) fn truth(&self) -> Option<bool> {
        match self {
            Self::Null => Some(false),
            Self::Present => Some(true),
            Self::Bool(truth) => Some(*truth),
            Self::Int(number) => Some(*number != 0),
            Self::Str(text) => Some(!text.is_empty()),
            _ => None,
        }
    }
}

/// A set, in the order in which it was filled.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum Atoms {
    #[default]
    None,
    One(Atom),
    Many(Arc<SmallVec<[Atom; 4]>>),
}

impl Atoms {
    /// Below this many, a search is quicker than a hash table.
    pub(crate) const FEW: usize = 12;

    /// From atoms of which no two are equal.
    pub(crate) fn distinct(atoms: impl IntoIterator<Item = Atom>) -> Self {
        let mut atoms: SmallVec<[Atom; 4]> = atoms.into_iter().collect();
        match atoms.len() {
            0 | 1 => atoms.pop().map_or(Self::None, Self::One),
            _ => Self::Many(Arc::new(atoms)),
        }
    }

    /// Most atoms differ in their kind, which is told without a call.
    #[inline]
    pub(crate) fn has(&self, atom: &Atom) -> bool {
        let kind = std::mem::discriminant(atom);
        self.iter()
            .any(|own| std::mem::discriminant(own) == kind && own == atom)
    }

    pub(crate) fn push(&mut self, atom: Atom) {
        match self {
            Self::None => *self = Self::One(atom),
            Self::One(first) => {
                *self = Self::distinct([std::mem::replace(first, Atom::Null), atom])
            }
            Self::Many(atoms) => Arc::make_mut(atoms).push(atom),
        }
    }

    pub(crate) fn join(&mut self, other: &Self) {
        if self.is_empty() {
            return *self = other.clone();
        }
        if other.len().min(self.len()) < Self::FEW {
            let known = self.len();
            for atom in other.iter() {
                if !self[..known].contains(atom) {
                    self.push(atom.clone());
                }
            }
        } else if self != other {
            let known = FxHashSet::from_iter(self.iter());
            let new: Vec<_> = other.iter().filter(|atom| !known.contains(atom)).collect();
            new.into_iter().for_each(|atom| self.push(atom.clone()));
        }
    }
}

impl Deref for Atoms {
    type Target = [Atom];

    fn deref(&self) -> &[Atom] {
        match self {
            Self::None => &[],
            Self::One(atom) => std::slice::from_ref(atom),
            Self::Many(atoms) => atoms,
        }
    }
}

impl FromIterator<Atom> for Atoms {
    fn from_iter<I: IntoIterator<Item = Atom>>(given: I) -> Self {
        let (mut atoms, mut seen) = (SmallVec::<[Atom; 4]>::new(), FxHashSet::default());
        for atom in given {
            let is_new = match atoms.split_at_checked(Self::FEW) {
                Some((first, _)) => !first.contains(&atom) && seen.insert(atom.clone()),
                None => !atoms.contains(&atom),
            };
            if is_new {
                atoms.push(atom);
            }
        }
        Self::distinct(atoms)
    }
}

/// Stands in an [`Atom::Text`] for a stretch that is not known.
pub(crate) const HOLE: char = '\u{1}';
