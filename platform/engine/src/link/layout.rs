//! Tells how a program differs from an earlier one of the same files, and gives the functions that
//! both have the same ids.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{File, FuncId, Program};
use crate::ir::Sym;

/// What is kept of a program whose functions are numbered in order.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    files: Vec<Outline>,
    imported: FxHashSet<Sym>,
}

#[derive(Serialize, Deserialize)]
struct Outline {
    hash: [u8; 32],
    /// Of each function.
    names: Vec<Sym>,
    exports: Vec<Sym>,
}

#[derive(Default)]
pub(crate) struct Edits {
    pub(crate) files: Vec<u32>,
    /// Those that these files have, and those that they had.
    pub(crate) functions: Vec<FuncId>,
    /// The names that some file has begun or ceased to export or import.
    pub(crate) names: Vec<Sym>,
}

impl Program<'_> {
    pub(crate) fn layout(&self) -> Layout {
        let outline = |file: &File<'_>| Outline {
            hash: file.hash,
            names: names(file),
            exports: file.module.exports.clone(),
        };
        Layout {
            files: self.files.iter().map(outline).collect(),
            imported: self.imported.clone(),
        }
    }

    /// How many files are not as they were.
    pub(crate) fn distance(&self, earlier: &Layout) -> usize {
        let pairs = self.files.iter().zip(&earlier.files);
        pairs.filter(|(now, then)| now.hash != then.hash).count()
    }

    /// Numbers the functions as they were. A new one gets an id past all of those.
    pub(crate) fn renumber(&mut self, earlier: &Layout) -> Edits {
        let mut edits = Edits::default();
        edits
            .names
            .extend(self.imported.symmetric_difference(&earlier.imported));
        let mut ids = 0..;
        let mut count: u32 = earlier
            .files
            .iter()
            .map(|file| file.names.len() as u32)
            .sum();
        for ((file, then), index) in self.files.iter_mut().zip(&earlier.files).zip(0..) {
            let old: Vec<_> = ids.by_ref().take(then.names.len()).map(FuncId).collect();
            if file.hash == then.hash {
                (file.top_level, file.ids) = (old[0], old);
                continue;
            }
            let mut by_name: FxHashMap<_, _> = then.names.iter().zip(old.clone()).collect();
            let mut fresh = || {
                count += 1;
                FuncId(count - 1)
            };
            let id = |name| by_name.remove(name).unwrap_or_else(&mut fresh);
            file.ids = names(file).iter().map(id).collect();
            file.top_level = file.ids[0];
            edits.files.push(index);
            edits.functions.extend(old.iter().chain(&file.ids));
            let [before, after] = [&then.exports, &file.module.exports].map(FxHashSet::from_iter);
            edits
                .names
                .extend(before.symmetric_difference(&after).copied());
        }
        self.index_functions(count as usize);
        edits
    }
}

/// Names each function by those around it and by how many namesakes come before it there.
fn names(file: &File<'_>) -> Vec<Sym> {
    let (mut names, mut counts) = (Vec::<Sym>::new(), FxHashMap::default());
    for function in &file.module.functions {
        let outer = (function.owner.or(function.parent)).and_then(|it| names.get(it as usize));
        let name = outer
            .unwrap_or(&Sym::ANY)
            .and(Sym::of(&function.name).0)
            .and(function.kind as u64);
        let count: &mut u64 = counts.entry(name).or_default();
        *count += 1;
        names.push(name.and(*count));
    }
    names
}
