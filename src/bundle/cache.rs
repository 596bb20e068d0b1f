//! Remembers what each file held, so that a rescan reads only those that changed.
//!
//! It holds hashes and secret records, never text. Losing or damaging it costs time and nothing
//! else.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::PathBuf;

use goosy_protocol::{RelPath, build_id};
use serde::{Deserialize, Serialize};

use super::digest::DigestKey;
use super::inspect::Inspection;
use super::origin::Version;
use super::selection::Selected;
use super::{BundleOptions, Workspace, identity};
use crate::scratch;

const VERSION: u32 = 1;

pub(super) struct StatCache {
    file: PathBuf,
    stored: Stored<'static>,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    version: u32,
    /// Everything but a file's own bytes that its inspection depends on.
    conditions: String,
    files: HashMap<Cow<'a, RelPath>, (Version, Cow<'a, Inspection>)>,
}

impl StatCache {
    pub(super) fn load(
        workspace: &Workspace,
        side: &str,
        options: &BundleOptions,
        key: Option<&DigestKey>,
        doubted: &BTreeSet<String>,
    ) -> Self {
        let name = identity::hash(side, workspace.root().as_os_str().as_encoded_bytes());
        let file = options.data_dir.join("stat-cache").join(name + ".json");
        let build = env::current_exe().and_then(|it| build_id(&it)).ok();
        let conditions = format!(
            "{build:?} {:?} {} {doubted:?}",
            key.map(DigestKey::id),
            options.limits.max_file_bytes
        );
        let stored = scratch::read_checked::<Stored>(&file);
        let stored =
            stored.filter(|stored| stored.version == VERSION && stored.conditions == conditions);
        let files = stored.map(|stored| stored.files).unwrap_or_default();
        Self {
            file,
            stored: Stored {
                version: VERSION,
                conditions,
                files,
            },
        }
    }

    pub(super) fn get(&self, file: &Selected) -> Option<&Inspection> {
        let (version, inspection) = self.stored.files.get(&file.path)?;
        (*version == file.origin.version()).then_some(inspection)
    }

    /// Replaces the cache with `results`, unless it has them all.
    pub(super) fn save<'a>(
        &self,
        results: impl Iterator<Item = (&'a Selected, &'a Inspection)> + Clone,
    ) {
        if results.clone().all(|(file, _)| self.get(file).is_some()) {
            return;
        }
        let files = results.map(|(file, found)| {
            (
                Cow::Borrowed(&file.path),
                (file.origin.version(), Cow::Borrowed(found)),
            )
        });
        let conditions = self.stored.conditions.clone();
        if let Err(error) = scratch::replace_checked(
            &self.file,
            &Stored {
                version: VERSION,
                conditions,
                files: files.collect(),
            },
        ) {
            tracing::debug!(%error, "the stat cache was not saved");
        }
    }
}
