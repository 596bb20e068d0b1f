//! The names that a typo, or someone who counts on one, comes close to.

use crate::Ecosystem;

const NAMES: &str = include_str!("../data/popular.txt");

/// A popular package whose name is one slip from `name`, unless `name` is popular itself.
pub fn popular_lookalike(ecosystem: Ecosystem, name: &str) -> Option<&'static str> {
    let lines = NAMES
        .lines()
        .skip_while(|line| *line != ecosystem.as_str())
        .skip(1);
    let mut popular = lines
        .take_while(|line| !line.is_empty())
        .flat_map(str::split_whitespace);
    let name = ecosystem.canonical(name);
    if popular.clone().any(|it| it == name) {
        return None;
    }
    let letters = |name: &str| name.replace(['-', '_', '.'], "").to_lowercase();
    popular.find(|it| is_one_slip(it.as_bytes(), name.as_bytes()) || letters(it) == letters(&name))
}

/// Whether a character is added, dropped or replaced, or two neighbours are swapped.
fn is_one_slip(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([a, one @ ..], [b, other @ ..]) | ([one @ .., a], [other @ .., b]) if a == b => {
            is_one_slip(one, other)
        }
        ([a, b], [c, d]) => a == d && b == c,
        _ => one.len() <= 1 && other.len() <= 1,
    }
}
