//! A workspace as the client describes it before any file leaves the machine.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::reading::Script;
use crate::{Baseline, Earlier, FailOn, Imports, Kind, RelPath, SavedDecision};

/// The version of [`Manifest`] that this build writes.
pub const MANIFEST_VERSION: u32 = 1;

/// Everything about a scan but the files' text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Manifest {
    pub version: u32,
    /// The project's name, or a hash that stands for it.
    pub project: String,
    pub stream: Stream,
    #[serde(default)]
    pub target: Target,
    /// The kinds of finding to look for.
    pub kinds: Vec<Kind>,
    /// The text files that may be uploaded.
    pub files: Vec<FileEntry>,
    /// The source files, of either side of a diff, whose names do not give their language.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scripts: BTreeMap<RelPath, Script>,
    /// The Python scripts, of either side of a diff, that list their own dependencies.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub inline_metadata: BTreeSet<RelPath>,
    /// The source files that a command starts, which are no examples or tests whatever their names.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub started: BTreeSet<RelPath>,
    #[serde(default)]
    pub secrets: Vec<SecretRecord>,
    /// The search of earlier commits for secrets, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    /// Files, and whole folders, that were left out. The platform decides which of them are gaps.
    #[serde(default)]
    pub skipped: Vec<SkippedFile>,
    /// How many files were left out, for each reason, `skipped` included.
    #[serde(default)]
    pub excluded: BTreeMap<Exclusion, u32>,
    /// Whether `goosy:ignore` comments and `.goosy/models` count.
    #[serde(default)]
    pub repo_config: bool,
    /// Whether the coverage is to list the rows of those models that match nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub checks_models: bool,
    #[serde(default)]
    pub disabled_rules: Vec<String>,
    /// The workspace's own gate: a severity, or `never`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub fail_on: Option<FailOn>,
    /// Those that the workspace has saved; with a baseline, those that it had then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<SavedDecision>,
    /// The scopes of npm, such as `@acme`, and the patterns of Go's modules, such as
    /// `*.acme.com`, that the workspace marks as its own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub private_scopes: BTreeSet<String>,
    /// What the client has to say about its selection, to be repeated in the result.
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    #[serde(default, skip_serializing_if = "Imports::is_empty")]
    pub imports: Imports,
    /// Whether a scanner besides the engine will read the source, in any language. The platform
    /// sets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all_source: bool,
    /// Whether the scan is made only to list the routes. It is never the workspace's latest, and
    /// the next scan is not compared with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_routes: bool,
}

impl Manifest {
    /// The files of a diff's base.
    pub fn base_files(&self) -> &[FileEntry] {
        match self.baseline.as_ref().map(|baseline| &baseline.earlier) {
            Some(Earlier::Files { files, .. }) => files,
            _ => &[],
        }
    }

    /// Its own files, and then those of a diff's base.
    pub fn all_files_mut(&mut self) -> impl Iterator<Item = &mut FileEntry> {
        let base = match self.baseline.as_mut().map(|it| &mut it.earlier) {
            Some(Earlier::Files { files, .. }) => files.as_mut_slice(),
            _ => &mut [],
        };
        self.files.iter_mut().chain(base)
    }

    /// The base of a diff, as a scan of its own.
    pub fn base(&self) -> Option<Self> {
        let baseline = self.baseline.as_ref()?;
        let Earlier::Files { files, secrets } = &baseline.earlier else {
            return None;
        };
        Some(Self {
            version: self.version,
            project: self.project.clone(),
            stream: self.stream.clone(),
            target: Target::Workspace,
            kinds: self.kinds.clone(),
            files: files.clone(),
            scripts: self.scripts.clone(),
            inline_metadata: self.inline_metadata.clone(),
            started: baseline.started.clone(),
            secrets: secrets.clone(),
            commits: None,
            skipped: Vec::new(),
            excluded: BTreeMap::new(),
            repo_config: self.repo_config,
            checks_models: false,
            disabled_rules: self.disabled_rules.clone(),
            fail_on: self.fail_on,
            decisions: Vec::new(),
            private_scopes: self.private_scopes.clone(),
            warnings: Vec::new(),
            baseline: None,
            imports: Imports::default(),
            all_source: false,
            for_routes: false,
        })
    }
}

/// The line of scans, within a project and mode, that "previous" and "latest" refer to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Stream {
    /// A hash that tells this working copy from others.
    pub checkout: String,
    /// Empty outside git and on a detached head.
    pub branch: String,
    /// Also true of a project without branches.
    pub default_branch: bool,
    /// What people call the project, where its name is a hash: its repository's or folder's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

/// What a scan reports on. Every file of the manifest is analysed either way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Target {
    #[default]
    Workspace,
    /// One file or folder.
    Path(RelPath),
    /// Code that is no part of the workspace. It has no baseline and is never "latest".
    Snippet,
}

/// A text file, after decoding to UTF-8 and masking.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileEntry {
    pub path: RelPath,
    pub size: u64,
    /// In lower-case hexadecimal.
    pub blake3: String,
}

/// A secret, without its value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SecretRecord {
    pub rule_id: String,
    pub path: RelPath,
    pub line: u32,
    pub end_line: u32,
    /// In characters, from 1.
    pub column: u32,
    pub end_column: u32,
    /// The variable or key that it is bound to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A hash of the value under a key that stays on the client: `KEY_ID:HASH`. Two digests
    /// can be compared only where their key ids agree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Whether a `goosy:ignore` comment covers it.
    #[serde(default)]
    pub suppressed: bool,
    /// The commit that added it, where the workspace no longer has it. The place is in that commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// Which commits were searched for secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Commits {
    pub count: u32,
    /// Whether they are all that HEAD reaches, and not only those since a diff's base.
    pub all: bool,
    /// Why a part of them could not be searched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

/// A file that the client did not offer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SkippedFile {
    pub path: RelPath,
    pub reason: Exclusion,
    #[serde(default)]
    pub size: u64,
    /// Whether all of it was searched for secrets.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub searched: bool,
    /// Whether the base of a diff has it just so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchanged: bool,
}

impl SkippedFile {
    pub fn new(path: RelPath, reason: Exclusion, size: u64) -> Self {
        Self {
            path,
            reason,
            size,
            searched: false,
            unchanged: false,
        }
    }
}

/// The platform's answer to a manifest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Plan {
    /// The hashes to upload. One file for each is enough, under any of its paths.
    pub needed: Vec<String>,
}

named_enum! {
    /// Why a file was left out.
    Exclusion {
        CredentialFile = "credential_file",
        Binary = "binary",
        TooLarge = "too_large",
        Symlink = "symlink",
        /// A device, socket or FIFO.
        Special = "special",
        Unreadable = "unreadable",
        /// Tracked by git, but gone from the disk.
        Deleted = "deleted",
        EmptySubmodule = "empty_submodule",
        Vendored = "vendored",
        Built = "built",
        /// Named by `exclude` in `.goosy.toml`.
        Configured = "configured",
        /// Git LFS keeps its content, and has not fetched it.
        LfsPointer = "lfs_pointer",
        /// Tracked by git, and left out of a sparse checkout or a partial clone.
        NotCheckedOut = "not_checked_out",
    }
}
