//! Reads a compressed tar that may be hostile. Nothing is extracted to a file system.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read};

use goosy_protocol::RelPath;
use tar::EntryType;

use crate::config::Limits;
use crate::error::{Error, Result};

/// An archive of a whole checkout also holds what is not scanned: `.git`, images, dependencies.
const BYTES_FACTOR: u64 = 4;
const ENTRIES_FACTOR: u64 = 10;
/// What may come between two entries' data. `tar` reads long names into memory unasked.
const HEADER_BYTES: u64 = 1 << 20;

/// An entry that is not a folder.
pub(super) enum Content<'a> {
    File {
        size: u64,
        data: &'a mut dyn Read,
    },
    /// A link, device, FIFO or sparse file.
    Other,
}

/// Shows `visit` each entry, under a path that is safe and that no earlier one had.
pub(super) fn walk(
    bundle: &[u8],
    limits: &Limits,
    mut visit: impl FnMut(RelPath, Content<'_>) -> Result<()>,
) -> Result<()> {
    let max_bytes = limits.max_total_bytes.saturating_mul(BYTES_FACTOR);
    let max_entries = limits.max_files.saturating_mul(ENTRIES_FACTOR);
    let meter = Meter {
        read: Cell::new(0),
        allowed: Cell::new(HEADER_BYTES),
    };
    let mut archive = tar::Archive::new(Metered(decompress(bundle)?, &meter));
    let mut seen = HashSet::new();
    for (entry, count) in archive.entries().map_err(damaged)?.zip(1..) {
        let mut entry = entry.map_err(damaged)?;
        // Judged by its header, a bomb is refused before any of it is unpacked.
        let end = meter.read.get().saturating_add(entry.size());
        if end > max_bytes || count > max_entries {
            return Err(Error::too_large(format!(
                "the bundle unpacks to more than {max_bytes} bytes or {max_entries} entries; leave .git and dependencies out of it"
            )));
        }
        meter.allowed.set(end.saturating_add(HEADER_BYTES));
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut name = name.trim_start_matches("./");
        if kind.is_dir() {
            name = name.strip_suffix('/').unwrap_or(name);
            if matches!(name, "" | ".") {
                continue;
            }
        }
        let path =
            RelPath::new(name).map_err(|why| Error::invalid(format!("in the bundle, {why}")))?;
        if kind.is_dir() {
            continue;
        }
        if !seen.insert(blake3::hash(name.as_bytes())) {
            return Err(Error::invalid(format!("the bundle holds {name:?} twice")));
        }
        let content = match kind {
            EntryType::Regular | EntryType::Continuous => Content::File {
                size: entry.size(),
                data: &mut entry,
            },
            _ => Content::Other,
        };
        visit(path, content)?;
    }
    // The compressor's checksum comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(())
}

pub(super) fn read(data: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    data.read_to_end(&mut bytes).map_err(damaged)?;
    Ok(bytes)
}

pub(super) fn not_a_file(path: &RelPath) -> Error {
    Error::invalid(format!(
        "{:?} in the bundle is a link or a special file; a bundle holds only plain files, so leave it out",
        path.as_str()
    ))
}

fn decompress(bundle: &[u8]) -> Result<Box<dyn Read + '_>> {
    match bundle {
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Ok(Box::new(zstd::Decoder::with_buffer(bundle)?)),
        [0x1f, 0x8b, ..] => Ok(Box::new(flate2::bufread::GzDecoder::new(bundle))),
        _ => Err(Error::invalid(
            "the bundle must be a tar archive compressed with zstd or gzip",
        )),
    }
}

fn damaged(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::FileTooLarge => Error::too_large(format!(
            "the bundle has more than {HEADER_BYTES} bytes of headers or padding in one place"
        )),
        // The library's words may quote the archive's bytes, which nothing has masked.
        _ => Error::invalid("the bundle is cut short, damaged or not a tar archive; make it again"),
    }
}

/// Counts unpacked bytes.
struct Meter {
    read: Cell<u64>,
    allowed: Cell<u64>,
}

struct Metered<'a>(Box<dyn Read + 'a>, &'a Meter);

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(source, meter) = self;
        let count = source.read(buffer)?;
        meter.read.set(meter.read.get() + count as u64);
        if meter.read.get() > meter.allowed.get() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(count)
    }
}
