//! `uv.lock`, format 1.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use toml::Spanned;

use super::{Graph, Outcome, Reader, Source, Wanted, newer};
use crate::syntax;

#[derive(Deserialize)]
struct Lock {
    version: u32,
    #[serde(default, alias = "distribution")]
    package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Package {
    name: Spanned<String>,
    version: Option<String>,
    source: toml::Value,
    #[serde(default)]
    dependencies: Vec<Need>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Vec<Need>>,
    #[serde(default)]
    dev_dependencies: BTreeMap<String, Vec<Need>>,
}

#[derive(Deserialize)]
struct Need {
    name: String,
    /// Given where the lock has more than one.
    version: Option<String>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let lock: Lock = syntax::toml(file.text)?;
    if lock.version > 1 {
        return Err(newer(lock.version));
    }
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for (index, package) in lock.package.iter().enumerate() {
        by_name
            .entry(package.name.get_ref())
            .or_default()
            .push(index);
    }
    let find = |need: &Need| {
        let fits =
            |index: &usize| need.version.is_none() || need.version == lock.package[*index].version;
        Vec::from_iter(
            by_name
                .get(&need.name)
                .into_iter()
                .flatten()
                .copied()
                .filter(fits),
        )
    };
    let mut graph = Graph::default();
    for package in &lock.package {
        let needs = package
            .optional_dependencies
            .values()
            .flatten()
            .chain(&package.dependencies);
        let needs = Vec::from_iter(needs.flat_map(find));
        let own = ["editable", "virtual", "directory"].map(|key| package.source.get(key)?.as_str());
        let wanted = match (own.into_iter().flatten().next(), &package.version) {
            (Some(folder), _) => {
                file.member(folder);
                graph
                    .roots
                    .extend(needs.iter().map(|index| (*index, false)));
                let development = package.dev_dependencies.values().flatten().flat_map(find);
                graph.roots.extend(development.map(|index| (index, true)));
                Wanted::Local
            }
            (None, Some(version)) => Wanted::Exact(version.clone()),
            (None, None) => Wanted::Open(String::new()),
        };
        graph.needs.push(needs);
        let line = file.line_at(package.name.span().start);
        let registry = package.source.get("registry").and_then(toml::Value::as_str);
        file.add(package.name.get_ref(), wanted, line).source =
            registry.map_or(Source::Private, Source::of_registry);
    }
    file.follow(&graph);
    Ok(())
}
