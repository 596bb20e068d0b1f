//! `pylock.toml` (PEP 751), format 1, and `pdm.lock`, format 4, which list packages alike.

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Outcome, Reader, Source, Wanted, newer};
use crate::files::Format;
use crate::syntax;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Lock {
    lock_version: Option<String>,
    metadata: Option<Value>,
    #[serde(default, alias = "package")]
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: Option<String>,
    #[serde(default)]
    index: String,
    #[serde(alias = "path")]
    directory: Option<Value>,
    #[serde(alias = "git")]
    vcs: Option<Value>,
    #[serde(alias = "url")]
    archive: Option<Value>,
    groups: Option<Vec<String>>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let lock: Lock = syntax::toml(file.text)?;
    let of_pdm = lock
        .metadata
        .as_ref()
        .and_then(|it| it.get("lock_version")?.as_str());
    let version = lock.lock_version.as_deref().or(of_pdm);
    let version = version.ok_or("it does not say its format's version")?;
    let newest = if file.format == Format::Pdm { 4 } else { 1 };
    let major = version.split('.').next().and_then(|it| it.parse().ok());
    if major.is_none_or(|major: u32| major > newest) {
        return Err(newer(version));
    }
    for package in lock.packages {
        let wanted = match (package.directory, package.version) {
            (Some(_), _) => Wanted::Local,
            (None, Some(version)) => Wanted::Exact(version),
            (None, None) => Wanted::Open(String::new()),
        };
        let line = file.line_at(package.name.span().start);
        let entry = file.add(package.name.get_ref(), wanted, line);
        entry.development = (package.groups).map(|all| all.iter().all(|it| it != "default"));
        entry.source = match package.vcs.or(package.archive) {
            Some(_) => Source::Private,
            None => Source::of_registry(&package.index),
        };
    }
    Ok(())
}
