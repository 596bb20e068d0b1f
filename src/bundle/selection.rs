//! Chooses, from names and sizes alone, which files to read, and holds them to the caps.

use std::collections::{BTreeMap, HashMap};

use goosy_protocol::{ApiError, ErrorCode, Exclusion, FileEntry, RelPath, SkippedFile};

use super::listing::{Listed, Listing};
use super::origin::Origin;
use super::{BundleOptions, Limits, RepoConfig, Workspace, conventions, disk};

/// A file too large to send is still searched for secrets, up to this size.
pub(super) const MAX_SEARCHED_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub(super) struct Selection {
    /// To be read, in the order of their paths.
    pub(super) files: Vec<Selected>,
    pub(super) skipped: Vec<SkippedFile>,
    /// The outermost folder or file that is left out without a look, with its number of files.
    pub(super) passed_over: BTreeMap<(RelPath, Exclusion), u32>,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Selected {
    pub(super) path: RelPath,
    pub(super) origin: Origin,
}

/// `base` is what a diff's base had selected; a change cannot make its folders look vendored.
pub(super) fn select(
    workspace: &Workspace,
    listing: Listing,
    named: Option<&RelPath>,
    config: &RepoConfig,
    base: &[FileEntry],
    options: &BundleOptions,
) -> Result<Selection, ApiError> {
    let data_dir = dunce::canonicalize(&options.data_dir).ok();
    let data_dir =
        data_dir.and_then(|dir| disk::rel_path(dir.strip_prefix(workspace.root()).ok()?));
    let mut rules = Rules {
        files: &listing.files,
        named,
        config,
        base,
        data_dir,
        folders: HashMap::new(),
    };
    let mut selection = Selection {
        warnings: listing.warnings,
        ..Selection::default()
    };
    for (path, listed) in &listing.files {
        if let Some(group) = rules.passes_over(path) {
            *selection.passed_over.entry(group).or_default() += 1;
            continue;
        }
        let path = path.clone();
        match listed.clone() {
            Ok(origin) => selection.files.push(Selected { path, origin }),
            Err(reason) => selection.skipped.push(SkippedFile {
                path,
                reason,
                size: 0,
            }),
        }
    }

    let limits = options.limits;
    if let Some(excess) = excess(&selection.files, limits) {
        let named = named.ok_or_else(|| too_large("the workspace", &excess, &selection.files))?;
        selection.files.retain(|file| file.path.is_within(named));
        if let Some(excess) = self::excess(&selection.files, limits) {
            return Err(too_large(named.as_str(), &excess, &selection.files));
        }
        selection.warnings.push(format!(
            "{named} was analysed alone, so flows through other files were not followed: the workspace has {excess}"
        ));
    }
    if !selection
        .files
        .iter()
        .any(|file| named.is_none_or(|named| file.path.is_within(named)))
    {
        let what = named.map_or("the workspace", RelPath::as_str);
        selection.warnings.push(format!(
            "No file of {what} was read; `goosy-mcp bundle` shows why"
        ));
    }
    selection.bound_oversized(limits);
    Ok(selection)
}

struct Rules<'a> {
    files: &'a BTreeMap<RelPath, Listed>,
    named: Option<&'a RelPath>,
    config: &'a RepoConfig,
    base: &'a [FileEntry],
    /// Where CI keeps it inside the workspace, to cache it.
    data_dir: Option<RelPath>,
    folders: HashMap<&'a str, Option<Exclusion>>,
}

