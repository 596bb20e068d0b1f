//! Finds secrets in text and masks them in place.
//!
//! [`redact`] runs four detectors over a file: provider signatures (`data/signatures.toml`),
//! private-key blocks, credentials in URLs and headers, and values assigned to telling names.
//! It returns the masked text and a [`Secret`] for each find. [`is_credential_file`] names the
//! files that are withheld whole, and [`rules`] describes everything that can be reported.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

mod assignment;
mod connection;
mod files;
mod literal;
mod mask;
mod name;
mod pattern;
mod position;
mod private_key;
mod reported;
mod rules;
mod signature;
mod value;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use goosy_protocol::{RelPath, SecretRecord};

pub use files::is_credential_file;
pub use reported::{mask_values, reported_values};
pub use rules::{confidence, rules};

/// Masks the secrets in `text`, keeping every line and character column.
///
/// Takes time linear in the text. `path` only tells code from configuration and samples.
pub fn redact<'a>(path: &RelPath, text: &'a str) -> Redacted<'a> {
    let file = files::Traits::of(path);
    let mut hits = Vec::new();
    // From the most specific detector to the least, since the first claim to a place stands.
    private_key::find(text, file, &mut hits);
    signature::find(text, file, &mut hits);
    connection::find(text, file, &mut hits);
    assignment::find(text, file, &mut hits);
    if hits.is_empty() {
        return Redacted {
            text: Cow::Borrowed(text),
            secrets: Vec::new(),
        };
    }

    let mask = mask::Mask::covering(text, &hits);
    let mut lines = position::Lines::new(text);
    let secrets = first_claims(hits)
        .map(|hit| {
            let (line, column) = lines.advance(hit.range.start);
            let (end_line, end_column) = lines.advance(hit.range.end);
            let name = hit.name.or_else(|| name::bound_at(text, hit.range.start));
            let record = SecretRecord {
                rule_id: match hit.rule {
                    rules::WEAK_PASSWORD if file.pipeline => rules::SAMPLE.to_owned(),
                    rule => rule.to_owned(),
                },
                path: path.clone(),
                line,
                end_line,
                column,
                end_column,
                name: name
                    .filter(|name| !mask.touches(name))
                    .map(|name| text[name].to_owned()),
                digest: None,
                suppressed: lines.is_suppressed(line),
            };
            Secret {
                record,
                range: hit.range,
            }
        })
        .collect();
    Redacted {
        text: Cow::Owned(mask.apply(text)),
        secrets,
    }
}

/// `text`, which is in no file, with its secrets masked.
pub fn redact_prose(text: &str) -> String {
    let path = RelPath::new("note.txt").expect("it is a relative path");
    redact(&path, text).text.into_owned()
}

/// A text with its secrets masked.
#[derive(Debug)]
pub struct Redacted<'a> {
    /// Borrowed where there was nothing to mask.
    pub text: Cow<'a, str>,
    /// In the order of the text.
    pub secrets: Vec<Secret>,
}

/// One secret, without its value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// Has no digest.
    pub record: SecretRecord,
    /// Where the value is, in bytes of the original text.
    pub range: Range<usize>,
}

/// What a detector found.
struct Hit {
    rule: &'static str,
    range: Range<usize>,
    /// The pieces to mask, where syntax runs through `range`. Empty means all of it.
    pieces: Vec<Range<usize>>,
    name: Option<Range<usize>>,
}

impl Hit {
    fn new(rule: &'static str, range: Range<usize>) -> Self {
        Self {
            rule,
            range,
            pieces: Vec::new(),
            name: None,
        }
    }
}

/// The hits that overlap no earlier one, in the order of the text.
fn first_claims(hits: Vec<Hit>) -> impl Iterator<Item = Hit> {
    let mut claimed = BTreeMap::<usize, Hit>::new();
    for hit in hits {
        let before = claimed.range(..hit.range.end).next_back();
        if before.is_none_or(|(_, other)| other.range.end <= hit.range.start) {
            claimed.insert(hit.range.start, hit);
        }
    }
    claimed.into_values()
}
