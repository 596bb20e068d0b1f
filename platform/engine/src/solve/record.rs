//! What each run read and gave, so that a later solution need repeat only what an edit changes.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::domain::{Evidence, Key, Node, Summary};
use crate::flow::Facts;
use crate::link::FuncId;
use crate::resolve::{Edge, Phase, Summaries, Write};

/// One run of one function.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(super) phase: Phase,
    /// Whether it was made once shared state had data. Only the flows of that data are its own:
    /// the others are known already, from runs that had less to carry.
    pub(super) is_late: bool,
    /// Sorted.
    pub(super) reads: Box<[Key]>,
    /// A digest of what they held.
    pub(super) stamp: u64,
    pub(super) writes: Box<[Write]>,
    pub(super) edges: Box<[(FuncId, Edge)]>,
    /// A digest of the summary, which is all that callers depend on.
    pub(super) digest: u64,
    /// A digest of the sources' data in the summary.
    pub(super) sources: u64,
    pub(super) summary: Option<Packed<Summary>>,
    /// Whether a call of the function does anything besides giving a result.
    pub(super) has_effects: bool,
    pub(super) evidence: Option<Packed<Vec<Evidence>>>,
    /// Whether the evidence has any source's data on its way to a sink, and to shared state.
    pub(super) has_hits: [bool; 2],
    pub(super) facts: Option<Box<Facts>>,
}

pub(crate) type History = SmallVec<[Arc<Outcome>; 3]>;

/// The runs of the current solution, by function and in order.
#[derive(Default)]
pub(crate) struct Runs {
    bodies: FxHashMap<FuncId, History>,
    outside: FxHashMap<FuncId, History>,
}

/// The runs of an earlier solution.
#[derive(Default)]
pub(crate) struct Record(FxHashMap<FuncId, History>);

impl Runs {
    pub(super) fn add(&mut self, id: FuncId, outcome: Arc<Outcome>) {
        let runs = if outcome.phase == Phase::Outside {
            &mut self.outside
        } else {
            &mut self.bodies
        };
        runs.entry(id).or_default().push(outcome);
    }

    /// A function's last run, if that is of this phase.
    pub(super) fn latest(&self, id: FuncId, phase: Phase) -> Option<&Outcome> {
        let runs = if phase == Phase::Outside {
            &self.outside
        } else {
            &self.bodies
        };
        runs.get(&id)?
            .last()
            .map(|it| &**it)
            .filter(|it| it.phase == phase)
    }

    /// A function's last runs with data, early and late.
    pub(super) fn results(&self, id: FuncId) -> impl Iterator<Item = &Outcome> {
        self.lasts(id).filter(|it| it.phase != Phase::Resolve)
    }

    fn lasts(&self, id: FuncId) -> impl Iterator<Item = &Outcome> {
        let histories = [&self.bodies, &self.outside]
            .into_iter()
            .filter_map(move |it| it.get(&id));
        let alike =
            |a: &Arc<Outcome>, b: &Arc<Outcome>| (a.phase, a.is_late) == (b.phase, b.is_late);
        histories
            .flat_map(move |it| it.chunk_by(alike))
            .filter_map(|runs| runs.last().map(|it| &**it))
    }

    pub(super) fn facts(&self, id: FuncId) -> impl Iterator<Item = &Facts> {
        let is_new =
            |it: &&Outcome| !it.is_late || it.facts.as_ref().is_some_and(|it| it.is_cut_short);
        self.lasts(id)
            .filter(is_new)
            .filter_map(|it| it.facts.as_deref())
    }

    /// The functions that one calls, makes or hands on.
    pub(super) fn callees(&self, id: FuncId) -> &[(FuncId, Edge)] {
        let runs = self.bodies.get(&id).into_iter().flatten();
        runs.rev()
            .find(|it| it.phase == Phase::Resolve)
            .map_or(&[], |it| &it.edges)
    }

    /// The evidence that may have a node, latest first: a summary that was joined with an earlier
    /// one names parts of that one's.
    pub(super) fn evidence(&self, node: Node) -> impl Iterator<Item = &Evidence> {
        let histories = [&self.bodies, &self.outside]
            .into_iter()
            .filter_map(move |it| it.get(&node.owner));
        let outcomes = histories.flat_map(|it| it.iter().rev());
        let all = outcomes
            .filter_map(|outcome| outcome.evidence.as_ref())
            .flat_map(Packed::get);
        all.filter(move |evidence| evidence.variant == node.variant)
    }

    pub(super) fn into_record(mut self) -> Record {
        for (id, history) in self.outside {
            self.bodies.entry(id).or_default().extend(history);
        }
        Record(self.bodies)
    }
}

impl Record {
    pub(super) fn of(&self, id: FuncId) -> &[Arc<Outcome>] {
        self.0.get(&id).map_or(&[], SmallVec::as_slice)
    }

    /// In pieces, so that all threads can work on saving it.
    pub(crate) fn pieces(&self) -> Vec<Vec<(FuncId, &History)>> {
        const FUNCTIONS: usize = 512;
        let all = Vec::from_iter(self.0.iter().map(|(id, history)| (*id, history)));
        all.chunks(FUNCTIONS).map(<[_]>::to_vec).collect()
    }

    pub(crate) fn extend(&mut self, piece: Vec<(FuncId, History)>) {
        self.0.extend(piece);
    }
}

/// A value that stays in its saved form until it is needed. Most of a record never is.
pub(crate) struct Packed<T> {
    value: OnceLock<Box<T>>,
    bytes: Box<[u8]>,
}

impl<T: DeserializeOwned> Packed<T> {
    pub(super) fn new(value: T) -> Self {
        Self {
            value: Box::new(value).into(),
            bytes: Box::default(),
        }
    }

    pub(super) fn get(&self) -> &T {
        self.value
            .get_or_init(|| postcard::from_bytes(&self.bytes).expect("this build packed it"))
    }
}

impl<T: Serialize> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.value.get().filter(|_| self.bytes.is_empty()) {
            Some(value) => to.serialize_bytes(&crate::digest::encode(value)),
            None => to.serialize_bytes(&self.bytes),
        }
    }
}

impl<'de, T> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self {
            value: OnceLock::new(),
            bytes: serde_bytes::deserialize(from)?,
        })
    }
}

impl Summaries for Runs {
    fn summary(&self, id: FuncId) -> Option<&Summary> {
        self.latest(id, Phase::Summarize)?
            .summary
            .as_ref()
            .map(Packed::get)
    }
}
