//! The platform's private folder, and the locks by which processes that share it get along.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::credential::random_hex;

/// The folder `platform` in the data directory.
///
/// The data directory itself may be one that the user made for other things too, so its mode is
/// set only when it is created here.
#[derive(Clone)]
pub(crate) struct DataDir(PathBuf);

/// This process's sign of life: a file that it keeps locked. The system drops the lock with the
/// process however that ends, and, unlike a process id, a name is never used again.
pub(crate) struct Presence {
    pub(crate) name: String,
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub(crate) fn open(data_dir: &Path) -> io::Result<Self> {
        let this = Self(std::path::absolute(data_dir)?.join("platform"));
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(this.runners())?;
        builder.create(this.engine_caches())?;
        #[cfg(unix)]
        fs::set_permissions(&this.0, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(this)
    }

    /// Holds the address at which the embedded dashboard was last served.
    pub(crate) fn dashboard_address(&self) -> PathBuf {
        self.0.join("dashboard-address")
    }

    /// The database file, and whether it is still empty. SQLite gives its journal the same mode.
    pub(crate) fn database(&self) -> io::Result<(PathBuf, bool)> {
        let path = self.0.join("goosy.db");
        // An existing one is not opened: closing it would drop this process's SQLite locks.
        match private().create_new(true).open(&path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => Ok((path.clone(), fs::metadata(path)?.len() == 0)),
        }
    }

    /// Where the local copy of advisories with this name is kept.
    pub(crate) fn advisories(&self, name: &str) -> PathBuf {
        self.0.join(format!("advisories-{name}.db"))
    }

    /// Waits until no other process is migrating. The lock lasts as long as the file.
    pub(crate) fn lock_schema(&self) -> io::Result<File> {
        let file = private().create(true).open(self.0.join("schema.lock"))?;
        file.lock()?;
        Ok(file)
    }

    pub(crate) fn announce(&self) -> io::Result<Presence> {
        let name = random_hex::<12>();
        let path = self.runners().join(&name);
        let lock = private().create_new(true).open(&path)?;
        lock.lock()?;
        Ok(Presence {
            name,
            path,
            _lock: lock,
        })
    }

    /// Whether the process with this [`Presence`] name is certainly gone.
    pub(crate) fn is_gone(&self, name: &str) -> bool {
        match File::open(self.runners().join(name)) {
            Ok(file) => !matches!(
                file.try_lock_shared(),
                Err(TryLockError::WouldBlock | TryLockError::Error(_))
            ),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    /// Whether no process has swept within `interval`. If so, the caller is taken to do it now.
    pub(crate) fn take_sweep(&self, interval: Duration) -> io::Result<bool> {
        let path = self.0.join("swept");
        if age(&path).is_some_and(|age| age < interval) {
            return Ok(false);
        }
        let marker = private().create(true).open(path)?;
        marker.set_modified(SystemTime::now())?;
        Ok(true)
    }

    /// Removes what killed processes left behind.
    pub(crate) fn forget_the_dead(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.runners())? {
            let entry = entry?;
            // A new file is unlocked for a moment.
            let settled = age(&entry.path()).is_some_and(|age| age.as_secs() > 60);
            if settled && self.is_gone(&entry.file_name().to_string_lossy()) {
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok(())
    }

    pub(crate) fn engine_cache(&self, project_id: i64) -> PathBuf {
        self.engine_caches().join(project_id.to_string())
    }

    /// Removes the engines' caches that are at least this old, with any that were left half written.
    pub(crate) fn forget_engine_caches(&self, least_age: Duration) -> io::Result<()> {
        for entry in fs::read_dir(self.engine_caches())? {
            let path = entry?.path();
            if age(&path).unwrap_or_default() >= least_age {
                match fs::remove_file(path) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn engine_caches(&self) -> PathBuf {
        self.0.join("engine")
    }

    fn runners(&self) -> PathBuf {
        self.0.join("runners")
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn age(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
