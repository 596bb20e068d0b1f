//! Finds a diff's base, and lists the files of a commit or of the index without checking them out.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use goosy_protocol::{ApiError, Exclusion};

use super::git::{Checkout, Git, path_of};
use super::listing::Listing;
use super::objects::{self, Objects};
use super::origin::Origin;
use super::{disk, invalid};

const SYMLINK: &str = "120000";
const SUBMODULE: &str = "160000";
pub(super) const DEEPEN: &str = "this clone is shallow, so run `git fetch --unshallow`, or have CI fetch \
                      the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)";

#[derive(Clone, Copy)]
pub(super) enum Revision<'a> {
    Commit(&'a str),
    Index,
}

/// HEAD, unless there is no commit yet.
pub(super) fn head(git: &Git) -> Option<String> {
    commit(git, "HEAD")
}

/// Where HEAD was at `time`, as far back as its log goes.
pub(super) fn head_at(git: &Git, time: SystemTime) -> Option<String> {
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs();
    commit(git, &format!("HEAD@{{{}}}", seconds.saturating_sub(1)))
}

/// The commit at which `head` parted from `base`.
pub(super) fn merge_base(git: &Git, head: &str, base: &str) -> Result<String, ApiError> {
    let Some(tip) = commit(git, base) else {
        let remote = format!("origin/{base}");
        let remedy = if commit(git, &remote).is_some() {
            format!("name {remote} instead")
        } else if is_shallow(git) {
            format!("{DEEPEN}, and fetch that branch")
        } else {
            "check its spelling, or fetch it".to_owned()
        };
        return Err(invalid(format!(
            "the base {base:?} is no commit of this repository; {remedy}"
        )));
    };
    git.ask(&["merge-base", head, &tip]).ok_or_else(|| {
        let remedy = if is_shallow(git) {
            DEEPEN
        } else {
            "name a branch that this one was started from"
        };
        invalid(format!(
            "HEAD and the base {base:?} have no commit in common; {remedy}"
        ))
    })
}

pub(super) fn is_shallow(git: &Git) -> bool {
    let answer = git.ask(&["rev-parse", "--is-shallow-repository"]);
    answer.as_deref() == Some("true")
}

fn commit(git: &Git, name: &str) -> Option<String> {
    // Git would read the first as an option, and answer the second with a `^` of its own.
    if name.starts_with(['-', '^']) {
        return None;
    }
    git.ask(&[
        "rev-parse",
        "--verify",
        "--quiet",
        &format!("{name}^{{commit}}"),
    ])
}

/// The files below git's folder, those of checked-out submodules included.
pub(super) fn list(git: &Git, revision: Revision<'_>) -> Result<Listing, ApiError> {
    let mut listing = Listing::default();
    add(git, revision, Path::new(""), &mut listing)
        .map_err(|why| invalid(format!("cannot read the files to compare: {why}")))?;
    Ok(listing)
}

fn add(
    git: &Git,
    revision: Revision<'_>,
    folder: &Path,
    listing: &mut Listing,
) -> Result<(), String> {
    let (listed, id_field) = match revision {
        Revision::Commit(commit) => (git.output(&["ls-tree", "-r", "-z", commit], "")?, 2),
        Revision::Index => (git.staged()?, 1),
    };
    let mut blobs = Vec::<(PathBuf, &str)>::new();
    for record in listed.split(|&byte| byte == 0).filter(|it| !it.is_empty()) {
        let (mode, id, path) = parse(record, id_field).ok_or("git's list of them is garbled")?;
        match mode {
            SYMLINK => listing.insert(&folder.join(path), Err(Exclusion::Symlink)),
            SUBMODULE => add_submodule(git, id, &path, folder, listing),
            _ => blobs.push((folder.join(path), id)),
        }
    }

    let ids: String = blobs.iter().flat_map(|&(_, id)| [id, "\n"]).collect();
    let headers = git.output(&["cat-file", "--batch-check", "--buffer"], &ids);
    // Older versions of git stop at the first that a partial clone lacks.
    let headers = headers.map_err(|_| {
        "this clone lacks some of them, and a scan never fetches. Clone without `--filter`, or \
         have git fetch them with `git diff --stat BASE`"
    })?;
    let headers = String::from_utf8_lossy(&headers);
    let mut sizes = headers.lines().map(objects::size_in);
    let objects = Arc::new(Objects::of(git));
    for (path, id) in blobs {
        let (objects, id) = (objects.clone(), id.to_owned());
        if let Some(path) = disk::rel_path(&path) {
            listing.tracked.insert(path.clone());
            listing.blobs.insert(path, id.clone());
        }
        let size = sizes.next().flatten().ok_or(Exclusion::NotCheckedOut);
        listing.insert(&path, size.map(|size| Origin::Blob { objects, id, size }));
    }
    Ok(())
}

/// The mode, object and path of `MODE blob ID\tPATH` or `MODE ID STAGE\tPATH`.
fn parse(record: &[u8], id_field: usize) -> Option<(&str, &str, PathBuf)> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
    Some((
        fields.next()?,
        fields.nth(id_field - 1)?,
        path_of(&record[tab + 1..]),
    ))
}

fn add_submodule(git: &Git, commit: &str, path: &Path, folder: &Path, listing: &mut Listing) {
    let below_root = folder.join(path);
    let added = match git.submodule(path) {
        Checkout::None => return listing.insert(&below_root, Err(Exclusion::EmptySubmodule)),
        Checkout::Git(inner) => add(&inner, Revision::Commit(commit), &below_root, listing),
        Checkout::Unusable(why) => Err(why),
    };
    if let Err(why) = added {
        let below_root = below_root.display();
        listing.warnings.push(format!(
            "The commit {commit:.12} of the submodule {below_root} could not be read, and counts as empty: {why}"
        ));
    }
}
