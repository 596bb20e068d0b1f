//! Rewrites someone else's file whole or not at all, keeping its mode, its links and the way that
//! its editor saved it.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use goosy_protocol::ApiError;
use tempfile::NamedTempFile;

/// A file's new text, not yet written.
pub(crate) struct Draft {
    /// With links resolved, so that a file kept in a dotfiles repository stays there.
    path: PathBuf,
    /// Absent where the file needs no change.
    text: Option<String>,
    pub(super) executable: bool,
}

impl Draft {
    /// Applies `edit` to the file at `path`, which is empty if missing and must be in `within`.
    pub(super) fn of(
        path: &Path,
        within: Option<&Path>,
        edit: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<Self, String> {
        let path =
            resolve(path).map_err(|error| format!("it is a link that leads nowhere ({error})"))?;
        if within.is_some_and(|folder| !path.starts_with(folder)) {
            return Err("a link leads from it out of the project".into());
        }
        let before = read(&path)?;
        let body = without_marks(&before);
        let mut after = edit(body)?;
        if body.contains("\r\n") && body.matches('\n').count() == body.matches("\r\n").count() {
            after = after.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        after.insert_str(0, &before[..before.len() - body.len()]);
        Ok(Self {
            text: (after != before).then_some(after),
            path,
            executable: false,
        })
    }

    /// Says whether the text changed.
    pub(crate) fn save(&self) -> Result<bool, ApiError> {
        let saved = || {
            if let Some(text) = &self.text {
                self.write(text)?;
            }
            #[cfg(unix)]
            if self.executable {
                use std::os::unix::fs::PermissionsExt;
                let mode = fs::metadata(&self.path)?.permissions().mode();
                fs::set_permissions(&self.path, fs::Permissions::from_mode(mode | 0o555))?;
            }
            Ok(self.text.is_some())
        };
        saved().map_err(|error: io::Error| super::refusal(&self.path, &error.to_string()))
    }

    fn write(&self, text: &str) -> io::Result<()> {
        let folder = self.path.parent().ok_or(ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        if let Ok(metadata) = fs::metadata(&self.path) {
            if metadata.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}

/// The text of a file, which is empty if missing.
pub(super) fn read(path: &Path) -> Result<String, String> {
    if path.exists() && !path.is_file() {
        return Err("it is not a regular file".into());
    }
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(error.to_string()),
    };
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        format!("it is not UTF-8 at line {line}, which its host needs too; save it as UTF-8")
    })
}

/// `text` after its byte order marks.
pub(super) fn without_marks(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The real path of a file that may not exist yet, nor its folders.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path
        .ancestors()
        .find(|above| above.symlink_metadata().is_ok());
    let existing = existing.ok_or(ErrorKind::NotFound)?;
    let mut real = dunce::canonicalize(existing)?;
    real.extend(path.strip_prefix(existing).into_iter().flatten());
    Ok(real)
}
