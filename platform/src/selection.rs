//! Which of a manifest's files each analyser reads, and so which are uploaded and kept.

use std::collections::{BTreeSet, HashSet};

use goosy_engine::{FileKind, classify};
use goosy_protocol::{FileEntry, Imported, Kind, Manifest, RelPath};

use crate::dependencies;

/// The engine needs about 70 times a file's size in memory, so it is given none above this.
pub(crate) const MAX_SOURCE_BYTES: u64 = 8 << 20;

/// What the file at `path` is to the engine.
pub(crate) fn kind_of(manifest: &Manifest, path: &RelPath) -> FileKind {
    match manifest.scripts.contains_key(path) {
        true => FileKind::Source,
        false => classify(path),
    }
}

/// Those of `files` whose text the engine reads.
pub(crate) fn code_files<'m>(
    manifest: &Manifest,
    files: &'m [FileEntry],
) -> impl Iterator<Item = &'m FileEntry> {
    let seeks_code = manifest.kinds.contains(&Kind::Code);
    let is_read = |path| {
        matches!(
            kind_of(manifest, path),
            FileKind::Source | FileKind::Context
        )
    };
    let files = files.iter().filter(|file| file.size <= MAX_SOURCE_BYTES);
    Vec::from_iter(files.filter(|file| seeks_code && is_read(&file.path))).into_iter()
}

/// The files whose text a scan reads, of the workspace and of a diff's base. The others are only
/// counted.
pub(crate) fn wanted_files(manifest: &Manifest) -> impl Iterator<Item = &FileEntry> {
    let sides = [&manifest.files[..], manifest.base_files()].into_iter();
    sides.flat_map(|files| wanted_among(manifest, files))
}

/// A file that several analysers read is given several times.
pub(crate) fn wanted_among<'m>(
    manifest: &Manifest,
    files: &'m [FileEntry],
) -> impl Iterator<Item = &'m FileEntry> {
    let own = code_files(manifest, files).chain(dependencies::wanted(manifest, files));
    own.chain(others_files(manifest, files))
}

/// Those of `files` that other scanners' results name, or that one is to be run on.
pub(crate) fn others_files<'m>(manifest: &Manifest, files: &'m [FileEntry]) -> Vec<&'m FileEntry> {
    // A secret that only another scanner knows of is not masked, so is no reason to send its file.
    let results = manifest.imports.results.iter().filter(|it| !it.is_secret);
    let named: HashSet<_> = results.flat_map(Imported::paths).collect();
    let is_source = |path| matches!(classify(path), FileKind::Source | FileKind::Unsupported);
    let is_wanted = |path| named.contains(path) || (manifest.all_source && is_source(path));
    files.iter().filter(|file| is_wanted(&file.path)).collect()
}

pub(crate) fn wanted_hashes(manifest: &Manifest) -> BTreeSet<&str> {
    wanted_files(manifest)
        .map(|file| file.blake3.as_str())
        .collect()
}
