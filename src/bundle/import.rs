//! Other scanners' reports, put on a bundle's files. A report names files, and cannot make one
//! leave the machine that a scan would hold back.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use goosy_import::{MAX_BYTES, Report, Site};
use goosy_protocol::{ApiError, ErrorCode, Imported, Imports, RelPath, Target, TriageSubject};

use super::reported::{self, Reported};
use super::{Bundle, BundleOptions, Workspace, disk, inspect, invalid};

/// A shorter value is part of too many words to be masked in a message.
const SHORTEST_QUOTED: usize = 4;

/// A report that has been read.
pub(crate) struct ImportFile {
    report: Report,
    /// Where its scanner may have run: the current folder, and the report's own.
    folders: Vec<PathBuf>,
}

impl ImportFile {
    pub(crate) fn read(path: &Path) -> Result<Self, ApiError> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        let report = read
            .map_err(|it| it.to_string())
            .and_then(|_| Report::parse(&bytes));
        let folders = [Some(Path::new(".")), path.parent()].into_iter().flatten();
        Ok(Self {
            report: report
                .map_err(|why| invalid(format!("cannot import {}: {why}", path.display())))?,
            folders: folders
                .filter_map(|it| dunce::canonicalize(it).ok())
                .collect(),
        })
    }
}

impl Bundle {
    pub(crate) fn with_imports(mut self, files: &[ImportFile], options: &BundleOptions) -> Self {
        for file in files {
            let imports = self.place(&file.report, &file.folders);
            self.manifest.imports.extend(imports);
        }
        let mut imports = std::mem::take(&mut self.manifest.imports);
        self.hide_secrets_of(&mut imports.results, &options.data_dir);
        for Imported { message, trace, .. } in &mut imports.results {
            for words in trace.iter_mut().map(|it| &mut it.note).chain([message]) {
                let masked = self.known.as_ref().and_then(|it| it.mask_prose(words));
                *words = masked.unwrap_or(std::mem::take(words));
            }
        }
        self.manifest.imports = imports;
        self
    }

    /// Masks what `results` report as secrets: in the files, and where another result quotes it.
    fn hide_secrets_of(&mut self, results: &mut [Imported], data_dir: &Path) {
        let mut secrets = BTreeMap::<RelPath, Vec<Imported>>::new();
        for result in results.iter().filter(|it| it.is_secret) {
            let of_file = secrets.entry(result.path.clone()).or_default();
            of_file.push(result.clone());
        }
        let Some(workspace) = self.workspace.as_ref().filter(|_| !secrets.is_empty()) else {
            return;
        };
        let mut reported = Reported::load(workspace, data_dir);
        for (path, text) in self.masked_texts(|path| secrets.contains_key(path)) {
            for secret in &secrets[path] {
                reported.learn(secret, &text, data_dir);
            }
        }
        reported.save();
        for (path, secrets) in &secrets {
            let text = self.unmasked(path).unwrap_or_default();
            let values = secrets.iter().flat_map(|it| reported::values(it, &text));
            let values = values.map(|(line, bytes)| &line[bytes]);
            let values = Vec::from_iter(values.filter(|it| it.len() >= SHORTEST_QUOTED));
            let is_near = |it: &&mut Imported| it.paths().any(|own| own == path);
            for Imported { message, trace, .. } in results.iter_mut().filter(is_near) {
                for words in trace.iter_mut().map(|it| &mut it.note).chain([message]) {
                    let quoted = values.iter().flat_map(|value| words.match_indices(value));
                    let quoted = Vec::from_iter(quoted.map(|(at, it)| at..at + it.len()));
                    *words = goosy_secrets::mask_values(words, quoted);
                }
            }
        }
        self.mask_reported(&reported);
    }

    fn unmasked(&self, path: &RelPath) -> Option<String> {
        let handle = self.workspace.as_ref()?.handle().ok()?;
        let bytes = disk::read(&handle, Path::new(path.as_str()), MAX_BYTES);
        Some(inspect::decode(&bytes.ok()?).into_owned())
    }

    fn place(&self, report: &Report, folders: &[PathBuf]) -> Imports {
        let root = self
            .workspace
            .as_ref()
            .map_or(Path::new(""), Workspace::root);
        let handle = self.workspace.as_ref().and_then(|it| it.handle().ok());
        let target = match &self.manifest.target {
            Target::Path(path) => Some(root.join(path.as_str())),
            Target::Workspace | Target::Snippet => None,
        };
        let folders = folders
            .iter()
            .take(1)
            .map(PathBuf::as_path)
            .chain([root])
            .chain(folders.iter().map(PathBuf::as_path));
        let folders = folders
            .chain(target.as_deref())
            .map(|it| it.to_string_lossy().into_owned());
        report.place(&Site {
            manifest: &self.manifest,
            root: &root.to_string_lossy(),
            folders: &Vec::from_iter(folders),
            read: &|path| self.unmasked(path),
            exists: &|path| {
                handle
                    .as_ref()
                    .is_some_and(|it| it.symlink_metadata(path.as_str()).is_ok())
            },
        })
    }
}

/// One result, given as JSON text, with the masked files that it names or else the code it quotes.
pub(crate) fn outside_result(
    text: &str,
    workspace: Result<Workspace, ApiError>,
    options: &BundleOptions,
) -> Result<TriageSubject, ApiError> {
    let report = Report::parse_one(text).map_err(|why| invalid(format!("finding: {why}")))?;
    let in_workspace = || {
        let workspace = workspace?;
        let bundle = Bundle::collect(&workspace, Target::Workspace, options)?;
        let Some(result) = bundle.place(&report, &[]).results.pop() else {
            workspace.confine(report.first_path())?;
            let message =
                "finding: it names no line of a file that a scan reads, and quotes no code";
            return Err(ApiError::new(ErrorCode::NotFound, message));
        };
        let is_named = |path: &RelPath| !result.is_secret && result.paths().any(|it| it == path);
        let texts = bundle.masked_texts(is_named);
        let files =
            BTreeMap::from_iter(texts.map(|(path, text)| (path.clone(), text.into_owned())));
        Ok((result, files))
    };
    let (result, files) = in_workspace().or_else(|error| {
        let (result, code) = report.quoted().ok_or(error)?;
        let file = (!result.is_secret).then(|| (result.path.clone(), code));
        Ok::<_, ApiError>((result, BTreeMap::from_iter(file)))
    })?;
    Ok(TriageSubject::Outside {
        result: Box::new(result),
        files,
    })
}
