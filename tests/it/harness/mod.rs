//! A user's machine in miniature: a home, a workspace, and the real binary to run in them.

mod authority;
mod dashboard;
mod host;
mod model;
mod network;
mod proof;
mod samples;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) use self::authority::{Authority, TOKEN_PREFIX, html};
pub(crate) use self::dashboard::{Dashboard, visit};
pub(crate) use self::host::{Host, Style};
pub(crate) use self::model::{API_KEY, Endpoint, said, verdict};
pub(crate) use self::network::{PASSWORD, Platform, RUNTIME, Stub, crypto, send};
pub(crate) use self::proof::{ECHO, TOUCH};
pub(crate) use self::samples::{INJECTION, secret};

/// After this, what a test waits for is taken never to come.
const PATIENCE: Duration = Duration::from_secs(120);

/// Scratch directories, and an environment that reaches nothing outside them.
pub(crate) struct Sandbox {
    _dir: TempDir,
    base: PathBuf,
    env: BTreeMap<String, OsString>,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let base = dunce::canonicalize(dir.path()).unwrap();
        for name in ["workspace", "home"] {
            fs::create_dir(base.join(name)).unwrap();
        }
        let sandbox = Self {
            _dir: dir,
            base: base.clone(),
            // Without these, Windows opens no socket and finds no program.
            env: BTreeMap::from_iter(["SystemRoot", "PATHEXT", "TEMP"].into_iter().filter_map(
                |name| {
                    Some((
                        name.to_owned(),
                        std::env::var_os(name).filter(|_| cfg!(windows))?,
                    ))
                },
            )),
        };
        let no_bus = format!("unix:path={}", base.join("no-bus").display());
        sandbox
            .with_env("PATH", std::env::var_os("PATH").unwrap())
            .with_env("HOME", base.join("home"))
            .with_env("USERPROFILE", base.join("home"))
            .with_env("APPDATA", base.join("home/AppData/Roaming"))
            .with_env("GOOSY_DATA_DIR", base.join("data"))
            .with_env("GOOSY_CONFIG", base.join("config/config.json"))
            .with_env("GOOSY_CREDENTIAL_STORE", "file")
            .with_env("GOOSY_OFFLINE", "1")
            .with_env("DBUS_SESSION_BUS_ADDRESS", no_bus)
            .with_env("GIT_CONFIG_NOSYSTEM", "1")
            .with_env("GIT_CEILING_DIRECTORIES", base.parent().unwrap())
    }

    /// Sets a variable for every later command. An empty `GOOSY_*` variable counts as unset.
    pub(crate) fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    /// The workspace, where commands run.
    pub(crate) fn root(&self) -> PathBuf {
        self.outside("workspace")
    }

    /// A path beside the workspace. `home`, `data` and `config` are taken.
    pub(crate) fn outside(&self, name: &str) -> PathBuf {
        self.base.join(name)
    }

    /// Writes a file of the workspace, and the folders above it.
    pub(crate) fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.root().join(path)).unwrap()
    }

    /// Gives `diff` to `git apply`, which must accept it.
    pub(crate) fn apply(&self, diff: &str) -> &Self {
        let file = self.outside("change.diff");
        fs::write(&file, diff).unwrap();
        self.git(&["apply", file.to_str().unwrap()]);
        self
    }

    /// Runs git in the workspace, which must succeed, and returns what it printed.
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = self.program("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        git.args([
            "-c",
            "init.defaultBranch=main",
            "-c",
            "maintenance.auto=false",
        ]);
        Run::of(git.args(args)).exits(0).stdout
    }

    /// Commits all that git does not ignore, making the repository if there is none.
    pub(crate) fn commit(&self) -> &Self {
        if !self.root().join(".git").exists() {
            self.git(&["init", "-q"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self
    }

    /// Checks out the local repository `origin` at `path`.
    pub(crate) fn add_submodule(&self, origin: &str, path: &str) {
        let allow = "protocol.file.allow=always";
        self.git(&["-c", allow, "submodule", "add", "-q", origin, path]);
    }

    /// Any program, in the workspace and the sandbox's environment.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).stdin(Stdio::null());
        command.env_clear().envs(&self.env);
        command
    }

    /// `goosy-mcp`, to adjust and then give to [`Run::of`].
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_goosy-mcp"));
        command.args(args);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Writes `code` as `app.py`, scans, and gives the first finding's id.
    #[track_caller]
    pub(crate) fn finding_in(&self, code: &str) -> String {
        let report = self
            .write("app.py", code)
            .report(&["--fail-on", "never"], 0);
        report["findings"][0]["id"].as_str().unwrap().to_owned()
    }

    /// The JSON report of a scan that must exit with `code`.
    #[track_caller]
    pub(crate) fn report(&self, args: &[&str], code: i32) -> Value {
        self.run(&[&["scan", "--format", "json"], args].concat())
            .exits(code)
            .json()
    }
}

/// The text at `pointer` in each item of a list.
#[track_caller]
pub(crate) fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items
        .map(|item| item.pointer(pointer).unwrap().as_str().unwrap())
        .collect()
}

/// Waits for something that another process brings about.
pub(crate) fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Every file below `folder`, with its bytes.
pub(crate) fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path));
        } else if let Ok(bytes) = fs::read(&path) {
            files.insert(path, bytes);
        }
    }
    files
}

/// A finished process. It displays whole, for assertion messages.
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            code,
            stdout,
            stderr,
        } = self;
        write!(
            f,
            "exit: {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}"
        )
    }
}
