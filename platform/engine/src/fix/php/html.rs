//! `htmlspecialchars` around the values that a page writes.

use std::sync::LazyLock;

use regex::Regex;

use super::string;
use crate::fix::html;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::text::pattern;
use crate::syntax::Node;

pub(super) fn escape(site: &Site<'_>) -> Attempt<Rewrite> {
    /// The HTML outside PHP's tags.
    static INLINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)(?:^|\?>)(.*?)<\?"));
    let mut page = html::written_before(site, string::read, output);
    let inline = INLINE
        .captures_iter(site.sink.before())
        .filter_map(|it| it.get(1));
    page.extend(inline.map(|it| (it.start() as u32, it.as_str().to_owned())));
    let response = || match site.sink.kind() {
        "object_creation_expression" => site.sink.find("arguments")?.first()?.first(),
        _ => Call::of(site.sink)
            .filter(|it| it.callee.text() == "response")?
            .args
            .first()
            .copied(),
    };
    let body = output(site.sink).or_else(response).unwrap_or(site.sink);
    let markup = html::read_after(site, page.into_values().collect(), body, string::read)?;
    let is_strict = site.file.text.contains("strict_types");
    let call = if is_strict {
        "htmlspecialchars((string) "
    } else {
        "htmlspecialchars("
    };
    let mut rewrite = Rewrite::new(html::NOTE);
    for value in markup.values {
        string::wrap(site, &mut rewrite, value.node, call, ", ENT_QUOTES)");
    }
    Ok(rewrite)
}

/// What a statement or call puts on the page.
fn output(node: Node<'_>) -> Option<Node<'_>> {
    match (node.kind(), Call::of(node)) {
        ("echo_statement", _) => Some(node),
        ("print_intrinsic" | "exit_statement", _) => node.first(),
        ("expression_statement", _) if node.before().trim_end().ends_with("<?=") => node.first(),
        (_, Some(call)) if call.callee.text() == "printf" => Some(node),
        (_, Some(call)) if matches!(call.callee.text(), "die" | "exit") => {
            call.args.first().copied()
        }
        _ => None,
    }
}
