//! What the solver knows of a value: what it may be, whose data it carries, and what its truth
//! would prove.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::atoms::Atoms;
use super::cleared::Cleared;
use super::taint::Taint;
use crate::ir::{Shape, Sym};
use crate::link::{FuncId, PackageId, SpaceId};
use crate::models::{Classes, HandlerId, Name};

const MAX_CONSTANTS: usize = 8;
const MAX_REFERENCES: usize = 16;
const MAX_TAINTS: usize = 24;
/// Past this many taints, those that rest on a guess are not told apart by their identity.
const MAX_GUESSES: usize = 2;

/// The default is "no value yet", which joining with anything leaves unchanged.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Value {
    atoms: Atoms,
    extra: Option<Arc<Extra>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Extra {
    /// A taint here covers the whole value, fields and elements included.
    taints: Vec<Taint>,
    /// What holds if the value is falsy, and if it is truthy.
    proves: [Cleared; 2],
}

/// One thing that a value may be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Atom {
    Unknown,
    /// Some number, boolean or the like, which can carry no attack.
    Scalar,
    /// Something of which it is only known that it is not null, such as an error.
    Present,
    /// A member that an untrusted key picked, which may be a prototype.
    Chosen,
    Null,
    Bool(bool),
    Int(i64),
    Str(Arc<str>),
    /// A string of which only parts are known; see [`super::text::HOLE`].
    Text(Arc<str>),
    Regex(Arc<str>, bool),
    /// A function or a class.
    Func(Closure),
    Object(Obj),
    Package(PackageId),
    Space(SpaceId),
    /// A pointer to the variable in this slot.
    Place(usize),
    /// With the route that it was made for, where it registers a handler.
    Library(Name, Option<Arc<str>>),
    /// Says that a function is called as this entry, for this route.
    Entry(HandlerId, Option<Arc<str>>),
    /// A function that stores its argument in this object: a promise's `resolve`.
    Collector(Obj),
    /// Says that an object has this field.
    Field(Sym),
}

/// One activation of a function within a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Ctx(pub(super) u32);

impl Ctx {
    /// Any activation outside this run. What belongs to it is looked up in the world.
    pub(super) const SHARED: Self = Self(0);
    pub(super) const ROOT: Self = Self(1);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Closure {
    pub(super) id: FuncId,
    /// The activation that made it.
    pub(super) env: Ctx,
    /// The instance that it was read from.
    pub(super) this: Option<(FuncId, Ctx)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Obj {
    pub(super) kind: ObjKind,
    pub(super) ctx: Ctx,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum ObjKind {
    Literal(Spot, Shape),
    Instance(FuncId),
    /// The members of a class or function, and of its prototype.
    Statics(FuncId),
    /// What the project has stored on a library's values of one name.
    Library(Name),
    /// What the project has stored on a value that is otherwise unknown.
    Overlay(Spot),
    /// The variables of a PHP script.
    Globals,
    /// What the program has made known to every template.
    Exposed,
    /// Any row of the database.
    Row,
    /// The data within what calls that were not followed pass for this local.
    Relayed(FuncId, u32),
}

/// A place in a function's code, named so that edits elsewhere in the file do not rename it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Spot {
    pub(super) function: FuncId,
    /// From the function's start.
    pub(super) offsets: [u32; 2],
}

/// Only its atoms and taints are saved, which is all that the world holds of a value.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.atoms(), self.taints()).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (atoms, taints): (Vec<_>, Vec<_>) = Deserialize::deserialize(from)?;
        let extra = (!taints.is_empty()).then(|| {
            Arc::new(Extra {
                taints,
                ..Extra::default()
            })
        });
        Ok(Self {
            atoms: atoms.into_iter().collect(),
            extra,
        })
    }
}

impl ObjKind {
    /// Whether the world has its fields under [`Sym::EVERY`] too.
    pub(super) fn is_summed(self) -> bool {
        !matches!(self, Self::Statics(_) | Self::Library(_) | Self::Globals)
    }
}

impl Obj {
    pub(super) fn shared(kind: ObjKind) -> Self {
        Self {
            kind,
            ctx: Ctx::SHARED,
        }
    }

    pub(super) fn is_list(self) -> bool {
        matches!(self.kind, ObjKind::Literal(_, shape) if shape != Shape::Map)
    }

    pub(super) fn has_shape(self, wanted: Shape) -> bool {
        matches!(self.kind, ObjKind::Literal(_, shape) if shape == wanted)
    }

    pub(super) fn is_buffer(self) -> bool {
        self.has_shape(Shape::Buffer)
    }
}

