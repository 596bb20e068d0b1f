//! `pyproject.toml`: the lists of PEP 621 and PEP 735, and Poetry's tables.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::requirements::requirement;
use super::{Outcome, Reader, Source, Wanted};
use crate::{Ecosystem, syntax};

type List = Vec<Spanned<Value>>;
type Table = BTreeMap<String, Spanned<Value>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Document {
    project: Project,
    dependency_groups: BTreeMap<String, List>,
    tool: Tool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    dependencies: List,
    optional_dependencies: BTreeMap<String, List>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    poetry: Poetry,
    uv: Uv,
    setuptools: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Uv {
    /// The packages that come from a named index, a repository or a path.
    sources: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Poetry {
    dependencies: Table,
    dev_dependencies: Table,
    group: BTreeMap<String, Poetry>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let Document {
        project,
        dependency_groups,
        tool: Tool {
            poetry,
            uv,
            setuptools,
        },
    } = syntax::toml(file.text)?;
    let listed_in = setuptools
        .as_ref()
        .and_then(|it| it.get("dynamic")?.get("dependencies")?.get("file"));
    for value in listed_in.into_iter().flat_map(|it| {
        it.as_array()
            .map_or(std::slice::from_ref(it), Vec::as_slice)
    }) {
        super::setuptools::include(file, value.as_str().unwrap_or_default());
    }
    let lists = project
        .optional_dependencies
        .values()
        .chain([&project.dependencies]);
    let lists = lists
        .map(|list| (list, false))
        .chain(dependency_groups.values().map(|list| (list, true)));
    for (list, development) in lists {
        // What is no string takes in another group.
        for (item, text) in list
            .iter()
            .filter_map(|item| Some((item, item.get_ref().as_str()?)))
        {
            match requirement(text) {
                Some((name, wanted)) => add(file, name, wanted, item, development),
                None => file.stray(&file.text[item.span()]),
            }
        }
    }
    let mut private = Vec::from_iter(uv.sources.keys());
    let groups = poetry
        .group
        .iter()
        .map(|(name, group)| (&group.dependencies, name != "main"));
    for (table, development) in groups.chain([
        (&poetry.dependencies, false),
        (&poetry.dev_dependencies, true),
    ]) {
        for (name, item) in table.iter().filter(|(name, _)| *name != "python") {
            let value = item.get_ref();
            let spec = value.get("version").or(value.get("git")).unwrap_or(value);
            let spec = spec.as_str().unwrap_or_default();
            let wanted = match regex!(r"^=*\s*([0-9][0-9A-Za-z.!+]*)$").captures(spec) {
                _ if value.get("path").is_some() => Wanted::Local,
                Some(exact) => Wanted::Exact(exact[1].to_owned()),
                None => Wanted::Open(spec.to_owned()),
            };
            add(file, name, wanted, item, development);
            let index = value.get("source").and_then(Value::as_str);
            if index.is_some_and(|it| !it.eq_ignore_ascii_case("pypi")) {
                private.push(name);
            }
        }
    }
    let key = |name: &str| Ecosystem::PyPi.canonical(name);
    let private = Vec::from_iter(private.into_iter().map(|it| key(it)));
    for entry in (file.entries.iter_mut()).filter(|it| private.contains(&key(&it.name))) {
        entry.source = Source::Private;
    }
    Ok(())
}

fn add(
    file: &mut Reader<'_>,
    name: &str,
    wanted: Wanted,
    item: &Spanned<Value>,
    development: bool,
) {
    let span = item.span();
    let entry = file.add(name, wanted, file.line_at(span.start));
    (entry.direct, entry.development) = (Some(true), Some(development));
    // A marker or another key could hold the same digits.
    if item.get_ref().is_str() {
        let end = file.text[span.clone()].find(';').unwrap_or(span.len());
        file.pin_within(span.start..span.start + end);
    }
}
