//! Jinja and its relatives, Handlebars, Pug, Thymeleaf and Blade, as far as they decide which of
//! a context's values are written out unescaped.

use std::cell::LazyCell;
use std::sync::LazyLock;

use regex::{Match, Regex};

use super::blade;
use crate::ir::{Block, Expr, Item, Op, Span, Stmt, Sym};
use crate::lower::Builder;
use crate::syntax::compiled;

/// Comments come first, so that what they hold is passed over.
static TAGS: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?s)\{#.*?#\}|\{\{!.*?\}\}|\{\{--.*?--\}\}|\{%\s*comment\b.*?endcomment\s*%\}",
        r#"|(?:\{%-?\s*(?:include|extends)\s*|@(?:include|extends)\s*\(\s*)["'](?<include>[^"']+)|\{\{>\s*(?<include2>[\w/.-]+)"#,
        r"|\{%-?\s*(?<escape>autoescape\s+\w+|endautoescape)",
        r"|\{%-?\s*for\s+(?<name>[\w, ]+?)\s+in\s+(?<each>.*?)%\}",
        r"|\{%-?\s*(?:set|with)\s+(?<name2>\w+)\s*=(?<value>.*?)%\}",
        r"|@for(?:each|else)\s*\((?<each2>[^\n]*?)\s+as\s+(?<name3>[$\w =>]+)\)",
        r#"|th:each="(?<name4>[\w, ]+):(?<each3>[^"]*)""#,
        r"|\{\{#(?:each|with)\s+(?<each4>[\w.]+)(?:\s+as\s+\|(?<name5>\w+))?",
        r#"|\{\{\{(?<raw>.*?)\}\}\}|\{!!(?<raw2>.*?)!!\}|th:utext="(?<raw3>[^"]*)"|\[\((?<raw4>[$*]\{.*?\})\)\]"#,
        r"|\{\{/(?<end>each|with)",
        r"|\{\{(?<output>.*?)\}\}",
    ))
});

static PUG: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?m)^\s*//.*|^\s*(?:include|extends)\s+(?<include>[\w/.-]+)|^\s*(?:each|for)\s+(?<name>[\w, ]+?)\s+in\s+(?<each>.*)",
        r"|^[ \t]*[\w.#-]*(?:\(.*?\))?!=(?<raw>.*)|!\{(?<raw2>.*?)\}",
    ))
});

/// Strings and filters, which are passed over, and paths such as `a.b['c']` or `$a->b`.
static PATHS: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r#""[^"]*"|'[^']*'|\|\s*\w+|(?<path>[A-Za-z_]\w*(?:(?:\??\.|->)\w+|\[[^\]]*\]|\(\s*(?:"[^"]*"|'[^']*')[^()]*\))*)"#,
    )
});

static UNESCAPES: LazyLock<Regex> = LazyLock::new(|| compiled(r"\|\s*(safe|safeseq|raw)\b"));
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r"(?i)\|\s*(e|int|float|length|date|urlencode|striptags)\b|escape|json|sanitiz|bleach|purif|csrf|\b(e|clean|url_for|route|htmlspecialchars)\(",
    )
});

pub(crate) fn lower(builder: &mut Builder, source: &str, is_pug: bool) -> Block {
    let mut out = Block::new();
    let mut escapes = true;
    let own = LazyCell::new(|| blade::own_variables(source));
    let tags = if is_pug { &PUG } else { &TAGS };
    for tag in tags.captures_iter(source) {
        let span = span_of(tag.get_match(), 0);
        let part = |name: &str| {
            ["", "2", "3", "4", "5"]
                .iter()
                .find_map(|suffix| tag.name(&format!("{name}{suffix}")))
        };
        if let Some(switch) = part("escape") {
            escapes = !["off", "false", "False"]
                .iter()
                .any(|off| switch.as_str().ends_with(off));
        } else if part("end").is_some() {
            out.push(Stmt::assign(builder.read(span, "this"), Expr::opaque(span)));
        } else if let Some(name) = part("include") {
            let args = vec![
                Item::Positional(Expr::string(span, name.as_str())),
                Item::Positional(builder.read(span, "self")),
            ];
            out.push(Stmt::Eval(builder.read(span, "<include>").call(span, args)));
        } else if let Some(bound) = part("each").or(part("value")) {
            let names = part("name").map_or("this", |names| names.as_str());
            for name in names
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|name| !name.is_empty())
            {
                let value = values(builder, bound);
                builder.declare(name);
                out.push(Stmt::assign(
                    builder.read(span, name),
                    if part("each").is_some() {
                        value.element()
                    } else {
                        value
                    },
                ));
            }
        } else if let Some(written) = part("raw")
            .or(part("output").filter(|output| !escapes || UNESCAPES.is_match(output.as_str())))
            && !ESCAPES.is_match(written.as_str())
            && !(tag[0].starts_with("{!!") && blade::shows(written.as_str(), &own))
        {
            let value = values(builder, written);
            out.push(Stmt::Eval(
                builder
                    .read(span, "<raw>")
                    .call(span, vec![Item::Positional(value)]),
            ));
        }
    }
    out
}

/// The names in a template's text from which something is written out unescaped.
pub(crate) fn unescaped_names(source: &str) -> Vec<&str> {
    let outputs = TAGS
        .captures_iter(source)
        .filter_map(|tag| tag.name("output"))
        .map(|output| output.as_str());
    let raw = outputs.filter(|output| UNESCAPES.is_match(output) && !ESCAPES.is_match(output));
    let paths = raw
        .flat_map(|output| PATHS.captures_iter(output))
        .filter_map(|found| found.name("path"));
    paths
        .filter_map(|path| words(path.as_str()).next())
        .collect()
}

/// Any of the values that an expression mentions.
fn values(builder: &mut Builder, expression: Match<'_>) -> Expr {
    let mut values = Vec::new();
    for path in PATHS
        .captures_iter(expression.as_str())
        .filter_map(|found| found.name("path"))
    {
        let span = span_of(path, expression.start());
        let mut names = words(path.as_str()).filter(|name| *name != "get");
        let (first, rest): (_, Vec<_>) = (names.next().unwrap_or_default(), names.collect());
        // Within `{{#each}}` a bare name is also a member of the element.
        if builder.is_declared("this") && !builder.is_declared(first) {
            values.push(
                builder
                    .read(span, "this")
                    .field(span, Sym::of(first))
                    .path(span, rest.iter().copied()),
            );
        }
        values.push(builder.read(span, first).path(span, rest));
    }
    Expr::op(span_of(expression, 0), Op::Union, values)
}

fn words(path: &str) -> impl Iterator<Item = &str> {
    path.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn span_of(found: Match<'_>, offset: usize) -> Span {
    Span {
        start: (offset + found.start()) as u32,
        end: (offset + found.end()) as u32,
    }
}
