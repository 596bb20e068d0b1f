//! What a tool has at hand during one call, and what all calls share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::{ApiError, FindingsQuery, Scan, ScanId, State};
use tokio::sync::{OnceCell, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::arguments::WaitSeconds;
use super::jobs::Jobs;
use super::roots;
use super::tasks::Tasks;
use crate::api::{Api, ScanSelector};
use crate::auth::WithoutLogin;
use crate::bundle::Workspace;
use crate::scan::{self, Phase, Scanner};
use crate::settings::Settings;
use crate::shape::{self, Listing, Reply, ScanTriage};
use crate::triage;

const DEFAULT_WAIT_SECONDS: u32 = 20;
pub(super) const DEFAULT_LIMIT: u32 = 20;

pub(super) struct Shared {
    settings: Result<Settings, ApiError>,
    /// `--root`.
    root: Option<PathBuf>,
    api: OnceCell<Api>,
    pub(super) jobs: Jobs,
    pub(super) tasks: Tasks,
}

impl Shared {
    pub(crate) fn new(settings: Result<Settings, ApiError>, root: Option<PathBuf>) -> Self {
        Self {
            settings,
            root,
            api: OnceCell::new(),
            jobs: Jobs::default(),
            tasks: Tasks::default(),
        }
    }

    /// Whether the user has named the workspace, so that the host need not be asked.
    pub(super) fn has_fixed_root(&self) -> bool {
        self.root.is_some()
            || self
                .settings()
                .map_or(true, |it| it.workspace_root.is_some())
    }

    pub(super) fn settings(&self) -> Result<&Settings, ApiError> {
        self.settings.as_ref().map_err(Clone::clone)
    }

    pub(super) async fn api(&self) -> Result<&Api, ApiError> {
        let connect = || async { Api::new(self.settings()?, WithoutLogin::Start) };
        self.api.get_or_try_init(connect).await
    }

    pub(super) async fn close(&self) {
        if let Some(api) = self.api.get() {
            api.close().await;
        }
    }
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) shared: Arc<Shared>,
    pub(super) host_roots: Vec<PathBuf>,
    pub(super) started: Instant,
    /// Set when the host cancels the call, and not when the call merely ends.
    pub(super) cancelled: CancellationToken,
    phase: watch::Sender<Phase>,
}

impl Call {
    pub(crate) fn new(shared: Arc<Shared>, phase: watch::Sender<Phase>) -> Self {
        Self {
            shared,
            host_roots: Vec::new(),
            started: Instant::now(),
            cancelled: CancellationToken::new(),
            phase,
        }
    }

    pub(super) async fn api(&self) -> Result<&Api, ApiError> {
        self.shared.api().await
    }

    pub(super) async fn scanner(&self) -> Result<Scanner<'_>, ApiError> {
        Ok(Scanner {
            settings: self.shared.settings()?,
            api: self.api().await?,
            phase: self.phase.clone(),
        })
    }

    /// Of a host's several roots, the one that holds `path` if that is absolute, else the one
    /// scanned last, else the first.
    pub(super) fn workspace(&self, path: Option<&str>) -> Result<Workspace, ApiError> {
        let last = self.shared.jobs.last_root();
        let project_dir = self.shared.settings()?.project_dir.as_ref();
        let offered = roots::offered(&self.host_roots, project_dir);
        let host_root = roots::choose(&offered, path, last.as_deref());
        roots::workspace(
            self.shared.root.as_deref(),
            self.shared.settings()?,
            host_root,
        )
    }

    /// The scans of this workspace.
    pub(super) async fn selector(&self) -> Result<ScanSelector, ApiError> {
        scan::selector(self.shared.settings()?, self.workspace(None)?).await
    }

    /// Where to look for a finding. One from `goosy_scan_code` needs no workspace.
    pub(super) async fn finding_in(&self, scan_id: Option<ScanId>) -> ScanSelector {
        match scan_id {
            Some(scan_id) => ScanSelector::scan(scan_id),
            None => self.selector().await.unwrap_or_default(),
        }
    }

    pub(super) fn deadline(&self, wait: Option<WaitSeconds>) -> Instant {
        let seconds = wait.map_or(DEFAULT_WAIT_SECONDS, |wait| wait.0);
        self.started + Duration::from_secs(seconds.into())
    }

    /// Waits for `scan` to end, and shows it as it then is.
    pub(super) async fn scan_reply(
        &self,
        scan: Scan,
        wait: Option<WaitSeconds>,
    ) -> Result<Reply, ApiError> {
        let scanner = self.scanner().await?;
        let scan = scanner.wait(scan, Some(self.deadline(wait))).await?;
        let (mut listing, mut triage) = (None, None);
        if scan.state == State::Completed {
            if let Some(task) = self.shared.jobs.triage(&scan.scan_id) {
                let ended = tokio::time::timeout_at(self.deadline(wait), task).await;
                triage = Some(ended.map_or(ScanTriage::Running, |run| {
                    ScanTriage::Ended(run.map(Box::new))
                }));
            }
            let query = FindingsQuery {
                limit: Some(DEFAULT_LIMIT),
                ..FindingsQuery::default()
            };
            let mut page = scanner.api.findings(&scan.scan_id, &query).await?;
            if let Some(ScanTriage::Ended(Ok(run))) = &mut triage {
                triage::annotate(&mut page.findings, run);
            }
            listing = Some(Listing { query, page });
        }
        let root = self.shared.jobs.report(&scan);
        let root = root.as_ref().map(|root| root.to_string_lossy());
        shape::scan(&scan, root.as_deref(), listing.as_ref(), triage.as_ref())
    }
}
