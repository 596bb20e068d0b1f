//! The code in a page's attributes: `onload="…"`, and `href="javascript:…"`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::compiled;

/// Stands in place of the attribute's name, which is never shorter. A handler is a function, so its
/// `return` ends nothing else.
const OPENING: &str = ";()=>{";

/// `_`, `>` and `}` end a template's tag before the attribute.
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r#"[ \t\r\n_>}](?:(?i-u:on[a-z]{3,24}) *= *(?:"[^"]*"|'[^']*'|[A-Za-z][^ \t\r\n>]*)"#,
        r#"|(?i-u:(?:xlink:)?href)=(?:"(?i-u:javascript):[^"]*"|'(?i-u:javascript):[^']*'))"#,
    ))
});

pub(super) fn has_handler(source: &str) -> bool {
    ATTRIBUTE.is_match(source)
}

/// Each handler as a function, with the offset at which it stands. In `page`, a template's tags
/// are filled in, and the `scripts` are not searched.
pub(super) fn functions(page: &str, scripts: &[Range<usize>]) -> Vec<(usize, String)> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?s)<!--.*?-->"));
    let starts = [0].into_iter().chain(scripts.iter().map(|it| it.end));
    let ends = scripts.iter().map(|it| it.start).chain([page.len()]);
    let markup = starts.zip(ends).map(|(start, end)| &page[start..end]);
    let mut functions = Vec::new();
    for part in markup.flat_map(|it| COMMENT.split(it)) {
        let offset = part.as_ptr().addr() - page.as_ptr().addr();
        for found in ATTRIBUTE.find_iter(part) {
            let function = function(&found.as_str()[1..], part.len() - found.end());
            functions.extend(function.map(|code| (offset + found.start() + 1, code)));
        }
    }
    functions
}

/// The code keeps its place in `attribute`. The function's end may take one of the `spare` bytes.
fn function(attribute: &str, spare: usize) -> Option<String> {
    let value = attribute.split_once('=')?.1.trim_start();
    let (code, closing) = match value.strip_prefix(['"', '\'']) {
        // The line break ends a comment.
        Some(rest) => (&rest[..rest.len() - 1], "\n}"),
        None => (value, "}"),
    };
    let width = attribute.len() - code.len() - (closing.len() - 1);
    let code = unescaped(code);
    (spare > 0 && is_whole(&code)).then(|| format!("{OPENING:width$}{code}{closing}"))
}

/// With spaces in the rest of each character reference's place.
pub(super) fn unescaped(code: &str) -> String {
    const REFERENCES: [(&str, &str); 9] = [
        ("&amp;&amp;", "&&        "),
        ("=&gt;", "=>   "),
        ("&amp;", "&    "),
        ("&lt;", "   <"),
        ("&gt;", "   >"),
        ("&quot;", "\"     "),
        ("&apos;", "'     "),
        ("&#39;", "'    "),
        ("&#x27;", "'     "),
    ];
    let replace = |code: String, (from, to)| code.replace(from, to);
    REFERENCES.into_iter().fold(code.to_owned(), replace)
}

/// Whether its strings and brackets are closed. A template may write a handler in parts, and what
/// is left open would swallow the page's other code.
pub(super) fn is_whole(code: &str) -> bool {
    static OPAQUE: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r#"(?s)"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|/\*.*?\*/|//[^\n]*"#,
            r"|/(?:\\.|[^/\\\n ])+/[a-z]*[,.]",
        ))
    });
    let (bare, mut open) = (OPAQUE.replace_all(code, "_"), Vec::new());
    let fits = |c| match c {
        '(' | '[' | '{' => {
            open.push(c);
            true
        }
        ')' => open.pop() == Some('('),
        ']' => open.pop() == Some('['),
        '}' => open.pop() == Some('{'),
        _ => !matches!(c, '"' | '\'' | '`'),
    };
    bare.chars().all(fits) && open.is_empty() && !bare.contains("/*")
}
