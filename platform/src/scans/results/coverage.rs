//! What a scan looked at, and what it did not.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use goosy_advisories::is_dependency_file;
use goosy_engine::FileKind;
use goosy_protocol::reading::Configuration;
use goosy_protocol::{
    ABOUT_THE_CHANGE, Coverage, Earlier, Entry, Exclusion, FileEntry, FindingId, Gap, Kind,
    Manifest, RelPath, SkippedFile, Target, counted,
};

use super::compare::{FileState, Visibility};
use crate::dependencies::Audit;
use crate::selection::{MAX_SOURCE_BYTES, kind_of};

/// The path of a gap that is about no one file.
const WORKSPACE: &str = ".";

/// The fate of each file of a scan.
pub(super) struct FileCoverage<'a> {
    manifest: &'a Manifest,
    listed: HashSet<&'a RelPath>,
    /// Files, and folders that were left out whole.
    skipped: HashMap<&'a str, &'a SkippedFile>,
    analyzed: HashSet<RelPath>,
    /// The file of each entry point.
    entry_points: Vec<RelPath>,
    /// The whole workspace's, by path.
    file_gaps: Vec<Gap>,
    audit: Option<Audit>,
    /// The secrets that are still there, as parts of findings in code.
    pub(super) merged: Vec<FindingId>,
    /// The other scanners whose whole results the scan has.
    pub(super) tools: Vec<String>,
    /// The files that each of those looked at, where it says.
    pub(super) scanned: BTreeMap<String, BTreeSet<RelPath>>,
}

impl<'a> FileCoverage<'a> {
    pub(crate) fn new(
        manifest: &'a Manifest,
        analyzed: Vec<RelPath>,
        entry_points: Vec<RelPath>,
        gaps: Vec<Gap>,
        audit: Option<Audit>,
    ) -> Self {
        let skipped = manifest.skipped.iter();
        let mut file_coverage = Self {
            manifest,
            listed: manifest.files.iter().map(|file| &file.path).collect(),
            skipped: skipped.map(|file| (file.path.as_str(), file)).collect(),
            analyzed: analyzed.into_iter().collect(),
            entry_points,
            file_gaps: gaps,
            audit,
            merged: Vec::new(),
            tools: Vec::new(),
            scanned: BTreeMap::new(),
        };
        let gaps = manifest
            .skipped
            .iter()
            .filter_map(|file| file_coverage.gap_of(file));
        let is_huge =
            |it: &&FileEntry| it.size > MAX_SOURCE_BYTES && file_coverage.is_code(&it.path);
        let huge = manifest.files.iter().filter(is_huge).map(|file| Gap {
            path: file.path.to_string(),
            reason: format!(
                "it is too large ({} bytes): the engine reads at most {MAX_SOURCE_BYTES}",
                file.size
            ),
        });
        let gaps: Vec<_> = gaps.chain(huge).collect();
        file_coverage.file_gaps.extend(gaps);
        file_coverage.file_gaps.sort();
        file_coverage.file_gaps.dedup();
        file_coverage
    }

    /// Whether the scan reports on `path`.
    pub(super) fn targets(&self, path: &RelPath) -> bool {
        match &self.manifest.target {
            Target::Path(target) => path.is_within(target),
            Target::Workspace | Target::Snippet => true,
        }
    }

