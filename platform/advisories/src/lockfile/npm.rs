//! `package-lock.json` and `npm-shrinkwrap.json`, formats 1 to 4.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::package_json::{Manifest, interpret};
use super::{Outcome, Reader, Source, Wanted, newer};
use crate::syntax::{self, Pairs, Text};

const MODULES: &str = "node_modules/";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    lockfile_version: Option<u32>,
    packages: Option<IgnoredAny>,
    dependencies: Option<IgnoredAny>,
}

/// Later formats list each folder of the installed tree.
#[derive(Deserialize)]
struct Flat<'a> {
    #[serde(borrow)]
    packages: Pairs<Text<'a>, Folder>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Folder {
    name: Option<String>,
    version: Option<String>,
    resolved: serde_json::Value,
    link: bool,
    dev: bool,
    dependencies: Pairs<String, IgnoredAny>,
    dev_dependencies: Pairs<String, IgnoredAny>,
    optional_dependencies: Pairs<String, IgnoredAny>,
}

/// Format 1 nests them.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Nested<'a> {
    version: String,
    dev: bool,
    dependencies: Pairs<Text<'a>, Nested<'a>>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let header: Header = syntax::json(file.text)?;
    match (
        header.lockfile_version,
        header.packages,
        header.dependencies,
    ) {
        (Some(version @ 5..), ..) => return Err(newer(version)),
        (Some(4), None, _) => return Err("it has no packages".to_owned()),
        (None, None, None) => return Err("it has no lockfileVersion and no packages".to_owned()),
        (_, Some(_), _) => flat(file, &syntax::json(file.text)?),
        (_, None, _) => {
            let manifest = file.beside("package.json");
            let manifest = manifest.and_then(|(_, text)| syntax::json::<Manifest<'_>>(text).ok());
            let direct = manifest
                .as_ref()
                .map(|it| it.wishes().map(|wish| wish.0).collect());
            nested(file, &syntax::json(file.text)?, direct.as_ref());
        }
    }
    Ok(())
}

fn flat(file: &mut Reader<'_>, lock: &Flat<'_>) {
    let mut installed = HashMap::new();
    let mut own = Vec::new();
    for (key, folder) in &lock.packages.0 {
        let Some((_, name)) = key.value.rsplit_once(MODULES) else {
            file.member(&key.value);
            own.push((&*key.value, folder));
            continue;
        };
        let wanted = match &folder.version {
            _ if folder.link => Wanted::Local,
            Some(version) => Wanted::Exact(version.clone()),
            None => Wanted::Open(folder.resolved.as_str().unwrap_or_default().to_owned()),
        };
        installed.insert(&*key.value, file.entries.len());
        let entry = file.add(
            folder.name.as_deref().unwrap_or(name),
            wanted,
            file.line_of(key.raw),
        );
        (entry.direct, entry.development) = (Some(false), Some(folder.dev));
        entry.source = Source::of_npm(folder.resolved.as_str().unwrap_or_default());
    }
    for (path, folder) in own {
        let lists = [
            &folder.dependencies,
            &folder.dev_dependencies,
            &folder.optional_dependencies,
        ];
        for (name, _) in lists.into_iter().flat_map(|list| &list.0) {
            let places = [
                format!("{path}/{MODULES}{name}"),
                format!("{MODULES}{name}"),
            ];
            if let Some(index) = places.iter().find_map(|place| installed.get(&**place)) {
                file.entries[*index].direct = Some(true);
            }
        }
    }
}

/// The parser's limit on nesting bounds this too.
fn nested(file: &mut Reader<'_>, parent: &Nested<'_>, direct: Option<&HashSet<&str>>) {
    for (key, package) in &parent.dependencies.0 {
        let (name, wanted) = interpret(&key.value, &package.version);
        let entry = file.add(name, wanted, file.line_of(key.raw));
        entry.direct = direct.map(|names| names.contains(&*key.value));
        entry.development = Some(package.dev);
        nested(
            file,
            package,
            Some(&HashSet::new()).filter(|_| direct.is_some()),
        );
    }
}
