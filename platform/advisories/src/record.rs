//! An OSV record, as far as it is used, and which versions it affects.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::syntax::{self, or_default};
use crate::{Ecosystem, Release, Version};

/// One database's advisory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    pub modified: String,
    pub published: Option<String>,
    pub withdrawn: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub aliases: Vec<String>,
    pub(crate) summary: Option<String>,
    pub(crate) details: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) severity: Vec<Score>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) affected: Vec<Affected>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) references: Vec<Reference>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) database_specific: Extras,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Affected {
    pub(crate) package: Named,
    #[serde(deserialize_with = "or_default")]
    pub(crate) severity: Vec<Score>,
    #[serde(deserialize_with = "or_default")]
    ranges: Vec<Range>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) versions: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) database_specific: Extras,
    #[serde(deserialize_with = "or_default")]
    pub(crate) ecosystem_specific: Extras,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Named {
    pub(crate) ecosystem: String,
    pub(crate) name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

/// The schema allows one field to an event.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Event {
    introduced: Option<String>,
    fixed: Option<String>,
    last_affected: Option<String>,
    limit: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Score {
    pub(crate) score: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reference {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) url: String,
}

/// What some databases add. The schema leaves its form to them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Extras {
    pub(crate) severity: Value,
    pub(crate) cwe_ids: Value,
    pub(crate) informational: Value,
}

/// An unbroken stretch of affected versions.
pub(crate) struct Interval<'a> {
    /// None is the very first version.
    pub(crate) from: Option<&'a str>,
    pub(crate) end: End<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum End<'a> {
    Fixed(&'a str),
    /// A bound that is no release. RustSec exports "after 0.7.0" as fixed in `0.7.1-0`.
    Before(&'a str),
    Last(&'a str),
    Open,
}

impl Record {
    /// Reads a `.json`, `.yaml` or `.yml` file. None where it is something other than a record.
    pub fn parse(file_name: &str, text: &str) -> Result<Option<Self>, String> {
        let record: Result<Self, _> = match file_name.ends_with(".json") {
            true => syntax::json(text),
            false => syntax::yaml(text),
        };
        match record {
            Ok(record) => Ok(Some(record).filter(|record| !record.id.is_empty())),
            // A database may keep lists and settings beside its records.
            Err(_) if text.starts_with('[') => Ok(None),
            Err(why) => Err(why),
        }
    }

    /// What it is looked up by: its id, its aliases, and the [`Release::key`] of its packages.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        let packages = self.affected.iter();
        let packages = packages.filter_map(|it| Some(it.ecosystem()?.key(&it.package.name)));
        self.ids().map(canonical_id).chain(packages)
    }

    /// The ecosystem that it is about, if that is exactly one.
    pub fn only_ecosystem(&self) -> Option<Ecosystem> {
        let mut all = self.affected.iter().map(Affected::ecosystem);
        let first = all.next()?;
        all.all(|other| other == first).then_some(first)?
    }

    /// Whether `release` is among its versions, or in one of its ranges. For [`Release::any`], whether
    /// it tells of malware in some version.
    pub fn affects(&self, release: &Release) -> bool {
        if release.is_any() {
            return tells_of_malware(&self.id) && self.about(release).next().is_some();
        }
        let read = |text: &str| Version::new(release.ecosystem, text);
        let version = read(&release.version);
        let mut listed = self.about(release).flat_map(|it| &it.versions);
        self.holding(release).next().is_some() || listed.any(|text| read(text) == version)
    }

    /// Whether no version of the package is spared.
    pub fn affects_every_version(&self, release: &Release) -> bool {
        let mut intervals = self.about(release).flat_map(Affected::intervals);
        intervals.any(|it| it.from.is_none() && matches!(it.end, End::Open))
    }

    /// The version that ends the range that holds `release`, if it states one.
    pub(crate) fn fixed(&self, release: &Release) -> Option<&str> {
        let fixes = self
            .holding(release)
            .filter_map(|interval| interval.end.fix());
        fixes.max_by_key(|text| Version::new(release.ecosystem, text))
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        [&self.id]
            .into_iter()
            .chain(&self.aliases)
            .map(String::as_str)
    }

    pub(crate) fn about(&self, release: &Release) -> impl Iterator<Item = &Affected> {
        let (ecosystem, name) = (
            release.ecosystem,
            release.ecosystem.canonical(&release.name),
        );
        self.affected.iter().filter(move |it| {
            it.ecosystem() == Some(ecosystem) && ecosystem.canonical(&it.package.name) == name
        })
    }

    fn holding(&self, release: &Release) -> impl Iterator<Item = Interval<'_>> {
        let ecosystem = release.ecosystem;
        let read = move |text: &str| Version::new(ecosystem, text);
        let version = read(&release.version);
        let ranges = self.about(release).flat_map(Affected::version_ranges);
        ranges.flat_map(move |range| {
            let mut limits = range
                .events
                .iter()
                .filter_map(|it| it.limit.as_ref())
                .peekable();
            let is_before =
                limits.peek().is_none() || limits.any(|it| it == "*" || version < read(it));
            let mut intervals = range.intervals(Some(ecosystem));
            intervals.retain(|interval| {
                let is_before_end = match interval.end {
                    End::Fixed(end) | End::Before(end) => version < read(end),
                    End::Last(end) => version <= read(end),
                    End::Open => true,
                };
                is_before && is_before_end && interval.from.is_none_or(|from| read(from) <= version)
            });
            intervals
        })
    }
}

