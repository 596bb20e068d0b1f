//! Runs the program that is measured.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::Value;

/// The path of a `goosy-mcp`.
pub(crate) struct Program(pub(crate) PathBuf);

impl Program {
    pub(crate) fn command(&self, project: &Path, data: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command
            .current_dir(project)
            .env("GOOSY_DATA_DIR", data)
            .env("GOOSY_CONFIG", data.join("config.json"));
        command.envs([
            ("GOOSY_OFFLINE", "1"),
            ("GOOSY_MAX_FILES", "1000000"),
            ("GOOSY_MAX_TOTAL_BYTES", "2000000000"),
        ]);
        command
            .env_remove("GOOSY_API_BASE")
            .env_remove("GOOSY_TOKEN");
        command
    }

    /// Starts a scan, whose report goes to a file beside `data`.
    pub(crate) fn scan(&self, project: &Path, data: &Path) -> Child {
        let args = [
            "scan",
            "--kinds",
            "code,secret",
            "--format",
            "json",
            "--fail-on",
            "never",
            "--allow-incomplete",
        ];
        self.command(project, data)
            .args(args)
            .stdout(fs::File::create(data.with_extension("json")).unwrap())
            .spawn()
            .unwrap()
    }
}

/// Of the latest scan with this data folder.
pub(crate) fn report(data: &Path) -> Value {
    serde_json::from_slice(&fs::read(data.with_extension("json")).unwrap()).unwrap()
}

pub(crate) fn finish(mut scan: Child) {
    assert!(scan.wait().unwrap().success(), "the scan failed");
}

/// The sum of the peaks of a process and its children, which only Linux tells.
pub(crate) fn peak_megabytes(mut scan: Child) -> f64 {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let mut peaks = HashMap::new();
    while scan.try_wait().unwrap().is_none() {
        let threads = fs::read_dir(format!("/proc/{}/task", scan.id()))
            .into_iter()
            .flatten()
            .flatten();
        let children: String = threads
            .map(|thread| read(format!("{}/children", thread.path().display())))
            .collect();
        for process in format!("{} {children}", scan.id()).split_whitespace() {
            let status = read(format!("/proc/{process}/status"));
            let kib = status
                .split_once("VmHWM:")
                .and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<f64>().ok());
            peaks.extend(kib.map(|kib| (process.to_owned(), kib)));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    finish(scan);
    peaks.values().sum::<f64>() * 1024.0 / 1e6
}
