//! Joins shared state by key: a store of untrusted data meets the reads of that key.

use goosy_protocol::Mode;
use rustc_hash::FxHashSet;

use super::flows::{Leg, Ways, hits};
use super::record::Runs;
use super::trace::{SharedTrails, Tracer};
use crate::checks::guesses;
use crate::digest::digest;
use crate::flow::{Flags, Kind, Limits, Next, Node, Origin, Taint};
use crate::ir::Sym;
use crate::link::Program;
use crate::models::Classes;
use crate::resolve::{Cell, Growth, Key, Table};

#[derive(Default)]
pub(super) struct SharedState {
    pub(super) trails: SharedTrails,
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
        mode: Mode,
        limits: &Limits,
    ) -> Vec<Key> {
        let (mut grown, mut ways, mut new) = (Vec::new(), Ways::new(runs), Vec::new());
        let tracer = Tracer::new(program, runs, &self.trails);
        for (taint, first) in hits(program, runs, true) {
            // Whether the reader runs after this store, and on this object, is a guess.
            let taint = taint.with(Flags::SHARED);
            let is_wanted = !matches!(taint.origin, Origin::UnknownCaller(_))
                && taint.classes.meets(Classes::ALL | Classes::NUMERIC)
                && (mode == Mode::Deep || guesses(&taint) < 2);
            if !is_wanted
                || !self
                    .sent
                    .insert(digest(&(Taint { id: 0, ..taint }, &first.hop.next)))
            {
                continue;
            }
            let is_from_test = program.file_of(first.evidence.function).is_test;
            ways.each(first, usize::MAX, |legs: &[Leg<'_>]| {
                let Some(Next::Shared(target)) = legs.last().map(|leg| &leg.hop.next) else {
                    return;
                };
                let (keys, kind) = &**target;
                // What a test does to the program's own state says nothing of the program.
                if is_from_test && !kind.owner().is_some_and(|id| program.file_of(id).is_test) {
                    return;
                }
                let mut trail = None;
                for key in keys.iter().copied().chain(holders(table, *kind)) {
                    let id = digest(&(key, taint.origin, taint.classes, taint.flags));
                    let taint = Taint {
                        id: digest(&(keys[0], taint.origin)) & !1,
                        trail: id as u32,
                        ..taint
                    };
                    if table.share(key, taint, limits) == Growth::Wakes {
                        let trail = trail.get_or_insert_with(|| tracer.trail(taint.origin, legs));
                        new.push((Node::shared(key, taint.trail), trail.clone()));
                        grown.push(key);
                    }
                }
            });
        }
        for (node, trail) in new {
            self.trails.entry(node).or_insert(trail);
        }
        grown
    }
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
