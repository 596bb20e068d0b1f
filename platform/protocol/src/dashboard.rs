//! The way into the dashboard for someone who holds a token.

use serde::{Deserialize, Serialize};

/// Where a link is to lead. A project that is not known leads to the list of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct LinkRequest {
    pub project: Option<String>,
    pub branch: Option<String>,
}

/// An address that lets one browser in, once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DashboardLink {
    pub url: String,
    /// In seconds.
    pub expires_in: u64,
}
