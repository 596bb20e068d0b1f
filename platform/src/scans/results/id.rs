//! What makes a finding the same one in a later scan.

use goosy_engine::Flaw;
use goosy_protocol::{FindingId, Fingerprint, RelPath};

/// A change to what is hashed, or how, needs a new version here: every id changes with it.
const ID_CONTEXT: &str = "goosy finding id, version 1";

const ID_DIGITS: usize = 16;

/// What makes a finding the same one after an edit. No line number is part of it.
pub(super) struct FindingKey<'a> {
    pub(super) rule_id: &'a str,
    pub(super) symbol: &'a str,
    /// The sink's normalised code, or the name that a secret is bound to.
    pub(super) text: &'a str,
    pub(super) ordinal: u32,
}

impl FindingKey<'_> {
    pub(super) fn id(&self, project: &str, path: &RelPath) -> FindingId {
        self.hash(project, path.as_str(), self.ordinal).into()
    }

    /// The same wherever the file is.
    pub(super) fn fingerprint(&self) -> Fingerprint {
        Fingerprint {
            shape: self.hash("", "", 0),
            scope: Self { text: "", ..*self }.hash("", "", 0),
            ordinal: self.ordinal,
            ..Fingerprint::default()
        }
    }

    fn hash(&self, project: &str, path: &str, ordinal: u32) -> String {
        let mut hasher = blake3::Hasher::new_derive_key(ID_CONTEXT);
        for part in [project, self.rule_id, path, self.symbol, self.text] {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part.as_bytes());
        }
        hasher.update(&ordinal.to_le_bytes());
        hasher.finalize().to_hex()[..ID_DIGITS].to_owned()
    }
}

/// A hash of the code of each of a flaw's sources, sorted.
pub(super) fn sources(flaw: &Flaw) -> Vec<String> {
    let hash = |code: &String| blake3::hash(code.as_bytes()).to_hex()[..ID_DIGITS].to_owned();
    let mut sources = Vec::from_iter(flaw.sources.iter().map(hash));
    sources.sort();
    sources
}
