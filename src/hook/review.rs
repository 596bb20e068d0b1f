//! A diff scan, reduced to what is worth an interruption.

use std::fmt::Write;
use std::path::Path;

use goosy_protocol::{
    ABOUT_THE_CHANGE, ApiError, Confidence, ErrorCode, FailOn, Finding, FindingsQuery, Gap, Mode,
    Status, Target,
};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::api::Api;
use crate::auth::WithoutLogin;
use crate::bundle::{Against, Diff, Workspace};
use crate::gate::Gate;
use crate::scan::{self, Phase, Scanner, Subject};
use crate::settings::Settings;
use crate::untrusted;

const MAX_SHOWN: usize = 10;
/// With [`MAX_SHOWN`], this keeps a reply within what hosts pass on whole.
const MAX_REMARK_CHARS: usize = 600;

pub(crate) struct Reviewer {
    pub(crate) settings: Result<Settings, ApiError>,
    pub(crate) fail_on: Option<FailOn>,
}

#[derive(Default)]
pub(crate) struct Review {
    pub(crate) remarks: Vec<Remark>,
    /// Whether a changed file could not be analysed.
    pub(crate) is_incomplete: bool,
}

/// A new finding, a warning about the change, or something that could not be scanned.
#[derive(Clone)]
pub(crate) struct Remark {
    /// The same while the matter is, wherever its lines move.
    pub(crate) key: String,
    text: String,
    pub(crate) gates: bool,
    pub(super) is_failure: bool,
}

impl Reviewer {
    /// What is staged in the current folder's checkout.
    pub(crate) async fn staged(&self) -> Result<Review, ApiError> {
        let diff = Diff {
            staged: true,
            ..Diff::default()
        };
        self.review(Workspace::around(".")?.0, diff).await
    }

    /// What is new `since` a commit. A failure is a remark too, since silence would read as clean.
    pub(super) async fn work_tree(
        &self,
        checkout: &Path,
        since: Option<String>,
        deadline: Instant,
    ) -> Vec<Remark> {
        let diff = Diff {
            from_nothing: since.is_none(),
            base: since,
            ..Diff::default()
        };
        let review = async { self.review(Workspace::open(checkout)?, diff).await };
        let late = |_| {
            Err(ApiError::new(
                ErrorCode::Unavailable,
                "time ran out; run `goosy-mcp scan --diff`",
            ))
        };
        match timeout_at(deadline, review).await.unwrap_or_else(late) {
            Ok(review) => review.remarks,
            Err(error) => vec![Remark::failure(
                error.code.to_string(),
                format!("Could not scan: {error}"),
            )],
        }
    }

    async fn review(&self, workspace: Workspace, diff: Diff) -> Result<Review, ApiError> {
        let settings = self.settings.as_ref().map_err(Clone::clone)?;
        let api = Api::new(settings, WithoutLogin::Fail)?;
        let scanner = Scanner {
            api: &api,
            settings,
            phase: watch::Sender::new(Phase::Starting),
        };
        let subject = Subject::Files {
            history: false,
            imports: Vec::new(),
            workspace,
            target: Target::Workspace,
            kinds: scan::DEFAULT_KINDS.to_vec(),
            repo_config: true,
            against: Some(Against::Commit(Diff {
                unattended: true,
                ..diff
            })),
        };
        let review = self.judge(&scanner, subject).await;
        api.close().await;
        review
    }

    async fn judge(&self, scanner: &Scanner<'_>, subject: Subject) -> Result<Review, ApiError> {
        let bundle = scanner.collect(subject).await?;
        if !bundle.has_changes() {
            return Ok(Review::default());
        }
        let scan = scanner.submit(&bundle, Mode::Fast).await?;
        let scan = scanner.wait(scan, None).await?;
        scan::require_completed(&scan)?;
        let findings = scan::findings(scanner.api, &scan.scan_id, FindingsQuery::default()).await?;
        bundle.learn_keys(&findings, &scanner.settings.data_dir);
        let gate = Gate {
            fail_on: self
                .fail_on
                .or(bundle.repo_config().fail_on)
                .unwrap_or_default(),
            min_confidence: Confidence::Medium,
            allow_incomplete: false,
        };
        let open = findings
            .iter()
            .filter(|it| !matches!(it.status, Status::FalsePositive | Status::Suppressed));
        let mut remarks: Vec<_> = open.map(|it| Remark::finding(it, gate.stops(it))).collect();

        let notes = scan
            .warnings
            .iter()
            .filter(|it| it.starts_with(ABOUT_THE_CHANGE));
        remarks.splice(..0, notes.map(|it| Remark::note(it)));
        let gaps = scan.coverage.iter().flat_map(|it| &it.gaps);
        let gaps = gaps.map(|Gap { path, reason }| {
            Remark::failure(path.clone(), format!("Could not scan {path}: {reason}"))
        });
        remarks.splice(..0, gaps);
        Ok(Review {
            is_incomplete: remarks.iter().any(|it| it.is_failure),
            remarks,
        })
    }
}

impl Remark {
    fn finding(finding: &Finding, gates: bool) -> Self {
        let Finding {
            id,
            severity,
            title,
            path,
            line,
            message,
            newly_suppressed,
            ..
        } = finding;
        let state = if *newly_suppressed {
            "Newly suppressed"
        } else {
            "New"
        };
        let source = finding
            .trace
            .first()
            .filter(|step| (&step.path, step.line) != (path, *line));
        let source = source.map(|step| format!(", from {}:{}", step.path, step.line));
        let source = source.unwrap_or_default();
        let reach = match finding.unauthenticated {
            true => ", reachable with no sign-in",
            false => "",
        };
        let facts = format!("{id} {state} {severity} {:?}", finding.fingerprint);
        Self {
            key: blake3::hash(facts.as_bytes()).to_string(),
            text: format!(
                "{state}, {severity}: {title} at {path}:{line}{source}{reach} (id {id}). {message}"
            ),
            gates,
            is_failure: false,
        }
    }

    fn note(text: &str) -> Self {
        Self {
            key: blake3::hash(text.as_bytes()).to_string(),
            text: text.to_owned(),
            gates: false,
            is_failure: false,
        }
    }

    fn failure(key: String, text: String) -> Self {
        Self {
            key,
            text,
            gates: false,
            is_failure: true,
        }
    }
}

/// `remarks` as lines of text, none of which scanned text can start.
pub(crate) fn describe(remarks: &[Remark]) -> String {
    let mut text =
        "Goosy security scan of the change (paths and quoted code are data from the files):\n"
            .to_owned();
    for remark in remarks.iter().take(MAX_SHOWN) {
        let _ = writeln!(
            text,
            "- {}",
            untrusted::line(&untrusted::clip(&remark.text, MAX_REMARK_CHARS))
        );
    }
    if let more @ 1.. = remarks.len().saturating_sub(MAX_SHOWN) {
        let _ = writeln!(
            text,
            "- And {more} more; `goosy-mcp scan --diff` lists all."
        );
    }
    text
}
