//! Chooses, from names and sizes alone, which files to read, and holds them to the caps.

use std::collections::{BTreeMap, HashMap, HashSet};

use goosy_protocol::reading::adoption::{Doubt, Group};
use goosy_protocol::reading::conventions::{self, Guess};
use goosy_protocol::reading::{LISTED_FACTOR, MAX_SEARCHED_BYTES, size_limit};
use goosy_protocol::{ApiError, ErrorCode, Exclusion, RelPath, SkippedFile};

use super::listing::{Listed, Listing};
use super::origin::Origin;
use super::{Bundle, BundleOptions, Limits, RepoConfig, Workspace, disk};

#[derive(Default)]
pub(super) struct Selection {
    /// To be read, in the order of their paths.
    pub(super) files: Vec<Selected>,
    pub(super) skipped: Vec<SkippedFile>,
    /// The outermost folder or file that is left out without a look, with its number of files.
    pub(super) passed_over: BTreeMap<Group, u32>,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Selected {
    pub(super) path: RelPath,
    pub(super) origin: Origin,
    pub(super) doubt: Option<Doubt>,
}

enum Choice {
    Read(Option<Doubt>),
    PassOver(Group),
}

/// `base` is what a diff's base had selected; a change cannot make its folders look vendored.
pub(super) fn select(
    workspace: &Workspace,
    listing: Listing,
    named: Option<&RelPath>,
    config: &RepoConfig,
    base: Option<&Bundle>,
    options: &BundleOptions,
) -> Result<Selection, ApiError> {
    let data_dir = dunce::canonicalize(&options.data_dir).ok();
    let data_dir =
        data_dir.and_then(|dir| disk::rel_path(dir.strip_prefix(workspace.root()).ok()?));
    let mut rules = Rules {
        files: &listing.files,
        tracked: &listing.tracked,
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
        let skipped = match (rules.choose(path), listed) {
            (Choice::Read(doubt), Ok(origin)) => {
                let (path, origin) = (path.clone(), origin.clone());
                selection.files.push(Selected {
                    path,
                    origin,
                    doubt,
                });
                continue;
            }
            (Choice::Read(None), Err(reason)) => SkippedFile::new(path.clone(), *reason, 0),
            (Choice::PassOver(group) | Choice::Read(Some(Doubt { group, .. })), _) => {
                *selection.passed_over.entry(group).or_default() += 1;
                continue;
            }
        };
        selection.skipped.push(skipped);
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
    selection.bound_searches(limits);
    Ok(selection)
}

/// Those of `paths`, which earlier commits had, that a scan would have read. `bundle` is the
/// workspace as it is now, whose configuration holds.
pub(super) fn among_earlier(
    paths: &HashSet<RelPath>,
    bundle: &Bundle,
    named: Option<&RelPath>,
    base: Option<&Bundle>,
) -> Vec<(RelPath, Option<Doubt>)> {
    let all = bundle.manifest.files.iter().map(|it| &it.path).chain(paths);
    let mut rules = Rules {
        files: &all
            .map(|it| (it.clone(), Err(Exclusion::Deleted)))
            .collect(),
        tracked: paths,
        named,
        config: &bundle.repo_config,
        base,
        data_dir: None,
        folders: HashMap::new(),
    };
    let targeted = (paths.iter()).filter(|path| named.is_none_or(|named| path.is_within(named)));
    let chosen = targeted.filter_map(|path| match rules.choose(path) {
        Choice::Read(doubt) => Some((path.clone(), doubt)),
        Choice::PassOver(_) => None,
    });
    chosen.collect()
}

struct Rules<'a> {
    files: &'a BTreeMap<RelPath, Listed>,
    tracked: &'a HashSet<RelPath>,
    named: Option<&'a RelPath>,
    config: &'a RepoConfig,
    base: Option<&'a Bundle>,
    /// Where CI keeps it inside the workspace, to cache it.
    data_dir: Option<RelPath>,
    folders: HashMap<&'a str, Option<Guess>>,
}

impl<'a> Rules<'a> {
    fn choose(&mut self, path: &'a RelPath) -> Choice {
        // Naming a path overrides the conventions of the folders down to it.
        let named = self.named.filter(|named| path.is_within(named));
        let spared = named.map_or(0, |named| named.as_str().len());
        let is_tracked = self.tracked.contains(path);
        let mut doubt = None::<Doubt>;
        for (end, _) in path.as_str().match_indices('/') {
            let name = &path.as_str()[..end];
            let guess = self.guess(name);
            let guess = guess.filter(|it| end > spared || it.reason == Exclusion::Configured);
            let Some((Guess { reason, is_sure }, folder)) =
                guess.zip(guess.and_then(|_| RelPath::new(name).ok()))
            else {
                continue;
            };
            if !is_sure && conventions::is_own(&folder, path, is_tracked) {
                continue;
            }
            let is_closed =
                reason == Exclusion::Configured || self.data_dir.as_ref() == Some(&folder);
            let group = (folder, reason);
            let outermost = doubt.get_or_insert(Doubt { group, is_sure });
            outermost.is_sure |= is_sure;
            if is_closed || (is_sure && !is_tracked) {
                return Choice::PassOver(outermost.group.clone());
            }
        }
        let closed = if self.config.excludes(path.as_str(), false) {
            Some(Exclusion::Configured)
        } else {
            conventions::is_binary(path).then_some(Exclusion::Binary)
        };
        if let Some(reason) = closed {
            return Choice::PassOver(doubt.map_or((path.clone(), reason), |it| it.group));
        }
        let own = conventions::of_file(path).filter(|_| named != Some(path));
        let own = own.map(|Guess { reason, is_sure }| Doubt {
            group: (path.clone(), reason),
            is_sure,
        });
        let was_read = |base: &Bundle| base.has_file(path);
        Choice::Read(doubt.or(own).filter(|_| !self.base.is_some_and(was_read)))
    }

