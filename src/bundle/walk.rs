//! Lists a folder as git would, without git.
//!
//! The `ignore` crate's own walk opens a `.gitignore` through a link, and waits for ever on a FIFO.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::{disk, inspect};

const VERSION_CONTROL: &[&str] = &[".git", ".hg", ".jj", ".svn"];
/// Of two patterns that match, the later counts.
const IGNORE_FILES: [&str; 2] = [".git/info/exclude", ".gitignore"];
const MAX_IGNORE_BYTES: u64 = 1 << 20;

/// The outermost first.
type Rules = Vec<Arc<Gitignore>>;

/// Paths are relative to the root.
#[derive(Default)]
pub(super) struct Walked {
    /// All but the folders.
    pub(super) paths: Vec<PathBuf>,
    pub(crate) unreadable: Vec<PathBuf>,
}

/// `root` is a handle on `root_path`, and `start` a folder below it.
pub(super) fn walk(
    root_path: &Path,
    root: &Dir,
    start: &Path,
    cancel: &CancellationToken,
) -> Walked {
    let mut walked = Walked::default();
    let mut level = vec![(start.to_owned(), Rules::new())];
    while !level.is_empty() && !cancel.is_cancelled() {
        let list = |(folder, rules): (PathBuf, Rules)| {
            children(root_path, root, &folder, rules).map_err(|_| folder)
        };
        let listed: Vec<_> = level.par_drain(..).map(list).collect();
        for folder in listed {
            let Ok((children, rules)) = folder.map_err(|it| walked.unreadable.push(it)) else {
                continue;
            };
            for (path, is_folder) in children {
                match is_folder {
                    true => level.push((path, rules.clone())),
                    false => walked.paths.push(path),
                }
            }
        }
    }
    walked
}

/// What a folder holds that is not ignored, and the rules that hold below it.
fn children(
    root_path: &Path,
    root: &Dir,
    folder: &Path,
    mut rules: Rules,
) -> io::Result<(Vec<(PathBuf, bool)>, Rules)> {
    let mut entries = entries(&root_path.join(folder))?;
    let has = |name: &str| {
        entries
            .iter()
            .any(|(it, _)| Path::new(name).starts_with(it))
    };
    if IGNORE_FILES.into_iter().any(has) {
        rules.extend(rules_of(root_path, root, folder).map(Arc::new));
    }
    entries.retain_mut(|(path, is_folder)| {
        let is_history = VERSION_CONTROL.iter().any(|it| path == Path::new(it));
        *path = folder.join(&path);
        let absolute = root_path.join(&path);
        let mut verdicts = rules
            .iter()
            .rev()
            .map(|it| it.matched(&absolute, *is_folder));
        !is_history
            && !verdicts
                .find(|it| !it.is_none())
                .is_some_and(|it| it.is_ignore())
    });
    Ok((entries, rules))
}

/// Each name, and whether it is a folder. A link to one is not.
fn entries(folder: &Path) -> io::Result<Vec<(PathBuf, bool)>> {
    let named = |entry: fs::DirEntry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        (entry.file_name().into(), is_folder)
    };
    fs::read_dir(folder)?
        .map(|entry| entry.map(named))
        .collect()
}

/// What cannot be read as a pattern hides nothing.
fn rules_of(root_path: &Path, root: &Dir, folder: &Path) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(root_path.join(folder));
    for name in IGNORE_FILES {
        let bytes = disk::read(root, &folder.join(name), MAX_IGNORE_BYTES + 1).ok();
        let bytes = bytes.filter(|it| it.len() as u64 <= MAX_IGNORE_BYTES);
        for line in inspect::decode(&bytes.unwrap_or_default()).lines() {
            builder.add_line(None, line).ok();
        }
    }
    builder.build().ok()
}
