//! Streams masked texts as tar and zstd. No byte goes from the disk to the archive unmasked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use cap_std::fs::Dir;
use goosy_protocol::{ApiError, BASE_FOLDER, ErrorCode, FileEntry, RelPath};

use super::disk::Descent;
use super::inspect::{self, Content};
use super::{Bundle, Source, Workspace};

/// Higher levels take longer than they save on a fast link, or in the same process.
const COMPRESSION_LEVEL: i32 = 1;

impl Bundle {
    /// Writes one file for each of the `needed` hashes. Hashes that are not in the manifest are
    /// passed over.
    pub(crate) fn write_archive(&self, needed: &[String], out: impl Write) -> Result<(), ApiError> {
        let mut needed: HashSet<_> = needed.iter().collect();
        self.write(|file| needed.remove(&file.blake3), out)
    }

    /// Writes every file of the manifest.
    pub(crate) fn write_whole_archive(&self, out: impl Write) -> Result<(), ApiError> {
        self.write(|_| true, out)
    }

    /// The masked texts of the `wanted` files, less any that has changed since.
    pub(crate) fn masked_texts(
        &self,
        wanted: impl Fn(&RelPath) -> bool,
    ) -> impl Iterator<Item = (&RelPath, Cow<'_, str>)> {
        let root = self.workspace.as_ref().and_then(|it| it.handle().ok());
        let files = self.manifest.files.iter().zip(&self.sources);
        files
            .filter(move |(file, _)| wanted(&file.path))
            .filter_map(move |(file, source)| {
                Some((&file.path, text_of(file, source, root.as_ref())?))
            })
    }

    fn write(
        &self,
        mut wanted: impl FnMut(&FileEntry) -> bool,
        out: impl Write,
    ) -> Result<(), ApiError> {
        let failed = |error: io::Error| {
            ApiError::new(
                ErrorCode::Internal,
                format!("cannot write the bundle: {error}"),
            )
        };
        let root = self.workspace.as_ref().map(Workspace::handle).transpose()?;
        let mut tar =
            tar::Builder::new(zstd::Encoder::new(out, COMPRESSION_LEVEL).map_err(failed)?);
        let own = self.manifest.files.iter().map(|file| ("", file));
        let base = self
            .manifest
            .base_files()
            .iter()
            .map(|file| (BASE_FOLDER, file));
        let files = own.chain(base).zip(&self.sources);
        for ((folder, file), source) in files.filter(|((_, file), _)| wanted(file)) {
            let text = text_of(file, source, root.as_ref()).ok_or_else(|| {
                let message = format!(
                    "{} changed while it was being scanned; scan again",
                    file.path
                );
                ApiError::new(ErrorCode::Unavailable, message)
            })?;
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(file.size);
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            tar.append_data(
                &mut header,
                format!("{folder}{}", file.path),
                text.as_bytes(),
            )
            .map_err(failed)?;
        }
        let out = tar.into_inner().and_then(zstd::Encoder::finish);
        out.and_then(|mut out| out.flush()).map_err(failed)
    }
}

/// The masked text of `file`, unless it is no longer what the manifest says.
pub(super) fn text_of<'a>(
    file: &FileEntry,
    source: &'a Source,
    root: Option<&Dir>,
) -> Option<Cow<'a, str>> {
    match source {
        Source::Masked(text) => Some(text.into()),
        Source::Unread(origin) => {
            // Decoding may make a character of three bytes from one.
            let limit = origin.size().saturating_mul(4).saturating_add(4);
            let content = origin.read(&mut Descent::new(root?), limit).ok()?;
            let (inspection, text) = inspect::bytes(&file.path, &content, limit, None);
            let blake3 = file.blake3.clone();
            text.filter(|_| inspection.content == Content::Text { blake3 })
                .map(Cow::Owned)
        }
    }
}
