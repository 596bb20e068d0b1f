//! `Cargo.lock`, formats 1 to 4, and a `Cargo.toml` that has none.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Outcome, Reader, Source, Wanted, newer};
use crate::syntax;

#[derive(Deserialize)]
struct Lock {
    version: Option<u32>,
    root: Option<Package>,
    #[serde(default)]
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: Spanned<String>,
    version: String,
    /// The workspace's own crates have none.
    source: Option<String>,
    /// Each is `NAME`, with ` VERSION (SOURCE)` as far as is needed to tell it from others.
    #[serde(default)]
    dependencies: Vec<String>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let lock: Lock = syntax::toml(file.text)?;
    if let Some(version @ 5..) = lock.version {
        return Err(newer(version));
    }
    let own = lock
        .package
        .iter()
        .chain(&lock.root)
        .filter(|it| it.source.is_none());
    let direct = own
        .flat_map(|it| &it.dependencies)
        .filter_map(|it| it.split(" (").next());
    let direct = HashSet::<_>::from_iter(direct);
    for Package {
        name,
        version,
        source,
        ..
    } in &lock.package
    {
        let wanted = source
            .as_ref()
            .map_or(Wanted::Local, |_| Wanted::Exact(version.clone()));
        let (line, name) = (file.line_at(name.span().start), name.get_ref());
        let is_direct = direct.contains(&**name) || direct.contains(&*format!("{name} {version}"));
        let entry = file.add(name, wanted, line);
        entry.direct = Some(is_direct);
        // Cargo keeps the name of crates.io for a mirror of it.
        if source
            .as_ref()
            .is_some_and(|it| Source::of_registry(it) != Source::Public)
        {
            entry.source = Source::Private;
        }
    }
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Manifest {
    dependencies: BTreeMap<Spanned<String>, Value>,
    build_dependencies: BTreeMap<Spanned<String>, Value>,
    dev_dependencies: BTreeMap<Spanned<String>, Value>,
    workspace: Option<Box<Manifest>>,
    target: BTreeMap<String, Manifest>,
}

pub(super) fn read_manifest(file: &mut Reader<'_>) -> Outcome {
    let top: Manifest = syntax::toml(file.text)?;
    for part in [&top]
        .into_iter()
        .chain(top.workspace.as_deref())
        .chain(top.target.values())
    {
        let lists = [
            &part.dependencies,
            &part.build_dependencies,
            &part.dev_dependencies,
        ];
        for (list, development) in lists.into_iter().zip([false, false, true]) {
            for (key, value) in list {
                let text = |key| value.get(key).and_then(Value::as_str);
                let spec = value.as_str().or(text("version")).unwrap_or_default();
                let wanted = match regex!(r"^=\s*(\d+\.\d+\.\d+\S*)$").captures(spec) {
                    _ if value.get("path").or(value.get("workspace")).is_some() => Wanted::Local,
                    Some(exact) => Wanted::Exact(exact[1].to_owned()),
                    None => Wanted::Open(spec.to_owned()),
                };
                let name = text("package").unwrap_or(key.get_ref());
                let entry = file.add_direct(name, wanted, key.span().start, development);
                if text("git").or(text("registry")).is_some() {
                    entry.source = Source::Private;
                }
            }
        }
    }
    Ok(())
}
