//! `gradle.lockfile`, version catalogs, and the dependencies that a build script writes out.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Outcome, Reader, Wanted};
use crate::syntax;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Catalog {
    versions: BTreeMap<String, Value>,
    libraries: BTreeMap<String, Spanned<Value>>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    for line in file.lines().map(str::trim_start) {
        if line.starts_with('#') || line.starts_with("empty=") {
            continue;
        }
        let parts = regex!(r"^([\w.-]+:[\w.-]+):([^=\s]+)\s*=?(.*)$").captures(line);
        let Some((_, [name, version, uses])) = parts.map(|parts| parts.extract()) else {
            file.stray(line);
            continue;
        };
        let is_test = |configuration| regex!(r"^\s*test|Test").is_match(configuration);
        let entry = file.add(name, Wanted::Exact(version.to_owned()), file.line_of(line));
        entry.development = (!uses.is_empty()).then(|| uses.split(',').all(is_test));
    }
    Ok(())
}

pub(super) fn read_catalog(file: &mut Reader<'_>) -> Outcome {
    let catalog: Catalog = syntax::toml(file.text)?;
    for library in catalog.libraries.values() {
        let (value, at) = (library.get_ref(), library.span().start);
        let text = |key| value.get(key).and_then(Value::as_str);
        let module = value.as_str().or(text("module")).map(str::to_owned);
        let module = module.or_else(|| Some(format!("{}:{}", text("group")?, text("name")?)));
        let version = value.get("version").and_then(|it| match it.get("ref") {
            Some(name) => catalog.versions.get(name.as_str()?),
            None => Some(it),
        });
        let version = version.and_then(|it| {
            let rich = ["prefer", "strictly", "require"].map(|key| it.get(key));
            rich.into_iter().flatten().next().unwrap_or(it).as_str()
        });
        match module {
            Some(module) => add(
                file,
                &format!("{module}:{}", version.unwrap_or_default()),
                at,
                false,
            ),
            None => file.stray(&file.text[at..]),
        }
    }
    Ok(())
}

/// Variables are those that the script sets to a plain string, and those of `gradle.properties`.
pub(super) fn read_build(file: &mut Reader<'_>) -> Outcome {
    let assigned = regex!(r#"(\w+)\s*=\s*["']([\w.-]+)["']"#).captures_iter(file.text);
    let properties = ["../gradle.properties", "gradle.properties"].map(|it| file.beside(it));
    let properties = properties
        .into_iter()
        .flatten()
        .flat_map(|(_, text)| regex!(r"(?mR)^(\w+) *= *([\w.-]+) *$").captures_iter(text));
    let variables =
        HashMap::<_, _>::from_iter(properties.chain(assigned).map(|it| it.extract().1.into()));
    let declared = regex!(
        r#"(?m)^[ \t]*(?:dependencies\s*\{\s*)?(\w*(?i:implementation|api|compile|runtime|processor|kapt|ksp)\w*)[ (]+(?:\w+\()?(?:["']([^"'\s]+:[^"'\s]+)["']|group\s*[:=]\s*["']([^"']+)["'],\s*name\s*[:=]\s*["']([^"']+)["'](?:,\s*version\s*[:=]\s*["']?([^"'\s,)]+))?)"#
    );
    for found in declared.captures_iter(file.text) {
        let parts = Vec::from_iter(found.iter().skip(2).flatten().map(|it| it.as_str()));
        let written = parts.join(":");
        let filled =
            regex!(r"\$\{?([\w.]*\w)\}?").replace_all(&written, |it: &regex::Captures<'_>| {
                let value: Option<&&str> =
                    variables.get(it[1].rsplit('.').next().unwrap_or_default());
                value.map_or(it[0].to_owned(), |value| (*value).to_owned())
            });
        if !filled.starts_with(':') {
            add(
                file,
                &filled,
                found.get(1).map_or(0, |it| it.start()),
                found[1].contains("est"),
            );
        }
    }
    Ok(())
}

/// `notation` is `GROUP:NAME:VERSION`.
fn add(file: &mut Reader<'_>, notation: &str, at: usize, development: bool) {
    let mut parts = notation.split([':', '@']);
    let [group, name, version] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let name = format!("{group}:{name}");
    if (version.is_empty() || version.contains('$')) && !development {
        file.problems.push(super::maven::managed_elsewhere(&name));
    }
    let wanted = match regex!(r"^([0-9][\w.-]*)(?:!!)?$").captures(version) {
        Some(exact) if !name.contains('$') => Wanted::Exact(exact[1].to_owned()),
        _ => Wanted::Open(version.to_owned()),
    };
    file.add_direct(&name, wanted, at, development);
}
