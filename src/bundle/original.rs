//! One file as it is on the disk now, beside the form in which a scan sends it.

use std::path::Path;

use goosy_protocol::reading::size_limit;
use goosy_protocol::{ApiError, ErrorCode, RelPath, Target};

use super::reported::Reported;
use super::{Bundle, BundleOptions, Workspace, disk, inspect};

/// Only `masked` may leave the machine.
pub(crate) struct Original {
    pub(crate) bytes: Vec<u8>,
    pub(crate) text: String,
    pub(crate) masked: String,
}

impl Original {
    /// Reads the file of a finding, which is stale if there is no longer such a text file.
    pub(crate) fn read(
        workspace: &Workspace,
        path: &RelPath,
        options: &BundleOptions,
    ) -> Result<Self, ApiError> {
        let max_bytes = options.limits.max_file_bytes;
        let stale = |why: String| {
            let root = workspace.root().display();
            let message = format!("{path} in {root} is not as it was scanned: {why}. Scan again.");
            ApiError::new(ErrorCode::StaleFinding, message)
        };
        let limit = size_limit(path, max_bytes).saturating_add(1);
        let bytes = disk::read(&workspace.handle()?, Path::new(path.as_str()), limit);
        let bytes = bytes.map_err(|error| stale(error.to_string()))?;
        let (_, masked) = inspect::bytes(path, &bytes, max_bytes, None);
        let masked = masked.ok_or_else(|| stale("it is too large, binary or withheld".into()))?;
        // Only the whole workspace says which of its values are secrets.
        let collect = |repo_config| {
            let options = BundleOptions {
                repo_config,
                ..options.clone()
            };
            Bundle::collect(workspace, Target::Path(path.clone()), &options)
        };
        let bundle = collect(options.repo_config).or_else(|_| collect(false))?;
        let masked = bundle.without_echoes(path, masked);
        Ok(Self {
            masked: Reported::load(workspace, &options.data_dir).mask(path, masked),
            text: inspect::decode(&bytes).into_owned(),
            bytes,
        })
    }
}
