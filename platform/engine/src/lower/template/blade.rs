//! The PHP in a Blade template.
//!
//! What the template writes of a view's data is read from its markup. What it writes of a variable
//! that it has set itself is read here, where that variable's value is known.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::compiled;

/// Makes the code of a tag optional, since the directives around it are not read as branches.
const MAYBE: [&str; 2] = ["<?if(_){", "\n;}?>"];

struct Tag {
    kind: Kind,
    start: usize,
    code: Range<usize>,
    /// Whether it is within `@if` or its like.
    is_conditional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `<?php … ?>`, with its own marks.
    Php,
    /// Of `@php`.
    Statements,
    /// An escaped output, or a directive's condition.
    Expression,
    /// The head of a `@foreach`.
    Loop,
    /// `{!! … !!}`
    Unescaped,
}

/// The PHP of each tag, with the offset at which it stands. No code moves.
pub(super) fn php(source: &str) -> Vec<(usize, String)> {
    let tags = tags(source);
    let (own, mut parts, mut done) = (set_by(source, &tags), Vec::new(), 0);
    for (index, tag) in tags.iter().enumerate() {
        let code = &source[tag.code.clone()];
        let next = tags.get(index + 1).map_or(source.len(), |it| it.start);
        let is_view_data = || variables(code).next().is_some() && !shows(code, &own);
        // The first that there is room for.
        let marks: &[[&str; 2]] = match tag.kind {
            Kind::Php => &[["", ""]],
            Kind::Loop => &[["<?foreach(", ");?>"]],
            Kind::Statements if tag.is_conditional => &[MAYBE, ["<?", "?>"], ["<?", ";"]],
            Kind::Unescaped if !is_view_data() => &[["<?=", "?>"]],
            _ => &[["<?", "?>"], ["<?", ";"]],
        };
        let fits = |[open, close]: &&[&str; 2]| {
            done + open.len() <= tag.code.start && tag.code.end + close.len() <= next
        };
        if let Some([open, close]) = marks.iter().find(fits) {
            // `<?` before `php…` or `=` would be another mark.
            let at = (tag.code.start - open.len()).min(tag.start.max(done));
            parts.extend([
                (at, (*open).to_owned()),
                (tag.code.start, format!("{code}{close}")),
            ]);
            done = tag.code.end + close.len();
        }
    }
    parts
}

/// The names of the variables that the template sets.
pub(super) fn own_variables(source: &str) -> BTreeSet<&str> {
    set_by(source, &tags(source))
}

/// Whether `code` reads one of the template's `own` variables, or one of PHP's.
pub(super) fn shows(code: &str, own: &BTreeSet<&str>) -> bool {
    variables(code).any(|name| name.starts_with('_') || own.contains(name))
}

fn set_by<'s>(source: &'s str, tags: &[Tag]) -> BTreeSet<&'s str> {
    static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(\$\w+)(?:\[[^\]\n]*\]|->\w+)*\s*(?:\.|\?\?|\+)?=[^=>]",
            r"|(?:\blist\(|\[)([^()\[\]]*)[)\]]\s*=[^=>]|\sas\s([^)]*)",
        ))
    });
    let mut own = BTreeSet::new();
    for tag in tags {
        let code = &source[tag.code.clone()];
        let list = code.split(" as ").next().unwrap_or(code);
        if tag.kind == Kind::Loop && variables(list).next().is_some() && !shows(list, &own) {
            continue;
        }
        for found in WRITTEN.captures_iter(code) {
            let targets = found.iter().skip(1).flatten();
            own.extend(targets.flat_map(|it| variables(it.as_str())));
        }
    }
    own
}

fn variables(code: &str) -> impl Iterator<Item = &str> {
    let after_marks = code.split('$').skip(1);
    let names =
        after_marks.filter_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    names.filter(|name| !name.is_empty())
}

fn tags(source: &str) -> Vec<Tag> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(?s)\{\{--.*?--\}\}|@\{\{|@@|@verbatim.*?@endverbatim|(<\?(?:php|=).*?(?:\?>|\z))",
            r"|@php[ \t\r\n]+([^( \t\r\n].*?)@endphp|\{\{(.*?)\}\}|\{!!(.*?)!!\}",
            r"|@(end)?(php|foreach|forelse|for|while|switch|elseif|if|unless|isset|auth|guest|can)(?-u:\b)[ \t]*",
        ))
    });
    let (mut tags, mut from, mut depth) = (Vec::new(), 0, 0_u32);
    while let Some(found) = TAG.captures_at(source, from) {
        let (start, is_conditional) = (found.get_match().start(), depth > 0);
        from = found.get_match().end();
        let kinds = [
            Kind::Php,
            Kind::Statements,
            Kind::Expression,
            Kind::Unescaped,
        ];
        let mut groups = found.iter().skip(1).zip(kinds);
        let mut tag = groups.find_map(|(code, kind)| Some((kind, code?.range())));
        match found.get(6).map(|name| name.as_str()) {
            None => {}
            Some(_) if found.get(5).is_some() => depth = depth.saturating_sub(1),
            Some(name) => {
                depth += u32::from(!matches!(name, "php" | "elseif"));
                let code = in_parentheses(source, from);
                from = code.as_ref().map_or(from, |it| it.end);
                tag = code.and_then(|code| match name {
                    "php" => Some((Kind::Statements, code)),
                    "foreach" | "forelse" => Some((Kind::Loop, code)),
                    "isset" | "auth" | "guest" | "can" => None,
                    // A plain condition does nothing, and leaves room for the next tag's marks.
                    _ => (source[code.clone()].contains(['(', '=']))
                        .then_some((Kind::Expression, code)),
                });
            }
        }
        tags.extend(tag.map(|(kind, code)| Tag {
            kind,
            start,
            code,
            is_conditional,
        }));
    }
    tags
}

/// What is between the parenthesis at `open` and its twin.
fn in_parentheses(source: &str, open: usize) -> Option<Range<usize>> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[()]"#));
    /// A parenthesis that is never closed must not cost a search of the whole file.
    const LONGEST: usize = 4096;
    let rest = &source[open..source.floor_char_boundary(open + LONGEST)];
    let mut depth = 0;
    let close = TOKEN.find_iter(rest.strip_prefix('(')?).find(|token| {
        depth += i32::from(token.as_str() == "(") - i32::from(token.as_str() == ")");
        depth < 0
    })?;
    Some(open + 1..open + 1 + close.start())
}
