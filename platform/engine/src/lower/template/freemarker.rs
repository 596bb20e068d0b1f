//! FreeMarker and Velocity, which escape only where they are told to.

use crate::files::Escaping;
use std::sync::LazyLock;

use regex::{Match, Regex};

use crate::ir::{Block, Expr, Item, Span, Stmt};
use crate::lower::Builder;
use crate::syntax::compiled;

/// Comments come first, so that what they hold is passed over.
static FREEMARKER: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?s)<#--.*?-->|<#(?<escape>escape|noescape)|(?<end></#(?:no)?escape)",
        r"|<#list\s+(?<each>[A-Za-z_][A-Za-z0-9_.]*)[!?a-z_]*\s+as\s+(?<item>[A-Za-z0-9_]+)",
        r"|\$\{\(?(?<output>[A-Za-z_][A-Za-z0-9_.]*)(?<rest>[^{}\n]*)\}",
    ))
});

static VELOCITY: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?s)#\*.*?\*#|##[^\n]*|#\{?(?:if|elseif|set)\}?\s*\([^\n]*?\)",
        r"|#foreach\s*\(\s*\$(?<item>[A-Za-z0-9_]+)\s+in\s+\$!?\{?(?<each>[A-Za-z_][A-Za-z0-9_.]*)",
        r"|\$!?\{?(?<output>[A-Za-z_][A-Za-z0-9_.]*)(?<rest>\([^()\n]*\))?",
    ))
});

/// FreeMarker's built-ins that leave no markup, and the start of a call, whose result is not known.
const HARMLESS: [&str; 9] = [
    "html", "?url", "?c", "?size", "?length", "?date", "?string(", "?esc", "(",
];

pub(crate) fn lower(builder: &mut Builder, source: &str, escaping: Escaping) -> Block {
    let mut out = Block::new();
    let tags = if escaping == Escaping::Velocity {
        &VELOCITY
    } else {
        &FREEMARKER
    };
    // These also write mail and source code, which are no pages.
    let is_page = source.contains("</");
    let is_automatic = escaping == Escaping::Automatic || source.contains("output_format");
    let mut blocks = Vec::new();
    for tag in tags.captures_iter(source).filter(|_| is_page) {
        let (start, end) = (tag.get_match().start() as u32, tag.get_match().end() as u32);
        let (span, rest) = (
            Span { start, end },
            tag.name("rest").map_or("", |it| it.as_str()),
        );
        let escapes = blocks.last().copied().unwrap_or(is_automatic) && !rest.contains("?no_esc");
        if let Some(block) = tag.name("escape") {
            blocks.push(block.as_str() == "escape");
        } else if tag.name("end").is_some() {
            blocks.pop();
        } else if let Some((list, item)) = tag.name("each").zip(tag.name("item")) {
            let element = value(builder, list, span).element();
            builder.declare(item.as_str());
            out.push(Stmt::assign(builder.read(span, item.as_str()), element));
        } else if let Some(output) = tag.name("output")
            && !escapes
            && !HARMLESS.iter().any(|it| rest.contains(it))
        {
            let written = vec![Item::Positional(value(builder, output, span))];
            out.push(Stmt::Eval(builder.read(span, "<raw>").call(span, written)));
        }
    }
    out
}

fn value(builder: &mut Builder, path: Match<'_>, span: Span) -> Expr {
    let mut names = path.as_str().split('.').filter(|it| !it.is_empty());
    builder
        .read(span, names.next().unwrap_or_default())
        .path(span, names)
}
