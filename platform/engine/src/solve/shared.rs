//! Joins shared state by key: a store of untrusted data meets the reads of that key.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flows::{Ways, hits};
use super::record::Runs;
use super::trace::{Leg, SharedTrails, Tracer};
use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Flags, Input, Key, Kind, Limits, Next, Node, Operand, Origin, Taint};
use crate::ir::Sym;
use crate::link::{FuncId, Program};
use crate::resolve::{Cell, Growth, Summaries, Table};

#[derive(Default)]
pub(super) struct SharedState {
    pub(super) trails: SharedTrails,
    /// The keys that have data.
    pub(super) written: FxHashSet<Key>,
    /// The data that has been sent on each way already.
    sent: FxHashSet<u64>,
}

impl SharedState {
    /// Leaves in the table what the latest summaries store there, and gives the keys that grew.
    pub(super) fn join(
        &mut self,
        program: &Program<'_>,
        runs: &Runs,
        table: &mut Table,
        limits: &Limits,
    ) -> Vec<Key> {
        let (mut grown, mut ways, mut new) = (Vec::new(), Ways::new(runs), Vec::new());
        let mut dispatched = FxHashMap::<_, Vec<Key>>::default();
        let tracer = Tracer::new(program, runs, &self.trails);
        for (taint, first) in hits(program, runs, true) {
            let is_wanted = !matches!(
                taint.origin,
                Origin::UnknownCaller(_) | Origin::PackageUser { .. }
            ) && taint.classes.meets(Classes::ALL | Classes::NUMERIC);
            if !is_wanted
                || !self
                    .sent
                    .insert(digest(&(Taint { id: 0, ..*taint }, &first.hop.next)))
            {
                continue;
            }
            let is_from_test = program.file_of(first.evidence.function).is_test;
            ways.each(first, usize::MAX, |legs: &[Leg<'_>]| {
                let (keys, owner, doubt) = match legs.last().map(|leg| &leg.hop.next) {
                    // Whether the reader runs after this store, and on this object, is a guess.
                    Some(Next::Shared(target)) => {
                        let (keys, kind) = &**target;
                        (
                            [keys.clone(), holders(table, *kind)].concat(),
                            kind.owner(),
                            Flags::SHARED | Flags::LATE,
                        )
                    }
                    Some(&Next::Dispatch(key, Operand::Result)) => (
                        vec![key],
                        None,
                        Flags::WIDENED | Flags::BLURRED | Flags::LATE,
                    ),
                    Some(&Next::Dispatch(key, operand)) => (
                        dispatched
                            .entry((key, operand))
                            .or_insert_with(|| operands(program, runs, table, key, operand))
                            .clone(),
                        None,
                        Flags::WIDENED | Flags::BLURRED,
                    ),
                    Some(Next::Inputs(inputs)) => {
                        // Data that goes from many targets to many more would soon be everywhere.
                        let is_wide =
                            inputs.len() > limits.exact_targets || taint.has(Flags::BLURRED);
                        let spread = match is_wide {
                            true if taint.has(Flags::SPREAD) => Flags::BLURRED,
                            true => Flags::SPREAD,
                            false => Flags::empty(),
                        };
                        (
                            input_keys(inputs.iter().copied()),
                            None,
                            Flags::WIDENED | spread,
                        )
                    }
                    _ => return,
                };
                // What a test does to the program's own state says nothing of the program.
                if is_from_test && !owner.is_some_and(|id| program.file_of(id).is_test) {
                    return;
                }
                let (taint, mut trail) = (taint.with(doubt), None);
                if taint.is_spent() {
                    return;
                }
                for &key in &keys {
                    let id = digest(&(key, taint.origin, taint.classes, taint.flags));
                    let taint = Taint {
                        id: digest(&(keys[0], taint.origin)) & !1,
                        trail: id as u32,
                        ..taint
                    };
                    if table.share(key, taint, limits) == Growth::Wakes {
                        let trail = trail.get_or_insert_with(|| tracer.trail(&taint, legs));
                        new.push((Node::shared(key, taint.trail), trail.clone()));
                        grown.push(key);
                    }
                }
            });
        }
        self.written.extend(&grown);
        for (node, trail) in new {
            self.trails.entry(node).or_insert(trail);
        }
        grown
    }
}

/// Where the methods under a key find the data in one part of a call, if they do anything with it.
fn operands(
    program: &Program<'_>,
    runs: &Runs,
    table: &Table,
    key: Key,
    operand: Operand,
) -> Vec<Key> {
    // What was kept aside may name more that was.
    let (mut keys, mut methods, mut next) = (vec![key], Vec::new(), 0);
    let mut seen = FxHashSet::from_iter([key]);
    while let Some(&key) = keys.get(next) {
        next += 1;
        for atom in table.value(key).into_iter().flat_map(|it| it.atoms()) {
            match *atom {
                Atom::Many(Some(more)) if seen.insert(more) => keys.push(more),
                _ => methods.extend(atom.closure()),
            }
        }
    }
    let methods = methods.into_iter();
    let inputs = methods.flat_map(|it| {
        operand
            .roots(program.function(it.id))
            .map(move |root| (it.id, Input::from(root)))
    });
    input_keys(inputs.filter(|&(id, root)| runs.summary(id).is_some_and(|it| it.hands_on(root))))
}

fn input_keys(inputs: impl Iterator<Item = (FuncId, Input)>) -> Vec<Key> {
    let cells = inputs.flat_map(|(id, root)| [Some(root), None].map(|it| Cell::Dispatched(id, it)));
    cells.map(Key::from).collect()
}

/// The keys that stand for everything within the objects that hold an object, at any remove.
fn holders(table: &Table, kind: Kind) -> Vec<Key> {
    let (mut kinds, mut seen, mut next) = (vec![kind], FxHashSet::from_iter([kind]), 0);
    while let Some(&held) = kinds.get(next) {
        next += 1;
        let direct = table
            .value(Cell::Holders(held).into())
            .into_iter()
            .flat_map(|it| it.objects());
        kinds.extend(
            direct
                .map(|holder| holder.kind)
                .filter(|&it| seen.insert(it)),
        );
    }
    kinds[1..]
        .iter()
        .map(|&holder| Cell::Field(holder, Sym::WITHIN).into())
        .collect()
}