    fn guess(&mut self, folder: &'a str) -> Option<Guess> {
        *self.folders.entry(folder).or_insert_with(|| {
            let sure = |reason| {
                let is_sure = true;
                Some(Guess { reason, is_sure })
            };
            if self.config.excludes(folder, true) {
                return sure(Exclusion::Configured);
            }
            if (self.data_dir.as_ref()).is_some_and(|dir| dir.as_str() == folder) {
                return sure(Exclusion::Built);
            }
            let exists = |path| RelPath::new(path).is_ok_and(|path| self.files.contains_key(&path));
            let was_own = |base: &Bundle| {
                let (files, inside) = (&base.manifest.files, format!("{folder}/"));
                let next = files.partition_point(|file| file.path.as_str() < inside.as_str());
                (files.get(next)).is_some_and(|file| file.path.as_str().starts_with(&inside))
                    && !(base.passed_over.keys()).any(|(path, _)| path.as_str() == folder)
            };
            let is_own = || self.config.includes(folder) || self.base.is_some_and(was_own);
            conventions::of_folder(folder, exists).filter(|_| !is_own())
        })
    }
}

impl Selection {
    /// Keeps the search of files that are not to be sent from reading without end.
    fn bound_searches(&mut self, limits: Limits) {
        let (mut budget, mut count) = (limits.max_total_bytes, limits.max_files);
        let unsearched = self.files.extract_if(.., |file| {
            let size = file.origin.size();
            if file.doubt.is_none() && size <= size_limit(&file.path, limits.max_file_bytes) {
                return false;
            }
            let fits = size <= budget.min(MAX_SEARCHED_BYTES) && count > 0;
            if fits {
                (budget, count) = (budget - size, count - 1);
            }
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
        for Selected {
            path,
            origin,
            doubt,
        } in unsearched
        {
            match doubt {
                Some(doubt) => *self.passed_over.entry(doubt.group).or_default() += 1,
                None => {
                    (self.skipped).push(SkippedFile::new(path, Exclusion::TooLarge, origin.size()))
                }
            }
        }
    }
}

/// Which cap `files` pass, in words. What is only listed has far higher ones than what is uploaded.
fn excess(files: &[Selected], limits: Limits) -> Option<String> {
    let listed = || files.iter().filter(|file| file.doubt.is_none());
    let uploaded = listed().filter(|file| conventions::may_be_uploaded(&file.path));
    let passes = |files: Vec<&Selected>, factor: u64, times: &str| {
        let [max_files, max_bytes] =
            [limits.max_files, limits.max_total_bytes].map(|limit| limit.saturating_mul(factor));
        let fits =
            |it: &&&Selected| it.origin.size() <= size_limit(&it.path, limits.max_file_bytes);
        let bytes: u64 = files.iter().filter(fits).map(|it| it.origin.size()).sum();
        match files.len() as u64 {
            count if count > max_files => Some(format!(
                "{count} files, and the limit is {max_files} ({times}GOOSY_MAX_FILES)"
            )),
            _ => (bytes > max_bytes).then(|| {
                format!(
                    "{bytes} bytes, and the limit is {max_bytes} ({times}GOOSY_MAX_TOTAL_BYTES)"
                )
            }),
        }
    };
    let times = format!("{LISTED_FACTOR} times ");
    passes(uploaded.collect(), 1, "").or_else(|| passes(listed().collect(), LISTED_FACTOR, &times))
}

fn too_large(what: &str, excess: &str, files: &[Selected]) -> ApiError {
    let mut parts = BTreeMap::<&str, (u64, u32)>::new();
    for file in files.iter().filter(|file| file.doubt.is_none()) {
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
