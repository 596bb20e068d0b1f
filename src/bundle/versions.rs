//! Lists the versions of each file that some commits made, without reading any.

use std::collections::{HashMap, HashSet};

use goosy_protocol::RelPath;

use super::disk;
use super::git::{Git, path_of};

/// How many commits git is asked about at once, which bounds its time and its answer.
const BATCH: usize = 1000;
const GARBLED: &str = "git's list of them is garbled";

#[derive(Default)]
pub(super) struct Versions {
    /// Each after its parents.
    pub(super) commits: Vec<String>,
    /// Whether one of them has no parent in this clone.
    pub(super) has_root: bool,
    /// The files below git's folder, each with its distinct versions, oldest first.
    pub(super) files: HashMap<RelPath, Vec<Version>>,
}

pub(super) struct Version {
    pub(super) blob: String,
    /// The first commit to have it, by its index. None for what the commits started from.
    pub(super) commit: Option<usize>,
}

impl Versions {
    /// Of the commits that `head` reaches and `base` does not.
    pub(super) fn list(git: &Git, head: &str, base: Option<&str>) -> Result<Self, String> {
        let range = base.map_or(head.to_owned(), |base| format!("{base}..{head}"));
        let order = ["rev-list", "--reverse", "--topo-order", "--parents"];
        let listed = git.output(&[&order[..], &[&range, "--"]].concat(), "")?;
        let listed = String::from_utf8_lossy(&listed);
        let ids = listed.lines().filter_map(|line| line.split(' ').next());
        let ids = Vec::from_iter(ids);
        let mut versions = Self {
            has_root: listed.lines().any(|line| !line.contains(' ')),
            ..Self::default()
        };
        let folder = git.output(&["rev-parse", "--show-prefix"], "")?;
        let folder = folder.strip_suffix(b"\n").unwrap_or(&folder);
        // `-c` gives what a merge has from none of its parents.
        let changes =
            "diff-tree --stdin --always --root -r -c --raw -z --no-abbrev --no-renames -- .";
        let changes = Vec::from_iter(changes.split(' '));
        for batch in ids.chunks(BATCH) {
            let changed = git.output(&changes, &(batch.join("\n") + "\n"))?;
            versions.add(&changed, folder).ok_or(GARBLED)?;
        }
        if versions.commits.len() != ids.len() {
            return Err(GARBLED.to_owned());
        }
        for all in versions.files.values_mut() {
            let mut seen = HashSet::new();
            all.retain(|version| seen.insert(version.blob.clone()));
        }
        Ok(versions)
    }

    /// `changed` has each commit's id, then for each file `:MODES… BLOBS… STATUS` and its path. The
    /// commit's own mode and blob follow those of its parents.
    fn add(&mut self, changed: &[u8], folder: &[u8]) -> Option<()> {
        let mut fields = changed.split(|&byte| byte == 0).filter(|it| !it.is_empty());
        while let Some(field) = fields.next() {
            let field = str::from_utf8(field).ok()?;
            if !field.starts_with(':') {
                self.commits.push(field.to_owned());
                continue;
            }
            let path = fields.next()?.strip_prefix(folder).map(path_of);
            let words = Vec::from_iter(field.trim_start_matches(':').split(' '));
            let (modes, blobs) = words.split_at(words.len() / 2);
            let is_file = |mode: &str| mode.starts_with("100");
            let path = path.and_then(|it| disk::rel_path(&it));
            let Some(path) = path.filter(|_| modes.last().is_some_and(|it| is_file(it))) else {
                continue;
            };
            let (commit, all) = (
                self.commits.len().checked_sub(1)?,
                self.files.entry(path).or_default(),
            );
            for (side, (mode, blob)) in modes.iter().zip(blobs).enumerate() {
                if is_file(mode) && all.last().is_none_or(|last| last.blob != *blob) {
                    all.push(Version {
                        blob: (*blob).to_owned(),
                        commit: (side + 1 == modes.len()).then_some(commit),
                    });
                }
            }
        }
        Some(())
    }
}
