//! The rules that the workspace defines in `.goosy/models`, for listing. A scan does not use this:
//! the engine reads those files, and says what is wrong with them.

use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use goosy_protocol::{OwnRule, Rule};
use serde::Deserialize;

use super::{Workspace, disk, inspect};

const FOLDER: [&str; 2] = [".goosy", "models"];
const MAX_BYTES: u64 = 2 << 20;
/// Of folders below [`FOLDER`].
const MAX_DEPTH: usize = 8;

#[derive(Deserialize)]
struct Model {
    language: String,
    #[serde(default)]
    rule: Vec<OwnRule>,
}

impl Workspace {
    /// Adds to `rules` those of the workspace's that are well formed and have ids of their own.
    pub(crate) fn add_own_rules(&self, rules: &mut Vec<Rule>) {
        let Ok(root) = self.handle() else { return };
        let (built_in, mut paths) = (rules.len(), Vec::new());
        let parent = root.open_dir_nofollow(FOLDER[0]);
        if let Ok(folder) = parent.and_then(|it| it.open_dir_nofollow(FOLDER[1])) {
            list(&folder, &PathBuf::from_iter(FOLDER), 0, &mut paths);
        }
        paths.sort();
        for model in paths.iter().filter_map(|path| read(&root, path)) {
            for own in model.rule.iter().filter(|it| it.mistake().is_none()) {
                let rule = own.describe(&model.language);
                match rules.iter().position(|it| it.id == rule.id) {
                    Some(at) if at >= built_in => rules[at].languages.extend(rule.languages),
                    Some(_) => {}
                    None => rules.push(rule),
                }
            }
        }
        for rule in &mut rules[built_in..] {
            rule.languages.sort();
            rule.languages.dedup();
        }
    }
}

fn list(folder: &Dir, at: &Path, depth: usize, paths: &mut Vec<PathBuf>) {
    for entry in folder.entries().into_iter().flatten().flatten() {
        let path = at.join(entry.file_name());
        match folder.open_dir_nofollow(entry.file_name()) {
            Ok(inner) if depth < MAX_DEPTH => list(&inner, &path, depth + 1, paths),
            _ => paths.push(path),
        }
    }
}

fn read(root: &Dir, path: &Path) -> Option<Model> {
    let name = disk::rel_path(path).filter(|it| it.is_model())?;
    let bytes = disk::read(root, path, MAX_BYTES).ok()?;
    toml::from_str(&goosy_secrets::redact(&name, &inspect::decode(&bytes)).text).ok()
}
