//! What a run has worked out of the classes that it asked about.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::domain::{Atom, Kind};

/// The classes, prototypes and library types above each class that a run has asked about.
#[derive(Default)]
pub(crate) struct Ancestry {
    pub(super) ancestors: FxHashMap<Kind, Rc<[Atom]>>,
    /// Whether each kind of instance has a method for the fields that it lacks.
    pub(super) fallbacks: FxHashMap<Kind, bool>,
}

impl Ancestry {
    /// To be called when a class is given bases.
    pub(crate) fn forget(&mut self) {
        *self = Self::default();
    }
}
