//! A name that a call binds: `setPassword("…")`, and `define("PASSWORD", "…")`.

use std::ops::Range;

use super::{Site, Value};
use crate::pattern::Pattern;
use crate::quote::is_quote;
use crate::{argument_list, literal, name};

/// Calls whose second argument is the value, or the default, of the first.
const SETTERS: &[&str] = &[
    "config",
    "define",
    "env",
    "ENV.fetch",
    "env.str",
    "environ.get",
    "getenv",
    "getProperty",
    "setdefault",
    "Setenv",
    "setProperty",
];
/// These mostly are, and may also take a label or a type.
const LOOSE_SETTERS: &[&str] = &[".get", ".getOrDefault", ".put", "set", "Set", "SetDefault"];

static NEXT_WORD: Pattern = Pattern::new(r#"^["'],\s*["']"#);

pub(super) fn may_follow(site: &Site<'_>) -> bool {
    match site.after() {
        _ if compared(site).is_some() => true,
        [b'(', ..] => !argument_list::takes_a_key(site.name()),
        [b'.', rest @ ..] => rest.starts_with(b"equals("),
        [b'\\', quote, ..] | [quote, ..] if is_quote(*quote) => {
            opening(site).is_some() || site.name().starts_with("--")
        }
        _ => false,
    }
}

pub(super) fn value(site: &Site<'_>) -> Option<Value> {
    if !may_follow(site) {
        return None;
    }
    if let Some(range) = compared(site) {
        return Some(Value::new(range, true));
    }
    let text = site.text;
    if site.after().starts_with(b".") {
        let only = argument_list::split(text, site.name.end + ".equals(".len()).pop()?;
        return Some(Value::new(argument_list::literal(text, only)?, true));
    }
    if site.name().starts_with("--") {
        let described = opening(site).map(|start| argument_list::split(text, start));
        let is_default = |it: &Range<usize>| argument_list::keyword(text, it) == Some("default");
        if let Some(default) = described.into_iter().flatten().find(is_default) {
            return Some(Value::new(argument_list::literal(text, default)?, true));
        }
        // The next word of a command that is written as a list.
        let quote = site.name.end + NEXT_WORD.find(site.after())?.end() - 1;
        return Some(Value::new(literal::quoted(text, quote, None)?, true));
    }
    if site.after().starts_with(b"(") {
        let verb = name::words(site.name()).next()?;
        let is_setter = matches!(&*verb, "set" | "with");
        // A builder's method has the name alone.
        let is_builder = site.qualified < site.name.start || site.before().ends_with('.');
        let is_builder = is_builder && matches!(site.name(), "password" | "secret" | "apiKey");
        let [only] = &argument_list::split(text, site.name.end + 1)[..] else {
            return None;
        };
        let range =
            argument_list::literal(text, only.clone()).filter(|_| is_setter || is_builder)?;
        return Some(Value::new(range, !is_setter));
    }
    let start = opening(site)?;
    let callee = text[..start - 1].trim_end_matches(' ');
    let is_one_of = |calls: &[&str]| calls.iter().any(|call| callee.ends_with(call));
    let loose = !is_one_of(SETTERS);
    if loose && !is_one_of(LOOSE_SETTERS) {
        return None;
    }
    let second = argument_list::split(text, start).into_iter().nth(1)?;
    let keyword = argument_list::keyword(text, &second);
    let range =
        argument_list::literal(text, second).filter(|_| keyword.is_none_or(|it| it == "default"));
    Some(Value::new(range?, loose))
}

/// The literal of `"…".equals(name)`.
fn compared(site: &Site<'_>) -> Option<Range<usize>> {
    let before = site.before();
    let upto = before.strip_suffix("\".equals(")?;
    let start = site.qualified - before.len();
    let range = literal::inside(site.text, start + upto.rfind('"')?, None)?;
    (range.end == start + upto.len()).then_some(range)
}

/// Where the arguments start, if the name is the whole of a call's first one.
fn opening(site: &Site<'_>) -> Option<usize> {
    let before = site.before();
    let call = before.strip_suffix(['"', '\''])?.trim_end_matches('\\');
    let call = call.trim_end();
    (call.ends_with('(')).then(|| site.qualified - (before.len() - call.len()))
}
