//! `scan`: scans, waits, reports, and says by its exit code whether a build may pass.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use goosy_protocol::{
    ApiError, Confidence, ErrorCode, FailOn, FindingsQuery, GateResult, Kind, Mode, Scan, Target,
    counted,
};

use super::output::{self, ReportFile};
use super::{Exit, named, scanning, with_api};
use crate::api::Api;
use crate::bundle::{Against, Bundle, Diff, ImportFile, SavedReport, Workspace, without_reported};
use crate::gate::Gate;
use crate::report::{self, Code, Extent, Format, Report};
use crate::scan::{self, DEFAULT_KINDS, Scanner, Subject};
use crate::settings::Settings;
use crate::triage;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit codes:
  0  nothing at or above --fail-on
  1  findings at or above it
  2  could not scan
  3  no such findings, but the scan has gaps")]
pub(super) struct Args {
    /// The file or folder to report on [default: the current folder]
    path: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the report to this file, and print only a summary
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The least severity that fails the scan, or `never` [default: .goosy.toml's, else high]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// The least confidence that fails the scan; less is still reported
    #[arg(long, value_name = "LEVEL", default_value = "medium")]
    #[arg(value_parser = named::<Confidence>(Confidence::NAMES))]
    min_confidence: Confidence,
    /// Exit with 0, not 3, when some files could not be analysed
    #[arg(long)]
    allow_incomplete: bool,
    /// The kinds of finding to look for [default: code,secret,dependency]
    #[arg(long, value_delimiter = ',', value_parser = named::<Kind>(Kind::NAMES))]
    kinds: Option<Vec<Kind>>,
    /// The workspace [default: the git checkout around PATH]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Ignore .goosy.toml, .goosy/models, .goosy/decisions.toml and goosy:ignore comments
    #[arg(long)]
    no_repo_config: bool,
    /// `deep` also distrusts local input, and adds audit-level rules
    #[arg(long, default_value = "fast", value_parser = named::<Mode>(Mode::NAMES))]
    mode: Mode,
    /// Report only what the uncommitted work introduces, compared with HEAD
    #[arg(long)]
    diff: bool,
    /// Compare with the merge base of HEAD and this branch or commit (implies --diff)
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Scan what is staged, not the work tree (implies --diff)
    #[arg(long)]
    staged: bool,
    /// Report only what this earlier JSON report does not have
    #[arg(long, value_name = "FILE", conflicts_with_all = ["diff", "base", "staged"])]
    baseline: Option<PathBuf>,
    /// Also look for secrets in every commit that HEAD reaches
    #[arg(long)]
    history: bool,
    /// Add another scanner's results, as SARIF or Semgrep's JSON; may be repeated
    #[arg(long, value_name = "FILE")]
    import: Vec<PathBuf>,
    /// Refuse a workspace that has no scope policy
    #[arg(long)]
    require_scope: bool,
    #[command(flatten)]
    triage: super::triage::Order,
}

impl Args {
    fn against(&self) -> Result<Option<Against>, ApiError> {
        if let Some(file) = &self.baseline {
            return Ok(Some(Against::Report(Arc::new(SavedReport::read(
                file, self.mode,
            )?))));
        }
        let diff = Diff {
            base: self.base.clone(),
            staged: self.staged,
            ..Diff::default()
        };
        Ok((self.diff || self.staged || self.base.is_some()).then_some(Against::Commit(diff)))
    }
}

pub(super) async fn run(
    args: &Args,
    settings: Result<Settings, ApiError>,
) -> Result<Exit, ApiError> {
    let real = |path: &Option<PathBuf>| dunce::canonicalize(path.as_ref()?).ok();
    if real(&args.baseline).is_some_and(|baseline| Some(baseline) == real(&args.output)) {
        let message = "--output would replace the baseline with only the new findings. Name another \
                       file, or leave out --baseline to renew it.";
        return Err(ApiError::new(ErrorCode::InvalidArgument, message));
    }
    if real(&args.output).is_some_and(|output| {
        args.import
            .iter()
            .any(|it| real(&Some(it.clone())).as_ref() == Some(&output))
    }) {
        let message = "--output would replace the file of --import. Name another file.";
        return Err(ApiError::new(ErrorCode::InvalidArgument, message));
    }
    // Before all else, so that no way of failing leaves an earlier report standing for this scan.
    let file = args.output.as_deref().map(ReportFile::claim).transpose()?;
    let prints_json = file.is_none() && args.format == Format::Json;
    let scanned = async {
        let settings = settings?.requiring_scope(args.require_scope);
        // The report is shown while the engine still writes its cache.
        let work = async |api: &Api| {
            let (report, configured) = scan(args, &settings, api).await?;
            Ok(present(args, report, configured, file))
        };
        with_api(&settings, work).await
    };
    match scanned.await {
        Err(error) if prints_json => {
            output::print(&report::failure(&error)?)?;
            Err(error)
        }
        scanned => scanned?,
    }
}

/// Writes the report, and judges it. `configured` is the workspace's own `fail_on`.
fn present(
    args: &Args,
    mut report: Report,
    configured: Option<FailOn>,
    file: Option<ReportFile>,
) -> Result<Exit, ApiError> {
    let gate = Gate {
        fail_on: args.fail_on.or(configured).unwrap_or_default(),
        min_confidence: args.min_confidence,
        allow_incomplete: args.allow_incomplete,
    };
    let verdict = gate.judge(&report.scan, &report.findings);
    report.scan.gate = Some(verdict);
    let closing = describe(
        verdict,
        gate,
        args.fail_on.is_none() && configured.is_some(),
    );
    let rendered = report.render(args.format)?;
    match (file, args.format) {
        (Some(file), _) => {
            let written = file.write(&rendered)?;
            output::print(&(report::text::summary(&report) + &closing + &written))
        }
        (None, Format::Text) => output::print(&(rendered + &closing)),
        (None, Format::Markdown) => output::print(&rendered),
        (None, Format::Json | Format::Sarif | Format::Gitlab) => output::print_exactly(&rendered),
    }?;
    Ok(match verdict {
        GateResult { fails: false, .. } => Exit::Success,
        GateResult { findings: 0, .. } => Exit::Incomplete,
        GateResult { .. } => Exit::Findings,
    })
}

/// The report, and the workspace's own `fail_on`.
async fn scan(
    args: &Args,
    settings: &Settings,
    api: &Api,
) -> Result<(Report, Option<FailOn>), ApiError> {
    let (workspace, target) = Workspace::for_command(args.path.as_deref(), args.root.as_deref())?;
    let root = workspace.root().display().to_string();
    // Without --root, a workspace is the whole checkout, or in none.
    let in_checkout = (args.root.as_ref()).and_then(|root| Workspace::around(root).ok());
    let extent = Extent {
        root: in_checkout.and_then(|(_, root)| path_of(&root)),
        target: path_of(&target),
    };
    let kinds = BTreeSet::from_iter(args.kinds.as_deref().unwrap_or(DEFAULT_KINDS));
    if args.history && !kinds.contains(&Kind::Secret) {
        let message = "--history looks only for secrets. Add `secret` to --kinds.";
        return Err(ApiError::new(ErrorCode::InvalidArgument, message));
    }
    let subject = Subject::Files {
        workspace,
        target,
        kinds: kinds.into_iter().copied().collect(),
        repo_config: !args.no_repo_config,
        against: args.against()?,
        history: args.history,
        imports: args
            .import
            .iter()
            .map(|it| ImportFile::read(it))
            .collect::<Result<_, _>>()?,
    };
    if args.triage.is_given() {
        triage::require_model(&args.triage.get())?;
        if !args.triage.dry_run {
            triage::check(api, &args.triage.get()).await?;
        }
    }
    let read = async |_: &Scanner<'_>, bundle: Arc<Bundle>, scan: Scan| {
        let findings = scan::findings(api, &scan.scan_id, FindingsQuery::default()).await?;
        let needs_rules = args.format != Format::Json && !findings.is_empty();
        let rules = if needs_rules {
            api.rules().await?
        } else {
            Vec::new()
        };
        Ok((bundle, scan, findings, rules))
    };
    let (bundle, mut scan, mut findings, rules) =
        scanning::run(api, settings, subject, args.mode, read).await?;
    let (mut estimate, mut run) = (None, None);
    if args.triage.is_given() {
        // An opinion that cannot be had takes nothing from the scan.
        match args
            .triage
            .carry_out(api, triage::of_scan(&scan.scan_id))
            .await
        {
            Ok(outcome) => (estimate, run) = (Some(outcome.0), outcome.1),
            Err(error) => scan.warnings.push(format!("the triage failed: {error}")),
        }
    }
    if let Some(run) = &mut run {
        let reordered = scan::findings(api, &scan.scan_id, FindingsQuery::default()).await;
        findings = reordered.unwrap_or(findings);
        triage::annotate(&mut findings, run);
    }

