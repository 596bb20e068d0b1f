//! What the markup of a Vue, Svelte or Astro component writes out unescaped, and the loops around it.

use std::sync::LazyLock;

use regex::Regex;

use super::handlers::is_whole;
use crate::syntax::compiled;

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r#"(?s)<!--.*?-->|<script.*?</script|\A\s*---.*?\n---|v-html="(?<html>[^"]+)"|(?<open>\{@html\s|set:html=\{)"#,
        r#"|v-for="\(?(?<item>[A-Za-z_]+)(?:,[^)"]*)?\)?\s+(?:in|of)\s+(?<list>[^"]+)""#,
        r"|\{#each\s+(?<list2>[^{}]+?)\s+as\s+(?<item2>[A-Za-z_]+)[\s,}]",
    ))
});

/// Calls, each with its offset: `$H(markup)`, `$V(item, list)` and `$I(list, item)`.
pub(super) fn calls(source: &str) -> Vec<(usize, String)> {
    let mut calls = Vec::new();
    if !["v-html", "@html", "set:html"]
        .iter()
        .any(|it| source.contains(it))
    {
        return calls;
    }
    let mut done = 0;
    for found in DIRECTIVE.captures_iter(source) {
        let part = |name| found.name(name).map(|it| it.range());
        let braced = part("open").and_then(|it| Some(it.end..it.end + closing(&source[it.end..])?));
        let (name, arguments) = match (part("html").or(braced), part("item"), part("list2")) {
            (Some(markup), ..) => (";$H(", [Some(markup), None]),
            (_, Some(item), _) => (";$V(", [Some(item), part("list")]),
            (.., Some(list)) => (";$I(", [Some(list), part("item2")]),
            _ => continue,
        };
        let (start, mut call) = (found.get_match().start(), name.to_owned());
        for argument in arguments.into_iter().flatten() {
            call.extend(std::iter::repeat_n(
                ' ',
                argument.start - start - call.len(),
            ));
            call.extend([&source[argument], ","]);
        }
        call.pop();
        call.push(')');
        if start >= done && is_whole(&call) {
            done = start + call.len();
            calls.push((start, call));
        }
    }
    calls
}

/// Where the brace is that closes the one before `text`.
fn closing(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })
}
