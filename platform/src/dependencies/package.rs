//! Whether a package is safe to add, from its advisories, its past and its name.

use std::cmp::Reverse;
use std::time::SystemTime;

use goosy_advisories::{Ecosystem, Release, Vulnerability, popular_lookalike, vulnerabilities};
use goosy_protocol::PackageVerdict::{self, Malicious, NotFound, Suspicious, Unknown, Vulnerable};
use goosy_protocol::{PackageAdvisory, PackageAnswer, PackageQuery, Severity, counted};

use super::Sources;
use super::catalogue::Version;
use super::source::Source;
use crate::error::{Error, Result};

const MAX_CHARS: usize = 300;
/// A package is new for so many days.
const NEW_DAYS: u64 = 30;
/// A package with this age and this many versions is known in its own right, whatever its name.
const ESTABLISHED_DAYS: u64 = 365;
const ESTABLISHED_VERSIONS: usize = 10;

pub(crate) async fn check_package(
    sources: &Sources,
    team_id: i64,
    query: &PackageQuery,
) -> Result<PackageAnswer> {
    let (package, wanted) = parse(query)?;
    let listed = sources.catalogue.versions(&package).await;
    let versions = listed.as_deref().unwrap_or_default();
    let latest = versions
        .iter()
        .find(|it| it.is_default)
        .or(versions.last())
        .map(Version::name);
    let first = versions.iter().filter_map(Version::published).min();
    let version = wanted.or(latest);
    let release = version.map(|it| Release::new(package.ecosystem, &package.name, it));

    let mut case = Case {
        package: &package,
        reasons: Vec::new(),
        flaws: Vec::new(),
        is_missing: listed.as_ref().is_ok_and(Vec::is_empty),
        if_suspect: match first.map(days_since) {
            _ if listed.is_err() => Unknown,
            Some(ESTABLISHED_DAYS..) if versions.len() >= ESTABLISHED_VERSIONS => {
                PackageVerdict::Ok
            }
            _ => Suspicious,
        },
    };
    match &listed {
        Ok(versions) => case.weigh_past(versions, release.as_ref(), first),
        Err(why) => case.note(
            Unknown,
            format!("Whether it exists, and since when, could not be asked: {why}."),
        ),
    }
    let mut source = sources.open(team_id).await;
    case.weigh_advisories(&mut source, release.as_ref()).await?;
    if let Some(popular) = popular_lookalike(package.ecosystem, &package.name) {
        case.note(
            case.if_suspect,
            format!("Its name is one slip from the popular {popular}."),
        );
    }

    let Case {
        mut reasons,
        mut flaws,
        ..
    } = case;
    reasons.sort_by_key(|(verdict, _)| *verdict);
    flaws.sort_by_key(|flaw| Reverse(flaw.severity));
    let advisory = |flaw: Vulnerability| PackageAdvisory {
        id: flaw.id,
        aliases: flaw.aliases,
        summary: flaw.summary,
        severity: flaw.severity,
        fixed_version: flaw.fixed,
    };
    Ok(PackageAnswer {
        verdict: reasons.first().map_or(PackageVerdict::Ok, |it| it.0),
        reasons: reasons.into_iter().map(|it| it.1).collect(),
        advisories: flaws.into_iter().map(advisory).collect(),
        version: version.map(str::to_owned),
        latest_version: latest.map(str::to_owned),
        first_published: first.map(|it| humantime::format_rfc3339_seconds(it).to_string()),
    })
}

