//! `Pipfile.lock`, format 6, with any categories, and a `Pipfile` that has none.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Outcome, Reader, Source, Wanted, newer};
use crate::Ecosystem;
use crate::syntax::{self, Pairs, Text};

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    #[derive(Deserialize)]
    struct Header {
        _meta: serde_json::Value,
    }
    let Header { _meta: meta } = syntax::json(file.text)?;
    if let Some(version @ 7..) = meta["pipfile-spec"].as_u64() {
        return Err(newer(version));
    }
    let pipfile = file
        .beside("Pipfile")
        .and_then(|(_, text)| syntax::toml::<toml::Table>(text).ok());
    let direct = pipfile.map(|pipfile| {
        let tables = pipfile.values().filter_map(toml::Value::as_table);
        let names = tables.flat_map(toml::Table::keys);
        HashSet::<_>::from_iter(names.map(|name| Ecosystem::PyPi.canonical(name)))
    });
    let lock: Pairs<String, Pairs<Text<'_>, serde_json::Value>> = syntax::json(file.text)?;
    for (category, packages) in lock.0.iter().filter(|(category, _)| category != "_meta") {
        for (name, package) in &packages.0 {
            let spec = ["version", "git", "file"]
                .into_iter()
                .find_map(|key| package[key].as_str());
            let spec = spec.unwrap_or_default();
            let wanted = match spec.strip_prefix("==") {
                Some(version) => Wanted::Exact(version.trim_start_matches('=').to_owned()),
                None if package["path"].is_string() || spec.starts_with('.') => Wanted::Local,
                None => Wanted::Open(spec.to_owned()),
            };
            let entry = file.add(&name.value, wanted, file.line_of(name.raw));
            let sources = meta["sources"].as_array().into_iter().flatten();
            let index = sources.skip(1).find(|it| it["name"] == package["index"]);
            let address = index.and_then(|it| it["url"].as_str());
            if address.is_some_and(|it| Source::of_registry(it) != Source::Public) {
                entry.source = Source::Private;
            }
            entry.direct = direct
                .as_ref()
                .map(|it| it.contains(&Ecosystem::PyPi.canonical(&name.value)));
            entry.development = match &**category {
                "default" => Some(false),
                "develop" => Some(true),
                _ => None,
            };
        }
    }
    Ok(())
}

pub(super) fn read_manifest(file: &mut Reader<'_>) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    struct Pipfile {
        packages: BTreeMap<String, Spanned<Value>>,
        dev_packages: BTreeMap<String, Spanned<Value>>,
    }
    let pipfile: Pipfile = syntax::toml(file.text)?;
    for (packages, development) in [(pipfile.packages, false), (pipfile.dev_packages, true)] {
        for (name, item) in &packages {
            let value = item.get_ref();
            let spec = ["version", "git", "file"]
                .iter()
                .find_map(|it| value.get(it));
            let spec = spec.unwrap_or(value).as_str().unwrap_or_default();
            let wanted = match spec
                .strip_prefix("==")
                .filter(|it| !it.contains(['*', ',']))
            {
                _ if value.get("path").is_some() => Wanted::Local,
                Some(version) => Wanted::Exact(version.trim().to_owned()),
                None => Wanted::Open(spec.to_owned()),
            };
            let entry = file.add_direct(name, wanted, item.span().start, development);
            if value
                .get("index")
                .and_then(Value::as_str)
                .is_some_and(|it| it != "pypi")
            {
                entry.source = Source::Private;
            }
        }
    }
    Ok(())
}
