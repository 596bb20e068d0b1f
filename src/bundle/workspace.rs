//! The folder that may be read, and the only way to name something in it.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use cap_std::fs::Dir;
use goosy_protocol::{ApiError, ErrorCode, RelPath, Stream, Target};
use tokio_util::sync::CancellationToken;

use super::git::{Checkout, Git};
use super::{disk, identity, invalid, revision};

/// Folders that hold a machine's files or its users', and never one project's.
const SYSTEM_FOLDERS: &[&str] = &[
    "/Users", "/bin", "/dev", "/etc", "/home", "/proc", "/sys", "/usr", "/usr/bin", "/var",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Workspace {
    /// Canonical.
    root: PathBuf,
    /// Set where the workspace is one file, whose neighbours are not to be read.
    only: Option<RelPath>,
}

impl Workspace {
    /// The workspace whose root is the folder `root`.
    pub(crate) fn open(root: impl AsRef<Path>) -> Result<Self, ApiError> {
        let root = resolve(root.as_ref())?;
        if !root.is_dir() {
            let root = root.display();
            return Err(invalid(format!(
                "the workspace root {root} is not a folder"
            )));
        }
        match why_no_project(&root) {
            None => Ok(Self { root, only: None }),
            Some(why) => Err(invalid(format!(
                "{} is {why}, not a project; name the project's folder with --root or GOOSY_WORKSPACE_ROOT, or start in it",
                root.display()
            ))),
        }
    }

    /// The workspace of `scan PATH`, and PATH within it: the git checkout around PATH, or PATH
    /// alone where there is none or git ignores PATH.
    pub(crate) fn around(path: impl AsRef<Path>) -> Result<(Self, Target), ApiError> {
        let path = resolve(path.as_ref())?;
        let folder = path.parent().filter(|_| !path.is_dir()).unwrap_or(&path);
        let workspace = match Checkout::around(folder, &CancellationToken::new()) {
            Checkout::Git(git) if why_no_project(git.top()).is_none() && git.covers(&path) => {
                Self::open(git.top())?
            }
            _ if path.is_dir() => Self::open(&path)?,
            _ => Self {
                root: folder.to_owned(),
                only: path
                    .file_name()
                    .and_then(|name| disk::rel_path(name.as_ref())),
            },
        };
        let target = workspace.locate(&path)?;
        Ok((workspace, target))
    }

    /// The workspace and target of a command's `[PATH]` and `--root`.
    pub(crate) fn for_command(
        path: Option<&Path>,
        root: Option<&Path>,
    ) -> Result<(Self, Target), ApiError> {
        let Some(root) = root else {
            return Self::around(path.unwrap_or(Path::new(".")));
        };
        let workspace = Self::open(root)?;
        let target = match path {
            Some(path) => workspace.locate(&resolve(path)?)?,
            None => Target::Workspace,
        };
        Ok((workspace, target))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// What `path` names: relative to the root, or absolute and inside it. Whether something
    /// exists outside the workspace makes no difference to the answer.
    pub(crate) fn confine(&self, path: &str) -> Result<Target, ApiError> {
        if path.contains('\0') {
            return Err(invalid("the path holds a NUL character; remove it"));
        }
        if Path::new(path).starts_with("~") {
            return Err(self.outside(path.as_ref()));
        }
        self.locate(path.as_ref())
    }

    /// The project (`project`, if given) and the stream that scans of this workspace belong to.
    pub(crate) fn identity(&self, project: Option<&str>) -> (String, Stream) {
        let checkout = Checkout::around(&self.root, &CancellationToken::new());
        identity::of(self, &checkout, project)
    }

    /// The folder in which git looks for this checkout's hooks.
    pub(crate) fn git_hooks(&self) -> Result<PathBuf, ApiError> {
        let git = self.git("git's hook", &CancellationToken::new())?;
        git.hooks().map_err(invalid)
    }

    /// The commit that is checked out, or that was at an earlier `time`. None before the first.
    pub(crate) fn head(&self, time: Option<SystemTime>) -> Option<String> {
        let git = self.git("a hook", &CancellationToken::new()).ok()?;
        let earlier = time.and_then(|time| revision::head_at(&git, time));
        earlier.or_else(|| revision::head(&git))
    }

    /// Git in this workspace, without which `what` cannot be.
    pub(super) fn git(&self, what: &str, cancel: &CancellationToken) -> Result<Git, ApiError> {
        let root = self.root.display();
        let why = match Checkout::around(&self.root, cancel) {
            Checkout::Git(git) if self.only.is_none() && git.covers(&self.root) => return Ok(git),
            Checkout::Git(_) => {
                format!("git ignores this part of {root}; name a path that it tracks")
            }
            Checkout::None => format!("{root} is not in one; run `git init` there, and commit"),
            Checkout::Unusable(why) => format!("git cannot be asked about {root}: {why}"),
        };
        Err(invalid(format!("{what} needs a git repository, and {why}")))
    }

    pub(super) fn only(&self) -> Option<&RelPath> {
        self.only.as_ref()
    }

    /// A handle that no path can lead out of. It is opened anew for each use, since a server
    /// outlives a folder that is deleted and cloned again.
    pub(super) fn handle(&self) -> Result<Dir, ApiError> {
        if resolve(&self.root)? != self.root {
            return Err(self.outside(&self.root));
        }
        Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())
            .map_err(|error| cannot_open(&self.root, &error))
    }

    fn locate(&self, path: &Path) -> Result<Target, ApiError> {
        let relative = match path.strip_prefix(&self.root) {
            Ok(relative) => relative.to_owned(),
            Err(_) if path.is_relative() => path.to_owned(),
            // The root may have a second spelling, as /tmp has on macOS.
            Err(_) => path
                .ancestors()
                .filter(|above| dunce::canonicalize(above).is_ok_and(|real| real == self.root))
                .last()
                .and_then(|root| Some(path.strip_prefix(root).ok()?.to_owned()))
                .ok_or_else(|| self.outside(path))?,
        };
        let depth = relative
            .components()
            .try_fold(0_usize, |depth, part| match part {
                Component::Normal(_) => Some(depth + 1),
                Component::CurDir => Some(depth),
                Component::ParentDir => depth.checked_sub(1),
                Component::RootDir | Component::Prefix(_) => None,
            });
        depth.ok_or_else(|| self.outside(path))?;

        let real = self.handle()?.canonicalize(Path::new(".").join(relative));
        let real = real.map_err(|error| match error.raw_os_error() {
            // This is how cap-std reports a link that leads out.
            None if error.kind() == ErrorKind::PermissionDenied => self.outside(path),
            _ => cannot_open(&self.root.join(path), &error),
        })?;
        if real.iter().any(|part| part == ".git") {
            let path = path.display();
            return Err(invalid(format!(
                "{path} is git's own data; name a file or folder of the project"
            )));
        }
        if real.components().all(|part| part == Component::CurDir) {
            return Ok(Target::Workspace);
        }
        let real = disk::rel_path(&real).ok_or_else(|| invalid("the path is too long"))?;
        Ok(Target::Path(real))
    }

    fn outside(&self, path: &Path) -> ApiError {
        let message = format!(
            "{} leads outside the workspace {}; name a path inside it, or choose another workspace with --root",
            path.display(),
            self.root.display()
        );
        ApiError::new(ErrorCode::PathOutsideWorkspace, message)
    }
}

fn resolve(path: &Path) -> Result<PathBuf, ApiError> {
    dunce::canonicalize(path).map_err(|error| cannot_open(path, &error))
}

fn cannot_open(path: &Path, error: &io::Error) -> ApiError {
    let path = path.display();
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => ApiError::new(
            ErrorCode::NotFound,
            format!("{path} does not exist; check its spelling"),
        ),
        _ => invalid(format!("cannot open {path}: {error}")),
    }
}

