//! When each function runs. That follows from the program alone, never from what a record has.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use goosy_protocol::Mode;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Solved;
use super::record::{Outcome, Packed, Record, Runs};
use super::shared::SharedState;
use crate::digest::digest;
use crate::domain::{Evidence, FREE_RUNS, Key, Limits, MAX_RUNS};
use crate::flow::{self, Clients, Facts};
use crate::ir::{FunctionKind, Sym};
use crate::link::{FuncId, Program};
use crate::resolve::{
    CallGraph, Cell, Context, Growth, Phase, Standing, Summaries, Table, View, by_imports,
};
use crate::routes::Frameworks;
use crate::watch::Rules;

const CLIENTS: Clients = Clients {
    callers: &Frameworks,
    watcher: &Rules,
};

pub(super) struct Solver<'p, 'r> {
    program: &'p Program<'p>,
    mode: Mode,
    limits: Limits,
    earlier: Option<&'r Record>,
    table: Table,
    runs: Runs,
    standings: FxHashMap<FuncId, Standing>,
    shared: SharedState,
    agenda: Agenda,
    /// For [`Phase::Outside`].
    outside: Agenda,
    /// Whether shared state has been joined.
    is_late: bool,
    counts: [usize; 2],
}

/// Which functions are due. They are known by their positions in the program.
#[derive(Default)]
struct Agenda {
    ids: Vec<FuncId>,
    positions: FxHashMap<FuncId, u32>,
    is_due: Vec<bool>,
    /// How often each has run in this phase.
    runs: Vec<u32>,
    /// Those that have become due since this was last emptied.
    woken: Vec<u32>,
    readers: FxHashMap<Key, SmallVec<[u32; 4]>>,
}

impl Agenda {
    fn start_phase(&mut self, is_due: impl Fn(FuncId) -> bool) {
        self.is_due = self.ids.iter().map(|&id| is_due(id)).collect();
        self.runs = vec![0; self.ids.len()];
        self.woken.clear();
        let readers = std::mem::take(&mut self.readers);
        rayon::spawn(|| drop(readers));
    }

    fn wake(&mut self, key: Key) {
        for &reader in self.readers.get(&key).into_iter().flatten() {
            if !std::mem::replace(&mut self.is_due[reader as usize], true) {
                self.woken.push(reader);
            }
        }
    }

    /// Notes a run, which read `reads` where the function's run before it read `before`.
    fn note(&mut self, position: u32, reads: &[Key], mut before: &[Key]) {
        self.is_due[position as usize] = false;
        self.runs[position as usize] += 1;
        for key in reads.iter().filter(|key| key.can_change()) {
            before = &before[before.iter().take_while(|&other| other < key).count()..];
            if before.first() != Some(key) {
                self.readers.entry(*key).or_default().push(position);
            }
        }
    }
}

impl<'p, 'r> Solver<'p, 'r> {
    pub(super) fn new(
        program: &'p Program<'p>,
        mode: Mode,
        limits: &Limits,
        earlier: Option<&'r Record>,
    ) -> Self {
        let mut table = Table::default();
        program.stamps(|fact, stamp| table.add_stamp(fact.into(), stamp));
        let ids = Vec::from_iter(
            program
                .functions()
                .filter(|&id| program.function(id).kind != FunctionKind::Class),
        );
        let positions = ids.iter().copied().zip(0..).collect();
        Self {
            program,
            mode,
            limits: *limits,
            earlier,
            table,
            runs: Runs::default(),
            standings: FxHashMap::default(),
            shared: SharedState::default(),
            agenda: Agenda {
                ids,
                positions,
                ..Agenda::default()
            },
            outside: Agenda::default(),
            is_late: false,
            counts: [0; 2],
        }
    }

    /// Runs every function without data until the table stops growing.
    pub(super) fn resolve(&mut self) -> CallGraph {
        let program = self.program;
        self.agenda.start_phase(|_| true);
        // With the top levels settled first, most functions find their imports resolved.
        for batch in by_imports(program) {
            let batch = Vec::from_iter(batch.iter().map(|id| self.agenda.positions[id]));
            self.round(Phase::Resolve, &batch);
        }
        self.settle();
        // Constructors give fields their types, and functions give closures their variables.
        let rank = |&position: &u32| {
            let id = self.agenda.ids[position as usize];
            let is_constructor =
                Sym::of(&program.function(id).name) == program.file_of(id).traits().constructor;
            let around = std::iter::successors(program.parent(id), |&it| program.parent(it));
            let depth = around
                .filter(|&it| program.function(it).kind != FunctionKind::Class)
                .count();
            (depth, !is_constructor)
        };
        let rest = (0..self.agenda.ids.len() as u32).filter(|&it| self.agenda.is_due[it as usize]);
        let mut rest = Vec::from_iter(rest.map(|it| (rank(&it), it)));
        rest.sort_unstable();
        for batch in rest.chunk_by(|a, b| a.0 == b.0) {
            self.round(Phase::Resolve, &Vec::from_iter(batch.iter().map(|it| it.1)));
        }
        // Results go up the call graph and arguments down it, so its order is gone through both ways.
        while self.agenda.is_due.contains(&true) {
            let batches = self.call_graph().stages.concat();
            for batch in batches.iter().chain(batches.iter().rev()) {
                self.round_of_due(Phase::Resolve, batch);
            }
        }
        self.call_graph()
    }

