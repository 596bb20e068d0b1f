//! Keeps a value within the limits of its size.

use smallvec::SmallVec;

use super::memory::Memory;
use crate::digest::digest;
use crate::domain::{Atom, Flags, Obj, Origin, Paths, Taint, Value};

impl Memory<'_> {
    /// A value within the limits of its size.
    #[inline]
    pub(crate) fn bounded(&mut self, value: Value) -> Value {
        let limits = &self.limits;
        let atoms = limits.constants.min(limits.inputs);
        match value.atoms().len() <= atoms && value.taints().len() <= 2 * limits.taints {
            true => value,
            false => self.widened(value, limits.inputs, limits.taints),
        }
    }

    /// The same for a value that is still being gathered, which is given some slack.
    #[inline]
    pub(crate) fn nearly_bounded(&mut self, value: Value) -> Value {
        if value.taints().len() < 4 * self.limits.taints {
            value
        } else {
            self.bounded(value)
        }
    }

    /// A value with at most so many inputs and taints, as far as they can be joined.
    pub(crate) fn widened(&mut self, mut value: Value, inputs: usize, taints: usize) -> Value {
        self.work += value.taints().len() as u32 / 2;
        let most = self.view.limits.constants;
        if value.atoms().iter().filter(|it| it.is_constant()).count() > most {
            let mut kept = 0;
            let widen = |atom: &Atom| {
                kept += usize::from(atom.is_constant());
                match atom {
                    _ if kept <= most || !atom.is_constant() => atom.clone(),
                    _ if atom.is_scalar() => Atom::Scalar,
                    _ => Atom::Several,
                }
            };
            let atoms = value.atoms().iter().map(widen).collect();
            value = value.being(atoms);
        }
        // Summarizing has each function's own objects, so resolving need not hand on a crowd.
        let room = 2 * self.view.limits.references;
        if self.view.is_resolving()
            && !self.is_module
            && value
                .objects()
                .filter(|it| it.is_shared())
                .nth(room)
                .is_some()
        {
            value = value
                .those(|it| !it.object().is_some_and(Obj::is_shared))
                .or(&Atom::Many(None).into());
        }
        let is_type = |atom: &Atom| atom.object().is_some_and(Obj::is_type);
        if value
            .atoms()
            .iter()
            .filter(|it| is_type(it))
            .nth(room)
            .is_some()
        {
            value = value
                .keeping(|it| !is_type(it))
                .or(&Atom::Many(None).into());
        }
        for depth in (0..self.view.limits.path_depth).rev() {
            if value.inputs().count() <= inputs {
                break;
            }
            value = self.with_short_inputs(value, depth);
        }
        if value.inputs().count() > self.limits.variables {
            let paths = &mut self.inputs.paths;
            let wide = |atom: &Atom| {
                atom.path().map_or(atom.clone(), |it| {
                    Atom::Input(paths.all_variables(it), false)
                })
            };
            let atoms: Value = value.atoms().iter().map(wide).collect();
            value = value.being(atoms.or(&Atom::Many(None).into()));
        }
        if value.taints().len() > taints {
            value = self.with_joined_taints(value, false);
        }
        let deepest = value
            .taints()
            .iter()
            .filter_map(Taint::path)
            .map(|it| self.inputs.paths.depth(it))
            .max();
        for depth in (0..deepest.unwrap_or_default()).rev() {
            if value.taints().len() <= taints {
                return value;
            }
            let shorter =
                value.touch_taints(|it| *it = self.inputs.paths.shortened_taint(*it, depth));
            value = self.with_joined_taints(shorter, false);
        }
        if value.taints().len() > self.limits.variables {
            let wide = value.touch_taints(|it| *it = self.inputs.paths.in_all_variables(*it));
            value = self.with_joined_taints(wide, false);
        }
        match value
            .taints()
            .iter()
            .filter(|it| it.path().is_none())
            .count()
            > taints
        {
            true => self.with_joined_taints(value, true),
            false => value,
        }
    }

    pub(crate) fn with_short_inputs(&mut self, value: Value, depth: u8) -> Value {
        let (paths, mut long) = (&mut self.inputs.paths, Vec::new());
        if value.inputs().all(|path| paths.depth(path) <= depth) {
            return value;
        }
        let shorten =
            |atom: &Atom| match atom.path().map(|path| (path, paths.shortened(path, depth))) {
                Some((path, shorter)) if path != shorter => {
                    long.push(path);
                    Atom::Input(shorter, false)
                }
                _ => atom.clone(),
            };
        let mut atoms: Value = value.atoms().iter().map(shorten).collect();
        for path in long {
            let kinds = self.kinds(path).those(Atom::is_telling);
            atoms.join(&self.as_types(kinds));
        }
        value.being(atoms)
    }

    /// Joins the taints that have one origin and, with `sources`, those of all sources.
    pub(crate) fn with_joined_taints(&mut self, value: Value, sources: bool) -> Value {
        let pairs = |a: &Taint, b: &Taint| {
            (a.origin == b.origin || sources && a.path().is_none()) && a.is_joinable(b)
        };
        let mut joined = SmallVec::<[(Taint, bool); 16]>::new();
        for taint in value.taints() {
            match joined.iter_mut().find(|(known, _)| pairs(known, taint)) {
                Some((known, is_several)) => {
                    *is_several |= known.id != taint.id;
                    *known = known.joined(taint);
                }
                None => joined.push((*taint, false)),
            }
        }
        if joined.len() == value.taints().len() {
            return value;
        }
        let detach = |(taint, is_several): (Taint, bool)| match is_several {
            true => {
                // A check of the input that they are all from still holds.
                let input = taint
                    .path()
                    .map(|path| self.input_taint(self.inputs.paths.start_of(path)).trail);
                self.trails
                    .joined(taint, digest(&(taint.id, value.taints().len())), input)
            }
            false => taint,
        };
        let joined: Vec<_> = joined.into_iter().map(detach).collect();
        value.with_distinct_taints(joined)
    }
}

impl Paths {
    /// The taint of a variable, as that of every variable beside it.
    pub(crate) fn in_all_variables(&mut self, taint: Taint) -> Taint {
        match taint
            .path()
            .map(|path| Origin::Input(self.all_variables(path)))
        {
            Some(origin) if origin != taint.origin => {
                Taint { origin, ..taint }.with(Flags::WIDENED | Flags::BLURRED)
            }
            _ => taint,
        }
    }

    /// A taint whose path has at most `depth` fields.
    pub(crate) fn shortened_taint(&mut self, taint: Taint, depth: u8) -> Taint {
        match taint
            .path()
            .map(|path| Origin::Input(self.shortened(path, depth)))
        {
            Some(origin) if origin != taint.origin => {
                Taint { origin, ..taint }.with(Flags::WIDENED)
            }
            _ => taint,
        }
    }
}
