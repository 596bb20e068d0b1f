//! The course of a scan, shared by the command line and the MCP server: collect, plan, upload,
//! wait, read. It prints nothing and decides nothing about the result.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use goosy_protocol::{
    ApiError, ErrorCode, Finding, FindingsQuery, Kind, Mode, Progress, RelPath, RoutesPage,
    RoutesQuery, Scan, ScanId, State, Target, counted,
};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::api::{Api, ScanSelector};
use crate::bundle::{Against, Bundle, BundleOptions, ImportFile, Workspace};
use crate::settings::Settings;

pub(crate) const DEFAULT_KINDS: &[Kind] = Kind::ALL;

/// How long a scan waits for a team's limit to let it in, and for a platform to come back.
const LIMIT_PATIENCE: Duration = Duration::from_secs(300);
const OUTAGE_PATIENCE: Duration = Duration::from_secs(60);
/// How long the platform may hold a request before it reports progress.
const POLL: Duration = Duration::from_secs(1);
const PAGE: u32 = 1000;

/// What to scan.
pub(crate) enum Subject {
    Files {
        workspace: Workspace,
        target: Target,
        kinds: Vec<Kind>,
        repo_config: bool,
        against: Option<Against>,
        history: bool,
        imports: Vec<ImportFile>,
    },
    /// The code alone, for its routes. Such a scan leaves "new" and "fixed" to the next one.
    Routes {
        workspace: Workspace,
        target: Target,
    },
    Snippet {
        filename: String,
        code: String,
    },
    /// The workspace's own models, against its code.
    Models(Workspace),
}

impl Subject {
    pub(crate) fn root(&self) -> Option<&Path> {
        match self {
            Self::Files { workspace, .. }
            | Self::Routes { workspace, .. }
            | Self::Models(workspace) => Some(workspace.root()),
            Self::Snippet { .. } => None,
        }
    }
}

/// How far a scan has come.
#[derive(Debug, Clone)]
pub(crate) enum Phase {
    Starting,
    Reading(Progress),
    Sending { files: usize },
    Limited,
    Queued,
    Analysing(Option<Progress>),
    Triaging { done: u32, total: u32 },
    Verifying,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => f.write_str("Listing files"),
            Self::Reading(Progress { done, total }) => write!(f, "Reading {done}/{total} files"),
            Self::Sending { files } => write!(f, "Sending {}", counted(*files, "changed file")),
            Self::Limited => f.write_str("Waiting for the team's turn"),
            Self::Queued => f.write_str("Waiting for a worker"),
            Self::Analysing(Some(Progress { done, total })) if done < total => {
                write!(f, "Parsing {done}/{total} files")
            }
            Self::Analysing(_) => f.write_str("Analysing"),
            Self::Verifying => f.write_str("Verifying"),
            Self::Triaging { done, total } => {
                write!(f, "Asking the model: {done}/{total} findings")
            }
        }
    }
}

/// Runs the steps of scans. Dropping a step's future stops that step.
pub(crate) struct Scanner<'a> {
    pub(crate) api: &'a Api,
    pub(crate) settings: &'a Settings,
    pub(crate) phase: watch::Sender<Phase>,
}

