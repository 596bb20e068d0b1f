//! Turns a file's content into what the manifest says of it: a hash, and the secrets.

use std::borrow::Cow;

use goosy_protocol::reading::{
    Mention, Script, has_inline_metadata, is_lfs_pointer, notebook, private_scopes, size_limit,
    started, with_line_feeds,
};
use goosy_protocol::{Exclusion, RelPath, SecretRecord};
use goosy_secrets::Secret;
use serde::{Deserialize, Serialize};

use super::digest::DigestKey;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Inspection {
    pub(super) content: Content,
    /// Of the masked text, or of the file where it is left out.
    pub(super) size: u64,
    pub(super) secrets: Vec<SecretRecord>,
    /// The values to mask in other files. They are never stored, so such a file is always read.
    #[serde(skip)]
    pub(super) values: Vec<String>,
    pub(super) has_values: bool,
    pub(super) script: Option<Script>,
    pub(super) has_inline_metadata: bool,
    pub(super) private_scopes: Vec<String>,
    /// Whether it is JavaScript that a tool wrote, or too large to tell.
    pub(super) is_generated: bool,
    pub(super) mentions: Vec<Mention>,
    /// What its commands may start, among the examples and tests.
    pub(crate) started: Vec<String>,
    /// Tells one content from another where it is left out, and holds no credentials.
    pub(super) version: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Content {
    Text { blake3: String },
    LeftOut(Exclusion),
}

/// Inspects one file's content, and gives its masked text if it may be sent.
pub(super) fn bytes(
    path: &RelPath,
    content: &[u8],
    max_bytes: u64,
    key: Option<&DigestKey>,
) -> (Inspection, Option<String>) {
    let size = content.len() as u64;
    let withheld = goosy_secrets::is_credential_file(path).then_some(Exclusion::CredentialFile);
    let text = decode(content);
    let unread = match text.contains('\0') {
        true => Some(Exclusion::Binary),
        false => is_lfs_pointer(&text).then_some(Exclusion::LfsPointer),
    };
    if let Some(reason) = unread {
        let mut inspection = left_out(withheld.unwrap_or(reason), size);
        inspection.version = withheld
            .is_none()
            .then(|| blake3::hash(content).to_string());
        inspection.script = Script::of(path, &text);
        return (inspection, None);
    }
    let redacted = goosy_secrets::redact(path, &text);
    let secrets = records(redacted.secrets, &text, key);
    let (mut masked, mut script, mut reason) = (redacted.text, Script::of(path, &text), withheld);
    let mut largest = size.max(masked.len() as u64);
    if path.extension() == Some("ipynb") && !text.trim().is_empty() {
        match notebook::program(&masked) {
            Ok(Some(program)) => {
                largest = program.len() as u64;
                (masked, script) = (program.into(), Some(Script::Python));
            }
            Ok(None) => {}
            Err(_) => reason = reason.or(Some(Exclusion::Unreadable)),
        }
    }
    let reason = reason.or((largest > size_limit(path, max_bytes)).then_some(Exclusion::TooLarge));
    let hash = || blake3::hash(masked.as_bytes()).to_hex().to_string();
    let has_values = !redacted.values.is_empty();
    let inspection = Inspection {
        content: reason.map_or_else(|| Content::Text { blake3: hash() }, Content::LeftOut),
        size: reason.map_or(masked.len() as u64, |_| size),
        // Of the masked text, so that it gives nothing to test guesses against.
        version: (reason.is_some() && withheld.is_none())
            .then(|| blake3::hash(masked.replace('\r', "").as_bytes()).to_string()),
        values: redacted.values,
        has_inline_metadata: has_inline_metadata(path, &masked),
        private_scopes: private_scopes(path, &masked),
        is_generated: false,
        mentions: Vec::new(),
        started: started::stems(path, &masked),
        secrets,
        has_values,
        script,
    };
    (inspection, reason.is_none().then(|| masked.into_owned()))
}

/// The secrets of `text`, each with its digest.
pub(super) fn records(
    found: Vec<Secret>,
    text: &str,
    key: Option<&DigestKey>,
) -> Vec<SecretRecord> {
    let record = |secret: Secret| SecretRecord {
        digest: key.map(|key| key.digest(&text[secret.range])),
        ..secret.record
    };
    found.into_iter().map(record).collect()
}

/// UTF-8, unless a byte order mark says UTF-16.
pub(super) fn decode(content: &[u8]) -> Cow<'_, str> {
    with_line_feeds(encoding_rs::UTF_8.decode(content).0)
}

pub(super) fn left_out(reason: Exclusion, size: u64) -> Inspection {
    Inspection {
        content: Content::LeftOut(reason),
        size,
        secrets: Vec::new(),
        values: Vec::new(),
        has_values: false,
        script: None,
        has_inline_metadata: false,
        private_scopes: Vec::new(),
        is_generated: false,
        mentions: Vec::new(),
        started: Vec::new(),
        version: None,
    }
}
