//! Runs functions until the world stops growing.
//!
//! With the [`Record`] of an earlier solution, only what is *live* is solved: the functions of
//! edited files at first. The keys that a live function writes, or once wrote, become live. A live
//! key that departs from its record makes its readers live from that tick on. Everything else
//! would do just what it did, so its record stands in for it, and the result is that of a solution
//! from nothing, in which everything is live from the start.

use std::collections::BTreeMap;
use std::mem::take;

use goosy_protocol::Mode;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::agenda::{Spent, Stage, Tick};
use super::reach::Reach;
use super::record::Record;
use super::run::{Facts, Outcome, Phase, Run};
use super::world::{Change, Entry, Key, World};
use crate::ir::FunctionKind;
use crate::link::{FuncId, Program};

pub(super) struct Solver<'p> {
    pub(super) program: &'p Program<'p>,
    pub(super) mode: Mode,
    pub(super) earlier: Option<&'p Record>,
    /// The functions whose parameters are taken to be untrusted, for want of a caller.
    pub(super) exposed: FxHashSet<FuncId>,
    /// By function; empty while linking.
    pub(super) reaches: Vec<Reach>,
    /// Of every run that was made, in order.
    pub(super) outcomes: Vec<Outcome>,
    /// The keys without a value that mean something else than they did in the record.
    pub(super) edited: Vec<Key>,

    stage: Stage,
    /// By function; nothing for one that is not live.
    tracks: Vec<Option<Track>>,
    entries: FxHashMap<Key, Entry>,
    /// The live functions that have read each key.
    readers: FxHashMap<Key, SmallVec<[FuncId; 4]>>,
    /// The functions that may be due at each tick.
    turns: BTreeMap<Tick, Vec<FuncId>>,
    /// The live keys that the record writes at each tick.
    echoes: BTreeMap<Tick, Vec<Key>>,
    /// The keys whose recorded readers are live, as far as this stage goes.
    departed: FxHashSet<Key>,
}

#[derive(Clone, Default)]
struct Track {
    /// Its latest run, in `outcomes`.
    last: Option<u32>,
    /// Its latest run before tracing.
    linked: Option<u32>,
    spent: Spent,
    turn: Option<Tick>,
}

impl<'p> Solver<'p> {
    pub(super) fn new(program: &'p Program<'p>, mode: Mode, earlier: Option<&'p Record>) -> Self {
        Self {
            program,
            mode,
            earlier,
            exposed: FxHashSet::default(),
            reaches: Vec::new(),
            outcomes: Vec::new(),
            edited: Vec::new(),
            stage: Stage::TopLevels,
            tracks: vec![earlier.is_none().then(Track::default); program.id_count()],
            entries: FxHashMap::default(),
            readers: FxHashMap::default(),
            turns: BTreeMap::new(),
            echoes: BTreeMap::new(),
            departed: FxHashSet::default(),
        }
    }

    /// What a function's last run in a phase showed, if it had one.
    pub(super) fn facts(&self, phase: Phase, id: FuncId) -> Option<&Facts> {
        let recorded = || self.earlier?.facts(phase, id);
        let Some(track) = &self.tracks[id.0 as usize] else {
            return recorded();
        };
        let outcome = |index: Option<u32>| Some(&self.outcomes[index? as usize]);
        match phase {
            // One that came to life while tracing was linked as it had been.
            Phase::Link if self.stage == Stage::Trace && track.linked.is_none() => {
                recorded().filter(|_| self.program.has(id))
            }
            Phase::Link => outcome(track.linked).map(|it| &it.facts),
            Phase::Trace => (outcome(track.last))
                .filter(|it| it.tick.stage() == Stage::Trace)
                .map(|it| &it.facts),
        }
    }

    /// Whether a function is traced for data of its own.
    pub(super) fn is_root(&self, id: FuncId) -> bool {
        self.exposed.contains(&id) || self.facts(Phase::Link, id).is_some_and(|it| it.saw_source)
    }

    /// Goes through a stage. `unlike` are the functions that differ from their record in it.
    pub(super) fn settle(&mut self, stage: Stage, unlike: Vec<FuncId>) {
        let start = stage.start();
        self.stage = stage;
        self.departed.clear();
        for id in (0..self.tracks.len() as u32).map(FuncId) {
            if let Some(track) = &mut self.tracks[id.0 as usize] {
                track.spent = Spent::default();
                self.plan(id, start);
            }
        }
        let live = self.entries.keys().filter(|_| self.earlier.is_some());
        let departed = live.filter(|&&key| self.departs(key, start));
        let departed: Vec<_> = departed.chain(&self.edited).copied().collect();
        self.revive(unlike, departed, start);
        loop {
            let next = [self.turns.keys().next(), self.echoes.keys().next()];
            match next.into_iter().flatten().min() {
                Some(&now) if now.stage() == stage => self.tick(now),
                _ => return,
            }
        }
    }

