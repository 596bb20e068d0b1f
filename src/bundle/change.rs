//! A scan of a change: the workspace, together with the commit or report that it is compared with.
//!
//! A change cannot excuse itself. The earlier side's configuration selects the files of both, and
//! whatever the change adds to it is only called out.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use goosy_protocol::{
    ABOUT_THE_CHANGE, ApiError, Baseline, DECISIONS_FILE, Earlier, Exclusion, Manifest, RelPath,
    SavedDecision, SkippedFile, counted,
};

use super::listing::Listing;
use super::revision::{self, Revision};
use super::{
    Bundle, BundleOptions, Collector, Configuration, DecisionsFile, RepoConfig, SavedReport,
    Workspace, invalid,
};

const WHAT: &str = "a diff scan";

/// What a scan is compared with, in place of the previous one.
#[derive(Clone)]
pub(crate) enum Against {
    Commit(Diff),
    Report(Arc<SavedReport>),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Diff {
    /// The comparison is with its merge base. Without one, it is with HEAD.
    pub(crate) base: Option<String>,
    /// Whether the index is scanned, and not the work tree.
    pub(crate) staged: bool,
    /// Whether a hook asks. It also serves the first commit, in which everything is new.
    pub(crate) unattended: bool,
    /// Whether the work began before the first commit, so that all of it is new.
    pub(crate) from_nothing: bool,
}

pub(super) fn staged(workspace: &Workspace, options: &BundleOptions) -> Result<Listing, ApiError> {
    revision::list(&workspace.git(WHAT, &options.cancel)?, Revision::Index)
}

impl Collector<'_> {
    pub(super) fn diff(&self, mut listing: Listing, diff: &Diff) -> Result<Bundle, ApiError> {
        let (commit, mut base_listing) = self.base_of(diff)?;
        let name = match &commit {
            Some(commit) => format!("commit {commit:.12}"),
            None => "the empty repository".to_owned(),
        };
        let mut notes = std::mem::take(&mut base_listing.warnings);
        self.add_sparse_files(&mut listing)?;
        // Otherwise the change that mends it could never pass.
        let config = self.config_in(&base_listing).unwrap_or_else(|_| {
            notes.push(format!(
                "The .goosy.toml of {name} has a mistake, so none was applied"
            ));
            RepoConfig::default()
        });
        let decided = self.decisions_in(&base_listing).unwrap_or_else(|_| {
            notes.push(format!(
                "The {DECISIONS_FILE} of {name} has a mistake, so none was applied"
            ));
            Vec::new()
        });
        let (side, own, own_decisions) = match diff.staged {
            true => (
                "index",
                self.config_in(&listing)?,
                self.decisions_in(&listing)?,
            ),
            false => (
                "work tree",
                self.config_on_disk()?,
                self.decisions_on_disk()?,
            ),
        };
        let mut base = self.side("base", base_listing, config.clone(), None)?;
        let mut bundle = self.side(side, listing, config, Some(&base))?;
        (base.configuration.decisions, bundle.configuration.decisions) = (decided, own_decisions);

        self.identify_unread_files(&mut bundle, &base);
        bundle.changed = differences(&bundle, &base);
        for file in &mut bundle.manifest.skipped {
            file.unchanged = !bundle.changed.contains(&file.path);
        }
        let is_lacking = |it: &&SkippedFile| {
            it.reason == Exclusion::NotCheckedOut && bundle.changed.contains(&it.path)
        };
        if let lacking @ 1.. = base.manifest.skipped.iter().filter(is_lacking).count() {
            notes.push(format!(
                "This partial clone lacks {} of {name}, and a scan never fetches, so all findings there count as new. `git diff --stat BASE` fetches them",
                counted(lacking, "file")
            ));
        }
        for (group @ (path, reason), &count) in &bundle.passed_over {
            let added = count.saturating_sub(base.passed_over.get(group).copied().unwrap_or(0));
            if added > 0 && matches!(reason, Exclusion::Vendored | Exclusion::Built) {
                let files = counted(added as usize, "file");
                notes.push(format!(
                    "{ABOUT_THE_CHANGE} adds {files} that count as {reason}, and were not scanned: {path}"
                ));
            }
        }
        bundle.manifest.warnings.splice(..0, notes);
        // An agent that a hook stops could clear such a finding only by rewriting history.
        let has_commits = diff.base.is_some() && !diff.unattended && !self.options.history;
        if let Some(commit) = commit.filter(|_| has_commits) {
            self.search_commits(&mut bundle, Some((&commit, &base)))?;
        }
        let is_unread = |it: &&SkippedFile| {
            use Exclusion::{Binary, LfsPointer, NotCheckedOut, TooLarge, Unreadable};
            matches!(
                it.reason,
                Binary | LfsPointer | NotCheckedOut | TooLarge | Unreadable
            ) && bundle.changed.contains(&it.path)
        };
        let unread = base.manifest.skipped.iter().filter(is_unread);
        let unread = unread.map(|it| it.path.clone()).collect();
        bundle.sources.extend(base.sources);
        bundle.values.extend(base.values);
        let Manifest {
            files,
            secrets,
            scripts,
            inline_metadata,
            private_scopes,
            started,
            ..
        } = base.manifest;
        bundle.manifest.inline_metadata.extend(inline_metadata);
        bundle.manifest.private_scopes.extend(private_scopes);
        // A file that is no script any more is not read as one.
        let gone = Vec::from_iter(
            scripts
                .into_iter()
                .filter(|(path, _)| !bundle.has_file(path)),
        );
        bundle.manifest.scripts.extend(gone);
        let earlier = Earlier::Files { files, secrets };
        bundle.compare_with(name, earlier, own, &base.configuration, diff.unattended);
        if let Some(baseline) = &mut bundle.manifest.baseline {
            (baseline.started, baseline.unread) = (started, unread);
        }
        Ok(bundle)
    }

