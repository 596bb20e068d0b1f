//! Git's pre-commit script. Someone else's is never edited: it may be in any language, and may end
//! before a line added to it.

use std::path::PathBuf;

use goosy_protocol::ApiError;

use super::shell::HookCommand;
use crate::bundle::Workspace;

const HEAD: &str = "#!/bin/sh\n# Written by `goosy-mcp install git`.\nexec ";

pub(super) fn path(workspace: &Workspace) -> Result<PathBuf, ApiError> {
    Ok(workspace.git_hooks()?.join("pre-commit"))
}

/// `program` is quoted.
pub(super) fn add(text: &str, program: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Ok(format!("{HEAD}{program} hook git\n"));
    }
    if let Some(command) = own_command(text) {
        return Ok(format!("{HEAD}{}", command.repointed(program)));
    }
    let mut commands = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    if commands.any(|line| HookCommand::parse(line, "git").is_some()) {
        return Ok(text.to_owned());
    }
    Err(format!(
        "it is another hook; add the line `{program} hook git || exit` near its top"
    ))
}

/// The program of a script that [`add`] wrote.
pub(super) fn read(text: &str) -> Option<String> {
    own_command(text)?.program
}

fn own_command(text: &str) -> Option<HookCommand<'_>> {
    HookCommand::parse(text.strip_prefix(HEAD)?, "git")
}