    /// Lets go of the world, once all stages are over.
    pub(super) fn dismiss(&mut self) {
        super::drop_later((take(&mut self.entries), take(&mut self.readers)));
    }

    fn tick(&mut self, now: Tick) {
        let mut batch = self.turns.remove(&now).unwrap_or_default();
        batch.retain(|id| {
            let turn = &mut self.tracks[id.0 as usize].get_or_insert_default().turn;
            turn.take_if(|turn| *turn == now).is_some()
        });
        batch.sort_unstable_by_key(|&id| self.program.rank(id));
        let world = World {
            live: &self.entries,
            earlier: self.earlier,
            now,
        };
        let run =
            |&id: &FuncId| (self.due(id, now) == Some(now)).then(|| Run::analyse(self, world, id));
        let outcomes: Vec<_> = batch.par_iter().with_max_len(4).map(run).collect();
        let first = self.outcomes.len();
        for outcome in outcomes.into_iter().flatten() {
            let track = self.tracks[outcome.function.0 as usize].get_or_insert_default();
            track.spent.add(outcome.facts.steps);
            self.keep(outcome);
        }
        let departed = self.merge(first, now);
        if self.earlier.is_some() {
            // Nothing tells a reader of a key that is not live when it changes: it looks ahead.
            batch.into_iter().for_each(|id| self.plan(id, now.next()));
            self.revive(Vec::new(), departed, now.next());
        }
    }

    /// Makes a run its function's latest.
    fn keep(&mut self, outcome: Outcome) {
        let (id, index) = (outcome.function, Some(self.outcomes.len() as u32));
        let track = self.tracks[id.0 as usize].get_or_insert_default();
        let before = track
            .last
            .map_or(&[][..], |last| &self.outcomes[last as usize].reads);
        for key in (outcome.reads.iter()).filter(|key| before.binary_search(key).is_err()) {
            self.readers.entry(*key).or_default().push(id);
        }
        track.last = index;
        if outcome.tick.stage() != Stage::Trace {
            track.linked = index;
        }
        self.outcomes.push(outcome);
    }

    /// Merges the writes of the runs from `first` on, and those that the record has for this tick.
    /// Gives the keys that then depart from the record.
    fn merge(&mut self, first: usize, now: Tick) -> Vec<Key> {
        let mut touched = Vec::new();
        if self.earlier.is_some() {
            let written = self.outcomes[first..].iter().flat_map(|it| &it.writes);
            touched.extend(written.map(|(key, _)| *key));
            touched.iter().for_each(|&key| self.take_up(key, now));
        }
        let echoes = self.echoes.remove(&now).unwrap_or_default();
        let mut writes = Vec::new();
        for &key in &echoes {
            let history = self.earlier.and_then(|record| record.history(key));
            let recorded = history.into_iter().flat_map(|it| it.writes_at(now));
            let standing = recorded.filter(|(writer, _)| self.tracks[writer.0 as usize].is_none());
            writes.extend(standing.map(|(writer, write)| (writer, key, write)));
        }
        for outcome in &self.outcomes[first..] {
            writes.extend(
                (outcome.writes.iter()).map(|(key, write)| (outcome.function, *key, write)),
            );
        }
        if !echoes.is_empty() {
            writes.sort_by_key(|&(writer, ..)| self.program.rank(writer));
        }
        let mut changes = Vec::new();
        for (_, key, write) in writes {
            let change = self.entries.entry(key).or_default().merge(write, now);
            changes.extend(change.map(|change| (key, change)));
        }
        let mut woken = Vec::new();
        for (key, change) in changes {
            woken.clear();
            woken.extend_from_slice(self.readers.get(&key).map_or(&[], SmallVec::as_slice));
            woken
                .iter()
                .for_each(|&id| self.wake(id, change, now.next()));
        }
        touched.extend(echoes);
        touched.retain(|&key| !self.departed.contains(&key) && self.departs(key, now.next()));
        touched
    }

    fn wake(&mut self, id: FuncId, change: Change, from: Tick) {
        let spent = self.tracks[id.0 as usize].get_or_insert_default().spent;
        if spent.threshold().is_some_and(|least| change >= least) {
            self.book(id, spent.turn(from));
        }
    }

