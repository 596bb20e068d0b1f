//! Other scanners' results as findings: each gets a rule by its CWE, unless it is one that is
//! there already.

use std::collections::HashMap;

use goosy_protocol::{
    Change, Entry, FileEntry, Finding, Fingerprint, Imported, Imports, Kind, RelPath, Rule, Status,
    fix,
};

use super::id::FindingKey;
use super::identify::{HiddenBy, Observation};
use super::{RawResults, bounded};
use crate::findings::rules;
use crate::findings::trace::Code;

/// Weaknesses that scanners give to the very same calls: `eval`, and `yaml.load`.
const KINDRED_CWE: [&[u32]; 2] = [&[77, 78, 88, 94, 95], &[20, 502]];
/// Weaknesses that some rule lists, and that cover much else: resource use, encoding, debug output.
const BROAD_CWE: [u32; 3] = [116, 215, 400];
const MAX_SINK_CHARS: usize = 2000;

impl RawResults<'_> {
    /// Adds `imports`. Returns those that a diff's `base` has too, as far as their code tells:
    /// their scanner did not see the base.
    pub(crate) fn import(&mut self, mut imports: Imports, code: &Code, base: &Code) -> Vec<Entry> {
        let manifest = self.manifest;
        imports
            .results
            .retain(|result| self.file_coverage.targets(&result.path));
        imports
            .results
            .sort_by(|a, b| (&a.path, a.line, a.column).cmp(&(&b.path, b.line, b.column)));
        let mut by_file = HashMap::<RelPath, Vec<usize>>::new();
        for (index, Observation { finding, .. }) in self.observations.iter().enumerate() {
            for path in finding.fingerprint.via.iter().chain([&finding.path]) {
                by_file.entry(path.clone()).or_default().push(index);
            }
        }
        let (mut counts, mut inherited) = (HashMap::new(), Vec::new());
        for result in &imports.results {
            let mut new = finding(result);
            let near = by_file.entry(result.path.clone()).or_default();
            let mut twins = near
                .iter()
                .filter(|&&it| is_same(&self.observations[it].finding, &new));
            if let Some(&index) = twins.next() {
                self.observations[index].absorb(result);
                continue;
            }
            let (rule, text) = (
                format!("{} {}", result.source.tool, result.source.rule_id),
                sink_text(result, code),
            );
            let count = counts
                .entry((&result.path, rule.clone(), text.clone()))
                .or_insert(0);
            let ordinal = std::mem::replace(count, *count + 1);
            let identity = FindingKey {
                rule_id: &rule,
                symbol: "",
                text: &text,
                ordinal,
            };
            new.id = identity.id(&manifest.project, &result.path);
            new.fingerprint = Fingerprint {
                tool: Some(result.source.tool.clone()),
                ..identity.fingerprint()
            };
            let is_disabled = manifest.disabled_rules.contains(&new.rule_id);
            let seen = Observation {
                finding: new,
                hidden: is_disabled.then_some(HiddenBy::DisabledRule),
            };
            if self.is_in_base(result, code, base) {
                inherited.push(self.observations.len());
            }
            near.push(self.observations.len());
            self.observations.push(seen);
        }
        (self.file_coverage.tools, self.file_coverage.scanned) = (imports.tools, imports.scanned);
        self.coverage.gaps.extend(imports.gaps);
        self.warnings = bounded([imports.warnings, std::mem::take(&mut self.warnings)].concat());
        inherited
            .into_iter()
            .map(|index| self.observations[index].entry())
            .collect()
    }

    fn is_in_base(&self, result: &Imported, code: &Code, base: &Code) -> bool {
        let steps = result
            .trace
            .iter()
            .map(|step| (&step.path, step.line, step.end_line));
        let mut places = steps.chain([(&result.path, result.line, result.end_line)]);
        let entry =
            |files: &[FileEntry], path: &RelPath| files.iter().find(|it| it.path == *path).cloned();
        self.manifest.baseline.is_some()
            && places.all(|(path, line, end_line)| {
                let before = entry(self.manifest.base_files(), path);
                let is_untouched = before.is_some() && before == entry(&self.manifest.files, path);
                is_untouched
                    || code
                        .get(path)
                        .zip(base.get(path))
                        .is_some_and(|(now, before)| {
                            let lines = line..=end_line.min(line.saturating_add(20));
                            lines
                                .into_iter()
                                .all(|line| fix::follow_line(now, before, line).is_some())
                        })
            })
    }
}

impl Observation {
    /// Between two other scanners the graver opinion stands, so that merging never lowers a gate.
    fn absorb(&mut self, result: &Imported) {
        let finding = &mut self.finding;
        if finding.source.is_some() {
            let graver =
                (finding.severity, finding.confidence).max((result.severity, result.confidence));
            (finding.severity, finding.confidence) = graver;
        }
        if !finding
            .source
            .iter()
            .chain(&finding.also_reported_by)
            .any(|it| *it == result.source)
        {
            finding.also_reported_by.push(result.source.clone());
        }
    }
}

