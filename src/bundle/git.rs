//! Asks git which files a checkout has, in a way that its configuration cannot turn into running
//! a program.
//!
//! Only commands that read the index, the objects, the refs and the configuration are used. `status` and
//! `diff` would run a repository's clean filters.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

/// A repository can make git wait for ever, by including a FIFO in its configuration.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A hook inherits these, and they would point every call at the hook's repository.
const LOCATING_VARIABLES: &[&str] = &[
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

const FOREIGN: &str = "its `.git` names a repository that does not name it back. For a worktree \
    that was moved, run `git worktree repair`; for a separate git folder, set `core.worktree` in it";

/// What git is to a folder.
pub(super) enum Checkout {
    None,
    Git(Git),
    /// There is a repository, but git cannot be asked about it, for this reason.
    Unusable(String),
}

/// Git, run in one folder of a checkout.
#[derive(Clone)]
pub(super) struct Git {
    folder: PathBuf,
    top: PathBuf,
    cancel: CancellationToken,
}

/// Paths relative to the folder. A nested repository or submodule is one of them.
pub(super) struct Files {
    pub(super) paths: Vec<(PathBuf, Standing)>,
    /// The folders that git could not open, relative to the top level.
    pub(crate) unreadable: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Untracked,
    Tracked,
    /// Tracked, and outside a sparse checkout.
    Sparse,
}

impl Checkout {
    /// The checkout that holds `folder`, which is canonical.
    pub(super) fn around(folder: &Path, cancel: &CancellationToken) -> Self {
        let Some(top) = folder.ancestors().find(|above| above.join(".git").exists()) else {
            return Self::None;
        };
        let git = Git {
            folder: folder.to_owned(),
            top: top.to_owned(),
            cancel: cancel.clone(),
        };
        match git.run(&["rev-parse", "--show-toplevel"]) {
            Ok((said, _)) => {
                let said = path_of(said.strip_suffix(b"\n").unwrap_or(&said));
                // `core.worktree` must not widen or move what is scanned.
                if dunce::canonicalize(said).is_ok_and(|said| said == top) {
                    match git.owns_its_repository() {
                        true => Self::Git(git),
                        false => Self::Unusable(FOREIGN.to_owned()),
                    }
                } else {
                    Self::Unusable("the repository's work tree is set to another folder".to_owned())
                }
            }
            Err(why) if top != folder && why.contains("not a git repository") => Self::None,
            Err(why) => Self::Unusable(why),
        }
    }
}

impl Git {
    pub(super) fn top(&self) -> &Path {
        &self.top
    }

    /// Whether the repository is this checkout's. A `.git` that is a file or a link, or that holds
    /// a `commondir`, can name any other, whose content a scan would then show.
    fn owns_its_repository(&self) -> bool {
        let own = self.top.join(".git");
        if own.symlink_metadata().is_ok_and(|it| it.is_dir()) && !own.join("commondir").exists() {
            return true;
        }
        let real = |path: PathBuf| dunce::canonicalize(path).ok();
        let [folder, common] = ["--git-dir", "--git-common-dir"].map(|which| {
            let (said, _) = self.run(&["rev-parse", which]).ok()?;
            real(self.folder.join(path_of(said.trim_ascii_end())))
        });
        let Some((folder, common)) = folder.zip(common) else {
            return false;
        };
        if folder == common {
            // As in a submodule. That it is this folder has been checked.
            return folder.starts_with(&self.top)
                || self.ask(&["config", "--local", "core.worktree"]).is_some();
        }
        let back = folder.join("gitdir");
        let back = back.is_file().then(|| std::fs::read(back).ok()).flatten();
        let back = back.map(|it| folder.join(path_of(it.trim_ascii_end())));
        let back = back.and_then(|it| real(it.parent()?.to_owned()));
        folder.parent() == Some(&common.join("worktrees")) && back.as_ref() == Some(&self.top)
    }

    /// Whether `path` is the top level, or is or holds a file that git would list.
    pub(super) fn covers(&self, path: &Path) -> bool {
        let relative = Path::new(".").join(path.strip_prefix(&self.folder).unwrap_or(path));
        path == self.top
            || self
                .files(&relative)
                .is_ok_and(|files| !files.paths.is_empty())
    }

    /// The tracked files at or below `path`, and the untracked ones that are not ignored.
    pub(super) fn files(&self, path: &Path) -> Result<Files, String> {
        let args = [
            "ls-files",
            "-z",
            "-t",
            "--cached",
            "--others",
            "--exclude-standard",
            "--",
        ];
        let args: Vec<_> = args
            .iter()
            .map(OsStr::new)
            .chain([path.as_os_str()])
            .collect();
        let (listed, warnings) = self.run(&args)?;
        let unreadable = warnings.lines().filter_map(|line| {
            let rest = line.strip_prefix("warning: could not open directory '")?;
            Some(PathBuf::from(rest.rsplit_once("': ")?.0))
        });
        let entries = listed.split(|&byte| byte == 0);
        let paths = entries.filter_map(|entry| match entry {
            [b'?', b' ', path @ ..] => Some((path_of(path), Standing::Untracked)),
            [b'S', b' ', path @ ..] => Some((path_of(path), Standing::Sparse)),
            [_, b' ', path @ ..] => Some((path_of(path), Standing::Tracked)),
            _ => None,
        });
        Ok(Files {
            paths: paths.collect(),
            unreadable: unreadable.collect(),
        })
    }

    /// The index's entries below the folder, as `ls-files --stage` writes them.
    pub(super) fn staged(&self) -> Result<Vec<u8>, String> {
        let mut command = self.command();
        // `git commit -a` and `git commit PATH` show their hook an index of their own.
        if let Some(index) = std::env::var_os("GIT_INDEX_FILE").filter(|it| !it.is_empty()) {
            // Git gives it from the top level, whichever folder the hook has since changed to.
            let index = self.top.join(index);
            // Git would take a missing one for empty, and so nothing for staged.
            if !index.is_file()
                && self
                    .ask(&["rev-parse", "--verify", "--quiet", "HEAD"])
                    .is_some()
            {
                return Err(format!(
                    "GIT_INDEX_FILE names {}, which is no file",
                    index.display()
                ));
            }
            command.env("GIT_INDEX_FILE", index);
        }
        command.args(["ls-files", "-z", "--stage"]);
        Ok(self.finish(command, "")?.0)
    }

    /// The repository that is checked out at `path`, if no link leads there.
    pub(super) fn submodule(&self, path: &Path) -> Checkout {
        let folder = self.folder.join(path);
        let is_below = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let is_real = dunce::canonicalize(&folder).is_ok_and(|real| real == folder);
        match is_below && is_real && folder != self.folder && folder.join(".git").exists() {
            true => Checkout::around(&folder, &self.cancel),
            false => Checkout::None,
        }
    }

    /// The folder of the hooks, which linked worktrees share.
    pub(super) fn hooks(&self) -> Result<PathBuf, String> {
        let set = self.ask(&["config", "--path", "--get-all", "core.hooksPath"]);
        // The last value is the one that every call here is given.
        if let Some(folder) = set.unwrap_or_default().lines().nth_back(1) {
            return Ok(self.top.join(folder));
        }
        let (common, _) = self.run(&["rev-parse", "--git-common-dir"])?;
        Ok(self
            .folder
            .join(path_of(common.trim_ascii_end()))
            .join("hooks"))
    }

    /// What a command prints, if it succeeds.
    pub(super) fn ask(&self, args: &[&str]) -> Option<String> {
        let (answer, _) = self.run(args).ok()?;
        Some(String::from_utf8_lossy(&answer).trim().to_owned())
    }

    /// What a command prints when it is given `input`, or why it failed.
    pub(super) fn output(&self, args: &[&str], input: &str) -> Result<Vec<u8>, String> {
        let mut command = self.command();
        command.args(args);
        Ok(self.finish(command, input)?.0)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new("git");
        command
            .arg("-C")
            .arg(&self.folder)
            .args(["--no-pager", "--literal-pathspecs"])
            // An empty value is off in every version; before 2.36, `false` names a program.
            .args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"])
            .args([
                "-c",
                "core.untrackedCache=false",
                "-c",
                "safe.bareRepository=explicit",
            ])
            // A partial clone fetches missing objects, with a transport of its own choosing.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LC_ALL", "C")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// A command's stdout and stderr, or why it failed.
    fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<(Vec<u8>, String), String> {
        let mut command = self.command();
        command.args(args);
        self.finish(command, "")
    }

    fn finish(&self, mut command: Command, input: &str) -> Result<(Vec<u8>, String), String> {
        let mut child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "git is not installed".to_owned(),
            _ => format!("git cannot be started: {error}"),
        })?;
        if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
            let input = input.to_owned();
            thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let deadline = Instant::now() + TIME_LIMIT;
        let stdout = loop {
            match stdout.recv_timeout(Duration::from_millis(50)) {
                Ok(bytes) => break bytes,
                Err(_) if Instant::now() < deadline && !self.cancel.is_cancelled() => {}
                Err(_) => {
                    let _ = child.kill().and_then(|()| child.wait());
                    return Err(format!("git did not answer within {TIME_LIMIT:?}"));
                }
            }
        };
        let status = child.wait().map_err(|error| error.to_string())?;
        let stderr = String::from_utf8_lossy(&stderr.recv().unwrap_or_default()).into_owned();
        if status.success() {
            return Ok((stdout, stderr));
        }
        // The lines after the first hold the remedy, such as the command that trusts a folder.
        let said = stderr.trim_start_matches("fatal: ").split_whitespace();
        Err(format!(
            "git said: {}",
            said.take(60).collect::<Vec<_>>().join(" ")
        ))
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe?.read_to_end(&mut bytes).ok()?;
        sender.send(bytes).ok()
    });
    receiver
}

#[cfg(unix)]
pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