impl Atom {
    pub(super) fn is_constant(&self) -> bool {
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

    pub(super) fn is_reference(&self) -> bool {
        !self.is_constant()
            && !matches!(
                self,
                Self::Unknown | Self::Scalar | Self::Present | Self::Chosen
            )
    }

    pub(super) fn is_relayed(&self) -> bool {
        matches!(self, Self::Object(object) if matches!(object.kind, ObjKind::Relayed(..)))
    }

    pub(super) fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar | Self::Int(_) | Self::Bool(_))
    }

    pub(super) fn function(id: FuncId, env: Ctx) -> Self {
        Self::Func(Closure {
            id,
            env,
            this: None,
        })
    }

    /// Objects are left undecided: in Python an empty one is falsy.
    fn truth(&self) -> Option<bool> {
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

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self {
            atoms: Atoms::One(atom),
            extra: None,
        }
    }
}

impl FromIterator<Atom> for Value {
    fn from_iter<I: IntoIterator<Item = Atom>>(atoms: I) -> Self {
        let mut value = Self::default();
        atoms.into_iter().for_each(|atom| _ = value.add(atom));
        value
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |all, value| all.or(&value))
    }
}

impl Value {
    pub(super) fn unknown() -> Self {
        Atom::Unknown.into()
    }

    pub(super) fn scalar() -> Self {
        Atom::Scalar.into()
    }

