//! The Ruby in Haml and Slim, each piece at its own offset.
//!
//! Their blocks have no `end`, and there is not always room for one. So conditions become plain
//! statements, and only a block that has parameters stays a block.

use std::sync::LazyLock;

use regex::Regex;

use super::handlers::is_whole;
use crate::syntax::compiled;

const END: &str = "end\n";
/// Blocks that are open at once. A further one is left out.
const MAX_OPEN: usize = 12;

static HAML: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r"^\s*(?:-|(?:[%.#][A-Za-z0-9_.#:-]+(?:\{.*?\}|\(.*?\))*[<>]*)?(?:(!=)|&?[=~]))\s*([^#\s].*)",
    )
});
static SLIM: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r#"^\s*(?:-|(?:[A-Za-z.#][A-Za-z0-9_.#-]*(?:\s+[a-z-]+="[^"]*")*\s+|[A-Za-z.#][A-Za-z0-9_.#-]*)?(?:(==)|=)[<>']*)\s*([^#\s].*)"#,
    )
});
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    compiled(r"^(?:if|elsif|else|unless|case|when|while|begin|rescue|end)(?:\s|$)")
});
static BLOCK: LazyLock<Regex> = LazyLock::new(|| compiled(r"\sdo\s*(\|[^|]*\|)?$"));

/// Unescaped output becomes a store in `$r`. Blocks that are still open end after the last byte.
pub(super) fn ruby(source: &str, is_haml: bool) -> String {
    let (mut code, mut open, mut offset) = (String::new(), Vec::new(), 0);
    let mut ended = 0;
    for line in source.split('\n') {
        let start = offset;
        offset += line.len() + 1;
        let (line, indent) = (line.trim_end(), line.len() - line.trim_start().len());
        while !line.is_empty() && open.pop_if(|outer| *outer >= indent).is_some() {
            ended += 1;
        }
        let Some(found) = (if is_haml { &HAML } else { &SLIM }).captures(line) else {
            continue;
        };
        let Some(written) = found.get(2) else {
            continue;
        };
        let skipped = KEYWORD.find(written.as_str()).map_or(0, |it| it.end());
        let (mut text, at) = (
            &written.as_str()[skipped..],
            start + written.start() + skipped,
        );
        let mut opens = false;
        if let Some(block) = BLOCK.captures(text) {
            opens = block.get(1).is_some() && open.len() + ended < MAX_OPEN;
            text = if opens {
                text
            } else {
                &text[..block.get_match().start()]
            };
        }
        let mark = if found.get(1).is_some() { "$r=" } else { "" };
        if !is_whole(text) || text.ends_with([',', '\\']) || code.len() + mark.len() > at {
            continue;
        }
        while ended > 0 && code.len() + END.len() + mark.len() <= at {
            (code, ended) = (code + END, ended - 1);
        }
        code.extend(std::iter::repeat_n(' ', at - mark.len() - code.len()));
        code.extend([mark, text, "\n"]);
        open.extend(opens.then_some(indent));
    }
    code + &END.repeat(open.len() + ended)
}
