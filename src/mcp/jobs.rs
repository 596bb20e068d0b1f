//! The scans that this server has started, so that a repeated call joins one and a cancelled call
//! stops it.
//!
//! A call joins only a scan of the very same files. After an edit, joining would report on code
//! that is gone.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use goosy_protocol::{Scan, ScanId, TriageRun};

use super::tasks::Task;
use crate::scan;

const REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Jobs {
    /// Held from reading the files to acceptance, so that two calls cannot both start one scan.
    pub(super) starting: tokio::sync::Mutex<()>,
    /// Newest first.
    recent: Mutex<VecDeque<Job>>,
}

pub(super) struct Job {
    pub(super) scan_id: ScanId,
    pub(super) root: Option<PathBuf>,
    pub(super) for_routes: bool,
    /// Of the manifest, the mode and what a model is to be asked.
    pub(super) digest: blake3::Hash,
    /// The calls that started or joined it, less those cancelled.
    pub(super) callers: u32,
    /// Once an agent has seen its end, the next call means a new scan.
    pub(super) reported: bool,
    /// Waits for the scan, and then for a model's verdicts on it.
    pub(super) triage: Option<Task<TriageRun>>,
}

impl Jobs {
    pub(super) fn last_root(&self) -> Option<PathBuf> {
        self.recent().iter().find_map(|job| job.root.clone())
    }

    /// Notes that `scan` is being shown, and gives its root if it was started here.
    pub(super) fn report(&self, scan: &Scan) -> Option<PathBuf> {
        let mut recent = self.recent();
        let job = recent.iter_mut().find(|job| job.scan_id == scan.scan_id)?;
        let is_triaging = job.triage.as_ref().is_some_and(|it| it.peek().is_none());
        job.reported |= !scan::is_pending(scan) && !is_triaging;
        job.root.clone()
    }

    pub(super) fn triage(&self, scan_id: &ScanId) -> Option<Task<TriageRun>> {
        self.recent()
            .iter()
            .find(|job| job.scan_id == *scan_id)?
            .triage
            .clone()
    }

    pub(super) fn join(
        &self,
        root: &Option<PathBuf>,
        for_routes: bool,
        digest: blake3::Hash,
    ) -> Option<ScanId> {
        let mut recent = self.recent();
        let is_alike = |job: &&mut Job| job.root == *root && job.for_routes == for_routes;
        let job = recent.iter_mut().find(is_alike)?;
        (job.digest == digest && !job.reported && job.callers > 0).then(|| {
            job.callers += 1;
            job.scan_id.clone()
        })
    }

    /// Says whether that was the last caller.
    pub(super) fn leave(&self, scan_id: &ScanId) -> bool {
        let mut recent = self.recent();
        recent
            .iter_mut()
            .find(|job| job.scan_id == *scan_id)
            .is_some_and(|job| {
                job.callers = job.callers.saturating_sub(1);
                job.callers == 0
            })
    }

    pub(super) fn add(&self, job: Job) {
        let mut recent = self.recent();
        recent.push_front(job);
        recent.truncate(REMEMBERED);
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Job>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
