//! What an engine keeps from one analysis for the next, and how that is put by as bytes.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::digest::{Digest, encode};
use crate::files::Form;
use crate::ir::Module;
use crate::link::FuncId;
use crate::lower::Unreadable;
use crate::solve::{History, Record};

/// Each mode has a record, and the workspace's own models double that.
const MAX_RECORDS: usize = 4;
const SAVED_RECORDS: usize = 2;
/// What was saved is saved again once it lacks one run in this many of those that a scan needs.
const STALE_SHARE: usize = 20;

pub(crate) type Lowered = Result<Arc<Module>, Unreadable>;

#[derive(Default)]
pub(crate) struct Cache {
    modules: FxHashMap<(Form, Digest), Lowered>,
    /// By their programs' shapes; the one used last is last.
    records: Vec<(Digest, Record)>,
    /// What the latest analysis used.
    used_modules: FxHashSet<(Form, Digest)>,
    /// The runs that were made since it was last saved, and those that the latest analysis needed.
    runs: [usize; 2],
}

/// What is saved is a row of these, so that all threads can work on it.
#[derive(Serialize, Deserialize)]
enum Part<M, H> {
    Module((Form, Digest), M),
    Record(Digest, Vec<(FuncId, H)>),
}

impl Cache {
    pub(crate) fn module(&self, key: (Form, Digest)) -> Option<Lowered> {
        self.modules.get(&key).cloned()
    }

    /// Begins an analysis of these modules. Those of the one before are kept too, for a diff's base.
    pub(crate) fn begin(&mut self, modules: Vec<((Form, Digest), Lowered)>) {
        // A snippet between two scans of a project must not cost the project its IR.
        if modules.len() > 1 {
            let earlier = &self.used_modules;
            let current: FxHashSet<_> = modules.iter().map(|(key, _)| *key).collect();
            self.modules.retain(|key, _| earlier.contains(key));
            self.modules.extend(modules);
            self.used_modules = current;
        }
    }

    /// Takes out the record of a program of this shape.
    pub(crate) fn take_record(&mut self, shape: Digest) -> Option<Record> {
        let position = self.records.iter().position(|(known, _)| *known == shape)?;
        Some(self.records.remove(position).1)
    }

    /// Keeps a record, for which so many runs were made and so many recalled.
    pub(crate) fn keep(&mut self, shape: Digest, record: Record, [made, recalled]: [usize; 2]) {
        self.runs = [self.runs[0] + made, made + recalled];
        self.records.push((shape, record));
        self.records
            .drain(..self.records.len().saturating_sub(MAX_RECORDS));
    }

    /// Whether enough is new to be worth saving. Having said so, it counts as saved.
    pub(crate) fn has_news(&mut self) -> bool {
        let is_stale = self.runs[0] * STALE_SHARE > self.runs[1];
        if is_stale {
            self.runs[0] = 0;
        }
        is_stale
    }

    pub(crate) fn save(&self) -> Vec<Vec<u8>> {
        let records = self.records[self.records.len().saturating_sub(SAVED_RECORDS)..].iter();
        let pieces = records.flat_map(|(shape, record)| {
            record
                .pieces()
                .into_iter()
                .map(|it| Part::Record(*shape, it))
        });
        let modules = self
            .used_modules
            .iter()
            .map(|key| Part::Module(*key, &self.modules[key]));
        let parts: Vec<_> = pieces.chain(modules).collect();
        parts.par_iter().with_max_len(1).map(encode).collect()
    }

    pub(crate) fn load(saved: &[&[u8]]) -> postcard::Result<Self> {
        let parts = saved
            .par_iter()
            .with_max_len(1)
            .map(|it| postcard::from_bytes(it));
        let mut cache = Self::default();
        for part in parts.collect::<postcard::Result<Vec<Part<Lowered, History>>>>()? {
            match part {
                Part::Module(key, module) => _ = cache.modules.insert(key, module),
                Part::Record(shape, piece) => {
                    let mut record = cache.take_record(shape).unwrap_or_default();
                    record.extend(piece);
                    cache.records.push((shape, record));
                }
            }
        }
        Ok(cache)
    }
}
