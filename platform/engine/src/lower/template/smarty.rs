//! Smarty, which escapes only what a modifier tells it to.

use std::sync::LazyLock;

use regex::Regex;

use crate::ir::{Block, Item, Span, Stmt};
use crate::lower::Builder;
use crate::syntax::compiled;

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?s)\{\*.*?\*\}|\{literal\}.*?\{/literal\}|\{\{.*?\}\}",
        r"|\{foreach\s+(?:from=)?\$(?<each>[!-~&&[^}]]+)\s+(?:as\s+(?:\$[a-z_]+\s*=>\s*)?\$|item=)(?<item>[!-~&&[^}]]+)",
        r"|\{\$(?<output>[A-Za-z_][A-Za-z0-9_.>\[\]'-]*)(?<rest>[|\s][^{}\n]*)?\}",
    ))
});

/// Modifiers that leave no markup, and the sign that makes a tag an assignment.
const HARMLESS: [&str; 9] = [
    "escape",
    "html",
    "urlencode",
    "int",
    "count",
    "format",
    "json",
    "strip_tags",
    "=",
];

pub(crate) fn lower(builder: &mut Builder, source: &str) -> Block {
    let mut out = Block::new();
    for tag in TAG.captures_iter(source) {
        let (start, end) = (tag.get_match().start() as u32, tag.get_match().end() as u32);
        let span = Span { start, end };
        let part = |name| tag.name(name).map_or("", |it| it.as_str());
        let Some(path) = tag.name("each").or(tag.name("output")) else {
            continue;
        };
        let mut names = words(path.as_str());
        let value = builder
            .read(span, names.next().unwrap_or(""))
            .path(span, names);
        if let Some(item) = words(part("item")).next() {
            builder.declare(item);
            out.push(Stmt::assign(builder.read(span, item), value.element()));
        } else if !HARMLESS.iter().any(|it| part("rest").contains(it)) {
            let output = builder.read(span, "<raw>");
            out.push(Stmt::Eval(output.call(span, vec![Item::Positional(value)])));
        }
    }
    out
}

fn words(path: &str) -> impl Iterator<Item = &str> {
    let words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}
