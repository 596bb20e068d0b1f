//! The fix for a vulnerable package: the smallest upgrade that clears its advisories.

use std::collections::BTreeSet;

use goosy_advisories::{
    Inventory, Package, Release, Upgrade, Vulnerability, next_candidate, vulnerabilities,
};
use goosy_protocol::mask::holds_mask;
use goosy_protocol::{Dependency, Edit, ErrorCode, Fix, FixRequest, Manifest, counted, fix};

use super::source::Source;
use super::{Sources, Texts, load, read};
use crate::error::{Error, Result, stale};

/// Each step passes at least one advisory, unless their records contradict each other.
const MAX_STEPS: usize = 50;

/// Fills in `answer`, which names the finding and its file.
pub(crate) async fn fix(
    sources: &Sources,
    team_id: i64,
    manifest: &Manifest,
    dependency: &Dependency,
    request: FixRequest,
    mut answer: Fix,
) -> Result<Fix> {
    let (mut texts, path) = (load(sources, team_id, manifest).await?, answer.path.clone());
    let text = texts.entry(path.clone()).or_default();
    if let Some(current) = request.text {
        *text = goosy_secrets::redact(&path, &current).text.into_owned();
    } else if !answer.snippet
        && request
            .blake3
            .is_some_and(|it| it != blake3::hash(text.as_bytes()).to_string())
    {
        return Err(stale(&format!("{path} has changed since the scan")));
    }
    let text = text.clone();
    let before = read(texts.clone(), manifest).await?;
    let is_it = |it: &&Package| {
        it.path == path
            && it.release.name == dependency.package
            && it.release.version == dependency.version
    };
    if before.ranges.iter().any(|it| is_it(&it)) {
        answer.guidance = format!(
            "Every version of {} is malicious, so remove it. If it was ever installed, replace the secrets that were on that machine.",
            dependency.package
        );
        return Ok(answer);
    }
    let package = before.packages.iter().find(is_it);
    let package = package.ok_or_else(|| stale("that version is no longer installed"))?;

    let mut source = sources.open(team_id).await;
    let present = flaws(&mut source, &package.release).await?;
    let (mut target, mut left) = (package.release.clone(), present.clone());
    for _ in 0..MAX_STEPS {
        let Some(next) = next_candidate(&target, &left) else {
            break;
        };
        left = flaws(&mut source, &next).await?;
        target = next;
    }
    let Release {
        name, version: to, ..
    } = &target;
    let (from, id) = (&dependency.version, &dependency.advisory_id);
    let is_ours = |flaw: &Vulnerability| flaw.id == *id || flaw.aliases.contains(id);
    if !present.iter().any(is_ours) {
        return Err(stale("its advisory no longer names this version"));
    }
    if left.iter().any(is_ours) {
        answer.guidance = format!(
            "{id} states no version of {name} that fixes it. Read the advisory for a workaround or a later release that it does not name, or replace the package."
        );
        return Ok(answer);
    }

    let cleared = present
        .iter()
        .filter(|old| left.iter().all(|flaw| flaw.id != old.id));
    let mut words = vec![format!(
        "Upgrade {name} from {from} to {to}, the lowest version past all that is stated as fixed. It clears {}.",
        counted(cleared.count(), "finding")
    )];
    if !left.is_empty() {
        let ids = Vec::from_iter(left.iter().map(|flaw| &*flaw.id)).join(", ");
        words.push(format!("With no fix stated, it has: {ids}."));
    }
    if series(from) != series(to) {
        words.push("That is a new major version, so read its release notes.".to_owned());
    }
    match Upgrade::new(package, &text, to) {
        Some(Upgrade::Edit(file, bytes)) if file == path => {
            let edits = vec![Edit::new(&text, bytes, to.clone())];
            let edited = fix::apply(&text, &edits).unwrap_or_default();
            let diff = fix::diff(&path, &text, &edited, |line| !holds_mask(line));
            let after: Texts = texts.into_iter().chain([(path, edited)]).collect();
            if is_sound(&mut source, &before, &read(after, manifest).await?, &target).await? {
                (answer.diff, answer.edits, answer.verified) = (diff, edits, true);
                words.push("Install it, and run the tests.".to_owned());
            } else {
                words.push(
                    "No edit is offered, since a rescan of it is not free of new findings."
                        .to_owned(),
                );
            }
        }
        Some(Upgrade::Edit(file, _)) => words.push(format!("Its version is set in {file}.")),
        Some(Upgrade::Command(command)) => {
            words.push(format!(
                "A tool writes {path}, so run the command in its folder and scan again."
            ));
            if package.direct != Some(true) {
                words.push("If another package holds it back, upgrade that one.".to_owned());
            }
            answer.command = Some(command);
        }
        None => {}
    }
    answer.guidance = words.join(" ");
    Ok(answer)
}

async fn flaws(source: &mut Source<'_>, release: &Release) -> Result<Vec<Vulnerability>> {
    let records = source
        .affecting(&[release])
        .await?
        .remove(release)
        .ok_or_else(|| {
            let message = format!(
                "no upgrade can be chosen: {}",
                source.excuse(release.ecosystem)
            );
            Error::new(ErrorCode::Unavailable, message)
        })?;
    Ok(vulnerabilities(
        release,
        records.iter().map(|record| &**record),
    ))
}

/// Whether an edit reads back as `target` and brings no flaw in. One Maven property may move many
/// packages.
async fn is_sound(
    source: &mut Source<'_>,
    before: &Inventory,
    after: &Inventory,
    target: &Release,
) -> Result<bool> {
    let [old, new] =
        [before, after].map(|it| BTreeSet::from_iter(it.packages.iter().map(|it| &it.release)));
    for moved in new.difference(&old) {
        let mut brought = flaws(source, moved).await?;
        for former in old
            .iter()
            .filter(|it| it.name == moved.name && it.ecosystem == moved.ecosystem)
        {
            let known = flaws(source, former).await?;
            brought.retain(|flaw| known.iter().all(|it| it.id != flaw.id));
        }
        if !brought.is_empty() {
            return Ok(false);
        }
    }
    Ok(new.contains(target) && after.gaps == before.gaps)
}

/// A version's first number.
fn series(version: &str) -> Option<&str> {
    version.trim_start_matches('v').split('.').next()
}
