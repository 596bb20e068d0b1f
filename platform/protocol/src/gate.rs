//! What fails a build.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Severity;

/// The least severity that fails a scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum FailOn {
    Severity(Severity),
    Never,
}

/// Whether a completed scan fails a build, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GateResult {
    pub fails: bool,
    /// A severity, or `never`.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub fail_on: FailOn,
    /// How many findings are at or above the gate, and are not dismissed.
    pub findings: u32,
    /// Whether gaps alone fail it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

impl GateResult {
    /// `has_gaps` counts only gaps that are not allowed.
    pub fn new(fail_on: FailOn, findings: u32, has_gaps: bool) -> Self {
        Self {
            fails: findings > 0 || has_gaps,
            fail_on,
            findings,
            incomplete: findings == 0 && has_gaps,
        }
    }
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        matches!(self, Self::Severity(least) if severity >= least)
    }
}

impl Default for FailOn {
    fn default() -> Self {
        Self::Severity(Severity::High)
    }
}

impl From<FailOn> for String {
    fn from(fail_on: FailOn) -> Self {
        fail_on.to_string()
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "never" => Ok(Self::Never),
            name => name
                .parse()
                .map(Self::Severity)
                .map_err(|error| format!("{error}, never")),
        }
    }
}

impl TryFrom<String> for FailOn {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for FailOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Severity(severity) => severity.fmt(f),
            Self::Never => f.pad("never"),
        }
    }
}
