//! `doctor`: tries everything that a scan depends on, and says what to do about each failure.

mod checks;
mod hosts;

use std::fmt::Write;
use std::path::PathBuf;

use anstyle::AnsiColor;
use goosy_protocol::ApiError;
use serde::Serialize;

use super::Exit;
use super::output::{self, DataFormat};
use crate::api::Api;
use crate::auth::{Session, WithoutLogin};
use crate::bundle::Workspace;
use crate::settings::Settings;
use crate::{mcp, untrusted};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The workspace to check, as given to `serve`
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// How to print the checks
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

#[derive(Serialize)]
struct Diagnosis {
    ok: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Failed,
}

type Remark = (Status, String);

pub(super) async fn run(
    args: &Args,
    settings: Result<Settings, ApiError>,
) -> Result<Exit, ApiError> {
    let mut diagnosis = Diagnosis {
        ok: true,
        checks: Vec::new(),
    };
    match settings {
        Ok(settings) => diagnosis.check_all(args, &settings).await,
        Err(error) => drop(diagnosis.add("configuration", Err(error))),
    }
    output::print_data(args.format, &diagnosis, || diagnosis.text())?;
    Ok(if diagnosis.ok {
        Exit::Success
    } else {
        Exit::Failed
    })
}

impl Diagnosis {
    async fn check_all(&mut self, args: &Args, settings: &Settings) {
        let api = Api::new(settings, WithoutLogin::Fail);
        let chosen = api.as_ref().map(|api| checks::configuration(api, settings));
        self.add("configuration", chosen.map_err(Clone::clone));

        let found = mcp::workspace(args.root.as_deref(), settings, None);
        let project = found.as_ref().ok().cloned();
        let is_named = args.root.is_some()
            || settings.workspace_root.is_some()
            || settings.project_dir.is_some();
        let workspace = match found {
            Ok(workspace) => Ok((Status::Ok, workspace.root().display().to_string())),
            Err(error) if is_named => Err(error),
            Err(_) => Ok((
                Status::Warning,
                "the current folder is not a project, so a server started here would refuse to \
                 scan. Start in a project, or set GOOSY_WORKSPACE_ROOT."
                    .into(),
            )),
        };
        self.add("workspace", workspace);
        self.add(
            "git",
            Ok(checks::git(project.as_ref().map(Workspace::root)).await),
        );
        self.add("agent hosts", Ok(checks::withheld_variables()));
        for (host, remark) in hosts::check(project.as_ref()).await {
            self.add(host, Ok(remark));
        }

        let Ok(api) = api else { return };
        let is_ready = match api.session() {
            Some(session) => self.check_server(&api, session, settings).await,
            None => {
                let place = format!("embedded, with its data in {}", settings.data_dir.display());
                self.add("platform", api.ready().await.map(|()| (Status::Ok, place)))
            }
        };
        if is_ready {
            self.add("scan", checks::scan_snippet(&api, settings).await);
        }
        api.close().await;
    }

    /// Says whether a scan can be tried.
    async fn check_server(&mut self, api: &Api, session: &Session, settings: &Settings) -> bool {
        self.add(
            "credentials",
            checks::credentials(&session.store, settings).await,
        );
        let base = session.http.base();
        let health = match session.http.health().await {
            Ok(health) => health,
            Err(mut error) => {
                if error.message.starts_with("TLS")
                    && let Some(issuer) = session.http.certificate_issuer().await
                {
                    error.message +=
                        &format!(" The certificate's chain says that it is from {issuer}.");
                }
                return self.add("platform", Err(error));
            }
        };
        self.add("platform", Ok((Status::Ok, format!("{base} answers"))));
        let tls = match (base.is_tls(), &settings.ca_file) {
            (false, _) => "not used on loopback".into(),
            (true, None) => "the system trusts the certificate".into(),
            (true, Some(file)) => {
                format!("the system or {} trusts the certificate", file.display())
            }
        };
        self.add("tls", Ok((Status::Ok, tls)));
        self.add("version", Ok(checks::version(&health.version)));
        self.add("token", checks::token(api, settings).await)
    }

    /// Says whether the check passed.
    fn add(&mut self, name: &'static str, result: Result<Remark, ApiError>) -> bool {
        let (status, detail) = result.unwrap_or_else(|error| (Status::Failed, error.message));
        self.checks.push(Check {
            name,
            status,
            detail,
        });
        self.ok &= status != Status::Failed;
        status != Status::Failed
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for Check {
            name,
            status,
            detail,
        } in &self.checks
        {
            let (word, colour) = match status {
                Status::Ok => ("ok", AnsiColor::Green),
                Status::Warning => ("warning", AnsiColor::Yellow),
                Status::Failed => ("failed", AnsiColor::BrightRed),
            };
            let (style, detail) = (colour.on_default().bold(), untrusted::line(detail));
            let _ = writeln!(text, "{style}{word:7}{style:#}  {name:14}  {detail}");
        }
        text
    }
}
