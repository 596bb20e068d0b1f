//! Seeks the secrets that commits added and the workspace no longer has.
//!
//! Each version of a file is read once, and only the one before it is kept. Nothing of a commit
//! enters the bundle but the records of those secrets.

use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use goosy_protocol::reading::adoption::Doubt;
use goosy_protocol::reading::{MAX_SEARCHED_BYTES, conventions};
use goosy_protocol::{ApiError, Commits, Kind, Progress, RelPath, SecretRecord, counted};
use rayon::prelude::*;

use super::digest::DigestKey;
use super::git::Git;
use super::objects::Objects;
use super::versions::{Version, Versions};
use super::{Bundle, BundleOptions, Collector, check_cancelled, inspect, revision, selection};

/// Each has a process of git, with a cache of its own.
const MAX_READERS: usize = 4;

impl Collector<'_> {
    /// Searches the commits `since` a diff's base, or else all that HEAD reaches.
    pub(super) fn search_commits(
        &self,
        bundle: &mut Bundle,
        since: Option<(&str, &Bundle)>,
    ) -> Result<(), ApiError> {
        if !self.options.kinds.contains(&Kind::Secret) {
            return Ok(());
        }
        let git = self.workspace.git("--history", &self.options.cancel)?;
        let ((from, base), mut missed) = (since.unzip(), Vec::new());
        let listed = revision::head(&git).map(|head| Versions::list(&git, &head, from));
        let versions = listed.transpose().unwrap_or_else(|why| {
            missed.push(format!("the commits were not searched for secrets: {why}"));
            None
        });
        let versions = versions.unwrap_or_default();
        if versions.has_root && revision::is_shallow(&git) {
            let remedy = revision::DEEPEN;
            missed.push(format!(
                "older commits were not searched for secrets: {remedy}"
            ));
        }

        let paths = HashSet::from_iter(versions.files.keys().cloned());
        let files = selection::among_earlier(&paths, bundle, self.named, base);
        let total = files
            .iter()
            .map(|(path, _)| versions.files[path].len())
            .sum();
        let search = Search::new(&git, self.options, total);
        let found = files
            .par_iter()
            .map(|(path, doubt)| search.file(path, doubt.as_ref(), &versions.files[path]));
        let found = found.collect::<Result<Vec<_>, _>>()?;
        missed.extend(search.missed());

        let present = [&*bundle]
            .into_iter()
            .chain(base)
            .flat_map(|it| &it.manifest.secrets);
        let present = present.filter(|it| self.named.is_none_or(|named| it.path.is_within(named)));
        let mut known = HashSet::<_>::from_iter(present.map(identity));
        let mut found = Vec::from_iter(found.into_iter().flatten());
        found.sort_by_cached_key(|(commit, it)| (*commit, it.path.clone(), it.line, it.column));
        found.retain(|(_, record)| known.insert(identity(record)));
        let added = found.into_iter().filter_map(|(commit, record)| {
            let commit = Some(versions.commits[commit?].clone());
            Some(SecretRecord { commit, ..record })
        });
        bundle.add_secrets(added.collect());

        // A diff is about its files, and CI often clones no more than those need.
        if since.is_some() {
            bundle.manifest.warnings.append(&mut missed);
        }
        bundle.manifest.commits = Some(Commits {
            count: versions.commits.len() as u32,
            all: since.is_none(),
            gaps: missed,
        });
        Ok(())
    }
}

/// The same for a secret wherever it stands. Without a digest, only its place tells it.
fn identity(record: &SecretRecord) -> (String, String) {
    let place = || format!("{}:{}:{}", record.path, record.line, record.column);
    (
        record.rule_id.clone(),
        record.digest.clone().unwrap_or_else(place),
    )
}

struct Search<'a> {
    readers: Vec<Objects>,
    key: Option<DigestKey>,
    options: &'a BundleOptions,
    total: u32,
    /// Counts of versions.
    done: AtomicU32,
    lacking: AtomicU32,
    too_large: AtomicU32,
}

impl<'a> Search<'a> {
    fn new(git: &Git, options: &'a BundleOptions, total: usize) -> Self {
        Self {
            readers: (0..MAX_READERS).map(|_| Objects::of(git)).collect(),
            key: DigestKey::load(&options.data_dir),
            options,
            total: total as u32,
            done: AtomicU32::new(0),
            lacking: AtomicU32::new(0),
            too_large: AtomicU32::new(0),
        }
    }

    /// The secrets in the versions of one file, each with the first commit to have it.
    fn file(
        &self,
        path: &RelPath,
        doubt: Option<&Doubt>,
        versions: &[Version],
    ) -> Result<Vec<(Option<usize>, SecretRecord)>, ApiError> {
        let (mut before, mut seen, mut found) = (None::<String>, HashSet::new(), Vec::new());
        for version in versions {
            check_cancelled(&self.options.cancel)?;
            let Some(text) = self.read(version) else {
                continue;
            };
            if before.is_none_or(|before| goosy_secrets::may_add_secret(path, &before, &text)) {
                let secrets = goosy_secrets::redact(path, &text).secrets;
                let mut records = inspect::records(secrets, &text, self.key.as_ref());
                if doubt
                    .is_some_and(|it| it.is_sure || conventions::is_generated(path, Some(&text)))
                {
                    records.retain(goosy_secrets::is_known_by_form);
                }
                records.retain(|it| seen.insert((version.commit.is_some(), identity(it))));
                found.extend(records.into_iter().map(|it| (version.commit, it)));
            }
            before = Some(text);
        }
        Ok(found)
    }

    /// None where it is no text, or cannot be had.
    fn read(&self, version: &Version) -> Option<String> {
        if let Some(report) = &self.options.progress {
            let (done, total) = (self.done.fetch_add(1, Relaxed) + 1, self.total);
            report(Progress { done, total });
        }
        let reader = &self.readers[rayon::current_thread_index().unwrap_or(0) % MAX_READERS];
        let count = match reader.read(&version.blob, MAX_SEARCHED_BYTES + 1) {
            Ok(bytes) => {
                let text = inspect::decode(&bytes);
                if text.contains('\0') {
                    return None;
                } else if bytes.len() as u64 <= MAX_SEARCHED_BYTES {
                    return Some(text.into_owned());
                }
                &self.too_large
            }
            Err(_) => &self.lacking,
        };
        count.fetch_add(version.commit.is_some().into(), Relaxed);
        None
    }

    fn missed(self) -> impl Iterator<Item = String> {
        let lacking = "this clone lacks them, and a scan never fetches; clone without `--filter`";
        let too_large = format!(
            "each is over {} MiB; exclude them in .goosy.toml",
            MAX_SEARCHED_BYTES >> 20
        );
        let counts = [
            (self.lacking, lacking.to_owned()),
            (self.too_large, too_large),
        ];
        counts.into_iter().filter_map(|(count, why)| {
            let count = count.into_inner() as usize;
            let versions = counted(count, "version");
            (count > 0).then(|| {
                format!("{versions} of files in commits could not be searched for secrets: {why}")
            })
        })
    }
}
