//! Stored values as a person reads them.

use std::fmt::Display;
use std::time::{Duration, UNIX_EPOCH};

use goosy_protocol::{Severity, Usd};

use crate::findings::tallies::Counts;
use crate::store::now;
use crate::store::tables::project;

pub(super) const HOUR: i64 = 3600;
pub(super) const DAY: i64 = 24 * HOUR;

/// A time in seconds since 1970. The script shows its `exact` form in the reader's time zone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(pub(super) i64);

impl Moment {
    pub(crate) fn parse(rfc3339: &str) -> Self {
        let time = humantime::parse_rfc3339(rfc3339).unwrap_or(UNIX_EPOCH);
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(crate::store::seconds(since))
    }

    pub(super) fn exact(self) -> String {
        let time = UNIX_EPOCH + Duration::from_secs(self.0.unsigned_abs());
        humantime::format_rfc3339_seconds(time).to_string()
    }

    pub(super) fn date(self) -> String {
        self.exact()[..10].to_owned()
    }

    pub(super) fn clock(self) -> String {
        self.exact()[11..16].to_owned()
    }

    pub(super) fn ago(self) -> String {
        match now() - self.0 {
            ..60 => "just now".to_owned(),
            age @ ..HOUR => format!("{} min ago", age / 60),
            age @ ..DAY => format!("{} h ago", age / HOUR),
            age if age < 2 * DAY => "a day ago".to_owned(),
            age if age < 30 * DAY => format!("{} days ago", age / DAY),
            _ => self.date(),
        }
    }
}

/// `false_positive` as `False positive`.
pub(super) fn label(name: impl Display) -> String {
    let name = name.to_string().replace('_', " ");
    let mut chars = name.chars();
    let first = chars.next().into_iter().flat_map(char::to_uppercase);
    first.chain(chars).collect()
}

pub(super) fn title(project: &project::Model) -> &str {
    project.label.as_deref().unwrap_or(&project.name)
}

pub(super) fn gravest_first(counts: Counts) -> Vec<(Severity, u64)> {
    Severity::ALL.iter().copied().zip(counts).rev().collect()
}

/// No branch of git can have a space in its name.
pub(super) fn branch(name: &str) -> &str {
    if name.is_empty() { "no branch" } else { name }
}

/// The stretches of a sentence, each with whether backticks made it code. Where code has its own,
/// they cannot be told apart, and the sentence is left as it is.
pub(super) fn spans(text: &str) -> Vec<(bool, &str)> {
    match text.matches('`').count().is_multiple_of(2) && !text.contains("``") {
        true => [false, true]
            .into_iter()
            .cycle()
            .zip(text.split('`'))
            .collect(),
        false => vec![(false, text)],
    }
}

/// To the cent, unless it is less than one.
pub(super) fn dollars(amount: Usd) -> String {
    match f64::from(amount) {
        ..0.01 => amount.to_string(),
        dollars => format!("${dollars:.2}"),
    }
}
