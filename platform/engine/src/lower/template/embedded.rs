//! Rewrites a page into the code that it embeds, byte for byte, so that spans hold for both.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{blade, handlers};
use crate::files::Page;
use crate::lower::minified::{is_dense, is_minified};
use crate::syntax::compiled;

static SCRIPT_END: LazyLock<Regex> = LazyLock::new(|| compiled(r"</(?-u:\w+:)?(?i-u:script)"));

/// Whether a page may have code of its own, and not only scripts that it loads.
pub(crate) fn has_script(source: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| compiled(r"<(?-u:\w+:)?(?i-u:script)[^>]*>"));
    let mut from = 0;
    let has_body = SCRIPT_END.find_iter(source).any(|end| {
        let before = source[std::mem::replace(&mut from, end.end())..end.start()].trim_end();
        START
            .find(before)
            .is_none_or(|tag| tag.end() < before.len())
    });
    has_body || handlers::has_handler(source)
}

/// The code in `source`. Unescaped output becomes a call of `$R`, or in Ruby of `raw`.
pub(crate) fn code_of(page: Page, source: &str) -> String {
    let mut code = Code {
        source,
        bytes: vec![b' '; source.len()],
    };
    match page {
        Page::Html | Page::Component => code.scripts(page),
        Page::Blade => {
            for (at, php) in blade::php(source) {
                code.put(at, &php);
            }
        }
        Page::Ejs | Page::Erb | Page::Jsp => code.tags(page),
        Page::Haml | Page::Slim => return super::indented::ruby(source, page == Page::Haml),
    }
    if page == Page::Component {
        for (at, call) in super::directives::calls(source) {
            code.put(at, &call);
        }
    }
    if page == Page::Jsp {
        code.expression_language();
        code.scripting_elements();
    }
    String::from_utf8_lossy(&code.bytes).into_owned()
}

struct Code<'s> {
    source: &'s str,
    bytes: Vec<u8>,
}

impl Code<'_> {
    fn keep(&mut self, range: Range<usize>) {
        self.put(range.start, &self.source[range]);
    }

    fn put(&mut self, at: usize, text: &str) {
        self.bytes[at..at + text.len()].copy_from_slice(text.as_bytes());
    }

    /// Ends a call with the tag's last byte, where the byte after it is free to end the statement.
    fn close_call(&mut self, end: usize) {
        let is_free = self.source[end..].starts_with(|c| c != '<' && c != '$')
            || self.source[end..].starts_with("</");
        self.put(end - 2 + usize::from(is_free), ");");
    }

    fn scripts(&mut self, page: Page) {
        // A component's script is no template, and `{{` in it is JSX's.
        let fill = |text| match page {
            Page::Component => Cow::Borrowed(text),
            _ => filled_in(text),
        };
        let bodies = script_bodies(self.source);
        if handlers::has_handler(self.source) {
            for (at, function) in handlers::functions(&fill(self.source), &bodies) {
                self.put(at, &function);
            }
        }
        let server_code = front_matter(self.source).filter(|_| page == Page::Component);
        for body in server_code.into_iter().chain(bodies) {
            let text = &self.source[body.clone()];
            self.put(body.start - 1, ";");
            let code = match is_xml(self.source) && !text.contains("<![CDATA[") {
                true => handlers::unescaped(&fill(text)).into(),
                false => without_cdata(fill(text)),
            };
            self.put(body.start, &code);
            self.put(body.end, "\n;");
            if is_minified(text) {
                self.blank_dense_lines(body);
            }
        }
    }

    /// Leaves out a bundler's output, and keeps what was written beside it.
    fn blank_dense_lines(&mut self, script: Range<usize>) {
        let mut start = script.start;
        for line in self.source[script].split('\n') {
            if is_dense(line) {
                self.bytes[start..start + line.len()].fill(b' ');
            }
            start += line.len() + 1;
        }
    }

    fn tags(&mut self, page: Page) {
        static TAG: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?s)<%--.*?--%>|<%.*?%>"));
        const MARKS: [&str; 9] = ["--", "==", "-", "=", "_", "#", "%", "@", "!"];
        for whole in TAG.find_iter(self.source) {
            let inside = &whole.as_str()[2..whole.len() - 2];
            let mark = MARKS
                .into_iter()
                .find(|mark| inside.starts_with(mark))
                .unwrap_or_default();
            let (start, body) = (whole.start() + 2 + mark.len(), &inside[mark.len()..]);
            let body = body.strip_suffix(['-', '_']).unwrap_or(body);
            let call = match (page, mark) {
                (Page::Jsp, "!") => None,
                (_, "--" | "#" | "%" | "@" | "!") => continue,
                // What `include` gives is a template's output, which is checked there.
                (Page::Ejs, "-") if body.trim_start().starts_with("include") => Some("$E("),
                (Page::Ejs, "-") | (Page::Jsp, "=") => Some("$R("),
                (Page::Ejs, "=") => Some("$E("),
                (Page::Erb, "==") => Some("raw("),
                _ => None,
            };
            let body = body.trim_end_matches([' ', if call.is_some() { ';' } else { ' ' }]);
            self.keep(start..start + body.len());
            // Whether this is escaped is up to the framework. A store, unlike a call, needs no end.
            if (page, mark) == (Page::Erb, "=") && body.trim_start().starts_with(|c| c != '#') {
                self.put(whole.start(), "$o=");
            }
            match call {
                Some(call) => {
                    self.put(whole.start(), call);
                    self.close_call(whole.end());
                }
                None => self.put(whole.end() - 1, "\n"),
            }
        }
    }

    /// What `<% %>` and its relatives are in XML's syntax.
    fn scripting_elements(&mut self) {
        static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r"(?s)<%--.*?--%>|<jsp:(scriptlet|declaration|expression)>(.*?)</jsp:")
        });
        for found in ELEMENT.captures_iter(self.source) {
            let Some(code) = found.get(2) else { continue };
            let is_output = &found[1] == "expression";
            self.put(
                found.get_match().start(),
                if is_output { "$R(" } else { "" },
            );
            self.put(code.start(), &without_cdata(code.as_str().into()));
            self.put(code.end(), if is_output { "\n);" } else { "\n" });
        }
    }

    /// `${a.b}` is written out as it is, unless it is an attribute of a tag such as `<c:out>`.
    fn expression_language(&mut self) {
        static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r#"(?s)<%.*?%>|<\w+:(?:"[^"]*"|[^>])*>|\$\{([\w.]+)\}[^<$]?"#)
        });
        for found in OUTPUT.captures_iter(self.source) {
            let Some(path) = found
                .get(1)
                .filter(|path| path.end() + 2 <= self.source.len())
            else {
                continue;
            };
            self.keep(path.range());
            self.put(path.start() - 2, "$(");
            self.put(
                path.end(),
                if self.bytes[path.end() + 1] == b' ' {
                    ");"
                } else {
                    ")"
                },
            );
        }
    }
}

