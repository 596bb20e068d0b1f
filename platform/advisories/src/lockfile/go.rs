//! `go.mod` and `go.sum`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Outcome, Reader, Wanted};
use crate::{Ecosystem, Version};

/// Directives that say nothing of what is built in.
const OTHERS: [&str; 6] = ["module", "exclude", "retract", "godebug", "tool", "ignore"];

pub(super) fn read_mod(file: &mut Reader<'_>) -> Outcome {
    let (mut required, mut replaced) = (Vec::new(), HashMap::new());
    let (mut block, mut language, mut toolchain) = (None, None, None);
    for line in file.lines() {
        let (content, comment) = line.split_once("//").unwrap_or((line, ""));
        let words = regex!(r#""[^"]*"|`[^`]*`|=>|[()]|[^\s()]+"#).find_iter(content);
        let words = words.map(|word| word.as_str().trim_matches(['"', '`']));
        let number = file.line_of(line);
        match Vec::from_iter(block.into_iter().chain(words))[..] {
            [] | [_, "(", ")"] => {}
            [_] if block.is_some() => {}
            [_, ")"] => block = None,
            [verb, "("] => block = Some(verb),
            ["require", name, version] => {
                required.push((
                    name,
                    version,
                    number,
                    !comment.trim().starts_with("indirect"),
                ));
            }
            ["replace", name, "=>", to, ref new @ ..] => {
                replaced.insert((name, None), (to, new.first().copied(), number));
            }
            ["replace", name, old, "=>", to, ref new @ ..] => {
                replaced.insert((name, Some(old)), (to, new.first().copied(), number));
            }
            ["go", version] => language = Some((version, number)),
            ["toolchain", name] => toolchain = name.strip_prefix("go").map(|it| (it, number)),
            [verb, ..] if OTHERS.contains(&verb) => {}
            _ => file.stray(line),
        }
    }
    // Without a `toolchain` line, the `go` line is the release that Go fetches and accepts.
    if let Some((version, line)) = toolchain.or(language) {
        let wanted = match regex!(r"^[0-9]+\.[0-9]+\.[0-9]+").find(version) {
            Some(release) => Wanted::Exact(release.as_str().to_owned()),
            // A language version such as `1.21` names no release, and allows the first.
            None if regex!(r"^[0-9]+\.[0-9]+$").is_match(version) => {
                Wanted::Exact(format!("{version}.0"))
            }
            None => Wanted::Open(version.to_owned()),
        };
        file.add("stdlib", wanted, line).direct = Some(true);
    }
    for (name, version, line, direct) in required {
        let replacement = replaced
            .get(&(name, Some(version)))
            .or(replaced.get(&(name, None)));
        let (name, version, line) = replacement.copied().unwrap_or((name, Some(version), line));
        let wanted = match version {
            Some(version) if regex!(r"^v[0-9]").is_match(version) => {
                Wanted::Exact(version.to_owned())
            }
            Some(branch) => Wanted::Open(branch.to_owned()),
            None => Wanted::Local,
        };
        file.add(name, wanted, line).direct = Some(direct);
    }
    Ok(())
}

/// From Go 1.17, `go.mod` lists all that is built, and `go.sum` adds only versions that are not.
/// Otherwise the highest version whose code was fetched stands for each module that it lacks.
pub(super) fn read_sum(file: &mut Reader<'_>) -> Outcome {
    let order = |version| Version::new(Ecosystem::Go, version);
    let module = file.beside("go.mod").map(|(_, text)| text);
    let language =
        module.and_then(|text| regex!(r"(?mR)^\s*go\s+([0-9.]+)").captures(text)?.get(1));
    if language.is_some_and(|language| order(language.as_str()) >= order("1.17")) {
        return Ok(());
    }
    let named = HashSet::<_>::from_iter(module.unwrap_or_default().split_whitespace());
    let mut highest = BTreeMap::new();
    for line in file.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            [name, version, _] if named.contains(name) || version.ends_with("/go.mod") => {}
            [name, version, _] if version.starts_with('v') => {
                let known = highest.entry(name).or_insert(version);
                *known = std::cmp::max_by_key(*known, version, |version| order(version));
            }
            _ => file.stray(line),
        }
    }
    for (name, version) in highest {
        let entry = file.add(
            name,
            Wanted::Exact(version.to_owned()),
            file.line_of(version),
        );
        entry.direct = module.map(|_| false);
    }
    Ok(())
}
