//! Finds the values in a piece of HTML that escaping makes safe.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use goosy_protocol::StepKind;
use regex::Regex;

use super::refusal::{Attempt, Refusal};
use super::shape::Call;
use super::site::Site;
use super::text::{self, Form, Piece, Reader, Value, pattern};
use crate::SourceFile;
use crate::ir::Span;
use crate::syntax::Node;

pub(super) const NOTE: &str = "The values are now escaped, so markup in them shows as text. If one \
    is meant to hold markup, pass that one through an HTML sanitizer instead.";

pub(super) const WRONG_PLACE: Refusal = "The value lands in a script, a style, a tag, an event handler or at the \
    start of an address, where escaping HTML does not make it safe. Pass it in a quoted `data-` \
    attribute or as JSON, and check an address's scheme.";
pub(super) const BUILT_ELSEWHERE: Refusal = "The markup is put together in a list or another function, and escaping it \
    here would show its tags. Escape the value where it is first put into the markup.";
const NOT_HTML: Refusal = "The answer seems to be a script or JSON, which escaping HTML would break. \
    Send JSON with its own content type, and hold a callback's name to letters and digits.";

/// How many variables deep markup is followed.
const MAX_DEPTH: usize = 4;

pub(super) struct Markup<'a> {
    /// What to escape.
    pub(super) values: Vec<Value<'a>>,
    /// Whether the fixed text has any tag or entity.
    pub(super) has_tags: bool,
    /// Whether any value is left as it is, being meant as markup.
    pub(super) has_fragments: bool,
}

/// Reads the HTML that `node` builds, through the variables of its function.
pub(super) fn read<'a>(site: &Site<'a>, node: Node<'a>, reader: Reader) -> Attempt<Markup<'a>> {
    read_after(site, String::new(), node, reader)
}

/// What the sink's function has written by the time that it gets there, with the place of each
/// part. `output` gives the text that a node writes, if it writes.
pub(super) fn written_before<'a>(
    site: &Site<'a>,
    reader: Reader,
    output: impl Fn(Node<'a>) -> Option<Node<'a>>,
) -> BTreeMap<u32, String> {
    let earlier = site
        .scope(site.sink)
        .subtree()
        .filter(|it| it.span().end <= site.span.start);
    let texts = earlier.filter_map(output).filter_map(|body| {
        let pieces = reader(body).ok()?;
        Some((
            body.span().start,
            text::joined(&pieces, "", str::to_owned, |_| "x".into()),
        ))
    });
    texts.collect()
}

/// Like [`read`], where `page` has been written already.
pub(super) fn read_after<'a>(
    site: &Site<'a>,
    mut page: String,
    node: Node<'a>,
    reader: Reader,
) -> Attempt<Markup<'a>> {
    let mut walk = Walk {
        site,
        reader,
        seen: Vec::new(),
        markup: Markup {
            values: Vec::new(),
            has_tags: false,
            has_fragments: false,
        },
    };
    walk.visit(node, &mut page, 0)?;
    static SERVES_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(application|text)/(x-)?javascript|json\.Marshal|json_encode|\.to_json")
    });
    if !walk.markup.has_tags && SERVES_SCRIPT.is_match(site.scope(site.sink).text()) {
        return Err(NOT_HTML);
    }
    let is_unseen_markup = |(kind, file, mut span): (StepKind, &SourceFile, Span)| {
        if file.path == site.file.path {
            if walk
                .seen
                .iter()
                .any(|it| it.span().contains(span) || span.contains(it.span()))
            {
                return false;
            }
            span = site.expression_around(span);
        }
        kind == StepKind::Return || span.text(&file.text).contains('<')
    };
    match walk.markup.values.is_empty() || site.steps().any(is_unseen_markup) {
        true => Err(BUILT_ELSEWHERE),
        false => Ok(walk.markup),
    }
}

struct Walk<'s, 'a> {
    site: &'s Site<'a>,
    reader: Reader,
    seen: Vec<Node<'a>>,
    markup: Markup<'a>,
}

