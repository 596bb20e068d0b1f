//! Finds the paths from sources to sinks. One abstract interpreter does it, in two phases.
//!
//! **Link** runs every function alone until the world stops growing. It learns what each
//! variable, field, parameter and result may refer to, which resolves calls and library types, and
//! which functions read a source.
//!
//! **Trace** runs only those functions again, and follows their calls with the caller's own
//! arguments, so constants, callbacks and receivers at a call site decide what the callee does.
//! Taint that is returned or left in shared state goes to the world, and wakes whoever reads it.
//!
//! Within a tick, runs share nothing that changes, so they go in parallel and give the same
//! result at any thread count. After an edit, `settle` repeats only the runs that it can change.

mod access;
mod agenda;
mod args;
mod atoms;
mod call;
mod class;
mod cleared;
mod collection;
mod entry;
mod expr;
mod flow;
mod follow;
mod guard;
mod heap;
mod holders;
mod library;
mod member;
mod naming;
mod pattern;
mod placement;
mod pointer;
mod policy;
mod reach;
mod record;
mod relay;
mod resource;
mod run;
mod settle;
mod sink;
mod state;
mod stmt;
mod store;
mod table;
mod taint;
mod text;
mod value;
mod view;
mod world;

use std::hash::{Hash, Hasher};

use goosy_protocol::Mode;
use rustc_hash::FxHashSet;

use crate::link::{Edits, FuncId, Program};
use agenda::Stage;
pub(crate) use record::{Journal, Record};
pub(crate) use run::Budget;
use run::{Facts, Phase};
use settle::Solver;
pub(crate) use sink::Hit;
pub(crate) use taint::{Move, Trail};
use world::Key;

#[derive(Default)]
pub(crate) struct Solution {
    pub(crate) hits: Vec<Hit>,
    /// The functions whose analysis a budget cut short.
    pub(crate) exhausted: Vec<(FuncId, Budget)>,
    /// Those that gave untrusted data to a call that was not followed.
    pub(crate) abridged: Vec<FuncId>,
}

/// Solves what has changed since an earlier solution. Without one, it also gives a journal.
pub(crate) fn solve(
    program: &Program<'_>,
    mode: Mode,
    earlier: Option<(&Record, Edits)>,
) -> (Solution, Option<Journal>) {
    let (record, edits) = earlier.unzip();
    let edits = edits.unwrap_or_default();
    let mut solver = Solver::new(program, mode, record);
    solver.edited.extend(edits.files.into_iter().map(Key::file));
    solver.edited.extend(edits.names.into_iter().map(Key::name));
    solver.settle(Stage::TopLevels, edits.functions);
    solver.settle(Stage::Link, Vec::new());

    let mut solution = Solution::default();
    let linked = facts(&solver, Phase::Link);
    solution.add(&linked);
    excuse(program, &linked, &mut solution.hits);
    let routes = linked.iter().flat_map(|(_, facts)| &facts.routes).copied();
    access::review(program, mode, routes.collect(), &mut solution.hits);
    (solver.exposed, solver.reaches) = (
        reach::uncalled(program, &linked),
        reach::reaches(program, &linked),
    );

    let mut unlike = Vec::new();
    if let Some(record) = record {
        let exposed = FxHashSet::from_iter(record.exposed.iter().copied());
        unlike.extend(exposed.symmetric_difference(&solver.exposed));
        let pairs = solver.reaches.iter().zip(&record.reaches).zip(0..);
        let changed = pairs.filter(|((now, then), _)| now != then);
        solver
            .edited
            .extend(changed.map(|(_, id)| Key::reach(FuncId(id))));
    }
    solver.settle(Stage::Trace, unlike);
    solution.add(&facts(&solver, Phase::Trace));
    solver.dismiss();
    let journal = record.is_none().then(|| Journal {
        layout: program.layout(),
        outcomes: solver.outcomes,
        exposed: solver.exposed.into_iter().collect(),
        reaches: solver.reaches,
    });
    (solution, journal)
}

/// Frees something large without keeping the answer waiting.
fn drop_later(value: impl Send + 'static) {
    rayon::spawn(|| drop(value));
}

fn facts<'s>(solver: &'s Solver<'_>, phase: Phase) -> Vec<(FuncId, &'s Facts)> {
    let functions = solver.program.functions();
    functions
        .filter_map(|id| Some((id, solver.facts(phase, id)?)))
        .collect()
}

impl Solution {
    fn add(&mut self, all: &[(FuncId, &Facts)]) {
        for &(id, facts) in all {
            self.hits.extend_from_slice(&facts.hits);
            self.abridged.extend(facts.is_abridged.then_some(id));
            self.exhausted
                .extend(facts.exhausted.map(|budget| (id, budget)));
        }
    }
}

/// Drops the hits of the checks whose remedy some code of the same language applies.
fn excuse(program: &Program<'_>, linked: &[(FuncId, &Facts)], hits: &mut Vec<Hit>) {
    let language = |id| program.file_of(id).module.language;
    for &(id, facts) in linked {
        for &rule in facts
            .excused
            .iter()
            .filter(|_| !program.file_of(id).is_test)
        {
            hits.retain(|hit| hit.rule != rule || language(hit.function) != language(id));
        }
    }
}

/// A hash that is used in place of what was hashed, so every word is mixed in fully.
fn digest(value: &impl Hash) -> u64 {
    struct Mixer(u64);

    impl Hasher for Mixer {
        fn write(&mut self, bytes: &[u8]) {
            for chunk in bytes.chunks(8) {
                self.write_u64(
                    chunk
                        .iter()
                        .fold(0, |word, &byte| word << 8 | u64::from(byte)),
                );
            }
        }

        fn write_u64(&mut self, word: u64) {
            let product = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
            self.0 = (product as u64 ^ (product >> 64) as u64).wrapping_add(0x2545_f491_4f6c_dd1d);
        }

        fn write_u32(&mut self, word: u32) {
            self.write_u64(word.into());
        }

        fn write_usize(&mut self, word: usize) {
            self.write_u64(word as u64);
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    let mut mixer = Mixer(0x243f_6a88_85a3_08d3);
    value.hash(&mut mixer);
    mixer.finish()
}
