//! Which data a check is about, and what is left of data that has been checked.

use super::cleared::Cleared;
use super::fields::{is_host, is_path, is_segments};
use super::input::derived_identity;
use super::taint::{Flags, Taint};
use super::trail::Trails;
use super::value::Value;
use crate::class::{Classes, Removed};
use crate::ir::Sym;

/// The identity under which it is noted that a parser has found no host in an address.
fn hostless(address: u64) -> u64 {
    derived_identity(address, Sym::of("<hostless>").0)
}

impl Cleared {
    /// Clears the data in `value`.
    pub(crate) fn of(value: &Value, classes: Classes, trails: &Trails) -> Self {
        Self::of_all_but(value, classes, Classes::NONE, trails)
    }

    /// What is empty or null carries no attack. An address in which a parser finds no host may still
    /// have one for a browser.
    pub(crate) fn of_empty(value: &Value, trails: &Trails) -> Self {
        Self::of_all_but(value, Classes::ALL, Classes::REDIRECT, trails)
    }

    /// `doubted` are the classes that are not cleared for an address of which `value` is the host.
    fn of_all_but(value: &Value, classes: Classes, doubted: Classes, trails: &Trails) -> Self {
        let mut cleared = Self::default();
        let is_itself = |taint: &&Taint| !taint.has(Flags::CHOSE | Flags::WIDENED);
        for taint in value.taints().iter().filter(is_itself) {
            // A value that is either some data or a field of it shows nothing about the other fields.
            let parts = value.taints().iter();
            let parts = parts.filter(|part| trails.is_part_of(part, taint.id));
            let mut classes = parts.fold(classes, |left, part| left - part.classes);
            if classes.meets(Classes::UNCONFINED) && taint.has(Flags::NORMALIZED) {
                classes = classes | Classes::PATH;
            }
            cleared.add(taint.id, classes);
            cleared.add_implied(taint, classes, doubted, trails);
        }
        cleared
    }

    /// What a check of some data shows of what that was made from.
    fn add_implied(&mut self, taint: &Taint, classes: Classes, doubted: Classes, trails: &Trails) {
        // Any test of a part of an upload, its extension or its type, is a test of the upload.
        if taint.classes.meets(Classes::UPLOAD)
            && (classes == Classes::ALL || classes.meets(Classes::UPLOAD))
        {
            (trails.identities(taint)).for_each(|id| self.add(id, Classes::UPLOAD));
        }
        let mut add = |taint: &Taint, classes: Classes, steps| {
            let originals = trails.originals(taint).take(steps);
            (originals.take_while(|_| !classes.is_empty())).for_each(|it| self.add(it.0, classes));
        };
        let (field, part) = (trails.last_derivation(taint), trails.unbuilt(taint));
        if is_host(trails.last_derivation(&part)) {
            add(&part, (classes & Classes::HOST) - doubted, usize::MAX);
            if !doubted.is_empty() {
                (trails.originals(&part)).for_each(|it| self.add(hostless(it.0), doubted));
            }
        } else if is_segments(field) {
            add(taint, classes & Classes::DOTS, 2);
        } else if field == Sym::UNSPACED {
            add(taint, classes - Classes::OPTION - Classes::PROTOTYPE, 1);
        } else if taint.flags.contains(Flags::NORMALIZED | Flags::PREFIXED)
            && (Classes::PATH - classes).is_empty()
        {
            // A name that stays in the folder to which it is joined climbs out of none.
            add(taint, Classes::DOTS, usize::MAX);
        }
    }

    /// What it adds to these checks that `path` leads to the program's own pages: an address that has
    /// this path, and no host, does too.
    pub(crate) fn with_own_path(&self, path: &Value, trails: &Trails) -> Self {
        let mut cleared = Self::default();
        let paths = path
            .taints()
            .iter()
            .filter(|it| is_path(trails.last_derivation(it)));
        for (address, _) in paths.flat_map(|it| trails.originals(it)) {
            cleared.add(address, self.get(hostless(address)).1);
        }
        cleared
    }

    /// Shows that the data in `value` lacks these. Several such checks may rule out what none does alone.
    pub(crate) fn lacking(value: &Value, removed: Removed) -> Self {
        let mut cleared = Self::default();
        for taint in value
            .taints()
            .iter()
            .filter(|it| !it.has(Flags::CHOSE | Flags::WIDENED))
        {
            cleared.add_entry((taint.id, Classes::NONE, removed));
        }
        cleared
    }

    /// Shows that the paths of which `value` is the start lie in a folder of the program's.
    pub(crate) fn confining(value: &Value, trails: &Trails) -> Self {
        let mut cleared = Self::default();
        for taint in value
            .taints()
            .iter()
            .filter(|it| it.classes.meets(Classes::TRAVERSAL))
        {
            let own = (taint.id, taint.has(Flags::NORMALIZED));
            for (id, is_normalized) in trails.originals(taint).chain([own]) {
                match is_normalized {
                    true => cleared.add(id, Classes::PATH),
                    false if taint.path().is_some() => cleared.add(id, Classes::UNCONFINED),
                    false => {}
                }
            }
        }
        cleared
    }

    /// What both have ruled out, where one may have checked what the other's data was made from.
    pub(crate) fn common_through(&self, other: &Self, trails: &Trails) -> Self {
        let mut common = self.common(other);
        if common != *self && common != *other {
            for (one, another) in [(self, other), (other, self)] {
                for &(id, classes, _) in one.entries().iter().filter(|it| another.get(it.0) != **it)
                {
                    let implied = trails.made_from(id).map(|it| another.get(it).1);
                    common.add(
                        id,
                        classes & implied.fold(Classes::NONE, |all, it| all | it),
                    );
                }
            }
        }
        common
    }

    /// Takes from `value` what has been ruled out for its data, or for what that was made from.
    #[inline]
    pub(crate) fn apply(&self, value: Value, trails: &Trails) -> Value {
        if self.is_empty() || !value.is_tainted() {
            return value;
        }
        // A decoder brings back the dots and slashes that a check has not found.
        let cleared = |taint: &Taint| match self.ruled_out(taint, trails) {
            classes if (Classes::PATH | classes) == Classes::PATH => taint.escaping(classes),
            classes => taint.without(classes),
        };
        match value
            .taints()
            .iter()
            .any(|it| cleared(it).harms() != it.harms())
        {
            true => value.map_taints(|taint| cleared(&taint)),
            false => value,
        }
    }

    fn ruled_out(&self, taint: &Taint, trails: &Trails) -> Classes {
        trails
            .identities(taint)
            .fold(Classes::NONE, |all, id| all | self.get(id).1)
    }
}

impl Taint {
    fn harms(&self) -> [Classes; 2] {
        [self.classes, self.escaped - Classes::LATENT]
    }
}
