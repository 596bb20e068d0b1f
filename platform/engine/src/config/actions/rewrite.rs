//! Moves an expression out of a script and into its step's environment.

use super::expression::{self, Expression};
use super::step::Step;
use crate::config::problem::Mending;
use crate::config::shell;
use crate::config::tree::{Node, Span};

const LAYOUT: &str = "The step is written in a form of YAML that no rewrite knows.";
const QUOTING: &str = "How the script quotes this place is not plain enough to rewrite.";

pub(super) fn through_environment(
    step: &Step<'_>,
    script: &Node,
    expression: &Expression,
    file: &str,
) -> Mending {
    let written = &script.text()[expression.span.clone()];
    let mut span = script.locate(file, expression.span.clone());
    // After its key, a scalar that is quoted or is an alias starts with one of these.
    let after_key = file[script.start..].split_once(':').map_or("", |it| it.1);
    if after_key.trim_start().starts_with(['"', '\'', '*', '&'])
        || file.get(span.clone()) != Some(written)
        || [": ", " #"].iter().any(|it| written.contains(it))
    {
        return Err(LAYOUT);
    }
    if expression.span.start == 0 {
        return Err("The expression is the command itself. Choose the command from a fixed list.");
    }
    let name = fresh_name(expression, file);
    let before = without_expressions(&script.text()[..expression.span.start]);
    let uses = step.node.get("uses").text();
    let reference = match uses {
        "" if step.is_posix => in_shell(&before, &name)?,
        _ if uses.starts_with("actions/github-script@") => {
            in_javascript(&before, &name, &mut span, file)?
        }
        _ => return Err("Only a script that is sure to be run by bash, sh or Node is rewritten."),
    };
    let definition = define(step.node, &format!("{name}: {written}"), file).ok_or(LAYOUT)?;
    let note = format!("The value now reaches the script in the variable {name}, as data.");
    Ok((vec![definition, (span, reference)], note))
}

/// `ISSUE_TITLE` for `github.event.issue.title`, unless the file has that word.
fn fresh_name(expression: &Expression, file: &str) -> String {
    let context = expression.contexts.first().map_or("", String::as_str);
    let parts = context.rsplit('.').filter(|it| *it != "*");
    let mut parts = Vec::from_iter(parts.take(2).filter(|it| !matches!(*it, "github" | "env")));
    parts.reverse();
    let stem = parts.join("_").replace('-', "_").to_ascii_uppercase();
    let stem = match parts.len() {
        2 => stem,
        _ => format!("GIVEN_{stem}").trim_end_matches('_').to_owned(),
    };
    let numbered = (2..100).map(|number| format!("{stem}_{number}"));
    let mut names = std::iter::once(stem.clone()).chain(numbered);
    names.find(|it| !file.contains(it)).unwrap_or_default()
}

/// The quotes within other expressions are not the script's.
fn without_expressions(text: &str) -> String {
    let mut text = text.to_owned();
    for other in expression::all(&text).into_iter().rev() {
        text.replace_range(other.span, "x");
    }
    text
}

fn in_shell(before: &str, name: &str) -> Result<String, &'static str> {
    if before.contains("<<") || before.contains('`') {
        return Err(QUOTING);
    }
    let probe = format!("{before}x");
    match shell::quoting(&probe).find(|it| it.0 == before.len()) {
        Some((.., None)) => Ok(format!("\"${name}\"")),
        Some((.., Some('"'))) => Ok(format!("${{{name}}}")),
        Some(_) => Ok(format!("'\"${name}\"'")),
        None => Err(QUOTING),
    }
}

/// Widens `span` over the quotes of a string that holds nothing else.
fn in_javascript(
    before: &str,
    name: &str,
    span: &mut Span,
    file: &str,
) -> Result<String, &'static str> {
    let (mut quote, mut chars) = (None, before.chars().peekable());
    let mut is_empty = false;
    while let Some(c) = chars.next() {
        is_empty = false;
        match (quote, c) {
            (_, '\\') => _ = chars.next(),
            (None, '/') if chars.peek() == Some(&'/') => _ = chars.find(|&it| it == '\n'),
            (None, '\'' | '"' | '`') => (quote, is_empty) = (Some(c), true),
            (Some(open), _) if c == open => quote = None,
            _ => {}
        }
    }
    let (quote, value) = (quote.ok_or(QUOTING)?, format!("process.env.{name}"));
    if is_empty && file[span.end..].starts_with(quote) {
        *span = span.start - 1..span.end + 1;
        return Ok(value);
    }
    // A sum would change what a method after the string is called on.
    (quote == '`')
        .then(|| format!("${{{value}}}"))
        .ok_or(QUOTING)
}

/// Adds `entry` to the step's `env`, which is made if there is none.
fn define(step: &Node, entry: &str, file: &str) -> Option<(Span, String)> {
    let indent_at = |at: usize| {
        let before = file[..at].rsplit('\n').next()?;
        let is_indent = before.chars().all(|c| c == ' ' || c == '-');
        is_indent.then(|| " ".repeat(before.len()))
    };
    let env = step.get("env");
    if env.exists() {
        // An alias's entries are elsewhere, and other steps share them.
        let at = env.entries().next()?.1.start;
        let is_own = at > env.start && !file[env.start..at].contains('&');
        let indent = indent_at(at).filter(|_| is_own)?;
        return Some((at..at, format!("{entry}\n{indent}")));
    }
    let at = step.first_of(&["run", "with"]).start;
    let indent = indent_at(at)?;
    Some((at..at, format!("env:\n{indent}  {entry}\n{indent}")))
}
