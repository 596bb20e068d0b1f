//! The file in which an engine leaves what it knows of a project, for the next process.
//!
//! Only the build that wrote it reads it, and only whole: losing it costs time and nothing else.
//! It holds masked code, so it goes when the project does.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write as _};
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{env, fs, thread};

use goosy_engine::Engine;
use tempfile::NamedTempFile;

/// After this come parts, each after its length: the texts, an empty part, and what the engine
/// saved. Last is a checksum of them.
const HEADER: &[u8] = b"goosy engine cache 1\n";

/// By hash.
pub(super) type Texts = HashMap<String, Arc<str>>;

pub(super) fn load(path: &Path) -> Option<(Engine, Texts)> {
    let mut hasher = hasher().ok()?;
    let bytes = fs::read(path).ok()?;
    let (mut rest, sum) = bytes.strip_prefix(HEADER)?.split_last_chunk()?;
    if hasher.update(rest).finalize() != *sum {
        return None;
    }
    let mut parts = std::iter::from_fn(|| {
        let (length, after) = rest.split_first_chunk()?;
        let part;
        (part, rest) = after.split_at_checked(u64::from_le_bytes(*length) as usize)?;
        Some(part)
    });
    let texts = parts
        .by_ref()
        .take_while(|part| !part.is_empty())
        .map(|part| {
            let (hash, text) = str::from_utf8(part).ok()?.split_once(' ')?;
            Some((hash.into(), text.into()))
        });
    let texts = texts.collect::<Option<_>>()?;
    Some((Engine::load(&Vec::from_iter(parts))?, texts))
}

/// Made before an analysis: deleting the project meanwhile removes it, and then nothing is saved.
pub(super) fn draft(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(path.parent().unwrap_or(path))
}

pub(super) fn save(
    path: &Path,
    mut file: NamedTempFile,
    engine: &Engine,
    texts: &[(&String, &Arc<str>)],
) -> io::Result<()> {
    let mut hasher = hasher()?;
    file.write_all(HEADER)?;
    // BLAKE3 is fast only on large pieces.
    let mut out = BufWriter::with_capacity(1 << 18, Summed(&mut file, &mut hasher));
    let mut write = |pieces: &[&[u8]]| {
        let length: usize = pieces.iter().map(|piece| piece.len()).sum();
        out.write_all(&(length as u64).to_le_bytes())?;
        pieces.iter().try_for_each(|piece| out.write_all(piece))
    };
    let (written, parts) = thread::scope(|scope| {
        let parts = scope.spawn(|| engine.save());
        let text =
            |(hash, text): &(&String, &Arc<str>)| write(&[hash.as_bytes(), b" ", text.as_bytes()]);
        (texts.iter().try_for_each(text), parts.join())
    });
    written?;
    write(&[])?;
    let parts = parts.map_err(|_| io::Error::other("the engine could not save"))?;
    parts.iter().try_for_each(|part| write(&[part]))?;
    out.flush()?;
    drop(out);
    file.write_all(hasher.finalize().as_bytes())?;
    file.persist(path)?;
    Ok(())
}

struct Summed<'a>(&'a mut NamedTempFile, &'a mut blake3::Hasher);

impl io::Write for Summed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The checksum covers the build too.
fn hasher() -> io::Result<blake3::Hasher> {
    // Asked once, at the first load, since the program may be replaced while it runs.
    static BUILD: LazyLock<Option<String>> =
        LazyLock::new(|| goosy_protocol::build_id(&env::current_exe().ok()?).ok());
    let build = BUILD.as_ref().ok_or(io::ErrorKind::NotFound)?;
    Ok(blake3::Hasher::new_keyed(
        blake3::hash(build.as_bytes()).as_bytes(),
    ))
}
