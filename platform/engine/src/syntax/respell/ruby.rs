//! What Ruby's grammar lacks.

use super::search::{Pattern, Search, range};

static TABLE: [(Pattern, &str); 3] = [
    // An anonymous block argument with space after it.
    (Pattern::new(r"[(,]\s*&(\s+)\)"), ""),
    (Pattern::new(r"\bdef\s+[!~](@)"), " "),
    // A character as a pattern.
    (Pattern::new(r"^[ \t]*in[ \t]+(\?[[:graph:]])(?:\s|$)"), "0"),
];

pub(super) fn respell(search: &mut Search<'_>) {
    static LEADING_OPERATOR: Pattern = Pattern::new(r"^[ \t]*(&&|\|\||and\b|or\b)");
    // A line that starts with one of these words is read as a call, without an error.
    let words = search.tree.nodes().filter(|node| {
        let is_word = node.kind() == "identifier" && matches!(node.text(), "and" | "or");
        is_word && node.before().trim_end_matches([' ', '\t']).ends_with('\n')
    });
    let mut operators: Vec<_> = words.map(|word| word.span().start as usize).collect();
    operators.extend(search.find(&LEADING_OPERATOR).iter().map(|it| it.start));
    for operator in operators {
        join_to_line_before(search, operator);
    }
    block_comments(search);
    search.apply(&TABLE);
    endless_commands(search);
}

/// Only an `=end` that starts a line ends a comment, but the grammar takes any.
fn block_comments(search: &mut Search<'_>) {
    for comment in search.tree.comments.iter().copied().map(range) {
        let text = &search.source[comment.clone()];
        if text.starts_with("=begin")
            && !text.contains("\n=end")
            && let Some(length) = search.source[comment.start..].find("\n=end")
            && search.spend(length)
        {
            let inside = comment.start + "=begin".len()..comment.start + length;
            search.edits.replace(inside, " ");
        }
    }
}

fn join_to_line_before(search: &mut Search<'_>, operator: usize) {
    if !search.spend(search.tree.heredocs[1].len()) {
        return;
    }
    let end = search.tree.code_before(operator).len();
    let is_in_text = search.tree.heredocs[1].iter().any(|&body| {
        let body = search.tree.nodes[body as usize].span;
        (body.start as usize..=body.end as usize).contains(&end)
    });
    // After a dot the word is a method's name, and after a backslash the lines are one already.
    if !is_in_text && !search.source[..end].ends_with(['.', '\\']) {
        search.edits.replace(end..operator, " ");
    }
}

/// `def a = puts b` becomes `def a; puts b` and an `end`. The body is the shortest run of whole
/// lines or statements that parses.
fn endless_commands(search: &mut Search<'_>) {
    static ENDLESS: Pattern = Pattern::new(concat!(
        r"\bdef[ \t]+(?:\w+\.)?(?:\w+[?!]?|[-+*/%<=>!~&|^\[\]]+)",
        r"(?:[ \t]*\((?:[^()]|\([^()]*\))*\)[ \t]*|[ \t]+)(=)\s*[\w@$.:&]+[?!]?[ \t]+[^\s#]",
    ));
    for equals in search.find(&ENDLESS) {
        let rest = &search.source[equals.end..];
        let ends = rest.match_indices([';', '\n']).map(|(at, _)| at);
        let is_whole = |&end: &usize| {
            let body = format!("begin\n{}\nend", &rest[..end]);
            !rest[..end].trim().is_empty() && search.parsed(&body).is_some()
        };
        let mut ends = ends
            .chain([rest.len()])
            .take_while(|&end| search.spend(end));
        if let Some(end) = ends.find(is_whole).map(|end| equals.end + end) {
            search.edits.replace(equals, ";");
            search.edits.replace(end..end, "\nend");
        }
    }
}
