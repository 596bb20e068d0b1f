//! The checks of this machine and of its platform. Each says what it found, and what to do about it.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use goosy_protocol::{ApiError, Kind, Mode, Scope};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::{Remark, Status, VERSION};
use crate::api::Api;
use crate::auth::Store;
use crate::cli::whoami;
use crate::scan::{self, Phase, Scanner, Subject};
use crate::settings::{Settings, StoreChoice};

const GIT_TIMEOUT: Duration = Duration::from_secs(10);
const SCAN_TIMEOUT: Duration = Duration::from_secs(60);
const EXPIRY_NOTICE: Duration = Duration::from_secs(7 * 24 * 3600);

const FLAWED_CODE: &str = "\
import os
from flask import request

def ping():
    os.system('ping ' + request.args['host'])
";

pub(super) fn configuration(api: &Api, settings: &Settings) -> Remark {
    let file = settings.config_file.display();
    let platform = match (api.session(), &settings.api_base) {
        (None, _) => "no platform is named, so code is analysed on this machine".into(),
        (Some(_), Some(_)) => "GOOSY_API_BASE names the platform".into(),
        (Some(_), None) => format!("{file} names the platform"),
    };
    #[cfg(unix)]
    if let Ok(metadata) = settings.config_file.metadata()
        && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0
    {
        return (
            Status::Warning,
            format!("other users can open {file}. Run `chmod 600` on it."),
        );
    }
    (Status::Ok, format!("goosy-mcp {VERSION}; {platform}"))
}

pub(super) async fn git(root: Option<&Path>) -> Remark {
    const WALKED: &str = "files are found by walking the folder";
    let mut git = tokio::process::Command::new("git");
    match root {
        Some(root) => git
            .arg("-C")
            .arg(root)
            .args(["rev-parse", "--show-toplevel"]),
        None => git.arg("--version"),
    };
    git.env("LC_ALL", "C")
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let Ok(Ok(output)) = timeout(GIT_TIMEOUT, git.output()).await else {
        return (
            Status::Warning,
            format!("git does not run, so {WALKED}. Install git."),
        );
    };
    let [said, complaint] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let complaint = complaint.split_whitespace().collect::<Vec<_>>().join(" ");
    match (output.status.success(), root) {
        (true, Some(_)) => (Status::Ok, format!("the checkout is {}", said.trim())),
        (true, None) => (Status::Ok, said.trim().into()),
        _ if complaint.contains("not a git repository") => {
            (Status::Ok, format!("not a checkout, so {WALKED}"))
        }
        _ => (
            Status::Warning,
            format!("git refuses, so {WALKED}. It says: {complaint}"),
        ),
    }
}

/// What works in this shell and would be missing in a server that some hosts start.
pub(super) fn withheld_variables() -> Remark {
    const WITHHELD: &[&str] = &[
        "GOOSY_TOKEN",
        "GOOSY_LLM_API_KEY",
        "GMI_API_KEY",
        "HTTPS_PROXY",
        "https_proxy",
        "ALL_PROXY",
        "all_proxy",
        "XDG_DATA_HOME",
    ];
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let set: Vec<_> = WITHHELD.iter().copied().filter(is_set).collect();
    if set.is_empty() {
        let detail = "nothing here depends on the token, proxy and XDG variables that Codex and \
                      Gemini CLI withhold";
        return (Status::Ok, detail.into());
    }
    let detail = format!(
        "Codex and Gemini CLI do not pass {} on to a server. Repeat what it needs under `env` in \
         the host's configuration; a stored login needs nothing.",
        set.join(", ")
    );
    (Status::Warning, detail)
}

pub(super) async fn credentials(store: &Store, settings: &Settings) -> Result<Remark, ApiError> {
    if settings.token.is_some() {
        return Ok((Status::Ok, "GOOSY_TOKEN; nothing is stored".into()));
    }
    if let Some(place) = store.place()? {
        return Ok((Status::Ok, format!("the login is kept in {place}")));
    }
    store.check_writable().await?;
    let file = settings.config_file.display();
    let place = match settings.credential_store {
        StoreChoice::File => file.to_string(),
        StoreChoice::Auto | StoreChoice::Keyring => match Store::probe_keyring().await {
            Ok(()) => "the system's keyring".into(),
            Err(_) => format!("{file}, as no keyring works here"),
        },
    };
    Ok((Status::Ok, format!("a login would be kept in {place}")))
}

pub(super) fn version(platform: &str) -> Remark {
    let series = |version: &str| version.split('.').take(2).collect::<Vec<_>>().join(".");
    if series(platform) == series(VERSION) {
        return (Status::Ok, format!("client {VERSION}, platform {platform}"));
    }
    let detail = format!("client {VERSION} and platform {platform} differ. Upgrade the older one.");
    (Status::Warning, detail)
}

pub(super) async fn token(api: &Api, settings: &Settings) -> Result<Remark, ApiError> {
    let who = api.whoami().await?;
    let detail = whoami::describe(&who, settings);
    let lacking = [Scope::ScanRead, Scope::ScanWrite]
        .into_iter()
        .find(|it| !who.scopes.contains(it));
    let expires_soon = whoami::remaining(&who).is_some_and(|left| left < EXPIRY_NOTICE);
    Ok(if let Some(scope) = lacking {
        (
            Status::Failed,
            format!("{detail}. A scan needs {scope}: log in again, or use a token with it."),
        )
    } else if settings.token.is_some() && expires_soon {
        (Status::Warning, format!("{detail}. Create its successor."))
    } else {
        (Status::Ok, detail)
    })
}

pub(super) async fn scan_snippet(api: &Api, settings: &Settings) -> Result<Remark, ApiError> {
    let scanner = Scanner {
        api,
        settings,
        phase: watch::Sender::new(Phase::Starting),
    };
    let started = Instant::now();
    let subject = Subject::Snippet {
        filename: "doctor.py".into(),
        code: FLAWED_CODE.into(),
    };
    let scan = scanner
        .submit(&scanner.collect(subject).await?, Mode::Fast)
        .await?;
    let scan = scanner.wait(scan, Some(started + SCAN_TIMEOUT)).await?;
    if scan::is_pending(&scan) {
        scan::abandon(api, &scan.scan_id).await;
        let detail = format!(
            "a snippet is still {} after a minute. Check that the platform has a worker.",
            scan.state
        );
        return Ok((Status::Failed, detail));
    }
    scan::require_completed(&scan)?;
    let findings = scan::findings(api, &scan.scan_id, Default::default()).await?;
    Ok(
        match findings.iter().find(|finding| finding.kind == Kind::Code) {
            Some(found) => {
                let took = started.elapsed().as_millis();
                (
                    Status::Ok,
                    format!(
                        "found the flaw in a snippet ({}) in {took} ms",
                        found.rule_id
                    ),
                )
            }
            None => {
                let gap = scan.coverage.iter().flat_map(|it| &it.gaps).next();
                let why = gap
                    .map(|gap| format!(" ({})", gap.reason))
                    .unwrap_or_default();
                (
                    Status::Failed,
                    format!("the flaw in a snippet was missed{why}. Reinstall the platform."),
                )
            }
        },
    )
}
