//! What a decision covers: what its author saw, and nothing that came later. Pure.
//!
//! An accepted risk is about the data that reaches one sink, or about one secret. A false positive
//! is also about the code on the way, and the [`checks`] that this code calls.

pub(crate) mod checks;
mod definitions;
mod imports;
mod passage;
pub(crate) mod saved;

use goosy_protocol::{Finding, Fingerprint};
use serde::{Deserialize, Serialize};

use self::checks::Check;
use self::passage::Passage;
use super::trace::{self, Code};

/// One version of a finding, as the author of a decision saw it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Seen {
    sources: Vec<String>,
    secret: Option<String>,
    twins: u32,
    pub(crate) checks: Vec<Check>,
    /// The code on a trace that another version's engine drew, which this one may draw otherwise.
    passages: Vec<Passage>,
}

/// How a decision comes to a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// It was made on this finding, perhaps under another id.
    Own,
    /// It was made on the finding at the sink for which this one builds the text.
    Sink,
}

impl Seen {
    pub(crate) fn of(fingerprint: &Fingerprint) -> Self {
        Self {
            sources: fingerprint.sources.clone(),
            secret: fingerprint.digest.clone(),
            twins: fingerprint.twins,
            ..Self::default()
        }
    }

    /// With the code on the trace of `finding`, to be told again wherever a later trace runs.
    pub(crate) fn with_passages(mut self, finding: &Finding, code: &Code) -> Self {
        let stretches = trace::stretches(finding).into_iter();
        let passages =
            stretches.map(|(path, lines)| Passage::of(trace::lines_of(code, path, lines)));
        self.passages = passages.collect::<Option<_>>().unwrap_or_default();
        self
    }

    pub(crate) fn has_passages(&self) -> bool {
        !self.passages.is_empty()
    }

    pub(crate) fn has_passages_in(&self, code: &Code) -> bool {
        let is_there = |it: &Passage| code.values().any(|text| it.is_in(text));
        self.has_passages() && self.passages.iter().all(is_there)
    }

    /// Those of `all` that had all the data that `finding` has.
    pub(crate) fn covering<'a>(all: &'a [Self], finding: &Finding, reach: Reach) -> Vec<&'a Self> {
        let now = &finding.fingerprint;
        let is_same = |seen: &Self| is_same_secret(&seen.secret, &now.digest);
        // What was seen under another machine's key must not excuse a value that this one tells.
        let is_told = all.iter().any(|seen| is_same(seen).is_some());
        let covers = |seen: &&Self| {
            let has_data = match (reach, &now.sink) {
                (Reach::Sink, Some(sink)) => are_among(&sink.sources, &seen.sources),
                // Where one of several like sinks comes or goes, nothing says which was meant.
                _ => are_among(&now.sources, &seen.sources) && now.twins == seen.twins,
            };
            has_data && is_same(seen).unwrap_or(!is_told)
        };
        all.iter().filter(covers).collect()
    }
}

/// Both are sorted. Two sources may have the same code, so each known one answers for one only.
pub(crate) fn are_among(sources: &[String], known: &[String]) -> bool {
    let mut known = known.iter();
    (sources.iter()).all(|source| known.any(|known| known == source))
}

/// Whether two digests are of one value. Those made with different keys say nothing of each other.
pub(crate) fn is_same_secret(one: &Option<String>, other: &Option<String>) -> Option<bool> {
    let [one, other] = [one, other].map(|digest| digest.as_ref()?.split_once(':'));
    let ((key, hash), (other_key, other_hash)) = one.zip(other)?;
    (key == other_key).then_some(hash == other_hash)
}
