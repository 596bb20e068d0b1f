//! What the solver knows of a value: what it may be, whose data it carries, and what its truth
//! would prove.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::atoms::{Atom, Atoms, Closure};
use super::cleared::Cleared;
use super::input::{PathId, Root};
use super::object::Obj;
use super::taint::{Flags, Taint};
use crate::models::Name;

/// The default is "no value yet", which joining with anything leaves unchanged.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Value {
    atoms: Atoms,
    extra: Option<Arc<Extra>>,
}

pub(crate) type Taints = SmallVec<[Taint; 2]>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Extra {
    /// A taint here covers the whole value, fields and elements included.
    taints: SmallVec<[Taint; 1]>,
    /// What holds if the value is falsy, and if it is truthy.
    proves: [Cleared; 2],
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self {
            atoms: Atoms::One(atom),
            extra: None,
        }
    }
}

impl From<Obj> for Value {
    fn from(object: Obj) -> Self {
        Atom::Object(object).into()
    }
}

impl FromIterator<Atom> for Value {
    fn from_iter<I: IntoIterator<Item = Atom>>(atoms: I) -> Self {
        Self {
            atoms: atoms.into_iter().collect(),
            extra: None,
        }
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |all, value| match all.is_empty() {
                true => value,
                false => all.or(&value),
            })
    }
}

impl Value {
    pub(crate) fn unknown() -> Self {
        Atom::Unknown.into()
    }

    pub(crate) fn scalar() -> Self {
        Atom::Scalar.into()
    }

    pub(crate) fn text(text: &str) -> Self {
        Atom::Str(text.into()).into()
    }

    /// Data, with nothing known of what it is.
    pub(crate) fn carrying(taints: impl IntoIterator<Item = Taint>) -> Self {
        Self::default().with_taints(taints)
    }

