//! `poetry.lock`, formats 1 and 2.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::{Graph, Outcome, Reader, Wanted, newer};
use crate::files::Format;
use crate::{Ecosystem, syntax};

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<Package>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Metadata {
    lock_version: Option<String>,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: String,
    /// Format 1 has this, 2.1 has `groups`, and 2.0 may have neither.
    category: Option<String>,
    groups: Option<Vec<String>>,
    source: Option<Source>,
    #[serde(default)]
    dependencies: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Source {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(default)]
    url: String,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let lock: Lock = syntax::toml(file.text)?;
    if lock.package.is_empty() && lock.metadata.is_none() {
        return Err("it has no packages and no metadata".to_owned());
    }
    if let Some(version) = lock.metadata.and_then(|metadata| metadata.lock_version)
        && !matches!(version.split('.').next(), Some("1" | "2"))
    {
        return Err(newer(version));
    }
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for (index, package) in lock.package.iter().enumerate() {
        let wanted = match &package.source {
            Some(source) if source.kind == "directory" => Wanted::Local,
            _ => Wanted::Exact(package.version.clone()),
        };
        let line = file.line_at(package.name.span().start);
        file.add(package.name.get_ref(), wanted, line).source = match &package.source {
            Some(source) if source.kind == "legacy" => super::Source::of_registry(&source.url),
            Some(_) => super::Source::Private,
            None => super::Source::Public,
        };
        by_name
            .entry(Ecosystem::PyPi.canonical(package.name.get_ref()))
            .or_default()
            .push(index);
    }
    let find = |name: &String| {
        by_name
            .get(&Ecosystem::PyPi.canonical(name))
            .into_iter()
            .flatten()
            .copied()
    };
    let mut graph = Graph::default();
    let needs = lock
        .package
        .iter()
        .map(|it| it.dependencies.keys().flat_map(find).collect());
    graph.needs.extend(needs);
    if let Some((path, _)) = file.beside("pyproject.toml") {
        for wish in Reader::read(path, Format::Pyproject, file.texts).entries {
            graph
                .roots
                .extend(find(&wish.name).map(|index| (index, wish.development == Some(true))));
        }
    }
    file.follow(&graph);
    for (entry, package) in file.entries.iter_mut().zip(lock.package) {
        let groups = package
            .groups
            .or(package.category.map(|category| vec![category]));
        let stated = groups.map(|groups| groups.iter().all(|group| group != "main"));
        entry.development = stated.or(entry.development);
    }
    Ok(())
}
