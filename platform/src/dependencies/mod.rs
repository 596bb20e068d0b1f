//! The check of a scan's dependencies. `goosy_advisories` reads and matches; this module gets it
//! the files and the advisories, from `api` or from a local `copy`.

mod api;
mod catalogue;
mod copy;
pub(crate) mod index;
mod package;
mod source;
mod upgrade;
pub(crate) mod words;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use goosy_advisories::{
    Ecosystem, Inventory, Package, Privacy, Record, Release, Selection, Vulnerability,
    vulnerabilities,
};
use goosy_protocol::{
    DependencyCoverage, Entry, FileEntry, Gap, Kind, Manifest, RelPath, Target, counted,
};
use tokio::task::spawn_blocking;

pub(crate) use self::package::check_package;
pub(crate) use self::source::Sources;
pub(crate) use self::upgrade::fix;
use crate::error::Result;
use crate::store::blobs;

const MAX_UNRESOLVED: usize = 1000;

type Texts = BTreeMap<RelPath, String>;

/// What the check found, within the scan's target.
#[derive(Default, Clone)]
pub(crate) struct Audit {
    pub(crate) flaws: Vec<(Package, Vulnerability)>,
    pub(crate) coverage: DependencyCoverage,
    pub(crate) gaps: Vec<Gap>,
    pub(crate) warnings: Vec<String>,
    /// The file and name of each package that got no verdict. Names are folded as PyPI's are, which
    /// is the most that any ecosystem does.
    unjudged: HashSet<(RelPath, String)>,
    /// The files that were read.
    files: HashSet<RelPath>,
}

impl Audit {
    /// Whether an earlier finding's absence says that its package is safe now.
    pub(crate) fn speaks_for(&self, old: &Entry) -> bool {
        let package = Ecosystem::PyPi.canonical(words::package_in(&old.title));
        let folder = old.path.as_str().trim_end_matches(old.path.file_name());
        // Without its lockfile, any range that is left may still bring it in.
        let is_gone = !self.files.contains(&old.path);
        let is_about =
            |path: &str| path == old.path.as_str() || (is_gone && path.starts_with(folder));
        let is_open = |(path, name): &(RelPath, String)| {
            is_about(path.as_str()) && (is_gone || *name == package)
        };
        !self
            .gaps
            .iter()
            .any(|gap| is_about(&gap.path) || gap.path == ".")
            && !self.unjudged.iter().any(is_open)
    }
}

/// The files whose text the check reads.
pub(crate) fn wanted<'m>(manifest: &Manifest, files: &'m [FileEntry]) -> Vec<&'m FileEntry> {
    if !manifest.kinds.contains(&Kind::Dependency) {
        return Vec::new();
    }
    let selection = Selection::among(files.iter().map(|file| &file.path));
    let is_wanted = |path| selection.wants(path) || manifest.inline_metadata.contains(path);
    files.iter().filter(|file| is_wanted(&file.path)).collect()
}

/// Fails only with the store. Advisories that cannot be had make gaps.
pub(crate) async fn audit(sources: &Sources, team_id: i64, manifest: &Manifest) -> Result<Audit> {
    let mut inventory = read(load(sources, team_id, manifest).await?, manifest).await?;
    let mut audit = narrow(&mut inventory, manifest);
    if inventory.packages.is_empty() && inventory.ranges.is_empty() {
        return Ok(audit);
    }
    let mut source = sources.open(team_id).await;
    let is_kept = |it: &mut Package| it.privacy != Privacy::Public && !source.is_local();
    let private = Vec::from_iter(inventory.packages.extract_if(.., is_kept));
    // Most of these are likely to be public, so to pass them over would be falsely clean.
    let unsure = private.iter().filter(|it| it.privacy == Privacy::Unknown);
    let unsure = BTreeSet::from_iter(unsure.map(|it| &it.path));
    audit.gaps.extend(unsure.into_iter().map(|path| Gap {
        path: path.to_string(),
        reason: "any of its packages may come from a private index, so their names are sent nowhere; check them against a local copy (`goosy-platform advisories sync`, or GOOSY_ADVISORY_DIR), or use a lockfile that gives each one's index".to_owned(),
    }));
    if let Some(first) = private.first() {
        audit.coverage.private = private.len() as u32;
        audit.warnings.push(format!(
            "no verdict on {}, such as {}, whose names are sent nowhere; a local copy of advisories checks them",
            counted(private.len(), "private package"), first.release.name
        ));
    }
    let folded = |it: Package| (it.path, Ecosystem::PyPi.canonical(&it.release.name));
    audit.unjudged.extend(private.into_iter().map(folded));
    inventory.ranges.retain_mut(|it| !is_kept(it));
    let ranges = inventory.ranges.iter().map(|it| &it.release);
    let names = Vec::from_iter(ranges.map(|it| Release::any(it.ecosystem, &it.name)));
    let releases = inventory.packages.iter().map(|it| &it.release);
    let releases = BTreeSet::from_iter(releases.chain(&names));
    let verdicts = source.affecting(&Vec::from_iter(releases)).await?;
    // A range gets no verdict, unless no version that it could take is spared.
    for (package, name) in inventory.ranges.iter().zip(&names) {
        let records = verdicts.get(name).into_iter().flatten().map(|it| &**it);
        let flaws = vulnerabilities(name, records.filter(|it| it.affects_every_version(name)));
        audit.coverage.packages += u32::from(!flaws.is_empty());
        (audit.flaws).extend(flaws.into_iter().map(|flaw| (package.clone(), flaw)));
    }
    let mut unchecked: BTreeMap<_, usize> = BTreeMap::new();
    for package in &inventory.packages {
        let Some(records) = verdicts.get(&package.release) else {
            *unchecked
                .entry((&package.path, package.release.ecosystem))
                .or_default() += 1;
            continue;
        };
        audit.coverage.packages += 1;
        let flaws = vulnerabilities(&package.release, records.iter().map(|record| &**record));
        audit
            .flaws
            .extend(flaws.into_iter().map(|flaw| (package.clone(), flaw)));
    }
    audit
        .gaps
        .extend(unchecked.into_iter().map(|((path, ecosystem), count)| Gap {
            path: path.to_string(),
            reason: format!(
                "{} could not be checked: {}",
                counted(count, "package"),
                source.excuse(ecosystem)
            ),
        }));
    if audit.coverage.packages > 0 {
        audit.coverage.source = Some(source.name());
        audit.warnings.extend(source.warnings());
        // What could not be read may be about any package.
        audit.gaps.extend(source.damage().map(|reason| Gap {
            path: ".".to_owned(),
            reason,
        }));
    }
    Ok(audit)
}

