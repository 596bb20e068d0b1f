//! What code finds by name at run time: templates, included scripts and properties.

use goosy_protocol::RelPath;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Program;
use super::namespace::shared_prefix;
use crate::SourceFile;
use crate::files::{Language, is_test_or_example};
use crate::ir::{Module, Sym};

#[derive(Default)]
pub(super) struct Resources<'a> {
    /// Templates and PHP scripts, by their names up to the first dot.
    by_stem: FxHashMap<&'a str, Vec<u32>>,
    properties: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Resources<'a> {
    pub(super) fn new(context: &[&'a SourceFile]) -> Self {
        let is_live =
            |path: &RelPath| path.extension() == Some("properties") && !is_test_or_example(path);
        let files = context.iter().filter(|file| is_live(&file.path));
        let mut properties = FxHashMap::<_, Vec<_>>::default();
        for (key, value) in files.flat_map(|file| properties_in(&file.text)) {
            properties.entry(key).or_default().push(value);
        }
        // A value that is filled in at run time, or goes on in the next line, may be anything.
        let is_constant = |value: &&str| {
            let is_filled_in =
                value.contains("${") || value.starts_with('@') && value.ends_with('@');
            !is_filled_in && !value.ends_with('\\')
        };
        properties.retain(|_, values| values.iter().all(is_constant));
        Self {
            properties,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, source: &'a SourceFile, module: &Module, file: u32) {
        if module.is_template || module.language == Language::Php {
            self.by_stem
                .entry(stem(source.path.file_name()))
                .or_default()
                .push(file);
        }
    }
}

impl<'a> Program<'a> {
    /// The values that the workspace's property files give a key, apart from those of its tests.
    pub(crate) fn property(&self, key: &str) -> &[&'a str] {
        self.resources
            .properties
            .get(key)
            .map_or(&[], Vec::as_slice)
    }

    /// The names by which templates and scripts are sought, each with the files that have it.
    pub(super) fn stems(&self) -> impl Iterator<Item = (Sym, &[u32])> {
        let stems = self.resources.by_stem.iter();
        stems.map(|(stem, files)| (Sym::of(stem), &files[..]))
    }

    /// The stems that [`Self::files_named`] looks under for a name.
    pub(crate) fn stems_of(name: &str) -> [Sym; 2] {
        let last = name.rsplit('/').next().unwrap_or(name);
        [last, last.rsplit('.').next().unwrap_or(last)].map(|it| Sym::of(stem(it)))
    }

    /// The files that a name such as `users/show`, `users.show` or `../lib/db.php` means.
    pub(crate) fn files_named(&self, from: u32, name: &str) -> SmallVec<[u32; 2]> {
        let name = name
            .rsplit("./")
            .next()
            .unwrap_or(name)
            .trim_start_matches('/');
        // A Rails controller looks first in the folder of its own name.
        let controller = self.files[from as usize]
            .path
            .file_name()
            .strip_suffix("_controller.rb");
        let is_own_view = |&file: &u32| {
            let folder = self.files[file as usize].path.as_str().rsplit('/').nth(1);
            controller.is_some() && folder == controller
        };
        let find = |name: &str| {
            let (folders, last) = name.rsplit_once('/').unwrap_or(("", name));
            let fits = |&file: &u32| {
                let path = self.files[file as usize].path;
                let folder = path
                    .as_str()
                    .strip_suffix(path.file_name())
                    .unwrap_or_default();
                path.file_name()
                    .trim_start_matches('_')
                    .starts_with(last.trim_start_matches('_'))
                    && (folders.is_empty()
                        || format!("/{folder}").ends_with(&format!("/{folders}/")))
            };
            let mut named: Vec<_> = self
                .resources
                .by_stem
                .get(stem(last))
                .into_iter()
                .flatten()
                .copied()
                .filter(fits)
                .collect();
            // With no view of its own, it is not known which of the others it inherits.
            if folders.is_empty() && controller.is_some() && named.len() > 1 {
                named.retain(is_own_view);
            }
            self.nearest(from, &named)
        };
        Some(find(name))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| find(&name.replace('.', "/")))
    }

    /// Those of `files`, which are in order, that share the most folders with `from`.
    pub(crate) fn nearest(&self, from: u32, files: &[u32]) -> SmallVec<[u32; 2]> {
        if files.len() <= 1 {
            return files.into();
        }
        let closeness = |&file: &u32| {
            shared_prefix(
                self.files[file as usize].path.as_str(),
                self.files[from as usize].path.as_str(),
            )
        };
        // In the order of paths, closeness only falls with the distance from `from`.
        let (before, after) = files.split_at(files.partition_point(|&file| file < from));
        let best = before
            .last()
            .into_iter()
            .chain(after.first())
            .map(closeness)
            .max();
        let start = before.partition_point(|file| Some(closeness(file)) < best);
        let end = after.partition_point(|file| Some(closeness(file)) == best);
        files[start..before.len() + end].into()
    }
}

/// The keys and values of a `.properties` file.
fn properties_in(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut continues = false;
    text.lines().map(str::trim).filter_map(move |line| {
        let is_comment = !continues && line.starts_with(['#', '!']);
        if is_comment || std::mem::replace(&mut continues, line.ends_with('\\')) {
            return None;
        }
        let (key, rest) = line.split_at(line.find(['=', ':', ' ', '\t'])?);
        let rest = rest.trim_start();
        Some((
            key,
            rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start(),
        ))
    })
}

/// A partial's name starts with `_`, which those who render it leave out.
fn stem(name: &str) -> &str {
    name.split('.')
        .next()
        .unwrap_or(name)
        .trim_start_matches('_')
}