    /// Adds the predictability of `inputs`, which is all that a number or a digest keeps of them.
    pub(super) fn computed_from<'v>(mut self, inputs: impl IntoIterator<Item = &'v Self>) -> Self {
        for taint in inputs
            .into_iter()
            .flat_map(Self::taints)
            .filter(|taint| taint.classes.meets(Classes::RANDOM))
        {
            self.add_taint(Taint {
                classes: Classes::RANDOM,
                escaped: Classes::NONE,
                ..taint.clone()
            });
        }
        self
    }

    /// Its taints alone.
    pub(super) fn data(&self) -> Self {
        Self::default().with_taints(self.taints().iter().cloned())
    }

    pub(super) fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    pub(super) fn taints(&self) -> &[Taint] {
        self.extra.as_ref().map_or(&[], |extra| &extra.taints)
    }

    pub(super) fn is_tainted(&self) -> bool {
        !self.taints().is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.atoms.is_empty() && !self.is_tainted()
    }

    pub(super) fn or_unknown(self) -> Self {
        if self.atoms.is_empty() {
            self.or(&Self::unknown())
        } else {
            self
        }
    }

    /// Its one atom, where it is surely that.
    pub(super) fn only(&self) -> Option<&Atom> {
        match self.atoms() {
            [atom] if !self.is_tainted() => Some(atom),
            _ => None,
        }
    }

    pub(super) fn surely(&self, test: impl Fn(&Atom) -> bool) -> bool {
        !self.atoms.is_empty() && !self.is_tainted() && self.atoms.iter().all(test)
    }

    pub(super) fn may_be(&self, truth: bool) -> bool {
        !self.surely(|atom| atom.truth() == Some(!truth))
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Obj> {
        self.atoms.iter().filter_map(|atom| match atom {
            Atom::Object(object) => Some(*object),
            _ => None,
        })
    }

    pub(super) fn closures(&self) -> impl Iterator<Item = Closure> {
        self.atoms.iter().filter_map(|atom| match atom {
            Atom::Func(closure) => Some(*closure),
            _ => None,
        })
    }

    pub(super) fn libraries(&self) -> impl Iterator<Item = Name> {
        self.atoms.iter().filter_map(|atom| match atom {
            Atom::Library(name, _) => Some(*name),
            _ => None,
        })
    }

    /// The atoms that pass a test, without taint.
    pub(super) fn those(&self, test: impl Fn(&Atom) -> bool) -> Self {
        let atoms = match self.atoms.iter().all(&test) {
            true => self.atoms.clone(),
            false => self
                .atoms
                .iter()
                .filter(|atom| test(atom))
                .cloned()
                .collect(),
        };
        Self { atoms, extra: None }
    }

    pub(super) fn untainted(&self) -> Self {
        Self {
            atoms: self.atoms.clone(),
            extra: None,
        }
    }

    /// The part of the value that has this truth.
    pub(super) fn narrowed(&self, truth: bool) -> Self {
        let kept = self
            .atoms
            .iter()
            .filter(|atom| atom.truth() != Some(!truth));
        let narrow = |atom: &Atom| {
            if truth || atom.truth().is_some() {
                atom.clone()
            } else {
                Atom::Null
            }
        };
        let value = Self {
            extra: self.extra.clone(),
            ..kept.map(narrow).collect()
        };
        if truth { value } else { value.with_taints([]) }
    }

    /// Most atoms differ in their kind, which is told without a call.
    #[inline]
    pub(super) fn has(&self, atom: &Atom) -> bool {
        let kind = std::mem::discriminant(atom);
        (self.atoms.iter()).any(|own| std::mem::discriminant(own) == kind && own == atom)
    }

    /// Whether the two are equal, and their data also came the same way.
    pub(super) fn is_identical(&self, other: &Self) -> bool {
        let mut pairs = self.taints().iter().zip(other.taints());
        self.atoms == other.atoms
            && self.taints() == other.taints()
            && pairs.all(|(own, others)| own.trail.flattened() == others.trail.flattened())
    }

    /// Adds an atom that it lacks, however many it has.
    pub(super) fn push(&mut self, atom: Atom) {
        self.atoms.push(atom);
    }

    /// Adds an atom, or `Unknown` where there are too many. Says whether that changed anything.
    pub(super) fn add(&mut self, atom: Atom) -> bool {
        !self.has(&atom) && self.add_new(atom)
    }

    fn add_new(&mut self, atom: Atom) -> bool {
        let full = |test: fn(&Atom) -> bool, max| {
            test(&atom) && self.atoms.iter().filter(|a| test(a)).count() >= max
        };
        if self.atoms.len() >= MAX_CONSTANTS
            && (full(Atom::is_constant, MAX_CONSTANTS) || full(Atom::is_reference, MAX_REFERENCES))
        {
            return self.add(if atom.is_scalar() {
                Atom::Scalar
            } else {
                Atom::Unknown
            });
        }
        self.atoms.push(atom);
        true
    }

    pub(super) fn add_taint(&mut self, taint: Taint) -> bool {
        self.add_taint_as(taint, Taint::is_same_data)
    }

    /// Adds a taint, merging it into one that `same` pairs it with.
    pub(super) fn add_taint_as(
        &mut self,
        taint: Taint,
        same: impl Fn(&Taint, &Taint) -> bool,
    ) -> bool {
        if taint.is_spent() {
            return false;
        }
        let known = self.taints().iter().position(|known| same(known, &taint));
        if known.is_some_and(|slot| self.taints()[slot] == taint) {
            return false;
        }
        let alike = || {
            self.taints()
                .iter()
                .position(|known| known.is_like_guess(&taint))
        };
        let slot = known
            .or_else(|| (self.taints().len() >= MAX_GUESSES).then(alike).flatten())
            .or((self.taints().len() == MAX_TAINTS).then_some(MAX_TAINTS - 1));
        let merged = slot.map(|slot| self.taints()[slot].merged(&taint));
        match (slot, merged) {
            (Some(slot), Some(merged)) if merged == self.taints()[slot] => return false,
            (Some(slot), Some(merged)) => self.extra_mut().taints[slot] = merged,
            _ => self.extra_mut().taints.push(taint),
        }
        true
    }

    pub(super) fn with_taints(mut self, taints: impl IntoIterator<Item = Taint>) -> Self {
        if self.is_tainted() {
            self.extra_mut().taints.clear();
        }
        taints
            .into_iter()
            .for_each(|taint| _ = self.add_taint(taint));
        self
    }

    pub(super) fn map_taints(self, change: impl FnMut(&Taint) -> Taint) -> Self {
        if !self.is_tainted() {
            return self;
        }
        let taints: Vec<_> = self.taints().iter().map(change).collect();
        self.with_taints(taints)
    }

    fn extra_mut(&mut self) -> &mut Extra {
        Arc::make_mut(self.extra.get_or_insert_default())
    }

    pub(super) fn proves(&self, truth: bool) -> Cleared {
        self.extra
            .as_ref()
            .map(|extra| extra.proves[usize::from(truth)].clone())
            .unwrap_or_default()
    }

    pub(super) fn proving(mut self, truth: bool, cleared: &Cleared) -> Self {
        if !cleared.is_empty() {
            self.extra_mut().proves[usize::from(truth)].extend(cleared);
        }
        self
    }

    /// A boolean that is true just when this is truthy or, if not `same`, just when it is falsy.
    pub(super) fn as_boolean(&self, same: bool) -> Self {
        let result: Self = match (self.may_be(same), self.may_be(!same)) {
            (true, true) => Self::scalar(),
            (truth, _) => Atom::Bool(truth).into(),
        };
        let empty = Cleared::of(self, Classes::ALL);
        result
            .proving(same, &self.proves(true))
            .proving(!same, &self.proves(false))
            .proving(!same, &empty)
    }

    /// Makes this stand for `other` too. Says whether it gained an atom or a taint.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        if self.is_empty() {
            *self = other.clone();
            return !other.is_empty();
        }
        if other.is_empty() || self == other {
            return false;
        }
        if self.extra.is_some() || other.extra.is_some() {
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
        let mut changed = false;
        other
            .atoms
            .iter()
            .for_each(|atom| changed |= !self.has(atom) && self.add_new(atom.clone()));
        for taint in other.taints() {
            changed |= !self.taints().contains(taint) && self.add_taint(taint.clone());
        }
        changed
    }

    pub(super) fn or(mut self, other: &Self) -> Self {
        self.join(other);
        self
    }

    /// Stops trusting its constants to be all that it can be.
    pub(super) fn widen(&mut self) {
        if self.atoms.iter().any(Atom::is_constant) {
            self.add(if self.atoms.iter().all(Atom::is_scalar) {
                Atom::Scalar
            } else {
                Atom::Unknown
            });
        }
    }
}