    pub(super) fn coverage(&self) -> Coverage {
        let mut unsupported = BTreeMap::new();
        for path in self.targeted(FileKind::Unsupported) {
            let extension = path.extension().unwrap_or_default();
            *unsupported.entry(format!(".{extension}")).or_default() += 1;
        }
        let commits = self.manifest.commits.as_ref();
        let unsearched = commits.into_iter().flat_map(|it| it.gaps.clone());
        let reasons = self.workspace_reasons().chain(unsearched);
        let mut gaps = Vec::from_iter(reasons.map(|reason| Gap {
            path: WORKSPACE.to_owned(),
            reason,
        }));
        gaps.extend(self.file_gaps.iter().filter(|gap| self.shows(gap)).cloned());
        gaps.extend(self.audit.iter().flat_map(|audit| audit.gaps.clone()));
        let dependencies = self.audit.as_ref().map(|audit| audit.coverage.clone());
        let files_analyzed = match self.seeks(Kind::Code) {
            true => self
                .analyzed
                .iter()
                .filter(|path| self.targets(path))
                .count(),
            false if self.seeks(Kind::Secret) => {
                self.listed.iter().filter(|path| self.targets(path)).count()
            }
            false => dependencies.as_ref().map_or(0, |it| it.files as usize),
        };
        let kinds = Kind::ALL.iter().copied().filter(|kind| self.seeks(*kind));
        let entry_points = self.entry_points.iter().filter(|path| self.targets(path));
        Coverage {
            files_analyzed: files_analyzed as u32,
            entry_points: self.seeks(Kind::Code).then(|| entry_points.count() as u32),
            gaps,
            excluded: self.manifest.excluded.clone(),
            unsupported,
            kinds: kinds.collect(),
            dependencies,
            commits: commits.map(|it| it.count),
            unmatched_rows: None,
        }
    }

    /// The gaps in the whole workspace's code, whatever the target or the base.
    pub(super) fn code_gaps(&self) -> Vec<Gap> {
        let of_workspace = self.workspace_reasons().map(|reason| Gap {
            path: WORKSPACE.to_owned(),
            reason,
        });
        let is_lockfile = |gap: &Gap| {
            RelPath::new(gap.path.as_str())
                .is_ok_and(|it| self.is_lockfile(&it) && !self.is_code(&it))
        };
        let of_files = self.file_gaps.iter().filter(|gap| !is_lockfile(gap));
        of_workspace.chain(of_files.cloned()).collect()
    }

    /// The source files that a diff changes or deletes, and that its `base` could not analyse.
    pub(super) fn unread_in(&self, base: &FileCoverage<'_>) -> BTreeSet<RelPath> {
        let unchanged = self.unchanged().unwrap_or_default();
        let gaps = base.file_gaps.iter().map(|gap| gap.path.as_str());
        let gaps = gaps.filter(|path| !unchanged.contains(path));
        let unsent = self.manifest.baseline.iter().flat_map(|it| &it.unread);
        (gaps.filter_map(|path| RelPath::new(path).ok()))
            .chain(unsent.cloned())
            .filter(|path| kind_of(self.manifest, path) == FileKind::Source)
            .collect()
    }

