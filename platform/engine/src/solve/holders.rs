//! Which fields of a run's objects lead to untrusted data, so that a search for it skips the rest.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::follow::{could_do_any_harm, is_remote};
use super::run::Run;
use super::taint::Taint;
use super::value::{Ctx, Obj, ObjKind, Value};
use super::world::Key;
use crate::ir::Sym;

/// How many fields one search reads beyond those of the value itself, nearest first.
const MAX_FIELDS: usize = 64;
/// How many a sample reads, once it has data that can do any harm.
const FEW_FIELDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Whole,
    /// Of a bounded cost, however large the value.
    Sample,
}

/// A field stays listed once it is overwritten, so the lists are upper bounds.
#[derive(Default)]
pub(super) struct Holders {
    tainted: FxHashMap<Obj, SmallVec<[Sym; 2]>>,
    /// For an object that holds no such data yet, the fields that hold the object.
    held_by: FxHashMap<Obj, SmallVec<[(Obj, Sym); 1]>>,
}

impl Run<'_> {
    /// Notes that `value` was stored in a field.
    pub(super) fn note_holder(&mut self, holder: Obj, name: Sym, value: &Value) {
        let mut leads_to_taint = value.is_tainted();
        for object in value.objects().filter(|_| name != Sym::BASES) {
            if !self.holders.tainted.contains_key(&object) {
                let holders = self.holders.held_by.entry(object).or_default();
                holders.extend((holders.last() != Some(&(holder, name))).then_some((holder, name)));
            } else {
                leads_to_taint = true;
            }
        }
        let mut pending = SmallVec::<[_; 2]>::from_iter(leads_to_taint.then_some((holder, name)));
        while let Some((holder, name)) = pending.pop() {
            let names = self.holders.tainted.entry(holder).or_default();
            names.extend((!names.contains(&name)).then_some(name));
            pending.extend(self.holders.held_by.remove(&holder).unwrap_or_default());
        }
    }

    pub(super) fn tainted_fields(&mut self, object: Obj, by_others: bool) -> SmallVec<[Sym; 2]> {
        let mut names = self
            .holders
            .tainted
            .get(&object)
            .cloned()
            .unwrap_or_default();
        if (by_others || matches!(object.kind, ObjKind::Relayed(..))) && object.ctx == Ctx::SHARED {
            let key = Key::fields(object.kind, true);
            self.depend_on(key);
            let mut stored = self.world.fields(key);
            match object.kind.is_summed() && !matches!(object.kind, ObjKind::Relayed(..)) {
                true => names.extend(stored.next().map(|_| Sym::EVERY)),
                false => names.extend(stored),
            }
        }
        names
    }

    /// The taints of a value and of everything in it.
    pub(super) fn deep_taints(&mut self, value: &Value) -> Vec<Taint> {
        self.taints_within(value, true, Extent::Whole)
    }

    /// The same, leaving out the objects that were `seen` and what other runs have stored.
    pub(super) fn unseen_taints(&mut self, value: &Value, seen: &mut FxHashSet<Obj>) -> Vec<Taint> {
        let unseen = value
            .objects()
            .filter(|&object| seen.insert(object))
            .collect();
        self.search(value, unseen, seen, false, Extent::Whole)
    }

    /// The taints that a call which is not followed is taken to give back. A long function may
    /// pass one large object to hundreds of calls.
    pub(super) fn guessed_taints(&mut self, value: &Value, by_others: bool) -> Vec<Taint> {
        let extent = match self.is_long() {
            true => Extent::Sample,
            false => Extent::Whole,
        };
        self.taints_within(value, by_others, extent)
    }

    fn taints_within(&mut self, value: &Value, by_others: bool, extent: Extent) -> Vec<Taint> {
        self.search(
            value,
            value.objects().collect(),
            &mut FxHashSet::default(),
            by_others,
            extent,
        )
    }

    fn search(
        &mut self,
        value: &Value,
        objects: SmallVec<[Obj; 4]>,
        seen: &mut FxHashSet<Obj>,
        by_others: bool,
        extent: Extent,
    ) -> Vec<Taint> {
        let mut fields = Vec::new();
        for &object in &objects {
            let names = self.tainted_fields(object, by_others);
            fields.extend(names.into_iter().map(|name| (object, name)));
        }
        if fields.is_empty() {
            return value.taints().to_vec();
        }
        seen.extend(objects);
        let is_sample = extent == Extent::Sample;
        let most = MAX_FIELDS + if is_sample { 0 } else { fields.len() };
        let mut all = value.data();
        for next in 0.. {
            let Some(&(object, name)) = fields.get(next) else {
                break;
            };
            if is_sample && next >= FEW_FIELDS && all.taints().iter().any(could_do_any_harm) {
                break;
            }
            if next == most {
                self.out.is_abridged |= is_sample && all.taints().iter().any(is_remote);
                break;
            }
            let part = self.load_field(object, name).unwrap_or_default();
            (part.taints().iter()).for_each(|taint| _ = all.add_taint(taint.clone()));
            for object in part
                .objects()
                .filter(|&object| fields.len() < most && seen.insert(object))
                .collect::<SmallVec<[_; 4]>>()
            {
                let names = self.tainted_fields(object, by_others);
                fields.extend(names.into_iter().map(|name| (object, name)));
            }
            self.steps += 1;
        }
        all.taints().to_vec()
    }
}
