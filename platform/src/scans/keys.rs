//! Takes out of the store the keys that only the engine could tell.

use std::collections::{BTreeMap, BTreeSet};

use goosy_protocol::{Finding, Manifest, RelPath};

use super::rewrite;
use crate::error::Result;
use crate::findings::seen;
use crate::findings::trace::{self, Code};
use crate::store::tables::scan;
use crate::store::{Store, findings, scans};

/// The values of keys, by the file that they are written in.
type Keys = BTreeMap<RelPath, BTreeSet<String>>;

/// Masks the keys of `findings`, which `scan` has. Says whether any was still to be masked.
pub(crate) async fn mask(
    store: &Store,
    scan: &scan::Model,
    manifest: &Manifest,
    findings: &[Finding],
) -> Result<bool> {
    let (mut keys, mut project) = (Keys::new(), None);
    for finding in findings {
        let own = trace::code_at_hand(store, scan.team_id, manifest, finding).await?;
        if !note(finding, &own, &mut keys) {
            if project.is_none() {
                project = Some(seen::sources(store, scan.team_id, manifest).await?);
            }
            note(finding, project.as_ref().unwrap_or(&own), &mut keys);
        }
    }
    if !keys.is_empty() {
        rewrite::files(store, scan, 0, &keys, masked).await?;
    }
    Ok(!keys.is_empty())
}

/// Does the same for the scans that were stored before keys were masked.
pub(crate) async fn mask_earlier(store: &Store) -> Result<()> {
    for scan in scans::with_clear_keys(store).await? {
        let rows = findings::of_rule(store, scan.id, goosy_secrets::KEY_RULE).await?;
        let findings = rows.iter().map(|row| row.view());
        let findings: Vec<_> = findings.collect::<Result<_>>()?;
        if let Some(manifest) = scans::manifest(store, scan.id).await? {
            mask(store, &scan, &manifest, &findings).await?;
            store.dir.forget_engine_caches(std::time::Duration::ZERO)?;
        }
        scans::mark_keys_masked(store, scan.id).await?;
    }
    Ok(())
}

/// Says whether `code` shows the key of `finding`, masked or not.
fn note(finding: &Finding, code: &Code, keys: &mut Keys) -> bool {
    let files = code.iter().map(|(path, text)| (path, text.as_str()));
    let literals = goosy_secrets::key_literals(finding, &files.collect());
    for (path, range) in literals.iter().flatten() {
        let value = code[*path][range.clone()].to_owned();
        keys.entry((*path).clone()).or_default().insert(value);
    }
    literals.is_some()
}

/// `text` without the strings that are one of `values`, if it has any.
fn masked(text: &str, values: &BTreeSet<String>) -> Option<String> {
    let found = values.iter().flat_map(|it| text.match_indices(it.as_str()));
    let is_string = |&(at, value): &(usize, &str)| {
        let quotes = ['"', '\'', '`'];
        text[..at].ends_with(quotes) && text[at + value.len()..].starts_with(quotes)
    };
    let ranges = Vec::from_iter(found.filter(is_string).map(|(at, it)| at..at + it.len()));
    (!ranges.is_empty()).then(|| goosy_secrets::mask_keys(text, ranges))
}
