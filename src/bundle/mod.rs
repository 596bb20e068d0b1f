//! Decides what may leave the machine, and packs it.
//!
//! A [`Workspace`] confines paths. [`Bundle::collect`] lists its files, leaves some out, masks
//! the secrets in the rest and describes them in a manifest; [`Bundle::write_archive`] then
//! streams those that the platform asks for. All of it is synchronous. Nothing here runs
//! anything of the workspace's, follows a link in it or writes to it.

mod archive;
mod cache;
mod change;
mod commits;
mod decisions;
mod digest;
mod disk;
mod echoes;
mod git;
mod identity;
mod import;
mod inspect;
mod listing;
mod objects;
mod origin;
mod original;
mod own_rules;
mod read;
mod registries;
mod repo_config;
mod reported;
mod revision;
mod saved;
mod selection;
mod settings_file;
mod side;
mod versions;
mod walk;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use cap_std::fs::Dir;
use goosy_protocol::reading::Script;
use goosy_protocol::{
    ABOUT_THE_CHANGE, ApiError, ErrorCode, Exclusion, FileEntry, Imports, Kind, MANIFEST_VERSION,
    Manifest, Progress, RelPath, SavedDecision, SecretRecord, SkippedFile, Stream, Target,
};
use tokio_util::sync::CancellationToken;

pub(crate) use self::change::{Against, Diff};
pub(crate) use self::decisions::DecisionsFile;
pub(crate) use self::import::{ImportFile, outside_result};
use self::inspect::{Content, Inspection};
use self::origin::Origin;
pub(crate) use self::original::Original;
pub(crate) use self::repo_config::RepoConfig;
use self::reported::Reported;
pub(crate) use self::reported::without_reported;
pub(crate) use self::saved::{Configuration, JSON_VERSION, SavedReport};
pub(crate) use self::workspace::Workspace;
use crate::settings::Settings;

/// A manifest, and the means to produce the masked texts that it lists.
pub(crate) struct Bundle {
    manifest: Manifest,
    /// One for each of the manifest's files, and then for each of its base's.
    sources: Vec<Source>,
    /// Absent for a snippet.
    workspace: Option<Workspace>,
    /// The one that holds for this scan.
    repo_config: RepoConfig,
    /// The workspace's own, which differs where a change to it is under review.
    configuration: Configuration,
    /// The paths at which a diff's two sides differ.
    changed: BTreeSet<RelPath>,
    /// The folders and files that were left out without a look, with their numbers of files.
    passed_over: BTreeMap<(RelPath, Exclusion), u32>,
    /// For files that are left out, what changes with their content: git's id, or a hash.
    versions: BTreeMap<RelPath, String>,
    /// The secrets' values, until they make `known`.
    values: Vec<String>,
    known: Option<goosy_secrets::Known>,
}

enum Source {
    Masked(String),
    /// To be read again.
    Unread(Origin),
}

impl Source {
    /// Puts `text` in place of the text of `file`.
    fn replace(&mut self, file: &mut FileEntry, text: String) {
        file.blake3 = blake3::hash(text.as_bytes()).to_string();
        file.size = text.len() as u64;
        *self = Self::Masked(text);
    }
}

/// What to collect, and within which limits.
#[derive(Clone)]
pub(crate) struct BundleOptions {
    pub(crate) limits: Limits,
    /// Secrets are masked even where they are not reported.
    pub(crate) kinds: Vec<Kind>,
    /// Whether `.goosy.toml`, `.goosy/models`, saved decisions and `goosy:ignore` count.
    pub(crate) repo_config: bool,
    /// What to compare with, in place of the previous scan.
    pub(crate) against: Option<Against>,
    /// Whether secrets are also sought in every commit that HEAD reaches.
    pub(crate) history: bool,
    /// Whether the scan is made only to list the routes.
    pub(crate) for_routes: bool,
    pub(crate) project: Option<String>,
    /// Holds the stat cache and the key of the secrets' digests.
    pub(crate) data_dir: PathBuf,
    pub(crate) cancel: CancellationToken,
    /// Called from several threads, once for each file.
    pub(crate) progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) max_files: u64,
    pub(crate) max_total_bytes: u64,
    pub(crate) max_file_bytes: u64,
}

impl BundleOptions {
    /// Every kind, with the workspace's configuration and no progress reports.
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            limits: Limits {
                max_files: settings.max_files,
                max_total_bytes: settings.max_total_bytes,
                max_file_bytes: settings.max_file_bytes,
            },
            kinds: Kind::ALL.to_vec(),
            repo_config: true,
            against: None,
            history: false,
            for_routes: false,
            project: settings.project.clone(),
            data_dir: settings.data_dir.clone(),
            cancel: CancellationToken::new(),
            progress: None,
        }
    }
}

