//! Finds secrets in text and masks them in place.
//!
//! [`redact`] runs its detectors over a file: private-key blocks, provider signatures
//! (`data/signatures.toml`), credentials in URLs and headers, values paired with telling names,
//! library calls' arguments, and stores of secrets. It masks more than it reports, and never code.
//! It returns the masked text and a [`Secret`] for each find. [`is_credential_file`] names the
//! files that are withheld whole, and [`rules`] describes everything that can be reported.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

mod alias;
mod argument_list;
mod arguments;
mod collection;
mod connection;
mod edited;
mod files;
mod keys;
mod known;
mod literal;
mod mask;
mod name;
mod pair;
mod pattern;
mod position;
mod private_key;
mod purpose;
mod quote;
mod regions;
mod reported;
mod rule_ids;
mod rules;
mod signature;
mod store;
mod value;
mod yaml;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use goosy_protocol::{RelPath, SecretRecord};

pub use edited::may_add_secret;
use files::Traits;
pub use files::is_credential_file;
pub use keys::{KEY_RULE, key_literals, mask_keys};
pub use known::Known;
use mask::Mask;
use regions::Regions;
pub use reported::{mask_values, reported_in, reported_values};
pub use rules::{confidence, is_known_by_form, rules};

/// Fewer letters and digits around an interpolation are a prefix or a wildcard, and no secret.
const SHORTEST_AROUND_CODE: usize = 6;

type Detector = fn(&str, Traits, &mut Vec<Hit>);
/// The detectors that read only what is near a value. Both lists go from the most specific to the
/// least, since the first claim to a place stands.
const NEAR: [Detector; 4] = [
    private_key::find,
    signature::find,
    connection::find,
    pair::find,
];
/// Those for which any part of a file can make a value a secret.
const FAR: [Detector; 3] = [arguments::find, collection::find, store::find];

/// Masks the secrets in `text`, keeping every line and character column.
///
/// Takes time linear in the text. `path` only tells code from configuration and samples.
pub fn redact<'a>(path: &RelPath, text: &'a str) -> Redacted<'a> {
    let file = Traits::of_text(path, text);
    let mut hits = detect(text, file);
    let regions = match hits.is_empty() {
        true => Regions::default(),
        false => Regions::of(text, file.format),
    };
    hits.retain_mut(|hit| hit.fit(text, file, &regions));
    if hits.is_empty() {
        return Redacted {
            text: Cow::Borrowed(text),
            secrets: Vec::new(),
            values: Vec::new(),
        };
    }

    let cover = |is_key: bool| {
        let hits = hits.iter().filter(move |hit| hit.is_key == is_key);
        let values = hits.clone().flat_map(|hit| hit.values(text));
        let echoes = Known::new(values).map(|known| known.echoes(text, file, || &regions));
        let pieces = hits.flat_map(|hit| hit.pieces.iter().cloned());
        Vec::from_iter(pieces.chain(echoes.into_iter().flatten()))
    };
    let (mask, keys) = (Mask::of(cover(false)), Mask::of_keys(cover(true)));
    let real = hits.iter().filter(|hit| hit.rule != rule_ids::SAMPLE);
    let real = real.filter(|hit| !file.sample || hit.rule != rule_ids::UNREPORTED);
    let values = real.flat_map(|hit| hit.values(text)).collect();
    hits.retain(|hit| hit.rule != rule_ids::UNREPORTED);
    let mut lines = position::Lines::new(text);
    let rule_of = purpose::judge(path, text, &regions);
    let secrets = first_claims(hits)
        .map(|hit| {
            let (line, column) = lines.advance(hit.range.start);
            let (end_line, end_column) = lines.advance(hit.range.end);
            let rule = rule_of(&hit);
            let name = hit.name.or_else(|| name::bound_at(text, hit.range.start));
            let record = SecretRecord {
                rule_id: rule.to_owned(),
                path: path.clone(),
                line,
                end_line,
                column,
                end_column,
                name: name
                    .filter(|name| !mask.touches(name) && !keys.touches(name))
                    .map(|name| text[name].to_owned()),
                digest: None,
                suppressed: lines.is_suppressed(line),
                commit: None,
            };
            Secret {
                record,
                range: hit.range,
            }
        })
        .collect();
    Redacted {
        text: Cow::Owned(Mask::apply_all(text, &[&mask, &keys])),
        secrets,
        values,
    }
}

fn detect(text: &str, file: Traits) -> Vec<Hit> {
    let mut hits = Vec::new();
    for find in NEAR.iter().chain(&FAR) {
        find(text, file, &mut hits);
    }
    hits
}

/// `text`, which is in no file, with its secrets masked.
pub fn redact_prose(text: &str) -> String {
    let path = RelPath::new("note.txt").expect("it is a relative path");
    redact(&path, text).text.into_owned()
}

/// A text with its secrets masked.
pub struct Redacted<'a> {
    /// Borrowed where there was nothing to mask.
    pub text: Cow<'a, str>,
    /// In the order of the text.
    pub secrets: Vec<Secret>,
    /// The values that are worth [masking](Known) in the workspace's other files.
    pub values: Vec<String>,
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
    /// Whether it is a key that the engine reports, and must still take for a constant.
    is_key: bool,
}

impl Hit {
    fn new(rule: &'static str, range: Range<usize>) -> Self {
        Self {
            rule,
            range,
            pieces: Vec::new(),
            name: None,
            is_key: false,
        }
    }

    /// Leaves the code out of its pieces, and says whether a secret is left.
    fn fit(&mut self, text: &str, file: Traits, regions: &Regions) -> bool {
        let is_yaml = file.format == files::Format::Yaml;
        if is_yaml && self.name.is_some() && store::is_sealed(text, self.range.start) {
            return false;
        }
        let mut whole = std::mem::take(&mut self.pieces);
        whole.extend(whole.is_empty().then(|| self.range.clone()));
        let parts = whole
            .iter()
            .map(|it| regions.without_code(text, it.clone()));
        self.pieces = parts.flatten().collect();
        let rest = || String::from_iter(self.pieces.iter().map(|it| &text[it.clone()]));
        self.pieces == whole
            || rest().matches(char::is_alphanumeric).count() >= SHORTEST_AROUND_CODE
                && !mask::is_masked(&rest())
    }

    /// The texts that are this secret wherever else they stand.
    fn values(&self, text: &str) -> impl Iterator<Item = String> {
        let is_sure = self.rule != rule_ids::UNREPORTED && self.rule != rules::PLACEHOLDER_KEY;
        let written = self.pieces.iter().map(|it| &text[it.clone()]);
        let telling = written.filter(move |it| {
            known::is_distinctive(it) && (is_sure || (value::is_mixed(it) && !it.contains(' ')))
        });
        telling.map(str::to_owned)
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
