//! What the grammars of JavaScript and TypeScript lack.

use rustc_hash::FxHashSet;

use super::NAME;
use super::search::{Pattern, Search, range};
use crate::files::Dialect;

static SHARED: [(Pattern, &str); 8] = [
    // The phases of an import.
    (
        Pattern::new(r"\bimport\s+(?:(defer)\s*\*|(source)\s+[\w$]+\s+from\b)"),
        " ",
    ),
    (Pattern::new(r"\bimport(\.(?:defer|source))\s*\("), " "),
    // Its attributes, after `export` or in their older spelling.
    (
        Pattern::new(r#"\bfrom\s*["'][^"'\n]*["'][ \t]*((?:with|assert)[ \t]*\{[\w\s:,"'-]*\})"#),
        " ",
    ),
    (
        Pattern::new(r"\b(accessor)[ \t]+[#\w$]+[ \t]*[?!]?[ \t]*(?:[=:;}]|$)"),
        " ",
    ),
    // Keywords as the names of imports, exports and JSX attributes.
    (
        Pattern::new(concat!(
            r"[{,]\s*(?:[\w$]+\s+as\s+(null|true|false|class|function|void|enum|catch|delete|new|in|instanceof|typeof|if|for|try)",
            r"|(null|true|false|class|function|void|enum|catch|delete|new|in|instanceof|typeof|if|for|try)\s+as\s+[\w$]+)",
            r"\s*(?:,[\w\s$,]*)?\}\s*(?:;|from\b|$)",
        )),
        NAME,
    ),
    (Pattern::new(r#"\s(in|instanceof|class|for)=["'{]"#), NAME),
    // A line that starts as the operator `in` does is joined to the one before.
    (
        Pattern::new(r"^[ \t]*(in(?:stanceof)?(?:[_$\d][\w$]*)?)\??:"),
        NAME,
    ),
    (Pattern::new(r"^[ \t]*(in(?:stanceof)?[_$\d][\w$]*)"), NAME),
];

static TYPESCRIPT: [(Pattern, &str); 16] = [
    (Pattern::new(r"\bexport\s+(type)\s*\*"), " "),
    // `import("a")` as a part of a type. Lowering finds the import in the name's text.
    (
        Pattern::new(r#"\b(import\(\s*["'][^"'\n]*["']\s*(?:,[\w\s:,"'{}-]*)?\))"#),
        NAME,
    ),
    // The variance of a type parameter.
    (
        Pattern::new(
            r"(?:[<,/]|^)\s*(?:const\s+)?(in\s+out|in|out)\s+[\w$]+\s*(?:[,>=]|extends\b)",
        ),
        " ",
    ),
    (Pattern::new(r"\babstract\s+(override)\s"), " "),
    (
        Pattern::new(r"\bexport\s+default\s+(abstract)\s+class\s*(?:\{|extends\b)"),
        " ",
    ),
    (
        Pattern::new(r"\b((?:await\s+)?using)[ \t]+[\w$]+\s*(?::|of\b)"),
        "const",
    ),
    (
        Pattern::new(r"\bexport\s+(import)\s+[\w$]+\s*=\s*require\b"),
        "const",
    ),
    (Pattern::new(r"(?:^|\{)[ \t]*(global)\s*\{"), "namespace x"),
    // An overload of a function without a name.
    (
        Pattern::new(r"\bexport\s+default\s+function\s*()[(<]"),
        " x",
    ),
    // Words that are keywords only in some places, as names and as labels.
    (Pattern::new(r"\b(using|unique)[ \t]*[^\w\s$]"), NAME),
    (Pattern::new(r"(?:^|[{,;])\s*(abstract|accessor)\??:"), NAME),
    (
        Pattern::new(
            r"[\[,.]\s*(any|bigint|boolean|never|number|object|string|symbol|unknown|readonly|keyof|infer)\??:",
        ),
        NAME,
    ),
    (
        Pattern::new(r"\b(?:let|const|var)\s+(as|satisfies)\b|^[ \t]*(as|satisfies)[ \t]*[=.][^=]"),
        NAME,
    ),
    (Pattern::new(r"\bkeyof\s+(readonly)\s"), " "),
    // A pattern over several lines, as the parameter of a function type.
    (
        Pattern::new(r"[(,]\s*\{[\w\s$,]*[\w$]()[ \t]*\r?\n\s*\}\s*:"),
        ",",
    ),
    // A generic call signature after a member without a semicolon.
    (
        Pattern::new(concat!(
            r#"(?:[\w)\]}"']|[^=]>)()[ \t]*(?://.*)?\r?\n(?:\s|//.*|/\*(?:[^*]|\*+[^*/])*\*+/)*"#,
            r"<(?:\s*(?:const\s+)?[\w$]+\s*(?:,|=|extends\b|>\())",
        )),
        ";",
    ),
];

pub(super) fn respell(search: &mut Search<'_>) {
    // An escape in a template literal type.
    static ESCAPE: Pattern = Pattern::new(r"(\\[\\`$nrt])");
    if search.dialect != Dialect::JavaScript {
        search.apply_in_text(&ESCAPE, "__");
        type_arguments_of_tags(search);
        search.apply(&TYPESCRIPT);
    }
    search.apply(&SHARED);
    if search.dialect != Dialect::TypeScript {
        ampersands_in_jsx(search);
    }
}

/// ``sql<Row>`…` `` is read as two comparisons, often without an error.
fn type_arguments_of_tags(search: &mut Search<'_>) {
    let nodes = search.tree.nodes();
    for template in nodes.filter(|node| node.kind() == "template_string") {
        let before = template.before().trim_end();
        if !before.ends_with('>') || before.ends_with("=>") {
            continue;
        }
        let Some(open) = opening_angle(search, before) else {
            continue;
        };
        let arguments = &before[open..];
        let is_type = search
            .parsed(&format!("let a: A{arguments}"))
            .is_some_and(|tree| {
                let list = tree.nodes().find(|node| node.kind() == "type_arguments");
                list.is_some_and(|list| list.text() == arguments)
            });
        if is_type {
            search.edits.replace(open..before.len(), " ");
        }
    }
}

/// The partner of the `>` that ends `text`.
fn opening_angle(search: &Search<'_>, text: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate().rev() {
        search.spend(1).then_some(())?;
        match byte {
            b'`' if search.comment_at(at).is_none() => return None,
            b'<' | b'>' if search.comment_at(at).is_some() || search.is_in_text(at) => {}
            b'>' if !text[..at].ends_with('=') => depth += 1,
            b'<' if depth == 1 => return Some(at),
            b'<' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// In JSX's text and attributes the grammar allows `&` only as the start of an entity. `#` is text
/// there too, and an error anywhere else, so a mistake here cannot change what code means.
fn ampersands_in_jsx(search: &mut Search<'_>) {
    static TEXT: Pattern = Pattern::new(
        r#"\s[\w-]+="([^"\n]*&[^"\n]*)"|(?:[\w"'}/<]>|\})([^<>{}]*&[^<>{}]*)(?:<[\w/>]|\{)"#,
    );
    let texts = search.find_in_text(&TEXT);
    if texts.is_empty() {
        return;
    }
    let operators: FxHashSet<_> = (search.tree.nodes())
        .filter(|node| matches!(node.kind(), "binary_expression" | "intersection_type"))
        .filter_map(|node| node.find("&&").or(node.find("&")))
        .flat_map(|operator| range(operator.span()))
        .collect();
    for at in texts.into_iter().flatten() {
        if search.source.as_bytes()[at] == b'&' && !operators.contains(&at) {
            search.edits.replace(at..at + 1, "#");
        }
    }
}
