//! What PHP's grammar lacks.

use super::NAME;
use super::search::{Pattern, Search};

static TABLE: [(Pattern, &str); 7] = [
    (Pattern::new(r"(?i)(\([ \t]*void[ \t]*\))\s*[\w$\\(]"), " "),
    // A promoted parameter is known to the grammar only by a visibility that comes first.
    (
        Pattern::new(r"[(,\]/]\s*((?:(?:final|readonly)\s+)+)(?:public|protected|private)\b"),
        " ",
    ),
    (
        Pattern::new(r"[(,\]/]\s*((?:(?:final|readonly)\s+)+)[\w\\?|&()]*\s*\$"),
        "public ",
    ),
    // Keywords as the names of functions.
    (Pattern::new(r"\b(enum|readonly)\("), NAME),
    (Pattern::new(r"\bdeclare\s*\([\w\s=]+(,[\w\s=,'-]+)\)"), " "),
    (Pattern::new(r"\b(?:exit|die)\s*\(\s*(status\s*:)[^:]"), " "),
    // A last comma in `use A\{B, C,}`.
    (Pattern::new(r"\\\s*\{[\w\s\\,]*(,)\s*\}"), " "),
];

pub(super) fn respell(search: &mut Search<'_>) {
    // A keyword as a key within a string.
    static KEY: Pattern = Pattern::new(r"\$\w+\[([A-Za-z]+)\]");
    if search.tree.errors.is_empty() {
        return;
    }
    data_after_halt(search);
    search.apply(&TABLE);
    search.apply_in_text(&KEY, NAME);
    short_echoes(search);
}

/// `<?= $a, $b ?>` becomes two statements. Lowering finds the comma in the text.
fn short_echoes(search: &mut Search<'_>) {
    static TAG: Pattern = Pattern::new(r"(<\?=)");
    for tag in search.find(&TAG) {
        let is_end = |at: usize| {
            matches!(
                search.source.as_bytes()[at..],
                [b';', ..] | [b'?', b'>', ..]
            )
        };
        let commas: Vec<_> = (search.code(tag.end))
            .filter(|&(.., depth)| depth == 0)
            .take_while(|&(at, ..)| !is_end(at))
            .filter(|&(_, byte, _)| byte == b',')
            .collect();
        for (at, ..) in commas {
            search.edits.replace(at..at + 1, ";");
        }
    }
}

/// What follows `__halt_compiler();` is not code. Only a tree that is sound up to there can say
/// that the words are a statement.
fn data_after_halt(search: &mut Search<'_>) {
    let is_halt = |text: &str| text.eq_ignore_ascii_case("__halt_compiler();");
    let halt = search.tree.root().children().find(|it| is_halt(it.text()));
    if let Some(end) = halt.map(|halt| halt.span().end)
        && search.tree.errors.iter().all(|error| error.start >= end)
    {
        search.edits.replace(end as usize..search.source.len(), " ");
    }
}
