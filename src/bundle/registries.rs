//! Which of npm's scopes are the project's own. Only their names leave the files that say so.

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
                let bytes = disk::read(root, &folder.join(name), MAX_BYTES).unwrap_or_default();
                scopes.extend(private_scopes(name, &inspect::decode(&bytes)));
            }
        }
        self.manifest.private_scopes = scopes.into_iter().collect();
    }
}
