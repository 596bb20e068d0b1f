//! A team's projects.

use serde::{Deserialize, Serialize};

/// A project, as the platform holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Project {
    pub name: String,
    /// What people call it, where its name is a hash.
    pub label: Option<String>,
    /// How many scans are kept of it.
    pub scans: u64,
    /// In RFC 3339. Null where retention has removed every scan.
    pub last_scan_at: Option<String>,
}

/// All the projects of the caller's team, by name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Projects {
    pub projects: Vec<Project>,
}