    pub(super) fn since(&self, listing: Listing, report: &SavedReport) -> Result<Bundle, ApiError> {
        let recorded = match self.options.repo_config {
            true => report.configuration.clone(),
            false => Configuration::default(),
        };
        let own = self.config_on_disk()?;
        let mut bundle = self.side("work tree", listing, recorded.settings.clone(), None)?;
        bundle.configuration.decisions = self.decisions_on_disk()?;
        let kinds = self.options.kinds.iter();
        for kind in kinds.filter(|kind| !report.coverage.kinds.contains(kind)) {
            let note = format!(
                "No {kind} findings were sought for {}, so all are new",
                report.name
            );
            bundle.manifest.warnings.push(note);
        }
        let earlier = Earlier::Report {
            findings: [&report.findings[..], &report.suppressed].concat(),
            models_changed: bundle.configuration.models != recorded.models,
        };
        bundle.compare_with(report.name.clone(), earlier, own, &recorded, false);
        Ok(bundle)
    }

    /// A commit may change what is outside a sparse checkout, so that is read from the index.
    fn add_sparse_files(&self, listing: &mut Listing) -> Result<(), ApiError> {
        let files = listing.files.iter_mut();
        let sparse = files.filter(|(_, it)| matches!(it, Err(Exclusion::NotCheckedOut)));
        let sparse = Vec::from_iter(sparse);
        if !sparse.is_empty() && listing.blobs.is_empty() {
            let mut index = staged(self.workspace, self.options)?;
            for (path, listed) in sparse {
                *listed = index.files.remove(path).unwrap_or(listed.clone());
                listing.blobs.extend(index.blobs.remove_entry(path));
            }
        }
        Ok(())
    }

    /// Has git hash the files that were too large to read, to tell them from the base's.
    fn identify_unread_files(&self, bundle: &mut Bundle, base: &Bundle) {
        for SkippedFile { path, reason, .. } in &bundle.manifest.skipped {
            if *reason == Exclusion::TooLarge
                && !bundle.versions.contains_key(path)
                && base.versions.contains_key(path)
                && let Ok(git) = self.workspace.git(WHAT, &self.options.cancel)
                && let Some(id) = git.ask(&["hash-object", "--no-filters", "--", path.as_str()])
            {
                bundle.versions.insert(path.clone(), id);
            }
        }
    }

    /// The base's commit and files.
    fn base_of(&self, diff: &Diff) -> Result<(Option<String>, Listing), ApiError> {
        let git = self.workspace.git(WHAT, &self.options.cancel)?;
        let commit = match (
            revision::head(&git).filter(|_| !diff.from_nothing),
            &diff.base,
        ) {
            // The commit at which an agent began may since have been rewritten away.
            (Some(head), Some(base)) if diff.unattended => {
                revision::merge_base(&git, &head, base).unwrap_or(head)
            }
            (Some(head), Some(base)) => revision::merge_base(&git, &head, base)?,
            (Some(head), None) => head,
            (None, _) if diff.unattended => return Ok((None, Listing::default())),
            (None, _) => {
                return Err(invalid(format!(
                    "{WHAT} needs a commit to compare with, and this branch has none yet; commit first, or make a full scan"
                )));
            }
        };
        let listing = revision::list(&git, Revision::Commit(&commit))?;
        Ok((Some(commit), listing))
    }