impl<'a> Rules<'a> {
    /// The outermost folder that excludes `path`, or `path` itself, with the reason.
    fn passes_over(&mut self, path: &'a RelPath) -> Option<(RelPath, Exclusion)> {
        // Naming a path overrides the conventions of the folders down to it.
        let named = self.named.filter(|named| path.is_within(named));
        let spared = named.map_or(0, |named| named.as_str().len());
        for (end, _) in path.as_str().match_indices('/') {
            let folder = &path.as_str()[..end];
            let reason = *self.folders.entry(folder).or_insert_with(|| {
                if self.config.excludes(folder, true) {
                    return Some(Exclusion::Configured);
                }
                if self
                    .data_dir
                    .as_ref()
                    .is_some_and(|dir| dir.as_str() == folder)
                {
                    return Some(Exclusion::Built);
                }
                let exists =
                    |path| RelPath::new(path).is_ok_and(|path| self.files.contains_key(&path));
                let is_own = || {
                    let inside = format!("{folder}/");
                    let next = self
                        .base
                        .partition_point(|file| file.path.as_str() < inside.as_str());
                    let next = self.base.get(next);
                    self.config.includes(folder)
                        || next.is_some_and(|file| file.path.as_str().starts_with(&inside))
                };
                conventions::of_folder(folder, exists).filter(|_| !is_own())
            });
            if let Some(reason) = reason
                && (end > spared || reason == Exclusion::Configured)
            {
                return Some((RelPath::new(folder).ok()?, reason));
            }
        }
        let reason = if self.config.excludes(path.as_str(), false) {
            Exclusion::Configured
        } else if conventions::is_built(path) && named != Some(path) {
            Exclusion::Built
        } else if conventions::is_copied_library(path) && named != Some(path) {
            Exclusion::Vendored
        } else if conventions::is_binary(path) {
            Exclusion::Binary
        } else {
            return None;
        };
        Some((path.clone(), reason))
    }
}

impl Selection {
    /// Keeps the search of files that are too large to send from reading without end.
    fn bound_oversized(&mut self, limits: Limits) {
        let mut budget = limits.max_total_bytes;
        let unsearched = self.files.extract_if(.., |file| {
            let size = file.origin.size();
            if size <= limits.max_file_bytes {
                return false;
            }
            let fits = size <= budget.min(MAX_SEARCHED_BYTES);
            budget -= if fits { size } else { 0 };
            !fits
        });
        let unsearched: Vec<_> = unsearched.collect();
        if let Some(first) = unsearched.first() {
            self.warnings.push(format!(
                "Too large even to be searched for secrets: {} ({} in all)",
                first.path,
                unsearched.len()
            ));
        }
        self.skipped
            .extend(unsearched.into_iter().map(|file| SkippedFile {
                path: file.path,
                reason: Exclusion::TooLarge,
                size: file.origin.size(),
            }));
    }
}

/// Which cap `files` pass, in words.
fn excess(files: &[Selected], limits: Limits) -> Option<String> {
    let Limits {
        max_files,
        max_total_bytes,
        max_file_bytes,
    } = limits;
    let sizes = files.iter().map(|file| file.origin.size());
    let bytes: u64 = sizes.filter(|&size| size <= max_file_bytes).sum();
    if files.len() as u64 > max_files {
        Some(format!(
            "{} files, and the limit is {max_files} (GOOSY_MAX_FILES)",
            files.len()
        ))
    } else {
        (bytes > max_total_bytes).then(|| {
            format!("{bytes} bytes, and the limit is {max_total_bytes} (GOOSY_MAX_TOTAL_BYTES)")
        })
    }
}

fn too_large(what: &str, excess: &str, files: &[Selected]) -> ApiError {
    let mut parts = BTreeMap::<&str, (u64, u32)>::new();
    for file in files {
        let path = file.path.as_str();
        let below = if path.starts_with(what) {
            what.len() + 1
        } else {
            0
        };
        let end = path.bytes().skip(below).position(|byte| byte == b'/');
        let (bytes, count) = parts
            .entry(&path[..end.map_or(path.len(), |end| below + end)])
            .or_default();
        *bytes += file.origin.size();
        *count += 1;
    }
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight));
    let largest = parts
        .iter()
        .take(3)
        .map(|(path, (bytes, count))| format!("{path} ({count} files, {bytes} bytes)"));
    let message = format!(
        "{what} has {excess}. The largest parts: {}. Scan a folder of it, add `exclude` patterns to .goosy.toml, or raise the limit",
        largest.collect::<Vec<_>>().join(", ")
    );
    ApiError::new(ErrorCode::TooLarge, message)
}
