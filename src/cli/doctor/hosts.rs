//! Whether what `install` wrote still starts.
//!
//! The user's own entries are started as their host would. A project's are never run, since a
//! checkout can put any command in them.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::{Remark, Status};
use crate::bundle::Workspace;
use crate::install::{Entry, HOSTS, Installed, Launch, Machine, ROOT_VARIABLE};

/// The most that a host gives a server to start.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_GREETING_BYTES: u64 = 1 << 20;

/// One remark for each host that has an entry, by its name.
pub(super) async fn check(workspace: Option<&Workspace>) -> Vec<(&'static str, Remark)> {
    let mut found = Vec::new();
    if let Ok(machine) = Machine::current() {
        let root = workspace.map(Workspace::root);
        let entries = |host| Installed::in_host(host, &machine, root);
        found.extend(
            HOSTS
                .iter()
                .map(|host| (host.name, host.name, entries(host))),
        );
    }
    found.extend(workspace.map(|it| ("git hook", "git", Installed::in_git(it))));
    let checks = found.iter().map(async |(check, host, entries)| {
        let remarks = join_all(entries.iter().map(|it| remark(host, it))).await;
        let worst = remarks.iter().map(|(status, _)| *status).max()?;
        let mut details = Vec::from_iter(remarks.into_iter().map(|(_, detail)| detail));
        details.dedup();
        Some((*check, (worst, details.join(" "))))
    });
    join_all(checks).await.into_iter().flatten().collect()
}

async fn remark(host: &str, installed: &Installed) -> Remark {
    let file = installed.file.display();
    let (what, flag, program) = match &installed.entry {
        Entry::Server(launch) => ("server", "", &launch.program),
        Entry::Hooks(program) if host == "git" => ("hook", "", program),
        Entry::Hooks(program) => ("hook", " --hooks", program),
        Entry::Unreadable(why) => {
            return (Status::Warning, format!("{file} was not checked: {why}."));
        }
    };
    let untried = |why| format!("The {what} in {file} was not started: {why}.");
    if is_variable(program) {
        return (
            Status::Warning,
            untried("only its host can fill in the command"),
        );
    }
    // Windows would offer the user's credentials to the server of a share.
    let is_share = program.replace('\\', "/").starts_with("//");
    let is_local = Path::new(program).is_absolute() && !is_share;
    let real = is_local.then(|| dunce::canonicalize(program).ok());
    let this = std::env::current_exe().and_then(dunce::canonicalize).ok();
    let started = match (&installed.entry, real) {
        (_, Some(None)) => Err(format!("{program} is not there")),
        (_, Some(real)) if installed.in_project && real == this => {
            return (Status::Ok, format!("The {what} in {file} is this program."));
        }
        _ if installed.in_project => {
            let why = "it is not this program's path, and a project's commands are never run";
            return (Status::Warning, untried(why));
        }
        (Entry::Server(launch), _) => in_time(greet(launch)).await,
        _ => in_time(ask_version(program)).await,
    };
    let project = if installed.in_project && host != "git" {
        " --project"
    } else {
        ""
    };
    match started {
        Ok(()) => (Status::Ok, format!("The {what} in {file} starts.")),
        Err(why) => (
            Status::Failed,
            format!(
                "The {what} in {file} does not start: {why}. Correct it, or run \
                 `goosy-mcp install {host}{flag}{project}` again."
            ),
        ),
    }
}

/// Whether `text` has a part that a host or a shell would replace.
fn is_variable(text: &str) -> bool {
    text.starts_with(['~', '$', '%']) || ["${", "{env:"].iter().any(|it| text.contains(it))
}

async fn in_time(start: impl Future<Output = Result<(), String>>) -> Result<(), String> {
    let late = |_| Err(format!("no answer in {} s", START_TIMEOUT.as_secs()));
    timeout(START_TIMEOUT, start).await.unwrap_or_else(late)
}

/// Away from the project, in which a launcher such as npx would look for programs first.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(std::env::home_dir().unwrap_or_else(|| "/".into()));
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    command.kill_on_drop(true);
    command
}

async fn ask_version(program: &str) -> Result<(), String> {
    let mut command = command(program);
    let output = command.arg("--version").stdin(Stdio::null()).output().await;
    match output.map_err(|error| format!("{program}: {error}"))? {
        output if output.stdout.starts_with(b"goosy-mcp ") => Ok(()),
        _ => Err(format!("{program} does not answer as goosy-mcp")),
    }
}

/// Starts the server, and opens an MCP session with it.
async fn greet(launch: &Launch) -> Result<(), String> {
    let Launch { program, args, env } = launch;
    let env = env.iter().filter(|(_, value)| !is_variable(value)).cloned();
    let is_lost_root = |(name, value): &(String, String)| {
        name == ROOT_VARIABLE && Path::new(value).is_absolute() && !Path::new(value).is_dir()
    };
    if let Some((_, root)) = env.clone().find(is_lost_root) {
        return Err(format!("its workspace {root} is not there"));
    }
    let mut command = command(program);
    let server = command.args(args).envs(env).stdin(Stdio::piped()).spawn();
    let mut server = server.map_err(|error| format!("{program}: {error}"))?;
    let hello = json!({
        "jsonrpc": "2.0", "id": 1, "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": { "name": "goosy-mcp doctor", "version": super::VERSION },
        },
    });
    let answer = async {
        let request = format!("{hello}\n");
        let stdin = server.stdin.as_mut()?;
        stdin.write_all(request.as_bytes()).await.ok()?;
        let stdout = server.stdout.as_mut()?.take(MAX_GREETING_BYTES);
        let line = BufReader::new(stdout).lines().next_line().await.ok()??;
        serde_json::from_str::<Value>(&line).ok()
    };
    match answer.await {
        Some(answer) if answer["result"]["serverInfo"]["name"] == "goosy-mcp" => Ok(()),
        _ => Err(format!(
            "with its arguments, {program} does not answer as goosy's MCP server"
        )),
    }
}
