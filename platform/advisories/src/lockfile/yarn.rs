//! `yarn.lock`: the own syntax of Yarn 1, the YAML of Yarn 2 to 4 and the JSON of later ones, all
//! of one shape.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::package_json::{Manifest, interpret, is_local, split};
use super::{Graph, Outcome, Reader, Source, Wanted, newer};
use crate::files::folder;
use crate::syntax::{self, Pairs, Text};

const NEWEST: u32 = 10;

#[derive(Default)]
struct Block<'a> {
    header: &'a str,
    version: Option<&'a str>,
    resolution: Option<&'a str>,
    /// The address, in Yarn 1.
    resolved: &'a str,
    needs: Vec<(&'a str, &'a str)>,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let blocks = match file.text.trim_start().starts_with('{') {
        true => json_blocks(file.text)?,
        false => blocks(file),
    };
    let (metadata, blocks): (Vec<_>, Vec<_>) = blocks
        .into_iter()
        .partition(|block| block.header == "__metadata");
    if let Some(version) = metadata.first().and_then(|block| block.version)
        && !version.parse().is_ok_and(|version: u32| version <= NEWEST)
    {
        return Err(newer(version));
    }
    let mut by_descriptor = HashMap::new();
    let mut listed = Vec::new();
    for block in &blocks {
        let descriptors = block.header.split(',').map(unquoted);
        let Some((name, spec)) = block
            .resolution
            .or(descriptors.clone().next())
            .and_then(split)
        else {
            file.stray(block.header);
            continue;
        };
        if let Some(path) = spec.strip_prefix("workspace:") {
            file.member(path);
        }
        let wanted = match block.version {
            _ if is_local(spec) => Wanted::Local,
            Some(version) => Wanted::Exact(version.to_owned()),
            None => Wanted::Open(spec.to_owned()),
        };
        let index = listed.len();
        by_descriptor.extend(
            descriptors
                .filter_map(split)
                .map(|(name, spec)| (plain(name, spec), index)),
        );
        let entry = file.add(interpret(name, spec).0, wanted, file.line_of(block.header));
        if [spec, block.resolved]
            .map(Source::of_npm)
            .contains(&Source::Private)
        {
            entry.source = Source::Private;
        }
        listed.push(block);
    }

    let find = |name: &str, spec: &str| by_descriptor.get(&plain(name, spec)).copied();
    let mut graph = Graph::default();
    for (block, entry) in listed.iter().zip(&file.entries) {
        // A workspace's list mixes its development's needs in. Its manifest tells them apart.
        let is_member = entry.wanted == Wanted::Local && block.header.contains("@workspace:");
        let needs = block.needs.iter().filter(|_| !is_member);
        graph
            .needs
            .push(needs.filter_map(|(name, spec)| find(name, spec)).collect());
    }
    for manifest in manifests(file, metadata.is_empty()) {
        let found = manifest
            .wishes()
            .map(|(name, spec, dev)| Some((find(name, &spec.value)?, dev)));
        graph.roots.extend(found.flatten());
        if let Some(name) = &manifest.name {
            file.add(name, Wanted::Local, 1);
        }
    }
    file.follow(&graph);
    Ok(())
}

fn json_blocks(text: &str) -> Result<Vec<Block<'_>>, String> {
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Lock<'a> {
        __metadata: Metadata<'a>,
        entries: Pairs<Text<'a>, Entry<'a>>,
    }
    #[derive(Deserialize)]
    struct Metadata<'a> {
        #[serde(borrow)]
        version: &'a RawValue,
    }
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Entry<'a> {
        resolution: Resolution<'a>,
    }
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Resolution<'a> {
        resolution: Text<'a>,
        version: Text<'a>,
        #[serde(default)]
        dependencies: Pairs<Text<'a>, Text<'a>>,
    }
    let lock: Lock<'_> = syntax::json(text)?;
    let metadata = Block {
        header: "__metadata",
        version: Some(unquoted(lock.__metadata.version.get())),
        ..Block::default()
    };
    let blocks = lock
        .entries
        .0
        .into_iter()
        .map(|(header, Entry { resolution })| {
            let needs = resolution.dependencies.0.iter();
            Block {
                header: unquoted(header.raw),
                version: Some(unquoted(resolution.version.raw)),
                resolution: Some(unquoted(resolution.resolution.raw)),
                resolved: "",
                needs: Vec::from_iter(needs.map(|it| (unquoted(it.0.raw), unquoted(it.1.raw)))),
            }
        });
    Ok([metadata].into_iter().chain(blocks).collect())
}

fn blocks<'a>(file: &mut Reader<'a>) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block<'a>> = Vec::new();
    // The depth of the block's fields, and the last of them.
    let mut field = (usize::MAX, "");
    let pair = regex!(r#"^("[^"]*"|[^\s:]+):?\s*(.*)$"#);
    for line in file.lines() {
        let content = line.trim_start();
        let depth = line.len() - content.len();
        if content.starts_with('#') {
            continue;
        }
        if let Some(header) = content.strip_suffix(':').filter(|_| depth == 0) {
            blocks.push(Block {
                header,
                ..Block::default()
            });
            field = (usize::MAX, "");
            continue;
        }
        let (Some(block), Some(pair), 1..) = (blocks.last_mut(), pair.captures(content), depth)
        else {
            file.stray(line);
            continue;
        };
        let [key, value] = pair.extract().1.map(unquoted);
        if depth <= field.0 {
            field = (depth, key);
            match key {
                "version" => block.version = Some(value),
                "resolution" => block.resolution = Some(value),
                "resolved" => block.resolved = value,
                _ => {}
            }
        } else if matches!(field.1, "dependencies" | "optionalDependencies") {
            block.needs.push((key, value));
        }
    }
    blocks
}

/// The root's and its members'. Yarn 1 names no members, so all below such a root count.
fn manifests<'a>(file: &mut Reader<'a>, is_classic: bool) -> Vec<Manifest<'a>> {
    let parse = |(_, text)| syntax::json::<Manifest<'a>>(text).ok();
    let root = file.beside("package.json").and_then(parse);
    if is_classic && root.as_ref().is_some_and(|root| root.workspaces.is_some()) {
        let top = file.path.as_str().trim_end_matches("yarn.lock");
        for path in file
            .texts
            .keys()
            .filter(|path| path.file_name() == "package.json")
        {
            if let Some(relative) = folder(path).strip_prefix(top) {
                file.member(relative);
            }
        }
    }
    let members = file.members.iter().filter_map(|member| {
        let path = crate::files::resolve(member.as_str(), "package.json")?;
        file.texts
            .get_key_value(&path)
            .and_then(|(path, text)| parse((*path, *text)))
    });
    root.into_iter().chain(members).collect()
}

/// Later Yarns write `npm:` before a range in some places, and not in others.
fn plain(name: &str, spec: &str) -> String {
    format!("{name}@{}", spec.strip_prefix("npm:").unwrap_or(spec))
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches('"')
}