    /// What was not looked at, though it is no gap.
    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.audit.iter().flat_map(|it| it.warnings.clone()));
        let elsewhere = self.file_gaps.iter().filter(|gap| !self.shows(gap)).count();
        if elsewhere > 0 {
            warnings.push(format!(
                "{} outside the scanned path could not be analysed; flows from there are not seen",
                counted(elsewhere, "file")
            ));
        }
        let mut sources = self.targeted(FileKind::Source);
        let has_none = sources.next().is_none() && !self.has_configuration();
        if self.seeks(Kind::Code) && has_none && self.file_gaps.is_empty() {
            warnings.push("no source file in a supported language was found".to_owned());
        }
        for file in &self.manifest.skipped {
            let SkippedFile { path, size, .. } = file;
            if !self.targets(path) || self.gap_of(file).is_some() {
                continue;
            }
            if file.reason == Exclusion::TooLarge {
                warnings.push(format!("{path}: left out as too large ({size} bytes)"));
            }
        }
        warnings
    }

    /// Says that a diff changes source which is not analysed, if it does.
    pub(super) fn unsupported_change(&self) -> Option<String> {
        self.manifest.baseline.as_ref()?;
        let unchanged = self.unchanged()?;
        let changed = self.targeted(FileKind::Unsupported);
        let changed = Vec::from_iter(changed.filter(|it| !unchanged.contains(it.as_str())));
        let first = changed.iter().min().filter(|_| self.seeks(Kind::Code))?;
        Some(format!(
            "{ABOUT_THE_CHANGE} touches {} whose code was not analysed, since its language is not supported, such as {first}",
            counted(changed.len(), "file")
        ))
    }

    /// Tells the gaps that a diff did not make or touch. `base` are those of its base's files.
    pub(super) fn gaps_shared_with(&self, base: &[Gap]) -> impl Fn(&Gap) -> bool {
        let unchanged = self.unchanged().unwrap_or_default();
        let has_only_old_languages = self.unsupported_change().is_none();
        move |gap| match self.skipped.get(gap.path.as_str()) {
            Some(file) => file.unchanged,
            None if gap.path == WORKSPACE => {
                match self.workspace_reasons().any(|it| it == gap.reason) {
                    true => has_only_old_languages,
                    false => self.file_gaps.contains(gap) && base.contains(gap),
                }
            }
            None => unchanged.contains(gap.path.as_str()) && base.contains(gap),
        }
    }

    /// The files that the base of a diff has just so. None if the scan is no diff.
    fn unchanged(&self) -> Option<HashSet<&'a str>> {
        let Earlier::Files { files, .. } = &self.manifest.baseline.as_ref()?.earlier else {
            return None;
        };
        let version = |it: &'a FileEntry| (it.path.as_str(), &it.blake3);
        let before = HashSet::<_>::from_iter(files.iter().map(version));
        let now = self.manifest.files.iter().map(version);
        Some(
            now.filter(|it| before.contains(it))
                .map(|it| it.0)
                .collect(),
        )
    }

    fn workspace_reasons(&self) -> impl Iterator<Item = String> {
        let supported = self.targeted(FileKind::Source).count();
        let unsupported = self.targeted(FileKind::Unsupported).count();
        let languages = (self.seeks(Kind::Code) && unsupported > supported).then(|| {
            format!(
                "most of the source is in languages that are not analysed ({unsupported} of {})",
                counted(supported + unsupported, "file")
            )
        });
        let is_unread_snippet = self.manifest.target == Target::Snippet
            && self.seeks(Kind::Code)
            && supported == 0
            && !self.has_configuration()
            && !self.listed.iter().any(|path| self.is_lockfile(path));
        let snippet = is_unread_snippet.then(|| {
            "the code was only searched for secrets: its file name has the extension of no supported language".to_owned()
        });
        snippet.or(languages).into_iter()
    }

    /// Whether the engine read some configuration among the files that the scan reports on.
    fn has_configuration(&self) -> bool {
        let is_read = |path: &RelPath| {
            self.analyzed.contains(path) || self.file_gaps.iter().any(|it| it.path == path.as_str())
        };
        (self.targeted(FileKind::Context)).any(|it| Configuration::of(it).is_some() && is_read(it))
    }

    fn gap_of(&self, file: &SkippedFile) -> Option<Gap> {
        let reason = match file.reason {
            // It may be a folder, and may hold anything.
            Exclusion::Unreadable => "it could not be read".to_owned(),
            _ if !self.is_code(&file.path) && !self.is_lockfile(&file.path) => return None,
            Exclusion::TooLarge => format!(
                "it is too large ({} bytes); GOOSY_MAX_FILE_BYTES sets the limit",
                file.size
            ),
            Exclusion::Binary if file.path.file_name() == "bun.lockb" => {
                "it is not read; `bun install --save-text-lockfile` writes one that is".to_owned()
            }
            Exclusion::Binary => "it holds NUL bytes, and so is not text".to_owned(),
            Exclusion::CredentialFile => "it is withheld as a credential file".to_owned(),
            Exclusion::LfsPointer => "it is only a pointer; run `git lfs pull`".to_owned(),
            Exclusion::NotCheckedOut => {
                "it is not checked out; add it to the sparse checkout, or scan a path that is"
                    .to_owned()
            }
            _ => return None,
        };
        let path = file.path.to_string();
        Some(Gap { path, reason })
    }

    fn shows(&self, gap: &Gap) -> bool {
        RelPath::new(gap.path.as_str()).map_or(true, |path| self.targets(&path))
    }

    fn targeted(&self, kind: FileKind) -> impl Iterator<Item = &RelPath> {
        let listed = self.listed.iter().copied();
        listed.filter(move |path| self.targets(path) && kind_of(self.manifest, path) == kind)
    }

    fn is_code(&self, path: &RelPath) -> bool {
        const SETTINGS: &[&str] = &[
            "gradle",
            "json",
            "kts",
            "lock",
            "mod",
            "properties",
            "toml",
            "txt",
            "xml",
            "yaml",
            "yml",
        ];
        let is_page = || !SETTINGS.contains(&path.extension().unwrap_or_default());
        self.seeks(Kind::Code)
            && match kind_of(self.manifest, path) {
                FileKind::Source => true,
                FileKind::Context => match Configuration::of(path) {
                    // Its name does not say that it is anything that the engine checks.
                    Some(Configuration::OtherYaml | Configuration::FirebaseRules) => false,
                    Some(_) => true,
                    None => is_page(),
                },
                FileKind::Unsupported | FileKind::Other => false,
            }
    }

    fn is_lockfile(&self, path: &RelPath) -> bool {
        self.seeks(Kind::Dependency)
            && (is_dependency_file(path) || self.manifest.inline_metadata.contains(path))
    }

    fn seeks(&self, kind: Kind) -> bool {
        self.manifest.kinds.contains(&kind)
    }

    /// Why `path`, or a folder around it, was left out.
    fn exclusion(&self, path: &RelPath) -> Option<&SkippedFile> {
        let path = path.as_str();
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let mut candidates = folders.chain([path]);
        candidates.find_map(|path| self.skipped.get(path).copied())
    }
}

