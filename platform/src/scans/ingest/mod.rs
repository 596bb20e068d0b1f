//! Turns an upload into a manifest and masked texts that can be believed.
//!
//! The client is not trusted: paths, sizes and hashes are checked, and secrets are sought again.
//! Everything happens in memory, so nothing unmasked is ever written.

mod archive;
mod bare;
mod manifest;

use std::collections::{HashMap, HashSet};

use goosy_protocol::{BASE_FOLDER, Earlier, Exclusion, FileEntry, Manifest, SecretRecord};
use rayon::prelude::*;

use self::archive::Content;
pub(crate) use self::bare::unpack_bare;
pub(crate) use self::manifest::{check_imported, parse_manifest};
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::selection::wanted_files;
use crate::store::Texts;

/// What a scan is made from.
pub(crate) struct Upload {
    pub(crate) manifest: Manifest,
    pub(crate) texts: Texts,
}

pub(crate) fn not_uploaded(manifest: &Manifest, hash: &str) -> Error {
    let mut files = manifest.files.iter().chain(manifest.base_files());
    let file = files.find(|file| file.blake3 == hash);
    let path = file.map_or(hash, |file| file.path.as_str());
    Error::invalid(format!(
        "the bundle lacks {path:?}; upload every hash that /api/v1/scans/plan asks for"
    ))
}

/// Fails unless each file whose hash is in `sizes` is declared with that size.
pub(crate) fn confirm_sizes(manifest: &Manifest, sizes: &HashMap<String, u64>) -> Result<()> {
    let files = manifest.files.iter().chain(manifest.base_files());
    let mut wrong = files.filter(|file| sizes.get(&file.blake3).is_some_and(|it| *it != file.size));
    wrong.next().map_or(Ok(()), |file| {
        Err(Error::invalid(format!(
            "{:?} does not have the size that the manifest gives; scan again",
            file.path.as_str()
        )))
    })
}

/// Checks `bundle` against a manifest that [`parse_manifest`] accepted.
pub(crate) fn unpack(mut manifest: Manifest, bundle: &[u8], limits: &Limits) -> Result<Upload> {
    let sides = [
        ("", &manifest.files[..]),
        (BASE_FOLDER, manifest.base_files()),
    ];
    let mut listed = HashMap::new();
    for (folder, files) in sides {
        listed.extend(
            files
                .iter()
                .map(|file| (format!("{folder}{}", file.path), file)),
        );
    }
    let mut uploaded = Texts::new();
    archive::walk(bundle, limits, |path, content| {
        let name = path.as_str();
        let Content::File { size, data } = content else {
            return Err(archive::not_a_file(&path));
        };
        let entry = listed.get(name).ok_or_else(|| {
            Error::invalid(format!(
                "the bundle holds {name:?}, which the manifest does not list"
            ))
        })?;
        let mismatch = || {
            Error::invalid(format!(
                "{name:?} in the bundle does not have the size and hash that the manifest gives; scan again"
            ))
        };
        if size != entry.size {
            return Err(mismatch());
        }
        let bytes = archive::read(data)?;
        if hash(&bytes) != entry.blake3 {
            return Err(mismatch());
        }
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| {
            Error::invalid(format!(
                "{name:?} is not UTF-8 text, as a manifest's files must be"
            ))
        })?;
        uploaded.insert(entry.blake3.clone(), text);
        Ok(())
    })?;
    let texts = mask(&mut manifest, uploaded);
    Ok(Upload { manifest, texts })
}

/// Masks the uploaded texts, withholds credential files, and makes the manifest agree.
///
/// A text that changes is stored under its new hash. Its client is therefore asked for it on every
/// scan, and its secrets are found every time.
fn mask(manifest: &mut Manifest, mut uploaded: Texts) -> Texts {
    let read: HashSet<_> = wanted_files(manifest)
        .map(|file| file.path.clone())
        .collect();
    let mut masked = Texts::new();
    let mut unchanged = Vec::new();
    let mut mask_side = |files: &mut Vec<FileEntry>, secrets: &mut Vec<SecretRecord>| {
        let place = |secret: &SecretRecord| (secret.path.clone(), secret.line, secret.column);
        let present = secrets.iter().filter(|secret| secret.commit.is_none());
        let reported: HashSet<_> = present.map(place).collect();
        let redact = |file: &FileEntry| {
            let text = uploaded.get(&file.blake3)?;
            Some((text, goosy_secrets::redact(&file.path, text)))
        };
        let mut results = files.par_iter().map(redact).collect::<Vec<_>>().into_iter();
        files.retain_mut(|file| {
            let withheld = goosy_secrets::is_credential_file(&file.path);
            if let Some((text, redacted)) = results.next().flatten() {
                let records = redacted.secrets.into_iter().map(|secret| secret.record);
                secrets.extend(records.filter(|record| !reported.contains(&place(record))));
                if !withheld && read.contains(&file.path) {
                    if redacted.text == *text {
                        unchanged.push(file.blake3.clone());
                    } else {
                        file.blake3 = hash(redacted.text.as_bytes());
                        file.size = redacted.text.len() as u64;
                        masked.insert(file.blake3.clone(), redacted.text.into_owned());
                    }
                }
            }
            !withheld
        });
    };
    let offered = manifest.files.len();
    mask_side(&mut manifest.files, &mut manifest.secrets);
    if let withheld @ 1.. = (offered - manifest.files.len()) as u32 {
        let count = manifest
            .excluded
            .entry(Exclusion::CredentialFile)
            .or_default();
        *count = count.saturating_add(withheld);
    }
    if let Some(Earlier::Files { files, secrets }) =
        manifest.baseline.as_mut().map(|it| &mut it.earlier)
    {
        mask_side(files, secrets);
    }
    masked.extend(
        unchanged
            .iter()
            .filter_map(|hash| uploaded.remove_entry(hash)),
    );
    masked
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}
