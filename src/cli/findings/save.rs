//! `findings update --save`: writes the workspace's `.goosy/decisions.toml`.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, ErrorKind, Write};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};
use goosy_protocol::{
    ApiError, DECISIONS_FILE, ErrorCode, SaveRequest, SavedDecision, Status, Target,
};

use super::Step;
use crate::api::Api;
use crate::bundle::{Bundle, BundleOptions, DecisionsFile, Workspace};
use crate::settings::Settings;

const FOLDER: &str = ".goosy";
const NAME: &str = "decisions.toml";
/// Holds the next text, and keeps a second writer out meanwhile.
const LOCK: &str = "decisions.toml.lock";
/// So many ids fit in a request's body.
const BATCH: usize = 1000;

/// A change to the file that is known to be possible.
pub(super) struct Revision {
    root: Dir,
    removed: HashSet<String>,
    added: Vec<SavedDecision>,
}

impl Revision {
    /// Changes nothing, and fails where the file is damaged or a decision cannot be saved.
    pub(super) async fn prepare(
        api: &Api,
        settings: &Settings,
        workspace: Workspace,
        steps: &mut [Step],
    ) -> Result<Self, ApiError> {
        let root = Dir::open_ambient_dir(workspace.root(), cap_std::ambient_authority());
        let root = root.map_err(|error| unwritable(&error))?;
        let file = DecisionsFile::on_disk(&root)?;
        if root.symlink_metadata(FOLDER).is_ok_and(|it| !it.is_dir()) {
            return Err(unwritable(&io::Error::other(
                ".goosy is a link or a file, not a folder",
            )));
        }
        if root.exists(format!("{FOLDER}/{LOCK}")) {
            return Err(unwritable(&ErrorKind::AlreadyExists.into()));
        }
        let (project, _) = workspace.identity(settings.project.as_deref());
        // A reason may quote a secret that only its place in the workspace shows to be one.
        let options = BundleOptions::new(settings);
        let collect = move || Bundle::collect(&workspace, Target::Workspace, &options);
        if let Ok(bundle) = crate::scan::blocking(collect).await? {
            let mut masked = BTreeMap::new();
            for step in steps.iter_mut() {
                let known = masked.entry(step.reason.clone());
                step.reason
                    .clone_from(known.or_insert_with_key(|it| bundle.masked_prose(it)));
            }
        }

        let (mut removed, mut groups) = (HashSet::new(), BTreeMap::<_, Vec<_>>::new());
        for Step {
            scan_id,
            finding,
            status,
            reason,
        } in &*steps
        {
            removed.extend(finding.saved.iter().map(|it| it.key.clone()));
            groups
                .entry((scan_id, *status, reason))
                .or_default()
                .push(finding.id.clone());
        }
        let mut added = Vec::new();
        for ((scan_id, status, reason), ids) in groups {
            // Reopening takes a decision out. Any status gives the key that it was saved under.
            let is_reopened = status == Status::New;
            for batch in ids.chunks(BATCH) {
                let request = SaveRequest {
                    project: project.clone(),
                    finding_ids: batch.to_vec(),
                    status: if is_reopened { Status::Triaged } else { status },
                    reason: reason.clone(),
                };
                let decisions = api.decisions_to_save(scan_id, &request).await?.decisions;
                match is_reopened {
                    true => removed.extend(decisions.iter().map(SavedDecision::key)),
                    false => added.extend(decisions),
                }
            }
        }
        file.revised(&removed, &added)?;
        Ok(Self {
            root,
            removed,
            added,
        })
    }

    /// Replaces the file whole. Gives how many decisions were written, and how many only removed.
    pub(super) fn write(self) -> Result<(usize, usize), ApiError> {
        if self.added.is_empty()
            && DecisionsFile::on_disk(&self.root)?
                .keys()
                .is_disjoint(&self.removed)
        {
            return Ok((0, 0));
        }
        let lock = || {
            if !self.root.exists(FOLDER) {
                self.root.create_dir(FOLDER)?;
            }
            let folder = self.root.open_dir_nofollow(FOLDER)?;
            let draft = folder.open_with(LOCK, OpenOptions::new().write(true).create_new(true))?;
            io::Result::Ok((folder, draft))
        };
        let (folder, mut draft) = lock().map_err(|error| unwritable(&error))?;
        // Read again under the lock, so that another command's decisions are not lost.
        let written = DecisionsFile::on_disk(&self.root).and_then(|file| {
            let text = file.revised(&self.removed, &self.added)?;
            let written = draft
                .write_all(text.as_bytes())
                .and_then(|()| draft.sync_all());
            drop(draft);
            let renamed = written.and_then(|()| folder.rename(LOCK, &folder, NAME));
            renamed.map_err(|error| unwritable(&error))?;
            let mut gone = &file.keys() & &self.removed;
            for decision in &self.added {
                gone.remove(&decision.key());
            }
            Ok((self.added.len(), gone.len()))
        });
        if written.is_err() {
            let _ = folder.remove_file(LOCK);
        }
        written
    }
}

fn unwritable(error: &io::Error) -> ApiError {
    let why = match error.kind() {
        ErrorKind::AlreadyExists => {
            format!("another command is writing it. If none is, delete {FOLDER}/{LOCK}")
        }
        _ => error.to_string(),
    };
    let message = format!("Cannot write {DECISIONS_FILE}: {why}. Then repeat this command.");
    ApiError::new(ErrorCode::InvalidArgument, message)
}
