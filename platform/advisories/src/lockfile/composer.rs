//! `composer.lock`, of Composer 1 and 2, and a `composer.json` that has none.

use serde::Deserialize;
use serde_json::Value;

use super::{Outcome, Reader, Source, Wanted};
use crate::syntax::{self, Pairs, Text};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Lock<'a> {
    #[serde(borrow)]
    packages: Vec<Package<'a>>,
    packages_dev: Option<Vec<Package<'a>>>,
}

#[derive(Deserialize)]
struct Package<'a> {
    #[serde(borrow)]
    name: Text<'a>,
    version: String,
    #[serde(default)]
    dist: Value,
    /// Packagist and its mirrors give one.
    #[serde(rename = "notification-url")]
    registry: Option<String>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let lock: Lock<'_> = syntax::json(file.text)?;
    let manifest = file
        .beside("composer.json")
        .and_then(|(_, text)| syntax::json::<Value>(text).ok());
    for (packages, development) in [
        (lock.packages, false),
        (lock.packages_dev.unwrap_or_default(), true),
    ] {
        for Package {
            name,
            version,
            dist,
            registry,
        } in packages
        {
            let is_branch = version.starts_with("dev-") || version.ends_with("x-dev");
            let wanted = match is_branch {
                _ if dist["type"] == "path" => Wanted::Local,
                true => Wanted::Open(version),
                false => Wanted::Exact(version),
            };
            let entry = file.add(&name.value, wanted, file.line_of(name.raw));
            if registry.is_none() {
                entry.source = Source::OtherRegistry;
            }
            let asks = |manifest: &Value| {
                ["require", "require-dev"]
                    .iter()
                    .any(|list| manifest[list][&name.value].is_string())
            };
            (entry.direct, entry.development) = (manifest.as_ref().map(asks), Some(development));
        }
    }
    Ok(())
}

pub(super) fn read_manifest(file: &mut Reader<'_>) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case", bound(deserialize = "'de: 'a"))]
    struct Manifest<'a> {
        require: Pairs<String, Text<'a>>,
        require_dev: Pairs<String, Text<'a>>,
    }
    let manifest: Manifest<'_> = syntax::json(file.text)?;
    for (list, development) in [(manifest.require, false), (manifest.require_dev, true)] {
        // The others are PHP and its extensions.
        for (name, spec) in list.0.iter().filter(|(name, _)| name.contains('/')) {
            let wanted = match regex!(r"^v?[0-9]+\.[0-9]+\.[0-9]+$").is_match(&spec.value) {
                true => Wanted::Exact(spec.value.clone()),
                false => Wanted::Open(spec.value.clone()),
            };
            let start = file.offset(spec.raw);
            file.add_direct(name, wanted, start, development);
            file.pin_within(start..start + spec.raw.len());
        }
    }
    Ok(())
}
