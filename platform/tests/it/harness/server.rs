//! The real program, serving on a free loopback port.

use std::path::PathBuf;
use std::process::Child;

use super::{Client, Home, eventually};

/// Dropping it kills the process, as a power cut would.
pub(crate) struct Server {
    pub(crate) process: Child,
    pub(crate) base: String,
    log: PathBuf,
}

impl Server {
    pub(crate) async fn start(home: &Home, args: &[&str]) -> Self {
        Self::of(home.program(), home, args).await
    }

    pub(crate) async fn of(mut command: std::process::Command, home: &Home, args: &[&str]) -> Self {
        let (file, log) = tempfile::NamedTempFile::new_in(home.path())
            .unwrap()
            .keep()
            .unwrap();
        command.args(["serve", "--listen", "127.0.0.1:0", "--log-level", "debug"]);
        let mut server = Self {
            process: command.args(args).stderr(file).spawn().unwrap(),
            base: String::new(),
            log,
        };
        eventually("the server listens", async || {
            let log = server.log();
            assert_eq!(server.process.try_wait().unwrap(), None, "{log}");
            let address = log
                .split_once("listening on ")
                .and_then(|(_, rest)| rest.split_once('\n'));
            address
                .map(|(base, _)| server.base = base.to_owned())
                .is_some()
        })
        .await;
        server
    }

    pub(crate) fn client(&self) -> Client {
        Client::http(&self.base)
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