    fn call_graph(&self) -> CallGraph {
        let (program, agenda) = (self.program, &self.agenda);
        let edges = |id: &FuncId| {
            let own = self
                .runs
                .latest(*id, Phase::Resolve)
                .map_or(&[][..], |outcome| &outcome.edges);
            Vec::from_iter(
                own.iter()
                    .filter_map(|(callee, edge)| Some((*agenda.positions.get(callee)?, *edge))),
            )
        };
        CallGraph::new(&Vec::from_iter(agenda.ids.iter().map(edges)), |it| {
            program.file_of(agenda.ids[it]).is_test
        })
    }

    /// Runs what has been woken, until nothing is.
    fn settle(&mut self) {
        while !self.agenda.woken.is_empty() {
            let mut batch = std::mem::take(&mut self.agenda.woken);
            batch.sort_unstable();
            batch.dedup();
            self.round_of_due(Phase::Resolve, &batch);
        }
    }

    /// Summarizes every function, callees first, until shared state brings nothing new.
    pub(super) fn summarize(&mut self, graph: &CallGraph) {
        for (&id, standing) in self.agenda.ids.iter().zip(&graph.standings) {
            self.table
                .set_stamp(Cell::Standing(id).into(), digest(standing));
            self.standings.insert(id, *standing);
        }
        self.agenda.start_phase(|_| true);
        self.outside.ids.clone_from(&self.agenda.ids);
        self.outside.start_phase(|_| false);
        loop {
            // What nothing calls need not run again until the rest has settled.
            let agenda = &self.agenda;
            let is_awaited = |at: usize| {
                agenda
                    .readers
                    .contains_key(&Cell::Summary(agenda.ids[at]).into())
            };
            let has_run = |at: usize| self.is_late || agenda.runs[at] > 0;
            let mut waits =
                Vec::from_iter((0..agenda.ids.len()).map(|at| has_run(at) && !is_awaited(at)));
            if agenda
                .is_due
                .iter()
                .zip(&waits)
                .all(|(&is_due, &waits)| waits || !is_due)
            {
                waits.fill(false);
            }
            for stage in &graph.stages {
                let mut round = |batch: &Vec<u32>| {
                    let ready = batch.iter().copied().filter(|&it| !waits[it as usize]);
                    self.round_of_due(Phase::Summarize, &Vec::from_iter(ready))
                };
                while stage.iter().fold(false, |any, batch| round(batch) | any) {}
            }
            // A summary may show a call that resolving did not.
            if self.agenda.is_due.contains(&true) {
                continue;
            }
            self.call_from_outside();
            self.is_late = true;
            self.agenda.runs.fill(0);
            if !self.agenda.is_due.contains(&true) {
                return;
            }
        }
    }

    /// Joins shared state, and applies summaries to what was left for them, until that is settled.
    /// The functions that read what was joined are then due.
    fn call_from_outside(&mut self) {
        loop {
            let due = (0..).zip(&self.outside.is_due).filter(|it| *it.1);
            self.round(Phase::Outside, &Vec::from_iter(due.map(|it| it.0)));
            let grown = self
                .shared
                .join(self.program, &self.runs, &mut self.table, &self.limits);
            for &key in &grown {
                self.agenda.wake(key);
                self.outside.wake(key);
            }
            if !self.outside.is_due.contains(&true) {
                return;
            }
        }
    }

    fn round_of_due(&mut self, phase: Phase, batch: &[u32]) -> bool {
        let due = Vec::from_iter(
            batch
                .iter()
                .copied()
                .filter(|&it| self.agenda.is_due[it as usize]),
        );
        if !due.is_empty() {
            self.round(phase, &due);
        }
        !due.is_empty()
    }

    /// Runs these functions side by side, and then merges what they give.
    fn round(&mut self, phase: Phase, batch: &[u32]) {
        for &position in batch.iter().filter(|_| phase == Phase::Summarize) {
            let id = self.agenda.ids[position as usize];
            let previous = self
                .joined_with(position)
                .and_then(|_| self.runs.latest(id, phase));
            let stamp = previous.map_or(0, |it| {
                digest(&(it.stamp, self.agenda.runs[position as usize]))
            });
            if stamp != 0 {
                self.table.set_stamp(Cell::Previous(id).into(), stamp);
            }
        }
        let outcomes: Vec<_> = batch
            .par_iter()
            .with_max_len(8)
            .map(|&it| self.outcome(phase, it))
            .collect();
        for (&position, (outcome, is_recalled)) in batch.iter().zip(&outcomes) {
            let before = self.runs.latest(self.agenda.ids[position as usize], phase);
            let agenda = if phase == Phase::Outside {
                &mut self.outside
            } else {
                &mut self.agenda
            };
            agenda.note(position, &outcome.reads, before.map_or(&[], |it| &it.reads));
            self.counts[usize::from(*is_recalled)] += 1;
        }
        for (&position, (outcome, _)) in batch.iter().zip(outcomes) {
            let id = self.agenda.ids[position as usize];
            for write in &outcome.writes {
                if self.table.merge(write, &self.limits) == Growth::Wakes {
                    self.agenda.wake(write.key);
                }
            }
            let key = Cell::Summary(id).into();
            let is_news = || {
                !self.is_late
                    || self
                        .runs
                        .latest(id, phase)
                        .is_none_or(|it| it.sources != outcome.sources)
            };
            if phase == Phase::Summarize
                && self.table.set_stamp(key, outcome.digest) == Growth::Wakes
                && is_news()
            {
                self.agenda.wake(key);
                self.outside.wake(key);
                self.outside.is_due[position as usize] |= outcome.has_effects;
            }
            self.runs.add(id, outcome);
        }
    }

