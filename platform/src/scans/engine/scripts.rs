//! The engine tells a language by a file's name, so a script goes to it under an alias.

use std::collections::{BTreeMap, HashMap};

use goosy_engine::Analysis;
use goosy_protocol::reading::Script;
use goosy_protocol::{FileEntry, RelPath};

pub(crate) type Scripts = BTreeMap<RelPath, Script>;

pub(super) fn aliased(scripts: &Scripts, files: &[&FileEntry]) -> Vec<FileEntry> {
    let alias = |file: &&FileEntry| {
        let alias = scripts.get(&file.path).map(|it| it.alias(&file.path));
        FileEntry {
            path: alias.unwrap_or_else(|| file.path.clone()),
            ..(*file).clone()
        }
    };
    files.iter().map(alias).collect()
}

/// Puts the real paths back.
pub(super) fn restore(scripts: &Scripts, analysis: &mut Analysis) {
    let real = scripts.iter().map(|(path, it)| (it.alias(path), path));
    let real = HashMap::<_, _>::from_iter(real);
    let mut paths = Vec::from_iter(&mut analysis.analyzed);
    paths.extend(analysis.warnings.iter_mut().map(|it| &mut it.path));
    paths.extend(analysis.imports.iter_mut().map(|it| &mut it.0));
    for flaw in &mut analysis.flaws {
        paths.push(&mut flaw.path);
        paths.extend(flaw.trace.iter_mut().map(|step| &mut step.path));
        paths.extend(flaw.sink.as_mut().map(|sink| &mut sink.path));
    }
    for route in &mut analysis.routes {
        paths.push(&mut route.path);
        paths.extend(route.checks.iter_mut().map(|check| &mut check.path));
    }
    for path in paths {
        if let Some(real) = real.get(&*path) {
            path.clone_from(real);
        }
    }
    for gap in &mut analysis.gaps {
        if let Some(real) = RelPath::new(&*gap.path).ok().and_then(|it| real.get(&it)) {
            gap.path = real.to_string();
        }
    }
}
