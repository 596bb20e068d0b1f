//! The names of what a run may depend on.

use serde::{Deserialize, Serialize};

use crate::digest::digest;

/// A name for something that a run's outcome depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Key(#[serde(with = "postcard::fixint::le")] pub(crate) u64);

impl Key {
    /// Whether it is a cell's. A fact stays as it is throughout a solution.
    pub(crate) fn can_change(self) -> bool {
        self.0 & 1 == 1
    }

    /// Where a cell has what it has no room for. Only summarizing reads that.
    pub(crate) fn overflow(self) -> Self {
        Self(digest(&self) | 1)
    }
}
