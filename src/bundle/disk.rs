//! Opens files below a directory handle without following any link, so that swapping a file or
//! a folder for a link in the middle of a scan leads nowhere.

use std::ffi::OsStr;
use std::fmt::Write;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path};
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use goosy_protocol::{Exclusion, RelPath};
use serde::{Deserialize, Serialize};

/// The coarsest timestamps in use, FAT's, tick this often.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// What changes whenever a file's content does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) size: u64,
    inode: u64,
    modified: Duration,
    /// Unlike `modified`, no program can set this back.
    changed: Duration,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map(|time| since_epoch(time.into_std()));
        let modified = modified.unwrap_or(Duration::MAX);
        #[cfg(unix)]
        let (inode, changed) = {
            use cap_std::fs::MetadataExt;
            let nanos = Duration::from_nanos(metadata.ctime_nsec().unsigned_abs());
            (
                metadata.ino(),
                Duration::from_secs(metadata.ctime().unsigned_abs()) + nanos,
            )
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified);
        Self {
            size: metadata.len(),
            inode,
            modified,
            changed,
        }
    }

    /// Whether any write after `time` is sure to give another stamp. One within the same tick of
    /// the file system's clock would not.
    pub(super) fn is_settled(&self, time: SystemTime) -> bool {
        self.modified.max(self.changed) < since_epoch(time).saturating_sub(CLOCK_TICK)
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
}

/// The folders down to the latest that was asked for, kept open since the next is mostly near it.
pub(super) struct Descent<'a> {
    root: &'a Dir,
    open: Vec<(&'a OsStr, Dir)>,
}

impl<'a> Descent<'a> {
    /// Deeper folders than this are not kept open.
    const KEPT: usize = 8;

    pub(crate) fn new(root: &'a Dir) -> Self {
        Self {
            root,
            open: Vec::new(),
        }
    }

    /// The folder that holds `path`.
    pub(super) fn parent_of(&mut self, path: &'a Path) -> io::Result<&Dir> {
        let names = || path.parent().into_iter().flatten();
        let kept = self.open.iter().take(Self::KEPT).zip(names());
        let shared = kept.take_while(|((open, _), name)| open == name).count();
        self.open.truncate(shared);
        for name in names().skip(shared) {
            let folder = self.innermost().open_dir_nofollow(name)?;
            self.open.truncate(Self::KEPT);
            self.open.push((name, folder));
        }
        Ok(self.innermost())
    }

    /// At most `limit` bytes of the regular file at `path`.
    pub(super) fn read(&mut self, path: &'a Path, limit: u64) -> io::Result<Vec<u8>> {
        let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
        let mut options = OpenOptions::new();
        // Opening a FIFO would otherwise wait for a writer.
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.parent_of(path)?.open_with(name, &options)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::with_capacity(metadata.len().min(limit).try_into().unwrap_or(0));
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn innermost(&self) -> &Dir {
        self.open.last().map_or(self.root, |(_, folder)| folder)
    }
}

/// As [`Descent::read`], for a single file.
pub(super) fn read(root: &Dir, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    Descent::new(root).read(path, limit)
}

/// Why a file that failed with `error` is left out.
pub(super) fn exclusion(error: &io::Error) -> Exclusion {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Exclusion::Deleted,
        _ => Exclusion::Unreadable,
    }
}

/// The name under which `path` travels. A byte that is not UTF-8 is spelled U+FFFD and two
/// hexadecimal digits, and so is U+FFFD itself, so that no two files share a name.
pub(super) fn rel_path(path: &Path) -> Option<RelPath> {
    let mut text = String::new();
    for part in path.components() {
        let Component::Normal(part) = part else {
            return None;
        };
        if !text.is_empty() {
            text.push('/');
        }
        for chunk in part.as_encoded_bytes().utf8_chunks() {
            text.push_str(
                &chunk
                    .valid()
                    .replace('\u{fffd}', "\u{fffd}EF\u{fffd}BF\u{fffd}BD"),
            );
            for byte in chunk.invalid() {
                write!(text, "\u{fffd}{byte:02X}").ok()?;
            }
        }
    }
    RelPath::new(text).ok()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_or_folder_swapped_for_a_link_is_not_read() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path| scratch.path().join(path);
        for folder in ["root/src", "root/.aws", "outside"] {
            std::fs::create_dir_all(at(folder)).unwrap();
            std::fs::write(at(folder).join("a.py"), folder).unwrap();
        }
        let root = Dir::open_ambient_dir(at("root"), cap_std::ambient_authority()).unwrap();
        let read = || read(&root, Path::new("src/a.py"), 100);
        assert_eq!(read().unwrap(), b"root/src");

        for target in ["../../outside/a.py", "../.aws/a.py"] {
            std::fs::remove_file(at("root/src/a.py")).unwrap();
            symlink(target, at("root/src/a.py")).unwrap();
            assert!(read().is_err(), "{target}");
        }
        for target in ["../outside", ".aws"] {
            std::fs::remove_dir_all(at("root/src")).unwrap();
            symlink(target, at("root/src")).unwrap();
            assert!(read().is_err(), "{target}");
        }
    }

    #[test]
    fn a_stamp_settles_only_after_the_clock_has_ticked() {
        let at = Duration::from_secs;
        let stamp = |modified, changed| Stamp {
            size: 1,
            inode: 1,
            modified: at(modified),
            changed: at(changed),
        };
        let now = SystemTime::UNIX_EPOCH + at(100);
        assert!(stamp(97, 97).is_settled(now));
        assert!(!stamp(99, 99).is_settled(now));
        assert!(!stamp(10, 99).is_settled(now));
        assert!(!stamp(500, 10).is_settled(now));
    }
}
