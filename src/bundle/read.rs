//! Reads and inspects files in parallel, passing over those that the cache knows.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::SystemTime;

use cap_std::fs::Dir;
use goosy_protocol::reading::{MAX_SEARCHED_BYTES, adoption, conventions, mentions, size_limit};
use goosy_protocol::{ApiError, Exclusion, Progress};
use rayon::prelude::*;

use super::cache::StatCache;
use super::digest::DigestKey;
use super::disk::{self, Descent};
use super::inspect::{Content, Inspection, bytes, left_out};
use super::selection::Selected;
use super::{BundleOptions, Workspace, check_cancelled};

/// How much masked text is kept for the archive. The rest is read again if it is asked for.
const KEPT_BYTES: u64 = 32 << 20;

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
    let doubted = adoption::doubted_names(files.iter().map(|it| (&it.path, &it.doubt)));
    let cache = StatCache::load(workspace, side, options, key.as_ref(), &doubted);
    let max_bytes = options.limits.max_file_bytes;
    let (done, kept) = (AtomicU32::new(0), AtomicU64::new(0));
    let total = files.len().try_into().unwrap_or(u32::MAX);

    let read = |descent: &mut Descent<'a>, file: &'a Selected| {
        let limit = size_limit(&file.path, max_bytes).saturating_add(1);
        let limit = limit.max(MAX_SEARCHED_BYTES);
        match file.origin.read(descent, limit) {
            Ok(content) => {
                let (mut inspection, text) = bytes(&file.path, &content, max_bytes, key.as_ref());
                if let Some(text) = &text {
                    inspection.mentions = mentions(&file.path, text, &doubted);
                }
                inspection.is_generated = conventions::is_generated(&file.path, text.as_deref());
                (inspection, text.filter(|_| file.doubt.is_none()))
            }
            Err(error) => (left_out(disk::exclusion(&error), file.origin.size()), None),
        }
    };
    let inspections = files.par_iter().map_init(
        || Descent::new(root),
        |descent, file| {
            check_cancelled(&options.cancel)?;
            let cached = cache.get(file).filter(|it| !it.has_values);
            let cached = cached.map(|inspection| (inspection.clone(), None));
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