async fn load(sources: &Sources, team_id: i64, manifest: &Manifest) -> Result<Texts> {
    let files = wanted(manifest, &manifest.files);
    blobs::load_all(&sources.store, team_id, files).await
}

/// The whole workspace's packages.
async fn read(texts: Texts, manifest: &Manifest) -> Result<Inventory> {
    let private_scopes = Vec::from_iter(manifest.private_scopes.iter().cloned());
    let read = move || {
        let texts = texts.iter().map(|(path, text)| (path, text.as_str()));
        Inventory::read(&texts.collect(), &private_scopes)
    };
    Ok(spawn_blocking(read).await?)
}

/// Keeps what lies in the scan's target, and says all that can be said without advisories.
fn narrow(inventory: &mut Inventory, manifest: &Manifest) -> Audit {
    let targets = |path: &RelPath| match &manifest.target {
        Target::Path(target) => path.is_within(target),
        Target::Workspace | Target::Snippet => true,
    };
    inventory.packages.retain(|package| targets(&package.path));
    inventory.ranges.retain(|package| targets(&package.path));
    inventory
        .unresolved
        .retain(|package| targets(&package.path));
    let unresolved = &inventory.unresolved;
    let mut audit = Audit {
        coverage: DependencyCoverage {
            files: inventory.files.iter().filter(|path| targets(path)).count() as u32,
            unresolved_total: unresolved.len() as u32,
            unresolved: unresolved.iter().take(MAX_UNRESOLVED).cloned().collect(),
            ..DependencyCoverage::default()
        },
        files: inventory.files.iter().cloned().collect(),
        unjudged: unresolved
            .iter()
            .map(|it| (it.path.clone(), Ecosystem::PyPi.canonical(&it.package)))
            .collect(),
        gaps: inventory.gaps.clone(),
        ..Audit::default()
    };
    audit
        .gaps
        .retain(|gap| RelPath::new(&*gap.path).is_ok_and(|path| targets(&path)));

    let elsewhere = inventory
        .deferred
        .iter()
        .filter(|(from, to)| targets(from) && !targets(to));
    let elsewhere = elsewhere.map(|(from, to)| {
        (
            from,
            format!("its versions are in {to}, outside the scanned path; scan that too"),
        )
    });
    // Where dependencies are all that was asked about, to pass these over is to answer nothing.
    let is_alone = manifest.kinds == [Kind::Dependency];
    for (path, reason) in elsewhere {
        match is_alone {
            true => audit.gaps.push(Gap {
                path: path.to_string(),
                reason,
            }),
            false => audit.warnings.push(format!("{path}: {reason}")),
        }
    }
    if let Some(first) = unresolved.first() {
        audit.warnings.push(format!(
            "no verdict on {} without an exact version, such as {} at {}:{}; pin them or commit a lockfile",
            counted(unresolved.len(), "package"), first.package, first.path, first.line
        ));
    }
    if is_alone && audit.coverage.files == 0 && audit.gaps.is_empty() {
        audit
            .warnings
            .push("no lockfile or manifest that goosy reads was found".to_owned());
    }
    audit
}

pub(super) const REMEDY: &str = "for a local copy, run `goosy-platform advisories sync` or set \
    GOOSY_ADVISORY_DIR; `--kinds code,secret` leaves dependencies out";

/// The records that affect each release. A release that is missing has no verdict.
pub(crate) type Verdicts = HashMap<Release, Vec<Arc<Record>>>;