    fn plan(&mut self, id: FuncId, from: Tick) {
        if let Some(turn) = self.due(id, from) {
            self.book(id, turn);
        }
    }

    fn book(&mut self, id: FuncId, turn: Tick) {
        let track = self.tracks[id.0 as usize].get_or_insert_default();
        if track.turn.is_none_or(|booked| turn < booked) {
            track.turn = Some(turn);
            self.turns.entry(turn).or_default().push(id);
        }
    }

    /// When a live function next runs, from this tick on, as far as can be told now. This alone
    /// decides; a booked turn only has the question asked.
    fn due(&self, id: FuncId, from: Tick) -> Option<Tick> {
        let track = self.tracks[id.0 as usize]
            .as_ref()
            .filter(|_| self.program.has(id))?;
        let (function, start) = (self.program.function(id), self.stage.start());
        let is_first = match self.stage {
            Stage::TopLevels => function.kind == FunctionKind::TopLevel,
            Stage::Link => !matches!(function.kind, FunctionKind::TopLevel | FunctionKind::Class),
            Stage::Trace => self.is_root(id),
        };
        if is_first && track.spent.runs == 0 {
            return Some(track.spent.turn(from));
        }
        if from == start && self.earlier.is_none() {
            return None;
        }
        let (last, least) = (
            &self.outcomes[track.last? as usize],
            track.spent.threshold()?,
        );
        let since = last.tick.max(start);
        let mut soonest = None;
        for key in &last.reads {
            let changed = match self.entries.get(key) {
                Some(entry) => Some(entry.changed[least as usize]).filter(|&at| at >= since),
                None => (self.earlier.and_then(|record| record.history(*key)))
                    .and_then(|history| history.first_change(least, since)),
            };
            soonest = soonest.into_iter().chain(changed).min();
            if soonest.is_some_and(|at| at < from) {
                break;
            }
        }
        let changed = soonest.filter(|at| at.stage() == self.stage)?;
        Some(track.spent.turn(from.max(changed.next())))
    }

    /// Whether a live key is otherwise before this tick than the record has it.
    fn departs(&self, key: Key, now: Tick) -> bool {
        let (blank, start) = (Entry::default(), self.stage.start());
        let recorded = self
            .earlier
            .and_then(|record| record.history(key)?.before(now));
        let [own, recorded] = [self.entries.get(&key), recorded].map(|it| it.unwrap_or(&blank));
        let changes = |entry: &Entry| entry.changed.map(|at| (at >= start).then_some(at));
        changes(own) != changes(recorded) || !own.value.is_identical(&recorded.value)
    }

    /// Makes a key live, as the record has it before this tick.
    fn take_up(&mut self, key: Key, now: Tick) {
        if self.entries.contains_key(&key) {
            return;
        }
        let history = self.earlier.and_then(|record| record.history(key));
        let entry = history.and_then(|history| history.before(now));
        self.entries.insert(key, entry.cloned().unwrap_or_default());
        for tick in history
            .into_iter()
            .flat_map(|it| it.ticks())
            .filter(|&it| it >= now)
        {
            self.echoes.entry(tick).or_default().push(key);
        }
    }

    /// Makes live, from this tick on, these functions and those that depended on these keys.
    fn revive(&mut self, mut functions: Vec<FuncId>, keys: Vec<Key>, now: Tick) {
        let Some(record) = self.earlier else {
            return;
        };
        for key in keys.into_iter().filter(|&key| self.departed.insert(key)) {
            functions.extend(record.dependants(key, self.stage));
        }
        functions.sort_unstable();
        functions.dedup();
        functions.retain(|id| self.tracks[id.0 as usize].is_none());
        let mut latest = Vec::new();
        for &id in &functions {
            let mut track = Track::default();
            let mut last = None;
            for run in record.runs(id) {
                if run.tick >= now {
                    run.written.iter().for_each(|&key| self.take_up(key, now));
                    continue;
                }
                if run.tick.stage() == self.stage {
                    track.spent.add(run.steps);
                }
                last = Some((id, run.tick));
            }
            self.tracks[id.0 as usize] = Some(track);
            latest.extend(last);
        }
        // The record does not keep what each run read. Running it again, as it was, shows that.
        let nothing = FxHashMap::default();
        let again = |(id, then)| {
            let world = World {
                live: &nothing,
                earlier: self.earlier,
                now: then,
            };
            Run::analyse(self, world, id)
        };
        let outcomes: Vec<_> = latest.into_par_iter().map(again).collect();
        outcomes.into_iter().for_each(|outcome| self.keep(outcome));
        functions.into_iter().for_each(|id| self.plan(id, now));
    }
}
