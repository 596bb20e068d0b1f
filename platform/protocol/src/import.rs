//! Other scanners' results, without the code that their reports quote.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Confidence, Gap, RelPath, Severity, TraceStep};

/// The results that come with a scan.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Imports {
    /// Every scanner that reported, even nothing. Only their earlier findings can be fixed.
    pub tools: Vec<String>,
    /// The files that a scanner looked at whole, where its report says. Only there are they fixed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scanned: BTreeMap<String, BTreeSet<RelPath>>,
    pub results: Vec<Imported>,
    /// Where a scanner failed, or its report does not fit the workspace.
    pub gaps: Vec<Gap>,
    pub warnings: Vec<String>,
}

impl Imports {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn extend(&mut self, other: Self) {
        self.tools.extend(other.tools);
        for (tool, files) in other.scanned {
            self.scanned.entry(tool).or_default().extend(files);
        }
        self.results.extend(other.results);
        self.gaps.extend(other.gaps);
        self.warnings.extend(other.warnings);
    }
}

/// One result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Imported {
    #[serde(flatten)]
    pub source: Source,
    /// Empty for a secret, which it might quote.
    pub message: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub cwe: Vec<u32>,
    /// Whether it reports a secret. Its code is then never shown or sent to a model.
    pub is_secret: bool,
    pub path: RelPath,
    pub line: u32,
    pub end_line: u32,
    /// 0 where the report has none.
    pub column: u32,
    pub end_column: u32,
    pub trace: Vec<TraceStep>,
}

impl Imported {
    /// Its own file, and those of its trace.
    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        let traced = self.trace.iter().map(|step| &step.path);
        traced.chain([&self.path])
    }
}

/// Who reported a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Source {
    /// The scanner's name in lower case, such as `semgrep`.
    #[serde(rename = "source")]
    pub tool: String,
    /// Its own name for the rule.
    #[serde(rename = "source_rule_id")]
    pub rule_id: String,
}
