//! Paths within the workspace, as text. The workspace itself is the empty path.

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The nearest first.
pub(super) fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/')
        .map(|(end, _)| &path[..end])
        .chain([""])
}

pub(super) fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// `path` as seen from a folder that holds it, or is it.
pub(super) fn within<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder)?;
    match folder.is_empty() || rest.is_empty() {
        true => Some(rest),
        false => rest.strip_prefix('/'),
    }
}

/// The entry whose pattern suits `name` best, and what its `*` stands for. An exact pattern is best,
/// then the one with the most before its `*`, then the longest.
pub(super) fn best_match<'p, 'n, T>(
    entries: impl Iterator<Item = (&'p str, T)>,
    name: &'n str,
) -> Option<(T, &'n str)> {
    let matches = entries.filter_map(|(pattern, entry)| {
        let (head, star) = match pattern.split_once('*') {
            Some((head, tail)) => (head.len(), name.strip_prefix(head)?.strip_suffix(tail)?),
            None => (pattern == name).then_some((usize::MAX, ""))?,
        };
        Some(((head, pattern.len()), (entry, star)))
    });
    matches.max_by_key(|(rank, _)| *rank).map(|(_, best)| best)
}