    fn decisions_in(&self, listing: &Listing) -> Result<Vec<SavedDecision>, ApiError> {
        match self.options.repo_config {
            true => Ok(DecisionsFile::listed(listing, &self.root)?.decisions),
            false => Ok(Vec::new()),
        }
    }

    fn config_in(&self, listing: &Listing) -> Result<RepoConfig, ApiError> {
        match self.options.repo_config {
            true => RepoConfig::listed(listing, &self.root),
            false => Ok(RepoConfig::default()),
        }
    }
}

impl Bundle {
    /// `own` is the workspace's `.goosy.toml`, and `before` the earlier side's configuration.
    fn compare_with(
        &mut self,
        name: String,
        earlier: Earlier,
        own: RepoConfig,
        before: &Configuration,
        unattended: bool,
    ) {
        self.configuration.settings = own;
        self.manifest.decisions.clone_from(&before.decisions);
        let Configuration {
            settings,
            models,
            decisions,
        } = &self.configuration;
        let remodelled = models
            .iter()
            .filter_map(|(path, hash)| match before.models.get(path) {
                None => Some(format!("adds the model {path}")),
                Some(old) => (old != hash).then(|| format!("edits the model {path}")),
            });
        let removed = before
            .models
            .keys()
            .filter(|path| !models.contains_key(path));
        let deeds = settings.changes_since(&before.settings).chain(remodelled);
        let deeds = deeds.chain(removed.map(|path| format!("removes the model {path}")));
        let mut deeds: Vec<_> = deeds.collect();
        if deeds.is_empty() && before.settings.changes_since(settings).next().is_some() {
            deeds.push("hides less in .goosy.toml".into());
        }
        // Not by their prose, which a report has masked.
        let effect = |it: &SavedDecision| {
            let seen = (
                it.twins,
                it.digest.clone(),
                it.trace.clone(),
                it.checks.clone(),
            );
            (it.key(), it.status, seen, it.pinned.clone())
        };
        let known = HashSet::<_>::from_iter(before.decisions.iter().map(effect));
        if let added @ 1.. = decisions
            .iter()
            .filter(|it| !known.contains(&effect(it)))
            .count()
        {
            deeds.push(format!(
                "adds {} to {DECISIONS_FILE}",
                counted(added, "decision")
            ));
        }
        let note = |deed| {
            format!("{ABOUT_THE_CHANGE} {deed}; this scan goes by the configuration of {name}")
        };
        self.manifest
            .warnings
            .splice(..0, deeds.into_iter().map(note));

        let Manifest { files, secrets, .. } = &self.manifest;
        let paths = files.iter().map(|file| &file.path);
        let paths = paths.chain(secrets.iter().map(|secret| &secret.path));
        let excluded: BTreeSet<_> = paths.filter(|path| settings.hides(path)).cloned().collect();
        let rules = settings.disabled_rules.iter();
        let rules = rules.filter(|rule| !before.settings.disabled_rules.contains(rule));
        self.manifest.baseline = Some(Baseline {
            started: BTreeSet::new(),
            unread: Vec::new(),
            name,
            earlier,
            newly_excluded: excluded.into_iter().collect(),
            newly_disabled: rules.cloned().collect(),
            unattended,
        });
    }
}

/// The paths of which the two manifests say different things.
fn differences(one: &Bundle, other: &Bundle) -> BTreeSet<RelPath> {
    fn facts(bundle: &Bundle) -> HashSet<(&RelPath, &str, u64)> {
        let manifest = &bundle.manifest;
        let files = manifest
            .files
            .iter()
            .map(|it| (&it.path, it.blake3.as_str(), it.size));
        let skipped = manifest.skipped.iter().map(|it| {
            let has_content = !matches!(
                it.reason,
                Exclusion::CredentialFile
                    | Exclusion::Vendored
                    | Exclusion::Built
                    | Exclusion::Configured
            );
            match bundle.versions.get(&it.path).filter(|_| has_content) {
                Some(version) => (&it.path, version.as_str(), 0),
                None => (&it.path, it.reason.as_str(), it.size),
            }
        });
        // Masked, a file reads the same with another secret in it.
        let secrets = manifest.secrets.iter().map(|it| {
            let digest = it.digest.as_deref().unwrap_or_default();
            (
                &it.path,
                digest,
                u64::from(it.line) << 1 | u64::from(it.suppressed),
            )
        });
        files.chain(skipped).chain(secrets).collect()
    }
    let (one, other) = (facts(one), facts(other));
    one.symmetric_difference(&other)
        .map(|&(path, ..)| path.clone())
        .collect()
}
