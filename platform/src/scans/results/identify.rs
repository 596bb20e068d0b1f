//! Gives flaws, secrets and vulnerable packages their ids and their rules' words.

use std::collections::{BTreeSet, HashMap};

use goosy_advisories::{Imports, Package, Vulnerability};
use goosy_engine::Flaw;
use goosy_protocol::{
    Change, Confidence, Dependency, Entry, Finding, FindingId, Fingerprint, Kind, Manifest, Rule,
    SecretRecord, SharedSink, Status, shortened,
};

use super::id::{FindingKey, sources};
use crate::dependencies::words;
use crate::findings::rules;

const MAX_NAME_CHARS: usize = 200;

/// A finding, whether it is to be shown or not.
pub(super) struct Observation {
    pub(crate) finding: Finding,
    pub(super) hidden: Option<HiddenBy>,
}

/// What hides a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum HiddenBy {
    Comment,
    Model,
    DisabledRule,
    /// An exclude, a disabled rule or a model that the baseline does not have.
    Change,
}

impl Observation {
    pub(crate) fn entry(&self) -> Entry {
        let finding = &self.finding;
        Entry {
            id: finding.id.clone(),
            kind: finding.kind,
            title: finding.title.clone(),
            path: finding.path.clone(),
            line: finding.line,
            severity: finding.severity,
            confidence: finding.confidence,
            fingerprint: finding.fingerprint.clone(),
            suppressed: self.hidden.is_some(),
        }
    }
}

pub(super) fn flaws(project: &str, flaws: Vec<Flaw>, own: &[Rule]) -> Vec<Observation> {
    let sinks = super::sinks::shared(project, &flaws);
    let observe = |(flaw, sink): (Flaw, Option<Box<SharedSink>>)| {
        let identity = FindingKey {
            rule_id: &flaw.rule_id,
            symbol: &flaw.symbol,
            text: &flaw.sink_text,
            ordinal: flaw.ordinal,
        };
        let id = identity.id(project, &flaw.path);
        let files: BTreeSet<_> = flaw.trace.iter().map(|step| &step.path).collect();
        let others = files.into_iter().filter(|path| **path != flaw.path);
        let fingerprint = Fingerprint {
            sources: sources(&flaw),
            sink,
            via: others.cloned().collect(),
            ..identity.fingerprint()
        };
        let known = rules::get(&flaw.rule_id, Kind::Code);
        let rule = (own.iter().find(|it| it.id == flaw.rule_id)).unwrap_or(&known);
        let finding = Finding {
            id,
            rule_id: flaw.rule_id,
            kind: Kind::Code,
            title: rule.title.clone(),
            message: flaw.message,
            severity: flaw.severity,
            confidence: flaw.confidence,
            cwe: rule.cwe.clone(),
            change: Change::New,
            status: Status::New,
            path: flaw.path,
            line: flaw.line,
            end_line: flaw.end_line,
            column: flaw.column,
            end_column: flaw.end_column,
            symbol: Some(flaw.symbol).filter(|symbol| !symbol.is_empty()),
            commit: None,
            trace: flaw.trace,
            newly_suppressed: false,
            unauthenticated: flaw.unauthenticated,
            fingerprint,
            dependency: None,
            source: None,
            also_reported_by: Vec::new(),
            saved: None,
            fixed_at: None,
            triage: None,
        };
        let hidden_by = if flaw.by_model {
            HiddenBy::Model
        } else {
            HiddenBy::Comment
        };
        Observation {
            finding,
            hidden: flaw.suppressed.then_some(hidden_by),
        }
    };
    flaws.into_iter().zip(sinks).map(observe).collect()
}

/// Tells each finding in code how many others only their order tells it from.
pub(super) fn count_twins(observations: &mut [Observation]) {
    let key = |Observation { finding, .. }: &Observation| {
        let Fingerprint { shape, sources, .. } = &finding.fingerprint;
        (finding.path.clone(), shape.clone(), sources.clone())
    };
    let is_code = |seen: &&mut Observation| seen.finding.kind == Kind::Code;
    let mut groups = HashMap::<_, Vec<_>>::new();
    for seen in observations.iter_mut().filter(is_code) {
        groups.entry(key(seen)).or_default().push(seen);
    }
    for group in groups.into_values() {
        let twins = group.len() as u32 - 1;
        for seen in group {
            seen.finding.fingerprint.twins = twins;
        }
    }
}

pub(super) fn secrets(manifest: &Manifest) -> Vec<Observation> {
    let mut records: Vec<&SecretRecord> = manifest.secrets.iter().collect();
    records.sort_by_key(|it| (&it.path, it.line, it.column, &it.rule_id, &it.commit));
    records.dedup_by_key(|it| (&it.path, it.line, it.column, &it.rule_id, &it.commit));
    let mut counts = HashMap::new();
    let mut observations = Vec::with_capacity(records.len());
    for record in records {
        if record.commit.is_some() {
            observations.push(secret(manifest, record, 0));
            continue;
        }
        let alike = (
            &record.path,
            &record.rule_id,
            record.name.as_deref().unwrap_or_default(),
        );
        let count = counts.entry(alike).or_insert(0);
        observations.push(secret(manifest, record, *count));
        *count += 1;
    }
    observations
}