    let mut quoted = BTreeSet::new();
    for finding in findings.iter().filter(|_| args.format.shows_code()) {
        quoted.insert(&finding.path);
        quoted.extend(finding.trace.iter().map(|step| &step.path));
    }
    let texts = bundle.masked_texts(|path| quoted.contains(path));
    let texts = texts.map(|(path, text)| (path.clone(), text.into_owned()));
    let code = (texts.chain(bundle.learn_keys(&findings, &settings.data_dir)))
        .map(|(path, text)| {
            let code = Code::new(&without_reported(&path, &text, &findings), 1);
            (path, code)
        })
        .collect();
    let report = Report {
        scan,
        root,
        extent,
        configuration: bundle.configuration().clone(),
        findings,
        rules,
        code,
        estimate,
        triage: run,
    };
    Ok((report, bundle.repo_config().fail_on))
}

fn path_of(target: &Target) -> Option<String> {
    match target {
        Target::Path(path) => Some(path.to_string()),
        Target::Workspace | Target::Snippet => None,
    }
}

/// Why the exit code is what it is. A gate that the workspace set for itself is always named.
fn describe(verdict: GateResult, gate: Gate, set_by_workspace: bool) -> String {
    let by = if set_by_workspace {
        " (fail_on in .goosy.toml)"
    } else {
        ""
    };
    let threshold = match gate.fail_on {
        FailOn::Severity(least) => {
            format!(
                "{least} severity and {} confidence or above{by}",
                gate.min_confidence
            )
        }
        FailOn::Never => format!("never{by}"),
    };
    match verdict.findings as usize {
        0 if verdict.fails => {
            "Failing: the scan has gaps; --allow-incomplete accepts them\n".into()
        }
        0 if set_by_workspace => format!("Passing: the gate is {threshold}\n"),
        0 => String::new(),
        count => format!("Failing: {} of {threshold}\n", counted(count, "finding")),
    }
}
