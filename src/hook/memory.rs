//! What one session of an agent has been told, so that it is not told again after every edit.
//!
//! Losing it repeats a remark, and leaves it to git's log to say where the agent began. No loop is
//! ended by this alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::review::Remark;
use crate::scratch;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    #[serde(skip)]
    file: Option<PathBuf>,
    version: u32,
    /// The checkouts in which the session has edited a file.
    pub(super) edited: BTreeSet<PathBuf>,
    /// For each checkout, the commit since which its work is reviewed. None is before the first.
    #[serde(default)]
    pub(super) began: BTreeMap<PathBuf, Option<String>>,
    /// The keys of the remarks that stood at the last event, by its name and checkout.
    told: BTreeMap<String, BTreeSet<String>>,
}

impl Memory {
    /// From a data directory and a session's id. Without them, nothing is remembered.
    pub(crate) fn load(place: Option<(&Path, &str)>) -> Self {
        let file = place.map(|(data_dir, session)| {
            data_dir
                .join("hooks")
                .join(format!("{}.json", blake3::hash(session.as_bytes())))
        });
        let stored = file.as_ref().and_then(|file| fs::read(file).ok());
        let stored = stored.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        Self {
            file,
            version: VERSION,
            ..stored
                .filter(|it| it.version == VERSION)
                .unwrap_or_default()
        }
    }

    /// Those of `remarks` that did not stand at the last such event.
    pub(super) fn news(&mut self, event: &str, checkout: &Path, remarks: &[Remark]) -> Vec<Remark> {
        let keys = remarks.iter().map(|remark| remark.key.clone()).collect();
        let before = self
            .told
            .insert(format!("{event} {}", checkout.display()), keys);
        let before = before.unwrap_or_default();
        remarks
            .iter()
            .filter(|it| !before.contains(&it.key))
            .cloned()
            .collect()
    }

    pub(crate) fn save(&self) {
        if let Some(Err(error)) = self.file.as_ref().map(|file| scratch::replace(file, self)) {
            tracing::debug!(%error, "the hook's memory was not saved");
        }
    }
}
