//! Which packages are the project's own, by settings that git may ignore. Only their scopes leave
//! the files that say so.

use std::collections::BTreeSet;

use cap_std::fs::Dir;
use goosy_protocol::Kind;
use goosy_protocol::reading::{REGISTRY_SETTINGS, private_scopes};

use super::{Bundle, disk, inspect};

const MAX_BYTES: u64 = 1 << 20;

impl Bundle {
    /// Such a file counts even where git ignores it, as it does one with a token.
    pub(super) fn note_private_scopes(&mut self, root: &Dir) {
        if !self.manifest.kinds.contains(&Kind::Dependency) {
            return;
        }
        let mut scopes = BTreeSet::new();
        for folder in self.package_folders() {
            for name in REGISTRY_SETTINGS {
                let path = folder.join(name);
                let bytes = disk::read(root, &path, MAX_BYTES).ok();
                if let Some((path, bytes)) = disk::rel_path(&path).zip(bytes) {
                    scopes.extend(private_scopes(&path, &inspect::decode(&bytes)));
                }
            }
        }
        self.manifest.private_scopes.extend(scopes);
    }
}
