//! Where a file's bytes are: on the disk, or among git's objects.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::disk::{Descent, Stamp};
use super::objects::Objects;

#[derive(Clone)]
pub(super) enum Origin {
    Disk {
        /// Below the root, as the file system spells it.
        path: PathBuf,
        stamp: Stamp,
    },
    Blob {
        objects: Arc<Objects>,
        id: String,
        size: u64,
    },
}

/// What changes whenever a file's content does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Version {
    Stamp(Stamp),
    Blob(String),
}

impl Origin {
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Disk { stamp, .. } => stamp.size,
            Self::Blob { size, .. } => *size,
        }
    }

    pub(super) fn version(&self) -> Version {
        match self {
            Self::Disk { stamp, .. } => Version::Stamp(*stamp),
            Self::Blob { id, .. } => Version::Blob(id.clone()),
        }
    }

    /// Whether any change after `time` is sure to give another version.
    pub(super) fn is_settled(&self, time: SystemTime) -> bool {
        match self {
            Self::Disk { stamp, .. } => stamp.is_settled(time),
            Self::Blob { .. } => true,
        }
    }

    /// At most `limit` bytes.
    pub(super) fn read<'a>(&'a self, from: &mut Descent<'a>, limit: u64) -> io::Result<Vec<u8>> {
        match self {
            Self::Disk { path, .. } => from.read(path, limit),
            Self::Blob { objects, id, .. } => objects.read(id, limit),
        }
    }
}
