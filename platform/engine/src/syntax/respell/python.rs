//! What Python's grammar lacks.

use super::NAME;
use super::search::{Pattern, Search};

static TABLE: [(Pattern, &str); 2] = [
    // `*args: *tuple[int, ...]`
    (Pattern::new(r"[(,]\s*\*\w+\s*:\s*(\*)"), " "),
    // `return *[a], b`. Lowering finds the star in the text.
    (
        Pattern::new(r#"(?:[=,]|\b(?:return|yield|in))[ \t]*(\*)[ \t]*[\[({"']"#),
        " ",
    ),
];

pub(super) fn respell(search: &mut Search<'_>) {
    static TYPE_PARAMETERS: Pattern =
        Pattern::new(r"^[ \t]*(?:(?:async[ \t]+)?def|class|type)[ \t]+\w+[ \t]*(\[)");
    // `f"{a:=^10}"` has a format, not an assignment.
    static FORMAT: Pattern = Pattern::new(r"\{[\w.\[\]]+:(=)[<>^+\- #,_.]");
    calls_of_type(search);
    if search.tree.errors.is_empty() {
        return;
    }
    search.apply(&TABLE);
    search.apply_in_text(&FORMAT, ">");
    // They can have defaults.
    for open in search.find(&TYPE_PARAMETERS) {
        if let Some(list) = search.bracketed(open.start) {
            search.edits.replace(list, " ");
        }
    }
    dedented_lines(search);
}

/// `type(a).b = c` is read as a type alias, without an error.
fn calls_of_type(search: &mut Search<'_>) {
    for node in search.tree.nodes() {
        if node.kind() == "type_alias_statement"
            && let Some(rest) = node.text().strip_prefix("type")
            && rest.trim_start().starts_with(['(', '['])
        {
            let start = node.span().start as usize;
            search.edits.replace(start..start + "type".len(), NAME);
        }
    }
}

/// Indentation means nothing within brackets, but the grammar ends a block at a line that has less.
fn dedented_lines(search: &mut Search<'_>) {
    let indentation = |line: usize| {
        let rest = &search.source[line..];
        &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()]
    };
    let (mut block, mut open, mut closed) = ("", Vec::new(), Vec::new());
    for (at, byte, depth) in search.code(0) {
        match (byte, depth) {
            (b'\n', 0) => block = indentation(at + 1),
            (b'\n', _) if indentation(at + 1).len() < block.len() => open.push((at + 1, block)),
            (_, 0) => closed.append(&mut open),
            _ => {}
        }
    }
    for (line, block) in closed {
        if search.is_suspect(&(line..line)) && search.spend(block.len()) {
            search.edits.replace(line..line, block.to_owned());
        }
    }
}
