//! Objects, which are told apart by where they were made.

use serde::{Deserialize, Serialize};

use super::input::PathId;
use crate::ir::{Shape, Sym};
use crate::link::FuncId;
use crate::models::Name;

/// Something that has fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Obj {
    pub(crate) kind: Kind,
    pub(crate) ctx: Ctx,
}

/// What the whole program knows an object by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// A list or map, by its function and its place there.
    Literal(FuncId, u32, Shape),
    /// What the project has stored on a value that is otherwise unknown.
    Overlay(FuncId, u32),
    /// An instance of just this class. One that a file's top level made has its place, others 0.
    Instance(FuncId, u32),
    /// An instance of this class or of one below it.
    Declared(FuncId),
    /// The members of a class or function, and of its prototype.
    Statics(FuncId),
    /// What the project has stored on a library's values of one name.
    Library(Name),
    /// The variables of a function that other functions can see.
    Frame(FuncId),
    /// Stands for the objects that a summary had no room for, and for all that is in them.
    Collapsed,
    /// The variables that scripts share with those that they include.
    Globals,
    /// What the program has made known to every template.
    Exposed,
    /// Any row of the database.
    Row,
    /// Whatever the caller has at this access path.
    Input(PathId),
}

/// Tells apart the objects of one kind that one function deals with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ctx(u32);

impl Ctx {
    /// Any that some other function made. Its fields are shared state.
    pub(crate) const SHARED: Self = Self(0);
    /// The one that the function itself makes.
    pub(crate) const OWN: Self = Self(1);

    /// Only tells what a widened value is, so that calls on it resolve. Its data is elsewhere.
    pub(crate) const TYPE: Self = Self(4);

    /// One that a callee made, by a digest of how it came here.
    pub(crate) fn of(digest: u64) -> Self {
        Self(digest as u32 | 2)
    }
}

impl Kind {
    pub(crate) fn class(self) -> Option<FuncId> {
        match self {
            Self::Instance(class, _) | Self::Declared(class) => Some(class),
            _ => None,
        }
    }

    /// The function whose code makes or defines it.
    pub(crate) fn owner(self) -> Option<FuncId> {
        match self {
            Self::Literal(id, ..) | Self::Overlay(id, _) | Self::Statics(id) | Self::Frame(id) => {
                Some(id)
            }
            _ => self.class(),
        }
    }

    /// Whether it is a list or map and no more, with no class behind it.
    pub(crate) fn is_plain(self) -> bool {
        matches!(self, Self::Literal(..) | Self::Overlay(..))
    }
}

impl Obj {
    pub(crate) fn shared(kind: Kind) -> Self {
        Self {
            kind,
            ctx: Ctx::SHARED,
        }
    }

    pub(crate) fn type_of(kind: Kind) -> Self {
        Self {
            kind,
            ctx: Ctx::TYPE,
        }
    }

    pub(crate) fn own(kind: Kind) -> Self {
        Self {
            kind,
            ctx: Ctx::OWN,
        }
    }

    pub(crate) fn input(path: PathId) -> Self {
        Self::own(Kind::Input(path))
    }

    pub(crate) fn statics(class: FuncId) -> Self {
        Self::shared(Kind::Statics(class))
    }

    pub(crate) fn is_shared(self) -> bool {
        self.ctx == Ctx::SHARED || self.is_type()
    }

    pub(crate) fn is_type(self) -> bool {
        self.ctx == Ctx::TYPE
    }

    pub(crate) fn path(self) -> Option<PathId> {
        match self.kind {
            Kind::Input(path) => Some(path),
            _ => None,
        }
    }

    /// Whether the function, or one that it called, made it.
    pub(crate) fn is_fresh(self) -> bool {
        !self.is_shared() && self.path().is_none()
    }

    pub(crate) fn is_list(self) -> bool {
        matches!(self.kind, Kind::Literal(.., shape) if !matches!(shape, Shape::Map | Shape::Schema))
    }

    pub(crate) fn has_shape(self, wanted: Shape) -> bool {
        matches!(self.kind, Kind::Literal(.., shape) if shape == wanted)
    }

    pub(crate) fn is_buffer(self) -> bool {
        self.has_shape(Shape::Buffer)
    }

    pub(crate) fn is_overlay(self) -> bool {
        matches!(self.kind, Kind::Overlay(..))
    }
}

/// The field of a frame that holds this local.
pub(crate) fn local_field(local: u32) -> Sym {
    Sym(u64::from(local))
}

/// Whether a field holds data, rather than the solver's own notes.
pub(crate) fn holds_data(name: Sym) -> bool {
    !matches!(name, Sym::LEN | Sym::BASES | Sym::OUTER)
}
