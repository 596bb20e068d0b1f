//! Conda's `environment.yml`. OSV has no advisories for Conda's channels, so a package from one is
//! checked as PyPI's of its name.

use serde::Deserialize;
use serde_json::Value;

use super::requirements::{is_for_development, note_index, requirement};
use super::{Outcome, Reader, Wanted, setuptools};
use crate::syntax;

#[derive(Deserialize)]
struct Environment {
    #[serde(default)]
    dependencies: Value,
}

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    // Other programs' settings have this name too.
    if !regex!(r"(?m)^dependencies:").is_match(file.text) {
        return Ok(());
    }
    let Environment { dependencies } = syntax::yaml(file.text)?;
    let development = is_for_development(file.path.as_str());
    for item in dependencies.as_array().into_iter().flatten() {
        if let Some(written) = item.as_str() {
            let spec = written.rsplit("::").next().unwrap_or(written);
            let end = spec.find([' ', '=', '<', '>', '!', '~', '[']);
            let (name, range) = spec.split_at(end.unwrap_or(spec.len()));
            // One `=` and two numbers mean any patch release.
            let exact =
                regex!(r"^\s*(?:==\s*([0-9][\w.]*)|=?\s*([0-9]+\.[0-9]+\.[\w.]*\w))(?:[= ]\w+)?$");
            let exact = exact.captures(range).and_then(|it| it.get(1).or(it.get(2)));
            let wanted = exact.map_or(Wanted::Open(range.to_owned()), |it| {
                Wanted::Exact(it.as_str().to_owned())
            });
            if !matches!(name, "python" | "pip") {
                file.add_direct(name, wanted, place(file, written), development);
            }
        }
        let pip = item["pip"].as_array().into_iter().flatten();
        for written in pip.filter_map(Value::as_str) {
            match (written.strip_prefix("-r"), requirement(written)) {
                (Some(name), _) => {
                    setuptools::include(file, name.trim().trim_start_matches("file:"))
                }
                _ if written.starts_with('-') => note_index(file, written),
                (_, Some((name, wanted))) => {
                    file.add_direct(name, wanted, place(file, written), development);
                }
                (_, None) => file.stray(&file.text[place(file, written)..]),
            }
        }
    }
    Ok(())
}

/// Where the item of a list is written.
fn place(file: &Reader<'_>, item: &str) -> usize {
    let is_it = |line: &&str| {
        line.trim_start_matches([' ', '-', '"', '\''])
            .starts_with(item)
    };
    file.lines().find(is_it).map_or(0, |line| file.offset(line))
}