impl Visibility for FileCoverage<'_> {
    fn reports_on(&self, old: &Entry) -> bool {
        let is_judged = |audit: &Audit| old.kind != Kind::Dependency || audit.speaks_for(old);
        let tool = old.fingerprint.tool.as_ref();
        let has_looked = |tool: &String| {
            let files = self
                .scanned
                .get(tool)
                .filter(|_| self.listed.contains(&old.path));
            self.tools.contains(tool) && files.is_none_or(|it| it.contains(&old.path))
        };
        let commits = self.manifest.commits.as_ref();
        let has_all_commits = commits.is_some_and(|it| it.all && it.gaps.is_empty());
        // Configuration that has become a template is not analysed, and is no gap either.
        let is_unread = old.kind == Kind::Code
            && Configuration::of(&old.path).is_some()
            && self.listed.contains(&old.path)
            && !self.analyzed.contains(&old.path);
        tool.map_or(self.seeks(old.kind) && !is_unread, has_looked)
            && (old.fingerprint.commit.is_none() || has_all_commits)
            && !self.merged.contains(&old.id)
            && self.targets(&old.path)
            && self.audit.iter().all(is_judged)
    }

    fn file(&self, kind: Kind, path: &RelPath) -> FileState {
        if self.listed.contains(path) {
            let has_gap = || {
                let by_path = |gap: &Gap| gap.path.as_str().cmp(path.as_str());
                self.file_gaps.binary_search_by(by_path).is_ok()
            };
            let missed = || {
                kind_of(self.manifest, path) == FileKind::Source && !self.analyzed.contains(path)
            };
            return match kind == Kind::Code && (has_gap() || missed()) {
                true => FileState::NotAnalyzed,
                false => FileState::Analyzed,
            };
        }
        match self.exclusion(path) {
            Some(it) if it.reason == Exclusion::Deleted => FileState::Gone,
            Some(it)
                if kind == Kind::Secret
                    && (it.searched || it.reason == Exclusion::CredentialFile) =>
            {
                FileState::Analyzed
            }
            Some(_) => FileState::NotAnalyzed,
            None if self.targets(path) => FileState::Gone,
            // The target may have been sent alone, so this says nothing about the file.
            None => FileState::NotAnalyzed,
        }
    }
}
