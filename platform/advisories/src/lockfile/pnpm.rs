//! `pnpm-lock.yaml`, formats 5, 6 and 9.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::package_json::{is_local, split};
use super::{Graph, Outcome, Reader, Source, Wanted, newer};
use crate::syntax::{self, Pairs};

const NEWEST: u32 = 9;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lock {
    lockfile_version: String,
    importers: Pairs<String, Node>,
    /// Before format 9, a lone project's own lists stand here.
    dependencies: Pairs<String, Value>,
    optional_dependencies: Pairs<String, Value>,
    dev_dependencies: Pairs<String, Value>,
    packages: Pairs<Spanned<String>, Option<Node>>,
    /// From format 9, what each package needs stands here.
    snapshots: Pairs<String, Option<Node>>,
}

/// A project or a package.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    name: Option<String>,
    version: Option<String>,
    dependencies: Pairs<String, Value>,
    optional_dependencies: Pairs<String, Value>,
    dev_dependencies: Pairs<String, Value>,
}

/// A file has a document for the package manager's own packages too, where it manages those.
pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let (mut graph, mut by_key) = (Graph::default(), HashMap::new());
    for lock in syntax::yaml_documents::<Lock>(file.text)? {
        let major = lock
            .lockfile_version
            .split('.')
            .next()
            .and_then(|it| it.parse().ok());
        let major: u32 = major.ok_or("it has no lockfileVersion")?;
        if major > NEWEST {
            return Err(newer(lock.lockfile_version));
        }
        for (key, node) in &lock.packages.0 {
            let (name, wanted) = package(&key.value, node.as_ref(), major);
            by_key.insert(bare(&key.value).to_owned(), file.entries.len());
            let place = split(bare(&key.value)).map_or(&*key.value, |(_, place)| place);
            let is_own =
                place.starts_with("github.com/") || Source::of_npm(place) == Source::Private;
            let entry = file.add(name, wanted, key.referenced.line() as u32);
            if is_own {
                entry.source = Source::Private;
            }
        }
        graph.needs.resize(file.entries.len(), Vec::new());
        let joint = if major < 6 { '/' } else { '@' };
        let find = |name: &str, target: &str| {
            let keys =
                [&*format!("{name}{joint}{target}"), target].map(|key| by_key.get(bare(key)));
            keys.into_iter().flatten().next().copied()
        };
        let packages = lock.packages.0.iter().map(|(key, node)| (&key.value, node));
        for (key, node) in packages.chain(lock.snapshots.0.iter().map(|(key, node)| (key, node))) {
            if let Some((index, node)) = by_key.get(bare(key)).zip(node.as_ref()) {
                let needs = node
                    .needs()
                    .filter_map(|(name, target, _)| find(name, target));
                graph.needs[*index].extend(needs);
            }
        }
        let lone = Node {
            dependencies: lock.dependencies,
            optional_dependencies: lock.optional_dependencies,
            dev_dependencies: lock.dev_dependencies,
            ..Node::default()
        };
        for (path, project) in lock.importers.0.iter().chain([&(String::new(), lone)]) {
            file.member(path);
            for (name, target, development) in project.needs() {
                match find(name, target) {
                    Some(index) => graph.roots.push((index, development)),
                    None if is_local(target) => drop(file.add(name, Wanted::Local, 1)),
                    None => {}
                }
            }
        }
    }
    file.follow(&graph);
    Ok(())
}

fn package<'a>(key: &'a str, node: Option<&'a Node>, major: u32) -> (&'a str, Wanted) {
    let key = bare(key);
    // Format 5 has `REGISTRY/NAME/VERSION_PEERS`, with nothing for the usual registry.
    let old = regex!(r"^(?:[^/@]+/)??((?:@[^/]+/)?[^/]+)/([0-9]+\.[^/_]+)(?:_.*)?$");
    let old = old
        .captures(key)
        .filter(|_| major < 6)
        .map(|it| it.extract().1.into());
    let (name, rest) = old.or(split(key)).unwrap_or((key, key));
    let name = node.and_then(|it| it.name.as_deref()).unwrap_or(name);
    let in_key = Some(rest).filter(|rest| regex!(r"^[0-9]+\.[0-9]+\.[0-9]").is_match(rest));
    let wanted = match node.and_then(|it| it.version.as_deref()).or(in_key) {
        _ if is_local(key) || is_local(rest) => Wanted::Local,
        Some(version) => Wanted::Exact(version.to_owned()),
        None => Wanted::Open(rest.to_owned()),
    };
    (name, wanted)
}

/// A key without its leading slash, and without the peers and patches in brackets.
fn bare(key: &str) -> &str {
    let key = key.trim_start_matches('/');
    key.split('(').next().unwrap_or(key)
}

impl Node {
    /// Each name with what it resolved to, and whether it is for development.
    fn needs(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let lists = [
            &self.dependencies,
            &self.optional_dependencies,
            &self.dev_dependencies,
        ];
        lists
            .into_iter()
            .zip([false, false, true])
            .flat_map(|(list, dev)| {
                list.0.iter().filter_map(move |(name, target)| {
                    Some((
                        &**name,
                        target.get("version").unwrap_or(target).as_str()?,
                        dev,
                    ))
                })
            })
    }
}
