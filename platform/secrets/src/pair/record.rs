//! A record with one field for the name and another for the value, in either order: a YAML or
//! JSON map, or an XML element.

use regex::bytes::Match;

use super::{Site, Value};
use crate::files::{Format, Syntax};
use crate::pattern::Pattern;
use crate::{literal, quote, yaml};

static NAME_FIELD: Pattern =
    Pattern::new(r#"(?:[Nn]ame|[Kk]ey)(?:\\?["'])?(?: *(?:=>|[:=]) *(?:\\?["'])?|>)$"#);
static VALUE_FIELD: Pattern = Pattern::new(
    r#"(?:^|[\s,{"'])(?:[Vv]alue|ParameterValue)(?:\\?["'])? *(?:=>|[:=]) *(?:\\?["'])?"#,
);
/// From the end of the name to the text of its element, or of the one that holds its value.
static ELEMENT: Pattern =
    Pattern::new(r#"^(?:["'](?:[^<>/]*[^<>/=-])?>(?:\s*<value>)?|</\w+>\s*<(?:value|string)>)"#);

/// The start of a list's item, in YAML that is within a template or a string.
static ITEM: Pattern = Pattern::new(r"\n *- ");

pub(super) fn may_follow(site: &Site<'_>) -> bool {
    let before = site.before().trim_end_matches([' ', '"', '\'', '\\']);
    let field = before.strip_suffix([':', '=', '>']).unwrap_or_default();
    let field = field.trim_end_matches([' ', '=', '"', '\'', '\\']);
    (field.ends_with("ame") || field.ends_with("ey"))
        && NAME_FIELD.is_match(site.before().as_bytes())
}

pub(super) fn value(site: &Site<'_>) -> Option<Value> {
    if !may_follow(site) {
        return None;
    }
    let (text, before) = (site.text, site.before());
    // A form's field or a resource's label is named by a plain word, and a setting by more.
    let loose = site.file.syntax != Syntax::Settings
        && !text[site.qualified..site.name.end].contains(['.', '_']);
    let is_block = site.file.format == Format::Yaml && !site.lead().contains('{');
    let (earlier, later) = if is_block {
        let item = yaml::item(text, site.name.start);
        (item.start..site.qualified, site.name.end..item.end)
    } else {
        let start = before.rfind(['{', '}', '<', '[', '(']).unwrap_or(0);
        // The items of a list within the record are a part of it.
        let depth = yaml::indent(before.rsplit('\n').next().unwrap_or(before));
        let is_outer = |item: &Match<'_>| item.len() - "\n- ".len() < depth;
        let own = ITEM.find_iter(before.as_bytes()).filter(is_outer).last();
        let start = own.map_or(start, |it| start.max(it.start()));
        let mut after = site.after().iter();
        let end = after.position(|byte| b"{}<])".contains(byte));
        let next = ITEM
            .find_iter(site.after())
            .find(is_outer)
            .map(|it| it.start());
        let end = end.into_iter().chain(next).min();
        let end = site.name.end + end.unwrap_or(site.after().len());
        (
            site.qualified - before.len() + start..site.qualified,
            site.name.end..end,
        )
    };
    let field = [later, earlier].into_iter().find_map(|part| {
        let found = VALUE_FIELD.find(&text.as_bytes()[part.clone()])?;
        Some(part.start + found.end())
    });
    let Some(at) = field else {
        let at = site.name.end + ELEMENT.find(site.after())?.end();
        return Some(Value::new(literal::element_text(text, at)?, loose));
    };
    if let Some(pieces) = is_block.then(|| yaml::scalar_below(text, at)).flatten() {
        return Value::of_pieces(pieces, loose);
    }
    let range = match quote::is_quote(text.as_bytes()[at - 1]) {
        true => literal::quoted(text, at - 1, None),
        false if site.file.syntax == Syntax::Code => None,
        false if is_block => literal::rest_of_line(text, at),
        false => literal::bare(text, at, b",}"),
    };
    Some(Value::new(range?, loose))
}