/// `text` with a name, or else spaces, in place of each of a template's tags.
fn filled_in(text: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?s)\{\{.*?\}\}+|\{%.*?%\}|<%.*?%>|<\?.*?\?>|<\?php.*"));
    TAG.replace_all(text, |tag: &regex::Captures<'_>| {
        if tag[0].starts_with("{%") { " " } else { "_" }.repeat(tag[0].len())
    })
}

/// In XML, a script's `<` and `&` are written as references.
fn is_xml(source: &str) -> bool {
    (["<?xml", "<svg"].iter()).any(|it| source.trim_start().starts_with(it))
}

/// XML wraps code in these marks.
fn without_cdata(script: Cow<'_, str>) -> Cow<'_, str> {
    let inside = script.trim_start().strip_prefix("<![CDATA[");
    match inside.and_then(|it| Some((it.len(), it.trim_end().strip_suffix("]]>")?))) {
        Some((rest, code)) => (" ".repeat(script.len() - rest) + code).into(),
        None => script,
    }
}

/// Where the code is that Astro runs on the server, between two lines of `---`.
fn front_matter(source: &str) -> Option<Range<usize>> {
    let rest = source.trim_start().strip_prefix("---")?;
    let start = source.len() - rest.len();
    Some(start..start + rest.find("\n---")?)
}

/// Where the code of each `<script>` is.
fn script_bodies(source: &str) -> Vec<Range<usize>> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r#"(?s)<(?-u:\w+:)?(?i-u:script\b)((?:=\s*"[^"\n]*"|=\s*'[^'\n]*'|<[?%][^\n]*?[?%]>|[^>])*)>"#,
        )
    });
    let (mut bodies, mut from) = (Vec::new(), 0);
    while let Some(tag) = START.captures_at(source, from) {
        let (start, attributes) = (tag.get_match(), &tag[1]);
        // XHTML and components may close an element in its tag. `<script-editor>` is no script.
        if (attributes.ends_with('/') && attributes.contains('=')) || attributes.starts_with('-') {
            from = start.end();
            continue;
        }
        let Some(end) = SCRIPT_END.find_at(source, start.end()) else {
            break;
        };
        bodies.extend(is_code(attributes).then(|| start.end()..end.start()));
        from = end.end();
    }
    bodies
}

/// Whether a browser runs a script with these attributes, or may once a template has filled them in.
fn is_code(attributes: &str) -> bool {
    const CODE: &[&str] = &[
        "javascript",
        "ecmascript",
        "jscript",
        "livescript",
        "module",
        "babel",
        "jsx",
        "{",
        "<",
    ];
    static TYPE: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#"(?i)(?:^|[\s"'/])type\s*=\s*("[^"]*"|'[^']*'|\S*)"#));
    TYPE.captures(attributes).is_none_or(|found| {
        let name = found[1].trim_matches(['"', '\'', ' ']).to_ascii_lowercase();
        name.is_empty() || CODE.iter().any(|word| name.contains(word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_page_without_code_is_passed_over() {
        let loader = "<script src=a.js>\n</script>";
        assert!(!has_script(&format!("<p>a</p>{loader}<b>{loader}")));
        for page in [
            "<script>f()</script>",
            "<SCRIPT>f()</SCRIPT>",
            "<Script>f() // <script></script>",
            "<script>f('<script></script>')</script>",
        ] {
            assert!(has_script(&format!("{loader}{page}{loader}")), "{page}");
        }
    }

    #[test]
    fn code_keeps_its_offsets() {
        assert_eq!(
            code_of(Page::Ejs, "é<%- a.b %> <% f() %>"),
            "  $R( a.b  );   f()  \n"
        );
        assert_eq!(
            code_of(Page::Html, "<script>f({{ a }})</script>"),
            "       ;f(_______)\n;       "
        );
    }
}
