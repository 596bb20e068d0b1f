//! What an engine keeps from one analysis for the next, and how that is put by as bytes.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::files::Form;
use crate::ir::Module;
use crate::link::Program;
use crate::lower::Unreadable;
use crate::solve::{Journal, Record};

/// Each mode has a record, as has the base of a diff, and the workspace's own models double that.
const MAX_RECORDS: usize = 4;
const SAVED_RECORDS: usize = 2;
/// Edits pile up against a record. Past this many files, or one in 50, a new one is made.
const MAX_EDITED: usize = 8;

pub(crate) type Digest = [u8; 32];
pub(crate) type Lowered = Result<Arc<Module>, Unreadable>;

#[derive(Default)]
pub(crate) struct Memory {
    modules: FxHashMap<(Form, Digest), Lowered>,
    /// By their programs' shapes; the one used last is last.
    records: Vec<(Digest, Record)>,
    journals: Vec<(Digest, Journal)>,
    /// What the latest analysis used.
    used_modules: FxHashSet<(Form, Digest)>,
}

/// What is saved is a row of these, so that all threads can work on it.
#[derive(Serialize, Deserialize)]
enum Part<M, R> {
    Module((Form, Digest), M),
    Record(Digest, R),
}

impl Memory {
    pub(crate) fn module(&self, key: (Form, Digest)) -> Option<Lowered> {
        self.modules.get(&key).cloned()
    }

    /// Begins an analysis of these modules. Those of the one before are kept too, for a diff's base.
    pub(crate) fn begin(&mut self, modules: Vec<((Form, Digest), Lowered)>) {
        self.pack();
        // A snippet between two scans of a project must not cost the project its IR.
        if modules.len() > 1 {
            let earlier = &self.used_modules;
            let current: FxHashSet<_> = modules.iter().map(|(key, _)| *key).collect();
            self.modules.retain(|key, _| earlier.contains(key));
            self.modules.extend(modules);
            self.used_modules = current;
        }
    }

    /// The record of a program of this shape, if the edits since are few.
    pub(crate) fn record(&mut self, shape: Digest, program: &Program<'_>) -> Option<&Record> {
        let position = self.records.iter().position(|(known, _)| *known == shape)?;
        let (_, record) = self.records.remove(position);
        if program.distance(&record.layout) > MAX_EDITED.max(program.files.len() / 50) {
            return None;
        }
        self.records.push((shape, record));
        self.records.last().map(|(_, record)| record)
    }

    pub(crate) fn keep(&mut self, shape: Digest, journal: Journal) {
        self.journals.push((shape, journal));
    }

    /// Turns journals into records, and says whether there were any.
    pub(crate) fn pack(&mut self) -> bool {
        let any = !self.journals.is_empty();
        let packed = self
            .journals
            .drain(..)
            .map(|(shape, it)| (shape, it.pack()));
        self.records.extend(packed);
        self.records
            .drain(..self.records.len().saturating_sub(MAX_RECORDS));
        any
    }

    pub(crate) fn save(&self) -> Vec<Vec<u8>> {
        let records = self.records[self.records.len().saturating_sub(SAVED_RECORDS)..].iter();
        let records = records.map(|(shape, record)| Part::Record(*shape, record));
        let modules = self
            .used_modules
            .iter()
            .map(|key| Part::Module(*key, &self.modules[key]));
        let parts: Vec<_> = records.chain(modules).collect();
        parts.par_iter().with_max_len(1).map(encode).collect()
    }

    pub(crate) fn load(saved: &[&[u8]]) -> postcard::Result<Self> {
        let parts = saved
            .par_iter()
            .with_max_len(1)
            .map(|it| postcard::from_bytes(it));
        let mut memory = Self::default();
        for part in parts.collect::<postcard::Result<Vec<Part<Lowered, Box<Record>>>>>()? {
            match part {
                Part::Module(key, module) => _ = memory.modules.insert(key, module),
                Part::Record(shape, record) => memory.records.push((shape, *record)),
            }
        }
        Ok(memory)
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a vector takes any bytes")
}
