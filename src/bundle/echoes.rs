//! Masks the value of a secret in every other file that repeats it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use goosy_protocol::reading::conventions;
use goosy_protocol::{FileEntry, RelPath};
use goosy_secrets::Known;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::digest::DigestKey;
use super::{Bundle, Source, Workspace, archive, disk, identity, inspect};
use crate::scratch;

/// These are read even where git ignores them, for their values alone.
const ENVIRONMENTS: [&str; 4] = [".env", ".env.local", ".env.development", ".env.production"];
const MAX_ENVIRONMENT_BYTES: u64 = 1 << 20;

/// The files that repeat none of the values, so that a rescan need not read them.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Clear {
    /// A keyed hash of the values.
    values: String,
    /// A short hash of each file's path and text.
    files: BTreeSet<u64>,
}

impl Bundle {
    /// Masks them on both sides of a diff, and makes the manifest agree.
    pub(super) fn mask_echoes(&mut self, workspace: &Workspace, root: &Dir, data_dir: &Path) {
        let mut values = std::mem::take(&mut self.values);
        if workspace.only().is_none() {
            values.extend(self.environments().flat_map(|path| values_in(root, &path)));
        }
        let Some(known) = Known::new(values) else {
            return;
        };
        let name = identity::hash("echoes", workspace.root().as_os_str().as_encoded_bytes());
        let cache = data_dir.join(format!("stat-cache/{name}.json"));
        let digest = DigestKey::load(data_dir).map(|key| key.digest(&known.values().join("\n")));
        let earlier = scratch::read_checked::<Clear>(&cache);
        let earlier = earlier.filter(|it| Some(&it.values) == digest.as_ref());
        let earlier = earlier.unwrap_or_default();

        let mask = |(file, source): (&mut FileEntry, &mut Source)| {
            let key = short_hash(file);
            if earlier.files.contains(&key) {
                return Some(key);
            }
            let text = archive::text_of(file, source, Some(root))?;
            let Some(masked) = known.mask(&file.path, &text) else {
                return Some(key);
            };
            source.replace(file, masked);
            None
        };
        let files = Vec::from_iter(self.texts_mut()).into_par_iter();
        let files = files.filter_map(mask).collect::<BTreeSet<_>>();
        if let Some(values) = digest.filter(|_| !files.is_subset(&earlier.files))
            && let Err(error) = scratch::replace_checked(&cache, &Clear { values, files })
        {
            tracing::debug!(%error, "the cache of repeated values was not saved");
        }
        self.known = Some(known);
    }

    /// The files of both sides, each with the source of its text.
    pub(super) fn texts_mut(&mut self) -> impl Iterator<Item = (&mut FileEntry, &mut Source)> {
        self.manifest.all_files_mut().zip(&mut self.sources)
    }

    /// `text`, which belongs to `path`, without the workspace's secrets.
    pub(super) fn without_echoes(&self, path: &RelPath, text: String) -> String {
        let masked = self.known.as_ref().and_then(|it| it.mask(path, &text));
        masked.unwrap_or(text)
    }

    /// The root, and each folder with a package's manifest.
    pub(super) fn package_folders(&self) -> BTreeSet<&Path> {
        let files = self.manifest.files.iter().map(|file| &file.path);
        let manifests = files.filter(|path| conventions::is_package_file(path));
        let folders = manifests.filter_map(|path| Path::new(path.as_str()).parent());
        folders.chain([Path::new("")]).collect()
    }

    fn environments(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.package_folders().into_iter();
        folders.flat_map(|folder| ENVIRONMENTS.map(|name| folder.join(name)))
    }
}

fn values_in(root: &Dir, path: &Path) -> Vec<String> {
    let bytes = disk::read(root, path, MAX_ENVIRONMENT_BYTES).ok();
    let read = disk::rel_path(path).zip(bytes);
    read.map_or_else(Vec::new, |(path, bytes)| {
        goosy_secrets::redact(&path, &inspect::decode(&bytes)).values
    })
}

fn short_hash(file: &FileEntry) -> u64 {
    let hash = blake3::hash(format!("{} {}", file.blake3, file.path).as_bytes());
    let first = hash.as_bytes().first_chunk();
    u64::from_le_bytes(first.copied().unwrap_or_default())
}
