//! Finds a workspace's files: as git lists them, or by walking where git cannot be asked.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use goosy_protocol::reading::conventions;
use goosy_protocol::{ApiError, Exclusion, RelPath};
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::disk::{self, Descent, Stamp};
use super::git::{Checkout, Standing};
use super::origin::Origin;
use super::{Workspace, check_cancelled, walk};

#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: BTreeMap<RelPath, Listed>,
    pub(super) tracked: HashSet<RelPath>,
    /// Git's id of each file that was listed from a commit or the index.
    pub(super) blobs: BTreeMap<RelPath, String>,
    pub(super) warnings: Vec<String>,
}

pub(super) type Listed = Result<Origin, Exclusion>;

impl Listing {
    pub(crate) fn insert(&mut self, path: &Path, listed: Listed) {
        match disk::rel_path(path) {
            // A forged index could name these.
            Some(_) if path.iter().any(|part| part == ".git") => {}
            Some(path) => drop(self.files.insert(path, listed)),
            None => self.warnings.push(format!(
                "A path too long or odd to send was left out: {:.200}",
                path.display().to_string()
            )),
        }
    }
}

/// Lists the workspace, and `named` even where it is ignored.
pub(super) fn list(
    workspace: &Workspace,
    root: &Dir,
    checkout: &Checkout,
    named: Option<&RelPath>,
    cancel: &CancellationToken,
) -> Result<Listing, ApiError> {
    let mut lister = Lister {
        root_path: workspace.root(),
        root,
        cancel,
        entered: BTreeSet::new(),
        sparse: HashSet::new(),
        listing: Listing::default(),
    };
    if workspace.only().is_none() {
        lister.folder(Path::new(""), checkout);
    }
    if let Some(named) = workspace.only().or(named)
        && !lister
            .listing
            .files
            .keys()
            .any(|path| path.is_within(named))
    {
        lister.add(vec![named.as_str().into()]);
    }
    check_cancelled(cancel)?;
    if workspace.only().is_none() {
        lister.note_ignored_lockfiles();
    }
    Ok(lister.listing)
}

struct Lister<'a> {
    root_path: &'a Path,
    root: &'a Dir,
    cancel: &'a CancellationToken,
    entered: BTreeSet<PathBuf>,
    /// The files that git need not have put on the disk.
    sparse: HashSet<PathBuf>,
    listing: Listing,
}

impl Lister<'_> {
    fn folder(&mut self, folder: &Path, checkout: &Checkout) {
        let listed = match checkout {
            Checkout::Git(git) => git.files(Path::new(".")).map(|files| Some((git, files))),
            Checkout::Unusable(why) => Err(why.clone()),
            Checkout::None => Ok(None),
        };
        let absolute = self.root_path.join(folder);
        let paths = match listed {
            // Where git lists nothing below its top level, it ignores this folder.
            Ok(Some((git, files))) if !files.paths.is_empty() || git.top() == absolute => {
                for unreadable in files.unreadable {
                    self.unreadable(&git.top().join(unreadable));
                }
                let mut paths = Vec::with_capacity(files.paths.len());
                for (path, standing) in files.paths {
                    let path = folder.join(path);
                    if standing != Standing::Untracked {
                        self.listing.tracked.extend(disk::rel_path(&path));
                    }
                    (self.sparse).extend((standing == Standing::Sparse).then(|| path.clone()));
                    paths.push(path);
                }
                paths
            }
            Ok(_) => self.walk(folder),
            Err(why) => {
                self.listing.warnings.push(format!(
                    "The files of {} were found by walking it, so any that are tracked but match .gitignore were left out: {why}",
                    Path::new(".").join(folder).display()
                ));
                self.walk(folder)
            }
        };
        self.add(paths);
    }

    fn walk(&mut self, folder: &Path) -> Vec<PathBuf> {
        let walked = walk::walk(self.root_path, self.root, folder, self.cancel);
        for folder in walked.unreadable {
            self.unreadable(&self.root_path.join(folder));
        }
        walked.paths
    }

    fn add(&mut self, paths: Vec<PathBuf>) {
        let root = self.root;
        let siblings = paths.par_chunk_by(|a, b| a.parent() == b.parent());
        let states = siblings.map_init(
            || Descent::new(root),
            |descent, paths| {
                let folder = descent.parent_of(&paths[0]);
                let states = paths.iter().map(|path| {
                    let folder = folder.as_ref().map_err(disk::exclusion)?;
                    let metadata = folder.symlink_metadata(path.file_name().unwrap_or_default());
                    match metadata.map_err(|error| disk::exclusion(&error))? {
                        metadata if metadata.is_file() => Ok(Some(Stamp::of(&metadata))),
                        metadata if metadata.is_dir() => Ok(None),
                        metadata if metadata.is_symlink() => Err(Exclusion::Symlink),
                        _ => Err(Exclusion::Special),
                    }
                });
                states.collect::<Vec<_>>()
            },
        );
        let states: Vec<_> = states.flatten_iter().collect();
        for (path, state) in paths.into_iter().zip(states) {
            match state.transpose() {
                Some(state) => self.insert(path, state),
                None => self.enter(path),
            }
        }
    }

    /// Lists a submodule, a nested repository or an ignored folder that was named.
    fn enter(&mut self, folder: PathBuf) {
        if disk::rel_path(&folder).is_none() || !self.entered.insert(folder.clone()) {
            return;
        }
        if self
            .root
            .read_dir(&folder)
            .is_ok_and(|mut entries| entries.next().is_none())
        {
            return self.insert(folder, Err(Exclusion::EmptySubmodule));
        }
        let checkout = if self.root.exists(folder.join(".git")) {
            Checkout::around(&self.root_path.join(&folder), self.cancel)
        } else {
            Checkout::None
        };
        self.folder(&folder, &checkout);
    }

    fn unreadable(&mut self, folder: &Path) {
        if let Ok(folder) = folder.strip_prefix(self.root_path) {
            let warning = format!("The folder {} could not be read", folder.display());
            self.listing.warnings.push(warning);
            self.insert(folder.to_owned(), Err(Exclusion::Unreadable));
        }
    }

    fn insert(&mut self, path: PathBuf, state: Result<Stamp, Exclusion>) {
        let origin = |stamp| Origin::Disk {
            path: path.clone(),
            stamp,
        };
        let state = state.map_err(|reason| match reason {
            Exclusion::Deleted if self.sparse.contains(&path) => Exclusion::NotCheckedOut,
            reason => reason,
        });
        self.listing.insert(&path, state.map(origin));
    }

    fn note_ignored_lockfiles(&mut self) {
        let Listing {
            files, warnings, ..
        } = &mut self.listing;
        for path in files.keys() {
            for name in conventions::lockfiles_of(path.file_name()) {
                let disk = Path::new(path.as_str()).with_file_name(name);
                if let Some(lockfile) = disk::rel_path(&disk)
                    && !files.contains_key(&lockfile)
                    && self.root.is_file(&disk)
                {
                    warnings.push(format!(
                        "The lockfile {lockfile} was left out because git ignores it; name it as the path to scan it"
                    ));
                }
            }
        }
    }
}
