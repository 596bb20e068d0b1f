//! An archive that comes without a manifest, such as `tar czf` makes of a project. The platform
//! does the client's part: it selects, decodes and lists the files.
//!
//! Nothing says what git tracks, so all is taken to be, except in folders that only tools make.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use goosy_protocol::reading::adoption::{self, Candidate, Doubt, Group};
use goosy_protocol::reading::{
    MAX_SEARCHED_BYTES, Mention, Script, conventions, has_inline_metadata, is_lfs_pointer,
    mentions, notebook, private_scopes, size_limit, started, with_line_feeds,
};
use goosy_protocol::{
    Exclusion, FileEntry, Imports, Kind, MANIFEST_VERSION, Manifest, RelPath, SecretRecord,
    SkippedFile, Stream, Target,
};

use super::archive::{self, Content};
use super::{Upload, hash, manifest, mask};
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::store::Texts;

const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".svn"];

/// A file of the archive, before it is known to be the project's.
struct File {
    path: RelPath,
    size: u64,
    doubt: Option<Doubt>,
    text: Result<String, Exclusion>,
    mentions: Vec<Mention>,
}

/// Makes the manifest of `bundle`. Uploads that name one `project` are compared with each other.
pub(crate) fn unpack_bare(
    bundle: &[u8],
    project: Option<String>,
    all_source: bool,
    limits: &Limits,
) -> Result<Upload> {
    let mut manifest = empty_manifest(project, all_source);
    // Whether all of each was searched for secrets.
    let mut left_out = BTreeMap::<Group, bool>::new();
    let mut leave_out = |manifest: &mut Manifest, group: Group, searched: bool| {
        *manifest.excluded.entry(group.1).or_default() += 1;
        *left_out.entry(group).or_insert(true) &= searched;
    };
    // A folder is judged by the files in and beside it, which may come anywhere in the archive.
    let mut listed = HashSet::new();
    archive::walk(bundle, limits, |path, _| {
        listed.insert(path);
        Ok(())
    })?;
    let (mut files, mut total_bytes) = (Vec::new(), 0);
    archive::walk(bundle, limits, |path, content| {
        let mut folders = path.as_str().rsplit('/').skip(1);
        // macOS's tar puts a file's attributes beside it, under its name with `._` in front.
        if folders.any(|it| VERSION_CONTROL.contains(&it)) || path.file_name().starts_with("._") {
            return Ok(());
        }
        let Content::File { size, data } = content else {
            // A link may stand for a folder, as a virtual environment's `lib64` does.
            let inside = RelPath::new(format!("{path}/_")).unwrap_or_else(|_| path.clone());
            let doubt = doubt_of(&inside, false, &listed).or(doubt_of(&path, false, &listed));
            let doubt = doubt.ok_or_else(|| archive::not_a_file(&path))?;
            leave_out(&mut manifest, doubt.group, true);
            return Ok(());
        };
        let doubt = doubt_of(&path, true, &listed);
        if let Some(doubt) = doubt.as_ref().filter(|_| is_in_tools_folder(&path)) {
            leave_out(&mut manifest, doubt.group.clone(), false);
            return Ok(());
        }
        let limit = size_limit(&path, limits.max_file_bytes);
        // Most of a notebook is outputs, which do not count.
        let limit = limit.max(if is_notebook(&path) {
            MAX_SEARCHED_BYTES
        } else {
            0
        });
        let text = match size <= limit {
            true => decode(&archive::read(data)?),
            false => Err(Exclusion::TooLarge),
        };
        let is_generated = conventions::is_generated(&path, text.as_deref().ok());
        match doubt {
            Some(doubt) if doubt.is_sure || is_generated => {
                let found = text.iter().flat_map(|text| secrets_in(&path, text));
                (manifest.secrets).extend(found.filter(goosy_secrets::is_known_by_form));
                leave_out(&mut manifest, doubt.group, text != Err(Exclusion::TooLarge));
                Ok(())
            }
            doubt => {
                total_bytes += text.as_ref().map_or(0, |it| it.len() as u64);
                files.push(File {
                    path,
                    size,
                    doubt,
                    text,
                    mentions: Vec::new(),
                });
                manifest::check_listed(files.len(), total_bytes, limits)
            }
        }
    })?;

    adopt(&mut files);
    let mut uploaded = Texts::new();
    for mut file in files {
        let Some(doubt) = file.doubt.take() else {
            add(file, &mut manifest, &mut uploaded, limits);
            continue;
        };
        let found = file.text.iter().flat_map(|it| secrets_in(&file.path, it));
        manifest.secrets.extend(found);
        leave_out(
            &mut manifest,
            doubt.group,
            file.text != Err(Exclusion::TooLarge),
        );
    }
    if manifest.files.is_empty() && manifest.skipped.is_empty() {
        return Err(Error::invalid("the bundle holds no file to scan"));
    }
    // Named so that a finding in there is not taken for fixed.
    for ((path, reason), searched) in left_out {
        manifest.skipped.push(SkippedFile {
            searched,
            ..SkippedFile::new(path, reason, 0)
        });
    }
    manifest.files.sort_by(|a, b| a.path.cmp(&b.path));
    let stems = (manifest.files.iter())
        .filter_map(|file| Some(started::stems(&file.path, uploaded.get(&file.blake3)?)));
    manifest.started = started::files(&stems.flatten().collect(), &manifest.files);
    let texts = mask(&mut manifest, uploaded);
    // Each file's size was judged before decoding, which can make it larger.
    let limits = Limits {
        max_file_bytes: u64::MAX,
        ..*limits
    };
    manifest::check(&manifest, &limits)?;
    Ok(Upload { manifest, texts })
}