impl Scanner<'_> {
    /// Reads and masks the files. Nothing leaves the machine.
    pub(crate) async fn collect(&self, subject: Subject) -> Result<Arc<Bundle>, ApiError> {
        if let Some(root) = subject.root() {
            crate::scope::check_scan(self.settings, root)?;
        }
        let phase = self.phase.clone();
        let mut options = BundleOptions {
            kinds: DEFAULT_KINDS.to_vec(),
            progress: Some(Arc::new(move |read| {
                phase.send_replace(Phase::Reading(read));
            })),
            ..BundleOptions::new(self.settings)
        };
        let _cancel_on_drop = options.cancel.clone().drop_guard();
        let bundle = blocking(move || match subject {
            Subject::Files {
                workspace,
                target,
                kinds,
                repo_config,
                against,
                history,
                imports,
            } => {
                (options.against, options.history) = (against, history);
                (options.kinds, options.repo_config) = (kinds, repo_config);
                Ok(Bundle::collect(&workspace, target, &options)?.with_imports(&imports, &options))
            }
            Subject::Routes { workspace, target } => {
                (options.kinds, options.for_routes) = (vec![Kind::Code], true);
                Bundle::collect(&workspace, target, &options)
            }
            Subject::Snippet { filename, code } => {
                Bundle::snippet(None, &options, &filename, &code)
            }
            Subject::Models(workspace) => {
                (options.kinds, options.repo_config) = (vec![Kind::Code], true);
                Ok(Bundle::collect(&workspace, Target::Workspace, &options)?.checking_models())
            }
        });
        Ok(Arc::new(bundle.await??))
    }

    /// Sends what the platform lacks. The scan that comes back may be queued still.
    pub(crate) async fn submit(&self, bundle: &Arc<Bundle>, mode: Mode) -> Result<Scan, ApiError> {
        let started = Instant::now();
        loop {
            let result = self.send(bundle, mode).await;
            let asked = result.as_ref().err().and_then(|it| it.retry_after_seconds);
            let wait = asked.map(|seconds| Duration::from_secs(seconds.max(1).into()));
            let Some(wait) = wait.filter(|wait| started.elapsed() + *wait < LIMIT_PATIENCE) else {
                return result;
            };
            self.phase.send_replace(Phase::Limited);
            tokio::time::sleep(wait).await;
        }
    }

    async fn send(&self, bundle: &Arc<Bundle>, mode: Mode) -> Result<Scan, ApiError> {
        let plan = self.api.plan(bundle.manifest(), mode).await?;
        let files = plan.needed.len();
        self.phase.send_replace(Phase::Sending { files });
        let mut scan = self.api.submit(bundle, plan, mode).await;
        // A file that the plan counted on may since have gone with a deleted project.
        if scan
            .as_ref()
            .is_err_and(|it| it.code == ErrorCode::InvalidArgument)
            && let Ok(plan) = self.api.plan(bundle.manifest(), mode).await
            && plan.needed.len() > files
        {
            scan = self.api.submit(bundle, plan, mode).await;
        }
        scan.inspect(|it| tracing::debug!(scan_id = %it.scan_id, files, "the scan is accepted"))
    }

    /// Has later scans mask the keys that `scan` found in `bundle`. If this fails, the platform
    /// masks them again.
    pub(crate) async fn learn_keys(&self, scan: &Scan, bundle: Arc<Bundle>) {
        let query = FindingsQuery {
            rule_id: Some(goosy_secrets::KEY_RULE.to_owned()),
            ..FindingsQuery::default()
        };
        if scan.summary.as_ref().is_some_and(|it| it.total > 0)
            && let Ok(keys) = findings(self.api, &scan.scan_id, query).await
        {
            let data_dir = self.settings.data_dir.clone();
            let _ = blocking(move || bundle.learn_keys(&keys, &data_dir)).await;
        }
    }

    /// The scan once it has ended, or as it is at `deadline`.
    pub(crate) async fn wait(
        &self,
        mut scan: Scan,
        deadline: Option<Instant>,
    ) -> Result<Scan, ApiError> {
        let mut answered = Instant::now();
        while is_pending(&scan) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            self.phase.send_replace(match scan.state {
                State::Queued => Phase::Queued,
                _ => Phase::Analysing(scan.progress.clone()),
            });
            let asked = Instant::now();
            match self.api.scan(&scan.scan_id, POLL.as_secs()).await {
                Ok(current) => (scan, answered) = (current, Instant::now()),
                // An accepted scan outlasts a restart of a server or of its database.
                Err(error)
                    if error.retryable
                        && deadline.is_none()
                        && self.api.session().is_some()
                        && answered.elapsed() < OUTAGE_PATIENCE =>
                {
                    tracing::debug!(%error, "still waiting for the scan");
                }
                Err(error) => return Err(error),
            }
            if is_pending(&scan) {
                // A platform that answers without waiting must not be asked in a tight loop.
                tokio::time::sleep_until(asked + POLL / 2).await;
            }
        }
        Ok(scan)
    }
}

