//! Escaping, for a template's tag that writes a value out as it is.

use std::sync::LazyLock;

use goosy_protocol::{Edit, Finding, TraceStep, fix};
use regex::Regex;

use super::html::{self, BUILT_ELSEWHERE, WRONG_PLACE};
use super::refusal::{Attempt, Refusal};
use super::text::pattern;
use super::{NO_REWRITE, java};
use crate::SourceFile;

const MEANT_AS_MARKUP: Refusal = "The value seems meant to hold markup, which escaping would show as \
    text. Pass it through an HTML sanitizer with a list of allowed tags.";
const NO_ESCAPER: Refusal = "The page has nothing to escape with. Declare JSTL's core tags, and \
    write the value with `<c:out>`.";

/// A plain path to a value, such as `a.b['c']`, `$a->b`, `@a.b` or `request.getParameter("a")`.
const VALUE: &str = r#"[$@]?\w+(?:(?:[?&]?\.|->)\w+|\[[^\]<]*\]|\((?:"\w*"|'\w*')?\))*"#;
/// Filters that give plain text for plain text.
const FILTERS: &str =
    r"(?:\s*\|\s*(?:default|trim|upper|lower|title|capitalize|capfirst|truncate\w*)\b[^|}<]*?)*";

/// The extensions that a tag is met in (none for any), the tag, and the same with escaping.
const TAGS: &[(&str, &str, &str)] = &[
    // `escape` holds whether or not the template escapes by itself, and never escapes twice.
    (
        "",
        r"(\{\{-?\s*VALUEFILTERS\s*\|\s*)(?:safe|raw)(\s*-?\}\})",
        "${1}escape${2}",
    ),
    ("", r"\{\{\{(\s*VALUE\s*)\}\}\}", "{{${1}}}"),
    ("", r"(\{\{-?\s*VALUEFILTERS)(\s*-?\}\})", "${1}|escape${2}"),
    ("php", r"\{!!(\s*VALUE\s*)!!\}", "{{${1}}}"),
    ("", r#"th:utext(="[$*]\{VALUE\}")"#, "th:text${1}"),
    ("", r"\[\(([$*]\{VALUE\})\)\]", "[[${1}]]"),
    ("svelte", r"\{@html\s+(VALUE)\s*\}", "{${1}}"),
    (
        "svelte",
        r"\{@html\s+`((?:[^`{}\\]|\$\{VALUE\})*)`\s*\}",
        "MARKUP",
    ),
    ("vue", r#"v-html(="VALUE")"#, "v-text${1}"),
    ("astro", r"set:html(=\{VALUE\})", "set:text${1}"),
    ("ejs", r"<%-(\s*VALUE\s*[-_]?%>)", "<%=${1}"),
    ("erb", r"<%==(\s*VALUE\s*-?%>)", "<%=${1}"),
    (
        "erb",
        r"(<%=\s*)raw(?: +(VALUE)|\((VALUE)\))(\s*-?%>)",
        "${1}${2}${3}${4}",
    ),
    ("erb", r"(<%=\s*VALUE)&?\.html_safe(\s*-?%>)", "${1}${2}"),
    ("pug jade", r"(?mR)!(=[ \t]*VALUE[ \t]*)$", "${1}"),
    ("pug jade", r"!(\{\s*VALUE\s*\})", "#${1}"),
    ("jsp jspf", r"\$\{(VALUE)\}", "EXPRESSION"),
    (
        "jsp jspf",
        r"(<%=\s*)(VALUE)(\s*%>)",
        "${1}JAVA(String.valueOf(${2}))${3}",
    ),
];

/// The edit, and what to say about it.
pub(super) fn escape(
    files: &[SourceFile],
    file: &SourceFile,
    finding: &Finding,
    trace: &[TraceStep],
) -> Attempt<(Vec<Edit>, String)> {
    let text = &*file.text;
    let extension = file.path.extension().unwrap_or_default();
    let offset = |line, column| fix::offset(text, line, column).ok_or(NO_REWRITE);
    let (start, end) = (
        offset(finding.line, finding.column)?,
        offset(finding.end_line, finding.end_column)?,
    );
    if !matches!(&*finding.rule_id, "xss" | "unescaped-output") {
        return Err(NO_REWRITE);
    }
    let mut known = TAGS
        .iter()
        .filter(|(only, ..)| only.is_empty() || only.split(' ').any(|it| it == extension));
    let found = known.find_map(|(_, tag, escaped)| {
        let tag = pattern(&tag.replace("VALUE", VALUE).replace("FILTERS", FILTERS));
        let mut tags = tag.captures_iter(text);
        let tag = tags.find(|it| it.get_match().start() < end && start < it.get_match().end())?;
        Some((tag, *escaped))
    });
    let is_in_script = |at: usize| match extension {
        "pug" | "jade" => is_below_script(&text[..at]),
        _ => false,
    };
    let Some((tag, escaped)) = found else {
        let is_script = text[..start].rfind("<script") > text[..start].rfind("</script");
        return Err(if is_script {
            WRONG_PLACE
        } else {
            MEANT_AS_MARKUP
        });
    };
    let range = tag.get_match().range();
    // Such an attribute stands for the content of its element.
    let is_attribute = ["th:", "v-", "set:"]
        .iter()
        .any(|it| tag[0].starts_with(it));
    let page = page(&text[..range.start]) + if is_attribute { ">" } else { "" };
    if is_in_script(range.start) || !html::escaping_suffices(&page) {
        return Err(WRONG_PLACE);
    }
    is_plain_text(files, &tag[0], finding, trace)?;
    let escaped = match escaped {
        "MARKUP" => {
            let mut holes = tag[1].match_indices("${");
            if !holes.all(|(at, _)| html::escaping_suffices(&format!("{page}{}", &tag[1][..at]))) {
                return Err(WRONG_PLACE);
            }
            tag[1].replace("${", "{").replace('$', "$$")
        }
        "EXPRESSION" if text.contains(r#"prefix="fn""#) => "$${fn:escapeXml(${1})}".into(),
        "EXPRESSION" if text.contains(r#"prefix="c""#) => r#"<c:out value="$${${1}}"/>"#.into(),
        "EXPRESSION" => return Err(NO_ESCAPER),
        java if java.contains("JAVA") => {
            java.replace("JAVA", java::escaper(files, file).ok_or(NO_ESCAPER)?)
        }
        other => other.to_owned(),
    };
    let mut new = String::new();
    tag.expand(&escaped, &mut new);
    Ok((vec![Edit::new(text, range, new)], html::NOTE.to_owned()))
}

/// Refuses a value that is named as markup, or that code has put tags around.
fn is_plain_text(
    files: &[SourceFile],
    tag: &str,
    finding: &Finding,
    trace: &[TraceStep],
) -> Attempt<()> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)html|markup|markdown|render"));
    static PART_OF_PAGE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)content|body|slot|form|menu|widget|svg|icon|yield|\("));
    static HAS_TAG: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"["'`][^"'`]*</?[a-zA-Z]|(?i:markdown|marked)\w*[.(]"#));
    static MARK: LazyLock<Regex> = LazyLock::new(|| pattern("html_safe|^(\\{@|v-|set:)html"));
    let tag = MARK.replace_all(tag, "");
    if MARKUP.is_match(&tag) || trace.is_empty() && PART_OF_PAGE.is_match(&tag) {
        return Err(MEANT_AS_MARKUP);
    }
    let in_code = trace.iter().filter(|step| step.path != finding.path);
    let mut lines = in_code.filter_map(|step| {
        let file = files.iter().find(|file| file.path == step.path)?;
        file.text.lines().nth(step.line.checked_sub(1)? as usize)
    });
    match lines.any(|line| HAS_TAG.is_match(line)) {
        true => Err(BUILT_ELSEWHERE),
        false => Ok(()),
    }
}

/// The HTML of a template, without its comments and with a letter for each of its tags.
fn page(template: &str) -> String {
    static SILENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)<!--.*?-->|\{#.*?#\}|\{%.*?%\}|<%[^=-].*?%>|<%--.*?--%>"));
    static OUTPUT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)<%.*?%>|\{\{.*?\}\}|\{!!.*?!!\}"));
    OUTPUT
        .replace_all(&SILENT.replace_all(template, ""), "x")
        .into_owned()
}

/// Whether the end of this Pug lies within a `script` or a `style`.
fn is_below_script(pug: &str) -> bool {
    let mut depth = usize::MAX;
    pug.rsplit('\n').enumerate().any(|(index, line)| {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let is_outer = indent < depth && (index == 0 || !content.is_empty());
        depth = if is_outer { indent } else { depth };
        is_outer && (content.starts_with("script") || content.starts_with("style"))
    })
}
