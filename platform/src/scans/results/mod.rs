//! From a manifest and the engine's analysis to a scan's result. Pure: no store, no clock.

mod compare;
mod coverage;
mod id;
mod identify;
pub(crate) mod imported;
mod routes;
mod saved;
mod sinks;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use goosy_advisories::Imports;
use goosy_engine::Analysis;
use goosy_protocol::{
    Change, Coverage, DECISIONS_FILE, Earlier, Entry, Finding, Kind, Manifest, Outcome, RelPath,
    Route, Summary, counted, shortened,
};

use self::coverage::FileCoverage;
use self::identify::{HiddenBy, Observation};
use crate::dependencies::Audit;
use crate::findings::conclusion::{Conclusion, rank};
use crate::store::scans::Report;

const MAX_WARNINGS: usize = 50;
const MAX_WARNING_CHARS: usize = 1000;

/// What a scan saw, before it is compared with anything.
pub(crate) struct RawResults<'a> {
    manifest: &'a Manifest,
    file_coverage: FileCoverage<'a>,
    coverage: Coverage,
    warnings: Vec<String>,
    /// Within the scan's target.
    observations: Vec<Observation>,
    /// Of the whole workspace.
    routes: Vec<Route>,
}

impl<'a> RawResults<'a> {
    pub(crate) fn new(manifest: &'a Manifest, analysis: Analysis, audit: Option<Audit>) -> Self {
        let mut observations =
            identify::flaws(&manifest.project, analysis.flaws, &analysis.own_rules);
        if let Some(audit) = audit.as_ref().filter(|audit| !audit.flaws.is_empty()) {
            let mut imports = Imports::default();
            for (path, specifiers) in &analysis.imports {
                imports.add(path, specifiers);
            }
            observations.extend(identify::dependencies(
                &manifest.project,
                &audit.flaws,
                &imports,
            ));
        }
        let mut file_coverage = FileCoverage::new(
            manifest,
            analysis.analyzed,
            analysis.entry_points,
            analysis.gaps,
            audit,
        );
        if manifest.kinds.contains(&Kind::Secret) {
            let mut secrets = identify::secrets(manifest);
            file_coverage.merged = identify::merge_keys(&mut observations, &mut secrets);
            observations.extend(secrets);
        }
        hide_by_configuration(manifest, &mut observations);
        let mut passing_through = 0;
        observations.retain(|Observation { finding, hidden }| {
            let targeted = file_coverage.targets(&finding.path);
            let passes = finding
                .trace
                .iter()
                .any(|step| file_coverage.targets(&step.path));
            passing_through += usize::from(!targeted && passes && hidden.is_none());
            targeted
        });

        let mut warnings = manifest.warnings.clone();
        warnings.extend(file_coverage.unsupported_change());
        if passing_through > 0 {
            warnings.push(format!(
                "data from the scanned path reaches {} elsewhere; scan the whole workspace to see more",
                counted(passing_through, "finding"),
            ));
        }
        if analysis.in_tests > 0 {
            warnings.push(format!(
                "not reported: {} in the workspace's tests and examples, which deep mode lists",
                counted(analysis.in_tests as usize, "flaw"),
            ));
        }
        let is_advisory = |id: &str| id.starts_with(|first: char| first.is_ascii_uppercase());
        let is_unknown = |id: &&String| {
            *id != crate::findings::rules::OTHER
                && !is_advisory(id)
                && !crate::findings::rules::all().any(|rule| rule.id == **id)
                && !analysis.own_rules.iter().any(|rule| rule.id == **id)
        };
        let unknown = manifest.disabled_rules.iter().filter(is_unknown);
        warnings.extend(unknown.map(|id| format!("the disabled rule {id:?} does not exist")));
        warnings.extend(file_coverage.warnings());
        let of_files = analysis
            .warnings
            .iter()
            .filter(|w| file_coverage.targets(&w.path));
        warnings.extend(of_files.map(|w| format!("{}:{}: {}", w.path, w.line, w.message)));
        Self {
            coverage: Coverage {
                unmatched_rows: manifest.checks_models.then_some(analysis.unmatched_rows),
                ..file_coverage.coverage()
            },
            warnings: bounded(warnings),
            manifest,
            file_coverage,
            observations,
            routes: analysis.routes,
        }
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.observations.iter().map(Observation::entry).collect()
    }

