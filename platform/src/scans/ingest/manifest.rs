//! What a manifest must be for the rest of the platform to rely on it.

use std::collections::{HashMap, HashSet};

use goosy_protocol::reading::{LISTED_FACTOR, size_limit};
use goosy_protocol::{
    Imported, Imports, Kind, MANIFEST_VERSION, MAX_SAVED_DECISIONS, Manifest, SavedDecision,
    shortened,
};
use serde::Deserialize;

use crate::config::Limits;
use crate::error::{Error, Result};

/// Of a project, checkout, branch, rule or digest.
const MAX_NAME_BYTES: usize = 1024;
const MAX_SECRETS: usize = 100_000;

pub(crate) fn parse_manifest(json: &[u8], all_source: bool, limits: &Limits) -> Result<Manifest> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let other_version = |version| {
        Error::invalid(format!(
            "the manifest has version {version}, and this platform reads version {MANIFEST_VERSION}; upgrade the older of client and platform"
        ))
    };
    let mut manifest: Manifest =
        serde_json::from_slice(json).map_err(|error| match serde_json::from_slice(json) {
            Ok(Versioned { version }) if version != MANIFEST_VERSION => other_version(version),
            _ => Error::invalid(format!("the manifest is not valid: {error}")),
        })?;
    if manifest.version != MANIFEST_VERSION {
        return Err(other_version(manifest.version));
    }
    manifest.all_source = all_source && manifest.kinds.contains(&Kind::Code);
    check(&manifest, limits)?;
    check_sizes(&manifest)?;
    check_imports(&mut manifest.imports)?;
    let unsearched = manifest.commits.iter_mut().flat_map(|it| &mut it.gaps);
    unsearched.for_each(mask);
    if !manifest.repo_config {
        manifest.decisions.clear();
    }
    check_decisions(&mut manifest.decisions)?;
    Ok(manifest)
}

fn check_decisions(decisions: &mut [SavedDecision]) -> Result<()> {
    if decisions.len() > MAX_SAVED_DECISIONS {
        return Err(Error::too_large(format!(
            "the scan has {} saved decisions, and the limit is {MAX_SAVED_DECISIONS}",
            decisions.len()
        )));
    }
    // Many share one reason.
    let mut masked = HashMap::new();
    for decision in decisions {
        if let Some(why) = decision.mistake() {
            let path = decision.path.as_str();
            return Err(Error::invalid(format!(
                "in a saved decision on {path:?}, {why}"
            )));
        }
        for text in [&mut decision.title, &mut decision.reason, &mut decision.by] {
            let known = masked.entry(std::mem::take(text));
            text.clone_from(known.or_insert_with_key(|text| goosy_secrets::redact_prose(text)));
        }
    }
    Ok(())
}

fn check_imports(imports: &mut Imports) -> Result<()> {
    let (count, limit) = (imports.results.len(), goosy_import::MAX_RESULTS);
    if count > limit {
        return Err(Error::too_large(format!(
            "the scan imports {count} results, and the limit is {limit}; import fewer"
        )));
    }
    let reasons = imports.gaps.iter_mut().map(|gap| &mut gap.reason);
    reasons.chain(&mut imports.warnings).for_each(mask);
    imports.results.iter_mut().try_for_each(check_imported)
}

/// Masks another scanner's result again, and refuses an impossible one.
pub(crate) fn check_imported(result: &mut Imported) -> Result<()> {
    check_name("a scanner's name", &result.source.tool)?;
    check_name("a scanner's rule", &result.source.rule_id)?;
    let steps = result.trace.iter().map(|step| (step.line, step.end_line));
    if steps
        .chain([(result.line, result.end_line)])
        .any(|(line, end)| line == 0 || end < line)
    {
        let path = result.path.as_str();
        return Err(Error::invalid(format!(
            "a result in {path:?} has impossible lines"
        )));
    }
    let notes = result.trace.iter_mut().map(|step| &mut step.note);
    notes.chain([&mut result.message]).for_each(mask);
    Ok(())
}

fn mask(text: &mut String) {
    const MAX_CHARS: usize = 2000;
    *text = shortened(&goosy_secrets::redact_prose(text), MAX_CHARS);
}

