//! Reproducing a finding: the gates before a script runs, and what is kept of the run.

pub(crate) mod copy;
mod script;
pub(crate) mod stored;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::mask::holds_mask;
use goosy_protocol::{
    ErrorCode, Finding, Kind, Manifest, Status, Target, Verification, VerificationStatus, Verified,
    VerifyRequest,
};
use goosy_verify::{Language, Oracle, Outcome, Runner, Sink, Trial};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use self::stored::ScriptKind;
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::findings::history::Sighting;
use crate::findings::trace::{Code, Digest};
use crate::identity::Identity;
use crate::store::tables::scan;
use crate::store::{Store, findings, scans};
use crate::triage::{LanguageModels, Session};

/// Verifications at once, in one process.
const CONCURRENCY: usize = 2;
const TURN_WAIT: Duration = Duration::from_secs(120);

/// What a platform's verifications share.
pub(crate) struct Verifier {
    /// Absent unless the operator has turned verification on.
    runner: Option<Runner>,
    limits: Limits,
    store: Store,
    llm: Arc<LanguageModels>,
    turns: Semaphore,
    stopping: CancellationToken,
}

impl Verifier {
    pub(crate) fn new(
        runner: Option<Runner>,
        limits: Limits,
        store: Store,
        llm: Arc<LanguageModels>,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            runner,
            limits,
            store,
            llm,
            turns: Semaphore::new(CONCURRENCY),
            stopping,
        }
    }

    /// Fails unless the operator has turned verification on.
    pub(crate) fn runner(&self) -> Result<Runner> {
        self.runner.clone().ok_or_else(|| {
            let message = "this platform runs no proofs of concept; its operator can turn that on with `goosy-platform serve --allow-verify`";
            Error::new(ErrorCode::Forbidden, message)
        })
    }

    pub(crate) async fn turn(&self) -> Result<SemaphorePermit<'_>> {
        let permit = tokio::time::timeout(TURN_WAIT, self.turns.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(|| {
            let message = "the platform is busy with other verifications; try again shortly";
            Error::new(ErrorCode::RateLimited, message)
        })
    }
}

pub(crate) async fn verify(
    verifier: &Verifier,
    caller: &Identity,
    scan: &scan::Model,
    finding: &Finding,
    VerifyRequest {
        order,
        files,
        texts,
    }: VerifyRequest,
) -> Result<Verified> {
    let store = &verifier.store;
    if order.poc.is_some() && order.choice.model.is_some() {
        return Err(Error::invalid("give a script or name a model, not both"));
    }
    if finding.status == Status::FalsePositive && !order.regression_check {
        return Err(Error::invalid(
            "the finding is marked a false positive, so it runs only with `regression_check` (--regression-check), which confirms nothing",
        ));
    }
    let manifest = scans::manifest(store, scan.id).await?.ok_or_else(|| {
        Error::new(
            ErrorCode::StaleFinding,
            "the scan's files are gone; scan again",
        )
    })?;
    let class = match class(finding, &manifest) {
        Ok(class) => class,
        Err(why) => return Ok(skipped(finding, why)),
    };
    let mut sighting = Sighting::of(store, scan, finding).await?;
    let (script, model_note) = match Session::if_named(&verifier.llm, caller, &order.choice).await?
    {
        Some(session) => {
            let is_reviewed = order.confirm_generated_poc;
            script::written(store, &sighting, &manifest, class, session, is_reviewed).await?
        }
        None => (Some(script::given(store, &sighting, &order).await?), None),
    };
    let mut answer = Verified {
        poc: (script.as_ref().filter(|it| it.is_draft)).map(|it| it.text.clone()),
        model_note,
        ..skipped(finding, "")
    };
    let script = match script {
        None => Err("The model gave no script that can be used."),
        Some(script) if script.is_draft && !(order.run_poc && order.confirm_generated_poc) => Err(
            "A model wrote this script, and it was not run. Review it, then repeat with `run_poc` and `confirm_generated_poc` (--confirm-generated-poc).",
        ),
        Some(_) if !order.run_poc => Err("The script was not run. Repeat with `run_poc`."),
        Some(script) => Ok(script.text),
    };
    let script = match script {
        Ok(script) => script,
        Err(why) => {
            answer.verification.evidence = why.to_owned();
            return Ok(answer);
        }
    };

    let code = copy::assemble(store, &verifier.limits, caller.team_id, files, texts).await?;
    let changed = copy::changed(&manifest, &finding.path, &code);
    let caveat = match changed {
        Some(path) => {
            sighting.digest = Digest::of(finding, &code);
            format!(
                "{path} has changed since the scan, so this checks the present code for regression. To confirm a finding, scan again first. "
            )
        }
        None if order.regression_check => "A check for regression, which confirms nothing. ".into(),
        None => String::new(),
    };
    let sink = changed.is_none().then(|| Sink {
        path: finding.path.clone(),
        line: finding.line,
        end_line: finding.end_line,
    });
    let outcome = run(
        verifier,
        trial(class, script.clone(), code, sink, &manifest),
    )
    .await?;
    let is_reproduced = outcome.status == VerificationStatus::Reproduced;
    answer.output = goosy_secrets::redact_prose(&outcome.output);
    answer.verification = Verification {
        status: outcome.status,
        confirmed: is_reproduced && caveat.is_empty(),
        evidence: goosy_secrets::redact_prose(&(caveat + &outcome.evidence)),
    };
    if is_reproduced {
        stored::keep(
            store,
            &sighting,
            caller.user_id,
            ScriptKind::Proof,
            &script,
            None,
        )
        .await?;
    }
    sighting
        .verify(store, caller.user_id, &answer.verification)
        .await?;
    let row = findings::get(&store.db, scan, finding.id.as_str()).await?;
    answer.finding_status = row.status.parse()?;
    Ok(answer)
}