fn empty_manifest(project: Option<String>, all_source: bool) -> Manifest {
    Manifest {
        version: MANIFEST_VERSION,
        stream: Stream {
            checkout: "upload".to_owned(),
            ..Stream::default()
        },
        // Unnamed, it has nothing to do with any other upload.
        target: project
            .as_ref()
            .map_or(Target::Snippet, |_| Target::Workspace),
        project: project.unwrap_or_else(|| "upload".to_owned()),
        kinds: Kind::ALL.to_vec(),
        files: Vec::new(),
        scripts: BTreeMap::new(),
        inline_metadata: BTreeSet::new(),
        started: BTreeSet::new(),
        commits: None,
        secrets: Vec::new(),
        skipped: Vec::new(),
        excluded: BTreeMap::new(),
        repo_config: false,
        checks_models: false,
        disabled_rules: Vec::new(),
        fail_on: None,
        decisions: Vec::new(),
        private_scopes: BTreeSet::new(),
        baseline: None,
        imports: Imports::default(),
        all_source,
        for_routes: false,
        warnings: Vec::new(),
    }
}

/// By the outermost folder whose name leaves `path` out, or by its own name.
fn doubt_of(path: &RelPath, is_tracked: bool, listed: &HashSet<RelPath>) -> Option<Doubt> {
    let exists = |path| RelPath::new(path).is_ok_and(|path| listed.contains(&path));
    let guesses = folders(path).filter_map(|folder| {
        let guess = conventions::of_folder(folder, exists)?;
        let folder = RelPath::new(folder).ok()?;
        let is_own = !guess.is_sure && conventions::is_own(&folder, path, is_tracked);
        (!is_own).then_some((folder, guess))
    });
    let own = conventions::of_file(path).map(|guess| (path.clone(), guess));
    let doubts = guesses.chain(own).map(|(path, guess)| Doubt {
        group: (path, guess.reason),
        is_sure: guess.is_sure,
    });
    doubts.reduce(|outer, inner| Doubt {
        is_sure: outer.is_sure || inner.is_sure,
        ..outer
    })
}

/// Whether a folder's name alone shows that no person put the file there.
fn is_in_tools_folder(path: &RelPath) -> bool {
    folders(path).any(|it| conventions::of_folder(it, |_| false).is_some_and(|it| it.is_sure))
}

/// The outermost first.
fn folders(path: &RelPath) -> impl Iterator<Item = &str> {
    let path = path.as_str();
    path.match_indices('/').map(|(end, _)| &path[..end])
}

fn decode(bytes: &[u8]) -> Result<String, Exclusion> {
    match with_line_feeds(encoding_rs::UTF_8.decode(bytes).0) {
        text if text.contains('\0') => Err(Exclusion::Binary),
        text if is_lfs_pointer(&text) => Err(Exclusion::LfsPointer),
        text => Ok(text.into_owned()),
    }
}

fn adopt(files: &mut [File]) {
    let names = adoption::doubted_names(files.iter().map(|it| (&it.path, &it.doubt)));
    let candidates = files.iter_mut().map(|file| {
        if let Ok(text) = &file.text {
            file.mentions = mentions(&file.path, text, &names);
        }
        Candidate {
            path: &file.path,
            doubt: &mut file.doubt,
            is_generated: false,
            mentions: &file.mentions,
        }
    });
    adoption::adopt(&mut Vec::from_iter(candidates));
}

/// Lists one of the project's own files.
fn add(file: File, manifest: &mut Manifest, uploaded: &mut Texts, limits: &Limits) {
    let File {
        path,
        size,
        mut text,
        ..
    } = file;
    if is_notebook(&path) {
        text = text.and_then(|json| notebook_code(&path, json, manifest, limits));
        if text.is_err() {
            manifest.scripts.insert(path.clone(), Script::Python);
        }
    }
    match text {
        Ok(text) => {
            manifest.private_scopes.extend(private_scopes(&path, &text));
            let script = Script::of(&path, &text);
            (manifest.scripts).extend(script.map(|script| (path.clone(), script)));
            if has_inline_metadata(&path, &text) {
                manifest.inline_metadata.insert(path.clone());
            }
            let (size, blake3) = (text.len() as u64, hash(text.as_bytes()));
            uploaded.insert(blake3.clone(), text);
            manifest.files.push(FileEntry { path, size, blake3 });
        }
        Err(reason) => {
            *manifest.excluded.entry(reason).or_default() += 1;
            manifest.skipped.push(SkippedFile::new(path, reason, size));
        }
    }
}

/// The masked program of a notebook in Python. Its outputs are searched for secrets, and not kept.
fn notebook_code(
    path: &RelPath,
    json: String,
    manifest: &mut Manifest,
    limits: &Limits,
) -> Result<String, Exclusion> {
    if json.trim().is_empty() {
        return Ok(json);
    }
    let redacted = goosy_secrets::redact(path, &json);
    (manifest.secrets).extend(redacted.secrets.into_iter().map(|it| it.record));
    let program = notebook::program(&redacted.text).map_err(|_| Exclusion::Unreadable)?;
    if program.is_some() {
        manifest.scripts.insert(path.clone(), Script::Python);
    }
    let text = program.unwrap_or_else(|| redacted.text.into_owned());
    match text.len() as u64 <= limits.max_file_bytes {
        true => Ok(text),
        false => Err(Exclusion::TooLarge),
    }
}

fn is_notebook(path: &RelPath) -> bool {
    path.extension() == Some("ipynb")
}

fn secrets_in(path: &RelPath, text: &str) -> Vec<SecretRecord> {
    let found = goosy_secrets::redact(path, text).secrets.into_iter();
    found.map(|secret| secret.record).collect()
}
