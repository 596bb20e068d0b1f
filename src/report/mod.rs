//! A finished scan, written for people and for programs. Nothing here does I/O.

pub(crate) mod advisory;
mod code;
mod disclosure;
mod extent;
mod gitlab;
pub(crate) mod history;
mod json;
mod markdown;
pub(crate) mod routes;
mod sarif;
pub(crate) mod style;
mod summary;
pub(crate) mod text;
pub(crate) mod triage;

use std::collections::BTreeMap;

use clap::ValueEnum;
use goosy_protocol::{ApiError, Estimate, Finding, Gap, RelPath, Rule, Scan, TriageRun};

pub(crate) use self::advisory::advisory;
pub(crate) use self::code::Code;
pub(crate) use self::disclosure::{Disclosure, Draft};
pub(crate) use self::extent::Extent;
pub(crate) use self::json::{failure, to_json};
use crate::bundle::Configuration;

/// A completed scan, with all that its report can show.
pub(crate) struct Report {
    pub(crate) scan: Scan,
    pub(crate) root: String,
    pub(crate) extent: Extent,
    pub(crate) configuration: Configuration,
    pub(crate) findings: Vec<Finding>,
    pub(crate) rules: Vec<Rule>,
    /// The masked text of the files that findings name. A withheld file is never here.
    pub(crate) code: BTreeMap<RelPath, Code>,
    /// Where a model was named.
    pub(crate) estimate: Option<Estimate>,
    /// Where it was asked. Its results are on the findings.
    pub(crate) triage: Option<TriageRun>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Markdown,
    Gitlab,
}

impl Format {
    pub(crate) fn shows_code(self) -> bool {
        matches!(self, Self::Text | Self::Markdown)
    }
}

impl Report {
    /// The whole report. Text comes with colours, for the writer to keep or strip.
    pub(crate) fn render(&self, format: Format) -> Result<String, ApiError> {
        match format {
            Format::Text => Ok(text::report(self)),
            Format::Markdown => Ok(markdown::report(self)),
            Format::Json => json::report(self),
            Format::Sarif => sarif::report(self),
            Format::Gitlab => gitlab::report(self),
        }
    }

    /// What was compared, looked at, left out and spent.
    fn facts(&self) -> Vec<String> {
        let spending = match (&self.triage, &self.estimate) {
            (Some(run), _) => triage::run_facts(run),
            (None, Some(estimate)) => [
                triage::estimate_facts(estimate),
                vec!["Dry run: nothing was spent".into()],
            ]
            .concat(),
            (None, None) => Vec::new(),
        };
        [summary::facts(&self.scan), spending].concat()
    }

    /// The findings that nobody has dismissed.
    fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|it| !it.status.is_dismissed())
    }

    fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.scan.coverage.iter().flat_map(|it| &it.gaps)
    }

    fn rule(&self, finding: &Finding) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == finding.rule_id)
    }
}

/// What a CI service groups and rates a finding by: its advisory, or else its rule.
fn check_name(finding: &Finding) -> &str {
    let dependency = finding.dependency.as_ref();
    dependency.map_or(&finding.rule_id, |it| &it.advisory_id)
}

/// The most particular thing that is said of a finding.
fn sentence(finding: &Finding) -> &str {
    if finding.message.is_empty() {
        &finding.title
    } else {
        &finding.message
    }
}