fn why_no_project(root: &Path) -> Option<&'static str> {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    if root.parent().is_none() {
        Some("the root of the file system")
    } else if home.as_deref() == Some(root) {
        Some("the home directory")
    } else {
        let mut folders = SYSTEM_FOLDERS.iter();
        folders
            .any(|folder| root == Path::new(folder))
            .then_some("a system folder")
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use proptest::prelude::*;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;

    const PARTS: &[&str] = &[
        "..",
        "..",
        ".",
        "",
        "src",
        "a.py",
        "work",
        "work-twin",
        "up",
        "out",
        "in",
        "loop",
        "~",
    ];

    /// The operating system's own answer is the oracle.
    #[test]
    fn a_path_is_accepted_only_as_what_it_really_names_and_only_inside() {
        let base = tempfile::tempdir().unwrap();
        let base = base.path().canonicalize().unwrap();
        let root = base.join("work");
        for folder in [root.join("src"), base.join("work-twin/src")] {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("a.py"), "").unwrap();
            let twin = base.join("work-twin");
            let links = [("up", ".."), ("in", "../src"), ("loop", "loop")];
            for (name, target) in links.into_iter().chain(twin.to_str().map(|it| ("out", it))) {
                std::os::unix::fs::symlink(target, folder.join(name)).unwrap();
            }
        }
        let workspace = Workspace::open(&root).unwrap();
        let (base, inside) = (
            format!("{}/", base.display()),
            format!("{}/", root.display()),
        );
        let start = prop::sample::select(vec![String::new(), "src/".into(), base, inside]);
        let parts = prop::collection::vec(prop::sample::select(PARTS), 1..6);
        let mut runner = TestRunner::new(ProptestConfig {
            cases: 5000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        });
        let accepted = std::cell::Cell::new(0);
        let checked = runner.run(&(start, parts), |(start, parts)| {
            let path = start + &parts.join("/");
            let named = match workspace.confine(&path) {
                Ok(Target::Path(path)) => root.join(path.as_str()),
                Ok(_) => root.clone(),
                Err(_) => return Ok(()),
            };
            accepted.set(accepted.get() + 1);
            let plain = PathBuf::from_iter(root.join(&path).components());
            prop_assert_eq!(plain.canonicalize().ok(), Some(named));
            Ok(())
        });
        checked.unwrap();
        assert!(accepted.get() > 200, "{accepted:?}");
    }
}
