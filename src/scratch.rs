//! Small JSON files of the data directory, which only the user can read.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Writes `file` whole. With a new one, those beside it that are a month old are deleted.
pub(crate) fn replace(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let is_new = !file.exists();
    draft(folder, value)?.persist(file)?;
    if is_new {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry
                .metadata()?
                .modified()?
                .elapsed()
                .is_ok_and(|age| age > LIFETIME)
            {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}

/// A value with a hash of it, so that a cache which is damaged and still parses is not believed.
#[derive(Serialize, Deserialize)]
struct Checked<'a> {
    sum: String,
    #[serde(borrow)]
    value: &'a RawValue,
}

/// As [`replace`], for [`read_checked`].
pub(crate) fn replace_checked(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let value = &serde_json::value::to_raw_value(value)?;
    let sum = blake3::hash(value.get().as_bytes()).to_string();
    replace(file, &Checked { sum, value })
}

/// None if the file is missing or damaged.
pub(crate) fn read_checked<T: DeserializeOwned>(file: &Path) -> Option<T> {
    let json = fs::read_to_string(file).ok()?;
    let Checked { sum, value } = serde_json::from_str(&json).ok()?;
    let is_whole = sum == blake3::hash(value.get().as_bytes()).to_string();
    is_whole.then(|| serde_json::from_str(value.get()).ok())?
}

/// `value` as JSON in a temporary file of `folder`. Only the user can read either.
pub(crate) fn draft(folder: &Path, value: &impl Serialize) -> io::Result<NamedTempFile> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    Ok(file)
}
