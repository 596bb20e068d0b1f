//! `#{name}`, which MyBatis binds, in place of `${name}`, which it puts into the statement's text.

use std::ops::Range;
use std::sync::LazyLock;

use goosy_protocol::{Edit, Finding, fix};
use regex::Regex;

use super::refusal::Attempt;
use super::rewrite::Rewrite;
use super::site::Site;
use super::text::pattern;
use super::{NO_REWRITE, sql};
use crate::SourceFile;
use crate::syntax::Node;

/// The annotation, or the mapper's method, that the finding is about.
pub(super) fn statement_of<'a>(site: &Site<'a>) -> Option<Node<'a>> {
    let mut outward = std::iter::once(site.sink).chain(site.ancestors(site.sink));
    let method = outward.find(|it| it.kind() == "method_declaration")?;
    Some(method).filter(|it| it.field("body").is_none() && it.text().contains("${"))
}

pub(super) fn bind(statement: Node<'_>) -> Attempt<Rewrite> {
    let (mut rewrite, start) = (Rewrite::new(sql::NOTE), statement.span().start);
    for (range, bound) in bound_values(statement.text()) {
        rewrite.splice(start + range.start as u32, start + range.end as u32, bound);
    }
    match bound_values(statement.text()).next() {
        Some(_) => Ok(rewrite),
        None => Err(sql::NOT_A_VALUE),
    }
}

/// The edits to the finding's lines, and what to say about them.
pub(super) fn bind_in_xml(file: &SourceFile, finding: &Finding) -> Attempt<(Vec<Edit>, String)> {
    let start = fix::offset(&file.text, finding.line, 1).ok_or(NO_REWRITE)?;
    let end = fix::offset(&file.text, finding.end_line + 1, 1).unwrap_or(file.text.len());
    if file.path.extension() != Some("xml") {
        return Err(NO_REWRITE);
    }
    let edits = bound_values(&file.text[start..end])
        .map(|(range, bound)| Edit::new(&file.text, start + range.start..start + range.end, bound));
    let edits = Some(Vec::from_iter(edits)).filter(|it| !it.is_empty());
    Ok((edits.ok_or(sql::NOT_A_VALUE)?, sql::NOTE.to_owned()))
}

/// Each `${…}` that stands for one value, with its quotes, and what to put in its place.
fn bound_values(statement: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:=|\s[<>]|&[lg]t;|\bi?like|\blimit|\boffset)\s*",
            r"('(%?)\$\{([\w.]+)\}(%?)'|\$\{([\w.]+)\})(?:[^\w.$']|$)",
        ))
    });
    VALUE.captures_iter(statement).filter_map(|found| {
        let value = format!("#{{{}}}", found.get(3).or(found.get(5))?.as_str());
        let wildcard = |group| found.get(group).filter(|it| !it.is_empty()).map(|_| "'%'");
        let bound = match (wildcard(2), wildcard(4)) {
            (None, None) => value,
            (before, after) => {
                let parts = before.into_iter().chain([&*value]).chain(after);
                format!("CONCAT({})", Vec::from_iter(parts).join(", "))
            }
        };
        Some((found.get(1)?.range(), bound))
    })
}
