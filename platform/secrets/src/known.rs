//! The values that are known to be secrets, to be masked wherever they recur.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use goosy_protocol::RelPath;

use crate::files::Traits;
use crate::mask::Mask;
use crate::regions::Regions;
use crate::value::{self, Shape};

/// A search for some values. It does not print.
pub struct Known {
    search: AhoCorasick,
    values: Vec<String>,
}

impl Known {
    /// None if there are no `values`.
    pub fn new(values: impl IntoIterator<Item = String>) -> Option<Self> {
        let values = Vec::from_iter(BTreeSet::from_iter(values));
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        let search = (!values.is_empty()).then(|| builder.build(&values))?;
        let search = search.expect("texts small enough to be read fit the automaton");
        Some(Self { search, values })
    }

    /// Sorted.
    pub fn values(&self) -> &[String] {
        &self.values
    }

    /// `text` with the values masked, if it has any.
    pub fn mask(&self, path: &RelPath, text: &str) -> Option<String> {
        self.mask_as(Traits::of_text(path, text), text)
    }

    /// As [`Self::mask`], for a text that is in no file.
    pub fn mask_prose(&self, text: &str) -> Option<String> {
        self.mask_as(Traits::PROSE, text)
    }

    fn mask_as(&self, file: Traits, text: &str) -> Option<String> {
        let regions = LazyCell::new(|| Regions::of(text, file.format));
        let echoes = self.echoes(text, file, || &regions);
        (!echoes.is_empty()).then(|| Mask::of(echoes).apply(text))
    }

    pub(crate) fn echoes<'a>(
        &self,
        text: &str,
        file: Traits,
        regions: impl Fn() -> &'a Regions,
    ) -> Vec<Range<usize>> {
        let mut echoes = Vec::new();
        for range in self.search.find_iter(text).map(|echo| echo.range()) {
            let written = &text[range.clone()];
            // What a person made up may elsewhere be a variable, or a part of a name.
            let may_be_code = || {
                let is_name = written
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || it == b'_');
                file.format.is_program() && is_name && !regions().is_text(&range)
            };
            if value::is_random(written) || (stands_alone(text, &range) && !may_be_code()) {
                echoes.extend(regions().without_code(text, range));
            }
        }
        echoes
    }
}

/// Whether the same text elsewhere is this secret again. A word such as `admin` may be anything.
pub(crate) fn is_distinctive(written: &str) -> bool {
    let is_one_run = written.bytes().all(|it| it.is_ascii_alphabetic());
    let has_capitals = written.matches(char::is_uppercase).count() > 1;
    match value::shape_as_password(written) {
        Shape::Random => true,
        Shape::Mixed => written.len() >= 8,
        Shape::Words => is_one_run && written.len() >= if has_capitals { 12 } else { 16 },
        Shape::Prose => written.len() >= 12,
        Shape::Placeholder => value::is_mixed(written) && !value::is_made_up(written),
        Shape::Reference => false,
    }
}

/// Whether `range` is no part of a longer name or path, and names no module.
fn stands_alone(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let joins = |c: char| c.is_alphanumeric() || "_-/".contains(c);
    let opener = before.trim_end_matches(['"', '\'', '(', ' ']);
    let is_flag = before.ends_with(" -p") || before.ends_with(":-");
    (is_flag || !before.ends_with(joins))
        && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
        && !["from", "import", "require"]
            .iter()
            .any(|it| opener.ends_with(it))
}