/// `result` as a finding that has no id yet.
pub(crate) fn finding(result: &Imported) -> Finding {
    let rule = rule_for(result);
    let source = &result.source;
    let reported = || {
        format!(
            "{} reports this under its rule {}.",
            source.tool, source.rule_id
        )
    };
    Finding {
        id: String::new().into(),
        rule_id: rule.map_or(rules::OTHER, |rule| &rule.id).to_owned(),
        kind: if result.is_secret {
            Kind::Secret
        } else {
            Kind::Code
        },
        title: rule.map_or_else(
            || format!("{} {}", source.tool, source.rule_id),
            |rule| rule.title.clone(),
        ),
        message: Some(result.message.clone())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(reported),
        severity: result.severity,
        confidence: result.confidence,
        cwe: result.cwe.clone(),
        change: Change::New,
        status: Status::New,
        path: result.path.clone(),
        line: result.line,
        end_line: result.end_line,
        column: result.column,
        end_column: result.end_column,
        symbol: None,
        commit: None,
        trace: result.trace.clone(),
        newly_suppressed: false,
        unauthenticated: false,
        fingerprint: Fingerprint::default(),
        dependency: None,
        source: Some(source.clone()),
        also_reported_by: Vec::new(),
        saved: None,
        fixed_at: None,
        triage: None,
    }
}

/// Of the rules with the result's first known CWE, the one whose name its words have most of,
/// and then the one that the CWE fits best.
fn rule_for(result: &Imported) -> Option<&'static Rule> {
    if result.is_secret {
        let id = match result.cwe.first() {
            Some(259) => "hardcoded-password",
            Some(321) => "hardcoded-signing-key",
            _ => "hardcoded-token",
        };
        return rules::all().find(|rule| rule.id == id);
    }
    let words = format!("{} {}", result.source.rule_id, result.message).to_lowercase();
    result.cwe.iter().find_map(|cwe| {
        let misfit = |rule: &'static Rule| {
            let place = rule.cwe.iter().position(|it| it == cwe)?;
            let shared = rule
                .id
                .split('-')
                .filter(|word| words.contains(word))
                .count();
            let is_named = rule
                .id
                .split('-')
                .next()
                .is_some_and(|word| words.contains(word));
            (is_named || !BROAD_CWE.contains(cwe)).then_some((std::cmp::Reverse(shared), place))
        };
        let candidates = goosy_engine::rules_of_programs()
            .iter()
            .filter_map(|rule| Some((misfit(rule)?, rule)));
        candidates
            .min_by_key(|(misfit, _)| *misfit)
            .map(|(_, rule)| rule)
    })
}

/// Whether `new` reports the flaw that `known` is. A scanner that follows no data points at where
/// a query is built, which is a step of the trace.
fn is_same(known: &Finding, new: &Finding) -> bool {
    let meets = |path: &RelPath, line, end_line| {
        *path == new.path && line <= new.end_line && new.line <= end_line
    };
    let is_at_sink = known.commit.is_none() && meets(&known.path, known.line, known.end_line);
    let shares = |cwe: &[u32]| cwe.iter().any(|it| new.cwe.contains(it));
    let is_alike = shares(&known.cwe) || (known.kind, new.kind) == (Kind::Secret, Kind::Secret);
    match &known.source {
        // Two results of one rule on a line are two flaws, unless they are at one column.
        Some(_) if known.source == new.source => {
            is_at_sink && (known.line, known.column) == (new.line, new.column)
        }
        Some(_) => is_at_sink && is_alike && known.line == new.line,
        None => {
            let is_kindred = KINDRED_CWE
                .iter()
                .any(|kin| shares(kin) && kin.iter().any(|it| known.cwe.contains(it)));
            let is_on_trace = known
                .trace
                .iter()
                .any(|step| meets(&step.path, step.line, step.end_line));
            known.kind == new.kind
                && ((is_at_sink && is_kindred) || (is_alike && (is_at_sink || is_on_trace)))
        }
    }
}

/// What stands for the sink in an id. A secret's line may be unmasked, and is not hashed.
fn sink_text(result: &Imported, code: &Code) -> String {
    let text = code
        .get(&result.path)
        .filter(|_| !result.is_secret)
        .map_or("", String::as_str);
    let count = (result.end_line - result.line) as usize + 1;
    let lines = text.lines().skip(result.line as usize - 1).take(count);
    lines
        .flat_map(str::chars)
        .filter(|c| !c.is_whitespace())
        .take(MAX_SINK_CHARS)
        .collect()
}
