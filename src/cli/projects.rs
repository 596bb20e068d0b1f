//! `projects`: lists what the platform keeps, and deletes a project.

use std::fmt::Write as _;
use std::path::PathBuf;

use goosy_protocol::{ApiError, ErrorCode, Project, Scope, counted};

use super::output::{self, DataFormat};
use super::{Exit, with_api};
use crate::bundle::Workspace;
use crate::settings::Settings;
use crate::{scan, untrusted};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// List the projects that the platform keeps for you or your team
    List {
        /// How to print the list
        #[arg(long, value_enum, default_value_t)]
        format: DataFormat,
    },
    /// Delete a project's scans, findings, decisions and code from the platform, for everyone
    Delete(Delete),
}

#[derive(Debug, clap::Args)]
pub(super) struct Delete {
    /// As `projects list` shows it [default: this workspace's project]
    name: Option<String>,
    /// The workspace [default: the git checkout around the current folder]
    #[arg(long, value_name = "DIR", conflicts_with = "name")]
    root: Option<PathBuf>,
    /// Do it; without this, the command only says what would go
    #[arg(long)]
    yes: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

pub(super) async fn run(command: Command, settings: &Settings) -> Result<Exit, ApiError> {
    match command {
        Command::List { format } => {
            let listed = with_api(settings, async |api| api.projects().await).await?;
            let own = of_workspace(None, settings).await.ok();
            output::print_data(format, &listed, || list(&listed.projects, own.as_deref()))?;
        }
        Command::Delete(args) => delete(args, settings).await?,
    }
    Ok(Exit::Success)
}

async fn delete(args: Delete, settings: &Settings) -> Result<(), ApiError> {
    let name = match args.name {
        Some(name) => name,
        None => of_workspace(args.root, settings).await?,
    };
    if !args.yes {
        let message = format!(
            "This would delete the project {name:?} with all its scans, findings and decisions, \
             for everyone who shares it. It cannot be undone. Add --yes to do it."
        );
        return Err(ApiError::new(ErrorCode::InvalidArgument, message));
    }
    let settings = settings.clone().granting(&[Scope::FindingsWrite]);
    let deleted = with_api(&settings, async |api| api.delete_project(&name).await).await?;
    output::print_data(args.format, &deleted, || {
        let scans = counted(deleted.scans as usize, "scan");
        format!("Deleted {}, with {scans}.\n", untrusted::line(&name))
    })
}

async fn of_workspace(root: Option<PathBuf>, settings: &Settings) -> Result<String, ApiError> {
    let (workspace, _) = Workspace::for_command(None, root.as_deref())?;
    let within = scan::selector(settings, workspace).await?;
    Ok(within.project.unwrap_or_default())
}

fn list(projects: &[Project], own: Option<&str>) -> String {
    if projects.is_empty() {
        return "The platform keeps no project.\n".into();
    }
    let mut text = format!("{:20}  {:>5}  NAME\n", "LAST SCAN", "SCANS");
    for project in projects {
        let (name, scans) = (untrusted::line(&project.name), project.scans);
        let last = untrusted::line(project.last_scan_at.as_deref().unwrap_or("-"));
        let own = (own == Some(&project.name)).then_some("this workspace");
        let notes = project.label.as_deref().into_iter().chain(own);
        let notes = String::from_iter(notes.map(|note| format!("  ({})", untrusted::line(note))));
        writeln!(text, "{last:20}  {scans:5}  {name}{notes}").ok();
    }
    text
}
