//! Vulnerable packages, and the advisories that tell of them.

use serde::{Deserialize, Serialize};

use crate::{ModelNote, RelPath, Severity};

/// What a finding of the kind `dependency` adds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Dependency {
    /// As OSV names it, such as `npm` or `PyPI`.
    pub ecosystem: String,
    pub package: String,
    pub version: String,
    pub advisory_id: String,
    pub aliases: Vec<String>,
    /// The end of the advisory's range that holds `version`. Null where it states none.
    pub fixed_version: Option<String>,
    /// Null where the files do not say.
    pub direct: Option<bool>,
    pub development_only: Option<bool>,
    /// Null where no code of the package's language was analysed.
    pub imported: Option<bool>,
    #[serde(flatten)]
    pub rating: Rating,
}

/// Where a severity comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rating {
    pub severity_basis: RatingBasis,
    /// With one decimal, such as `7.5`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cvss_score: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cvss_vector: Option<String>,
}

impl Rating {
    /// The ground for a severity, in a few words.
    pub fn ground(&self) -> String {
        match (self.severity_basis, &self.cvss_score) {
            (RatingBasis::Cvss, Some(score)) => format!("CVSS {score}"),
            (RatingBasis::Unknown, _) => "severity unknown, counted as medium".to_owned(),
            _ => "rated by its database".to_owned(),
        }
    }
}

/// What the check of dependencies looked at.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DependencyCoverage {
    /// How many lockfiles and manifests were read.
    pub files: u32,
    /// How many packages got a verdict.
    pub packages: u32,
    /// Where the advisories came from, with a local copy's age. Null where none was needed.
    pub source: Option<String>,
    /// How many got none because they are private, and the source is a public service.
    #[serde(default)]
    pub private: u32,
    pub unresolved_total: u32,
    /// The first 1,000.
    pub unresolved: Vec<Unresolved>,
}

/// A package without an exact version, which gets no verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Unresolved {
    pub package: String,
    /// The range, branch or address as it is written. Empty where any version will do.
    pub requirement: String,
    pub path: RelPath,
    pub line: u32,
}

/// The answer about one advisory's id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AdvisoryAnswer {
    pub found: bool,
    /// The id that was asked for.
    pub query: String,
    /// Where it was looked for.
    pub source: String,
    #[serde(flatten)]
    pub advisory: Option<Advisory>,
    /// Only where a model was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_note: Option<Box<ModelNote>>,
}

/// What an advisory and its aliases say. Its texts are their authors', and untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Advisory {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    pub details: String,
    pub severity: Severity,
    #[serde(flatten)]
    pub rating: Rating,
    pub cwe: Vec<u32>,
    pub affected: Vec<AffectedPackage>,
    pub published: Option<String>,
    /// When it was taken back, if it was.
    pub withdrawn: Option<String>,
    pub references: Vec<String>,
}

/// A package that an advisory names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AffectedPackage {
    pub ecosystem: String,
    pub package: String,
    /// Ranges such as `>=2.3.0, <2.3.2`, or single versions.
    pub versions: Vec<String>,
    pub fixed_versions: Vec<String>,
}

named_enum! {
    /// What a dependency's severity rests on.
    RatingBasis { Cvss = "cvss", Database = "database", Unknown = "unknown", }
}
