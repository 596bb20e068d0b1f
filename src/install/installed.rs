//! Reads back what `install` wrote.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::hosts::{Host, Layout};
use super::machine::Machine;
use super::{NAME, file, pre_commit, toml};
use crate::bundle::Workspace;

/// This program's place in one file of a host's.
pub(crate) struct Installed {
    pub(crate) file: PathBuf,
    /// Whether the file is a project's, whose author may have put any command in it.
    pub(crate) in_project: bool,
    pub(crate) entry: Entry,
}

pub(crate) enum Entry {
    Server(Launch),
    /// The program that they run.
    Hooks(String),
    /// The file names this program, and cannot be understood.
    Unreadable(String),
}

pub(crate) struct Launch {
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
}

impl Installed {
    /// In the user's files, and in those of the project at `root`.
    pub(crate) fn in_host(host: &Host, machine: &Machine, root: Option<&Path>) -> Vec<Self> {
        let mut all = Vec::new();
        for place in std::iter::once(&host.server).chain(&host.hooks) {
            all.extend(Self::in_file(place.layout, place.of_user(machine), false));
            if let Some(file) = root.and_then(|root| place.of_project(root)) {
                all.extend(Self::in_file(place.layout, file, true));
            }
        }
        all
    }

    pub(crate) fn in_git(workspace: &Workspace) -> Vec<Self> {
        let script = pre_commit::path(workspace).ok();
        script.map_or_else(Vec::new, |it| Self::in_file(Layout::PreCommit, it, true))
    }

    fn in_file(layout: Layout, file: PathBuf, in_project: bool) -> Vec<Self> {
        let entries = file::read(&file).and_then(|text| {
            let text = file::without_marks(&text);
            let server = |it: Option<Launch>| Vec::from_iter(it.map(Entry::Server));
            let hooks = |it| Vec::from_iter(BTreeSet::from_iter(it).into_iter().map(Entry::Hooks));
            match layout {
                _ if !text.contains(NAME) => Ok(Vec::new()),
                Layout::JsonServers(map) => map.read(text).map(server),
                Layout::TomlServers => toml::read_server(text).map(server),
                Layout::Hooks(list) => list.read(text).map(hooks),
                Layout::PreCommit => Ok(hooks(Vec::from_iter(pre_commit::read(text)))),
            }
        });
        let entries = entries.unwrap_or_else(|why| vec![Entry::Unreadable(why)]);
        let place = |entry| Self {
            file: file.clone(),
            in_project,
            entry,
        };
        entries.into_iter().map(place).collect()
    }
}