    /// The engine's findings of a constant key, hidden ones included.
    pub(crate) fn keys(&self) -> Vec<Finding> {
        let findings = self.observations.iter().map(|seen| &seen.finding);
        let is_key = |it: &&Finding| it.rule_id == goosy_secrets::KEY_RULE && it.source.is_none();
        findings.filter(is_key).cloned().collect()
    }

    /// The secrets that only another scanner has found, hidden ones included.
    pub(crate) fn reported_secrets(&self) -> Vec<Finding> {
        let findings = self.observations.iter().map(|seen| &seen.finding);
        findings
            .filter(|it| it.may_be_unmasked())
            .cloned()
            .collect()
    }

    /// The messages and notes of the findings that may quote the file at `path`.
    pub(crate) fn words_about(&mut self, path: &RelPath) -> impl Iterator<Item = &mut String> {
        let findings = self.observations.iter_mut().map(|seen| &mut seen.finding);
        let near = findings
            .filter(move |it| it.path == *path || it.trace.iter().any(|step| step.path == *path));
        near.flat_map(|Finding { message, trace, .. }| {
            trace.iter_mut().map(|step| &mut step.note).chain([message])
        })
    }

    /// Notes what a change's own models would hide. `remodelled` is the same code, seen with them.
    pub(crate) fn note_hidden_in(&mut self, remodelled: &Self) {
        let place = |f: &Finding| (f.path.clone(), f.line, f.column, f.rule_id.clone());
        let shown = remodelled
            .observations
            .iter()
            .filter(|seen| seen.hidden.is_none());
        let shown: HashSet<_> = shown.map(|seen| place(&seen.finding)).collect();
        for seen in &mut self.observations {
            if !shown.contains(&place(&seen.finding)) {
                seen.hidden.get_or_insert(HiddenBy::Change);
            }
        }
        // Such as a mistake in a new model.
        let gaps = remodelled.coverage.gaps.iter();
        let gaps: Vec<_> = gaps
            .filter(|gap| !self.coverage.gaps.contains(gap))
            .cloned()
            .collect();
        self.coverage.gaps.extend(gaps);
    }

    /// A diff answers for its own gaps. Those that its `base` has too become one warning.
    pub(crate) fn forgive_gaps_of(&mut self, base: &RawResults<'_>) {
        let is_old = self.file_coverage.gaps_shared_with(&base.coverage.gaps);
        let old = Vec::from_iter(self.coverage.gaps.extract_if(.., |gap| is_old(gap)));
        if let Some(first) = old.first() {
            self.warnings.push(format!(
                "not counted: {} that the change does not touch, such as {}; a full scan lists them",
                counted(old.len(), "gap"),
                first.path
            ));
        }
    }