    /// How many summaries a function has had, if its next is to be joined with the last.
    fn joined_with(&self, position: u32) -> Option<u32> {
        let (id, runs) = (
            self.agenda.ids[position as usize],
            self.agenda.runs[position as usize],
        );
        let is_again = runs > 0 || self.is_late;
        (runs >= FREE_RUNS || (is_again && self.standings[&id].is_recursive)).then_some(runs)
    }

    /// The outcome of running a function now, and whether the record had it.
    fn outcome(&self, phase: Phase, position: u32) -> (Arc<Outcome>, bool) {
        let id = self.agenda.ids[position as usize];
        let mut recorded = self.earlier.into_iter().flat_map(|record| record.of(id));
        match recorded.rfind(|it| {
            (it.phase, it.is_late) == (phase, self.is_late)
                && it.stamp == self.table.stamp(&it.reads)
        }) {
            Some(outcome) => (outcome.clone(), true),
            None => (Arc::new(self.run(phase, position)), false),
        }
    }

    fn run(&self, phase: Phase, position: u32) -> Outcome {
        let id = self.agenda.ids[position as usize];
        let view = View::new(Context {
            program: self.program,
            table: &self.table,
            summaries: &self.runs,
            standings: &self.standings,
            phase,
            mode: self.mode,
            limits: &self.limits,
        });
        let mut outcome = Outcome::new(phase, self.is_late);
        let mut work = || match phase {
            Phase::Resolve => {
                let (writes, edges) = flow::resolve(&view, CLIENTS, id);
                (outcome.writes, outcome.edges) = (writes.into(), edges.into());
            }
            Phase::Summarize => {
                view.note(Cell::Previous(id));
                let earlier = self.runs.summary(id).zip(self.joined_with(position));
                let mut summarized = flow::summarize(&view, CLIENTS, id, earlier);
                if let Some((settled, MAX_RUNS..)) = earlier {
                    (summarized.summary, summarized.facts.is_cut_short) = (settled.clone(), true);
                }
                outcome.keep(summarized);
            }
            Phase::Outside => {
                let (evidence, facts) = flow::call_from_outside(&view, CLIENTS, id);
                outcome.keep_findings(evidence, facts);
            }
        };
        // A fault of ours costs its file's analysis, and not the whole scan.
        if catch_unwind(AssertUnwindSafe(&mut work)).is_err() {
            outcome.facts = Some(Box::new(Facts {
                is_cut_short: true,
                ..Facts::default()
            }));
        }
        outcome.reads = view.reads();
        outcome.stamp = self.table.stamp(&outcome.reads);
        outcome
    }

    pub(super) fn finish(self) -> Solved<'p> {
        let spent = (self.table, self.agenda);
        rayon::spawn(|| drop(spent));
        Solved {
            program: self.program,
            runs: self.runs,
            shared: self.shared,
            counts: self.counts,
        }
    }
}

impl Outcome {
    fn new(phase: Phase, is_late: bool) -> Self {
        Self {
            phase,
            is_late,
            sources: 0,
            reads: Box::default(),
            stamp: 0,
            writes: Box::default(),
            edges: Box::default(),
            digest: 0,
            summary: None,
            has_effects: false,
            evidence: None,
            has_hits: [false; 2],
            facts: None,
        }
    }

    fn keep(
        &mut self,
        flow::Summarized {
            summary,
            evidence,
            facts,
        }: flow::Summarized,
    ) {
        (self.digest, self.has_effects) = (digest(&summary), summary.has_effects());
        self.sources = summary.sources();
        self.summary = Some(Packed::new(summary));
        self.keep_findings(evidence, facts);
    }

    fn keep_findings(&mut self, evidence: Vec<Evidence>, facts: Facts) {
        for (_, hop) in evidence.iter().flat_map(|it| &it.hits) {
            self.has_hits[usize::from(hop.is_shared)] = true;
        }
        self.evidence = (!evidence.is_empty()).then(|| Packed::new(evidence));
        self.facts = (!facts.is_empty()).then(|| Box::new(facts));
    }
}