/// A key that is written in its call is found by the engine and by the search for secrets. The
/// engine's finding stands for both, and takes the digest that tells when the key is replaced.
/// Gives the ids that the secrets would have had.
pub(super) fn merge_keys(
    flaws: &mut [Observation],
    secrets: &mut Vec<Observation>,
) -> Vec<FindingId> {
    let mut merged = Vec::new();
    let flaws = flaws.iter_mut().map(|seen| &mut seen.finding);
    for key in flaws.filter(|it| it.rule_id == goosy_secrets::KEY_RULE) {
        let call = key.span();
        let is_inside = |Observation { finding, .. }: &Observation| {
            finding.path == key.path
                && finding.commit.is_none()
                && finding.rule_id.ends_with("signing-key")
                && call.contains(&(finding.line, finding.column))
        };
        if let Some(index) = secrets.iter().position(is_inside) {
            let secret = secrets.remove(index).finding;
            key.fingerprint.digest = secret.fingerprint.digest;
            merged.push(secret.id);
        }
    }
    merged
}

fn secret(manifest: &Manifest, record: &SecretRecord, ordinal: u32) -> Observation {
    // A commit never changes, so a place in it is as good as a name.
    let (commit, line, column) = (&record.commit, record.line, record.column);
    let place = commit.as_ref().map(|it| format!("{it}:{line}:{column}"));
    let identity = FindingKey {
        rule_id: &record.rule_id,
        symbol: place.as_deref().unwrap_or_default(),
        text: record.name.as_deref().unwrap_or_default(),
        ordinal,
    };
    let rule = rules::get(&record.rule_id, Kind::Secret);
    let name = record.name.as_deref();
    let symbol = name.map(|name| shortened(name, MAX_NAME_CHARS));
    let finding = Finding {
        id: identity.id(&manifest.project, &record.path),
        rule_id: record.rule_id.clone(),
        kind: Kind::Secret,
        title: rule.title.clone(),
        message: match (&symbol, commit) {
            (name, Some(commit)) => format!(
                "Commit {commit:.12} added {} here. It is gone from the files and still in git's history, so rotate it.",
                name.as_ref()
                    .map_or("a secret".to_owned(), |it| format!("the secret `{it}`"))
            ),
            (Some(name), None) => {
                format!("The value of `{name}` is a secret, written in plain text.")
            }
            (None, None) => "A secret is written here in plain text.".to_owned(),
        },
        severity: rule.severity,
        confidence: goosy_secrets::confidence(&record.rule_id),
        cwe: rule.cwe.clone(),
        change: Change::New,
        status: Status::New,
        path: record.path.clone(),
        line: record.line,
        end_line: record.end_line,
        column: record.column,
        end_column: record.end_column,
        symbol,
        commit: commit.clone(),
        trace: Vec::new(),
        newly_suppressed: false,
        unauthenticated: false,
        fingerprint: Fingerprint {
            digest: record.digest.clone(),
            commit: commit.clone(),
            ..identity.fingerprint()
        },
        dependency: None,
        source: None,
        also_reported_by: Vec::new(),
        saved: None,
        fixed_at: None,
        triage: None,
    };
    Observation {
        finding,
        hidden: (record.suppressed && manifest.repo_config).then_some(HiddenBy::Comment),
    }
}

/// The version is no part of an id: an upgrade that does not reach the fix changes nothing.
pub(super) fn dependencies(
    project: &str,
    flaws: &[(Package, Vulnerability)],
    imports: &Imports,
) -> Vec<Observation> {
    let (rule, mut counts) = (&*words::RULE, HashMap::new());
    let mut observations = Vec::with_capacity(flaws.len());
    for (package, flaw) in flaws {
        let release = &package.release;
        let count = counts
            .entry((&package.path, &release.name, &flaw.id))
            .or_insert(0);
        let identity = FindingKey {
            rule_id: &rule.id,
            symbol: &release.name,
            text: &flaw.id,
            ordinal: std::mem::replace(count, *count + 1),
        };
        let dependency = Dependency {
            ecosystem: release.ecosystem.to_string(),
            package: release.name.clone(),
            version: release.version.clone(),
            advisory_id: flaw.id.clone(),
            aliases: flaw.aliases.clone(),
            fixed_version: flaw.fixed.clone(),
            direct: package.direct,
            development_only: package.development,
            imported: imports.has(release),
            rating: flaw.rating.clone(),
        };
        let finding = Finding {
            id: identity.id(project, &package.path),
            rule_id: rule.id.clone(),
            kind: Kind::Dependency,
            title: words::title(&dependency, &flaw.summary),
            message: words::message(&dependency),
            severity: flaw.severity,
            confidence: Confidence::High,
            cwe: [&flaw.cwe[..], &rule.cwe].concat(),
            change: Change::New,
            status: Status::New,
            path: package.path.clone(),
            line: package.line,
            end_line: package.line,
            column: package.columns.start,
            end_column: package.columns.end,
            symbol: None,
            commit: None,
            trace: Vec::new(),
            newly_suppressed: false,
            unauthenticated: false,
            fingerprint: identity.fingerprint(),
            dependency: Some(Box::new(dependency)),
            source: None,
            also_reported_by: Vec::new(),
            saved: None,
            fixed_at: None,
            triage: None,
        };
        observations.push(Observation {
            finding,
            hidden: None,
        });
    }
    observations
}
