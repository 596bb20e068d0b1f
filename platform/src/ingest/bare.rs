//! An archive that comes without a manifest, such as `tar czf` makes of a project. The platform
//! does the client's part: it selects, decodes and lists the files.

use std::collections::BTreeMap;

use goosy_protocol::reading::{
    Script, is_lfs_pointer, private_scopes, size_limit, with_line_feeds,
};
use goosy_protocol::{
    Confidence, Exclusion, FileEntry, Imports, Kind, MANIFEST_VERSION, Manifest, RelPath,
    SkippedFile, Stream, Target,
};

use super::archive::{self, Content};
use super::{Upload, hash, manifest, mask};
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::store::blobs::Texts;

const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".svn"];
const VENDORED: [&str; 6] = [
    "node_modules",
    "bower_components",
    "vendor",
    "site-packages",
    ".venv",
    "venv",
];
const BUILT: [&str; 4] = ["__pycache__", "dist", ".next", ".tox"];

/// A project may keep files of its own in these, so they are searched for secrets of a known form.
const SEARCHED: [&str; 2] = ["dist", "vendor"];

/// Makes the manifest of `bundle`. Uploads that name one `project` are compared with each other.
pub(crate) fn unpack_bare(
    bundle: &[u8],
    project: Option<String>,
    all_source: bool,
    limits: &Limits,
) -> Result<Upload> {
    let mut manifest = Manifest {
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
        secrets: Vec::new(),
        skipped: Vec::new(),
        excluded: BTreeMap::new(),
        repo_config: false,
        disabled_rules: Vec::new(),
        private_scopes: Vec::new(),
        baseline: None,
        imports: Imports::default(),
        all_source,
        warnings: Vec::new(),
    };
    let mut uploaded = Texts::new();
    let (mut total_bytes, mut passed_over) = (0, BTreeMap::new());
    archive::walk(bundle, limits, |path, content| {
        // macOS's tar puts a file's attributes beside it, under its name with `._` in front.
        if is_under(&path, &VERSION_CONTROL) || path.file_name().starts_with("._") {
            return Ok(());
        }
        let (reason, size) = match (by_convention(&path), content) {
            (Some((folder, reason)), content) => {
                *manifest.excluded.entry(reason).or_default() += 1;
                if let Content::File { size, data } = content
                    && size <= limits.max_file_bytes
                    && SEARCHED.contains(&folder.file_name())
                {
                    let bytes = archive::read(data)?;
                    let text = with_line_feeds(encoding_rs::UTF_8.decode(&bytes).0);
                    let found = goosy_secrets::redact(&path, &text).secrets.into_iter();
                    let records = found.map(|secret| secret.record);
                    let is_certain =
                        |rule: &str| goosy_secrets::confidence(rule) == Confidence::High;
                    (manifest.secrets).extend(records.filter(|it| is_certain(&it.rule_id)));
                }
                passed_over.insert(folder, reason);
                return Ok(());
            }
            (None, Content::Other) => return Err(archive::not_a_file(&path)),
            (None, Content::File { size, .. })
                if size > size_limit(&path, limits.max_file_bytes) =>
            {
                (Exclusion::TooLarge, size)
            }
            (None, Content::File { size, data }) => {
                let bytes = archive::read(data)?;
                let text = with_line_feeds(encoding_rs::UTF_8.decode(&bytes).0);
                let is_pointer = is_lfs_pointer(&text);
                if !text.contains('\0') && !is_pointer {
                    (manifest.private_scopes).extend(private_scopes(path.file_name(), &text));
                    let script = Script::of(&path, &text);
                    (manifest.scripts).extend(script.map(|script| (path.clone(), script)));
                    let (size, blake3) = (text.len() as u64, hash(text.as_bytes()));
                    total_bytes += size;
                    uploaded.insert(blake3.clone(), text.into_owned());
                    manifest.files.push(FileEntry { path, size, blake3 });
                    return manifest::check_listed(manifest.files.len(), total_bytes, limits);
                }
                match is_pointer {
                    true => (Exclusion::LfsPointer, size),
                    false => (Exclusion::Binary, size),
                }
            }
        };
        *manifest.excluded.entry(reason).or_default() += 1;
        manifest.skipped.push(SkippedFile::new(path, reason, size));
        Ok(())
    })?;
    if manifest.files.is_empty() && manifest.skipped.is_empty() {
        return Err(Error::invalid("the bundle holds no file to scan"));
    }
    // Named so that a finding in there is not taken for fixed.
    let passed_over = passed_over.into_iter();
    (manifest.skipped).extend(passed_over.map(|(path, reason)| SkippedFile::new(path, reason, 0)));
    manifest.files.sort_by(|a, b| a.path.cmp(&b.path));
    let texts = mask(&mut manifest, uploaded);
    // Each file's size was judged before decoding, which can make it larger.
    let limits = Limits {
        max_file_bytes: u64::MAX,
        ..*limits
    };
    manifest::check(&manifest, &limits)?;
    Ok(Upload { manifest, texts })
}

/// The outermost folder that leaves `path` out, or `path` itself, with the reason.
fn by_convention(path: &RelPath) -> Option<(RelPath, Exclusion)> {
    let text = path.as_str();
    let mut folders = text.match_indices('/').map(|(end, _)| &text[..end]);
    let folder = folders.find_map(|folder| {
        let reason = match folder.rsplit('/').next()? {
            name if VENDORED.contains(&name) => Exclusion::Vendored,
            name if BUILT.contains(&name) => Exclusion::Built,
            _ => return None,
        };
        Some((RelPath::new(folder).ok()?, reason))
    });
    folder.or_else(|| {
        text.ends_with(".min.js")
            .then(|| (path.clone(), Exclusion::Built))
    })
}

fn is_under(path: &RelPath, folders: &[&str]) -> bool {
    let mut parents = path.as_str().rsplit('/').skip(1);
    parents.any(|parent| folders.contains(&parent))
}
