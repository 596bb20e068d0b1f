//! Reads files, in parallel, into what the manifest says of them: a hash, and the secrets.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use cap_std::fs::Dir;
use goosy_protocol::{ApiError, Exclusion, Progress, RelPath, SecretRecord};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cache::StatCache;
use super::digest::DigestKey;
use super::disk::Descent;
use super::selection::{MAX_SEARCHED_BYTES, Selected};
use super::{BundleOptions, Workspace, check_cancelled, disk};

/// How much masked text is kept for the archive. The rest is read again if it is asked for.
const KEPT_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Inspection {
    pub(super) content: Content,
    /// Of the masked text, or of the file where it is left out.
    pub(super) size: u64,
    pub(super) secrets: Vec<SecretRecord>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Content {
    Text { blake3: String },
    LeftOut(Exclusion),
}

/// Inspects each of `files`, and gives its masked text where that is at hand. Each `side` of a
/// workspace, such as its work tree, has a cache of its own.
pub(super) fn all<'a>(
    workspace: &Workspace,
    root: &'a Dir,
    files: &'a [Selected],
    side: &str,
    options: &BundleOptions,
) -> Result<Vec<(Inspection, Option<String>)>, ApiError> {
    let started = SystemTime::now();
    let key = DigestKey::load(&options.data_dir);
    let cache = StatCache::load(workspace, side, options, key.as_ref());
    let max_bytes = options.limits.max_file_bytes;
    let (done, kept) = (AtomicU32::new(0), AtomicU64::new(0));
    let total = files.len().try_into().unwrap_or(u32::MAX);

    let read = |descent: &mut Descent<'a>, file: &'a Selected| {
        let limit = max_bytes.saturating_add(1).max(MAX_SEARCHED_BYTES);
        match file.origin.read(descent, limit) {
            Ok(content) => bytes(&file.path, &content, max_bytes, key.as_ref()),
            Err(error) => (
                left_out(disk::exclusion(&error), file.origin.size(), Vec::new()),
                None,
            ),
        }
    };
    let inspections = files.par_iter().map_init(
        || Descent::new(root),
        |descent, file| {
            check_cancelled(&options.cancel)?;
            let cached = cache.get(file).map(|inspection| (inspection.clone(), None));
            let (inspection, text) = cached.unwrap_or_else(|| read(descent, file));
            // A file that is being edited may differ by the time that it is asked for.
            let text = text.filter(|text| {
                kept.fetch_add(text.len() as u64, Relaxed) < KEPT_BYTES
                    || !file.origin.is_settled(started)
            });
            if let Some(report) = &options.progress {
                report(Progress {
                    done: done.fetch_add(1, Relaxed) + 1,
                    total,
                });
            }
            Ok((inspection, text))
        },
    );
    let inspections = inspections.collect::<Result<Vec<_>, ApiError>>()?;

    let results = files
        .iter()
        .zip(inspections.iter().map(|(inspection, _)| inspection));
    cache.save(results.filter(|(file, inspection)| {
        let failed = matches!(
            inspection.content,
            Content::LeftOut(Exclusion::Unreadable | Exclusion::Deleted)
        );
        file.origin.is_settled(started) && !failed
    }));
    Ok(inspections)
}

/// Inspects one file's content, and gives its masked text if it may be sent.
pub(super) fn bytes(
    path: &RelPath,
    content: &[u8],
    max_bytes: u64,
    key: Option<&DigestKey>,
) -> (Inspection, Option<String>) {
    let size = content.len() as u64;
    let withheld = goosy_secrets::is_credential_file(path).then_some(Exclusion::CredentialFile);
    let text = decode(content);
    if text.contains('\0') {
        return (
            left_out(withheld.unwrap_or(Exclusion::Binary), size, Vec::new()),
            None,
        );
    }
    let redacted = goosy_secrets::redact(path, &text);
    let secrets = redacted.secrets.into_iter().map(|secret| SecretRecord {
        digest: key.map(|key| key.digest(&text[secret.range])),
        ..secret.record
    });
    let secrets = secrets.collect();
    let masked_size = redacted.text.len() as u64;
    let too_large = (size.max(masked_size) > max_bytes).then_some(Exclusion::TooLarge);
    if let Some(reason) = withheld.or(too_large) {
        return (left_out(reason, size, secrets), None);
    }
    let blake3 = blake3::hash(redacted.text.as_bytes()).to_hex().to_string();
    let inspection = Inspection {
        content: Content::Text { blake3 },
        size: masked_size,
        secrets,
    };
    (inspection, Some(redacted.text.into_owned()))
}

/// UTF-8, unless a byte order mark says UTF-16.
pub(super) fn decode(content: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(content).0
}

fn left_out(reason: Exclusion, size: u64, secrets: Vec<SecretRecord>) -> Inspection {
    Inspection {
        content: Content::LeftOut(reason),
        size,
        secrets,
    }
}
