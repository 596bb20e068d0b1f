//! A stand-in for Semgrep, by which a test holds a deep scan in the middle of its run.

use std::os::unix::fs::PermissionsExt as _;
use std::process::{Child, Command};

use goosy_protocol::Mode;

use super::{Home, Project, eventually};

/// It notes its worker, kills it if the scan has a `deadly.py`, and waits while `shut` exists.
const SCRIPT: &str = r#"#!/bin/sh
home=${0%/*}
echo $PPID >>"$home/runs"
if [ -e deadly.py ]; then kill -9 $PPID; exit; fi
while [ -e "$home/shut" ]; do sleep 0.05; done
while [ "$1" != --output ]; do shift; done
echo '{"version": "1.0.0", "results": [], "errors": [], "paths": {"scanned": []}}' >"$2"
"#;

/// It starts shut.
pub(crate) struct Gate<'a>(&'a Home);

/// `goosy-platform worker`. Dropping it kills the process.
pub(crate) struct Worker(pub(crate) Child);

impl<'a> Gate<'a> {
    pub(crate) fn new(home: &'a Home) -> Self {
        for (name, text) in [("semgrep", SCRIPT), ("shut", ""), ("runs", "")] {
            let path = home.path().join(name);
            std::fs::write(&path, text).unwrap();
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700)).unwrap();
        }
        Self(home)
    }

    /// A scan that passes the gate, with one finding.
    pub(crate) fn project(file: &str) -> Project {
        let mut project = Project::leaking(&[file]).but(|manifest| manifest.project = file.into());
        project.mode = Mode::Deep;
        project
    }

    /// Sets the program up to use this gate.
    pub(crate) fn program(&self) -> Command {
        let (mut command, script) = (self.0.program(), self.0.path().join("semgrep"));
        command.envs(["GOOSY_SEMGREP", "GOOSY_SEMGREP_RULES"].map(|name| (name, &script)));
        command.env("TMPDIR", self.0.path());
        command
    }

    pub(crate) fn worker(&self, args: &[&str]) -> Worker {
        let mut command = self.program();
        command.args(["worker", "--log-level", "silent"]).args(args);
        Worker(command.spawn().unwrap())
    }

    pub(crate) fn open(&self) {
        std::fs::remove_file(self.0.path().join("shut")).unwrap();
    }

    /// How many runs have come to the gate.
    pub(crate) fn runs(&self) -> usize {
        let runs = std::fs::read_to_string(self.0.path().join("runs"));
        runs.unwrap().lines().count()
    }

    pub(crate) async fn reached(&self, runs: usize) {
        eventually("a scan comes to the gate", async || self.runs() >= runs).await;
    }
}

impl Worker {
    pub(crate) fn signal(&self, name: &str) {
        let (mut kill, id) = (Command::new("sh"), self.0.id().to_string());
        let sent = kill.args(["-c", "kill -s $0 $1", name, &id]).status();
        assert!(sent.unwrap().success());
    }

    /// Waits for it to end, and says whether it did so in good order.
    pub(crate) async fn ends_well(&mut self) -> bool {
        eventually("a worker ends", async || {
            self.0.try_wait().unwrap().is_some()
        })
        .await;
        self.0.wait().unwrap().success()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