impl Bundle {
    /// Describes the whole workspace, for a scan that reports on `target`.
    pub(crate) fn collect(
        workspace: &Workspace,
        target: Target,
        options: &BundleOptions,
    ) -> Result<Self, ApiError> {
        let root = workspace.handle()?;
        let checkout = git::Checkout::around(workspace.root(), &options.cancel);
        let named = match &target {
            Target::Path(path) => Some(path),
            Target::Workspace | Target::Snippet => None,
        };
        let (identity, listing) = rayon::join(
            || identity::of(workspace, &checkout, options.project.as_deref()),
            || match &options.against {
                Some(Against::Commit(diff)) if diff.staged => change::staged(workspace, options),
                _ => listing::list(workspace, &root, &checkout, named, &options.cancel),
            },
        );
        let collector = Collector {
            workspace,
            root,
            identity,
            named,
            target: &target,
            options,
        };
        let mut bundle = match &options.against {
            None => collector.whole(listing?),
            Some(Against::Commit(diff)) => collector.diff(listing?, diff),
            Some(Against::Report(report)) => collector.since(listing?, report),
        }?;
        if options.history {
            collector.search_commits(&mut bundle, None)?;
        }
        bundle.note_private_scopes(&collector.root);
        bundle.mask_echoes(workspace, &collector.root, &options.data_dir);
        bundle.mask_decisions();
        bundle.mask_reported(&Reported::load(workspace, &options.data_dir));
        Ok(bundle)
    }

    /// Makes it ask which rows of its models match nothing. Like a snippet's, that scan is no part
    /// of the project's history.
    pub(crate) fn checking_models(mut self) -> Self {
        (self.manifest.checks_models, self.manifest.target) = (true, Target::Snippet);
        self
    }