    /// Adds what a number or a digest keeps of the data that it was computed from.
    pub(crate) fn computed_from<'v>(mut self, inputs: impl IntoIterator<Item = &'v Self>) -> Self {
        for taint in inputs.into_iter().flat_map(Self::taints) {
            if let Some(kept) = taint.as_number() {
                self.add_taint(kept);
            }
        }
        self
    }

    /// Its taints alone.
    pub(crate) fn data(&self) -> Self {
        match self.has_proofs() {
            true => Self::default().with_distinct_taints(self.taints().iter().copied()),
            false => Self {
                atoms: Atoms::None,
                extra: self.extra.clone(),
            },
        }
    }

    pub(crate) fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    pub(crate) fn taints(&self) -> &[Taint] {
        self.extra.as_ref().map_or(&[], |extra| &extra.taints)
    }

    /// Whether it carries data of a source or of an input.
    pub(crate) fn is_tainted(&self) -> bool {
        !self.taints().is_empty()
    }

    /// Whether it carries data of a source, whoever calls the function.
    pub(crate) fn is_untrusted(&self) -> bool {
        self.taints().iter().any(|taint| taint.path().is_none())
    }

    /// Whether it is, from its start, surely what a source's data says.
    pub(crate) fn is_senders_choice(&self) -> bool {
        let is_free = |it: &Taint| it.path().is_none() && !it.has(Flags::DOUBTS | Flags::PREFIXED);
        self.taints().iter().any(is_free)
    }

    pub(crate) fn is_script_variables(&self) -> bool {
        matches!(self.atoms(), &[Atom::Input(path, _)] if path == Root::Globals.path())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.atoms.is_empty() && !self.is_tainted()
    }

    pub(crate) fn or_unknown(mut self) -> Self {
        if self.atoms.is_empty() {
            self.atoms = Atoms::One(Atom::Unknown);
        }
        self
    }

    /// Its one atom, where it is surely that.
    pub(crate) fn only(&self) -> Option<&Atom> {
        match self.atoms() {
            [atom] if !self.is_tainted() => Some(atom),
            _ => None,
        }
    }

    pub(crate) fn surely(&self, test: impl Fn(&Atom) -> bool) -> bool {
        !self.atoms.is_empty() && !self.is_tainted() && self.atoms.iter().all(test)
    }

    pub(crate) fn may(&self, test: impl Fn(&Atom) -> bool) -> bool {
        self.atoms.iter().any(test)
    }

    pub(crate) fn may_be(&self, truth: bool) -> bool {
        !self.surely(|atom| atom.truth() == Some(!truth))
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Obj> {
        self.atoms.iter().filter_map(Atom::object)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = PathId> {
        self.atoms.iter().filter_map(Atom::path)
    }

    /// Its objects, and the inputs that it may be as objects.
    pub(crate) fn containers(&self) -> impl Iterator<Item = Obj> {
        self.objects().chain(self.inputs().map(Obj::input))
    }

    pub(crate) fn closures(&self) -> impl Iterator<Item = Closure> {
        self.atoms.iter().filter_map(Atom::closure)
    }

    pub(crate) fn libraries(&self) -> impl Iterator<Item = Name> {
        self.atoms.iter().filter_map(|atom| match atom {
            Atom::Library(name, _) => Some(*name),
            _ => None,
        })
    }

    /// The atoms that pass a test, without taint.
    pub(crate) fn those(&self, mut test: impl FnMut(&Atom) -> bool) -> Self {
        let atoms = match self.atoms.iter().position(|atom| !test(atom)) {
            None => self.atoms.clone(),
            Some(_) if self.atoms.len() == 1 => Atoms::None,
            Some(first) => {
                let later = self.atoms[first + 1..].iter().filter(|atom| test(atom));
                Atoms::distinct(self.atoms[..first].iter().chain(later).cloned())
            }
        };
        Self { atoms, extra: None }
    }

    /// The same value, but for the atoms that fail a test.
    pub(crate) fn keeping(&self, test: impl Fn(&Atom) -> bool) -> Self {
        Self {
            extra: self.extra.clone(),
            ..self.those(test)
        }
    }

    /// The same data and proofs, as these atoms.
    pub(crate) fn being(self, other: Self) -> Self {
        Self {
            atoms: other.atoms,
            ..self
        }
    }

    pub(crate) fn untainted(&self) -> Self {
        Self {
            atoms: self.atoms.clone(),
            extra: None,
        }
    }

    /// The part of the value that has this truth.
    pub(crate) fn narrowed(&self, truth: bool) -> Self {
        let kept = self.keeping(|atom| atom.truth() != Some(!truth));
        if truth {
            return kept;
        }
        let falsy = |atom: &Atom| atom.truth().map_or(Atom::Null, |_| atom.clone());
        let atoms = kept.atoms.iter().map(falsy).collect();
        kept.being(atoms).with_taints([])
    }

    pub(crate) fn has(&self, atom: &Atom) -> bool {
        self.atoms.has(atom)
    }

    /// Says whether that changed anything.
    pub(crate) fn add(&mut self, atom: Atom) -> bool {
        let is_new = !self.has(&atom);
        if is_new {
            self.atoms.push(atom);
        }
        is_new
    }

    /// Adds an atom that it is known to lack.
    pub(crate) fn push(&mut self, atom: Atom) {
        self.atoms.push(atom);
    }

    pub(crate) fn add_taint(&mut self, taint: Taint) {
        if taint.is_spent() {
            return;
        }
        match self
            .taints()
            .iter()
            .position(|known| known.is_same_data(&taint))
        {
            Some(at) if self.taints()[at].covers(&taint) => {}
            Some(at) => self.extra_mut().taints[at] = self.taints()[at].joined(&taint),
            None => self.extra_mut().taints.push(taint),
        }
    }

    pub(crate) fn with_taints(mut self, taints: impl IntoIterator<Item = Taint>) -> Self {
        if self.is_tainted() {
            let proves = self.extra.as_ref().map(|extra| extra.proves.clone());
            let proves = proves.filter(|both| both.iter().any(|one| !one.is_empty()));
            self.extra = proves.map(|proves| {
                Arc::new(Extra {
                    proves,
                    ..Extra::default()
                })
            });
        }
        taints.into_iter().for_each(|taint| self.add_taint(taint));
        self
    }

    /// The same, where no two of them are the same data.
    pub(crate) fn with_distinct_taints(self, taints: impl IntoIterator<Item = Taint>) -> Self {
        let (mut value, taints) = (self.with_taints([]), SmallVec::from_iter(taints));
        if !taints.is_empty() {
            value.extra_mut().taints = taints;
        }
        value
    }

    pub(crate) fn map_taints(self, change: impl FnMut(Taint) -> Taint) -> Self {
        if !self.is_tainted() {
            return self;
        }
        let taints: Taints = self.taints().iter().copied().map(change).collect();
        self.with_taints(taints)
    }

    /// Changes each taint in a way that leaves it the same data.
    pub(crate) fn touch_taints(mut self, change: impl FnMut(&mut Taint)) -> Self {
        if self.is_tainted() {
            self.extra_mut().taints.iter_mut().for_each(change);
        }
        self
    }

    /// The data that is followed past a limit. For what is blurred already, that is a second guess.
    pub(crate) fn past_limit(self) -> Self {
        let is_followed = |it: &Taint| !it.has(Flags::BLURRED) || it.admits_guess();
        if self.taints().iter().all(is_followed) {
            return self;
        }
        let followed = Taints::from_iter(self.taints().iter().copied().filter(is_followed));
        self.with_distinct_taints(followed)
    }

    /// The data within `holder`, for a use that a limit has lost the field of. Only what is the
    /// holder's own is sure to be there.
    pub(crate) fn blurred_beside(self, holder: &Self) -> Self {
        let is_own = |taint: &Taint| holder.taints().iter().any(|own| own.id == taint.id);
        match self.taints().iter().all(is_own) {
            true => self,
            false => self.map_taints(|it| {
                if is_own(&it) {
                    it
                } else {
                    it.with(Flags::BLURRED)
                }
            }),
        }
    }

    fn extra_mut(&mut self) -> &mut Extra {
        Arc::make_mut(self.extra.get_or_insert_default())
    }

    pub(crate) fn proves(&self, truth: bool) -> Cleared {
        let proves = |extra: &Arc<Extra>| extra.proves[usize::from(truth)].clone();
        self.extra.as_ref().map(proves).unwrap_or_default()
    }

    pub(crate) fn proving(mut self, truth: bool, cleared: &Cleared) -> Self {
        if !cleared.is_empty() {
            self.extra_mut().proves[usize::from(truth)].extend(cleared);
        }
        self
    }

    /// Adds what `other` proves, each truth to the same truth.
    pub(crate) fn proving_like(self, other: &Self) -> Self {
        self.proving(true, &other.proves(true))
            .proving(false, &other.proves(false))
    }

    /// Makes this stand for `other` too.
    pub(crate) fn join(&mut self, other: &Self) {
        if self.is_empty() {
            return *self = other.clone();
        }
        if other.is_empty() || self == other {
            return;
        }
        self.weaken_proofs(other);
        self.atoms.join(&other.atoms);
        if self.extra.is_none() && !other.has_proofs() {
            return self.extra.clone_from(&other.extra);
        }
        if self.extra.as_ref().map(Arc::as_ptr) != other.extra.as_ref().map(Arc::as_ptr) {
            other
                .taints()
                .iter()
                .for_each(|&taint| self.add_taint(taint));
        }
    }

    pub(crate) fn has_proofs(&self) -> bool {
        let has = |extra: &Arc<Extra>| extra.proves.iter().any(|one| !one.is_empty());
        self.extra.as_ref().is_some_and(has)
    }

    /// Keeps of what it proves only what `other` proves too.
    pub(crate) fn weaken_proofs(&mut self, other: &Self) {
        if !self.has_proofs() && !other.has_proofs() {
            return;
        }
        for truth in [false, true] {
            let proves = match (self.may_be(truth), other.may_be(truth)) {
                (_, false) => continue,
                (false, true) => other.proves(truth),
                (true, true) => self.proves(truth).common(&other.proves(truth)),
            };
            if proves != self.proves(truth) {
                self.extra_mut().proves[usize::from(truth)] = proves;
            }
        }
    }

    pub(crate) fn or(mut self, other: &Self) -> Self {
        self.join(other);
        self
    }

    /// Whether `other` could do nothing that this cannot. Identities, and the constants of a value
    /// that is already unknown, do not count, so that every loop comes to an end.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let is_vague = |atom: &Atom| match atom {
            _ if atom.is_constant() || *atom == Atom::Several => {
                self.has(&Atom::Unknown) || (atom.is_scalar() && self.has(&Atom::Scalar))
            }
            _ => false,
        };
        let has_taint = |taint: &Taint| {
            let mut own = self.taints().iter();
            taint.is_spent() || own.any(|own| own.origin == taint.origin && own.covers(taint))
        };
        let has_atoms = match other.atoms.len() {
            _ if self.atoms == other.atoms => true,
            ..Atoms::FEW => other
                .atoms
                .iter()
                .all(|atom| self.has(atom) || is_vague(atom)),
            _ => {
                let own = FxHashSet::from_iter(self.atoms.iter());
                other
                    .atoms
                    .iter()
                    .all(|atom| own.contains(atom) || is_vague(atom))
            }
        };
        has_atoms && other.taints().iter().all(has_taint)
    }

    /// Stops trusting its constants to be all that it can be.
    pub(crate) fn loosen(&mut self) {
        if self.may(Atom::is_constant) {
            let is_number = self.atoms.iter().all(Atom::is_scalar);
            self.add(if is_number {
                Atom::Scalar
            } else {
                Atom::Unknown
            });
        }
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (
            self.atoms(),
            self.taints(),
            self.proves(false),
            self.proves(true),
        )
            .hash(state);
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let extra = self
            .extra
            .as_ref()
            .map(|extra| (&extra.taints[..], &extra.proves));
        (self.atoms(), extra).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        type Parts = (
            SmallVec<[Atom; 2]>,
            Option<(SmallVec<[Taint; 1]>, [Cleared; 2])>,
        );
        let (atoms, extra) = Parts::deserialize(from)?;
        Ok(Self {
            atoms: Atoms::distinct(atoms),
            extra: extra.map(|(taints, proves)| Arc::new(Extra { taints, proves })),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_keeps_every_atom_once() {
        let numbers = |range: std::ops::Range<i64>| range.map(Atom::Int).collect::<Value>();
        assert_eq!(numbers(0..70).or(&numbers(40..100)), numbers(0..100));
    }

    #[test]
    fn another_constant_is_no_growth_of_an_unknown_value() {
        let (a, b) = (Value::text("a"), Value::text("b"));
        assert!(!a.covers(&b));
        assert!(a.or(&Value::unknown()).covers(&b));
    }
}
