//! One step of a job.

use crate::config::tree::Node;

pub(super) struct Step<'n> {
    pub(super) node: &'n Node,
    pub(super) is_posix: bool,
    /// Whether a privileged run has fetched a pull request's files or artifacts by now.
    pub(super) has_strangers_files: bool,
}
