//! Reads a TOML file in which a workspace sets something for itself.

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::Dir;
use goosy_protocol::{ApiError, Exclusion, RelPath};
use serde::de::DeserializeOwned;

use super::listing::Listing;
use super::{disk, inspect, invalid};
use crate::untrusted;

const LINK: &str = "it is a symbolic link, and those are never followed";

#[derive(Clone, Copy)]
pub(super) struct SettingsFile {
    /// Below the workspace's root.
    pub(super) path: &'static str,
    pub(super) max_bytes: u64,
}

impl SettingsFile {
    /// Its text, if the workspace has the file.
    pub(super) fn on_disk(self, root: &Dir) -> Result<Option<String>, ApiError> {
        let path = Path::new(self.path);
        let is_link = |it: &Path| root.read_link_contents(it).is_ok();
        self.decode(match disk::read(root, path, self.max_bytes + 1) {
            Err(_) if is_link(path) => Err(io::Error::other(LINK)),
            // What is in a linked folder is no file of the workspace.
            Err(_) if path.parent().is_some_and(is_link) => Err(ErrorKind::NotFound.into()),
            read => read,
        })
    }

    /// Its text among the files of a commit, or of the index.
    pub(super) fn listed(self, listing: &Listing, root: &Dir) -> Result<Option<String>, ApiError> {
        let path = RelPath::new(self.path).ok();
        self.decode(match path.and_then(|path| listing.files.get(&path)) {
            Some(Ok(origin)) => origin.read(&mut disk::Descent::new(root), self.max_bytes + 1),
            Some(Err(Exclusion::Symlink)) => Err(io::Error::other(LINK)),
            _ => Err(ErrorKind::NotFound.into()),
        })
    }

    /// A missing file reads as the default.
    pub(super) fn parse<T: DeserializeOwned + Default>(
        self,
        text: Option<&str>,
    ) -> Result<T, ApiError> {
        let Some(text) = text else {
            return Ok(T::default());
        };
        toml::from_str(text).map_err(|error| {
            self.refusal(&untrusted::toml_mistake(
                text,
                error.span(),
                error.message(),
            ))
        })
    }

    pub(super) fn refusal(self, why: &str) -> ApiError {
        // The parser quotes values, and someone may have put a token here.
        let masked = RelPath::new(self.path).map(|path| goosy_secrets::redact(&path, why).text);
        let (path, why) = (self.path, masked.unwrap_or_default());
        invalid(format!(
            "cannot use {path}: {why}. Correct it, or scan with --no-repo-config"
        ))
    }

    fn decode(self, read: io::Result<Vec<u8>>) -> Result<Option<String>, ApiError> {
        match read {
            Ok(bytes) if bytes.len() as u64 > self.max_bytes => {
                Err(self.refusal(&format!("it is larger than {} bytes", self.max_bytes)))
            }
            Ok(bytes) => Ok(Some(inspect::decode(&bytes).to_string())),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(self.refusal(&error.to_string())),
        }
    }
}
