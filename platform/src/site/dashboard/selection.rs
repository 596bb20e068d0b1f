//! The findings that are selected in a list, and what is to be decided about them.

use goosy_protocol::Status;
use serde::Deserialize;

/// The others need a proof for each finding.
pub(super) const STATUSES: [Status; 4] = [
    Status::Triaged,
    Status::FalsePositive,
    Status::Suppressed,
    Status::New,
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Selection {
    /// The scan that the list showed, which a decision is held to.
    pub(super) scan: String,
    #[serde(rename = "finding")]
    pub(super) ids: Vec<String>,
    pub(super) status: Option<Status>,
    pub(super) reason: String,
}

impl Selection {
    /// Each status on offer, and whether it is the chosen one.
    pub(super) fn choices(&self) -> [(Status, bool); STATUSES.len()] {
        STATUSES.map(|status| (status, self.status == Some(status)))
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.ids.iter().any(|it| it == id)
    }
}