impl<'a> Walk<'_, 'a> {
    /// `html` is the text so far, with a letter for each value.
    fn visit(&mut self, node: Node<'a>, html: &mut String, depth: usize) -> Attempt<()> {
        if depth > MAX_DEPTH {
            return Err(text::OPAQUE);
        }
        if self.seen.iter().any(|it| it.is(node)) {
            return Ok(());
        }
        self.seen.push(node);
        for piece in (self.reader)(node)? {
            match piece {
                Piece::Text(text) => {
                    self.markup.has_tags |= text.contains(['<', '&']);
                    html.push_str(&text);
                }
                Piece::Value(value) if value.form == Form::Number => html.push('0'),
                Piece::Value(value) => self.value(value, html, depth)?,
            }
        }
        Ok(())
    }

    fn value(&mut self, value: Value<'a>, html: &mut String, depth: usize) -> Attempt<()> {
        static TRUSTED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^[A-Z\d_]+$|(?i:html|markup|escape|sanitize|join\(|implode\(|^([$@]?\w*(content|body|rows|list|items|links|menu|header|footer|table|form))$)",
            )
        });
        static JOINS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.]join\b|Join\(|implode\("));
        let (site, node) = (self.site, value.node);
        let assigned = site.assignments(node);
        if assigned.iter().any(|it| it.text().contains('<')) {
            return assigned
                .into_iter()
                .try_for_each(|it| self.visit(it, html, depth + 1));
        }
        if node.text().contains('<') {
            return Err(text::OPAQUE);
        }
        // What a function of the project returns, or what is named as HTML, is meant as markup.
        let is_meant_as_markup = |it: Node<'a>| {
            let callee = Call::of(it)
                .filter(|call| call.receiver().is_none())
                .map(|call| call.callee)
                .filter(|it| matches!(it.kind(), "identifier" | "name"));
            TRUSTED.is_match(it.text())
                || callee
                    .is_some_and(|it| !["str", "String", "string", "trim"].contains(&it.text()))
        };
        let mut sources = assigned.into_iter().chain([node]);
        let (is_traced, is_markup) = (site.is_traced(node), sources.any(is_meant_as_markup));
        // Other callers may pass markup, and so may other elements of a list.
        let is_passed_in = site.steps().any(|(kind, ..)| kind == StepKind::Call);
        if is_traced
            && (JOINS.is_match(node.text()) || is_passed_in && (is_markup || !self.markup.has_tags))
        {
            return Err(BUILT_ELSEWHERE);
        }
        if is_traced || !is_markup {
            if !escaping_suffices(html) {
                return Err(WRONG_PLACE);
            }
            self.markup.values.push(value);
        } else {
            self.markup.has_fragments = true;
        }
        html.push('x');
        Ok(())
    }
}

/// Whether escaped text is harmless after `html`.
pub(super) fn escaping_suffices(html: &str) -> bool {
    static OPEN_TAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"<(?:[^<>"']|"[^"]*"|'[^']*')*?(?:([\w:-]+)\s*=\s*("[^"]*|'[^']*))?$"#)
    });
    static FIXED_ORIGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^.(https?://[^/]+/|/[^/\\]|[\w.-]*[?#]|[\w.-]+/|mailto:)"));
    let html = html.to_ascii_lowercase();
    let is_in = |tag: &str| html.rfind(&format!("<{tag}")) > html.rfind(&format!("</{tag}"));
    if is_in("script") || is_in("style") {
        return false;
    }
    let Some(tag) = OPEN_TAG.captures(&html) else {
        return true;
    };
    match tag
        .get(1)
        .zip(tag.get(2))
        .map(|(name, value)| (name.as_str(), value.as_str()))
    {
        Some(("href" | "src" | "action" | "formaction" | "data" | "xlink:href", value)) => {
            FIXED_ORIGIN.is_match(value)
        }
        Some((name, _)) => !name.starts_with("on") && !matches!(name, "style" | "srcdoc"),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn escaping_suffices_in_text_and_plain_quoted_attributes() {
        for html in [
            "",
            "<p a='>'>it's ",
            "<script></script>",
            "<a title=\"a > ",
            "<a href='/u/",
        ] {
            assert!(super::escaping_suffices(html), "{html}");
        }
        for html in [
            "<",
            "<p ",
            "<p a=",
            "<SCRIPT>'",
            "<a href=\"",
            "<a href='/",
            "<a onclick='f(",
        ] {
            assert!(!super::escaping_suffices(html), "{html}");
        }
    }
}
