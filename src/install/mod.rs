//! Adds this program to a host's configuration, and leaves the rest of that file as it was.
//!
//! [`Setup::edits`] says what a [`Host`] needs in which files. An [`Edit`] can be shown, or
//! drafted against the file that is there and then saved. [`Installed`] reads it back.

mod file;
mod hosts;
mod installed;
mod json;
mod machine;
mod pre_commit;
mod shell;
mod toml;

use std::path::{Path, PathBuf};

use goosy_protocol::{ApiError, ErrorCode};

pub(crate) use self::file::Draft;
pub(crate) use self::hosts::{HOSTS, Host};
use self::hosts::{Layout, Place};
pub(crate) use self::installed::{Entry, Installed, Launch};
pub(crate) use self::machine::Machine;
use self::shell::Shell;
use crate::bundle::Workspace;
use crate::system::System;

/// The server's name in every host.
const NAME: &str = "goosy";
pub(crate) const ROOT_VARIABLE: &str = "GOOSY_WORKSPACE_ROOT";

/// What to install.
pub(crate) struct Setup {
    /// This program's absolute path, since hosts do not start servers with a shell's `PATH`.
    pub(crate) program: String,
    /// The project whose own files are edited, in place of the user's.
    pub(crate) project: Option<Workspace>,
    /// The one folder that the server may scan.
    pub(crate) root: Option<String>,
    pub(crate) hooks: bool,
}

/// The additions to one file.
pub(crate) struct Edit<'a> {
    setup: &'a Setup,
    layouts: Vec<Layout>,
    pub(crate) path: PathBuf,
    /// The folder that the file must really be in. A checkout's links are its author's.
    within: Option<&'a Path>,
}

impl Setup {
    pub(crate) fn edits(&self, host: &Host) -> Result<Vec<Edit<'_>>, ApiError> {
        if self.hooks && !host.has_hooks() {
            let hooked = HOSTS.iter().filter(|it| it.has_hooks()).map(|it| it.name);
            return Err(invalid(format!(
                "--hooks is for {}; `goosy-mcp install git` checks any agent's commits",
                Vec::from_iter(hooked).join(", ")
            )));
        }
        let within = self.project.as_ref().map(Workspace::root);
        let path_of = |place: &Place| match within {
            None => Ok(place.of_user(&Machine::current()?)),
            Some(root) => place.of_project(root).ok_or_else(|| {
                invalid(format!(
                    "{} reads no project's files; name the project with --root instead",
                    host.name
                ))
            }),
        };
        let mut edits: Vec<Edit<'_>> = Vec::new();
        for place in std::iter::once(&host.server).chain(host.hooks.iter().filter(|_| self.hooks)) {
            let path = path_of(place)?;
            match edits.iter_mut().find(|edit| edit.path == path) {
                Some(edit) => edit.layouts.push(place.layout),
                None => edits.push(Edit {
                    setup: self,
                    layouts: vec![place.layout],
                    path,
                    within,
                }),
            }
        }
        Ok(edits)
    }

    /// The pre-commit hook of the current repository, whose hooks may be kept outside it.
    pub(crate) fn git_edit(&self) -> Result<Edit<'_>, ApiError> {
        Ok(Edit {
            setup: self,
            layouts: vec![Layout::PreCommit],
            path: pre_commit::path(&Workspace::around(".")?.0)?,
            within: None,
        })
    }

    fn add(&self, text: &str, layout: Layout) -> Result<String, String> {
        let program = |on_windows| shell::quote(&self.program, System::CURRENT, on_windows);
        match layout {
            Layout::JsonServers(map) => map.add(text, self),
            Layout::TomlServers => toml::add_server(text, self),
            Layout::Hooks(list) => list.add(text, &program(list.on_windows)?),
            Layout::PreCommit => pre_commit::add(text, &program(Shell::Posix)?),
        }
    }
}

impl Edit<'_> {
    /// What this adds, in a few words.
    pub(crate) fn subject(&self) -> String {
        let subjects = self.layouts.iter().map(|layout| match layout {
            Layout::JsonServers(_) | Layout::TomlServers => "the MCP server",
            Layout::Hooks(_) => "the hooks",
            Layout::PreCommit => "the pre-commit hook",
        });
        Vec::from_iter(subjects).join(" and ")
    }

    /// A file that holds only the additions. The real one may hold other servers' tokens.
    pub(crate) fn example(&self) -> Result<String, ApiError> {
        self.apply("").map_err(|why| refusal(&self.path, &why))
    }

    /// The file as it would be. Nothing is written.
    pub(crate) fn draft(&self) -> Result<Draft, ApiError> {
        let mut draft = Draft::of(&self.path, self.within, |text| self.apply(text))
            .map_err(|why| refusal(&self.path, &why))?;
        draft.executable = matches!(self.layouts[..], [Layout::PreCommit]);
        Ok(draft)
    }

    fn apply(&self, text: &str) -> Result<String, String> {
        let add = |text: String, layout: &Layout| self.setup.add(&text, *layout);
        self.layouts.iter().try_fold(text.to_owned(), add)
    }
}

fn remote_server() -> String {
    format!("its server `{NAME}` is a remote one; rename or remove that")
}

fn refusal(path: &Path, why: &str) -> ApiError {
    invalid(format!(
        "{} was left as it is: {why}. `--print` shows what to add by hand.",
        path.display()
    ))
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::InvalidArgument, message)
}
