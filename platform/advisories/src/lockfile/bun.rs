//! `bun.lock`: JSON with trailing commas, which gives each package as a list.

use std::collections::HashMap;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::package_json::{is_local, split};
use super::{Graph, Outcome, Reader, Source, Wanted, newer};

const NEWEST: u32 = 1;
const LISTS: [&str; 3] = ["dependencies", "optionalDependencies", "devDependencies"];

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let parsed = parse_to_ast(
        file.text,
        &CollectOptions::default(),
        &ParseOptions::default(),
    );
    let Some(Value::Object(lock)) = parsed.map_err(|error| error.to_string())?.value else {
        return Err("it is no JSON object".to_owned());
    };
    let version = lock.get_number("lockfileVersion");
    let version = version.ok_or("it has no lockfileVersion")?.value;
    if !version.parse().is_ok_and(|version: u32| version <= NEWEST) {
        return Err(newer(version));
    }
    let (mut by_key, mut listed) = (HashMap::new(), Vec::new());
    for package in fields(Some(&lock), "packages") {
        let parts = package.value.as_array().map_or(&[][..], |it| &it.elements);
        let id = parts.first().and_then(Value::as_string_lit);
        let line = file.line_at(package.range.start);
        let Some((name, place)) = id.and_then(|id| split(&id.value)) else {
            file.problems.push(format!("line {line} is not valid"));
            continue;
        };
        let wanted = match place.starts_with(|c: char| c.is_ascii_digit()) {
            true => Wanted::Exact(place.to_owned()),
            false if is_local(place) || place == "root:" => Wanted::Local,
            false => Wanted::Open(place.to_owned()),
        };
        by_key.insert(package.name.as_str(), listed.len());
        listed.push((
            package.name.as_str(),
            parts.iter().find_map(Value::as_object),
        ));
        file.add(name, wanted, line).source = Source::of_npm(place);
    }
    // A version that only one package needs has that package's key before its name.
    let find = |mut owner: &str, name: &str| loop {
        let nested = by_key.get(&*format!("{owner}/{name}"));
        match (nested, owner.rsplit_once('/')) {
            (None, Some((above, _))) => owner = above,
            _ => return nested.or(by_key.get(name)).copied(),
        }
    };
    let mut graph = Graph::default();
    for (key, details) in listed {
        let needs = LISTS[..2].iter().flat_map(|list| fields(details, list));
        let needs = needs.filter_map(|need| find(key, need.name.as_str()));
        graph.needs.push(needs.collect());
    }
    for workspace in fields(Some(&lock), "workspaces") {
        file.member(workspace.name.as_str());
        let manifest = workspace.value.as_object();
        let name = manifest.and_then(|it| it.get_string("name"));
        for list in LISTS {
            let owner = name.map_or("", |name| &name.value);
            let found = fields(manifest, list).iter();
            let found = found.filter_map(|need| find(owner, need.name.as_str()));
            graph
                .roots
                .extend(found.map(|index| (index, list == LISTS[2])));
        }
    }
    file.follow(&graph);
    Ok(())
}

fn fields<'a>(object: Option<&'a Object<'a>>, name: &str) -> &'a [ObjectProp<'a>] {
    let inner = object.and_then(|it| it.get_object(name));
    inner.map_or(&[], |it| &it.properties)
}
