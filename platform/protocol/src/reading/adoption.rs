//! Code that looks vendored or built by its name, and is the project's all the same: the project
//! imports, serves or starts it, or it is no tool's output.

use std::collections::BTreeSet;

use super::{Mention, conventions};
use crate::{Exclusion, RelPath};

/// A folder or file that is left out, and why.
pub type Group = (RelPath, Exclusion);

/// A name says that a file is not the project's. It is read for its secrets, and is analysed only
/// if that guess proves wrong.
#[derive(Clone)]
pub struct Doubt {
    pub group: Group,
    pub is_sure: bool,
}

/// One of a project's files, doubted or not.
pub struct Candidate<'a> {
    pub path: &'a RelPath,
    pub doubt: &'a mut Option<Doubt>,
    /// Whether it is JavaScript that a tool wrote, or too large to tell.
    pub is_generated: bool,
    pub mentions: &'a [Mention],
}

/// The names of the folders whose code a [`Mention`] could make the project's.
pub fn doubted_names<'a>(
    files: impl Iterator<Item = (&'a RelPath, &'a Option<Doubt>)>,
) -> BTreeSet<String> {
    let folders = files.filter_map(|(path, doubt)| open_folder(path, doubt));
    let folders = folders.map(|folder| folder.file_name().to_owned());
    folders.collect()
}

/// Clears the doubt of each file that is the project's.
pub fn adopt(files: &mut [Candidate<'_>]) {
    let (mut mentions, mut imported) = (BTreeSet::<&Mention>::new(), BTreeSet::new());
    loop {
        let mut served = BTreeSet::new();
        for file in files.iter() {
            let Some(folder) = open_folder(file.path, file.doubt) else {
                continue;
            };
            for mention in mentions.iter().filter(|it| it.names(folder, file.path)) {
                match mention.is_module() {
                    true => imported.insert(folder.clone()),
                    false => served.insert(file.path),
                };
            }
        }
        let count = mentions.len();
        for file in files.iter_mut() {
            if let Some(Doubt { group, is_sure }) = file.doubt {
                let is_own = group.0 == *file.path
                    || imported.contains(&group.0)
                    || served.contains(file.path);
                let is_tools = || conventions::of_file(file.path).is_some_and(|it| it.is_sure);
                if !is_own || *is_sure || file.is_generated || is_tools() {
                    continue;
                }
            }
            *file.doubt = None;
            mentions.extend(file.mentions);
        }
        if mentions.len() == count {
            return;
        }
    }
}

/// The folder that leaves the code at `path` out, unless it is surely a tool's.
fn open_folder<'a>(path: &RelPath, doubt: &'a Option<Doubt>) -> Option<&'a RelPath> {
    let doubt = doubt.as_ref().filter(|it| !it.is_sure)?;
    Some(&doubt.group.0).filter(|folder| *folder != path && conventions::is_code(path))
}
