//! `install`: adds this program to an agent host's configuration, or to git's hooks.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, TypedValueParser};
use goosy_protocol::{ApiError, ErrorCode};
use serde::Serialize;

use super::output::{self, DataFormat};
use super::{Exit, HostOrGit, host_or_git};
use crate::bundle::Workspace;
use crate::install::{Edit, Entry, HOSTS, Host, Installed, Machine, Setup};
use crate::untrusted;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// With none, lists the hosts on this machine. `git` is its pre-commit hook, in this repository
    #[arg(value_parser = hosts())]
    host: Option<HostOrGit>,
    /// Also scan after each edit and before the agent stops
    #[arg(long, requires = "host")]
    hooks: bool,
    /// Edit the current project's configuration, not the user's
    #[arg(long, requires = "host")]
    project: bool,
    /// Always scan this folder, whichever the host has open
    #[arg(long, value_name = "DIR", requires = "host")]
    root: Option<PathBuf>,
    /// Show what would be added, and change nothing
    #[arg(long, requires = "host")]
    print: bool,
    /// How to list the hosts
    #[arg(long, value_enum, default_value_t, conflicts_with = "host")]
    format: DataFormat,
}

fn hosts() -> impl TypedValueParser<Value = HostOrGit> {
    let value = |host: &Host| PossibleValue::new(host.name).aliases(host.aliases);
    host_or_git(HOSTS.iter().map(value).collect())
}

pub(super) fn run(args: &Args) -> Result<Exit, ApiError> {
    let host = match args.host {
        None => return list(args.format),
        Some(HostOrGit::Host(index)) => Some(&HOSTS[index]),
        Some(HostOrGit::Git) if args.root.is_some() => {
            let message = "git's hook scans its own repository; run this there, without --root";
            return Err(ApiError::new(ErrorCode::InvalidArgument, message));
        }
        Some(HostOrGit::Git) => None,
    };
    let program = std::env::current_exe().and_then(dunce::canonicalize);
    let program = program.map_err(|error| {
        ApiError::new(
            ErrorCode::Internal,
            format!("cannot find this program's own path: {error}"),
        )
    })?;
    let root = args.root.as_deref().map(Workspace::open).transpose()?;
    let project = args.project.then(|| Workspace::around(".")).transpose()?;
    let setup = Setup {
        program: text_of(&program)?,
        project: project.map(|(workspace, _)| workspace),
        root: root
            .map(|workspace| text_of(workspace.root()))
            .transpose()?,
        hooks: args.hooks,
    };
    let edits = match host {
        Some(host) => setup.edits(host)?,
        None => vec![setup.git_edit()?],
    };
    if args.print {
        for edit in &edits {
            anstream::eprintln!("For {}:", shown(&edit.path));
            output::print(&edit.example()?)?;
        }
        return Ok(Exit::Success);
    }

    // Every file is checked before any is written.
    let drafts = edits
        .iter()
        .map(Edit::draft)
        .collect::<Result<Vec<_>, _>>()?;
    for (edit, draft) in edits.iter().zip(drafts) {
        let (subject, place) = (edit.subject(), shown(&edit.path));
        output::print(&match draft.save()? {
            true => format!("Set up {subject} in {place}\n"),
            false => format!("{place} already has {subject}\n"),
        })?;
    }
    for line in advice(args, host, &program) {
        output::print(&format!("{line}\n"))?;
    }
    Ok(Exit::Success)
}

fn advice(args: &Args, host: Option<&Host>, program: &Path) -> Vec<&'static str> {
    let is_cached = program.iter().any(|part| part == "_npx");
    let needs_root = host.is_some_and(|it| it.needs_root) && args.root.is_none();
    let lines = [
        is_cached.then_some(
            "This copy is in npx's cache, which may be emptied. Install the package with \
             `npm install --global`, and run this again.",
        ),
        needs_root
            .then_some("This host opens no project: to scan files, run this with --root DIR."),
        host.and_then(|it| it.after_hooks).filter(|_| args.hooks),
        Some(host.map_or(
            "Each commit is now scanned; `git commit --no-verify` skips that.",
            |it| it.next_step,
        )),
    ];
    lines.into_iter().flatten().collect()
}

#[derive(Serialize)]
struct Found {
    hosts: Vec<FoundHost>,
}

/// With what the user's files have of this program.
#[derive(Serialize)]
struct FoundHost {
    name: &'static str,
    file: String,
    server: bool,
    /// Null for a host that has none.
    hooks: Option<bool>,
}

fn list(format: DataFormat) -> Result<Exit, ApiError> {
    let machine = Machine::current()?;
    let describe = |host: &Host| {
        let installed = Installed::in_host(host, &machine, None);
        let has = |wanted: fn(&Entry) -> bool| installed.iter().any(|it| wanted(&it.entry));
        FoundHost {
            name: host.name,
            file: shown(&host.user_file(&machine)),
            server: has(|it| matches!(it, Entry::Server(_))),
            hooks: (host.has_hooks()).then(|| has(|it| matches!(it, Entry::Hooks(_)))),
        }
    };
    let hosts = HOSTS.iter().filter(|host| host.is_on(&machine));
    let found = Found {
        hosts: hosts.map(describe).collect(),
    };
    output::print_data(format, &found, || found.text())?;
    Ok(Exit::Success)
}

impl Found {
    fn text(&self) -> String {
        if self.hosts.is_empty() {
            return "No agent host was found. `goosy-mcp install --help` names those that it knows.\n"
                .into();
        }
        let mut text = String::new();
        for host in &self.hosts {
            let state = match (host.server, host.hooks == Some(true)) {
                (true, true) => "server and hooks",
                (true, false) => "server",
                (false, true) => "hooks",
                (false, false) => "not set up",
            };
            let _ = writeln!(text, "{:14}  {state:16}  {}", host.name, host.file);
        }
        text + "`goosy-mcp install HOST` adds the server, and `--hooks` a scan after each edit.\n"
    }
}

fn shown(path: &Path) -> String {
    untrusted::line(&path.display().to_string())
}

fn text_of(path: &Path) -> Result<String, ApiError> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        let message = format!(
            "{} is not UTF-8, so no configuration can name it; rename it",
            path.display()
        );
        ApiError::new(ErrorCode::InvalidArgument, message)
    })
}