/// The finding's oracle and language, or why it has none.
fn class(finding: &Finding, manifest: &Manifest) -> Result<(Oracle, Language), String> {
    let cwe = finding.cwe.first().filter(|_| finding.kind == Kind::Code);
    let oracle = cwe.copied().and_then(Oracle::for_cwe).ok_or_else(|| {
        format!(
            "There is no oracle for {}. There are for SQL injection, XSS, SSRF, path traversal, command injection and unverified SSH host keys.",
            finding.rule_id
        )
    })?;
    let language = Language::of(&finding.path).ok_or_else(|| {
        format!(
            "The sink is in {}. Only Python and JavaScript files can be run.",
            finding.path
        )
    })?;
    if manifest.target == Target::Snippet {
        return Err("The finding is in a snippet. Scan its project, and verify it there.".into());
    }
    Ok((oracle, language))
}

fn trial(
    (oracle, language): (Oracle, Language),
    script: String,
    files: Code,
    sink: Option<Sink>,
    manifest: &Manifest,
) -> Trial {
    let left_out = BTreeSet::from_iter(manifest.skipped.iter().map(|file| file.path.clone()));
    let masked = files.iter().filter(|(_, text)| holds_mask(text));
    Trial {
        masked: masked.map(|(path, _)| path.clone()).collect(),
        is_withheld: Box::new(move |path| {
            goosy_secrets::is_credential_file(path) || left_out.iter().any(|it| path.is_within(it))
        }),
        oracle,
        language,
        script,
        files,
        sink,
    }
}

async fn run(verifier: &Verifier, trial: Trial) -> Result<Outcome> {
    let runner = verifier.runner()?;
    let ran = verifier
        .stopping
        .run_until_cancelled(runner.run(trial))
        .await;
    let ran = ran.ok_or_else(|| Error::new(ErrorCode::Unavailable, "the platform is stopping"))?;
    ran.map_err(|refusal| {
        let mut error = Error::new(ErrorCode::Unavailable, refusal.to_string());
        error.0.retryable = false;
        error
    })
}

fn skipped(finding: &Finding, why: impl Into<String>) -> Verified {
    Verified {
        finding_id: finding.id.clone(),
        verification: Verification {
            status: VerificationStatus::Skipped,
            confirmed: false,
            evidence: why.into(),
        },
        finding_status: finding.status,
        poc: None,
        output: String::new(),
        model_note: None,
    }
}