    /// Describes `code` as the only file of a scan. `filename` is a label; nothing is read.
    pub(crate) fn snippet(
        workspace: Option<&Workspace>,
        options: &BundleOptions,
        filename: &str,
        code: &str,
    ) -> Result<Self, ApiError> {
        let last_part = filename.rsplit(['/', '\\']).next().unwrap_or_default();
        let path = RelPath::new(filename.replace('\\', "/"))
            .or_else(|_| RelPath::new(last_part))
            .map_err(|_| invalid("`filename` must end in a file's name, such as app.py"))?;
        let limit = options.limits.max_file_bytes;
        if code.len() as u64 > limit {
            let message = format!(
                "the code is {} bytes, and the limit is {limit}; send less, or raise GOOSY_MAX_FILE_BYTES",
                code.len()
            );
            return Err(ApiError::new(ErrorCode::TooLarge, message));
        }
        let project = options.project.as_deref();
        let identity = workspace.map_or_else(
            || {
                (
                    project.unwrap_or("snippets").to_owned(),
                    identity::of_nowhere(),
                )
            },
            |workspace| workspace.identity(project),
        );
        let mut bundle = Self::empty(identity, Target::Snippet, options);
        let (inspection, text) = inspect::bytes(&path, code.as_bytes(), limit, None);
        bundle.add(path, inspection, Source::Masked(text.unwrap_or_default()));
        Ok(bundle)
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The `.goosy.toml` that holds: the baseline's if there is one, else the workspace's.
    pub(crate) fn repo_config(&self) -> &RepoConfig {
        &self.repo_config
    }

    /// The workspace's own configuration, for a report to record.
    pub(crate) fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    /// Whether the manifest lists `path` among its text files.
    fn has_file(&self, path: &RelPath) -> bool {
        let files = &self.manifest.files;
        files.binary_search_by(|it| it.path.cmp(path)).is_ok()
    }

    /// Whether a diff's two sides differ.
    pub(crate) fn has_changes(&self) -> bool {
        let is_about_it = |it: &String| it.starts_with(ABOUT_THE_CHANGE);
        !self.changed.is_empty() || self.manifest.warnings.iter().any(is_about_it)
    }

    /// Everything that stays behind: a file or folder, the reason, and the number of files.
    pub(crate) fn left_out(&self) -> impl Iterator<Item = (&RelPath, Exclusion, u32)> {
        let skipped = self
            .manifest
            .skipped
            .iter()
            .filter(|file| {
                !self
                    .passed_over
                    .contains_key(&(file.path.clone(), file.reason))
            })
            .map(|file| (&file.path, file.reason, 1));
        let passed_over = self.passed_over.iter();
        skipped.chain(passed_over.map(|((path, reason), count)| (path, *reason, *count)))
    }

    fn empty((project, stream): (String, Stream), target: Target, options: &BundleOptions) -> Self {
        Self {
            manifest: Manifest {
                version: MANIFEST_VERSION,
                project,
                stream,
                target,
                kinds: options.kinds.clone(),
                files: Vec::new(),
                scripts: BTreeMap::new(),
                inline_metadata: BTreeSet::new(),
                started: BTreeSet::new(),
                secrets: Vec::new(),
                commits: None,
                skipped: Vec::new(),
                excluded: BTreeMap::new(),
                repo_config: options.repo_config,
                checks_models: false,
                disabled_rules: Vec::new(),
                fail_on: None,
                decisions: Vec::new(),
                private_scopes: BTreeSet::new(),
                warnings: Vec::new(),
                baseline: None,
                imports: Imports::default(),
                all_source: false,
                for_routes: options.for_routes,
            },
            sources: Vec::new(),
            workspace: None,
            repo_config: RepoConfig::default(),
            configuration: Configuration::default(),
            changed: BTreeSet::new(),
            passed_over: BTreeMap::new(),
            versions: BTreeMap::new(),
            values: Vec::new(),
            known: None,
        }
    }

    fn add(&mut self, path: RelPath, inspection: Inspection, source: Source) {
        self.add_secrets(inspection.secrets);
        let with_path = |script| (path.clone(), script);
        (self.manifest.scripts).extend(inspection.script.map(with_path));
        if self.manifest.kinds.contains(&Kind::Dependency) {
            (self.manifest.private_scopes).extend(inspection.private_scopes);
            if inspection.has_inline_metadata {
                self.manifest.inline_metadata.insert(path.clone());
            }
        }
        if let Some(version) = inspection.version {
            self.versions.insert(path.clone(), version);
        }
        self.values.extend(inspection.values);
        let size = inspection.size;
        match inspection.content {
            Content::Text { blake3 } => {
                self.manifest.files.push(FileEntry { path, size, blake3 });
                self.sources.push(source);
            }
            Content::LeftOut(reason) => self.skip(SkippedFile::new(path, reason, size)),
        }
    }

    fn add_secrets(&mut self, secrets: Vec<SecretRecord>) {
        if self.manifest.kinds.contains(&Kind::Secret) {
            for mut record in secrets {
                record.suppressed &= self.manifest.repo_config;
                self.manifest.secrets.push(record);
            }
        }
    }

    fn skip(&mut self, file: SkippedFile) {
        // Unread, it may be in any language, and is most likely in this one.
        if file.path.extension() == Some("ipynb") {
            (self.manifest.scripts).insert(file.path.clone(), Script::Python);
        }
        *self.manifest.excluded.entry(file.reason).or_default() += 1;
        self.manifest.skipped.push(file);
    }
}

/// What the sides of one scan have in common.
struct Collector<'a> {
    workspace: &'a Workspace,
    root: Dir,
    identity: (String, Stream),
    target: &'a Target,
    named: Option<&'a RelPath>,
    options: &'a BundleOptions,
}

impl Collector<'_> {
    /// The work tree, compared with nothing.
    fn whole(&self, listing: listing::Listing) -> Result<Bundle, ApiError> {
        let decisions = self.decisions_on_disk()?;
        let mut bundle = self.side("work tree", listing, self.config_on_disk()?, None)?;
        bundle.manifest.decisions.clone_from(&decisions);
        bundle.configuration.decisions = decisions;
        Ok(bundle)
    }

    fn decisions_on_disk(&self) -> Result<Vec<SavedDecision>, ApiError> {
        match self.options.repo_config && self.workspace.only().is_none() {
            true => Ok(DecisionsFile::on_disk(&self.root)?.decisions),
            false => Ok(Vec::new()),
        }
    }

    fn config_on_disk(&self) -> Result<RepoConfig, ApiError> {
        match self.options.repo_config && self.workspace.only().is_none() {
            true => RepoConfig::on_disk(&self.root),
            false => Ok(RepoConfig::default()),
        }
    }
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::InvalidArgument, message)
}

fn check_cancelled(cancel: &CancellationToken) -> Result<(), ApiError> {
    if cancel.is_cancelled() {
        return Err(ApiError::new(
            ErrorCode::ScanFailed,
            "the scan was cancelled",
        ));
    }
    Ok(())
}
