//! Whether a package is safe to add.

use serde::{Deserialize, Serialize};

use crate::Severity;

/// A package that is not installed yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct PackageQuery {
    /// As OSV names it, in any letter case.
    pub ecosystem: String,
    pub name: String,
    /// An exact one. The default is the latest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// What is known of a package.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PackageAnswer {
    pub verdict: PackageVerdict,
    /// The gravest first.
    pub reasons: Vec<String>,
    pub advisories: Vec<PackageAdvisory>,
    /// The version that was judged. Null where none was given, and the latest is not known.
    pub version: Option<String>,
    pub latest_version: Option<String>,
    /// RFC 3339.
    pub first_published: Option<String>,
}

/// An advisory that holds for the package. Its summary is its author's, and untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PackageAdvisory {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    pub severity: Severity,
    pub fixed_version: Option<String>,
}

named_enum! {
    /// What speaks against a package, the gravest first.
    PackageVerdict {
        Malicious = "malicious",
        NotFound = "not_found",
        Vulnerable = "vulnerable",
        Suspicious = "suspicious",
        /// Something could not be asked.
        Unknown = "unknown",
        Ok = "ok",
    }
}
