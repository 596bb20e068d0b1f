//! What client and platform must agree on about how a file is read.

pub mod adoption;
mod commands;
mod configuration;
pub mod conventions;
mod language;
mod mentions;
pub mod notebook;
mod private;
pub mod started;

use std::borrow::Cow;

pub use self::configuration::Configuration;
pub use self::language::{Language, Script};
pub use self::mentions::{Mention, mentions};
pub use self::private::{REGISTRY_SETTINGS, private_scopes};
use crate::RelPath;

/// The line that opens a Python script's metadata.
pub const INLINE_METADATA: &str = "# /// script";
/// A file too large to send is still searched for secrets, up to this size.
pub const MAX_SEARCHED_BYTES: u64 = 32 << 20;
/// Files that are only listed may come to this many times the limits on those that are uploaded.
pub const LISTED_FACTOR: u64 = 10;
/// A lockfile may be this many times as large as another file.
const LOCKFILE_FACTOR: u64 = 16;

/// The most bytes that the file at `path` may have, where `limit` is that of most files.
pub fn size_limit(path: &RelPath, limit: u64) -> u64 {
    let name = path.file_name();
    let is_lockfile = [".lock", "-lock.json", "-lock.yaml", "-shrinkwrap.json"]
        .iter()
        .any(|end| name.ends_with(end))
        || name.contains("pylock")
        || name == "go.sum";
    limit.saturating_mul(if is_lockfile { LOCKFILE_FACTOR } else { 1 })
}

/// Where lines end in a bare CR, `text` with LF in its place. No byte moves.
pub fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    let returns = text.matches('\r').count();
    if returns == 0 || returns - text.matches("\r\n").count() <= text.matches('\n').count() {
        return text;
    }
    let lines = text.split("\r\n").map(|part| part.replace('\r', "\n"));
    Vec::from_iter(lines).join("\r\n").into()
}

/// Whether `text` only stands for a file that Git LFS keeps.
pub fn is_lfs_pointer(text: &str) -> bool {
    text.len() < 1024 && text.starts_with("version https://git-lfs.github.com/spec/")
}

/// Whether `text` is a Python script that lists its own dependencies, as PEP 723 has it.
pub fn has_inline_metadata(path: &RelPath, text: &str) -> bool {
    let is_python = Language::of(path) == Some(Language::Python)
        || Script::of(path, text) == Some(Script::Python);
    is_python
        && text.contains(INLINE_METADATA)
        && text.lines().any(|line| line.trim_end() == INLINE_METADATA)
}
