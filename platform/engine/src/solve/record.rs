//! What a solution did and when, so that a later one need repeat only what an edit changes.
//!
//! A record never changes. Most of it stays packed, since a later solution looks at little of it.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::agenda::{Stage, Tick};
use super::drop_later;
use super::reach::Reach;
use super::run::{Facts, Outcome, Phase};
use super::world::{Change, Entry, Key, Write};
use crate::link::{FuncId, Layout};
use crate::packed::Packed;

/// A solution's runs, not yet packed.
pub(crate) struct Journal {
    pub(super) layout: Layout,
    /// In order.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) exposed: Vec<FuncId>,
    pub(super) reaches: Vec<Reach>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) layout: Layout,
    pub(super) exposed: Vec<FuncId>,
    pub(super) reaches: Vec<Reach>,
    /// By function, of its last run in each phase.
    facts: Vec<[Option<Box<Facts>>; 2]>,
    /// By function, its [`PastRun`]s.
    runs: Packed,
    /// By key, its writes in order, each with its tick and writer.
    writes: Packed,
    /// Sorted words of 64 bits: half of a key, a function that depended on that key, and in two
    /// bits the stage in which it did. Keys that agree in that half only cost needless runs.
    #[serde(with = "serde_bytes")]
    dependants: Vec<u8>,
    /// For each key of `writes`.
    #[serde(skip)]
    histories: OnceLock<FxHashMap<Key, OnceLock<Box<History>>>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PastRun {
    pub(super) tick: Tick,
    pub(super) steps: u32,
    pub(super) written: Vec<Key>,
}

pub(super) struct History {
    writes: Vec<(Tick, FuncId, Write)>,
    /// After each tick that has a write.
    states: Vec<(Tick, Entry)>,
}

impl Journal {
    pub(crate) fn pack(mut self) -> Record {
        let outcomes = &self.outcomes;
        let (dependants, (writes, runs)) = rayon::join(
            || pack_dependants(outcomes),
            || (pack_writes(outcomes), pack_runs(outcomes)),
        );
        let mut facts = vec![[None, None]; self.reaches.len()];
        for outcome in self.outcomes.iter_mut().rev() {
            let phase = Phase::of(outcome.tick.stage());
            facts[outcome.function.0 as usize][phase as usize]
                .get_or_insert_with(|| Box::new(std::mem::take(&mut outcome.facts)));
        }
        drop_later(self.outcomes);
        Record {
            layout: self.layout,
            exposed: self.exposed,
            reaches: self.reaches,
            facts,
            runs,
            writes,
            dependants,
            histories: OnceLock::new(),
        }
    }
}

fn pack_dependants(outcomes: &[Outcome]) -> Vec<u8> {
    let mut all = Vec::new();
    let mut latest = FxHashMap::default();
    for outcome in outcomes {
        let dependant = u64::from(outcome.function.0) << 2 | outcome.tick.stage() as u64;
        // Most of what a run reads, the one before it read too.
        let before: Option<&Outcome> = latest.insert(outcome.function, outcome);
        let known = before.map_or([&[][..]; 2], |it| [&it.reads, &it.consulted]);
        for (keys, mut known) in [&outcome.reads, &outcome.consulted].into_iter().zip(known) {
            for key in keys {
                known = &known[known.iter().take_while(|&other| other < key).count()..];
                all.extend((known.first() != Some(key)).then_some(key.0 << 32 | dependant));
            }
        }
    }
    all.par_sort_unstable();
    all.into_iter()
        .map(u64::to_le_bytes)
        .collect::<Vec<_>>()
        .into_flattened()
}

fn pack_writes(outcomes: &[Outcome]) -> Packed {
    let mut all = Vec::new();
    for outcome in outcomes {
        let writes = outcome.writes.iter();
        all.extend(writes.map(|(key, write)| (key.0, (outcome.tick, outcome.function, write))));
    }
    all.par_sort_by_key(|&(key, _)| key);
    Packed::new(&all)
}

fn pack_runs(outcomes: &[Outcome]) -> Packed {
    let past = |outcome: &Outcome| {
        let run = PastRun {
            tick: outcome.tick,
            steps: outcome.facts.steps,
            written: outcome.writes.iter().map(|(key, _)| *key).collect(),
        };
        (u64::from(outcome.function.0), run)
    };
    let mut all: Vec<_> = outcomes.iter().map(past).collect();
    all.sort_by_key(|&(function, _)| function);
    Packed::new(&all)
}

impl Record {
    pub(super) fn facts(&self, phase: Phase, id: FuncId) -> Option<&Facts> {
        self.facts.get(id.0 as usize)?[phase as usize].as_deref()
    }

    pub(super) fn runs(&self, id: FuncId) -> Vec<PastRun> {
        self.runs.get(id.0.into())
    }

    /// The functions that had depended on a key by the end of a stage.
    pub(super) fn dependants(&self, key: Key, stage: Stage) -> impl Iterator<Item = FuncId> {
        let (words, least) = (self.dependants.as_chunks().0, key.0 << 32);
        let later = &words[words.partition_point(|&word| u64::from_le_bytes(word) < least)..];
        let dependants = later
            .iter()
            .map_while(move |&word| u32::try_from(u64::from_le_bytes(word) - least).ok());
        dependants.filter_map(move |it| (it % 4 <= stage as u32).then_some(FuncId(it >> 2)))
    }

    pub(super) fn history(&self, key: Key) -> Option<&History> {
        let blank = || {
            self.writes
                .numbers()
                .map(|it| (Key(it), OnceLock::new()))
                .collect()
        };
        let unpack = || Box::new(History::of(self.writes.get(key.0)));
        Some(
            self.histories
                .get_or_init(blank)
                .get(&key)?
                .get_or_init(unpack),
        )
    }
}

impl History {
    fn of(writes: Vec<(Tick, FuncId, Write)>) -> Self {
        let (mut entry, mut states) = (Entry::default(), Vec::new());
        for together in writes.chunk_by(|a, b| a.0 == b.0) {
            for (tick, _, write) in together {
                entry.merge(write, *tick);
            }
            states.push((together[0].0, entry.clone()));
        }
        Self { writes, states }
    }

    pub(super) fn before(&self, tick: Tick) -> Option<&Entry> {
        let earlier = self.states.partition_point(|(at, _)| *at < tick);
        self.states[..earlier].last().map(|(_, entry)| entry)
    }

    pub(super) fn ticks(&self) -> impl Iterator<Item = Tick> {
        self.states.iter().map(|(tick, _)| *tick)
    }

    pub(super) fn writes_at(&self, tick: Tick) -> impl Iterator<Item = (FuncId, &Write)> {
        let later = &self.writes[self.writes.partition_point(|(at, ..)| *at < tick)..];
        let then = later.iter().take_while(move |(at, ..)| *at == tick);
        then.map(|(_, writer, write)| (*writer, write))
    }

    /// The first change of at least this weight, from this tick on.
    pub(super) fn first_change(&self, least: Change, since: Tick) -> Option<Tick> {
        let mut changes = self
            .states
            .iter()
            .map(|(_, entry)| entry.changed[least as usize]);
        changes.find(|&tick| tick >= since)
    }
}