impl Affected {
    pub(crate) fn intervals(&self) -> impl Iterator<Item = Interval<'_>> {
        self.version_ranges()
            .flat_map(|range| range.intervals(self.ecosystem()))
    }

    fn ecosystem(&self) -> Option<Ecosystem> {
        Ecosystem::named(&self.package.ecosystem)
    }

    /// Not those of commits.
    fn version_ranges(&self) -> impl Iterator<Item = &Range> {
        self.ranges
            .iter()
            .filter(|range| matches!(&*range.kind, "ECOSYSTEM" | "SEMVER"))
    }
}

impl Range {
    /// Events may come in any order. In an ecosystem whose order is unknown, they stay as written.
    fn intervals(&self, ecosystem: Option<Ecosystem>) -> Vec<Interval<'_>> {
        let events = self.events.iter().filter_map(|event| {
            Some(
                match (&event.introduced, &event.fixed, &event.last_affected) {
                    (Some(at), ..) => (Some(&**at).filter(|at| *at != "0"), End::Open),
                    (_, Some(at), _)
                        if ecosystem == Some(Ecosystem::CratesIo) && at.ends_with("-0") =>
                    {
                        (Some(&**at), End::Before(at))
                    }
                    (_, Some(at), _) => (Some(&**at), End::Fixed(at)),
                    (.., Some(at)) => (Some(&**at), End::Last(at)),
                    _ => return None,
                },
            )
        });
        let mut events = Vec::from_iter(events);
        events.sort_by_cached_key(|(at, _)| Some(Version::new(ecosystem?, (*at)?)));
        let (mut intervals, mut open) = (Vec::new(), None);
        for (at, end) in events {
            match end {
                End::Open => open = open.or(Some(at)),
                end => intervals.extend(open.take().map(|from| Interval { from, end })),
            }
        }
        let end = End::Open;
        intervals.extend(open.map(|from| Interval { from, end }));
        intervals
    }
}

impl<'a> End<'a> {
    pub(crate) fn fix(self) -> Option<&'a str> {
        match self {
            Self::Fixed(version) => Some(version),
            Self::Before(_) | Self::Last(_) | Self::Open => None,
        }
    }
}

/// An advisory's id in the case that its database writes, however it was typed.
pub fn canonical_id(typed: &str) -> String {
    let typed = typed.trim();
    let (database, rest) = typed.split_at(typed.find('-').unwrap_or_default());
    match &*database.to_ascii_uppercase() {
        "GHSA" => format!("GHSA{}", rest.to_ascii_lowercase()),
        known @ ("CVE" | "PYSEC" | "GO" | "RUSTSEC" | "MAL" | "OSV") => format!("{known}{rest}"),
        _ => typed.to_owned(),
    }
}

/// Whether an id is of OpenSSF's database of malicious packages.
pub fn tells_of_malware(id: &str) -> bool {
    id.starts_with("MAL-")
}
