//! `gradle.lockfile`, version catalogs, and the dependencies that a build script writes out.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use toml::{Spanned, Value};

use super::repository::{is_private_repository, organisation};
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

pub(super) fn read_build(file: &mut Reader<'_>) -> Outcome {
    let variables = variables(file);
    note_private_groups(file, &variables);
    for (written, at, development) in declarations(file.text) {
        let mut unset = None;
        let filled =
            regex!(r"\$\{?([\w.]*\w)\}?").replace_all(&written, |it: &regex::Captures<'_>| {
                let value = variables.get(it[1].rsplit('.').next().unwrap_or_default());
                if value.is_none() {
                    unset = Some(it[1].to_owned());
                }
                value.copied().flatten().unwrap_or(&it[0]).to_owned()
            });
        if filled.starts_with(':') {
            continue;
        }
        if let Some(name) = unset.filter(|_| !development) {
            file.problems.push(format!(
                "line {} uses {name}, which no build script or gradle.properties around it sets; state the version, or commit a lockfile",
                file.line_at(at)
            ));
        }
        add(file, &filled, at, development);
    }
    Ok(())
}

/// Each `GROUP:NAME:VERSION` as it is written, its offset, and whether only development needs it.
fn declarations(script: &str) -> Vec<(String, usize, bool)> {
    let configuration = regex!(
        r#"(?m)^[ \t]*(?:\w+\s*\{\s*)*(\w*(?i:implementation|api|compile|runtime|processor|kapt|ksp)\w*|classpath)(?: *\(\s*| +)"#
    );
    let item = regex!(
        r#"^(?:\w+\()?(?:["']([^"'\s]+:[^"'\s]+)["']|group\s*[:=]\s*["']([^"']+)["'],\s*name\s*[:=]\s*["']([^"']+)["'](?:,\s*version\s*[:=]\s*["']?([^"'\s,)]+))?)"#
    );
    let mut all = Vec::new();
    for found in configuration.captures_iter(script) {
        let development = found[1].contains("est") || &found[1] == "classpath";
        let mut at = found.get_match().end();
        // Groovy takes a list of them.
        while let Some(found) = item.captures(&script[at..]) {
            let parts = Vec::from_iter(found.iter().skip(1).flatten().map(|it| it.as_str()));
            all.push((parts.join(":"), at, development));
            match script[at + found.get_match().end()..].strip_prefix(',') {
                Some(rest) => at = script.len() - rest.trim_start().len(),
                None => break,
            }
        }
    }
    all
}

/// What the script and those in the folders around it set, the nearest last. One that is worked
/// out when the build runs has no value: like a range, it is unresolved.
fn variables<'a>(file: &Reader<'a>) -> HashMap<&'a str, Option<&'a str>> {
    const SCRIPTS: [&str; 3] = ["dependencies.gradle", "build.gradle", "build.gradle.kts"];
    let property = regex!(r"(?mR)^(\w+) *= *([\w.-]+) *$");
    let assigned = regex!(r#"(\w+)\s*=\s*(?:["']([\w.-]+)["']|[^=~\s])"#);
    let depth = file.path.as_str().matches('/').count();
    let mut found = Vec::new();
    for up in (0..=depth).rev().map(|steps| "../".repeat(steps)) {
        let text = |name| Some(file.beside(&format!("{up}{name}"))?.1);
        let properties = text("gradle.properties").into_iter();
        found.extend(properties.flat_map(|text| property.captures_iter(text)));
        let scripts = SCRIPTS.into_iter().filter_map(text);
        found.extend(scripts.flat_map(|text| assigned.captures_iter(text)));
    }
    found.extend(assigned.captures_iter(file.text));
    let mut variables = HashMap::new();
    for (name, value) in found.iter().filter_map(|it| Some((it.get(1)?, it.get(2)))) {
        // `version = version` only hands a value on.
        let known = variables.entry(name.as_str()).or_insert(None);
        *known = value.map(|it| it.as_str()).or(*known);
    }
    variables
}

/// A private repository holds the groups that it is said to include, and the project's own.
fn note_private_groups(file: &mut Reader<'_>, variables: &HashMap<&str, Option<&str>>) {
    let mentioned = regex!(
        r#"\bmaven\s*(?:\{[^{}]*?(?i:url)|\()[^"'\n]*["']([^"']+)|includeGroup(?:AndSubgroups)?[ (]+["']([\w.-]+)|\b(?:mavenCentral|google|gradlePluginPortal)\b\s*[({]"#
    );
    let mut is_private = false;
    for found in mentioned.captures_iter(file.text) {
        let group = match found.get(2) {
            Some(group) => Some(group.as_str().to_owned()),
            None => {
                is_private = (found.get(1)).is_some_and(|it| is_private_repository(it.as_str()));
                variables.get("group").and_then(|it| organisation((*it)?))
            }
        };
        file.private_groups.extend(group.filter(|_| is_private));
    }
}

/// `notation` is `GROUP:NAME:VERSION`.
fn add(file: &mut Reader<'_>, notation: &str, at: usize, development: bool) {
    let mut parts = notation.split([':', '@']);
    let [group, name, version] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let name = format!("{group}:{name}");
    if version.is_empty() && !development {
        file.problems.push(super::maven::managed_elsewhere(&name));
    }
    let wanted = match regex!(r"^([0-9][\w.-]*)(?:!!)?$").captures(version) {
        Some(exact) if !name.contains('$') => Wanted::Exact(exact[1].to_owned()),
        _ => Wanted::Open(version.to_owned()),
    };
    file.add_direct(&name, wanted, at, development);
}
