//! Escaping, with a library that the project has, or else with a method of the class's own.

use super::{names, string};
use crate::SourceFile;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, html};
use crate::syntax::Node;

const METHOD: &str = "escapeHtml";

/// A package that shows a library to be there, and its method. Each escapes both kinds of quote.
const LIBRARIES: [(&str, &str); 3] = [
    ("org.owasp.encoder.", "org.owasp.encoder.Encode.forHtml"),
    (
        "org.springframework.web.",
        "org.springframework.web.util.HtmlUtils.htmlEscape",
    ),
    (
        "org.owasp.esapi.",
        "org.owasp.esapi.ESAPI.encoder().encodeForHTML",
    ),
];

pub(super) fn escape(site: &Site<'_>) -> Attempt<Rewrite> {
    let page = html::written_before(site, string::read, output)
        .into_values()
        .collect();
    let response = Call::of(site.sink).filter(|it| {
        matches!(it.name().text(), "ok" | "body") || it.callee.text().starts_with("ResponseEntity")
    });
    let body = output(site.sink)
        .or_else(|| response?.args.first().copied())
        .unwrap_or(site.sink);
    let markup = html::read_after(site, page, body, string::read)?;
    // A writer also takes characters, a format and a number, of which `String.valueOf` makes other text.
    let is_whole = |node: Node<'_>| node.is(body.unparenthesized()) && !names::is_text(site, node);
    if markup.values.iter().any(|it| is_whole(it.node)) {
        return Err(UNUSUAL);
    }
    let mut rewrite = Rewrite::new(html::NOTE);
    let method = match escaper(site.files, site.file) {
        Some(full) => {
            let class = full.find(char::is_uppercase).unwrap_or(0);
            let (class, method) = full.split_at(class + full[class..].find('.').unwrap_or(0));
            names::class(site, &mut rewrite, class) + method
        }
        None => own_method(site, &mut rewrite)?,
    };
    for value in markup.values {
        // Some of the libraries throw on null, which `+` writes out.
        rewrite.wrap(value.node, format!("{method}(String.valueOf("), "))");
    }
    Ok(rewrite)
}

/// The full name of a method that escapes HTML, in a library that the module of `file` uses.
pub(in crate::fix) fn escaper(files: &[SourceFile], file: &SourceFile) -> Option<&'static str> {
    let module = |file: &SourceFile| {
        file.path
            .as_str()
            .split_once("src/main/")
            .map(|it| it.0.to_owned())
    };
    let kin = files
        .iter()
        .filter(|it| it.path.extension() == Some("java") && module(it) == module(file));
    let is_used = |(package, _): &(&str, &str)| kin.clone().any(|it| it.text.contains(package));
    LIBRARIES
        .into_iter()
        .find(is_used)
        .map(|(_, method)| method)
}

/// What a call of a writer puts on the page.
fn output(node: Node<'_>) -> Option<Node<'_>> {
    let call = Call::of(node).filter(|it| {
        it.receiver()
            .is_some_and(|it| !["System.out", "String"].contains(&it.text()))
    })?;
    match (call.name().text(), &call.args[..]) {
        ("print" | "println" | "write" | "append", &[body]) => Some(body),
        ("printf" | "format", [template, ..]) if template.is_string() => Some(node),
        _ => None,
    }
}

fn own_method(site: &Site<'_>, rewrite: &mut Rewrite) -> Attempt<String> {
    let class = site
        .ancestors(site.sink)
        .filter(|it| it.kind() == "class_body")
        .last();
    let class = class.ok_or(UNUSUAL)?;
    if class.children().any(|it| it.field_text("name") == METHOD) {
        return Ok(METHOD.to_owned());
    }
    let last = class.children().last().ok_or(UNUSUAL)?;
    let unit = site.indent(last).ok_or(UNUSUAL)?;
    let lines = [
        format!("private static String {METHOD}(String text) {{"),
        format!(
            r#"{unit}return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")"#
        ),
        format!(r#"{unit}{unit}{unit}.replace("\"", "&quot;").replace("'", "&#39;");"#),
        "}".to_owned(),
    ];
    rewrite.insert(site.next_line(last).ok_or(UNUSUAL)?, "\n");
    rewrite.lines_after(site, last, &lines)?;
    Ok(METHOD.to_owned())
}