/// The package, and the version if one is named.
fn parse(query: &PackageQuery) -> Result<(Release, Option<&str>)> {
    let is_named = |it: &Ecosystem| it.as_str().eq_ignore_ascii_case(query.ecosystem.trim());
    let ecosystem = Ecosystem::ALL.into_iter().find(is_named).ok_or_else(|| {
        let names = Ecosystem::ALL.map(Ecosystem::as_str).join(", ");
        Error::invalid(format!("the ecosystem must be one of: {names}"))
    })?;
    let is_made_of = |text: &str, signs: &str| {
        text.len() <= MAX_CHARS
            && text.contains(|c: char| c.is_ascii_alphanumeric())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let name = query.name.trim();
    if !is_made_of(name.strip_prefix('@').unwrap_or(name), "-_./:~") {
        return Err(Error::invalid(
            "the name must be a package's alone, with no version, extras or address",
        ));
    }
    if ecosystem == Ecosystem::Maven && !name.contains(':') {
        return Err(Error::invalid("a name of Maven's is GROUP:ARTIFACT"));
    }
    let version = query.version.as_deref().map(str::trim);
    let version = version.filter(|it| !matches!(*it, "" | "latest"));
    if version.is_some_and(|it| !is_made_of(it, "-_.+!")) {
        return Err(Error::invalid(
            "the version must be exact, such as 1.2.3; leave it out for the latest",
        ));
    }
    Ok((Release::any(ecosystem, name), version))
}

fn days_since(time: SystemTime) -> u64 {
    time.elapsed().unwrap_or_default().as_secs() / 86_400
}

/// What has been found against a package.
struct Case<'a> {
    package: &'a Release,
    reasons: Vec<(PackageVerdict, String)>,
    flaws: Vec<Vulnerability>,
    is_missing: bool,
    /// What a name or a past that raises a doubt makes of it.
    if_suspect: PackageVerdict,
}

impl Case<'_> {
    fn note(&mut self, verdict: PackageVerdict, reason: String) {
        self.reasons.push((verdict, reason));
    }

    fn weigh_past(
        &mut self,
        versions: &[Version],
        release: Option<&Release>,
        first: Option<SystemTime>,
    ) {
        let Release {
            ecosystem, name, ..
        } = self.package;
        if self.is_missing {
            let reason = format!(
                "deps.dev knows no package {name} of {ecosystem}. Unless it is private or only hours old, the name is wrong, and anyone could take it."
            );
            return self.note(NotFound, reason);
        }
        if let Some(release) =
            release.filter(|it| !versions.iter().any(|known| it.has_version(known.name())))
        {
            self.note(
                NotFound,
                format!("deps.dev knows no version {} of it.", release.version),
            );
        }
        match first.map(days_since) {
            Some(days @ ..NEW_DAYS) => {
                let age = counted(days as usize, "day");
                self.note(Suspicious, format!("It was first published {age} ago."));
            }
            Some(_) => {}
            None => self.note(
                Unknown,
                "deps.dev does not say when it was published.".to_owned(),
            ),
        }
    }

    async fn weigh_advisories(
        &mut self,
        source: &mut Source<'_>,
        release: Option<&Release>,
    ) -> Result<()> {
        let package = self.package;
        let asked = Vec::from_iter(release.into_iter().chain([package]));
        let verdicts = source.affecting(&asked).await?;
        let unread = (verdicts.len() < asked.len()).then(|| source.excuse(package.ecosystem));
        if let Some(why) = unread.or(source.damage()) {
            self.note(
                Unknown,
                format!("Its advisories could not be checked: {why}."),
            );
        }
        for warning in source.warnings() {
            self.note(PackageVerdict::Ok, format!("Note that {warning}."));
        }

        let records = |of: Option<&Release>| {
            of.and_then(|it| verdicts.get(it))
                .into_iter()
                .flatten()
                .map(|it| &**it)
        };
        // Malware is taken down, so a name that is gone and had some was nothing else.
        let (holding, elsewhere): (Vec<_>, Vec<_>) = records(Some(package))
            .partition(|it| self.is_missing || it.affects_every_version(package));
        let flaws = vulnerabilities(release.unwrap_or(package), records(release).chain(holding));
        let counting = Vec::from_iter(flaws.iter().filter(|it| it.severity > Severity::Info));
        if let Some(malware) = flaws.iter().find(|it| it.is_malware()) {
            self.note(
                Malicious,
                format!("{} reports it as malicious. Do not install it.", malware.id),
            );
        } else if let Some(worst) = counting.iter().max_by_key(|it| it.severity) {
            let known = counted(counting.len(), "known flaw");
            self.note(
                Vulnerable,
                format!(
                    "This version has {known}. The worst is {}, of {} severity.",
                    worst.id, worst.severity
                ),
            );
        }
        let elsewhere = vulnerabilities(package, elsewhere);
        if let Some(other) = elsewhere
            .first()
            .filter(|_| !flaws.iter().any(Vulnerability::is_malware))
        {
            self.note(
                self.if_suspect,
                format!("{} reports some of its versions as malicious.", other.id),
            );
        }
        self.flaws = flaws;
        Ok(())
    }
}
