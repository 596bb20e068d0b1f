//! Which folder the server may read. A tool's arguments can only choose among what the user or the
//! host has offered.

#![expect(deprecated, reason = "hosts still name their workspace with roots")]

use std::path::{Path, PathBuf};
use std::time::Duration;

use goosy_protocol::{ApiError, ErrorCode};
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, InputRequest, InputRequiredResult, ListRootsRequest, ListRootsResult,
};
use rmcp::service::RequestContext;
use serde::Deserialize;
use url::Url;

use crate::bundle::Workspace;
use crate::settings::Settings;
use crate::system::System;

/// Some hosts announce roots and never answer for them.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);
const QUESTION: &str = "roots";

/// The first of `--root`, `GOOSY_WORKSPACE_ROOT`, what the host offers and the current directory.
pub(crate) fn workspace(
    flag: Option<&Path>,
    settings: &Settings,
    host: Option<&Path>,
) -> Result<Workspace, ApiError> {
    let host = host.or(settings.project_dir.as_deref());
    if let Some(root) = flag.or(settings.workspace_root.as_deref()).or(host) {
        return Workspace::open(root);
    }
    let refuse = |why: String| {
        let message = format!(
            "The host named no workspace, and the current directory {why}. Ask the user to set \
             GOOSY_WORKSPACE_ROOT to the project's folder in this server's configuration, or to \
             add `serve --root DIR` to its arguments."
        );
        ApiError::new(ErrorCode::InvalidArgument, message)
    };
    let here = std::env::current_dir().map_err(|error| refuse(format!("is unusable ({error})")))?;
    let canonical = |path: PathBuf| path.canonicalize().unwrap_or(path);
    let home = std::env::home_dir().map(canonical);
    if is_no_project(&here, home.as_deref()) || here == canonical(std::env::temp_dir()) {
        return Err(refuse(format!("({}) is not a project", here.display())));
    }
    Workspace::open(&here)
}

/// Whether `folder` is one of those where hosts start a server when they have no project for it.
/// A scan there would come out clean, and say nothing about the user's code.
fn is_no_project(folder: &Path, home: Option<&Path>) -> bool {
    const IN_HOME: &[&str] = &[".cache", "Library/Caches", "AppData/Local/AnthropicClaude"];
    const ANYWHERE: &[&str] = &["plugins/cache", ".gemini/extensions", "Windows/System32"];
    let in_home = |home: &Path| {
        IN_HOME
            .iter()
            .any(|name| folder.starts_with(home.join(name)))
    };
    folder.parent().is_none()
        || home.is_some_and(|home| home.starts_with(folder) || in_home(home))
        || folder
            .ancestors()
            .any(|above| ANYWHERE.iter().any(|name| above.ends_with(name)))
}

/// The host's `roots` and its `project_dir`, with the one to scan by default first. That is the
/// latter, unless the host has left it for a linked worktree.
pub(super) fn offered(roots: &[PathBuf], project_dir: Option<&PathBuf>) -> Vec<PathBuf> {
    let real = |path: &PathBuf| path.canonicalize().ok();
    let is_left = project_dir.is_some_and(|dir| roots.iter().all(|root| real(root) != real(dir)));
    let is_worktree = |root: &&PathBuf| {
        let mut marks = root.ancestors().map(|above| above.join(".git"));
        is_left && marks.find(|it| it.exists()).is_some_and(|it| it.is_file())
    };
    let worktrees = roots.iter().filter(is_worktree);
    worktrees.chain(project_dir).chain(roots).cloned().collect()
}

pub(super) fn choose<'a>(
    roots: &'a [PathBuf],
    path: Option<&str>,
    last: Option<&Path>,
) -> Option<&'a Path> {
    let holds = |root: &&PathBuf| path.is_some_and(|path| Path::new(path).starts_with(root));
    let was_last = |root: &&PathBuf| last.is_some() && root.canonicalize().ok().as_deref() == last;
    // A worktree may lie within its main checkout.
    let chosen = (roots.iter().filter(holds))
        .max_by_key(|root| root.as_os_str().len())
        .or_else(|| roots.iter().find(was_last));
    chosen.or(roots.first()).map(PathBuf::as_path)
}

pub(super) enum HostRoots {
    Known(Vec<PathBuf>),
    /// The stateless protocol's way: the host repeats the call with its answer.
    Ask(InputRequiredResult),
}

/// The host's local roots. They are asked for at each call, so a change is never missed.
pub(super) async fn of_host(
    request: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> HostRoots {
    if context
        .client_capabilities()
        .is_none_or(|it| it.roots.is_none())
    {
        return HostRoots::Known(Vec::new());
    }
    let listed = if context
        .protocol_version()
        .is_none_or(|it| it.has_initialize())
    {
        let answer = tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await;
        answer.ok().and_then(Result::ok)
    } else if let Some(answers) = &request.input_responses {
        answers
            .get(QUESTION)
            .and_then(|answer| ListRootsResult::deserialize(answer).ok())
    } else {
        let question = (
            QUESTION.to_owned(),
            InputRequest::ListRoots(ListRootsRequest::default()),
        );
        return HostRoots::Ask(InputRequiredResult::from_input_requests([question].into()));
    };
    let roots = listed.into_iter().flat_map(|listed| listed.roots);
    HostRoots::Known(roots.filter_map(|root| local_path(&root.uri)).collect())
}

/// Roots should be `file:` addresses, but some hosts send a bare path.
fn local_path(uri: &str) -> Option<PathBuf> {
    let bare = System::CURRENT.host_path(uri);
    if bare.is_absolute() {
        return Some(bare);
    }
    Url::parse(uri)
        .ok()
        .filter(|url| url.scheme() == "file")?
        .to_file_path()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_hosts_own_folders_from_projects() {
        for (folder, refused) in [
            ("/", true),
            ("/home", true),
            ("/home/ann", true),
            ("/home/ann/.cache/host", true),
            ("/home/ann/.codex/plugins/cache/market/goosy/1.0", true),
            ("/home/ann/.codex/worktrees/1f/shop", false),
            ("/home/ann/shop/cache", false),
            ("/srv/shop", false),
        ] {
            let home = Some(Path::new("/home/ann"));
            assert_eq!(is_no_project(Path::new(folder), home), refused, "{folder}");
        }
    }
}
