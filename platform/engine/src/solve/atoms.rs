//! A value's atoms. Values are copied at nearly every step, so a copy allocates nothing.

use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::value::Atom;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum Atoms {
    #[default]
    None,
    One(Atom),
    Many(Arc<SmallVec<[Atom; 4]>>),
}

impl Atoms {
    pub(super) fn push(&mut self, atom: Atom) {
        *self = match std::mem::take(self) {
            Self::None => Self::One(atom),
            Self::One(first) => {
                let mut atoms = SmallVec::new();
                atoms.extend([first, atom]);
                Self::Many(Arc::new(atoms))
            }
            Self::Many(mut atoms) => {
                Arc::make_mut(&mut atoms).push(atom);
                Self::Many(atoms)
            }
        };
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
        let mut atoms = Self::None;
        given.into_iter().for_each(|atom| atoms.push(atom));
        atoms
    }
}