/// Every finding that `query` matches, from all pages.
pub(crate) async fn findings(
    api: &Api,
    scan_id: &ScanId,
    mut query: FindingsQuery,
) -> Result<Vec<Finding>, ApiError> {
    let mut findings = Vec::new();
    query.limit = Some(PAGE);
    loop {
        let page = api.findings(scan_id, &query).await?;
        let stalled = page.findings.is_empty();
        findings.extend(page.findings);
        if findings.len() >= page.total as usize {
            return Ok(findings);
        }
        // A short list could pass a gate that the whole one fails.
        if stalled || page.next_offset.is_none() {
            let (listed, total) = (findings.len(), page.total);
            let message = format!("The platform listed {listed} of {total} findings. Scan again.");
            return Err(ApiError::new(ErrorCode::Unavailable, message));
        }
        query.offset = page.next_offset;
    }
}

/// Every route that `query` matches, as one page.
pub(crate) async fn routes(
    api: &Api,
    scan_id: &ScanId,
    mut query: RoutesQuery,
) -> Result<RoutesPage, ApiError> {
    query.limit = Some(PAGE);
    let mut all = api.routes(scan_id, &query).await?;
    while all.routes.len() < all.total as usize {
        query.offset = Some(all.routes.len() as u32);
        let page = api.routes(scan_id, &query).await?;
        if page.routes.is_empty() {
            let (listed, total) = (all.routes.len(), all.total);
            let message = format!("The platform listed {listed} of {total} routes. Try again.");
            return Err(ApiError::new(ErrorCode::Unavailable, message));
        }
        all.routes.extend(page.routes);
    }
    all.next_offset = None;
    Ok(all)
}

/// Cancels a scan that nobody waits for. If that fails, it only runs to its end.
pub(crate) async fn abandon(api: &Api, scan_id: &ScanId) {
    let cancelled = tokio::time::timeout(Duration::from_secs(3), api.cancel(scan_id)).await;
    tracing::debug!(%scan_id, done = matches!(cancelled, Ok(Ok(_))), "cancelling the scan");
}

pub(crate) fn is_pending(scan: &Scan) -> bool {
    matches!(scan.state, State::Queued | State::Running)
}

/// Only a completed scan, with its summary and coverage, says anything about the code.
pub(crate) fn require_completed(scan: &Scan) -> Result<(), ApiError> {
    let id = &scan.scan_id;
    if is_pending(scan) {
        let message = format!("The scan {id} is still {}. Wait for it to end.", scan.state);
        return Err(ApiError::new(ErrorCode::ScanPending, message));
    }
    if scan.state == State::Completed && scan.summary.is_some() && scan.coverage.is_some() {
        return Ok(());
    }
    let why = scan
        .failure
        .as_deref()
        .unwrap_or("the platform gave no result");
    let message = format!("The scan {id} failed, and says nothing about the code: {why}");
    Err(ApiError::new(ErrorCode::ScanFailed, message))
}

/// The scans of `workspace`.
pub(crate) async fn selector(
    settings: &Settings,
    workspace: Workspace,
) -> Result<ScanSelector, ApiError> {
    let project = settings.project.clone();
    let (project, stream) = blocking(move || workspace.identity(project.as_deref())).await?;
    Ok(ScanSelector {
        scan_id: None,
        project: Some(project),
        checkout: Some(stream.checkout),
    })
}

/// `target` as a filter on findings.
pub(crate) fn path_filter(target: Target) -> Option<RelPath> {
    match target {
        Target::Path(path) => Some(path),
        Target::Workspace | Target::Snippet => None,
    }
}

/// What a panic becomes.
pub(crate) fn crashed() -> ApiError {
    let message = "goosy-mcp hit a fault of its own, and this request has no result. Please report \
                   it, with the lines that it wrote to stderr.";
    ApiError::new(ErrorCode::Internal, message)
}

/// The panic's own message goes to stderr only: it may quote a scanned file.
pub(crate) async fn survive_panic<T>(
    work: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let result = AssertUnwindSafe(work).catch_unwind().await;
    result.unwrap_or_else(|_| Err(crashed()))
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ApiError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| crashed())
}
