//! The project that a script runs against: the stored texts, and those sent for this run.

use std::collections::{BTreeMap, BTreeSet};

use goosy_protocol::{FileEntry, Manifest, RelPath};

use crate::config::Limits;
use crate::error::{Error, Result};
use crate::findings::trace::Code;
use crate::store::{Store, blobs};

/// Fails unless `files` are within the limits of a scan, and can be laid out as a tree.
pub(crate) fn check(files: &[FileEntry], limits: &Limits) -> Result<()> {
    let sizes = || files.iter().map(|file| file.size);
    for (what, has, limit) in [
        ("files", files.len() as u64, limits.max_files),
        (
            "bytes",
            sizes().fold(0, u64::saturating_add),
            limits.max_total_bytes,
        ),
        (
            "bytes in one file",
            sizes().max().unwrap_or(0),
            limits.max_file_bytes,
        ),
    ] {
        if has > limit {
            return Err(Error::too_large(format!(
                "the project has {has} {what}, and the limit is {limit}; exclude some in .goosy.toml"
            )));
        }
    }
    let paths = BTreeSet::from_iter(files.iter().map(|file| file.path.as_str()));
    let is_under_a_file =
        |path: &&str| (path.match_indices('/')).any(|(at, _)| paths.contains(&path[..at]));
    if paths.len() < files.len() || paths.iter().any(is_under_a_file) {
        return Err(Error::invalid(
            "`files` has a path twice, or as both a file and a folder",
        ));
    }
    Ok(())
}

/// The client is not trusted: hashes are checked, and secrets are masked or withheld again.
pub(super) async fn assemble(
    store: &Store,
    limits: &Limits,
    team_id: i64,
    mut files: Vec<FileEntry>,
    sent: BTreeMap<String, String>,
) -> Result<Code> {
    check(&files, limits)?;
    files.retain(|file| !goosy_secrets::is_credential_file(&file.path));
    let stored = files.iter().filter(|file| !sent.contains_key(&file.blake3));
    let mut code = blobs::load_files(store, team_id, stored.collect()).await?;
    let complete = move || {
        for FileEntry { path, size, blake3 } in files {
            let text = sent.get(&blake3).or(code.get(&path));
            let text = text.filter(|it| it.len() as u64 == size && hash(it) == blake3);
            let text = text.ok_or_else(|| {
                Error::invalid(format!(
                    "{:?} has no text of its size and hash; send every text that /api/v1/verify/plan asks for",
                    path.as_str()
                ))
            })?;
            let masked = goosy_secrets::redact(&path, text).text.into_owned();
            code.insert(path, masked);
        }
        Ok(code)
    };
    tokio::task::spawn_blocking(complete).await?
}

/// A file that the scan analysed, and that is no longer the same.
pub(super) fn changed<'m>(
    scanned: &'m Manifest,
    sink: &RelPath,
    code: &Code,
) -> Option<&'m RelPath> {
    let own = scanned.files.iter().filter(|file| file.path == *sink);
    let mut analysed = own.chain(crate::selection::code_files(scanned, &scanned.files));
    let differs = |file: &&FileEntry| {
        code.get(&file.path)
            .is_none_or(|it| hash(it) != file.blake3)
    };
    analysed.find(differs).map(|file| &file.path)
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

#[cfg(test)]
mod tests {
    use goosy_protocol::ErrorCode::{InvalidArgument, TooLarge};

    use super::*;

    #[test]
    fn files_must_form_a_tree_within_the_limits() {
        let limits = Limits {
            max_files: 2,
            max_total_bytes: 10,
            max_file_bytes: 8,
        };
        let entry = |&(path, size): &(&str, u64)| FileEntry {
            path: RelPath::new(path).unwrap(),
            blake3: String::new(),
            size,
        };
        for (files, refusal) in [
            (&[("a", 8), ("ab/c", 2)][..], None),
            (&[("a", 1), ("a", 1)], Some(InvalidArgument)),
            (&[("a", 1), ("a/b/c", 1)], Some(InvalidArgument)),
            (&[("a", 9)], Some(TooLarge)),
            (&[("a", 6), ("b", 6)], Some(TooLarge)),
            (&[("a", 0), ("b", 0), ("c", 0)], Some(TooLarge)),
        ] {
            let checked = check(&Vec::from_iter(files.iter().map(entry)), &limits);
            assert_eq!(checked.err().map(|it| it.0.code), refusal, "{files:?}");
        }
    }
}