pub(super) fn check(manifest: &Manifest, limits: &Limits) -> Result<()> {
    if manifest.project.is_empty() {
        return Err(Error::invalid("the project's name is empty"));
    }
    if manifest.kinds.is_empty() {
        return Err(Error::invalid("the manifest asks for no kind of finding"));
    }
    check_name("the project's name", &manifest.project)?;
    check_name("the checkout", &manifest.stream.checkout)?;
    check_name("the branch", &manifest.stream.branch)?;
    let label = manifest.stream.label.as_deref();
    check_name("the project's label", label.unwrap_or_default())?;
    check_files(manifest, limits)?;
    if manifest.secrets.len() > MAX_SECRETS {
        return Err(Error::too_large(format!(
            "the scan has {} secrets, and the limit is {MAX_SECRETS}; exclude the files that hold them in .goosy.toml",
            manifest.secrets.len()
        )));
    }
    for secret in &manifest.secrets {
        check_name("a secret's rule", &secret.rule_id)?;
        check_name(
            "a secret's digest",
            secret.digest.as_deref().unwrap_or_default(),
        )?;
        let is_id = |it: &String| it.len() <= 64 && it.bytes().all(|it| it.is_ascii_hexdigit());
        if !secret.commit.iter().all(is_id) {
            return Err(Error::invalid("a secret's commit is no id of git's"));
        }
        if secret.line == 0 || secret.end_line < secret.line {
            let path = secret.path.as_str();
            return Err(Error::invalid(format!(
                "a secret in {path:?} has impossible lines"
            )));
        }
    }
    if let Some(baseline) = &manifest.baseline {
        check_name("the baseline's name", &baseline.name)?;
    }
    manifest.base().map_or(Ok(()), |base| check(&base, limits))
}

fn check_files(manifest: &Manifest, limits: &Limits) -> Result<()> {
    let sum = |sizes: &mut dyn Iterator<Item = u64>| sizes.fold(0, u64::saturating_add);
    let listed = sum(&mut manifest.files.iter().map(|file| file.size));
    check_listed(manifest.files.len(), listed, limits)?;
    let uploaded = crate::selection::wanted_among(manifest, &manifest.files);
    let uploaded = HashMap::<_, _>::from_iter(uploaded.map(|file| (&file.path, file.size)));
    check_totals(uploaded.len(), sum(&mut uploaded.values().copied()), limits)?;
    let mut paths = HashSet::new();
    for file in &manifest.files {
        let path = file.path.as_str();
        if !paths.insert(path) {
            return Err(Error::invalid(format!("the manifest lists {path:?} twice")));
        }
        let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        if file.blake3.len() != 64 || !file.blake3.bytes().all(is_digit) {
            return Err(Error::invalid(format!(
                "the hash of {path:?} is not 64 lower-case hexadecimal digits"
            )));
        }
        let (size, limit) = (file.size, size_limit(&file.path, limits.max_file_bytes));
        if size > limit {
            return Err(Error::too_large(format!(
                "{path:?} has {size} bytes, and this platform's limit is {limit}; set GOOSY_MAX_FILE_BYTES to the same on both sides"
            )));
        }
    }
    Ok(())
}

/// The limits count declared sizes, and only one path of each hash need be uploaded and measured.
fn check_sizes(manifest: &Manifest) -> Result<()> {
    let mut by_hash = HashMap::new();
    for file in manifest.files.iter().chain(manifest.base_files()) {
        let first = *by_hash.entry(&file.blake3).or_insert(file);
        if first.size != file.size {
            let (one, other) = (first.path.as_str(), file.path.as_str());
            return Err(Error::invalid(format!(
                "{one:?} and {other:?} have one hash and two sizes; scan again"
            )));
        }
    }
    Ok(())
}

/// Of all files, whether they are uploaded or only counted.
pub(super) fn check_listed(files: usize, bytes: u64, limits: &Limits) -> Result<()> {
    let limits = Limits {
        max_files: limits.max_files.saturating_mul(LISTED_FACTOR),
        max_total_bytes: limits.max_total_bytes.saturating_mul(LISTED_FACTOR),
        ..*limits
    };
    check_totals(files, bytes, &limits)
}

fn check_totals(files: usize, bytes: u64, limits: &Limits) -> Result<()> {
    let totals = [
        (files as u64, limits.max_files, "files", "GOOSY_MAX_FILES"),
        (
            bytes,
            limits.max_total_bytes,
            "bytes",
            "GOOSY_MAX_TOTAL_BYTES",
        ),
    ];
    match totals.into_iter().find(|(count, limit, ..)| count > limit) {
        Some((count, limit, unit, variable)) => Err(Error::too_large(format!(
            "the scan reaches {count} {unit}, and this platform's limit is {limit}; scan less, or raise {variable} on the platform"
        ))),
        None => Ok(()),
    }
}

fn check_name(what: &str, name: &str) -> Result<()> {
    if name.len() > MAX_NAME_BYTES || name.contains('\0') {
        let message = format!("{what} must have at most {MAX_NAME_BYTES} bytes, and no NUL");
        return Err(Error::invalid(message));
    }
    Ok(())
}