    /// Compares with `earlier`: the manifest's baseline if it has one, else the previous scan.
    pub(crate) fn conclude(mut self, earlier: Vec<Entry>) -> Conclusion {
        let routes = self.take_route_table();
        identify::count_twins(&mut self.observations);
        let current = self.entries();
        let comparison = compare::compare(&earlier, &current, &self.file_coverage);
        let baseline = self.manifest.baseline.as_ref();
        let decisions = &self.manifest.decisions;
        let unused = saved::pair(
            decisions,
            &mut self.observations,
            &current,
            &self.file_coverage,
        );
        if unused > 0 && baseline.is_none() {
            self.warnings.push(format!(
                "not used: {} of {DECISIONS_FILE}, about what this scan does not find",
                counted(unused, "decision")
            ));
        }
        // A change cannot excuse itself: what may have come with it hides only what was hidden.
        let may_come_with_change = |hidden_by| match (hidden_by, baseline.map(|it| &it.earlier)) {
            (HiddenBy::Comment | HiddenBy::Change, Some(_)) => true,
            (HiddenBy::Model, Some(Earlier::Report { models_changed, .. })) => *models_changed,
            _ => false,
        };
        let mut summary = Summary {
            fixed: comparison.fixed.len() as u32,
            compared_with: baseline.map(|it| it.name.clone()),
            ..Summary::default()
        };
        let (mut findings, mut suppressed, mut renamed) = (Vec::new(), Vec::new(), Vec::new());
        let mut unlisted = Vec::new();
        let pairs = current.iter().zip(&comparison.former);
        for (
            Observation {
                mut finding,
                hidden,
            },
            (now, old),
        ) in self.observations.into_iter().zip(pairs)
        {
            let moved = old.filter(|old| old.id != now.id && !compare::is_at_sink_of(now, old));
            renamed.extend(moved.map(|old| (old.id.clone(), now.id.clone())));
            let was_hidden = old.is_some_and(|old| old.suppressed);
            finding.newly_suppressed = hidden.is_some_and(may_come_with_change) && !was_hidden;
            if finding.newly_suppressed {
                findings.push(finding);
            } else if hidden.is_some() {
                suppressed.push(now.clone());
            } else if old.is_none_or(|old| compare::is_worse(now, old)) {
                findings.push(finding);
            } else {
                summary.unchanged += 1;
                finding.change = Change::Unchanged;
                match baseline {
                    Some(_) => unlisted.push(finding),
                    None => findings.push(finding),
                }
            }
        }
        findings.sort_by_cached_key(rank);

        summary.total = findings.len() as u32;
        summary.suppressed = suppressed.len() as u32;
        for finding in &findings {
            *summary.by_severity.entry(finding.severity).or_default() += 1;
            summary.new += u32::from(finding.change == Change::New);
        }
        let outcome = match (findings.is_empty(), self.coverage.gaps.is_empty()) {
            (false, _) => Outcome::Findings,
            (true, false) => Outcome::Incomplete,
            (true, true) => Outcome::Clean,
        };
        Conclusion {
            report: Report {
                outcome,
                summary,
                coverage: self.coverage,
                warnings: self.warnings,
                fixed: comparison.fixed,
                suppressed,
                fail_on: self.manifest.fail_on.unwrap_or_default(),
            },
            findings,
            unlisted,
            baseline: current.iter().chain(comparison.unseen).cloned().collect(),
            renamed,
            routes,
        }
    }
}

fn hide_by_configuration(manifest: &Manifest, observations: &mut [Observation]) {
    let baseline = manifest.baseline.as_ref();
    let excluded: HashSet<_> = baseline.iter().flat_map(|it| &it.newly_excluded).collect();
    for Observation { finding, hidden } in observations {
        if names(&manifest.disabled_rules, finding) {
            *hidden = Some(HiddenBy::DisabledRule);
        } else if excluded.contains(&finding.path)
            || baseline.is_some_and(|it| names(&it.newly_disabled, finding))
        {
            hidden.get_or_insert(HiddenBy::Change);
        }
    }
}

/// Whether `ids` has a finding's rule, or its advisory under any id. A lockfile can hold no comment.
fn names(ids: &[String], finding: &Finding) -> bool {
    let advisories = finding.dependency.iter();
    let mut advisories = advisories.flat_map(|it| it.aliases.iter().chain([&it.advisory_id]));
    ids.contains(&finding.rule_id) || advisories.any(|id| ids.contains(id))
}

fn bounded(mut warnings: Vec<String>) -> Vec<String> {
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.drain(MAX_WARNINGS - 1..).count();
        warnings.push(format!("{more} more warnings are not shown"));
    }
    let shorten = |warning: String| shortened(&warning, MAX_WARNING_CHARS);
    warnings.into_iter().map(shorten).collect()
}
