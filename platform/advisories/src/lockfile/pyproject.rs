//! `pyproject.toml`: the lists of PEP 621 and PEP 735, and Poetry's tables. A script's inline
//! metadata (PEP 723) has the same forms.

use std::collections::BTreeMap;

use goosy_protocol::reading::INLINE_METADATA;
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
    build_system: BuildSystem,
    tool: Tool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BuildSystem {
    requires: List,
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
#[serde(default, rename_all = "kebab-case")]
struct Uv {
    dev_dependencies: List,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Script {
    dependencies: List,
    tool: Tool,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    add_all(file, syntax::toml(file.text)?);
    Ok(())
}

pub(super) fn read_script(file: &mut Reader<'_>) -> Outcome {
    let Script { dependencies, tool } = syntax::toml(&metadata_in(file.text)?)?;
    let project = Project {
        dependencies,
        ..Project::default()
    };
    add_all(
        file,
        Document {
            project,
            tool,
            ..Document::default()
        },
    );
    Ok(())
}

/// The TOML in a script's comments, with each byte where the script has it.
fn metadata_in(script: &str) -> Result<String, String> {
    let (mut toml, mut is_open) = (String::new(), false);
    for line in script.split_inclusive('\n') {
        match line.strip_prefix('#') {
            Some(rest) if is_open && rest.trim_end() == " ///" => return Ok(toml),
            Some(rest) if is_open => toml.extend([" ", rest]),
            None if is_open => break,
            _ => {
                is_open = line.trim_end() == INLINE_METADATA;
                toml.extend(line.bytes().map(|it| if it == b'\n' { '\n' } else { ' ' }));
            }
        }
    }
    Err("its inline metadata does not end with a line `# ///`".to_owned())
}

fn add_all(file: &mut Reader<'_>, document: Document) {
    let Document {
        project,
        dependency_groups,
        build_system: BuildSystem { mut requires },
        tool: Tool {
            poetry,
            uv,
            setuptools,
        },
    } = document;
    let listed_in = setuptools
        .as_ref()
        .and_then(|it| it.get("dynamic")?.get("dependencies")?.get("file"));
    for value in listed_in.into_iter().flat_map(|it| {
        it.as_array()
            .map_or(std::slice::from_ref(it), Vec::as_slice)
    }) {
        super::setuptools::include(file, value.as_str().unwrap_or_default());
    }
    // Each build takes the newest tool that is not pinned.
    requires.retain(|it| it.get_ref().as_str().is_some_and(|it| it.contains("==")));
    let for_development = dependency_groups
        .values()
        .chain([&uv.dev_dependencies, &requires]);
    let lists = project
        .optional_dependencies
        .values()
        .chain([&project.dependencies]);
    let lists = lists
        .map(|list| (list, false))
        .chain(for_development.map(|list| (list, true)));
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
            let spec = ["version", "git", "url"]
                .iter()
                .find_map(|it| value.get(it));
            let spec = spec.unwrap_or(value).as_str().unwrap_or_default();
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
}

fn add(
    file: &mut Reader<'_>,
    name: &str,
    wanted: Wanted,
    item: &Spanned<Value>,
    development: bool,
) {
    let span = item.span();
    file.add_direct(name, wanted, span.start, development);
    // A marker or another key could hold the same digits.
    if item.get_ref().is_str() {
        let end = file.text[span.clone()].find(';').unwrap_or(span.len());
        file.pin_within(span.start..span.start + end);
    }
}
